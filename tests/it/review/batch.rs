use serde_json::{Value, json};

use crate::support::reviewer::{held, is_alive};
use crate::support::{Scratch, assert_has};

const BATCH: &str = "batch --parent task-1 --yes --base HEAD~ --parent-base HEAD~";

/// A parent with subtasks and a committed change. The suite counts its runs.
fn family(subtasks: usize) -> Scratch {
    let scratch = Scratch::installed("");
    scratch.write("Makefile", "test:\n\t@echo >>$$HOME/runs; test ! -e $$HOME/broken\n");
    let agent = scratch.reviewed_by(&["codex"]).start("s1");
    agent.create_task();
    for n in 0..subtasks {
        agent.ops(&format!("task create --parent task-1 --title Part{n} --criterion One --criterion Two")).ok();
    }
    agent.write("src/lib.rs", "two\n");
    agent.commit_all();
    agent
}

/// One field of each task, joined by spaces.
fn column(envelope: &Value, pointer: &str) -> String {
    let cells =
        envelope["data"]["tasks"].as_array().unwrap().iter().map(|task| task.pointer(pointer).unwrap_or(&Value::Null));
    cells.map(|cell| cell.to_string().replace('"', "")).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_is_wrong_with_a_batch_is_said_before_it_starts() {
    let agent = family(2);
    agent.ops("task archive --task task-3").ok();
    agent.refusal("batch --yes", "BATCH_PARENT_REQUIRED");
    agent.refusal("batch --parent task-9 --yes", "BATCH_PARENT_NOT_FOUND");
    agent.refusal("batch --parent task-3 --yes", "BATCH_PARENT_NOT_ACTIVE");
    assert_has(
        &agent.refusal("batch --parent task-1 --yes --base HEAD~", "BATCH_BASE_UNKNOWN"),
        &["task-1", "--parent-base"],
    );
    for width in ["0", "-1", "two", "1.5", "65"] {
        agent.refusal(&format!("{BATCH} --width {width}"), "BATCH_INVALID_WIDTH");
    }
    assert_eq!(column(&agent.expect(&BATCH.replace("--yes", ""), "BATCH_NOT_RUN"), "/taskId"), "task-2 task-1");
    agent.write("new.txt", "x");
    agent.refusal(BATCH, "BATCH_DIRTY_WORKTREE");
    assert!(agent.calls("probe", "target").is_empty() && !agent.home.join("runs").exists());
}

#[test]
fn five_tasks_on_one_tree_run_the_suite_and_the_probe_once() {
    let agent = family(4);
    let result = agent.expect(BATCH, "BATCH_RESULT");
    assert_eq!(column(&result, "/taskId"), "task-2 task-3 task-4 task-5 task-1");
    assert_eq!(column(&result, "/verify"), "PASS skipped skipped skipped skipped");
    assert_eq!(
        (agent.read("../runs").len(), agent.calls("probe", "target").len(), agent.calls("review", "target").len()),
        (1, 1, 10)
    );
    assert!(!result.to_string().contains("Sound."));

    let again = agent.expect("batch --parent task-1 --yes", "BATCH_RESULT");
    assert_eq!(column(&again, "/baseSource"), "recorded recorded recorded recorded recorded");
    assert_eq!(column(&again, "/review/reused"), "true true true true true");
}

#[test]
fn a_failure_is_run_once_and_gets_no_review_while_the_others_go_on() {
    let agent = family(2);
    agent.write("../broken", "");
    assert_eq!(column(&agent.expect(BATCH, "BATCH_FAILED"), "/verify"), "FAIL FAIL FAIL");
    assert_eq!((agent.read("../runs").len(), agent.calls("review", "target").len()), (1, 0));

    std::fs::remove_file(agent.home.join("broken")).unwrap();
    agent.configure(|config| {
        config["verification"]["commands"]
            .as_array_mut()
            .unwrap()
            .push(json!({"id": "no", "command": "false", "required": false}));
    });
    agent.git("commit -qam Config && echo three >src/lib.rs && git commit -qam Again");
    let criterion = r#"{"id": "c1", "description": "One", "verifierIds": ["no"]}"#;
    agent.ops(&format!("task create --parent task-1 --title Bad --criterion '{criterion}' --criterion Two")).ok();
    assert_eq!(column(&agent.expect(BATCH, "BATCH_FAILED"), "/review/status"), "PASS PASS null PASS");
}

#[test]
fn a_transient_failure_is_retried_once_at_the_end_and_others_are_final() {
    let agent = family(2);
    agent.fake("review.1", "echo 'Quota exceeded.' >&2; exit 1");
    agent.fake("review.2", "echo nonsense");
    let result = agent.expect(&format!("{BATCH} --width 1"), "BATCH_NOT_RUN");
    assert_eq!(column(&result, "/review/status"), "PASS NOT_RUN PASS");
    assert_eq!(column(&result, "/retried"), "true false false");
    assert_has(agent.calls("review", "input").last().unwrap(), &["Part0"]);
}

#[test]
fn a_change_or_a_signal_ends_the_reviews_in_flight() {
    for (disturbance, exit) in
        [("echo x >new.txt", 2), ("git commit -q --allow-empty -m More", 2), ("kill -INT PID", 130)]
    {
        let agent = family(3);
        agent.fake("review", &held("answer pass"));
        let batch = agent.spawn(&format!("--json {BATCH} --width 3"));
        (1..=3).for_each(|n| agent.await_fake(&format!("review-{n}/pid")));
        agent.sh(&disturbance.replace("PID", &batch.id().to_string())).ok();
        let output = batch.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(exit));
        assert_eq!(column(&serde_json::from_slice(&output.stdout).unwrap(), "/aborted"), "true true true true");
        assert_eq!(agent.calls("review", "pid").iter().map(|pid| is_alive(pid)).collect::<Vec<_>>(), [false; 3]);
    }
}

#[test]
fn a_terminal_shows_a_live_row_for_each_task() {
    let shown = family(1).at_a_terminal(&format!("agent-ops {BATCH}")).ok().stdout;
    assert_has(&shown, &["\x1b[2F", "review running", "task-2  verify PASS", "All passed."]);
}
