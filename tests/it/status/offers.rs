//! Each command that the view offers is run as a person would run it, and does what it says.

use serde_json::{Value, json};

use super::{PROVE, rooms, shown};
use crate::run::{START, Site};
use crate::support::{Run, Scratch, assert_has};

/// At a terminal, outside the repository, with a yes to any question.
fn paste(scratch: &Scratch, command: &Value) -> Run {
    scratch.write("../pasted.sh", command.as_str().unwrap());
    let person = scratch.at(&scratch.home).with("GIT_PAGER", "cat");
    Run::of(person.command("script").args(["-qec", "sh pasted.sh", "/dev/null"]), b"y\n")
}

/// The command of the one need that there is.
#[track_caller]
fn offered(scratch: &Scratch, reason: &str) -> Value {
    let needs: Vec<_> = rooms(scratch).iter().flat_map(|room| room["needs"].as_array().unwrap().clone()).collect();
    let reasons: Vec<_> = needs.iter().map(|need| &need["reason"]["kind"]).collect();
    assert_eq!(reasons, [reason], "{needs:?}");
    needs[0]["command"].clone()
}

fn leave(scratch: &Scratch, script: &str) {
    let session = scratch.start("s1");
    session.sh(script).ok();
    session.hook("claude", "SessionEnd", json!({}));
}

#[test]
fn work_without_a_task_is_shown_with_its_new_files() {
    const EDITS: &str = "echo edited >README.md && git commit -qam Edit && echo brand-new >'new file.txt'";
    let scratch = Scratch::installed("--worktree auto");
    leave(&scratch, &format!("agent-ops worktree add w && cd .worktrees/w && {EDITS}"));
    assert_has(&paste(&scratch, &offered(&scratch, "no-task")).ok().stdout, &["+edited", "+brand-new"]);

    let scratch = Scratch::installed("--completion-gate");
    scratch.git("worktree add -q ../linked");
    let session = scratch.at("../linked").start("s1");
    session.hook("claude", "UserPromptSubmit", json!({"prompt": "Go."}));
    session.sh(EDITS).ok();
    session.hook("claude", "SessionEnd", json!({}));
    assert_has(&paste(&scratch, &offered(&scratch, "no-task")).ok().stdout, &["edited", "brand-new"]);
    assert_eq!(session.git("status --porcelain"), "?? \"new file.txt\"");
}

#[test]
fn left_work_is_verified_landed_and_approved() {
    let scratch = Scratch::installed("--landing approval");
    leave(&scratch, &format!("{PROVE} && echo y >new.txt"));
    paste(&scratch, &offered(&scratch, "not-verified")).ok();

    // With no terminal, the caller would be taken for the session that started last.
    scratch.start("bystander");
    scratch.sh(offered(&scratch, "not-landed").as_str().unwrap()).ok();
    paste(&scratch, &offered(&scratch, "awaits-approval")).ok();
    assert_eq!(scratch.read("new.txt"), "y\n");
}

#[test]
fn a_landing_that_would_be_refused_is_not_offered() {
    let scratch = Scratch::installed("--worktree auto");
    leave(&scratch, PROVE);
    scratch.write("new.txt", "theirs\n");
    scratch.commit_all();
    assert_has(&paste(&scratch, &offered(&scratch, "not-landed")).stdout, &["both changed"]);
    paste(&scratch, &offered(&scratch, "conflict"));
    assert_has(&scratch.read(".worktrees/w/new.txt"), &["<<<<<<<"]);
    scratch.write(".worktrees/w/new.txt", "both\n");
    paste(&scratch, &offered(&scratch, "half-merged")).ok();
    assert_eq!(scratch.read("new.txt"), "both\n");

    let scratch = Scratch::installed("--worktree auto");
    let subtask = "agent-ops task create --parent task-1 --title Part --criterion a --criterion b";
    leave(&scratch, PROVE);
    scratch.start("s2").sh(&format!("agent-ops worktree add part && cd .worktrees/part && {subtask}")).ok();
    assert_has(&paste(&scratch, &offered(&scratch, "waits-for-subtask")).ok().stdout, &["task-2"]);
}

#[test]
fn a_landing_behind_a_persons_edits_needs_them_at_once() {
    let scratch = Scratch::installed("--worktree auto --completion-gate");
    let session = scratch.start("s1");
    scratch.write("new.txt", "theirs\n");
    session.sh(PROVE).ok();
    session.refusal("done", "WORKTREE_LANDING_FAILED");
    session.stop();
    assert_has(&paste(&scratch, &offered(&scratch, "behind-edits")).ok().stdout, &["new.txt"]);
    scratch.git("stash -qu");
    let text = "agent-ops done --worktree w";
    paste(&scratch, &json!(format!("cd repo && {text}"))).ok();
    assert_eq!(scratch.read("new.txt"), "x\n");
}

#[test]
fn a_landing_is_shown_as_blocked_exactly_where_done_is_refused() {
    let cases = [
        ("echo x >new.txt", false),
        ("rm README.md", false),
        ("echo x >new.txt && git add new.txt", false),
        ("git rm -q README.md", false),
        ("echo x >new.txt && chmod +x new.txt", true),
        ("echo staged >new.txt && git add new.txt && echo x >new.txt", true),
        ("echo x >new.txt && echo new.txt >>.git/info/exclude", true),
        ("touch folder", true),
    ];
    for (edit, is_blocked) in cases {
        let scratch = Scratch::installed("--worktree auto --completion-gate");
        let session = scratch.start("s1");
        session.sh(PROVE).ok();
        let more =
            "rm README.md && mkdir folder && touch folder/a && agent-ops worktree commit -m More && agent-ops verify";
        session.at(".worktrees/w").sh(more).ok();
        session.stop();
        scratch.sh(edit).ok();
        assert_eq!(scratch.ops("status").ok().stdout.contains("cannot land"), is_blocked, "{edit}");
        assert_eq!(session.ops("done").exit != 0, is_blocked, "{edit}");
    }
}

#[test]
fn a_loss_shows_although_its_turn_never_ended_and_is_told_if_it_goes_on() {
    let scratch = Scratch::installed("").dirty();
    let session = scratch.start("s1");
    session.runs_a_script("rm .env");
    assert!(rooms(&scratch).iter().all(|room| room["needs"] == json!([])), "the turn may still put it back");
    session.hook("claude", "SessionEnd", json!({}));
    let undo = offered(&scratch, "destroyed");
    session.stop().tells(&["HISTORY_LOSS", ".env"]);
    paste(&scratch, &undo).ok();
    assert!(scratch.path(".env").exists());
}

#[test]
fn lost_and_discarded_work_comes_back() {
    let scratch = Scratch::installed("--worktree auto");
    scratch.start("s1").sh(&format!("{PROVE} && agent-ops worktree commit -m T && cd .. && rm -r w")).ok();
    scratch.sh("touch .agent-ops/state/sessions/*-started").ok();
    paste(&scratch, &offered(&scratch, "folder-gone")).ok();
    assert_eq!(scratch.read(".worktrees/w/new.txt"), "x\n");

    scratch.at_a_terminal("agent-ops worktree remove w --force").ok();
    paste(&scratch, &rooms(&scratch)[0]["fates"][0]["command"]).ok();
    assert_eq!(scratch.git("show $(git branch --list 'rescued/w-*'):new.txt"), "x");

    let scratch = crate::history::after_a_loss();
    scratch.session("agent").stop();
    paste(&scratch, &offered(&scratch, "destroyed")).ok();
    assert!(scratch.path("notes.txt").exists());
}

#[test]
fn a_rooms_commands_lead_to_its_session_its_worktree_and_its_task() {
    let scratch = Scratch::installed("--landing approval");
    scratch.write_script("../bin/claude", r#"echo "resumed [$2] in $PWD""#);
    let scratch = scratch.with("PATH", format!("{}/bin:{}", scratch.home.display(), scratch.var("PATH")));
    let session = scratch.start("it's me");
    session.sh(&format!("{PROVE} && agent-ops worktree commit -m T && agent-ops task pause --reason Which")).ok();
    let resumed = format!("resumed [it's me] in {}", scratch.repo.display());
    assert_has(&paste(&scratch, &offered(&scratch, "asked")).ok().stdout, &[&resumed]);

    let room = &rooms(&scratch)[0];
    assert_has(&paste(&scratch, &room["tasks"][0]["commands"][0]).ok().stdout, &["task-1"]);
    scratch.sh(&format!("{} && test -e new.txt", room["agents"][0]["commands"][0].as_str().unwrap())).ok();

    session.bash("ls");
    session.ops("worktree finish w").ok();
    scratch.ops("worktree reject w --reason No").ok();
    session.hook("claude", "SessionEnd", json!({}));
    assert_has(&paste(&scratch, &offered(&scratch, "rejected")).ok().stdout, &[&resumed]);
}

#[test]
fn a_runs_commands_resume_answer_show_and_stop_it() {
    let site = Site::new();
    site.fake("plan", "echo 'not logged in' >&2; exit 1");
    site.expect(&format!("{START} --wait"), "RUN_HOST_UNAVAILABLE");
    site.report("asking", &json!({"question": "Which?", "title": "", "criteria": [], "subtasks": []}));
    site.fake("plan", "answer asking");
    paste(&site, &offered(&site, "run-blocked")).ok();
    site.settle("RUN_AWAITING_INPUT");

    site.fake("plan", "exit 1");
    paste(&site, &offered(&site, "asked")).ok();
    assert_ne!(shown(&site, "needs/0/kind"), "question");
    site.ops("run status run-1 --wait");
    let commands = rooms(&site)[0]["commands"].as_array().unwrap().clone();
    for command in commands.iter().filter(|command| !command.to_string().contains("run resume")) {
        paste(&site, command).ok();
    }
    assert_eq!(shown(&site, "status"), "stopped");
}
