//! An outage never reads as a verdict.

use std::io::{BufRead, BufReader};

use super::{REVIEW, verified};
use crate::support::reviewer::{held, is_alive};
use crate::support::{Hooked, assert_has};

#[test]
fn what_the_real_programs_print_on_failure_gets_its_reason() {
    let claude = [
        ("connection-refused.json", "network-unreachable", "Connection refused"),
        ("http-401.json", "login-required", "401 scripted failure"),
        ("http-429.json", "quota-exhausted", "429"),
        ("http-529.json", "network-unreachable", "529"),
        ("max-turns.json", "unparseable-output", "maximum number of turns"),
        ("no-structured-output.json", "unparseable-output", "Looks fine."),
        ("not-logged-in.json", "login-required", "/login"),
        ("schema-violations.json", "unparseable-output", "5 attempts"),
    ];
    let codex = [
        ("400.jsonl", "capability-unavailable", "Invalid schema"),
        ("401.jsonl", "login-required", "codex login"),
        ("429.jsonl", "quota-exhausted", "429"),
        ("429-quota.jsonl", "quota-exhausted", "Quota exceeded"),
        ("429-usage-limit.jsonl", "quota-exhausted", "usage limit"),
        ("500.jsonl", "network-unreachable", "high demand"),
        ("not-json.jsonl", "unparseable-output", "Looks fine"),
        ("refused.jsonl", "network-unreachable", "Connection failed"),
    ];
    let copilot = [
        ("connection-refused.jsonl", "network-unreachable", "Could not connect"),
        ("http-401.jsonl", "login-required", "/login"),
        ("http-429.jsonl", "quota-exhausted", "429"),
        ("http-500.jsonl", "network-unreachable", "500"),
        ("success.jsonl", "unparseable-output", "missing field"),
    ];
    for (target, cases) in [("claude", &claude[..]), ("codex", &codex), ("copilot", &copilot)] {
        let agent = verified(&[target]);
        for (file, reason, words) in cases {
            agent.fake("review", &format!("cat '{}/tests/data/reviewers/{target}/{file}'", env!("CARGO_MANIFEST_DIR")));
            assert_has(&agent.not_run(REVIEW, reason)["message"].to_string(), &[words]);
        }
    }
}

#[test]
fn other_failures_get_their_reason_and_no_secret() {
    let token = format!("ghp_{}", "Zq8Lm3Xv7Tb2Kc9Wd4Rf6Hg1Js5Np0Ya8Ue3");
    let agent = verified(&["agy"]);
    let cases = [
        ("exit 1".to_owned(), "unparseable-output"),
        ("answer pass; exit 1".into(), "unparseable-output"),
        ("echo \"You've hit your usage limit.\"".into(), "quota-exhausted"),
        ("echo 'The handler returns 401 Unauthorized when not logged in.'".into(), "unparseable-output"),
        (format!("echo 'Invalid API key {token}' >&2; exit 1"), "login-required"),
        (r#"echo '{"status": "ERROR"}'; echo 'AGY_ERROR: {"error_code": 429}' >&2; exit 3"#.into(), "quota-exhausted"),
        ("echo x >ignored.env; answer pass".into(), "snapshot-changed"),
        ("mkdir target; echo x >target/ignored; answer pass".into(), "snapshot-changed"),
        ("echo TWO >src/lib.rs; answer pass".into(), "snapshot-changed"),
    ];
    for (script, reason) in cases {
        agent.fake("review", &script);
        assert!(!agent.not_run(REVIEW, reason).to_string().contains(&token));
    }
    assert_eq!(agent.git("status --porcelain"), " M src/lib.rs");
    assert_eq!(agent.read("src/lib.rs"), "two\n");
}

#[test]
fn only_a_probe_without_a_known_cause_is_tried_again() {
    let agent = verified(&["codex"]);
    agent.fake("probe", "echo 'Not logged in' >&2; exit 1");
    agent.not_run(REVIEW, "login-required");
    assert_eq!(agent.calls("probe", "target").len(), 1);
    agent.fake("probe", "echo 'something odd' >&2; exit 1");
    assert_has(&agent.not_run(REVIEW, "probe-failed").to_string(), &["something odd"]);
    assert_eq!(agent.calls("probe", "target").len(), 3);
    assert_has(&agent.expect("doctor --check-auth", "DOCTOR_FAILED").to_string(), &["probe-failed", "something odd"]);

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let aimed = agent.with("OPENAI_BASE_URL", format!("http://{}/v1", listener.local_addr().unwrap()));
    aimed.not_run(REVIEW, "probe-failed");
    // Port 1 has no listener, and no test can be given it.
    let aimed = agent.with("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
    aimed.not_run(REVIEW, "network-unreachable");
    aimed.fake("probe", "echo Hello");
    aimed.expect(REVIEW, "REVIEW_PASSED");
}

#[test]
fn a_missing_second_target_costs_nothing() {
    let agent = verified(&["codex", "claude"]);
    std::fs::remove_file(agent.home.join("fake/bin/claude")).unwrap();
    agent.not_run(REVIEW, "missing-executable");
    assert!(agent.calls("review", "target").is_empty());
}

#[test]
fn a_deadline_or_silence_ends_the_whole_group() {
    for (key, reason) in [("timeoutMs", "timeout"), ("stallMs", "stalled")] {
        let agent = verified(&["codex"]);
        agent.configure(|config| config["reviewRoles"][0][key] = 2500.into());
        agent.expect("verify", "VERIFY_PASSED");
        agent.fake(
            "review",
            "trap '' TERM; sleep 600 & echo $! >\"$fake/child\"; echo '{\"type\": \"turn.started\"}'; wait",
        );
        agent.not_run(REVIEW, reason);
        assert!(!is_alive(&agent.read("../fake/child")));
    }
}

#[test]
fn a_signal_ends_the_reviewer_and_removes_the_snapshot() {
    for signal in ["TERM", "HUP"] {
        let agent = verified(&["codex"]);
        agent.fake("review", &format!("pwd >\"$fake/dir\"; {}", held("answer pass")));
        let mut review = agent.spawn(REVIEW);
        agent.await_fake("review-1/pid");
        agent.sh(&format!("kill -{signal} {}", review.id())).ok();
        assert_eq!(review.wait().unwrap().code(), Some(143));
        assert!(!is_alive(&agent.read("../fake/review-1/pid")));
        assert!(!std::path::Path::new(agent.read("../fake/dir").trim()).exists());
    }
}

#[test]
fn the_gate_lets_go_in_an_outage_and_nothing_else_does() {
    let agent = verified(&["codex"]);
    agent.stop().blocks(&["verified but unreviewed", "agent-ops review --task task-1 --yes"]);
    agent.fake("review", "exit 1");
    agent.not_run(REVIEW, "unparseable-output");
    agent.stop().tells(&["COMPLETION_GATE_RELEASED", "unreviewed", "could not run"]);
    assert_eq!(agent.stop(), Hooked::Silent);
    assert_has(&agent.refusal("task complete", "TASK_UNPROVEN"), &["could not run", "task waive"]);
    agent.change("src/lib.rs", "three\n");
    agent.stop().blocks(&["no passed review"]);
    agent.ops("task waive --reason 'A long outage'").ok();
    assert_has(&agent.ops("task complete").ok().stdout, &["waived: A long outage"]);
}

#[test]
fn a_reviewer_is_left_alone_by_our_hooks() {
    let agent = verified(&["codex"]).with("CLAUDE_CODE_SESSION_ID", "s1");
    let stop = format!(r#"cd '{}'; echo '{{"session_id": "s1"}}' | agent-ops hook claude Stop"#, agent.repo.display());
    agent.fake("review", &format!("test -z \"$({stop})$CLAUDE_CODE_SESSION_ID$AGENT_OPS_SESSION_ID\" && answer pass"));
    agent.expect(REVIEW, "REVIEW_PASSED");
}

#[test]
fn two_reviews_run_at_once_and_a_dead_holder_frees_its_slot() {
    let agent = verified(&["codex"]);
    agent.create_task();
    agent.create_task();
    agent.fake("review", &held("answer pass"));
    let mut running = [1, 2].map(|n| agent.spawn(&format!("review --task task-{n} --yes")));
    agent.await_fake("review-2/pid");
    agent.stop().tells(&["COMPLETION_GATE_PENDING", "A review is still running"]);
    agent.hook("codex", "Stop", serde_json::json!({})).blocks(&["Wait for that command"]);

    let mut waiting = [(3, "Waiting for a slot"), (2, "Waiting for another review of this task")].map(|(n, says)| {
        let mut review = agent.spawn(&format!("review --task task-{n} --yes"));
        assert_has(&BufReader::new(review.stderr.take().unwrap()).lines().next().unwrap().unwrap(), &[says]);
        review
    });
    running[0].kill().unwrap();
    agent.await_fake("review-3/pid");
    agent.fake("go", "");
    let ends: Vec<_> = running.iter_mut().chain(&mut waiting).map(|review| review.wait().unwrap().success()).collect();
    assert_eq!(ends, [false, true, true, true]);
    // The one that was killed, and two each for the other tasks.
    assert_eq!(agent.calls("review", "target").len(), 5);
}
