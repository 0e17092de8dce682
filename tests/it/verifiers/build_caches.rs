//! What was compiled from an earlier version of a file proves nothing about this one.

use serde_json::json;

use super::{before_any_session, shell, with_verifiers};
use crate::support::Scratch;

const IMPORT: &str = "python3 -c 'import pkg.calc; assert pkg.calc.RIGHT == 1'";

#[test]
fn python_runs_an_edit_that_kept_the_size_and_the_second() {
    for (is_nested, cache_prefix) in [(false, ""), (true, ""), (false, "../compiled")] {
        let scratch = before_any_session(&json!([shell(IMPORT)])).with("PYTHONPYCACHEPREFIX", cache_prefix);
        scratch.sh("mkdir pkg && echo __pycache__/ | tee pkg/.gitignore >>.gitignore").ok();
        if is_nested {
            scratch.sh("cd pkg && git init -q && git add . && git commit -qm First").ok();
        }
        for value in [1, 2] {
            scratch.sh(&format!("echo RIGHT = {value} >pkg/calc.py && touch -t 202001011200 pkg/calc.py")).ok();
            // The second time, Python runs what it compiled the first time.
            scratch.sh(IMPORT).ok();
        }
        let answer = scratch.ops("verify");
        // A second run would follow from the old time alone.
        assert!(answer.exit == 1 && !answer.stderr.contains("again:"), "{}", answer.stderr);
    }
}

#[test]
fn python_keeps_what_it_compiled_from_a_file_that_has_not_changed() {
    let scratch = with_verifiers(&json!([shell("test -e pkg/__pycache__/calc.*.pyc")]));
    scratch.write("pkg/calc.py", "RIGHT = 1\n");
    scratch.sh(&format!("echo __pycache__/ >>.gitignore && sleep 0.1 && {IMPORT}")).ok();
    scratch.expect("verify", "VERIFY_PASSED");
}

#[test]
fn a_compiled_file_that_git_does_not_ignore_proves_nothing_either() {
    let scratch = before_any_session(&json!([shell(IMPORT)]));
    for value in [1, 2] {
        let edit = format!("mkdir -p pkg && echo RIGHT = {value} >pkg/calc.py && touch -t 202001011200 pkg/calc.py");
        scratch.sh(&format!("{edit} && {IMPORT}")).ok();
    }
    assert_ne!(scratch.ops("verify").exit, 0);
}

/// A committed project that make builds outside the checkout. All its files are old.
fn built_by_make(source: &str) -> Scratch {
    let scratch = before_any_session(&json!([shell("echo >>../runs; make -s && grep -q right ../app")]));
    scratch.write("Makefile", "../app: in/app\n\tcp in/app ../app\n");
    scratch.sh(&format!("mkdir in && echo wrong >wrong && echo right >right && {source}")).ok();
    scratch.commit_all();
    scratch.sh("touch -t 202001011200 wrong in/app && touch -t 202001011201 right").ok();
    scratch
}

#[test]
fn a_file_that_comes_with_an_old_time_is_built_again() {
    let cases = [
        ("cp wrong in/app", "sed -i.bak s/wrong/right/ in/app && make && mv in/app.bak in/app"),
        ("cp right in/app", "make && cp -p wrong in/app"),
        ("cp right in/app", "mkdir new && cp wrong new/app && sleep 0.3 && make && rm -r in && mv new in"),
        ("ln -s ../right in/app", "make && ln -sf ../wrong in/app"),
    ];
    for (source, work) in cases {
        let session = built_by_make(source).start("s1");
        session.sh(&format!("{work} && make && grep -q right ../app")).ok();
        session.expect("verify", "VERIFY_FAILED");
    }
}

#[test]
fn a_changed_file_with_an_old_time_is_built_again_without_a_session_and_only_once() {
    let person = built_by_make("cp right in/app");
    person.sh("make && echo all right >in/app && touch -t 202001011200 in/app").ok();
    for _ in 0..2 {
        person.expect("verify --force", "VERIFY_PASSED");
    }
    assert_eq!(person.read("../app"), "all right\n");
    assert_eq!(person.read("../runs").lines().count(), 3);
}

#[test]
fn a_generated_file_gets_no_time_that_would_hide_an_edit_to_its_source() {
    let scratch = before_any_session(&json!([shell("make -s")]));
    scratch.write("Makefile", "test: run.sh\n\t@sh run.sh\nrun.sh: run.in\n\tcp run.in run.sh\n");
    scratch.sh("echo true | tee run.in >run.sh").ok();
    scratch.commit_all();
    let session = scratch.start("s1");
    session.sh("touch -t 202001011200 run.sh && echo false >run.in").ok();
    assert_ne!(session.ops("verify").exit, 0);
    assert_eq!(scratch.read("run.sh"), "false\n");
}

#[test]
fn new_data_a_hard_link_and_a_script_keep_their_times() {
    let session = with_verifiers(&json!([shell("true")]));
    session.write("run.sh", "#!/bin/sh\n");
    session.sh("touch -t 202001011200 ../mark ../photo.jpg ../tool.py run.sh").ok();
    session.sh("mv ../photo.jpg . && ln ../tool.py . && chmod +x run.sh").ok();
    session.expect("verify", "VERIFY_PASSED");
    assert_eq!(session.sh("find photo.jpg tool.py run.sh -newer ../mark").ok().stdout, "");
}
