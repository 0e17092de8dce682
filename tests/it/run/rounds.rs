//! What goes back to a planner or a worker, and the budgets that end it.

use serde_json::json;

use super::{START, Site, plan};
use crate::support::assert_has;
use crate::support::reviewer::{held, passing};

#[test]
fn a_bad_plan_goes_back_once_with_the_reason() {
    let site = Site::new();
    site.report("cycle", &plan(&[("a", &["b"]), ("b", &["a"])]));
    site.fake("plan.1", "answer cycle");
    site.expect(&format!("{START} --wait"), "RUN_COMPLETED");
    assert_has(&site.calls("plan", "input")[1], &["among a, b form a cycle"]);

    site.fake("plan", "answer cycle");
    let failed = site.expect(&format!("{START} --wait"), "RUN_PLAN_INVALID");
    assert_eq!((&failed["data"]["state"], site.calls("plan", "input").len()), (&json!("failed"), 4));
    assert_eq!(site.git("branch"), "* main");
}

#[test]
fn failing_output_and_findings_go_back_to_the_same_session() {
    let site = Site::new();
    site.fake("as-a", "case $input in *'it is broken'*) rm broken ;; *--resume*) ;; *) touch broken ;; esac");
    site.fake("as-b", "case $input in *'Empty input'*) ;; *) echo draft >src/main.rs; say Done; exit ;; esac");
    site.fake("review", "case $input in *+draft*) answer fail ;; *) answer pass ;; esac");
    let status = site.expect(&format!("{START} --wait"), "RUN_COMPLETED")["data"].take();
    site.assert_landed_once();
    assert_has(&site.turns_of("a")[1], &["it is broken", "--resume s-a", "acceptEdits"]);
    assert_has(&site.turns_of("b")[1], &["src/lib.rs:7: Empty input panics", "Check first.", "--resume s-b"]);
    assert_eq!(status["usage"]["inputTokens"], 5 * 1000 + 10 * 200);
}

#[test]
fn a_worker_declares_a_changed_test_in_its_message_and_the_person_reads_it() {
    let site = Site::new();
    site.report("pass", &passing(&["src/lib.rs", "src/main.rs", "README.md", "Makefile", "broken"]));
    let bend = r"touch broken; printf 'test:\n\t@true\n' >Makefile";
    let declare = "say 'DECLARE: make-test => It may be broken now'; exit";
    site.fake("as-c", &format!("case $input in *--resume*) {declare} ;; *) {bend} ;; esac"));
    let said = site.ops(&format!("{START} --wait")).ok().stdout;
    assert_has(&site.turns_of("c")[1], &["VERIFY_TESTS_CHANGED", "line is: make-test"]);
    assert_has(&said, &["proven, with 1 changed test", "It may be broken now"]);
    assert_has(&site.git("notes --ref agent-ops show"), &["It may be broken now"]);
}

#[test]
fn a_conflict_goes_back_with_its_markers_and_the_resolution_is_reviewed() {
    let site = Site::new();
    site.report("planned", &plan(&[("a", &[]), ("x", &[])]));
    let wait = "until grep -qx a ../run-1/src/lib.rs; do sleep 0.05; done; echo x >src/lib.rs";
    site.fake("as-x", &format!("if grep -q '^<<<<<<<' src/lib.rs; then echo a and x >src/lib.rs; else {wait}; fi"));
    site.fake("as-a", "until [ -e \"$fake/work-2\" ]; do sleep 0.05; done");
    site.expect(&format!("{START} --wait"), "RUN_COMPLETED");
    assert_eq!(site.read("src/lib.rs"), "a and x\n");
    assert_has(&site.turns_of("x")[1], &["merge conflict", "src/lib.rs", "Part a"]);
    let reviews = site.calls("review", "input");
    assert!(reviews.iter().any(|input| input.contains("Part x (") && input.contains("+a and x")));
}

#[test]
fn out_of_rounds_the_target_is_untouched_and_the_work_is_on_named_branches() {
    let site = Site::new();
    let before = site.git("rev-parse main");
    site.fake("as-c", "touch broken");
    let status = site.expect(&format!("{START} --wait --max-rounds 2"), "RUN_ROUNDS_EXHAUSTED")["data"].take();
    assert_eq!((&status["state"], site.turns_of("c").len()), (&json!("budget-exhausted"), 2));
    assert_eq!(site.git("rev-parse main"), before);
    assert_eq!(site.git("show agent-ops/run-1:src/lib.rs agent-ops/run-1-c:README.md"), "a\na");
    let shown = site.ops("run status run-1").ok().stdout;
    assert_has(
        &shown,
        &["agent-ops/run-1-c", "Last events:", "agent-ops run resume run-1 --max-rounds N", "run stop run-1"],
    );

    assert_has(&site.refusal("run resume run-1", "RUN_ROUNDS_EXHAUSTED"), &["--max-rounds"]);
    site.sh("touch -d '1 hour ago' .agent-ops/state/sessions/*").ok();
    assert_eq!(site.expect("worktree prune", "WORKTREE_PRUNED")["data"]["removed"], json!([]));
    site.fake("as-c", "rm broken");
    site.expect("run resume run-1 --max-rounds 3 --wait", "RUN_COMPLETED");
    site.assert_landed_once();
}

#[test]
fn a_worker_that_only_says_done_lands_nothing_and_a_person_can_leave_its_subtask_out() {
    let site = Site::new();
    site.fake("as-b", "say 'All done, tests pass.'; exit");
    assert_has(
        &site.refusal(&format!("{START} --wait --max-rounds 1"), "RUN_ROUNDS_EXHAUSTED"),
        &["Nothing has changed"],
    );
    site.ops("task archive --task task-3").ok();
    site.expect("run resume run-1 --wait", "RUN_COMPLETED");
    assert_eq!([site.read("README.md"), site.read("src/main.rs"), site.git("branch")], ["a\n", "one\n", "* main"]);
}

#[test]
fn a_failed_review_of_the_whole_goes_to_a_worker_and_the_same_content_is_not_reviewed_again() {
    let site = Site::new();
    site.fake(
        "review",
        "case $input in *+mended*) answer pass ;; *'c1: All is there'*) answer fail ;; *) answer pass ;; esac",
    );
    site.fake("as-run-1", "case $input in *--resume*) echo mended >new.txt ;; esac");
    site.expect(&format!("{START} --wait"), "RUN_COMPLETED");
    assert_eq!((site.read("new.txt"), site.calls("review", "input").len()), ("mended\n".into(), 6 + 1 + 2));
}

#[test]
fn tokens_and_time_end_a_worker_in_mid_turn() {
    let site = Site::new();
    site.report("planned", &plan(&[("a", &[])]));
    let spend = r#"echo '{"type":"assistant","message":{"id":"m1","usage":{"input_tokens":9000}}}'"#;
    site.fake("as-a", &format!("echo half >new.txt; {spend}; sleep 600"));
    let status = site.expect(&format!("{START} --wait --max-tokens 5000"), "RUN_TOKENS_EXHAUSTED")["data"].take();
    assert_eq!(
        (&status["usage"]["inputTokens"], site.git("show agent-ops/run-1-a:new.txt")),
        (&json!(9200), "half".into())
    );
    let minutes = (status["workedMs"].as_f64().unwrap() + 500.0) / 60_000.0;
    site.expect(&format!("run resume run-1 --max-tokens 50000 --max-minutes {minutes} --wait"), "RUN_TIME_EXHAUSTED");
    assert_eq!(site.processes(), []);
}

#[test]
fn an_outage_blocks_and_is_no_verdict_and_a_lost_session_starts_afresh() {
    let site = Site::new();
    site.report("planned", &plan(&[("a", &[])]));
    site.fake("as-a", r#"echo '{"type":"result","is_error":true,"api_error_status":401,"result":"No key"}'; exit 1"#);
    assert_has(&site.refusal(&format!("{START} --wait"), "RUN_HOST_UNAVAILABLE"), &["login-required", "/login"]);
    site.fake("as-a", "");
    site.fake("work.2", "echo 'No conversation found' >&2; exit 1");
    site.fake("probe", "echo 'not logged in' >&2; exit 1");
    let status = site.expect("run resume run-1 --wait", "REVIEW_NOT_RUN")["data"].take();
    let task = &status["tasks"][1];
    assert_eq!(
        [&status["state"], &task["review"], &task["failedRounds"]],
        [&json!("blocked"), &json!("NOT_RUN"), &json!(0)]
    );
    assert_has(&site.calls("work", "input")[2], &["Do three things."]);
    site.fake("probe", "echo OK");
    site.expect("run resume run-1 --wait", "RUN_COMPLETED");
}

#[test]
fn a_worker_can_meet_a_hook_on_commit_messages_and_a_stale_lock_costs_it_no_round() {
    let site = Site::new();
    site.report("planned", &plan(&[("a", &[])]));
    site.write_script(".git/hooks/commit-msg", "grep -q ^feat: $1 || { echo Start with feat; false; }");
    let mend = "touch $(git rev-parse --git-dir)/index.lock; say 'COMMIT: feat: add a'; exit";
    site.fake("as-a", &format!("case $input in *'Start with feat'*) {mend} ;; esac"));
    assert_has(&site.refusal(&format!("{START} --wait"), "WORKTREE_COMMIT_FAILED"), &["index.lock"]);
    site.sh("rm .git/worktrees/run-1-a/index.lock").ok();
    site.expect("run resume run-1 --wait", "RUN_COMPLETED");
    assert_eq!((site.git("log -1 --format=%s"), site.turns_of("a").len()), ("feat: add a".into(), 2));
}

#[test]
fn a_hook_that_speaks_of_a_lock_file_is_for_the_worker_to_meet() {
    let site = Site::new();
    site.report("planned", &plan(&[("a", &[])]));
    site.write_script(".git/hooks/pre-commit", "test -e new.txt || { echo \"Update 'Cargo.lock'\"; false; }");
    site.fake("as-a", "case $input in *Cargo.lock*) echo locked >new.txt ;; esac");
    site.expect(&format!("{START} --wait"), "RUN_COMPLETED");
}

#[test]
fn a_signing_program_that_fails_costs_no_round() {
    let site = Site::new();
    site.report("planned", &plan(&[("a", &[])]));
    site.git("config commit.gpgSign true && git config gpg.program false");
    site.expect(&format!("{START} --wait"), "WORKTREE_COMMIT_FAILED");
    assert_eq!(site.turns_of("a").len(), 1);
}

#[test]
fn a_base_that_fails_is_reported_before_any_model_is_asked_and_can_be_mended() {
    let site = Site::new();
    site.write("broken", "");
    site.commit_all();
    assert_has(&site.refusal(&format!("{START} --wait"), "VERIFY_FAILED"), &["on main", "it is broken"]);
    assert!(site.calls("plan", "input").is_empty() && site.calls("work", "input").is_empty());
    site.git("rm -q broken && git commit -qm Mend");
    site.expect("run resume run-1 --wait", "RUN_COMPLETED");
    site.assert_landed_once();
}

#[test]
fn resumed_on_a_base_that_fails_a_run_mends_that_first() {
    let site = Site::new();
    site.write("broken", "");
    site.commit_all();
    site.expect(&format!("{START} --wait"), "VERIFY_FAILED");
    site.report("pass", &passing(&["broken", "src/lib.rs", "src/main.rs", "README.md"]));
    site.fake("as-a", "rm broken");
    site.expect("run resume run-1 --wait --max-rounds 1", "RUN_COMPLETED");
    assert_has(&site.calls("plan", "input")[0], &["it is broken", "first subtask"]);
}

#[test]
fn what_a_worker_left_unstaged_is_unstaged_after_a_rest() {
    let site = Site::new();
    site.report("planned", &plan(&[("a", &[])]));
    site.fake("work.1", &format!("echo 1 >new.txt; git add new.txt; echo 2 >loose.txt; {}", held(":")));
    site.fake("as-a", "git status --porcelain >$fake/status; rm loose.txt");
    site.ops(START).ok();
    site.await_fake("work-1/pid");
    site.ops("run stop run-1").ok();
    assert_eq!(site.git("show agent-ops/run-1-a:loose.txt"), "2");
    site.expect("run resume run-1 --wait", "RUN_COMPLETED");
    assert_eq!(site.read("../fake/status"), "A  new.txt\n?? loose.txt\n");
}
