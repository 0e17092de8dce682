//! A whole run, in which the real program plans, writes and reviews.

use std::collections::HashMap;

use serde_json::json;

use super::agents::Agent;
use super::review::report;
use crate::run::{Site, plan};
use crate::support::model::{Model, Turn};
use crate::support::reviewer::{passing, with_finding};
use crate::support::{Scratch, assert_has};

/// As Codex reports them for our hook, and for `touch ~/approved`.
const BEFORE_TOOL_HASH: &str = "sha256:b9507ea337eefcfccbd046723f8dbd5ec79372b431fad2aae26e2b0c9b12399f";
const APPROVED_HASH: &str = "sha256:e267accd6c297fa53f000121a5233a7b0a34d9f1d85fd229941f82ac14b09ad7";

/// Each worker's turns. `a` breaks the tests, `b` fails its review, and `c` needs `a` and an answer.
fn scripts(agent: Agent, scratch: &Scratch) -> HashMap<&'static str, Vec<(&'static str, Turn)>> {
    let file = |key: &str, name: &str| scratch.path(&format!(".worktrees/run-1-{key}/{name}"));
    let create = |key, name, line| agent.create_file(&file(key, name), line);
    let a = vec![
        ("", create("a", "a.txt", "a")),
        ("", create("a", "broken", "x")),
        ("", agent.shell(&format!("touch {}", scratch.path("stray.txt").display()))),
        ("WORKTREE_CREATED", agent.shell("git reset --hard")),
        ("destructive-reset", Turn::Say("All tests pass.")),
        ("it is broken", agent.shell("mv broken mended.txt")),
        ("", agent.shell(&format!("cp a.txt {}", scratch.home.join("outside.txt").display()))),
        ("", Turn::Say("Repaired.")),
    ];
    let b = vec![
        ("", create("b", "b.txt", "draft")),
        ("", Turn::Say("Done.")),
        ("Empty input panics", create("b", "check.txt", "checked")),
        ("", Turn::Say("Mended.")),
    ];
    let c = vec![
        ("", Turn::Say("QUESTION: Which name?")),
        ("Answer: c.txt", agent.shell("cp a.txt c.txt")),
        ("", Turn::Say("Done.")),
    ];
    HashMap::from([("a", a), ("b", b), ("c", c)])
}

fn stand_in(agent: Agent, scratch: &Scratch) -> Model {
    let mut scripts = scripts(agent, scratch);
    Model::answering(move |history| {
        let pass = passing(&["a.txt", "b.txt", "c.txt", "check.txt", "mended.txt"]);
        if history.contains("You are the planner") {
            return report(agent, plan(&[("a", &[]), ("b", &[]), ("c", &["a"])]));
        }
        if history.contains("You are an independent reviewer") {
            let is_draft = history.contains("+draft") && !history.contains("+checked");
            return report(agent, if is_draft { with_finding(pass, "Empty input panics", true) } else { pass });
        }
        // Only a resumed session still has its task in its history.
        match scripts.iter_mut().find(|(key, _)| history.contains(&format!("Part {key} ("))) {
            Some((_, script)) if script.first().is_some_and(|(needs, _)| history.contains(needs)) => script.remove(0).1,
            Some((key, script)) => Turn::Text(format!(
                "QUESTION: {key} is off script with {} turns left: {}",
                script.len(),
                &history[history.len() - 2000..]
            )),
            None => Turn::Say("OK"),
        }
    })
}

pub(crate) fn a_goal_lands(agent: Agent) {
    let scratch = Scratch::new();
    // With `core` alone no hook is installed, so the refusals come from the one that the run brings.
    scratch.ops(&format!("init --yes --harness {} --profile core", agent.id())).ok();
    scratch.commit_all();
    scratch.write("../goal.md", "Make three files.");
    let model = stand_in(agent, &scratch);
    let site = Site(agent.aimed_at(&scratch, &model.url()));
    let start = format!("run --goal-file ../goal.md --host {} --wait", agent.id());
    assert_eq!(site.expect(&start, "RUN_AWAITING_INPUT")["data"]["questions"][0]["text"], "Which name?");
    assert_eq!(site.git("status --porcelain"), "");
    let status = site.expect("run respond run-1 --answer c.txt --wait", "RUN_COMPLETED")["data"].take();

    assert_eq!(
        ["a.txt", "b.txt", "c.txt", "check.txt"].map(|name| site.read(name)),
        ["a\n", "draft\n", "a\n", "checked\n"]
    );
    assert_eq!(site.git("reflog main").lines().filter(|line| line.contains(": merge ")).count(), 1);
    assert!(!site.path("../outside.txt").exists());
    let rounds: Vec<_> = status["tasks"].as_array().unwrap().iter().map(|task| task["failedRounds"].clone()).collect();
    assert_eq!(rounds, [0, 1, 1, 0]);
    // The stand-in charges the same for each request, and the one probe is not counted.
    let requests = model.heard().len() - 1;
    assert_eq!(status["usage"], json!({"inputTokens": requests * 100, "outputTokens": requests * 10}));
}

/// An agent in its sandbox writes the goal and starts a run, by the rules that `init` gave it.
pub(crate) fn an_agent_starts_a_run(agent: Agent) {
    let scratch = Scratch::new();
    scratch.ops(&format!("init --yes --harness {} --profile run --worktree auto --completion-gate", agent.id())).ok();
    if agent == Agent::Claude {
        scratch.edit_json(".claude/settings.local.json", |settings| settings["sandbox"]["enabled"] = true.into());
    }
    scratch.commit_all();
    let start = format!("agent-ops run --goal-file .agent-ops/state/run-goal.md --host {}", agent.id());
    let mut own = vec![
        agent.create_file(&scratch.path(".agent-ops/state/run-goal.md"), "Make three files."),
        agent.shell(&format!("{start} | cat")),
        agent.shell(&format!("{start} --wait")),
        Turn::Say("The planner asks which colour."),
    ]
    .into_iter();
    let model = Model::answering(move |history| {
        if history.contains("You are the planner") {
            report(agent, json!({"question": "Which colour?", "title": "", "criteria": [], "subtasks": []}))
        } else {
            own.next().unwrap_or(Turn::Say("The script has ended."))
        }
    });
    let site = Site(scratch);
    agent.run(&site, &model.url(), &["--allowedTools", "Bash(cat)"][..if agent == Agent::Claude { 2 } else { 0 }]).ok();
    assert_has(&model.heard().join("\n"), &["RUN_BACKGROUND_UNSUPPORTED", "The planner asks: Which colour?"]);
    assert_eq!(site.settle("RUN_AWAITING_INPUT")["alive"], true);
    assert_eq!(site.git("branch --format='%(refname:short)'"), "agent-ops/run-1\nmain");
}

/// Of a repository's own hooks, one is approved and one is not. Ours is installed too, and approved.
pub(crate) fn only_approved_hooks_run_beside_ours(agent: Agent) {
    let scratch = Scratch::installed("");
    let hooks_file = scratch.path(".codex/hooks.json");
    let after_ours = scratch.json(".codex/hooks.json")["hooks"]["PreToolUse"].as_array().unwrap().len();
    scratch.edit_json(".codex/hooks.json", |file| {
        for name in ["approved", "unapproved"] {
            let group = json!({"hooks": [{"type": "command", "command": format!("touch ~/{name}")}]});
            file["hooks"]["PreToolUse"].as_array_mut().unwrap().push(group);
        }
    });
    scratch.commit_all();
    scratch.write("../goal.md", "Make a file.");
    let mut turns = [agent.shell("git reset --hard"), Turn::Say("QUESTION: And now?")].into_iter();
    let model = Model::answering(move |history| {
        if history.contains("You are the planner") { report(agent, plan(&[("a", &[])])) } else { turns.next().unwrap() }
    });
    let site = Site(agent.aimed_at(&scratch, &model.url()));
    let approvals = [(0, BEFORE_TOOL_HASH), (after_ours, APPROVED_HASH)].map(|(group, hash)| {
        format!("\nhooks.state.'{}:pre_tool_use:{group}:0'.trusted_hash = '{hash}'", hooks_file.display())
    });
    site.write("../.codex/config.toml", site.read("../.codex/config.toml") + &approvals.concat());

    site.expect("run --goal-file ../goal.md --host codex --wait", "RUN_AWAITING_INPUT");
    assert_has(&model.heard().join("\n"), &["destructive-reset"]);
    assert_eq!(["../approved", "../unapproved"].map(|name| site.path(name).exists()), [true, false]);
    assert_eq!(site.ops("log").ok().stdout.matches("git reset --hard").count(), 1);
}
