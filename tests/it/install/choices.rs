//! Flags, the wizard, discovery, and what each choice installs.

use agent_ops::testing::command_line;
use serde_json::{Value, json};

use crate::support::{Scratch, assert_has};

const CONFIG: &str = ".agent-ops/config.json";
const LOCAL: &str = ".claude/settings.local.json";
const RULES: &str = "../.codex/rules/agent-ops.rules";

fn events(settings: &Value) -> Vec<&str> {
    settings["hooks"].as_object().into_iter().flat_map(|hooks| hooks.keys().map(String::as_str)).collect()
}

#[test]
fn only_the_events_that_the_features_need_are_hooked() {
    for (flags, expected) in [
        ("--profile core", ""),
        ("--profile advisory", "SessionStart Stop"),
        ("--profile guardrails", "PostToolUse PostToolUseFailure PreToolUse SessionStart Stop"),
        ("--profile run", "PostToolUse PostToolUseFailure PreToolUse SessionStart Stop SubagentStart UserPromptSubmit"),
        (
            "--profile core --worktree auto",
            "PermissionRequest PreToolUse SessionEnd SessionStart WorktreeCreate WorktreeRemove",
        ),
        ("--profile core --completion-gate", "PreToolUse SessionStart Stop UserPromptSubmit"),
    ] {
        let scratch = Scratch::installed(flags);
        let hooked = if scratch.path(".claude/settings.json").exists() {
            scratch.json(".claude/settings.json")
        } else {
            json!({})
        };
        assert_eq!(events(&hooked).join(" "), expected, "{flags}");
        assert_eq!(scratch.path("AGENTS.md").exists(), !flags.contains("advisory"));
    }
}

#[test]
fn update_keeps_every_choice_and_edit_that_no_flag_changes() {
    let scratch =
        Scratch::installed("--profile LOOP --worktree Auto --completion-gate=ON --review-target Codex --office on");
    let edited = format!("\u{feff}// Ours.\n{}", scratch.read(CONFIG).replace("\n}", ",\n}")).replace('\n', "\r\n");
    scratch.write(CONFIG, &edited);
    scratch.expect("update --yes --harness claude,gemini --completion-gate=off", "UPDATE_APPLIED");
    assert_eq!(scratch.read(CONFIG), edited.replacen("\"enabled\": true", "\"enabled\": false", 1));
    assert_eq!(scratch.json(CONFIG)["reviewRoles"], json!([{"role": "independent-review", "targets": ["codex"]}]));
    assert!(scratch.path(".gemini/settings.json").exists() && !scratch.path(".codex").exists());
    assert_has(&Scratch::new().refusal("update --yes", "NOT_INSTALLED"), &["agent-ops init"]);
}

#[test]
fn pre_authorisation_is_listed_and_goes_with_its_feature() {
    let scratch = Scratch::new();
    scratch.write("package.json", r#"{"devDependencies": {"lint-staged": "1"}}"#);
    scratch.write(LOCAL, r#"{"env": {"NOTE": "private-value"}}"#);
    let plan = scratch.ops("init --yes --harness both --worktree auto").ok().stdout;
    assert_has(
        &plan,
        &[
            "Bash(agent-ops batch *)",
            "doctor --check-auth",
            "npx lint-staged",
            "tests and git hooks outside the sandbox",
        ],
    );
    assert!(!plan.contains("private-value"));
    assert_eq!(
        scratch.json(LOCAL)["permissions"]["deny"],
        json!([
            "Bash(agent-ops task waive *)",
            "Bash(agent-ops worktree approve *)",
            "Bash(agent-ops worktree reject *)",
            "Bash(agent-ops history forget *)"
        ])
    );
    let granted = || {
        format!(
            "{}{}{}",
            scratch.json(LOCAL)["permissions"],
            scratch.json(LOCAL)["sandbox"],
            scratch.read(RULES).lines().filter(|line| !line.starts_with('#')).collect::<String>()
        )
    };
    for never in ["trust", "allow-stop", "allow-once", "init", "update", "uninstall"] {
        assert!(!granted().contains(never), "{never}");
    }
    scratch.write("package.json", "{}");
    scratch.ops("update --yes --worktree off").ok();
    assert!(
        granted().contains("review")
            && !["orktree", "lint-staged", "create"].iter().any(|gone| granted().contains(gone)),
        "{}",
        granted()
    );
}

#[test]
fn a_rules_file_that_we_did_not_write_is_left_alone() {
    let scratch = Scratch::new();
    scratch.write(RULES, "# My own agent-ops rules\n");
    assert_has(
        &scratch.ops("init --yes --harness codex").ok().stdout,
        &["agent-ops.rules: agent-ops did not write it"],
    );
    scratch.ops("uninstall --yes").ok();
    assert_eq!(scratch.read(RULES), "# My own agent-ops rules\n");
}

#[test]
fn hooks_switched_off_in_codex_refuse_the_plan() {
    for file in [".codex/config.toml", "../.codex/config.toml"] {
        let scratch = Scratch::new();
        scratch.write(file, "[features]\nhooks = false\n");
        let before = scratch.tree();
        assert_has(
            &scratch.refusal("init --yes --harness codex --profile loop", "HOOKS_DISABLED"),
            &["features.hooks", "config.toml"],
        );
        scratch.assert_tree(&before);
        scratch.ops("init --yes --harness codex --profile core").ok();
    }
}

#[test]
fn no_new_file_hides_one_that_a_harness_loads() {
    for (existing, harnesses, made) in [
        ("AGENTS.md", "claude", None),
        ("CLAUDE.md", "opencode", None),
        ("AGENTS.md", "agy", None),
        ("CLAUDE.md", "codex,opencode", Some("AGENTS.md")),
    ] {
        let scratch = Scratch::new();
        scratch.write(existing, "Be kind.\n");
        scratch.ops(&format!("init --yes --harness {harnesses}")).ok();
        assert_eq!(scratch.sh("ls AGENTS.md CLAUDE.md GEMINI.md").stdout.lines().count(), 1 + made.iter().count());
        assert_has(
            &scratch.read(made.unwrap_or(existing)),
            &["agent-ops:start", made.map_or("Be kind.", |_| "`CLAUDE.md`")],
        );
    }
}

#[test]
fn opencode_gets_one_plugin_and_its_config_is_untouched() {
    let scratch = Scratch::new();
    scratch.write("opencode.jsonc", "{ // mine\n}");
    scratch.commit_all();
    scratch.ops("init --yes --harness opencode").ok();
    assert_eq!(scratch.git("status --porcelain -uall -- '*opencode*'"), "?? .opencode/plugins/agent-ops.js");
}

#[test]
fn every_command_in_the_rule_texts_parses() {
    for flags in ["--worktree auto", "--worktree off"] {
        let scratch = Scratch::installed(&format!("--harness all {flags}"));
        let texts = scratch.sh("cat .agent-ops/*.md").ok().stdout;
        let commands: Vec<_> =
            texts.split('`').skip(1).step_by(2).filter(|code| code.starts_with("agent-ops ")).collect();
        assert!(commands.len() >= 20);
        for command in commands {
            assert!(command_line().try_get_matches_from(shlex::split(command).unwrap()).is_ok(), "{command}");
        }
    }
}

#[test]
fn discovery_picks_what_is_certain_and_says_when_it_is_unsure() {
    let package = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
    for (files, expected, absent) in [
        (&[package, ("package-lock.json", "")][..], &[": npm test", "setup: npm ci"][..], "pnpm"),
        (&[package, ("pnpm-lock.yaml", "")], &[": pnpm test", "setup: pnpm install --frozen-lockfile"], ": npm"),
        (
            &[package, ("yarn.lock", ""), (".yarnrc.yml", "")],
            &[": yarn test", "setup: yarn install --immutable"],
            "frozen",
        ),
        (&[package, ("bun.lock", "")], &[": bun run test", "setup: bun install"], ": npm"),
        (
            &[package, ("bun.lock", ""), ("yarn.lock", "")],
            &["unclear which runs", "no setup is proposed"],
            "trusts the",
        ),
        (&[("pytest.ini", "")], &[": python3 -m pytest"], "setup:"),
        (&[("uv.lock", "name = \"pytest\"")], &[": uv run pytest", "setup: uv sync --frozen"], "python3"),
        (&[("pyproject.toml", "")], &["no sign of pytest"], "trusts the"),
        (&[("go.mod", ""), (".env", "")], &[": go test -v ./...", "no .worktreeinclude"], "setup:"),
    ] {
        let scratch = Scratch::empty();
        for (name, content) in files {
            scratch.write(name, content);
        }
        let plan = scratch.ops("init --dry-run --harness claude --worktree auto").ok().stdout;
        assert_has(&plan, expected);
        assert!(!plan.contains(absent), "{plan}");
    }
}

#[test]
fn with_no_command_a_terminal_gets_the_wizard() {
    let scratch = Scratch::new();
    // Only the real program spends money; this one is there to be found, and to fail its probe.
    scratch.write_script("../bin/agy", "echo 'authentication failed' >&2; exit 1");
    let answers = [
        ("for whom", "\\r"),
        ("Which harnesses", "\\r"),
        ("Which profiles", "\\r"),
        ("unproven changes", "\\r"),
        ("Which reviewers", " \\r"),
        ("reviewer anyway", "y"),
        ("own worktree", "y"),
        ("Office", "\\r"),
        ("d for the full diff", "d\\n"),
        ("y/N]", "y\\n"),
    ];
    let typing = answers
        .map(|(question, keys)| {
            format!("until grep -qs '{question}' ../screen; do sleep 0.05; done; sleep 0.2; printf '{keys}'")
        })
        .join("; ");
    let bin = scratch.var("PATH").split(':').next().unwrap().to_owned();
    let user =
        scratch.with("PATH", format!("{}:{bin}:/usr/bin:/bin", scratch.path("../bin").display())).with("TERM", "xterm");
    user.sh(&format!("timeout 60 sh -c \"{typing}\" | script -qec agent-ops /dev/null > ../screen"));
    assert_has(
        &scratch.read("../screen"),
        &["authentication failed", "create .agents/hooks.json", "make test", "+++ ", "Installed for agy"],
    );
    let config = scratch.json(CONFIG);
    assert_eq!(config["features"], json!({"completionGate": {"enabled": true}, "office": {"enabled": false}}));
    assert_eq!((&config["worktree"]["mode"], &config["reviewRoles"][0]["targets"]), (&json!("auto"), &json!(["agy"])));
    assert_has(
        &user.expect("doctor --check-auth", "DOCTOR_FAILED").to_string(),
        &["agy-auth", "authentication failed"],
    );
}

#[test]
fn the_local_layer_wins_for_reviewers_and_office_and_git_stays_clean() {
    let scratch = Scratch::installed("--completion-gate --review-target codex");
    scratch.write(
        "../.agent-ops/config.json",
        r#"{"features": {"stopVerification": {"enabled": true}}, "pathMappings": []}"#,
    );
    let local = r#"{"reviewRoles": [{"role": "independent-review", "targets": ["claude"]}], "features": {"office": {"enabled": true}}}"#;
    scratch.write(".agent-ops/config.local.json", local);
    assert_eq!(scratch.git("status --porcelain"), "");
    let values = scratch.expect("config explain", "CONFIG_EXPLAINED")["data"]["values"].take();
    for (key, layer, value) in [
        ("reviewRoles", "local", "claude"),
        ("features.office.enabled", "local", "true"),
        ("features.completionGate.enabled", "project", "true"),
        ("features.stopVerification.enabled", "default", "false"),
        ("pathMappings", "user", "[]"),
    ] {
        let found = values.as_array().unwrap().iter().find(|each| each["key"] == key).unwrap();
        assert!(found["layer"] == layer && found["value"].to_string().contains(value), "{found}");
    }
    scratch.write(".agent-ops/config.local.json", r#"{"features": {"completionGate": {"enabled": false}}}"#);
    assert_has(&scratch.refusal("config explain", "CONFIG_INVALID"), &["features.completionGate"]);
}

#[test]
fn a_manifest_cannot_direct_a_removal() {
    let scratch = Scratch::installed("");
    let hash = agent_ops::testing::sha256("one\n");
    scratch.write("../precious", "one\n");
    scratch.edit_json(".agent-ops/manifest.json", |manifest| {
        for name in ["README.md", "../precious"] {
            manifest["files"][name] = json!({"existed": false, "hash": hash});
        }
    });
    scratch.ops("uninstall --yes").ok();
    assert_eq!([scratch.read("README.md"), scratch.read("../precious")], ["one\n"; 2]);
}
