//! `status`: the snapshot that the Office shows too.

mod offers;
mod sessions;

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::run::{START, Site};
use crate::support::reviewer::held;
use crate::support::{Scratch, assert_has};

/// Leaves proven work in the worktree `w`, uncommitted, and stands there.
pub(crate) const PROVE: &str = "agent-ops worktree add w && cd .worktrees/w \
    && agent-ops task create --title T --criterion a --criterion b && echo x >new.txt && agent-ops verify";

pub(crate) fn rooms(scratch: &Scratch) -> Vec<Value> {
    scratch.expect("status", "STATUS")["data"]["rooms"].as_array().unwrap().clone()
}

/// Some fields of the first room, in a line.
#[track_caller]
fn shown(scratch: &Scratch, pointers: &str) -> String {
    let room = &rooms(scratch)[0];
    let fields: Vec<_> =
        pointers.split(' ').map(|at| room.pointer(&format!("/{at}")).unwrap_or(&Value::Null).to_string()).collect();
    fields.join(" ").replace('"', "")
}

fn age(scratch: &Scratch, minutes: u32) {
    scratch.sh(&format!("touch -d '{minutes} minutes ago' .agent-ops/state/sessions/*-*")).ok();
}

#[test]
fn a_session_is_followed_from_before_its_task_to_its_landing() {
    const PROGRESS: &str = "phase criteria/passed criteria/total verify review";
    let scratch = Scratch::installed("--worktree auto --completion-gate").reviewed_by(&["codex"]);
    assert_has(&scratch.ops("").ok().stdout, &["No session or run"]);
    assert!(!scratch.path(".agent-ops/state/store.db").exists());
    let session = scratch.start("s1");
    assert_eq!(shown(&scratch, "harness status phase title"), "claude idle unknown null");
    let name = session.create_task()["record"]["worktree"].as_str().unwrap().to_owned();
    assert_eq!(shown(&scratch, PROGRESS), "planning 0 2 null null");

    let inside = session.at(format!(".worktrees/{name}"));
    for (file, kind) in [("docs/guide.md", "docs"), ("tests/a.rs", "tests"), ("src/lib.rs", "file")] {
        inside.write(file, "two\n");
        assert_eq!(shown(&scratch, "agents/0/narration/kind agents/0/narration/path"), format!("{kind} {file}"));
    }
    inside.sh("rm -r tests; touch broken; agent-ops verify");
    assert_eq!(shown(&scratch, PROGRESS), "implementing 0 2 FAIL null");
    inside.sh("rm broken && agent-ops worktree commit -m Change && agent-ops verify").ok();
    scratch.fake("review", &held("answer pass"));
    let mut review = inside.spawn("review --yes");
    scratch.await_fake("review-1/pid");
    assert_eq!(shown(&scratch, "phase agents/1/role verify"), "reviewing reviewer PASS");
    scratch.fake("go", "");
    assert!(review.wait().unwrap().success());
    assert_has(
        &scratch.ops("").ok().stdout,
        &["s1", "claude", &name, "integrating", "2/2", "PASS    PASS", "just now", "task-1 Change"],
    );

    session.ops(&format!("worktree finish {name}")).ok();
    session.bash("ls");
    assert_eq!(shown(&scratch, &format!("status {PROGRESS}")), "done integrating 2 2 PASS PASS");
    session.create_task();
    assert_eq!(shown(&scratch, "closedAt taskId"), "null task-2");
}

#[test]
fn presence_expires_and_a_closed_room_stays_two_hours_unless_its_session_starts_again() {
    let scratch = Scratch::installed("--worktree auto");
    let session = scratch.start("s1");
    let counts = |minutes: [u32; 2]| minutes.map(|minutes| (age(&scratch, minutes), rooms(&scratch).len()).1);
    assert_eq!(counts([29, 31]), [1, 0]);
    session.sh("agent-ops worktree add w && cd .worktrees/w && agent-ops task create --title T --criterion a --criterion b \
        && echo x >new.txt && agent-ops worktree commit -m T && agent-ops verify && cd ../.. && agent-ops worktree finish w").ok();
    assert_eq!(counts([119, 121]), [1, 0]);
    scratch.start("s1");
    assert_eq!(shown(&scratch, "closedAt"), "null");
}

#[test]
fn what_needs_a_person_comes_first_with_its_command() {
    let site = Site::on(&Scratch::installed("--profile guardrails --worktree auto --completion-gate"));
    site.start("quiet");
    let leaver = site.start("leaver");
    leaver.ops("worktree add w").ok();
    leaver.at(".worktrees/w").create_task();
    site.write(".worktrees/w/new.txt", "x");
    leaver.hook("claude", "SessionEnd", json!({}));
    let asker = site.start("it's me");
    asker.ops("task pause --reason 'Red \u{1b}[31m or blue?'").ok();
    asker.stop();
    site.fake("plan", "echo 'not logged in' >&2; exit 1");
    site.expect(&format!("{START} --wait"), "RUN_HOST_UNAVAILABLE");

    let order: Vec<_> =
        rooms(&site).iter().map(|room| format!("{} {}", room["name"], room["status"]).replace('"', "")).collect();
    assert_eq!(order, ["it's me waiting", "run-1 blocked", "leaver unverified", "quiet idle"]);
    let text = site.ops("status").ok().stdout;
    assert!(text.starts_with("Waiting for you:") && !text.contains('\u{1b}'), "{text}");
    assert_has(
        &text,
        &[
            "or blue?",
            "claude --resume \"it's me\"",
            "$ agent-ops run resume run-1",
            "$ agent-ops verify --task task-1",
        ],
    );

    asker.hook("claude", "UserPromptSubmit", json!({"prompt": "Blue"}));
    site.ops("run stop run-1").ok();
    age(&site, 3000);
    let left: Vec<_> = rooms(&site).iter().map(|room| room["name"].clone()).collect();
    assert_eq!(left, ["leaver", "run-1"]);
    site.ops("task waive --task task-1 --reason Fine").ok();
    assert_eq!(shown(&site, "verify criteria/passed needs/0/kind"), "WAIVED 0 blocked");
}

#[test]
fn a_runs_team_shares_one_room() {
    let site = Site::new();
    site.fake("as-a", &format!("echo a >docs/guide.md; {}", held(":")));
    site.fake("as-b", &held(":"));
    site.ops(START).ok();
    site.await_fake("work-1/pid");
    site.await_fake("work-2/pid");
    site.at(".worktrees/run-1-a").with("AGENT_OPS_WORKER", "run-1/a").bash("ls");
    let team = "kind phase agents/0/role agents/1/role agents/1/narration/kind agents/2/name criteria/total";
    assert_eq!((rooms(&site).len(), shown(&site, team)), (1, "run implementing coordinator worker docs b 8".into()));
    site.fake("go", "");
    site.settle("RUN_COMPLETED");
    assert_eq!((rooms(&site).len(), shown(&site, "status criteria/passed review")), (1, "done 8 PASS".into()));
}

#[test]
fn watching_prints_each_change_and_ends_with_its_reader() {
    let scratch = Scratch::installed("--completion-gate");
    let mut watcher = scratch.spawn("status --watch --json");
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines();
    assert_has(&lines.next().unwrap().unwrap(), &["\"rooms\":[]"]);
    scratch.start("s1");
    assert!(lines.any(|line| line.unwrap().contains("\"name\":\"s1\"")));
    drop(lines);
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn a_complete_task_does_not_speak_for_later_changes() {
    let scratch = Scratch::installed("--completion-gate");
    let session = scratch.start("s1");
    session.create_task();
    session.sh("echo x >new.txt && agent-ops verify && agent-ops task complete").ok();
    assert_eq!(shown(&scratch, "criteria/passed verify"), "2 PASS");
    session.sh("touch broken; agent-ops verify --task task-1");
    (0..4).for_each(|_| drop(session.stop()));
    assert_eq!(shown(&scratch, "status phase criteria/passed"), "unverified implementing 0");
}

#[test]
fn work_without_a_task_shows_although_it_is_committed_or_only_a_deletion() {
    for change in ["echo x >new.txt && git add new.txt && git commit -qm New", "rm src/lib.rs"] {
        let scratch = Scratch::installed("--completion-gate");
        let session = scratch.start("s1");
        session.sh(change).ok();
        (0..4).for_each(|_| drop(session.stop()));
        assert_eq!(shown(&scratch, "status phase"), "unverified implementing", "{change}");
    }
}

#[test]
fn a_session_that_the_gate_let_stop_is_not_blamed_for_the_changes_of_others() {
    let scratch = Scratch::installed("--completion-gate");
    scratch.write("before.txt", "x");
    let (planner, talker) = (scratch.start("planner"), scratch.start("talker"));
    planner.create_task();
    for session in [planner, talker] {
        session.stop();
    }
    scratch.write("after.txt", "x");
    let told = |room: &Value| format!("{} {}", room["status"], room["phase"]).replace('"', "");
    let mut seen: Vec<_> = rooms(&scratch).iter().map(told).collect();
    seen.sort();
    assert_eq!(seen, ["idle implementing", "idle unknown"]);
}

#[test]
fn the_command_that_is_offered_for_abandoned_work_deals_with_it() {
    let scratch = Scratch::installed("--worktree auto");
    let session = scratch.start("s1");
    session.sh("agent-ops worktree add w && cd .worktrees/w && agent-ops task create --title T --criterion a --criterion b \
        && echo x >new.txt && agent-ops verify && agent-ops task pause --reason Which").ok();
    session.hook("claude", "SessionEnd", json!({}));
    let heir = scratch.start("s2");
    heir.ops("worktree resume w").ok();
    heir.hook("claude", "SessionEnd", json!({}));
    let answer = || {
        let needs: Vec<_> = rooms(&scratch).iter().flat_map(|room| room["needs"].as_array().unwrap().clone()).collect();
        assert_eq!(needs.len(), 1, "{needs:?}");
        scratch.at_a_terminal(needs[0]["command"].as_str().unwrap()).ok();
    };
    answer();
    assert!(scratch.path("new.txt").exists());

    session.sh("agent-ops worktree add lost && rm -r .worktrees/lost").ok();
    session.hook("claude", "SessionEnd", json!({}));
    answer();
    assert!(scratch.path(".worktrees/lost/new.txt").exists());
}

#[test]
fn without_a_hook_for_stops_a_silent_session_turns_idle() {
    let scratch = Scratch::installed("--profile guardrails");
    scratch.start("s1").bash("ls");
    // Ageing gives all signs one time, and the start would no longer come before the call.
    scratch.sh("rm .agent-ops/state/sessions/*-started").ok();
    assert_eq!([4, 6].map(|minutes| (age(&scratch, minutes), shown(&scratch, "status")).1), ["working", "idle"]);
}

#[test]
fn a_persons_own_worktrees_are_named_and_a_runs_are_not() {
    let site = Site::new();
    site.ops("worktree add mine").ok();
    site.fake("as-a", "say 'QUESTION: Which?'; exit");
    site.expect(&format!("{START} --wait"), "RUN_AWAITING_INPUT");
    assert_has(&site.ops("status").stdout, &["Worktrees of your own: mine."]);
}
