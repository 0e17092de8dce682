use serde_json::json;

use crate::support::{Scratch, assert_has};

/// As Codex 0.177.3 reports them for our entries.
const SESSION_START_HASH: &str = "sha256:da8923aa6e25a148d869e37f2c63d98ff5108b035b27986d3a6fc21ff06c2f13";
const BEFORE_MCP_HASH: &str = "sha256:bd8426241df8d08b60ba162b664dbac99b30ff89fe424bba197a55333e1297e7";
const BEFORE_TOOL_HASH: &str = "sha256:b9507ea337eefcfccbd046723f8dbd5ec79372b431fad2aae26e2b0c9b12399f";

/// Every warning and failure with its fix, one to a line.
fn findings(scratch: &Scratch) -> String {
    let envelope: serde_json::Value = serde_json::from_str(&scratch.ops("doctor --json").stdout).unwrap();
    let found = envelope["data"]["checks"].as_array().unwrap().iter().filter(|check| check["status"] != "PASS");
    found
        .map(|check| ["status", "id", "message", "fix"].map(|key| check[key].as_str().unwrap()).join(" ") + "\n")
        .collect()
}

fn healthy() -> Scratch {
    let scratch = Scratch::new();
    scratch.ops("init --yes --harness claude --worktree auto --completion-gate").ok();
    scratch.commit_all();
    assert_eq!(findings(&scratch.start("s1")), "");
    scratch
}

#[test]
fn it_says_who_was_never_seen_running_and_how_to_trust_and_its_own_calls_do_not_count() {
    let scratch = Scratch::installed("--harness all --profile loop --worktree auto --completion-gate");
    let before = scratch.tree();
    scratch.expect("doctor", "DOCTOR_OK");
    scratch.assert_tree(&before);
    assert_eq!(findings(&scratch).matches("never seen running").count(), 7);
    assert_has(
        &findings(&scratch),
        &["WARN codex-trust", "approve the agent-ops hooks in /hooks", "WARN gemini-trust"],
    );

    scratch.hook("codex", "Stop", json!({}));
    scratch
        .write("../.gemini/trustedFolders.json", json!({scratch.home.to_str().unwrap(): "TRUST_FOLDER"}).to_string());
    assert_has(&scratch.ops("doctor").ok().stdout, &["Codex last called at 20"]);
    assert!(!findings(&scratch).contains("gemini-trust"));
}

#[test]
fn each_fault_is_found_with_its_fix() {
    for (damage, expected) in [
        ("sed -i 's/|Monitor//' .claude/settings.json", ["FAIL files .claude/settings.json", "agent-ops update"]),
        ("rm .agent-ops/CLAUDE.md", ["FAIL files .agent-ops/CLAUDE.md is missing", "agent-ops update"]),
        ("echo mine >> .agent-ops/CLAUDE.md", ["WARN files .agent-ops/CLAUDE.md", "delete it"]),
        ("sed -i s/Before/After/ CLAUDE.md", ["FAIL files BLOCK_INVALID", "delete the block"]),
        ("echo [ > .agent-ops/manifest.json", ["FAIL files MANIFEST_INVALID", "Restore it"]),
        ("echo [ > .agent-ops/config.json", ["FAIL config CONFIG_INVALID", "Correct the file"]),
        ("sed -i '1s/^/\\xef\\xbb\\xbf/' .claude/settings.json", ["WARN claude-encoding", "BOM"]),
        (
            "sed -i '1s/{/{\"disableAllHooks\": true,/' .claude/settings.local.json",
            ["FAIL claude-switch `disableAllHooks`", "Remove"],
        ),
        (
            r#"sed -i '1s/{/{"reviewRoles": [{"role": "independent-review", "targets": ["codex"]}],/' .agent-ops/config.json"#,
            ["WARN files The rule text", "agent-ops update"],
        ),
        ("agent-ops trust revoke", ["FAIL trust", "agent-ops trust grant"]),
        (
            "rm -r ~/.agent-ops/repositories && seq 5000 > .agent-ops/state/store.db",
            ["FAIL store STORE_UNAVAILABLE", "move the file aside"],
        ),
        ("git worktree add .worktrees/stray", ["WARN worktrees", "worktree resume stray"]),
        ("agent-ops worktree add gone && rm -r .worktrees/gone", ["WARN worktrees", "agent-ops worktree add gone"]),
    ] {
        let scratch = healthy();
        scratch.sh(damage).ok();
        assert_has(&findings(&scratch), &expected);
    }
}

#[test]
fn hooks_that_would_do_nothing_fail_the_test_call() {
    let scratch = healthy();
    assert_has(&findings(&scratch.with("PATH", "/usr/bin:/bin")), &["FAIL binary", "FAIL claude-hooks"]);
    assert_has(&findings(&scratch.with("AGENT_OPS_DISABLE", "1")), &["FAIL claude-hooks", "AGENT_OPS_DISABLE"]);
}

#[test]
fn in_a_linked_worktree_it_names_the_file_that_the_harness_would_miss() {
    let scratch = Scratch::new();
    scratch.git("worktree add -q ../linked");
    let linked = scratch.at("../linked");
    assert_has(&linked.ops("init --yes --harness codex").ok().stdout, &["Codex runs no project hook", ".codex/"]);
    assert!(scratch.path(".codex/hooks.json").exists());
    assert_has(&findings(&linked), &["WARN codex-worktree"]);
}

#[test]
fn a_hook_that_changed_since_codex_approved_it_is_named() {
    let scratch = Scratch::new();
    scratch.write(".agent-ops/config.json", r#"{"features": {"history": {"enabled": false}}}"#);
    scratch.ops("init --yes --harness codex --profile guardrails").ok();
    let approve = |before_tool: &str| {
        let repo = scratch.repo.display();
        let record = format!(
            "projects.'{repo}'.trust_level = 'trusted'\n[hooks.state]\n\
             '{repo}/.codex/hooks.json:session_start:0:0'.trusted_hash = '{SESSION_START_HASH}'\n\
             '{repo}/.codex/hooks.json:pre_tool_use:1:0'.trusted_hash = '{BEFORE_MCP_HASH}'\n\
             '{repo}/.codex/hooks.json:pre_tool_use:0:0'.trusted_hash = '{before_tool}'\n"
        );
        scratch.write("../.codex/config.toml", record);
    };
    approve(BEFORE_TOOL_HASH);
    assert!(!findings(&scratch).contains("codex-trust"), "{}", findings(&scratch));
    approve("sha256:0123");
    assert_has(&findings(&scratch), &["WARN codex-trust Codex skips our hooks for PreToolUse:"]);
}
