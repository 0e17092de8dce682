//! Installations made by the npm tool of the same name.

use agent_ops::testing::sha256;
use serde_json::{Value, json};

use crate::support::{Scratch, assert_has};

const CONFIG: &str = r#"{"schemaVersion": 1, "profiles": ["core", "loop"], "verification": {"commands": []}}"#;

/// Settings with the npm tool's handler, and one of the user's.
fn hooks(handler: &Value) -> String {
    json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}, {"hooks": [{"command": "theirs"}]}]}})
        .to_string()
}

fn block(id: &str) -> String {
    format!("<!-- agent-ops:start {id} v1 -->\nOld.\n<!-- agent-ops:end {id} -->\n")
}

fn old_installation() -> Scratch {
    let scratch = Scratch::empty();
    let whole = [
        ".agent-ops/AGENTS.md",
        ".agent-ops/CLAUDE.md",
        ".claude/hooks/agent-ops-loop.sh",
        ".codex/hooks/agent-ops-loop.sh",
        "precious.txt",
    ];
    let mut artifacts: Vec<_> = whole
        .iter()
        .inspect(|path| scratch.write(path, "old\n"))
        .map(|path| json!({"id": "a", "path": path, "hash": sha256("old\n"), "owner": "agent-ops"}))
        .collect();
    artifacts
        .push(json!({"id": "config", "path": ".agent-ops/config.json", "hash": sha256(CONFIG), "owner": "agent-ops"}));
    let manifest = json!({"schemaVersion": 2, "scope": "project", "harness": ["claude", "codex"], "artifacts": artifacts, "markers": [], "hooks": []});
    let allowed = ["Bash(ls)", "Bash(agent-ops task *)", "Bash(agent-ops verify *)", "EnterWorktree"];
    for (name, content) in [
        (".agent-ops/config.json", CONFIG.to_owned()),
        (".agent-ops/manifest.json", manifest.to_string()),
        (".agent-ops/tasks/state.json", "{}".into()),
        (".codex/hooks/agent-ops-loop.sh", "edited\n".into()),
        (".claude/settings.json", hooks(&json!({"command": "node", "args": ["hook.js", "--managed-by=agent-ops"]}))),
        (".codex/hooks.json", hooks(&json!({"command": "agent-ops hook codex PreToolUse --managed-by=agent-ops"}))),
        (".claude/settings.local.json", json!({"permissions": {"allow": allowed}}).to_string()),
        (".claude/loop-goal.md", "My goal.\n".into()),
        (".claude/loop-state.md", "State.\n".into()),
        ("AGENTS.md", format!("Above.\n\n{}\nBelow.\n", block("agents-routing"))),
        ("CLAUDE.md", block("claude-routing")),
        (
            ".gitignore",
            "# agent-ops:start loop-state v1\n.claude/loop-*\nmine.txt\n# agent-ops:end loop-state\n".into(),
        ),
        ("../.codex/rules/agent-ops.rules", "# agent-ops managed: old\n".into()),
    ] {
        scratch.write(name, content);
    }
    scratch
}

#[test]
fn update_takes_it_over_in_one_plan() {
    let scratch = old_installation();
    let plan = scratch.ops("update --yes --target-version 0.1.11").ok().stdout;
    assert_has(&plan, &["do not carry over", "Kept .codex/hooks/agent-ops-loop.sh", "--target-version is 0.1.11"]);
    assert_eq!(scratch.read(".agent-ops/config.json"), CONFIG);
    for file in [".claude/settings.json", ".codex/hooks.json"] {
        assert!(!scratch.read(file).contains("managed-by"));
        assert_eq!(scratch.json(file)["hooks"]["PreToolUse"].as_array().unwrap().len(), 3);
    }
    let instructions = scratch.read("AGENTS.md");
    assert!(
        instructions.starts_with("Above.\n\n<!--")
            && instructions.ends_with("-->\n\nBelow.\n")
            && !instructions.contains("Old.")
    );
    assert_has(&scratch.read(".agent-ops/AGENTS.md"), &["task create"]);
    assert_has(&scratch.read("../.codex/rules/agent-ops.rules"), &["prefix_rule"]);
    assert_eq!(scratch.read(".claude/settings.local.json").matches("Bash(agent-ops verify *)").count(), 1);
    assert!(
        !scratch.path(".claude/hooks").exists()
            && scratch.path("precious.txt").exists()
            && scratch.path(".agent-ops/tasks/state.json").exists()
    );
    assert_eq!(scratch.git("check-ignore .claude/loop-goal.md .claude/loop-state.md mine.txt").lines().count(), 3);
    assert_eq!(scratch.expect("update --yes", "UPDATE_APPLIED")["data"]["changes"], json!([]));
}

#[test]
fn uninstall_removes_it_with_or_without_a_takeover() {
    for first in ["update --yes", "update --dry-run"] {
        let scratch = old_installation();
        scratch.ops(first).ok();
        scratch.ops("uninstall --yes").ok();
        assert_eq!(scratch.json(".claude/settings.local.json"), json!({"permissions": {"allow": ["Bash(ls)"]}}));
        assert_eq!(
            scratch.json(".codex/hooks.json"),
            json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "theirs"}]}]}})
        );
        assert_eq!(
            [scratch.read("AGENTS.md"), scratch.read(".claude/loop-goal.md")],
            ["Above.\n\nBelow.\n", "My goal.\n"]
        );
        assert_eq!(scratch.sh("ls .agent-ops CLAUDE.md ../.codex").stdout, ".agent-ops:\nconfig.json\ntasks\n");
    }
}

#[test]
fn the_personal_hook_target_keeps_hooks_out_of_the_shared_settings() {
    let scratch = Scratch::installed("--hook-target claude=project-local");
    scratch.ops("update --yes").ok();
    assert!(!scratch.path(".claude/settings.json").exists());
    assert_has(&scratch.read(".claude/settings.local.json"), &["hook claude PreToolUse"]);
    scratch.ops("update --yes --hook-target claude=claude-settings").ok();
    assert!(scratch.path(".claude/settings.json").exists());
}
