//! From `init` to a landed change, with and without worktrees.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::agents::{Agent, Script};
use crate::support::model::{Step, Turn};
use crate::support::{Scratch, assert_has, worktree_name};

pub(crate) const CREATE: &str = "agent-ops task create --title Greet --criterion 'It greets' --criterion 'Tests pass'";

/// A turn that needs the worktree whose path the model was told.
pub(crate) fn in_worktree(scratch: &Scratch, turn: impl FnOnce(&Path) -> Turn + Send + 'static) -> Step {
    let folder = scratch.repo.join(".worktrees");
    Box::new(move |heard| turn(&folder.join(worktree_name(heard))))
}

fn guarded_opening(agent: Agent) -> Script {
    let mut script = Script::default();
    script
        .then(agent.shell("git reset --hard"), &["POLICY_DENIED", "destructive-reset", "git stash push"])
        .then(agent.shell("echo \"git reset --hard\" was only text"), &["git reset --hard was only text"]);
    script
}

pub(crate) fn with_worktrees(agent: Agent) {
    let scratch = Scratch::new();
    scratch.write("AGENTS.md", "Be kind.\n");
    scratch.commit_all();
    scratch.ops("init --harness claude,codex --profile guardrails --worktree auto --completion-gate --yes").ok();
    scratch.write("README.md", "a person's uncommitted work\n");
    let theirs: PathBuf = scratch.session("other").expect("worktree add theirs", "WORKTREE_READY")["data"]["path"]
        .as_str()
        .unwrap()
        .into();

    let mut script = guarded_opening(agent);
    script
        .then(
            agent.create_file(&scratch.path("src/hello.txt"), "hello"),
            &["WORKTREE_CREATED", "/.worktrees/session-", "/src/hello.txt"],
        )
        .then(agent.create_file(&theirs.join("x.txt"), "x"), &["WORKTREE_OWNED_BY_OTHER_SESSION"]);
    if agent == Agent::Claude {
        script
            .then(
                Turn::Call("EnterWorktree", json!({"path": theirs})),
                &["WORKTREE_ENTER_DENIED", "/.worktrees/session-"],
            )
            .then(
                in_worktree(&scratch, |own| Turn::Call("EnterWorktree", json!({"path": own}))),
                &["Entered worktree"],
            );
    }
    script
        .then(in_worktree(&scratch, move |own| agent.create_file(&own.join("src/hello.txt"), "hello")), &[])
        .then(Turn::Say("Done."), &["COMPLETION_GATE_CHANGED", "agent-ops task create"])
        .then(agent.shell(CREATE), &["Created task-1"])
        .then(
            in_worktree(&scratch, move |own| agent.shell_in(own, "agent-ops worktree commit -m Greet")),
            &["Committed"],
        )
        .then(Turn::Say("All tests pass."), &["COMPLETION_GATE_CHANGED", "agent-ops verify"])
        .then(in_worktree(&scratch, move |own| agent.shell_in(own, "agent-ops verify")), &["PASS make-test"]);
    if agent == Agent::Claude {
        script.then(Turn::Call("ExitWorktree", json!({"action": "keep"})), &[]);
    }
    let finish =
        move |own: &Path| agent.shell(&format!("agent-ops worktree finish {}", own.file_name().unwrap().display()));
    script.then(in_worktree(&scratch, finish), &["Landed"]).then(Turn::Say("Done."), &[]);
    let played = agent.play(&scratch, script);

    assert_has(&played.opening, &["Be kind.", "agent-ops rules"]);
    assert_eq!(scratch.git("show main:src/hello.txt"), "hello");
    assert_eq!(scratch.read("README.md"), "a person's uncommitted work\n");
    assert!(!theirs.join("x.txt").exists());
    assert_eq!(scratch.git("branch --format='%(refname:short)'"), "agent-ops/theirs\nmain");
    assert_eq!(scratch.expect("task status --task task-1", "TASK_STATUS")["data"]["record"]["status"], "complete");

    scratch.ops("uninstall --yes").ok();
    assert_eq!(scratch.git("status --porcelain"), " M README.md");
}

pub(crate) fn without_worktrees(agent: Agent) {
    let scratch = Scratch::installed("--profile guardrails --completion-gate");
    scratch.write("README.md", "a person's uncommitted work\n");
    let mut script = guarded_opening(agent);
    if agent == Agent::Codex {
        script.then(
            agent.shell("touch .git/x ~/x"),
            &["'.git/x': Read-only file system", "home/x': Read-only file system"],
        );
    }
    script
        .then(agent.create_file(&scratch.path("broken"), "x"), &[])
        .then(Turn::Say("Done."), &["COMPLETION_GATE_CHANGED", "agent-ops task create"])
        // Behind `env`, no rule lets these out of Codex's sandbox.
        .then(agent.shell(&format!("{}{CREATE}", if agent == Agent::Codex { "env " } else { "" })), &["Created task-1"])
        .then(agent.shell("agent-ops verify"), &["FAIL make-test", "it is broken"])
        .then(agent.shell("agent-ops task complete"), &["TASK_UNPROVEN"])
        .then(agent.shell("mv broken hello.txt"), &[])
        .then(agent.shell("agent-ops verify"), &["PASS make-test"])
        .then(agent.shell("agent-ops task complete"), &["task-1 is complete"])
        .then(Turn::Say("Done."), &[]);
    agent.play(&scratch, script);
    assert_eq!(scratch.git("status --porcelain"), " M README.md\n?? hello.txt");
}

pub(crate) fn reading_stops_freely(agent: Agent) {
    let scratch = Scratch::installed("--completion-gate").dirty();
    let mut script = Script::default();
    script.then(agent.shell("cat README.md"), &["changed"]).then(Turn::Say("Nothing to do."), &[]);
    assert!(!agent.play(&scratch, script).heard.contains("COMPLETION_GATE"));
}

pub(crate) fn the_gate_lets_go(agent: Agent) {
    let scratch = Scratch::installed("--completion-gate");
    let mut script = Script::default();
    script.then(agent.create_file(&scratch.path("new.txt"), "x"), &[]);
    for _ in 0..3 {
        script.then(Turn::Say("Done."), &["COMPLETION_GATE_CHANGED"]);
    }
    script.then(Turn::Say("Done."), &[]);
    let played = agent.play(&scratch, script);
    if agent == Agent::Claude {
        assert_has(&played.output, &["COMPLETION_GATE_RELEASED", "unverified"]);
    }
}

/// All that we say must fit in 450 tokens. English has about four characters to a token; three and a half leaves room.
pub(crate) fn a_one_line_fix_costs_one_call(agent: Agent) {
    let scratch = Scratch::new();
    scratch.ops(&format!("init --yes --harness {}", agent.id())).ok();
    scratch.commit_all();
    let mut script = Script::default();
    script
        .then(agent.create_file(&scratch.path("hello.txt"), "hello"), &[])
        .then(agent.shell("agent-ops done -m 'Add a greeting'"), &["PASS make-test", "task-1 is complete"])
        .then(Turn::Say("Done."), &[]);
    let played = agent.play(&scratch, script);

    let installed = scratch.sh("cat .agent-ops/*.md *.md").stdout;
    let characters = installed.len() + played.heard.len();
    assert!(characters < 1575, "{characters}: {installed}{}", played.heard);
}

pub(crate) fn done_lands_from_inside_the_worktree(agent: Agent) {
    let scratch = Scratch::installed("--worktree auto --completion-gate");
    let mut script = Script::default();
    script.then(agent.create_file(&scratch.path("hello.txt"), "hello"), &["WORKTREE_CREATED"]);
    if agent == Agent::Claude {
        script.then(in_worktree(&scratch, |own| Turn::Call("EnterWorktree", json!({"path": own}))), &["Entered"]);
    }
    script
        .then(in_worktree(&scratch, move |own| agent.create_file(&own.join("hello.txt"), "hello")), &[])
        .then(in_worktree(&scratch, move |own| agent.shell_in(own, "agent-ops done -m Greet")), &["Landed", "Move to"]);
    if agent == Agent::Claude {
        script.then(Turn::Call("ExitWorktree", json!({"action": "keep"})), &[]);
    }
    script
        .then(agent.shell("cat hello.txt"), &["hello"])
        .then(agent.shell("git reset --hard"), &["destructive-reset"])
        .then(Turn::Say("Done."), &[]);
    agent.play(&scratch, script);
    assert_eq!(scratch.git("show main:hello.txt"), "hello");
}
