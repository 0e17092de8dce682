//! Formatters and our files: what we write is already formatted, and formatting it again is no edit.

use serde_json::json;

use crate::support::{Scratch, assert_has};

const EVERYTHING: &str = "init --yes --harness all --profile run --worktree auto --completion-gate --office on";

#[track_caller]
fn assert_no_update_is_due(scratch: &Scratch) {
    let before = scratch.tree();
    let update = scratch.ops("update --yes").ok();
    assert!(!update.stdout.contains("Kept"), "{}", update.stdout);
    scratch.assert_tree(&before);
}

#[test]
fn a_change_of_white_space_is_no_edit() {
    let scratch = Scratch::new();
    scratch.write("AGENTS.md", "Be kind.\n");
    let before = scratch.tree();
    scratch.ops(EVERYTHING).ok();
    for file in ["AGENTS.md", ".agent-ops/AGENTS.md"] {
        let text =
            scratch.read(file).replace("\n- ", "\n\n*   ").replace("\n<!-- agent-ops:end", "\n\n  <!-- agent-ops:end");
        scratch.write(file, text.replace("read and follow", "read and\nfollow"));
    }
    for file in ["config.json", "config.schema.json", "manifest.json"].map(|name| format!(".agent-ops/{name}")) {
        scratch.write(&file, scratch.json(&file).to_string());
    }
    assert_no_update_is_due(&scratch);
    scratch.ops("uninstall --yes").ok();
    scratch.assert_tree(&before);
}

#[test]
fn uninstall_finishes_whatever_became_of_the_block_and_keeps_the_users_words() {
    let end = "<!-- agent-ops:end agents-routing -->";
    let scratch = Scratch::installed("");
    scratch.write("AGENTS.md", scratch.read("AGENTS.md").replace(end, &format!("Mine.\n{end}")));
    scratch.ops("uninstall --yes --harness claude").ok();
    assert_has(&scratch.ops("uninstall --yes").ok().stdout, &["Kept AGENTS.md"]);
    assert_eq!(scratch.read("AGENTS.md"), "Mine.\n");

    let scratch = Scratch::installed("");
    let damaged = scratch.read("AGENTS.md").replace(end, "Mine.");
    scratch.write("AGENTS.md", &damaged);
    assert_has(&scratch.ops("uninstall --yes").ok().stdout, &["Kept AGENTS.md", "line 1"]);
    assert_eq!(scratch.read("AGENTS.md"), damaged);
    assert!(!scratch.path(".agent-ops").exists());
}

#[test]
fn formatted_settings_stay_formatted_and_come_back_as_they_were() {
    let scratch = Scratch::new();
    scratch.write(".claude/settings.local.json", "{ \"permissions\": { \"allow\": [\"Bash(ls)\"] } }\n");
    let before = scratch.tree();
    scratch.ops(EVERYTHING).ok();
    let settings = scratch.read(".claude/settings.local.json");
    assert_has(&settings, &["\n      \"Bash(ls)\",\n", "\n    \"deny\": [\n      \"Bash(agent-ops task waive *)\",\n"]);
    assert_eq!(scratch.json(".claude/settings.local.json")["permissions"]["allow"][0], json!("Bash(ls)"));
    scratch.ops("uninstall --yes").ok();
    scratch.assert_tree(&before);
}

mod real_tools {
    use super::*;

    #[track_caller]
    fn prettier(scratch: &Scratch, arguments: &str) {
        scratch.with("PATH", std::env::var("PATH").unwrap()).sh(&format!("prettier {arguments} .")).ok();
    }

    #[test]
    #[ignore = "needs Prettier: run scripts/real-tools"]
    fn all_that_we_write_passes_prettier() {
        let scratch = Scratch::new();
        scratch.ops("init --yes --harness all --profile core").ok();
        prettier(&scratch, "--check");
        scratch.ops(&format!("{EVERYTHING} --review-target codex --review-target claude")).ok();
        prettier(&scratch, "--check");

        let scratch = Scratch::new();
        scratch.write("CLAUDE.md", "# Rules\n\n- Be kind.\n");
        scratch.write(".claude/settings.json", "{\n  \"model\": \"opus\",\n\n  \"hooks\": {}\n}\n");
        scratch.write(".claude/settings.local.json", "{ \"permissions\": { \"allow\": [\"Bash(ls)\"] } }\n");
        scratch.write(".agent-ops/criteria/code/a.md", "---\napplies_to: [src]\n---\n\nBe good.\n");
        scratch.ops("init --yes --harness all --completion-gate").ok();
        prettier(&scratch, "--check");
        let session = scratch.reviewed_by(&["codex"]).start("s1");
        session.create_task();
        session.write("src/lib.rs", "two\n");
        session.sh("agent-ops verify && agent-ops review --yes && agent-ops task complete").ok();
        // The test itself rewrote the config.
        prettier(&session, "--check '!.agent-ops/config.json'");
    }

    #[test]
    #[ignore = "needs Prettier: run scripts/real-tools"]
    fn prettier_with_other_options_edits_nothing() {
        let scratch = Scratch::new();
        let before = scratch.tree();
        scratch.ops(EVERYTHING).ok();
        prettier(&scratch, "--write --use-tabs --single-quote --no-semi --print-width 60 --prose-wrap always");
        assert_no_update_is_due(&scratch);
        scratch.ops("uninstall --yes").ok();
        scratch.assert_tree(&before);
    }
}
