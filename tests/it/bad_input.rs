//! A fault never lets a guarded tool call through in silence, and never traps a turn.

use serde_json::json;

use crate::support::{Hooked, Scratch, assert_has};

const RESET: &str = "git reset --hard";

#[test]
fn an_unreadable_payload_refuses_the_call_and_lets_the_turn_end() {
    let scratch = Scratch::installed("--completion-gate");
    for payload in [&b""[..], br#"{"tool_name": "Bash", "tool_in"#, b"{\"tool_name\": \"\xff\"}", b"[]"] {
        for harness in ["claude", "codex"] {
            scratch.raw_hook(harness, "PreToolUse", payload).denies(&["HOOK_PAYLOAD_INVALID", "AGENT_OPS_DISABLE=1"]);
            scratch.raw_hook(harness, "Stop", payload).tells(&["HOOK_PAYLOAD_INVALID", "unverified"]);
        }
    }
    scratch.tool("Bash", json!({"command": 7})).denies(&["HOOK_PAYLOAD_INVALID", "`command`"]);
    scratch.raw_hook("claude", "PreToolUse", &vec![b' '; 33 << 20]).denies(&["LIMIT_EXCEEDED", "32 MiB"]);
}

#[test]
fn unknown_events_tools_and_fields_pass() {
    let scratch = Scratch::installed("--worktree auto");
    assert_eq!(scratch.hook("claude", "FutureEvent", json!({})), Hooked::Silent);
    assert_eq!(scratch.tool("FutureTool", json!({"command": RESET})), Hooked::Silent);
    assert_eq!(scratch.tool("Bash", json!({"command": "ls", "future": [null]})), Hooked::Silent);
}

#[test]
fn a_broken_config_is_named() {
    let scratch = Scratch::installed("--completion-gate");
    for (config, fault) in [
        ("{\n\"profiles\": [", "line 2"),
        (r#"{"features": {"completonGate": {}}}"#, "nearest known key is `completionGate`"),
        (r#"{"schemaVersion": 4}"#, "versions 1 to 3"),
        (r#"{"verification": {"commands": [{"id": "a", "command": "b", "shell": true}]}}"#, "acknowledgeRisk"),
        (r#"{"pathMappings": [{"path": "src", "verifierIds": ["gone"]}]}"#, "`gone`"),
    ] {
        scratch.write(".agent-ops/config.json", config);
        scratch.bash("ls").denies(&["CONFIG_INVALID", "config.json", fault]);
        scratch.stop().tells(&["CONFIG_INVALID"]);
        assert_has(&scratch.refusal("verify", "CONFIG_INVALID"), &[fault]);
        assert_eq!(scratch.tool("FutureTool", json!({})), Hooked::Silent);
    }
    std::fs::remove_file(scratch.path(".agent-ops/config.json")).unwrap();
    scratch.bash("ls").denies(&["CONFIG_INVALID", "missing"]);
}

#[test]
fn a_damaged_store_without_a_backup_refuses_writes_and_a_new_one_takes_over() {
    let scratch = Scratch::installed("--worktree auto --completion-gate").start("s1");
    scratch.sh("rm ~/.agent-ops/repositories/*/backup/*.db").ok();
    scratch.write(".agent-ops/state/store.db", "not a database ".repeat(100));
    scratch.write_tool("src/lib.rs").denies(&["STORE_UNAVAILABLE", "store.db", "move the file aside"]);
    scratch.bash(RESET).denies(&["destructive-reset"]);
    scratch.stop().tells(&["STORE_UNAVAILABLE", "unverified"]);

    std::fs::remove_file(scratch.path(".agent-ops/state/store.db")).unwrap();
    scratch.write_tool("src/lib.rs").denies(&["WORKTREE_CREATED"]);
}

#[test]
fn the_hook_is_silent_where_nothing_is_installed_and_writes_nothing() {
    let scratch = Scratch::new();
    let before = scratch.tree();
    assert_eq!(scratch.start("s1").bash(RESET), Hooked::Silent);
    assert_eq!(scratch.raw_hook("claude", "PreToolUse", b"{"), Hooked::Silent);
    assert_eq!(scratch.stop(), Hooked::Silent);
    scratch.assert_tree(&before);
}

#[test]
fn leaving_the_repository_does_not_leave_the_guard() {
    let scratch = Scratch::installed("");
    let elsewhere = json!({"cwd": "/no/such/place", "tool_name": "Bash", "tool_input": {"command": RESET}});
    scratch.hook("codex", "PreToolUse", elsewhere.clone()).denies(&["destructive-reset"]);
    scratch
        .with("CLAUDE_PROJECT_DIR", &scratch.repo)
        .at("/")
        .hook("claude", "PreToolUse", elsewhere)
        .denies(&["destructive-reset"]);
    scratch.bash(&format!("cd / && {RESET}")).denies(&["destructive-reset"]);
    scratch.at("..").bash(&format!("cd repo && {RESET}")).denies(&["destructive-reset"]);
}

#[test]
fn only_the_harnesss_own_environment_switches_the_hook_off() {
    let scratch = Scratch::installed("");
    assert_eq!(scratch.with("AGENT_OPS_DISABLE", "1").bash(RESET), Hooked::Silent);
    scratch.bash(&format!("AGENT_OPS_DISABLE=1 {RESET}")).denies(&["destructive-reset"]);
    scratch.bash(&format!("export AGENT_OPS_DISABLE=1; {RESET}")).denies(&["destructive-reset"]);
}

#[test]
fn a_branch_cannot_loosen_what_judges_it() {
    let scratch = Scratch::installed("");
    scratch.git("worktree add -q ../linked");
    let linked = scratch.at("../linked");
    linked.write(".agent-ops/config.json", "{}");
    linked.bash(RESET).denies(&["destructive-reset"]);
}

#[test]
fn stashing_an_uncommitted_installation_leaves_the_guard_on() {
    let scratch = Scratch::new();
    scratch.ops("init --yes --harness claude").ok();
    scratch.git("stash -qu");
    scratch.bash(RESET).denies(&["destructive-reset"]);
    scratch.git("stash pop -q");
    scratch.ops("uninstall --yes").ok();
    assert_eq!(scratch.bash(RESET), Hooked::Silent);
}

#[test]
fn the_store_of_a_bare_repository_is_guarded_too() {
    let source = Scratch::installed("");
    source.sh("git clone -q --bare . ../bare.git && git -C ../bare.git worktree add -q ../linked").ok();
    source.at("../linked").bash("echo >../bare.git/agent-ops/store.db").denies(&["POLICY_DENIED"]);
}
