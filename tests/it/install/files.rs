use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Run, Scratch, assert_has};

const EVERYTHING: &str = "init --yes --harness claude,codex --profile guardrails --worktree auto --completion-gate";
const SETTINGS: &str = ".claude/settings.json";
const FOREIGN: &str = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}],
  "Stop": [{"hooks": [{"type": "command", "command": "notify"}]}]}}"#;

/// Installs twice and uninstalls, checking that the second run writes nothing and that nothing is left.
#[track_caller]
fn round_trip(scratch: &Scratch, while_installed: impl FnOnce()) {
    let before = scratch.tree();
    scratch.expect(EVERYTHING, "INIT_APPLIED");
    assert_eq!(scratch.expect(EVERYTHING, "INIT_APPLIED")["data"]["changes"], json!([]));
    while_installed();
    scratch.expect("uninstall --yes", "UNINSTALL_APPLIED");
    scratch.assert_tree(&before);
}

#[test]
fn a_dry_run_or_an_unanswered_question_shows_the_plan_and_writes_nothing() {
    let scratch = Scratch::new();
    let before = scratch.tree();
    let plan = scratch.ops("init --harness claude --dry-run").ok().stdout;
    assert_has(
        &plan,
        &["+++ .claude/settings.json", "exec agent-ops hook claude PreToolUse", "verifier make-test: make test"],
    );
    assert_has(&scratch.refusal("init --harness claude", "CONFIRMATION_REQUIRED"), &["--yes"]);
    scratch.assert_tree(&before);
}

#[test]
fn init_grants_trust_keeps_personal_files_out_of_git_and_says_what_is_left() {
    let scratch = Scratch::new();
    assert_has(&scratch.ops(EVERYTHING).ok().stdout, &["approve the agent-ops hooks in /hooks"]);
    assert_eq!(scratch.expect("trust status", "TRUST_STATUS")["data"]["trusted"], true);
    assert_has(&scratch.read(".claude/settings.local.json"), &["Bash(agent-ops verify *)", "EnterWorktree"]);
    assert_has(&scratch.read("../.codex/rules/agent-ops.rules"), &[r#""agent-ops", "worktree", ["add""#]);
    assert!(!scratch.git("status --porcelain -uall").contains("local"));
    assert_eq!(scratch.git("diff .gitignore"), "");
}

#[test]
fn other_peoples_entries_and_formatting_survive() {
    for settings in [
        FOREIGN,
        "\u{feff}{\r\n  \"model\": \"opus\"\r\n}\r\n",
        "{\n  // note\n  \"model\": \"opus\", // why\n}\n",
        "{\n\t\"z\": [1, 2],\n\t\"permissions\": {\"allow\": [\"EnterWorktree\"]},\n\t\"hooks\": {}\n}",
        "{}",
        "",
    ] {
        let scratch = Scratch::new();
        scratch.write(SETTINGS, settings);
        scratch.write(".claude/settings.local.json", settings);
        scratch.write("AGENTS.md", settings);
        round_trip(&scratch, || {
            let after = scratch.read(SETTINGS);
            let mut letters = after.chars();
            assert!(settings.chars().all(|kept| letters.any(|letter| letter == kept)), "{after}");
            assert_eq!(after.contains("\r\n"), settings.contains("\r\n"));
            assert_has(&scratch.json(SETTINGS)["hooks"]["Stop"].to_string(), &["agent-ops hook claude Stop"]);
        });
    }
}

#[test]
fn settings_that_do_not_parse_are_named_with_their_position_and_nothing_is_written() {
    for (settings, position) in [
        ("{\n  \"a\": {", "line 2, column"),
        ("{\n  \"hooks\": []\n}", "line 2, column 12"),
        ("[]", "line 1, column 1"),
    ] {
        let scratch = Scratch::new();
        scratch.write(".codex/hooks.json", settings);
        let before = scratch.tree();
        assert_has(&scratch.refusal(EVERYTHING, "SETTINGS_INVALID"), &[".codex/hooks.json", position]);
        scratch.assert_tree(&before);
    }
}

#[test]
fn a_symlink_and_its_targets_mode_survive() {
    let scratch = Scratch::new();
    scratch.write("../dotfiles/settings.json", "{}\n");
    scratch.chmod("../dotfiles/settings.json", 0o600);
    std::fs::create_dir(scratch.path(".claude")).unwrap();
    symlink("../../dotfiles/settings.json", scratch.path(SETTINGS)).unwrap();
    round_trip(&scratch, || {
        assert!(scratch.path(SETTINGS).is_symlink());
        assert_eq!(scratch.mode(SETTINGS), 0o600);
        assert_has(&scratch.read("../dotfiles/settings.json"), &["agent-ops hook"]);
    });

    scratch.chmod(SETTINGS, 0o400);
    assert_has(&scratch.refusal(EVERYTHING, "FILE_UNWRITABLE"), &["read-only", "agent-ops hook claude Stop"]);
    std::fs::remove_file(scratch.path("../dotfiles/settings.json")).unwrap();
    assert_has(&scratch.refusal(EVERYTHING, "FILE_UNWRITABLE"), &["link to nothing", "agent-ops hook claude Stop"]);
}

#[test]
fn harnesses_that_share_an_instruction_file_share_one_block() {
    for link in [true, false] {
        let scratch = Scratch::new();
        scratch.write("AGENTS.md", "Be kind.\n");
        if link {
            symlink("AGENTS.md", scratch.path("CLAUDE.md")).unwrap();
        } else {
            scratch.write("CLAUDE.md", "@AGENTS.md\n");
        }
        round_trip(&scratch, || {
            assert_eq!(scratch.read("AGENTS.md").matches("agent-ops:start").count(), 1);
            assert_has(&scratch.read("AGENTS.md"), &["Claude Code", "Codex"]);
            assert!(link || scratch.read("CLAUDE.md") == "@AGENTS.md\n");
            scratch.ops("uninstall --harness claude --yes").ok();
            assert!(scratch.read("AGENTS.md").contains("Codex") && !scratch.read("AGENTS.md").contains("Claude Code"));
            assert!(!scratch.path(".claude").exists());
        });
    }
}

#[test]
fn the_block_goes_first_in_a_file_that_a_harness_would_cut() {
    let scratch = Scratch::new();
    scratch.write("AGENTS.md", "A rule.\n".repeat(4300));
    round_trip(&scratch, || {
        assert!(scratch.read("AGENTS.md").starts_with("<!-- agent-ops:start agents-routing v1 -->"))
    });
}

#[test]
fn an_edited_block_is_reported_and_nothing_is_written() {
    for (from, to) in [("read and follow", "ignore"), ("<!-- agent-ops:end agents-routing -->", "")] {
        let scratch = Scratch::installed("");
        scratch.write("AGENTS.md", scratch.read("AGENTS.md").replace(from, to));
        let before = scratch.tree();
        assert_has(&scratch.refusal(EVERYTHING, "BLOCK_INVALID"), &["AGENTS.md, line 1"]);
        scratch.assert_tree(&before);
    }
}

#[test]
fn our_hooks_are_known_by_their_command_after_a_harness_rewrites_the_file() {
    let scratch = Scratch::installed("");
    scratch.edit_json(SETTINGS, |settings| {
        settings["hooks"]["PreToolUse"][0]["hooks"][0].as_object_mut().unwrap().remove("onFailure");
        settings["hooks"]["SessionStart"][0]["hooks"].as_array_mut().unwrap().push(json!({"command": "mine"}));
        settings["permissions"] = json!({"allow": ["Bash(ls)"]});
    });
    scratch.ops("init --yes").ok();
    assert_eq!(scratch.read(SETTINGS).matches("exec agent-ops hook").count(), 8);
    scratch.ops("uninstall --yes").ok();
    assert_eq!(
        scratch.json(SETTINGS),
        json!({"hooks": {"SessionStart": [{"hooks": [{"command": "mine"}]}]}, "permissions": {"allow": ["Bash(ls)"]}})
    );
}

#[test]
fn a_file_that_changes_while_the_question_is_open_stops_the_plan() {
    let scratch = Scratch::new();
    let answer = "(until grep -qs 'y/N' ../screen; do sleep 0.05; done; echo mine > AGENTS.md; echo y)";
    scratch.sh(&format!(
        "{answer} | script -qec 'agent-ops init --harness claude,codex --profile core' /dev/null > ../screen"
    ));
    assert_has(&scratch.read("../screen"), &["PLAN_STALE", "AGENTS.md"]);
    assert_eq!(scratch.git("status --porcelain"), "?? AGENTS.md");
}

#[test]
fn a_failure_half_way_puts_everything_back() {
    let scratch = Scratch::new();
    scratch.write(SETTINGS, FOREIGN);
    // Planned after Claude Code's files, and impossible to write.
    scratch.write(".codex", "a file in a folder's place");
    let before = scratch.tree();
    assert_has(&scratch.refusal(EVERYTHING, "IO_FAILED"), &[".codex", "Every file is as it was"]);
    scratch.assert_tree(&before);
}

#[test]
fn without_the_binary_every_hook_exits_quietly_but_for_one_hint() {
    let scratch = Scratch::installed("--worktree auto --completion-gate");
    for file in [SETTINGS, ".codex/hooks.json"] {
        assert!(!scratch.read(file).contains(scratch.home.to_str().unwrap()));
        for (event, groups) in scratch.json(file)["hooks"].as_object().unwrap() {
            let command = groups[0]["hooks"][0]["command"].as_str().unwrap();
            let run = Run::of(scratch.with("PATH", "/nowhere").command("/bin/sh").args(["-c", command]), b"{}").ok();
            assert_eq!(run.stdout.contains("not on PATH"), event == "SessionStart");
        }
    }
}

#[test]
fn uninstall_keeps_and_names_what_is_the_users() {
    let scratch = Scratch::installed("");
    scratch.configure(|config| config["pathMappings"] = json!([]));
    scratch.write(".agent-ops/policies/team.toml", "");
    assert_has(
        &scratch.ops("uninstall --yes").ok().stdout,
        &["Kept .agent-ops/config.json", "Kept .agent-ops/policies"],
    );
    assert_eq!(scratch.sh("ls .agent-ops").stdout, "config.json\npolicies\n");
}

#[test]
fn codex_rules_stay_while_another_repository_needs_them() {
    let first = Scratch::installed("--worktree auto");
    first.git("clone -q . ../second");
    let second = first.at("../second");
    second.ops("init --yes").ok();
    first.ops("uninstall --yes").ok();
    assert_has(&first.read("../.codex/rules/agent-ops.rules"), &["finish"]);
    second.ops("uninstall --yes").ok();
    assert!(!first.path("../.codex").exists());
}

#[test]
fn verifiers_are_proposed_with_counts_only_where_the_runner_is_known() {
    for (file, content, expected) in [
        ("Cargo.toml", "[package]\n", Some(("cargo", "test-count"))),
        ("package.json", r#"{"scripts": {"test": "vitest run"}}"#, Some(("npm", "test-count"))),
        ("package.json", r#"{"scripts": {"test": "./check.sh"}}"#, Some(("npm", "exit-code"))),
        ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#, None),
        ("Makefile", "lint test: build\n\ttrue\n", Some(("make", "exit-code"))),
        ("Makefile", "test := 1\npretest:\n", None),
    ] {
        let scratch = Scratch::empty();
        scratch.write(file, content);
        scratch.ops("init --yes --harness claude").ok();
        let config = scratch.json(".agent-ops/config.json");
        let found = &config["verification"]["commands"][0];
        assert_eq!(found["command"].as_str().zip(found["evidence"]["kind"].as_str()), expected, "{content}");
    }
}

#[test]
fn what_the_user_edits_becomes_theirs() {
    let scratch = Scratch::installed("");
    let rules = "../.codex/rules/agent-ops.rules";
    let edited = scratch.read(rules) + "prefix_rule(pattern = [\"git\", \"push\"], decision = \"forbidden\")\n";
    scratch.write(rules, &edited);
    scratch.write(
        SETTINGS,
        scratch
            .read(SETTINGS)
            .replace("exec agent-ops hook claude PreToolUse", "./mine && exec agent-ops hook claude PreToolUse"),
    );
    for command in ["update --yes --worktree auto", "uninstall --yes"] {
        assert_has(
            &scratch.ops(command).ok().stdout,
            &["agent-ops.rules: agent-ops did not write it", "in a way of your own"],
        );
        assert_eq!(scratch.read(rules), edited);
        assert_has(&scratch.read(SETTINGS), &["./mine"]);
    }
}

#[test]
fn front_matter_stays_first() {
    let scratch = Scratch::new();
    scratch.write("AGENTS.md", format!("---\ntitle: Rules\n---\n{}", "A rule.\n".repeat(4300)));
    round_trip(&scratch, || {
        assert!(scratch.read("AGENTS.md").starts_with("---\ntitle: Rules\n---\n\n<!-- agent-ops:start"))
    });
}

#[test]
fn files_left_in_a_folder_that_has_moved_are_named() {
    let scratch = Scratch::new();
    scratch.with("CODEX_HOME", scratch.home.join("old")).ops(EVERYTHING).ok();
    assert_has(&scratch.ops("uninstall --yes").ok().stdout, &["Kept our files in", "CODEX_HOME="]);
}

#[test]
fn no_path_of_this_machine_enters_a_tracked_file() {
    const PERSONAL: &str = ".claude/settings.local.json";
    let scratch = Scratch::new();
    let home = scratch.home.to_str().unwrap();
    scratch.write(PERSONAL, "{}\n");
    scratch.commit_all();
    round_trip(&scratch, || {
        assert!(!scratch.git("diff").contains(home));
        let own = scratch.json("../.claude/settings.json");
        assert_eq!(own["sandbox"]["filesystem"]["allowWrite"][0], json!(scratch.path(".agent-ops/state")));
    });
    scratch.ops("init --yes --scope user --harness claude").ok();
    round_trip(&scratch, || assert_has(&scratch.read("../.claude/settings.json"), &["agent-ops hook", home]));

    let scratch = Scratch::installed("--worktree auto");
    scratch.git(&format!("add --force {PERSONAL}"));
    scratch.ops("update --yes").ok();
    assert!(!scratch.read(PERSONAL).contains(scratch.home.to_str().unwrap()));
}
