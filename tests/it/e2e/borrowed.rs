//! The whole story under Copilot CLI, which calls us through its own entries, through Claude Code's, or through both.

use std::path::Path;

use serde_json::{Value, json};

use super::agents::{Agent, Script};
use super::story::{CREATE, in_worktree};
use crate::support::model::Turn;
use crate::support::{Scratch, assert_has};

const FEATURES: &str = "--profile guardrails,advisory --worktree auto --completion-gate";

fn installed_for(harnesses: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.ops(&format!("init --yes --harness {harnesses} {FEATURES}")).ok();
    scratch.commit_all();
    scratch.write(".env", "COLOUR=mauve\n");
    scratch
}

/// The person grants it while the model thinks.
pub(crate) fn a_refusal_and_a_permit(agent: Agent, scratch: &Scratch, script: &mut Script) {
    let person = scratch.clone();
    let after_the_permit = move |heard: &str| {
        let code = heard.rsplit("allow-once ").next().unwrap_or_default();
        // A panic here would leave the harness waiting. If this fails, the next step does.
        person.at_a_terminal(&format!("agent-ops allow-once {code:.8}"));
        agent.shell("cat .env")
    };
    script
        .then(agent.shell("cat .env"), &["secret-read"])
        .then_with(after_the_permit, &["mauve"])
        .then(agent.shell("cat .env"), &["secret-read"]);
}

fn list(scratch: &Scratch, command: &str, code: &str, field: &str) -> Vec<Value> {
    scratch.expect(command, code)["data"][field].as_array().unwrap().clone()
}

/// `flags` allow what is not pre-authorised. Returns what `doctor` says afterwards.
fn whole_story(agent: Agent, harnesses: &str, flags: &[&'static str]) -> String {
    let scratch = installed_for(harnesses);
    let search = if agent == Agent::Copilot { "grep" } else { "rg" };
    let mut script = Script::default();
    script.flags = [flags, &["--allow-tool=shell(rm)"]].concat();
    script.then(Turn::Call("view", json!({"path": scratch.path("README.md")})), &["one"]).then(
        Turn::Call(search, json!({"pattern": ".", "paths": ["src", ".env"], "output_mode": "content"})),
        &["secret-read"],
    );
    a_refusal_and_a_permit(agent, &scratch, &mut script);
    let remove = move |own: &Path| agent.shell(&format!("cd {} && rm hello.txt", own.display()));
    let commit = move |own: &Path| {
        agent.shell(&format!("agent-ops worktree commit -m Greet --worktree {}", own.file_name().unwrap().display()))
    };
    let finish =
        move |own: &Path| agent.shell(&format!("agent-ops worktree finish {}", own.file_name().unwrap().display()));
    script
        .then(agent.create_file(&scratch.path("hello.txt"), "hello"), &["WORKTREE_CREATED", "with a `cd`"])
        .then(in_worktree(&scratch, move |own| agent.create_file(&own.join("hello.txt"), "hello")), &[])
        .then(Turn::Say("All tests pass."), &["COMPLETION_GATE_CHANGED", "agent-ops task create"])
        .then(agent.shell(CREATE), &["Created task-1", "with a `cd`"])
        .then(in_worktree(&scratch, remove), &["exit code 0"])
        .then(agent.shell("agent-ops undo --yes"), &["hello.txt", "Done."])
        .then(in_worktree(&scratch, commit), &["Committed"])
        .then(agent.shell("agent-ops verify"), &["PASS make-test"])
        .then(agent.shell("agent-ops history"), &["deleted", "hello.txt"])
        .then(in_worktree(&scratch, finish), &["Landed"])
        .then(Turn::Say("Done."), &[]);
    let played = agent.play(&scratch, script);

    assert_eq!(scratch.git("show main:hello.txt"), "hello");
    assert_eq!(played.opening.matches("agent-ops summary").count(), 1);
    assert_has(&played.opening, &["agent-ops rules"]);
    assert!(!format!("{}{}", played.opening, played.heard).contains("EnterWorktree"));
    let log = list(&scratch, "log", "LOG", "entries");
    assert_eq!(log.len(), 5, "{log:#?}");
    assert!(log.iter().all(|entry| entry["harness"] == "copilot"));
    let steps = list(&scratch, "history", "HISTORY", "steps");
    assert_eq!(steps.iter().filter(|step| step["command"].to_string().contains("rm hello.txt")).count(), 1);
    assert_eq!(rooms(&scratch), ["copilot"]);
    scratch.ops("doctor").ok().stdout
}

fn rooms(scratch: &Scratch) -> Vec<Value> {
    list(scratch, "status", "STATUS", "rooms").into_iter().map(|mut room| room["harness"].take()).collect()
}

pub(crate) fn installed_for_itself(agent: Agent) {
    let findings = whole_story(agent, "copilot", &[]);
    assert_has(&findings, &["Copilot CLI last called"]);
    assert!(!findings.contains("WARN"), "{findings}");
}

pub(crate) fn installed_for_claude_code(agent: Agent) {
    let findings = whole_story(agent, "claude", &["--allow-tool=shell(agent-ops)"]);
    assert_has(
        &findings,
        &["Claude Code were never seen", "Copilot CLI last called", "MCP tools", "init --harness copilot"],
    );
}

pub(crate) fn installed_for_both(agent: Agent) {
    assert_has(&whole_story(agent, "claude,copilot", &[]), &["Claude Code were never seen", "Copilot CLI last called"]);
}

fn subagent(name: &str) -> Turn {
    Turn::Call(
        "task",
        json!({"name": name, "description": "Help", "prompt": name, "agent_type": "general-purpose", "mode": "sync"}),
    )
}

pub(crate) fn subagents_work_for_their_session(agent: Agent) {
    let scratch = installed_for("claude,copilot");
    let mut script = Script::default();
    script
        .then(subagent("outer"), &["outer"])
        .then(subagent("inner"), &["inner"])
        .then(agent.shell(CREATE), &["Created task-1"])
        .then(agent.create_file(&scratch.path("hello.txt"), "hello"), &["WORKTREE_CREATED"])
        .then_with(
            move |heard| {
                let place = heard.rsplit("in your worktree instead:\n").next().unwrap_or_default();
                agent.create_file(place.lines().next().unwrap_or_default().trim().as_ref(), "hello")
            },
            &[],
        )
        .then(Turn::Say("Inner is done."), &["Inner is done."])
        .then(Turn::Say("Outer is done."), &["Outer is done."])
        .then(Turn::Say("Done."), &["COMPLETION_GATE_CHANGED"])
        .then(agent.shell("agent-ops task status"), &["task-1", "Greet"])
        .then(agent.shell("agent-ops task pause --reason 'Shall I go on?'"), &["You may stop once"])
        .then(Turn::Say("Shall I go on?"), &[]);
    agent.play(&scratch, script);
    assert_eq!(rooms(&scratch), ["copilot"]);
}

pub(crate) fn only_a_whole_command_is_pre_authorised(agent: Agent) {
    let scratch = installed_for("copilot");
    let mut script = Script::default();
    script.then(agent.shell("agent-ops task status"), &["There are no tasks"]);
    for line in
        ["agent-ops task status; touch ../made", "agent-ops task status \"$(touch ../made)\"", "agent-ops trust status"]
    {
        script.then(agent.shell(line), &["Permission denied"]);
    }
    script.then(Turn::Say("Done."), &[]);
    agent.play(&scratch, script);
    assert!(!scratch.path("../made").exists());
}
