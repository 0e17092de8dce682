use crate::support::{Hooked, Scratch, assert_has};

const INIT: &str = "init --scope user --harness all --yes";

#[test]
fn it_installs_in_each_harnesss_own_folder_and_leaves_nothing() {
    let scratch = Scratch::new();
    scratch.write("../.claude/settings.json", "{\"model\": \"opus\"}");
    let before = scratch.tree();
    scratch.at("..").expect(INIT, "INIT_APPLIED");
    for file in [
        ".claude/settings.json",
        ".codex/hooks.json",
        ".copilot/hooks/agent-ops.json",
        ".cursor/hooks.json",
        ".gemini/settings.json",
        ".gemini/config/hooks.json",
        ".config/opencode/plugins/agent-ops.js",
    ] {
        assert_has(&scratch.read(&format!("../{file}")), &["agent-ops", "hook"]);
    }
    assert_has(&scratch.read("../.gemini/GEMINI.md"), &["Gemini CLI", "Antigravity", "/.agent-ops/AGY.md"]);
    assert_eq!(scratch.git("status --porcelain"), "");
    assert_eq!(scratch.expect("update --yes", "UPDATE_APPLIED")["data"]["changes"], serde_json::json!([]));
    scratch.expect("uninstall --yes", "UNINSTALL_APPLIED");
    scratch.assert_tree(&before);
}

#[test]
fn the_harnesses_own_variables_are_honoured() {
    for (variable, file) in [
        ("XDG_CONFIG_HOME", "opencode/plugins/agent-ops.js"),
        ("OPENCODE_CONFIG_DIR", "plugins/agent-ops.js"),
        ("CODEX_HOME", "rules/agent-ops.rules"),
        ("COPILOT_HOME", "copilot-instructions.md"),
        ("CLAUDE_CONFIG_DIR", "settings.json"),
        ("AGENT_OPS_HOME", ".agent-ops/config.json"),
    ] {
        let scratch = Scratch::new();
        scratch.with(variable, scratch.home.join("elsewhere")).ops(INIT).ok();
        assert!(scratch.home.join("elsewhere").join(file).exists(), "{variable}");
    }
}

#[test]
fn it_judges_everywhere_and_writes_nothing_in_a_repository() {
    let scratch = Scratch::new().dirty();
    scratch.ops(INIT).ok();
    scratch.start("s1").bash("rm -r src").denies(&["destructive-uncommitted-delete"]);
    scratch.at("/").bash("git reset --hard").denies(&["destructive-reset"]);
    assert!(!scratch.path(".agent-ops").exists());
    assert_has(&scratch.at("/").ops("log").ok().stdout, &["rm -r src", "git reset"]);

    scratch.write(".agent-ops/config.json", r#"{"profiles": ["core"]}"#);
    scratch.bash("git reset --hard").denies(&["destructive-reset"]);
    scratch.ops("uninstall --scope user --yes").ok();
    assert_eq!(scratch.bash("git reset --hard"), Hooked::Silent);
}
