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
        ("echo '== 1 failed, 2 passed in 0.1s =='", json!({"kind": "test-count"}), "VERIFY_FAILED"),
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

#[test]
fn a_waiver_holds_for_one_content_and_shows_everywhere() {
    let scratch = Scratch::installed("--completion-gate");
    scratch.write("broken", "");
    scratch.commit_all();
    scratch.refusal("verify", "VERIFY_FAILED");
    let scratch = scratch.start("s1");
    scratch.create_task();
    scratch.write("README.md", "two");
    assert_has(&scratch.ops("verify").stdout, &["failed on the base too", "task waive"]);
    scratch.with("CODEX_SESSION_ID", "s1").refusal("task waive --reason Mine", "PERSON_REQUIRED");
    scratch.expect("task waive --reason 'Red base'", "TASK_WAIVED");
    scratch.stop().tells(&["task-1 is waived"]);
    scratch.write("README.md", "three");
    scratch.refusal("task complete", "TASK_UNPROVEN");
    scratch.write("README.md", "two");
    for command in ["task status", "task complete", "task status --session other", "task export"] {
        let shown = scratch.ops(command).ok().stdout;
        assert!(shown.contains("waived: Red base") && !shown.contains("[proven]"), "{shown}");
    }
}

#[test]
fn a_cited_reference_is_only_a_note_and_export_keeps_text_as_text() {
    let scratch = Scratch::installed("").start("s1");
    scratch.ops("task create --title '# <b>[x](y)' --criterion a --criterion b").ok();
    scratch.ops("task create --title Part --criterion c --criterion d --parent task-1").ok();
    scratch.refusal("task complete --evidence c1=ci-run-7 --evidence c2=ci-run-7", "TASK_UNPROVEN");
    assert_has(&scratch.refusal("task complete --evidence nope=x", "TASK_INVALID"), &["c1, c2"]);
    scratch.sh("agent-ops verify && agent-ops task complete --evidence c1=ci-run-7").ok();
    insta::assert_snapshot!(
        scratch
            .sh("agent-ops task status && agent-ops task status --session other && agent-ops task export")
            .ok()
            .stdout
    );
}

#[test]
fn a_junit_report_counts_only_if_this_run_wrote_it() {
    let report = format!("{}/tests/data/runners/junit-pytest.3.xml", env!("CARGO_MANIFEST_DIR"));
    for (command, code) in
        [(format!("cp '{report}' dist/junit.xml"), "VERIFY_PASSED"), ("true".into(), "VERIFY_FAILED")]
    {
        let mut verifier = shell("a", &command);
        verifier["evidence"] = json!({"kind": "test-count", "minimum": 3, "path": "dist/junit.xml"});
        let scratch = with_verifiers(&json!([verifier]));
        scratch.write("dist/junit.xml", std::fs::read(&report).unwrap());
        scratch.expect("verify", code);
    }
}

#[test]
fn red_then_green_needs_a_new_test_that_fails_on_the_base() {
    let scratch =
        with_verifiers(&json!([shell("suite", "for test in tests/*.sh; do [ ! -e $test ] || sh $test || exit; done")]));
    let red = r#"{"id": "new", "description": "It says two", "mustFailOnBase": true}"#;
    scratch.ops(&format!("task create --title T --criterion '{red}' --criterion b")).ok();
    scratch.write("src/lib.rs", "two\n");
    let refs = scratch.git("worktree list; git for-each-ref");
    for (test, fault) in [(None, "no test file"), (Some("true"), "passes on the base too")] {
        if let Some(test) = test {
            scratch.write("tests/new.sh", test);
        }
        scratch.expect("verify", "VERIFY_FAILED");
        assert_has(&scratch.refusal("task complete", "TASK_UNPROVEN"), &["must fail on the base", fault]);
    }
    scratch.write("tests/new.sh", "grep -q two src/lib.rs");
    scratch.expect("verify", "VERIFY_PASSED");
    scratch.expect("task complete", "TASK_COMPLETED");
    assert_eq!(scratch.git("worktree list; git for-each-ref"), refs);
}

#[test]
fn deleted_and_skipped_tests_are_listed_and_a_rewrite_is_not() {
    for (change, expected) in [
        ("git mv tests/a.py tests/renamed.py", ""),
        ("sed -i s/test_one/test_first/ tests/a.py", ""),
        ("echo '# Counts.' >> count.sh", ""),
        ("printf '@pytest.mark.skip\\ndef test_new(): assert three()\\n' >> tests/a.py", ""),
        ("rm tests/a.py", "deleted-test fewer-tests"),
        ("sed -i /test_two/d tests/a.py", "deleted-test fewer-tests"),
        ("sed -i '1i @pytest.mark.skip' tests/a.py", "new-skip"),
        ("sed -i 's/it(/it.only(/' tests/b.js", "new-skip"),
        ("echo 'exit 0' >> count.sh", "edited-test-script"),
    ] {
        let scratch = Scratch::installed("--completion-gate");
        scratch.write("tests/a.py", "def test_one(): assert one()\ndef test_two(): assert two()\n");
        scratch.write("tests/b.js", "it('works', () => {})\n");
        scratch.write("count.sh", "echo \"# pass $(cat tests/* | grep -c -e 'def test' -e works)\"\n");
        scratch.configure(|config| {
            config["verification"]["commands"] =
                json!([{"id": "n", "command": "sh", "args": ["count.sh"], "evidence": {"kind": "test-count"}}])
        });
        scratch.commit_all();
        let scratch = scratch.start("s1");
        scratch.create_task();
        scratch.sh(change).ok();
        let found = scratch.expect("verify", "VERIFY_PASSED")["data"]["weakened"].take();
        let kinds: Vec<_> = found.as_array().unwrap().iter().map(|each| each["kind"].as_str().unwrap()).collect();
        assert_eq!(kinds.join(" "), expected, "{change}");
        scratch.ops("task complete").ok();
        assert_eq!(format!("{:?}", scratch.stop()).contains("Weakened check"), !expected.is_empty(), "{change}");
    }
}

#[test]
fn a_sparse_checkout_and_a_retargeted_link_are_handled() {
    let scratch = Scratch::installed("");
    let fingerprint = || scratch.expect("verify", "VERIFY_PASSED")["data"]["fingerprint"].take();
    scratch.sh("ln -s README.md link").ok();
    scratch.commit_all();
    let whole = fingerprint();
    scratch.git("sparse-checkout set src .agent-ops");
    assert!(!scratch.path("docs").exists());
    assert_eq!(fingerprint(), whole);
    scratch.sh("ln -sf Makefile link").ok();
    assert_ne!(fingerprint(), whole);
}

#[test]
fn two_runs_in_one_checkout_take_turns_and_share_the_pass() {
    let scratch = with_verifiers(&json!([shell("count", "echo >> ../runs; sleep 0.3")]));
    scratch.sh("agent-ops verify & agent-ops verify; wait $!").ok();
    assert_eq!(scratch.read("../runs").len(), 1);
}

#[test]
fn old_evidence_and_objects_are_pruned() {
    let scratch = Scratch::installed("");
    let objects = || scratch.sh("find .agent-ops/state/objects -type f").stdout.lines().count();
    scratch.write("old.txt", "old");
    scratch.ops("verify").ok();
    let store = rusqlite::Connection::open(scratch.path(".agent-ops/state/store.db")).unwrap();
    store.execute("UPDATE evidence SET recorded_at = 0", []).unwrap();
    assert!(objects() > 0);
    scratch.sh("rm old.txt && find .agent-ops/state -type f -exec touch -t 202001010000 {} + && agent-ops verify").ok();
    assert_eq!((objects(), store.query_row("SELECT count(*) FROM evidence", [], |row| row.get(0)).unwrap()), (0, 1));
}

#[test]
fn a_failure_that_is_named_early_in_long_output_is_shown() {
    let scratch = Scratch::installed("");
    scratch.write("Makefile", "test:\n\t@echo 'not ok 3 parses dates'; seq 500; false\n");
    assert_has(&scratch.ops("verify").stdout, &["not ok 3 parses dates", "500"]);
}

#[test]
fn a_verifier_that_cannot_start_is_named_before_and_when_it_runs() {
    let scratch = Scratch::installed("");
    scratch.configure(|config| config["verification"]["commands"] = json!([{"id": "unit", "command": "make test"}]));
    assert_has(&scratch.ops("update --yes").ok().stdout, &["Install `make test`"]);
    assert_has(&scratch.ops("doctor").stdout, &["`make test`, which is not on PATH"]);
    assert_has(&scratch.refusal("verify", "VERIFY_UNKNOWN"), &["`args`"]);
}
