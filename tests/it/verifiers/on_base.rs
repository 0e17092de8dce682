//! `mustFailOnBase`: the failure must come from the lack of the change.

use serde_json::{Value, json};

use super::{counting, shell, with_verifiers};
use crate::support::{Scratch, assert_has};

const EACH_TEST: &str = "for test in tests/*.sh; do [ ! -e $test ] || sh $test || exit; done";

/// `src/lib.rs` is changed, under a criterion that must fail on the base.
fn changed(verifier: &Value, base_files: &[(&str, &str)]) -> Scratch {
    let scratch = with_verifiers(&json!([verifier]));
    for (name, content) in base_files {
        scratch.write(name, content);
    }
    scratch.git("add -A && git commit -q --allow-empty -m Base");
    let scratch = scratch.start("s2");
    let red = r#"{"id": "new", "description": "It says two", "mustFailOnBase": true}"#;
    scratch.ops(&format!("task create --title T --criterion '{red}' --criterion b")).ok();
    scratch.write("src/lib.rs", "two\n");
    scratch
}

#[test]
fn a_base_that_lacks_its_dependencies_proves_nothing() {
    let needs_package = "test -e node_modules/dep";
    for (command, test) in
        [(format!("{needs_package} || exit; {EACH_TEST}"), "true"), (EACH_TEST.into(), needs_package)]
    {
        let scratch = changed(&shell(&command), &[("package.json", "{}")]);
        scratch.write("node_modules/dep", "");
        scratch.write("tests/new.sh", test);
        assert_has(&scratch.refusal("verify", "VERIFY_UNKNOWN"), &["worktree.setup"]);
        scratch.refusal("task complete", "TASK_UNPROVEN");

        let install = json!([{"command": "sh", "args": ["-c", "mkdir -p node_modules && touch node_modules/dep"]}]);
        scratch.configure(|config| config["worktree"]["setup"] = install);
        assert_has(&scratch.expect("verify", "VERIFY_FAILED").to_string(), &["passes on the base too"]);
        scratch.write("tests/new.sh", "grep -q two src/lib.rs");
        scratch.expect("verify", "VERIFY_PASSED");
    }
}

#[test]
fn a_base_whose_tests_run_and_fail_counts_and_one_whose_tests_do_not_load_does_not() {
    for (summary, code) in [("1 failed, 2 passed in 0.1s", "VERIFY_PASSED"), ("2 errors in 0.1s", "VERIFY_UNKNOWN")] {
        let command = format!("grep -q two src/lib.rs && echo '4 passed in 0.1s' || echo '{summary}'");
        let scratch = changed(&counting(&command), &[]);
        scratch.write("tests/new.py", "");
        scratch.expect("verify", code);
    }
}

#[test]
fn the_base_has_the_included_files_and_the_neighbours_of_the_checkout() {
    let scratch = changed(
        &shell(&format!("test -e .env && test -e ../dep/lib || exit; {EACH_TEST}")),
        &[
            (".worktreeinclude", ".env\n"),
            (".env", ""),
            ("../dep/lib", ""),
            ("go.work", "use ../dep\n"),
            ("docs/old", ""),
        ],
    );
    scratch.sh("rm -r docs && echo >docs").ok();
    scratch.write("tests/new.sh", "test -f docs");
    scratch.expect("verify", "VERIFY_PASSED");
}
