//! What was compiled from an earlier version of a file proves nothing about this one.

use serde_json::json;

use super::{before_any_session, shell, with_verifiers};

const IMPORT: &str = "python3 -c 'import pkg.calc; assert pkg.calc.RIGHT == 1'";

#[test]
fn python_runs_an_edit_that_kept_the_size_and_the_second() {
    for is_nested in [false, true] {
        // In a session, the file's old time alone would get it a new one.
        let scratch = before_any_session(&json!([shell(IMPORT)]));
        scratch.sh("mkdir pkg && echo __pycache__/ | tee pkg/.gitignore >>.gitignore").ok();
        if is_nested {
            scratch.sh("cd pkg && git init -q && git add . && git commit -qm First").ok();
        }
        for value in [1, 2] {
            scratch.sh(&format!("echo RIGHT = {value} >pkg/calc.py && touch -t 202001011200 pkg/calc.py")).ok();
            // The second time, Python runs what it compiled the first time.
            scratch.sh(IMPORT).ok();
        }
        scratch.expect("verify", "VERIFY_FAILED");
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
fn a_file_that_comes_back_with_its_old_time_is_built_again_once() {
    let scratch = with_verifiers(&json!([shell("make -s dist/app && grep -q right dist/app")]));
    scratch.write("Makefile", "dist/app: app.in\n\tmkdir -p dist; cp app.in dist/app; echo >>../builds\n");
    scratch.sh("echo dist/ >>.gitignore && echo wrong >app.in && touch -t 202001011200 app.in").ok();
    scratch.sh("sed -i.bak s/wrong/right/ app.in && make -s dist/app && mv app.in.bak app.in").ok();
    for _ in 0..2 {
        scratch.expect("verify", "VERIFY_FAILED");
        assert_eq!(scratch.read("../builds").lines().count(), 2);
    }
}
