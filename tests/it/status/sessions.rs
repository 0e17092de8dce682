//! What a room says once its work has landed or was discarded, and once its session is over.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;

use serde_json::json;

use super::{PROVE, rooms, shown};
use crate::support::{Scratch, assert_has};

#[test]
fn discarded_work_is_not_done_and_says_where_it_is() {
    for completion in ["true", "agent-ops task complete"] {
        let scratch = Scratch::installed("--worktree auto");
        let session = scratch.start("s1");
        session.bash("ls");
        session.sh(&format!("{PROVE} && {completion}")).ok();
        scratch.at_a_terminal("agent-ops worktree remove w --force").ok();
        assert_eq!(shown(&scratch, "status verify criteria/passed"), "discarded null 0");
        let saved = scratch.git("for-each-ref --format='%(refname)' refs/agent-ops/rescue");
        assert_has(&scratch.ops("status").ok().stdout, &["was discarded", &saved]);

        session.bash("ls");
        assert_eq!(shown(&scratch, "status closedAt"), "working null");
        session.hook("claude", "SessionEnd", json!({}));
        assert_eq!(shown(&scratch, "status"), "discarded");
    }
}

#[test]
fn an_edit_after_a_landing_opens_the_room_and_has_no_proof() {
    const FIELDS: &str = "closedAt verify phase agents/0/changedCount";
    let scratch = Scratch::installed("--worktree auto --completion-gate");
    let session = scratch.start("s1");
    session.sh(&format!("{PROVE} && agent-ops worktree commit -m T && cd ../.. && agent-ops worktree finish w")).ok();
    assert_eq!(shown(&scratch, "status verify"), "done PASS");
    session.sh("agent-ops worktree add next && echo y >.worktrees/next/new.txt").ok();
    assert_eq!(shown(&scratch, FIELDS), "null null implementing 1");
    session.hook("claude", "SessionEnd", json!({}));
    assert_eq!(shown(&scratch, "status verify title"), "unverified null null");

    let scratch = Scratch::installed("--completion-gate");
    let session = scratch.start("s1");
    session.sh(&format!("{PROVE} && agent-ops worktree commit -m T && cd ../.. && agent-ops worktree finish w")).ok();
    session.write_tool("new.txt");
    session.write("new.txt", "again");
    assert_eq!(shown(&scratch, FIELDS), "null null implementing 1");
}

#[test]
fn a_session_that_ends_is_done_only_if_its_task_is() {
    let scratch = Scratch::installed("--completion-gate --profile guardrails");
    let session = scratch.start("s1");
    let end = || {
        session.hook("claude", "SessionEnd", json!({}));
        shown(&scratch, "status")
    };
    assert_eq!(end(), "ended");
    session.create_task();
    assert_eq!(end(), "unfinished");

    // Copilot CLI ends a session after each headless turn, and announces its start after the next prompt.
    session.hook("claude", "UserPromptSubmit", json!({"prompt": "Go on."}));
    scratch.start("s1");
    assert_eq!(shown(&scratch, "status closedAt"), "working null");
    session.sh("echo x >new.txt && agent-ops verify").ok();
    assert_eq!(end(), "unfinished");
    session.bash("ls");
    session.ops("task complete").ok();
    assert_eq!(end(), "done");
}

#[test]
fn a_question_goes_when_the_agent_works_on() {
    let scratch = Scratch::installed("--completion-gate");
    let session = scratch.start("s1");
    session.ops("task pause --reason Which").ok();
    session.stop();
    session.hook(
        "claude",
        "PreToolUse",
        json!({"agent_id": "helper", "tool_name": "Bash", "tool_input": {"command": "ls"}}),
    );
    assert_eq!(shown(&scratch, "status needs/0/text"), "waiting Which");
    session.bash("ls");
    assert_eq!(shown(&scratch, "status needs"), "working []");
}

/// A process that starts each hook through a shell of its own, as a harness does.
struct StandIn(Child);

impl StandIn {
    fn named(scratch: &Scratch, name: &str) -> Self {
        let script = r#"while read -r event payload; do
            printf %s "$payload" | sh -c "agent-ops hook claude $event; true" >/dev/null; echo
        done"#;
        scratch.write_script(&format!("../{name}"), script);
        Self(scratch.command("env").arg(scratch.home.join(name)).spawn().unwrap())
    }

    fn send(&mut self, scratch: &Scratch, event: &str) {
        self.send_with(scratch, event, "ls");
    }

    fn send_with(&mut self, scratch: &Scratch, event: &str, command: &str) {
        let payload = json!({
            "session_id": "s1", "hook_event_name": event, "cwd": scratch.repo, "prompt": "Go.",
            "tool_name": "Bash", "tool_input": {"command": command},
        });
        writeln!(self.0.stdin.as_mut().unwrap(), "{event} {payload}").unwrap();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    }

    fn kill(mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_session_is_idle_until_its_prompt_and_gone_once_it_is_killed() {
    let scratch = Scratch::installed("--worktree auto --completion-gate");
    let mut first = StandIn::named(&scratch, "claude");
    first.send(&scratch, "SessionStart");
    assert_eq!(shown(&scratch, "status"), "idle");
    first.send(&scratch, "UserPromptSubmit");
    assert_eq!(shown(&scratch, "status"), "working");
    first.kill();
    assert_eq!(shown(&scratch, "status"), "gone");

    // Another process resumes it, and the first that we hear is a tool call.
    let mut second = StandIn::named(&scratch, "claude");
    second.send(&scratch, "PreToolUse");
    assert_eq!(shown(&scratch, "status closedAt"), "working null");
    scratch.session("s1").ops("worktree add w").ok();
    scratch.session("heir").refusal("worktree resume w", "WORKTREE_OWNER_ACTIVE");
    second.kill();
    scratch.session("heir").ops("worktree resume w").ok();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_process_counts_as_ended_only_where_that_is_certain() {
    let scratch = Scratch::installed("--completion-gate");
    let mut wrapper = StandIn::named(&scratch, "wrapper");
    wrapper.send(&scratch, "UserPromptSubmit");
    wrapper.kill();
    assert_eq!(shown(&scratch, "status"), "working", "a wrapper ends with its hook");

    let mut renamed = StandIn::named(&scratch, "odd) name");
    renamed.send(&scratch, "UserPromptSubmit");
    renamed.send(&scratch, "UserPromptSubmit");
    let record = scratch.sh("ls .agent-ops/state/sessions/*-process").ok().stdout;
    scratch.edit_json(record.trim(), |process| process["started"] = json!(1));
    assert_eq!(shown(&scratch, "status"), "gone", "another process has its number");
    renamed.kill();
    scratch.edit_json(record.trim(), |process| process["place"] = json!("another machine"));
    assert_eq!(shown(&scratch, "status"), "working");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn what_a_call_destroyed_shows_although_its_harness_was_killed_during_it() {
    let scratch = Scratch::installed("").dirty();
    let mut harness = StandIn::named(&scratch, "claude");
    harness.send(&scratch, "SessionStart");
    harness.send_with(&scratch, "PreToolUse", "python3 clean.py");
    scratch.sh("rm notes.txt").ok();
    harness.kill();
    assert_eq!(shown(&scratch, "needs/0/reason/files"), "notes.txt");
}

#[test]
fn a_long_title_is_printed_whole() {
    let scratch = Scratch::installed("--completion-gate");
    let title = format!("{}END", "Long ".repeat(20));
    scratch.start("s1").ops(&format!("task create --title '{title}' --criterion a --criterion b")).ok();
    assert_eq!(rooms(&scratch)[0]["title"], title);
    assert_has(&scratch.ops("status").ok().stdout, &[&title]);
    let narrow = scratch.at_a_terminal("stty cols 80 rows 24; agent-ops status").ok().stdout;
    assert_has(&narrow.replace("\r\n  ", ""), &[&title]);
}
