//! What an attestation holds for.

use super::{REVIEW, verified};
use crate::support::reviewer::held;
use crate::support::{Hooked, assert_has};

#[test]
fn an_attestation_holds_for_one_content_and_is_reused() {
    let agent = verified(&["codex", "claude"]);
    assert_has(&agent.ops("verify").stdout, &["agent-ops review --task task-1 --yes"]);
    assert_has(&agent.refusal("task complete", "TASK_UNPROVEN"), &["agent-ops review --task task-1 --yes"]);
    let sessions = agent.expect(REVIEW, "REVIEW_PASSED")["data"]["review"]["sessions"].take();
    assert_eq!(
        (sessions[0]["sessionId"].as_str(), sessions[1]["usage"]["inputTokens"].as_u64()),
        (Some("codex-1"), Some(200))
    );
    assert_eq!(agent.git("status --porcelain"), " M src/lib.rs");

    agent.change("src/lib.rs", "three\n");
    agent.refusal("task complete", "TASK_UNPROVEN");
    agent.write("src/lib.rs", "two\n");
    agent.commit_all();
    assert_eq!(agent.expect(REVIEW, "REVIEW_PASSED")["data"]["reused"], true);
    assert_eq!(agent.calls("review", "target").len(), 2);
    agent.stop().blocks(&["agent-ops task complete"]);
    agent.expect("task complete", "TASK_COMPLETED");
    assert_eq!(agent.stop(), Hooked::Silent);

    agent.change("src/lib.rs", "four\n");
    agent.stop().blocks(&["unreviewed"]);
    agent.expect(REVIEW, "REVIEW_PASSED");
    assert_eq!(agent.stop(), Hooked::Silent);
}

#[test]
fn force_voids_the_old_attestation_first() {
    let agent = verified(&["codex"]);
    agent.expect(REVIEW, "REVIEW_PASSED");
    agent.not_run("review --force", "confirmation-required");
    agent.fake("review.3", "exit 1");
    agent.not_run("review --force --yes", "unparseable-output");
    agent.refusal("task complete", "TASK_UNPROVEN");
    assert_eq!(agent.expect(REVIEW, "REVIEW_PASSED")["data"]["reused"], false);
}

#[test]
fn a_damaged_or_missing_report_attests_nothing() {
    let agent = verified(&["codex"]);
    for damage in ["echo >>", "rm "] {
        let data = agent.expect(REVIEW, "REVIEW_PASSED")["data"].take();
        assert_eq!(data["reused"], false);
        let report = format!(".agent-ops/reviews/{}", data["review"]["sessions"][1]["report"].as_str().unwrap());
        assert_eq!(agent.mode(&report), 0o600);
        agent.sh(&format!("{damage}{report}")).ok();
        agent.refusal("task complete", "TASK_UNPROVEN");
        assert_has(&agent.ops("review show").ok().stdout, &["NOT_RUN", "missing or damaged"]);
    }
}

#[test]
fn a_narrow_base_hides_nothing() {
    let agent = verified(&["codex"]);
    agent.commit_all();
    agent.change("README.md", "two\n");
    assert_has(&agent.ops("review --yes --base HEAD").ok().stdout, &["without `--base`"]);
    assert!(!agent.calls("review", "input")[0].contains("a/src/lib.rs"));
    assert_has(&agent.refusal("task complete", "TASK_UNPROVEN"), &["only part of the change"]);

    // With a review of the first commit, the two together cover it.
    agent.write("README.md", "one\n");
    agent.expect(REVIEW, "REVIEW_PASSED");
    agent.write("README.md", "two\n");
    agent.expect("task complete", "TASK_COMPLETED");
}

#[test]
fn a_wider_base_counts_unless_the_change_drops_out_of_its_diff() {
    let agent = verified(&["codex"]);
    agent.write("README.md", "two\n");
    agent.commit_all();
    let next = agent.start("s2");
    next.create_task();
    next.change("src/lib.rs", "one\n");
    next.expect("review --yes --base HEAD~", "REVIEW_PASSED");
    next.refusal("task complete", "TASK_UNPROVEN");
    next.change("src/lib.rs", "three\n");
    next.expect("review --yes --base HEAD~", "REVIEW_PASSED");
    next.expect("task complete", "TASK_COMPLETED");
}

#[test]
fn an_edit_during_the_review_is_not_covered_by_it() {
    let agent = verified(&["codex"]);
    agent.fake("review", &held("answer pass"));
    let review = agent.spawn("--json review --yes");
    agent.await_fake("review-1/pid");
    agent.change("src/lib.rs", "three\n");
    agent.fake("go", "");
    assert_has(&String::from_utf8_lossy(&review.wait_with_output().unwrap().stdout), &["NOT_RUN", "content-changed"]);
    agent.refusal("task complete", "TASK_UNPROVEN");
}

#[test]
fn neither_a_narrow_pass_nor_an_outage_hides_a_failure() {
    let agent = verified(&["codex"]);
    agent.commit_all();
    agent.change("README.md", "two\n");
    agent.fake("review.1", "answer fail");
    agent.fake("review.4", "exit 1");
    agent.expect(REVIEW, "REVIEW_FAILED");
    agent.expect("review --yes --base HEAD", "REVIEW_PASSED");
    agent.not_run(REVIEW, "unparseable-output");
    agent.stop().blocks(&["its review failed"]);
    assert_has(&agent.ops("review show").stdout, &["FAIL task-1", "Empty input panics"]);
    assert_has(&agent.ops("task archive").stdout, &["after a failed review"]);
}

#[test]
fn archiving_during_a_review_does_not_lose_its_failure() {
    let agent = verified(&["codex"]);
    agent.fake("review", &held("answer fail"));
    let mut review = agent.spawn(REVIEW);
    agent.await_fake("review-1/pid");
    agent.ops("task archive").ok();
    agent.fake("go", "");
    review.wait().unwrap();
    assert_has(&agent.ops("task status --task task-1").stdout, &["archived after a failed review"]);
}

#[test]
fn attaching_a_later_task_does_not_hide_the_sessions_commits() {
    let agent = crate::support::Scratch::installed("--completion-gate").reviewed_by(&["codex"]).start("s1");
    agent.write("README.md", "committed early\n");
    agent.commit_all();
    agent.session("other").create_task();
    agent.ops("task attach --task task-1").ok();
    agent.change("src/lib.rs", "two\n");
    agent.expect(REVIEW, "REVIEW_PASSED");
    assert_has(&agent.calls("review", "input")[0], &["+committed early"]);
}

#[test]
fn the_gate_alone_protects_its_config_and_its_proof() {
    let agent = crate::support::Scratch::installed("--profile core --completion-gate").start("s1");
    agent.write_tool(".agent-ops/config.local.json").asks(&["guard-config"]);
    agent.write_tool(".agent-ops/reviews/forged.json").denies(&["guard-state"]);
    agent.bash("agent-ops task waive --reason Mine").denies(&["guard-person-only"]);
    agent.with("GEMINI_CLI", "1").refusal("task waive --reason Mine", "PERSON_REQUIRED");
    assert_eq!(agent.bash("git reset --hard"), Hooked::Silent);
}
