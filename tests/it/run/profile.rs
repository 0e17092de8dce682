//! The `run` profile, and what the hook makes of a worker.

use serde_json::json;

use super::{START, Site};
use crate::support::reviewer::held;
use crate::support::{Hooked, Scratch, assert_has};

const GOAL: &str = ".agent-ops/state/run-goal.md";

#[test]
fn the_profile_changes_the_texts_of_its_two_hosts_alone_and_lets_them_start_runs() {
    let [without, with] = ["loop", "run"].map(|profile| {
        let scratch = Scratch::new();
        scratch.ops(&format!("init --yes --harness all --profile {profile}")).ok();
        scratch
    });
    for name in ["GEMINI.md", "AGY.md", "OPENCODE.md"].map(|name| format!(".agent-ops/{name}")) {
        assert_eq!(with.read(&name), without.read(&name));
    }
    for (name, host) in [(".agent-ops/CLAUDE.md", "claude"), (".agent-ops/AGENTS.md", "codex")] {
        let added = with.read(name).strip_prefix(&without.read(name)).unwrap().to_owned();
        assert_has(
            &added,
            &[&format!("--goal-file {GOAL} --host {host} --wait"), "RUN_REPO_UNTRUSTED", "RUN_TARGET_DIRTY"],
        );
    }
    for (file, rule) in [
        (".claude/settings.local.json", "\"Bash(agent-ops run *)\""),
        (".claude/settings.local.json", "\"agent-ops run *\""),
        ("../.codex/rules/agent-ops.rules", "\"agent-ops\", \"run\"]"),
    ] {
        assert!(with.read(file).contains(rule) && !without.read(file).contains(rule), "{}", with.read(file));
    }
}

#[test]
fn exactly_the_goal_file_may_be_written_and_only_with_the_profile() {
    let scratch = Scratch::installed("--profile run --worktree auto");
    assert_eq!(scratch.write_tool(GOAL), Hooked::Silent);
    assert_eq!(scratch.bash(&format!("cat > {GOAL} <<'E'\nDo it.\nE")), Hooked::Silent);
    assert!(!scratch.path(".worktrees").exists());
    for other in [".agent-ops/state/run-goal.md.bak", ".agent-ops/state/runs/run-goal.md", ".agent-ops/state/store.db"]
    {
        scratch.write_tool(other).denies(&["guard-state"]);
    }
    scratch.with("AGENT_OPS_WORKER", "run-1/a").write_tool(GOAL).denies(&["guard-state"]);
    scratch.sh(&format!("ln -s store.db {GOAL}")).ok();
    scratch.write_tool(GOAL).denies(&["guard-state"]);
    Scratch::installed("--profile loop").write_tool(GOAL).denies(&["guard-state"]);
}

#[test]
fn a_worker_is_guarded_and_confined_whatever_the_config_and_the_gate_leaves_it_alone() {
    let site = Site::on(&Scratch::installed("--profile core --completion-gate"));
    site.fake("as-a", &held(":"));
    site.fake("as-b", &held(":"));
    site.ops(START).ok();
    site.await_fake("work-2/pid");
    let worker = site.at(".worktrees/run-1-a").with("AGENT_OPS_WORKER", "run-1/a").start("the-harness-id");
    assert_eq!(worker.write_tool("src/lib.rs"), Hooked::Silent);
    worker.write_tool("../../src/lib.rs").denies(&["run-1-a/src/lib.rs"]);
    worker.write_tool("../run-1-b/src/lib.rs").denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
    worker.bash("git -C ../run-1 commit --allow-empty -m x").denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
    worker.bash("git push --force origin main").denies(&["POLICY_"]);
    for command in ["cd ../.. && env -u AGENT_OPS_WORKER agent-ops run --host claude", "agent-ops task archive"] {
        worker.bash(command).denies(&["RUN_WORKER_REFUSED"]);
    }
    worker.tool("EnterWorktree", json!({"name": "more"})).denies(&["RUN_WORKER_REFUSED"]);
    worker.write("src/lib.rs", "unproven\n");
    assert_eq!(worker.stop(), Hooked::Silent);
}
