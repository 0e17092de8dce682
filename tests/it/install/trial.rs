//! The one run that a proposed lint, type check or build gets before it goes into the config.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has};

const CONFIG: &str = ".agent-ops/config.json";
const INIT: &str = "init --yes --harness claude";
/// A recipe's line that leaves a mark outside the repository.
const MARK: &str = "\ttouch $$HOME/ran\n";

/// A committed project whose Makefile has these rules beside `test`.
fn with_rules(rules: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("Makefile", scratch.read("Makefile") + rules);
    scratch.commit_all();
    scratch
}

fn configured(scratch: &Scratch) -> Vec<Value> {
    let config = scratch.json(CONFIG);
    config["verification"]["commands"].as_array().into_iter().flatten().map(|each| each["id"].clone()).collect()
}

#[test]
fn nothing_runs_before_a_yes() {
    let scratch = with_rules(&format!("lint:\n{MARK}X := $(shell touch $$HOME/ran)\n"));
    let before = scratch.tree();
    let plan = scratch.ops("init --dry-run --yes --harness claude").ok().stdout;
    assert_has(&plan, &["verifier make-lint: make lint", "One that fails is left out:\n  make-lint"]);
    assert_eq!(
        scratch.expect("init --harness claude", "CONFIRMATION_REQUIRED")["data"]["checks"],
        json!(["make-lint"])
    );
    let asking = "script -qec 'agent-ops init --harness claude --profile core' /dev/null";
    assert_has(&scratch.sh(&format!("echo n | {asking}")).stdout, &["Nothing was changed"]);
    scratch.assert_tree(&before);

    assert_has(&scratch.sh(&format!("echo y | {asking}")).ok().stdout, &["Trying make-lint (1 of 1"]);
    assert!(scratch.path("../ran").exists());
}

#[test]
fn a_check_that_fails_or_cannot_start_is_left_out_and_named() {
    let scratch = with_rules("lint:\n\t@echo too long; test -e mended\nbuild:\n\tmkdir -p dist && touch dist/app\n");
    scratch.write("package.json", r#"{"devDependencies": {"typescript": "5"}}"#);
    scratch.write("tsconfig.json", "{}");
    let text = scratch.ops(INIT).ok().stdout;
    assert_has(&text, &["make-lint (`make lint`): exited with 2\n    too long", "tsc (`node_modules/.bin/tsc"]);
    assert_eq!(configured(&scratch), ["make-test", "make-build"]);
    scratch.commit_all();
    scratch.expect("verify", "VERIFY_PASSED");

    scratch.ops("uninstall --yes").ok();
    let data = scratch.expect(INIT, "INIT_APPLIED")["data"].take();
    assert_eq!(data["commands"], json!(["verifier make-test: make test", "verifier make-build: make build"]));
    let left_out = &data["leftOut"];
    assert_eq!([&left_out[0]["id"], &left_out[0]["cause"]], ["make-lint", "failed"]);
    assert_eq!([&left_out[1]["id"], &left_out[1]["cause"]], ["tsc", "not-started"]);
}

#[test]
fn a_check_that_changes_files_is_left_out_and_nothing_of_the_users_is_touched() {
    let damage = "rm -r notes.txt .env node_modules/x/index.js dist; date > src/main.rs; date > link; git stash -q";
    let scratch =
        with_rules(&format!("lint:\n\t{damage}\ntypecheck:\n\ttest -e notes.txt\nbuild:\n\ttouch app\n")).dirty();
    scratch.write("node_modules/.package-lock.json", "{}");
    scratch.sh("ln -s \"$PWD/docs/guide.md\" link").ok();
    let before = scratch.tree();

    let left_out = scratch.expect(INIT, "INIT_APPLIED")["data"]["leftOut"].take();
    assert_eq!([&left_out[0]["cause"], &left_out[1]["cause"]], ["changed-content"; 2], "{left_out}");
    assert_has(&left_out.to_string(), &["notes.txt", "does not ignore (app)"]);
    assert_eq!(configured(&scratch), ["make-test", "make-typecheck"]);
    scratch.ops("uninstall --yes").ok();
    scratch.assert_tree(&before);
}

#[test]
fn a_check_sees_uncommitted_work_local_files_and_installed_packages() {
    let scratch = Scratch::new().dirty();
    let build = "grep -q changed src/main.rs && cat notes.txt .env dist/app.js > mine.log";
    scratch.write("package.json", json!({"scripts": {"lint": "linter", "build": build}}).to_string());
    scratch.write_script("node_modules/.bin/linter", "test -e node_modules/x/index.js");
    scratch.write(".git/info/exclude", "*.log\n");
    assert_eq!(scratch.expect(INIT, "INIT_APPLIED")["data"]["leftOut"], json!([]));
    assert_eq!(configured(&scratch), ["make-test", "npm-lint", "npm-build"]);
}

#[test]
fn tests_get_no_trial_and_a_config_keeps_its_verifiers() {
    let scratch = Scratch::empty();
    scratch.write("Makefile", format!("test:\n{MARK}"));
    scratch.ops(INIT).ok();
    scratch.write("Makefile", format!("test:\n\tfalse\nlint:\n{MARK}"));
    let before = scratch.tree();
    scratch.ops(INIT).ok();
    scratch.ops("update --yes").ok();
    scratch.assert_tree(&before);
    assert!(!scratch.path("../ran").exists());
}

#[test]
fn a_config_without_verifiers_changes_only_once_a_check_passes() {
    let scratch = Scratch::empty();
    scratch.write("Makefile", "lint:\n\ttest -e $$HOME/mended\n");
    assert_has(&scratch.ops(INIT).ok().stdout, &["Add a verifier"]);
    let before = scratch.tree();
    assert_has(&scratch.ops("update --yes").ok().stdout, &["Nothing to change", "Left out"]);
    scratch.assert_tree(&before);
    scratch.write("../mended", "");
    scratch.ops("update --yes").ok();
    assert_eq!(configured(&scratch), ["make-lint"]);
}

#[test]
fn a_command_that_appears_during_the_trial_is_not_trusted() {
    let scratch = with_rules("lint:\n\ttouch $$HOME/repo/go.mod; false\n");
    assert_has(&scratch.refusal(INIT, "PLAN_STALE"), &["go test"]);
    assert!(!scratch.path(".agent-ops").exists());
}

#[test]
fn an_interrupted_trial_installs_nothing_and_leaves_no_copy() {
    let scratch = with_rules(&format!("lint:\n{MARK}\tsleep 60\n"));
    let stopped = scratch.sh(&format!(
        "mkdir ../tmp; TMPDIR=$HOME/tmp agent-ops --json {INIT} & \
         timeout 30 sh -c 'until test -e ../ran; do sleep 0.05; done'; kill $!; wait $!"
    ));
    assert_has(&stopped.stdout, &["TERMINATED"]);
    assert!(!scratch.path(".agent-ops").exists());
    assert_eq!(scratch.sh("ls ../tmp").stdout, "");
}
