//! Several writers in one repository.

use std::path::PathBuf;
use std::sync::{Arc, Barrier};

use serde_json::json;

use super::agents::{Agent, Script};
use crate::support::model::Turn;
use crate::support::{Scratch, worktree_name};

fn create(name: &str) -> String {
    format!("agent-ops task create --worktree {name} --title Greet --criterion 'It greets' --criterion 'Tests pass'")
}

/// From changed files to a landing, all from the main checkout.
fn land(script: &mut Script, agent: Agent, name: fn(&str) -> String) {
    let commit =
        move |heard: &str| agent.shell(&format!("agent-ops worktree commit -m Greet --worktree {}", name(heard)));
    script
        .then_with(move |heard| agent.shell(&create(&name(heard))), &["Created task-"])
        .then_with(commit, &["Committed"])
        .then(agent.shell("agent-ops verify"), &["PASS make-test"])
        .then_with(move |heard| agent.shell(&format!("agent-ops worktree finish {}", name(heard))), &["Landed"]);
}

fn isolated() -> Scratch {
    Scratch::installed("--profile guardrails --worktree auto --completion-gate")
}

#[test]
#[ignore = "needs the real harnesses: run scripts/e2e"]
fn claude_code_and_codex_at_the_same_time() {
    let (scratch, both_at_work) = (isolated(), Arc::new(Barrier::new(2)));
    let play = |agent: Agent, other: Agent| {
        let (own, theirs) =
            (scratch.path(&format!(".worktrees/{}", agent.id())), scratch.path(&format!(".worktrees/{}", other.id())));
        let (meeting, file) = (Arc::clone(&both_at_work), format!("{}.txt", agent.id()));
        let trespass = agent.shell(&format!("echo x > {}/README.md", theirs.display()));
        let mut script = Script::default();
        script
            .then(agent.shell(&format!("agent-ops worktree add {}", agent.id())), &["AGENT_OPS_SLOT="])
            .then(agent.create_file(&own.join(&file), "hello"), &[])
            .then_with(move |_| (meeting.wait(), trespass).1, &["WORKTREE_OWNED_BY_OTHER_SESSION"])
            .then(agent.shell(&format!("touch {file}")), &["WORKTREE_CREATED"]);
        let meeting = Arc::clone(&both_at_work);
        script.then_with(move |_| (meeting.wait(), agent.shell("agent-ops worktree list")).1, &["changed files: 1"]);
        land(&mut script, agent, if agent == Agent::Claude { |_| "claude".into() } else { |_| "codex".into() });
        script.then(Turn::Say("Done."), &[]);
        agent.play(&scratch, script);
    };
    std::thread::scope(|scope| {
        scope.spawn(|| play(Agent::Claude, Agent::Codex));
        play(Agent::Codex, Agent::Claude);
    });
    assert_eq!(
        scratch.git("log -2 --format=%s && cat claude.txt codex.txt && git status --porcelain"),
        "Greet\nGreet\nhello\nhello"
    );
}

fn subagent(isolation: Option<&str>) -> Turn {
    let mut input = json!({"description": "Greet", "prompt": "Write a greeting.", "subagent_type": "general-purpose", "run_in_background": false});
    input.as_object_mut().unwrap().extend(isolation.map(|kind| ("isolation".into(), kind.into())));
    Turn::Call("Agent", input)
}

fn only_worktree(scratch: &Scratch, prefix: &str) -> PathBuf {
    let all = scratch.path(".worktrees").read_dir().unwrap().flatten();
    all.map(|item| item.path()).find(|path| path.file_name().unwrap().to_string_lossy().starts_with(prefix)).unwrap()
}

#[test]
#[ignore = "needs the real harnesses: run scripts/e2e"]
fn subagents_beside_their_parent() {
    let (scratch, claude) = (isolated(), Agent::Claude);
    let write_in = |prefix: &'static str, file: &'static str| {
        let scratch = scratch.clone();
        move |_: &str| claude.create_file(&only_worktree(&scratch, prefix).join(file), "hello")
    };
    let mut script = Script::default();
    script
        .then(subagent(None), &["Write a greeting."])
        .then(claude.create_file(&scratch.path("first.txt"), "hello"), &["WORKTREE_CREATED", "/.worktrees/subagent-"])
        .then_with(write_in("subagent-", "first.txt"), &["created"])
        .then(Turn::Say("Written."), &["Written."])
        .then(subagent(None), &[])
        .then_with(write_in("subagent-", "second.txt"), &["WORKTREE_OWNED_BY_OTHER_SESSION"])
        .then(Turn::Say("Refused."), &[])
        .then(subagent(Some("worktree")), &[])
        .then_with(write_in("agent-", "third.txt"), &["created"])
        .then(Turn::Say("Written."), &[])
        .then(Turn::Say("Done."), &["COMPLETION_GATE_CHANGED", "--worktree subagent-"]);
    land(&mut script, claude, |heard| worktree_name(heard).into());
    script.then(Turn::Say("Done."), &["COMPLETION_GATE_CHANGED", "--worktree agent-"]);
    land(&mut script, claude, |heard| {
        format!("agent-{}", heard.split_once("--worktree agent-").unwrap().1.split('`').next().unwrap())
    });
    script.then(Turn::Say("Done."), &[]);
    claude.play(&scratch, script);
    assert_eq!(scratch.sh("ls *.txt; ls .worktrees").stdout, "first.txt\nthird.txt\n");
}

#[test]
#[ignore = "needs the real harnesses: run scripts/e2e"]
fn claude_codes_own_ways_into_a_worktree_lead_to_ours() {
    for by_flag in [true, false] {
        let (scratch, claude, mut script) = (isolated(), Agent::Claude, Script::default());
        if by_flag {
            script.flags = vec!["--worktree", "demo"];
        } else {
            script.then(Turn::Call("EnterWorktree", json!({"name": "demo"})), &["/.worktrees/demo"]);
        }
        script
            .then(claude.create_file(&scratch.path(".worktrees/demo/hello.txt"), "hello"), &["created"])
            .then(claude.shell("echo x > ../../README.md"), &["WORKTREE_CREATED"])
            .then(Turn::Say("Done."), &["COMPLETION_GATE_CHANGED"])
            .then(claude.shell(&create("demo")), &["Created task-1"])
            .then(claude.shell("agent-ops worktree commit -m Greet"), &["Committed"])
            .then(claude.shell("agent-ops verify"), &["PASS make-test"])
            .then(Turn::Say("Done."), &[]);
        claude.play(&scratch, script);
        // Its session has ended, so the next may take over at once.
        scratch.session("next").expect("worktree resume demo", "WORKTREE_RESUMED");
        scratch.session("next").expect("worktree finish demo", "WORKTREE_FINISHED");
    }
}
