//! What counts as a pass.

mod base_checks;
mod bent_tests;
mod build_caches;
mod leftovers;
mod on_base;
mod real_tools;
mod summaries;
mod worktree_root;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has};

fn with_verifiers(commands: &Value) -> Scratch {
    before_any_session(commands).start("s1")
}

fn before_any_session(commands: &Value) -> Scratch {
    let scratch = Scratch::installed("");
    scratch.configure(|config| config["verification"]["commands"] = commands.clone());
    scratch.commit_all();
    scratch
}

fn shell(command: &str) -> Value {
    json!({"id": "unit", "command": "sh", "args": ["-c", command]})
}

fn counting(command: &str) -> Value {
    let mut verifier = shell(command);
    verifier["evidence"] = json!({"kind": "test-count"});
    verifier
}

/// The command that a refusal prints.
#[track_caller]
fn offered_declaration(message: &str) -> String {
    let start = message.find("agent-ops task declare").unwrap();
    message[start..message.find("\"WHY\"").unwrap() + 5].to_owned()
}

/// Makes a worktree, wherever the config puts it.
fn worktree(scratch: &Scratch, name: &str) -> Scratch {
    scratch.ops(&format!("worktree add {name}")).ok();
    let listing = scratch.git("worktree list --porcelain");
    let mut paths = listing.lines().filter_map(|line| line.strip_prefix("worktree "));
    scratch.at(paths.find(|path| path.ends_with(name)).unwrap())
}

#[test]
fn make_runs_the_recipe_although_a_folder_has_its_name() {
    let recipe = "test:\n\t@echo >>../runs; test ! -e broken\nall: other test\nother:\n\t@true\n";
    for verifier in
        [json!({"id": "unit", "command": "make", "args": ["test"]}), shell("make -s test"), shell("make all")]
    {
        let scratch = with_verifiers(&json!([verifier]));
        scratch.write("Makefile", recipe);
        scratch.write("test/case", "");
        scratch.expect("verify", "VERIFY_PASSED");
        assert!(scratch.path("../runs").exists());
        scratch.write("broken", "");
        scratch.expect("verify", "VERIFY_FAILED");
    }
}

#[test]
fn make_runs_a_prerequisite_that_is_named_like_a_folder_of_the_project() {
    for folder in ["unit-tests", "src/parser"] {
        let scratch = with_verifiers(&json!([shell("make test")]));
        let rules =
            format!("test: {folder} | dist\n\t@echo done\n{folder}:\n\t@test ! -e broken\ndist:\n\tmkdir dist\n");
        scratch.write("Makefile", rules);
        scratch.write(&format!("{folder}/cases/one.sh"), "");
        scratch.expect("verify", "VERIFY_PASSED");
        scratch.expect("verify --force", "VERIFY_PASSED");
        scratch.write("broken", "");
        scratch.expect("verify", "VERIFY_FAILED");
    }
}

#[test]
fn make_that_runs_no_recipe_is_no_pass_but_a_finished_build_is() {
    let silent = json!({"id": "unit", "command": "make", "args": ["-s", "test"]});
    for (verifier, makefile, file, code) in [
        (&silent, "other:\n\ttrue\n", "test/case", "VERIFY_FAILED"),
        (&silent, "test:\n\ttrue\n", "test", "VERIFY_FAILED"),
        (&shell("make test"), "test:\n\ttrue\n", "test", "VERIFY_FAILED"),
        (&shell("make test"), "other:\n\ttrue\n", "unrelated", "VERIFY_FAILED"),
        (&json!({"id": "unit", "command": "make", "args": ["app"]}), "app:\n\tfalse\n", "app", "VERIFY_PASSED"),
    ] {
        let scratch = with_verifiers(&json!([verifier]));
        scratch.write("Makefile", makefile);
        scratch.write(file, "");
        scratch.expect("verify", code);
    }
}

#[test]
fn a_verifier_has_ci_set_and_its_own_variables_which_need_trust() {
    let scratch = with_verifiers(&json!([shell("echo \"$CI $MODE\" >../seen")]));
    scratch.expect("verify", "VERIFY_PASSED");
    assert_eq!(scratch.read("../seen"), "true \n");

    let set = |variables: Value| {
        scratch.edit_json(".agent-ops/config.json", |config| config["verification"]["commands"][0]["env"] = variables);
    };
    for mode in ["a b", "c"] {
        set(json!({"CI": "", "MODE": mode}));
        scratch.refusal("verify", "TRUST_REQUIRED");
        assert_has(&scratch.ops("trust grant --yes").ok().stdout, &["MODE=", mode]);
        scratch.expect("verify", "VERIFY_PASSED");
        assert_eq!(scratch.read("../seen"), format!(" {mode}\n"));
    }
    set(json!({"A=B": "c"}));
    assert_has(&scratch.refusal("verify", "CONFIG_INVALID"), &["commands[0].env"]);
}

#[test]
fn stored_trust_and_evidence_hold_for_a_verifier_without_variables() {
    let scratch = with_verifiers(&json!([{"id": "unit", "command": "true"}]));
    scratch.expect("verify", "VERIFY_PASSED");
    let commands = agent_ops::testing::sha256(r#"[[["true",[],".",false]],[]]"#);
    assert_has(&scratch.sh("cat ../.agent-ops/trust/*").stdout, &[&commands]);

    let definition =
        r#"{"id":"unit","command":"true","args":[],"cwd":".","required":true,"evidence":{"kind":"exit-code"}}"#;
    let store = rusqlite::Connection::open(scratch.path(".agent-ops/state/store.db")).unwrap();
    let stored: String = store.query_row("SELECT definition FROM evidence", [], |row| row.get(0)).unwrap();
    assert_eq!(stored, agent_ops::testing::sha256(definition));
}
