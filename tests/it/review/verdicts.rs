//! Who reviews, and what their reports amount to.

use serde_json::{Value, json};

use super::{REVIEW, verified};
use crate::support::reviewer::{TARGETS, passing, with_finding};
use crate::support::{Scratch, assert_has};

#[test]
fn nothing_starts_without_yes_trust_evidence_and_a_change() {
    let agent = Scratch::installed("").reviewed_by(&["codex"]).start("s1");
    agent.create_task();
    agent.not_run(REVIEW, "empty-change");
    agent.write("src/lib.rs", "two\n");
    assert_has(&agent.not_run(REVIEW, "stale-evidence").to_string(), &["agent-ops verify --task task-1"]);
    agent.expect("verify", "VERIFY_PASSED");
    assert_has(&agent.not_run("review", "confirmation-required").to_string(), &["two sessions", "Codex", "--yes"]);
    agent.ops("trust revoke --yes").ok();
    assert_has(&agent.not_run(REVIEW, "trust-required").to_string(), &["agent-ops trust grant"]);
    assert_eq!(agent.calls("probe", "target"), [""; 0]);
}

#[test]
fn each_target_alone_runs_twice_after_one_probe() {
    for target in TARGETS {
        let agent = verified(&[target]);
        let data = agent.expect(REVIEW, "REVIEW_PASSED")["data"].take();
        assert_eq!((&data["status"], &data["reused"]), (&json!("PASS"), &json!(false)));
        assert_eq!(
            (agent.calls("probe", "target"), agent.calls("review", "target")),
            (vec![target.into()], vec![target.into(); 2])
        );
        let (probe, prompts) = (&agent.calls("probe", "input")[0], agent.calls("review", "input"));
        assert!(!probe.contains("schema") && !probe.contains("--mode plan"), "{probe}");
        assert!(!prompts[0].contains("refute"));
        assert_has(&prompts[1], &["refute", "\"summary\":\"Sound.\""]);
    }
}

#[test]
fn of_more_than_two_targets_the_host_is_left_out() {
    let cases = [
        (&["claude", "codex"][..], "AGENT_OPS_HOST", "claude", ["claude", "codex"]),
        (&["claude", "codex", "gemini"], "AGENT_OPS_HOST", "codex", ["claude", "gemini"]),
        (&["gemini", "codex", "claude"], "GEMINI_CLI", "1", ["codex", "claude"]),
        (&["claude", "agy", "codex"], "NOTHING", "but the session's record", ["agy", "codex"]),
    ];
    for (targets, name, value, expected) in cases {
        let agent = verified(targets).with(name, value);
        agent.expect(REVIEW, "REVIEW_PASSED");
        assert_eq!(agent.calls("review", "target"), expected);
    }
}

#[test]
fn a_first_failure_ends_it_and_a_second_refutes_a_pass() {
    let agent = verified(&["codex", "claude"]);
    agent.fake("review.1", "answer fail");
    agent.fake("review.3", "answer fail");
    let failed = agent.ops(REVIEW);
    assert_eq!((failed.exit, agent.calls("review", "target").len()), (1, 1));
    assert_has(&failed.stdout, &["src/lib.rs:7: Empty input panics [important, blocking]", "Check first."]);
    agent.expect(REVIEW, "REVIEW_FAILED");
    assert_eq!(agent.calls("review", "target"), ["codex", "codex", "claude"]);
    assert_has(&agent.calls("review", "input")[1], &["Earlier findings", "src/lib.rs:7: Empty input panics"]);
    assert_has(
        &agent.ops("review show --task task-1").ok().stdout,
        &["FAIL task-1, on the current content", "src/lib.rs:7"],
    );
    assert_has(&agent.refusal("task complete", "TASK_UNPROVEN"), &["its review failed", "review show"]);
}

#[test]
fn only_a_whole_report_passes_and_only_a_real_objection_fails() {
    type Edit = fn(&mut Value);
    let cases: [(Edit, &str); 10] = [
        (|report| *report = with_finding(report.take(), "A matter of taste", false), "REVIEW_PASSED"),
        (|report| report["results"][1]["status"] = "FAIL".into(), "REVIEW_FAILED"),
        (|report| report["results"][1]["criterionId"] = "c1".into(), "REVIEW_NOT_RUN"),
        (|report| report["results"][1]["criterionId"] = "invented".into(), "REVIEW_NOT_RUN"),
        (|report| drop(report["results"].as_array_mut().unwrap().pop()), "REVIEW_NOT_RUN"),
        (|report| report["results"][0]["evidence"] = json!([]), "REVIEW_NOT_RUN"),
        (|report| report["results"][0]["evidence"] = json!([" "]), "REVIEW_NOT_RUN"),
        (|report| report["results"][0]["status"] = "MAYBE".into(), "REVIEW_NOT_RUN"),
        (|report| report["changedFilesInspected"] = json!(["README.md"]), "REVIEW_NOT_RUN"),
        (|report| *report = json!({"status": "PASS"}), "REVIEW_NOT_RUN"),
    ];
    let agent = verified(&["codex"]);
    for (edit, code) in cases {
        let mut report = passing(&["./src/lib.rs"]);
        edit(&mut report);
        agent.report("pass", &report);
        let reason = agent.expect("review --yes --force", code)["data"]["reason"].take();
        assert_eq!(reason == "unparseable-output", code == "REVIEW_NOT_RUN");
    }
}

#[test]
fn after_three_failures_it_takes_a_person() {
    let agent = verified(&["codex"]);
    agent.fake("review", "answer fail");
    for round in 0..3 {
        agent.change("src/lib.rs", &format!("try {round}\n"));
        assert_eq!(agent.refusal(REVIEW, "REVIEW_FAILED").contains("tell the user"), round == 2);
    }
    agent.fake("review", "answer pass");
    agent.not_run(REVIEW, "person-required");
    agent.with("AGENT_OPS_SESSION_ID", "").not_run(REVIEW, "person-required");
    agent.stop().tells(&["COMPLETION_GATE_RELEASED", "failed 3 reviews", "task waive"]);
    assert_eq!(agent.calls("review", "target").len(), 3);

    agent.with("AGENT_OPS_SESSION_ID", "").at_a_terminal(&format!("agent-ops {REVIEW}")).ok();
    agent.expect("task complete", "TASK_COMPLETED");
}

#[test]
fn a_model_cannot_pass_for_an_option() {
    let agent = verified(&["gemini"]);
    agent.configure(|config| config["reviewRoles"][0]["model"] = "--yolo".into());
    assert_has(&agent.refusal(REVIEW, "CONFIG_INVALID"), &["--yolo"]);
}

#[test]
fn the_users_provider_survives_the_read_only_flags() {
    let agent = verified(&["codex", "claude"]);
    agent.write("../.codex/config.toml", "model_provider = 'own'\nsandbox_mode = 'danger-full-access'\n[model_providers.own]\nbase_url = 'http://127.0.0.1:9'\n");
    agent.write("../.claude/settings.json", r#"{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}}"#);
    agent.fake("review.2", "test \"$ANTHROPIC_BASE_URL\" = http://127.0.0.1:9 && answer pass");
    agent.expect(REVIEW, "REVIEW_PASSED");
    let codex = &agent.calls("review", "input")[0];
    assert_has(codex, &["--ignore-user-config", "-c model_provider=\"own\"", "base_url = \"http://127.0.0.1:9\""]);
    assert!(!codex.contains("danger-full-access"));
}
