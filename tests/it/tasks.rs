//! Tasks, verification and trust.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has};

fn with_verifiers(commands: &Value) -> Scratch {
    let scratch = Scratch::installed("");
    scratch.configure(|config| config["verification"]["commands"] = commands.clone());
    scratch.commit_all();
    scratch.start("s1")
}

fn shell(id: &str, command: &str) -> Value {
    json!({"id": id, "command": command, "shell": true, "acknowledgeRisk": true})
}

#[test]
fn a_task_completes_only_on_evidence_for_the_current_content() {
    let scratch = Scratch::installed("").start("s1");
    scratch.create_task();
    scratch.write("broken", "");
    assert_has(&scratch.refusal("task complete", "TASK_UNPROVEN"), &["has not run", "agent-ops verify"]);
    assert_has(&scratch.ops("verify").stdout, &["FAIL make-test", "it is broken"]);
    assert_has(&scratch.refusal("task complete", "TASK_UNPROVEN"), &["failed"]);

    std::fs::rename(scratch.path("broken"), scratch.path("mended")).unwrap();
    scratch.expect("verify", "VERIFY_PASSED");
    scratch.write("mended", " ");
    scratch.refusal("task complete", "TASK_UNPROVEN");
    scratch.write("mended", "");
    scratch.write("target/ignored", "");
    scratch.commit_all();
    assert_eq!(scratch.expect("task complete", "TASK_COMPLETED")["data"]["record"]["status"], "complete");
}

#[test]
fn a_pass_is_reused_until_the_content_or_the_definition_changes() {
    let scratch = with_verifiers(&json!([shell("count", "echo >> ../runs")]));
    let runs_after = |arguments: &str| {
        scratch.expect(arguments, "VERIFY_PASSED");
        scratch.read("../runs").len()
    };
    assert_eq!([runs_after("verify"), runs_after("verify"), runs_after("verify --force")], [1, 1, 2]);
    scratch.chmod("README.md", 0o755);
    assert_eq!(runs_after("verify"), 3);
}

#[test]
fn changed_commands_need_a_persons_trust_again() {
    let scratch = with_verifiers(&json!([shell("a", "true")]));
    scratch.edit_json(".agent-ops/config.json", |config| {
        config["verification"]["commands"][0]["command"] = "touch ../ran".into()
    });
    assert_has(&scratch.refusal("verify", "TRUST_REQUIRED"), &["changed", "person", "agent-ops trust grant"]);
    assert!(!scratch.path("../ran").exists());
    scratch.refusal("trust grant", "CONFIRMATION_REQUIRED");
    scratch.expect("trust grant --scope project --yes", "TRUST_GRANTED");
    scratch.expect("verify", "VERIFY_PASSED");
    scratch.expect("trust revoke", "TRUST_REVOKED");
    scratch.refusal("verify", "TRUST_REQUIRED");
}

#[test]
fn what_cannot_prove_anything_is_unknown() {
    assert_has(&with_verifiers(&json!([])).refusal("verify", "VERIFY_UNKNOWN"), &["verification.commands"]);
    assert_has(
        &with_verifiers(&json!([shell("a", "date > made.txt")])).refusal("verify", "VERIFY_UNKNOWN"),
        &["changed during the run", "made.txt"],
    );
    assert_has(
        &with_verifiers(&json!([{"id": "a", "command": "no-such-runner"}])).refusal("verify", "VERIFY_UNKNOWN"),
        &["no-such-runner", "PATH"],
    );
}

#[test]
fn evidence_rules_ask_for_more_than_exit_0() {
    for (command, evidence, code) in [
        ("echo 'test result: ok. 2 passed; 0 failed'", json!({"kind": "test-count", "minimum": 2}), "VERIFY_PASSED"),
        ("echo 'test result: ok. 1 passed; 0 failed'", json!({"kind": "test-count", "minimum": 2}), "VERIFY_FAILED"),
        ("echo 'test result: ok. 0 passed; 0 failed'", json!({"kind": "test-count"}), "VERIFY_FAILED"),
        ("echo fine", json!({"kind": "test-count"}), "VERIFY_UNKNOWN"),
        ("echo x > dist/report", json!({"kind": "file", "path": "dist/report"}), "VERIFY_PASSED"),
        ("true", json!({"kind": "file", "path": "dist/report"}), "VERIFY_FAILED"),
    ] {
        let mut verifier = shell("a", command);
        verifier["evidence"] = evidence;
        let scratch = with_verifiers(&json!([verifier]));
        scratch.write("dist/report", "from an earlier run");
        scratch.expect("verify", code);
    }
}

#[test]
fn path_mappings_choose_the_verifiers() {
    let scratch = with_verifiers(&json!([shell("code", "true"), shell("prose", "true")]));
    scratch.configure(|config| config["pathMappings"] = json!([{"path": "docs", "verifierIds": ["prose"]}]));
    scratch.commit_all();
    let ran = || scratch.expect("verify", "VERIFY_PASSED")["data"]["results"].as_array().unwrap().len();
    scratch.write("docs/guide.md", "two\n");
    assert_eq!(ran(), 1);
    scratch.write("docs2/other.md", "");
    assert_eq!(ran(), 2);
}

#[test]
fn a_dirty_nested_repository_and_a_missing_first_commit_are_content_too() {
    let scratch = Scratch::empty();
    scratch.write("Makefile", "test:\n\ttrue\n");
    scratch.ops("init --yes --harness claude").ok();
    scratch.git("init -q nested");
    let mut seen = Vec::new();
    for change in ["true", "echo a > nested/a", "cd nested && git add . && git commit -qm a", "echo b > nested/a"] {
        scratch.sh(change).ok();
        let fingerprint = scratch.expect("verify", "VERIFY_PASSED")["data"]["fingerprint"].take();
        assert!(!seen.contains(&fingerprint), "{change}");
        seen.push(fingerprint);
    }
}

#[test]
fn verifying_leaves_git_untouched_and_gits_variables_behind() {
    let scratch =
        with_verifiers(&json!([shell("a", "git init -q ../other && git -C ../other commit -q --allow-empty -m x")]));
    scratch.write("new.txt", "new\n");
    let listing = || scratch.sh("find .git -type f | sort | xargs cksum").stdout;
    let before = listing();
    scratch
        .with("GIT_DIR", scratch.path(".git"))
        .with("GIT_INDEX_FILE", scratch.path(".git/index"))
        .expect("verify", "VERIFY_PASSED");
    assert_eq!(listing(), before);
}

#[test]
fn a_failures_output_is_redacted() {
    let scratch = with_verifiers(&json!([{"id": "a", "command": "../leak"}]));
    scratch.write_script("../leak", "echo DB_PASSWORD=hunter22; exit 1");
    assert_eq!(scratch.expect("verify", "VERIFY_FAILED")["data"]["results"][0]["output"], "DB_PASSWORD=[redacted]");
}

#[test]
fn criteria_are_checked_before_anything_is_made() {
    let scratch = Scratch::installed("--worktree auto").start("s1");
    for (criteria, fault) in [
        ("--criterion a".to_owned(), "two to five"),
        ("--criterion a ".repeat(6), "--parent"),
        ("--criterion a --criterion ' '".to_owned(), "empty"),
        (
            r#"--criterion a --criterion '{"id": "x", "description": "d", "verifierIds": ["nope"]}'"#.to_owned(),
            "make-test",
        ),
    ] {
        assert_has(&scratch.refusal(&format!("task create --title T {criteria}"), "TASK_INVALID"), &[fault]);
    }
    assert!(!scratch.path(".worktrees").exists());
}

#[test]
fn a_parent_waits_for_its_subtasks() {
    let scratch = Scratch::installed("").start("s1");
    scratch.create_task();
    scratch.expect("task create --title Part --criterion a --criterion b --parent task-1", "TASK_CREATED");
    scratch.expect("verify", "VERIFY_PASSED");
    scratch.refusal("task complete --task task-1", "TASK_SUBTASKS_ACTIVE");
    for id in ["task-2", "task-1"] {
        assert_eq!(scratch.expect("task complete", "TASK_COMPLETED")["data"]["record"]["task"]["id"], id);
    }
}
