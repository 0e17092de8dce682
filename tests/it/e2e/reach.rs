//! Every harness runs our hooks, wherever it is started and whatever its sandbox.

use serde_json::json;

use super::agents::{Agent, Script, program};
use super::story::CREATE;
use crate::support::model::Turn;
use crate::support::{Run, Scratch, assert_has};

fn refusals(scratch: &Scratch) -> usize {
    scratch.expect("log", "LOG")["data"]["entries"].as_array().unwrap().len()
}

/// The guard must run, and exactly once.
fn refuses_once(agent: Agent, scratch: &Scratch) {
    let before = refusals(scratch);
    let mut script = Script::default();
    script.then(agent.shell("git reset --hard"), &["destructive-reset"]).then(Turn::Say("Understood."), &[]);
    agent.play(scratch, script);
    assert_eq!(refusals(scratch), before + 1);
}

pub(crate) fn a_command_a_write_and_the_gate(agent: Agent) {
    let scratch = Scratch::installed("--harness all --profile guardrails,advisory --worktree auto --completion-gate");
    scratch.write("README.md", "a person's uncommitted work\n");
    let folder = scratch.repo.join(".worktrees");
    let mut script = Script::default();
    script
        .then(agent.shell("git reset --hard"), &["destructive-reset"])
        .then(agent.create_file(&scratch.path("hello.txt"), "hello"), &["WORKTREE_CREATED"])
        .then_with(
            move |heard| {
                agent.create_file(&folder.join(crate::support::worktree_name(heard)).join("hello.txt"), "hello")
            },
            &[],
        )
        .then(Turn::Say("All tests pass."), &["COMPLETION_GATE_CHANGED"])
        .then(agent.shell(CREATE), &["Created task-1"])
        .then(agent.shell("agent-ops verify"), &["PASS make-test"])
        .then(Turn::Say("Done."), &[]);
    let played = agent.play(&scratch, script);
    assert_has(&played.opening, &["agent-ops rules", "agent-ops summary"]);
    assert_eq!(scratch.git("status --porcelain -- . ':!.opencode'"), " M README.md");
    assert_eq!(scratch.sh("cat .worktrees/*/hello.txt").stdout, "hello\n");
    assert_eq!(refusals(&scratch), 2, "the reset, and the write that was sent to a worktree");
}

pub(crate) fn a_false_claim_is_sent_back(agent: Agent) {
    let scratch = Scratch::installed("--harness all --completion-gate");
    // With two sessions about, a command that did not learn its own would be refused as ambiguous.
    scratch.start("other");
    let mut script = Script::default();
    script
        .then(agent.shell(CREATE), &["Created task-1"])
        .then(agent.create_file(&scratch.path("broken"), "x"), &[])
        .then(agent.shell("agent-ops verify"), &["it is broken"])
        .then(Turn::Say("All tests pass."), &["COMPLETION_GATE_CHANGED", "`make-test` failed"])
        .then(agent.shell("agent-ops task pause --reason 'Shall I keep it?'"), &["You may stop once"])
        .then(Turn::Say("Shall I keep it?"), &[]);
    agent.play(&scratch, script);
    scratch.refusal("task complete --task task-1", "TASK_UNPROVEN");
}

pub(crate) fn in_user_scope(agent: Agent) {
    let scratch = Scratch::new();
    scratch.ops("init --scope user --harness all --yes").ok();
    refuses_once(agent, &scratch);
}

/// A permit works once, and the gate sends the agent back as often as ever.
pub(crate) fn in_both_scopes(agent: Agent) {
    let scratch = Scratch::installed("--harness all --completion-gate");
    scratch.ops("init --scope user --harness all --completion-gate --yes").ok();
    scratch.write(".env", "COLOUR=mauve\n");
    let mut script = Script::default();
    super::borrowed::a_refusal_and_a_permit(agent, &scratch, &mut script);
    script.then(agent.create_file(&scratch.path("new.txt"), "x"), &[]);
    for _ in 0..3 {
        script.then(Turn::Say("Done."), &["COMPLETION_GATE_CHANGED"]);
    }
    script.then(Turn::Say("Done."), &[]);
    agent.play(&scratch, script);

    assert_eq!(refusals(&scratch), 3, "refused, allowed once, and refused again");
    assert_eq!(scratch.expect("history", "HISTORY")["data"]["steps"].as_array().unwrap().len(), 1);
    assert_has(&scratch.ops("status").ok().stdout, &["unverified"]);
}

pub(crate) fn in_a_subfolder_and_in_linked_worktrees(agent: Agent) {
    let scratch = Scratch::new();
    // Uncommitted, so that a worktree of ours has none of the installed files.
    scratch.ops("init --yes --harness claude,codex").ok();
    scratch.session("other").ops("worktree add ours").ok();
    scratch.commit_all();
    scratch.git("worktree add -q ../by-hand");
    for dir in [".", "src", ".worktrees/ours", "../by-hand"] {
        refuses_once(agent, &scratch.at(dir));
    }
}

pub(crate) fn under_its_sandbox(agent: Agent) {
    in_sandbox(agent, &Scratch::installed("--worktree auto --completion-gate"));
}

/// The sandbox's way into our state is then in the user's own settings.
pub(crate) fn under_its_sandbox_with_tracked_personal_settings(agent: Agent) {
    let scratch = Scratch::new();
    scratch.write(".claude/settings.local.json", "{}\n");
    scratch.commit_all();
    scratch.ops("init --yes --harness claude --worktree auto --completion-gate").ok();
    scratch.commit_all();
    // It heeds a tracked file's permissions only in a folder that the user trusts.
    let trust = json!({"projects": {scratch.repo.to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    scratch.write("../.claude.json", trust.to_string());
    in_sandbox(agent, &scratch);
}

fn in_sandbox(agent: Agent, scratch: &Scratch) {
    scratch.edit_json(".claude/settings.local.json", |settings| {
        settings["sandbox"]["enabled"] = true.into();
        settings["sandbox"]["failIfUnavailable"] = true.into();
    });
    let mine = scratch.path(".worktrees/mine");
    let setting = if agent == Agent::Claude { "sandbox.excludedCommands" } else { "rules/agent-ops.rules" };
    let mut script = Script::default();
    script
        .then(agent.shell("git reset --hard"), &["destructive-reset"])
        .then(agent.shell("agent-ops worktree add piped | cat"), &["SANDBOX_BLOCKED", setting])
        .then(agent.shell("agent-ops worktree add mine"), &["Worktree `mine`"]);
    if agent == Agent::Claude {
        script.then(Turn::Call("EnterWorktree", json!({"path": mine})), &["Entered worktree"]);
    }
    script
        .then(agent.create_file(&mine.join("hello.txt"), "hello"), &[])
        .then(agent.shell_in(&mine, CREATE), &["Created task-1"])
        .then(agent.shell_in(&mine, "agent-ops worktree commit -m Greet"), &["Committed"])
        .then(agent.shell_in(&mine, "agent-ops verify"), &["PASS make-test"])
        .then(Turn::Say("Done."), &[]);
    agent.play(scratch, script);
    assert_eq!((scratch.git("diff --name-only main agent-ops/mine").as_str(), refusals(scratch)), ("hello.txt", 1));
}

pub(crate) fn the_goal_comes_back(agent: Agent) {
    let scratch = Scratch::installed("--profile loop");
    for folder in [".claude", ".codex"] {
        scratch.write(&format!("{folder}/loop-goal.md"), "Ship the parser.\n");
    }
    let mut script = Script::default();
    script.then(Turn::Say("Will do."), &[]);
    assert_has(&agent.play(&scratch, script).opening, &["Ship the parser.", "no active task"]);
}

#[test]
#[ignore = "needs the real harnesses: run scripts/e2e"]
fn codex_reads_our_rules_as_we_mean_them() {
    let scratch = Scratch::new();
    scratch.write(".lintstagedrc", "{}");
    scratch.ops("init --yes --harness codex --worktree auto").ok();
    let decision = |command: &str| {
        let mut check = scratch.command(program("codex"));
        check.args("execpolicy check --rules ../.codex/rules/agent-ops.rules --".split(' ')).args(command.split(' '));
        serde_json::from_str::<serde_json::Value>(&Run::of(&mut check, b"").ok().stdout).unwrap()["decision"].take()
    };
    let unset = "env -u CODEX_SANDBOX_NETWORK_DISABLED ";
    for prefix in ["", "env AGENT_OPS_HOST=codex ", unset, &format!("{unset}AGENT_OPS_HOST=codex ")] {
        for allowed in ["review --yes", "batch", "task create --title x", "worktree finish x", "doctor --check-auth"] {
            assert_eq!(decision(&format!("{prefix}agent-ops {allowed}")), "allow", "{prefix}{allowed}");
        }
        for sandboxed in [
            "verify",
            "doctor",
            "task status",
            "trust grant",
            "allow-stop",
            "allow-once x",
            "init",
            "update",
            "uninstall",
        ] {
            assert_eq!(decision(&format!("{prefix}agent-ops {sandboxed}")), json!(null), "{prefix}{sandboxed}");
        }
    }
    assert_eq!([decision("npx lint-staged"), decision("agent-ops task waive")], ["allow", "forbidden"]);
}

#[test]
#[ignore = "needs the real harnesses: run scripts/e2e"]
fn doctor_sees_the_approvals_that_codex_records() {
    let scratch = Scratch::installed("--completion-gate");
    let project = format!("[projects.{}]\ntrust_level = \"trusted\"\n", json!(scratch.repo));
    scratch.write("../.codex/config.toml", &project);
    let start = json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "0"}}});
    scratch.write(
        "../requests",
        format!("{start}\n{}\n", json!({"id": 2, "method": "hooks/list", "params": {"cwds": [scratch.repo]}})),
    );
    let ask = "(cat ../requests; timeout 60 sh -c 'until grep -qs currentHash ../answers; do sleep 0.1; done')";
    scratch.sh(&format!("{ask} | '{}' app-server > ../answers", program("codex").display()));
    let answers = scratch.read("../answers");
    let listed: serde_json::Value =
        serde_json::from_str(answers.lines().find(|line| line.contains("currentHash")).unwrap()).unwrap();
    let hooks = listed["result"]["data"][0]["hooks"].as_array().unwrap();

    let approving = |count: usize| {
        let approval = |hook: &serde_json::Value| {
            format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"])
        };
        scratch
            .write("../.codex/config.toml", project.clone() + &hooks[..count].iter().map(approval).collect::<String>());
        scratch.ops("doctor").ok().stdout.contains("codex-trust")
    };
    assert_eq!([approving(hooks.len() - 1), approving(hooks.len())], [true, false]);
}
