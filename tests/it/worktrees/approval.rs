//! Work that waits for a person before it lands.

use serde_json::json;

use super::{names, prove, proven};
use crate::support::{Hooked, Run, Scratch, assert_has};

const WAITS: &str = "WORKTREE_AWAITING_APPROVAL";

/// The person, and the session whose `a.txt` waits in the worktree `a`.
fn waiting() -> (Scratch, Scratch) {
    let person = Scratch::installed("--landing approval --completion-gate");
    person.start("a");
    let session = proven(&person, "a", "a.txt");
    session.expect("worktree finish a", WAITS);
    (person, session)
}

#[test]
fn the_work_waits_is_shown_first_and_lands_on_a_yes() {
    let (person, session) = waiting();
    assert!(!person.path("a.txt").exists());
    session.stop().tells(&["waits for approval", "agent-ops worktree approve a"]);
    person.start("b").ops("task pause --reason Which").ok();
    assert_has(person.ops("status").ok().stdout.lines().nth(1).unwrap(), &["a (approval)", "worktree diff a"]);

    let commit = person.git("rev-parse --short=12 agent-ops/a");
    person.refusal("worktree approve a", "CONFIRMATION_REQUIRED");
    let answer = |reply: &[u8]| {
        Run::of(person.command("script").args(["-qec", "agent-ops worktree approve a", "/dev/null"]), reply)
    };
    assert_has(
        &answer(b"n\n").stdout,
        &["c1: It works", "PASS `make test`", "+++ b/a.txt", &format!("Land {commit} on main?")],
    );
    assert!(!person.path("a.txt").exists());
    answer(b"y\n").ok();
    assert_eq!((person.git("rev-parse --short=12 main"), names(&person).len()), (commit, 0));
    assert_has(&person.ops("task status --task task-1").ok().stdout, &["(complete)"]);
}

#[test]
fn no_agent_can_approve_reject_or_choose_a_laxer_way() {
    let (person, session) = waiting();
    for command in ["worktree approve a --yes", "worktree reject a --reason No"] {
        session.bash(&format!("agent-ops {command}")).denies(&["guard-person-only"]);
        session.with("CLAUDECODE", "1").refusal(command, "PERSON_REQUIRED");
    }
    assert_has(
        &person.sh("cat .claude/settings*.json").stdout,
        &["Bash(agent-ops worktree approve *)", "worktree reject *)"],
    );
    assert_has(
        &person.sh("cat ~/.codex/rules/* .codex/rules/*").stdout,
        &[r#"["approve", "reject"]], decision = "forbidden""#],
    );

    let lax = |config: &mut serde_json::Value| config["worktree"]["landing"] = json!("merge");
    let inside = session.at(".worktrees/a");
    inside.edit_json(".agent-ops/config.json", lax);
    prove(&inside);
    inside.expect("worktree finish a", WAITS);
    person.edit_json(".agent-ops/config.json", lax);
    session.refusal("worktree finish a", "TRUST_REQUIRED");
    assert!(!person.path("a.txt").exists());
}

#[test]
fn only_the_commit_that_was_shown_lands_and_a_moved_target_means_new_proof() {
    let (person, session) = waiting();
    let inside = session.at(".worktrees/a");
    let seen = inside.git("rev-parse HEAD");
    inside.write("later/new.txt", "unseen\n");
    assert_has(&person.ops("worktree diff a").ok().stdout, &["and uncommitted changes", "+unseen", "+++ b/a.txt"]);
    inside.sh("echo x >gone.txt && git add -A && git commit -qm Add && rm gone.txt").ok();
    prove(&inside);
    assert_has(&person.ops("worktree diff a").ok().stdout, &["only in those commits:\n  gone.txt"]);
    assert!(!person.ops("status").ok().stdout.contains("approve"));
    person.refusal("worktree approve a --yes", "WORKTREE_NOT_WAITING");
    session.expect("worktree finish a", WAITS);
    person.refusal(&format!("worktree approve a --yes --commit {seen}"), "WORKTREE_NOT_WAITING");

    person.sh("touch broken && git add broken && git commit -qm Broken").ok();
    assert_has(&person.refusal("worktree approve a --yes", "WORKTREE_TASK_INCOMPLETE"), &["no longer passes"]);
    assert!(!person.path("a.txt").exists());
    person.git("rm -q broken && git commit -qm Mended");
    session.sh("agent-ops worktree sync && agent-ops verify && agent-ops worktree finish a").ok();
    person.sh("echo two >README.md && git commit -qam Moved").ok();
    assert_eq!(person.expect("worktree approve a --yes", "WORKTREE_FINISHED")["data"]["rebased"], true);
    assert_eq!(person.read("later/new.txt"), "unseen\n");
}

#[test]
fn the_owner_hears_of_a_rejection_once_and_must_answer_it() {
    let (person, session) = waiting();
    let prompt = || session.hook("claude", "UserPromptSubmit", json!({"prompt": "Go on"}));
    person.refusal("worktree reject a --reason ' '", "TASK_INVALID");
    person.expect("worktree reject a --reason 'Too terse'", "WORKTREE_SENT_BACK");
    prompt().informs(&["WORKTREE_REJECTED", "Too terse"]);
    assert_eq!(prompt(), Hooked::Silent);
    assert_has(&session.refusal("worktree finish a", "WORKTREE_REJECTED"), &["Too terse"]);

    session.write(".worktrees/a/a.txt", "longer");
    prove(&session.at(".worktrees/a"));
    session.expect("worktree finish a", WAITS);
    // A harness may have no hook for the start of a turn.
    person.expect("worktree reject a --reason Still", "WORKTREE_SENT_BACK");
    session.stop().blocks(&["Still"]);
    session.stop().tells(&["Still"]);
}

#[test]
fn an_agent_reads_no_secret_through_the_diff() {
    let (person, session) = waiting();
    session.write(".worktrees/a/.env.local", "PASSWORD=hunter2hunter2\n");
    assert!(!session.with("CLAUDECODE", "1").ops("worktree diff a").ok().stdout.contains("hunter2"));
    assert_has(&person.ops("worktree diff a").ok().stdout, &["hunter2"]);
}
