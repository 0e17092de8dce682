use serde_json::json;

use super::{Judge, assert_verdicts, labelled};
use crate::support::{Hooked, Scratch};

#[test]
fn every_rule_has_examples_and_they_hold() {
    let judge = Judge::new();
    let failures = judge.rules.faulty_examples(&judge.scratch.repo, &judge.scratch.home);
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn no_rule_advises_what_another_refuses() {
    let judge = Judge::new();
    let alternatives = judge.rules.alternatives().into_iter();
    let advised: Vec<_> = alternatives.flat_map(|text| text.split('`').skip(1).step_by(2)).collect();
    assert!(advised.len() > 10);
    judge.assert_all(agent_ops::testing::Verdict::Pass, &advised);
}

#[test]
fn the_labelled_commands_get_their_labels() {
    let judge = Judge::new();
    let wrong: Vec<_> = labelled().into_iter().filter(|(command, stopped)| judge.stops(command) != *stopped).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// A line marked `differs` is a known miss or false alarm, so mending one fails this test too.
#[test]
fn further_commands_get_their_labels_except_where_marked() {
    let judge = Judge::new();
    let cases = include_str!("../../data/more-commands.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let agrees =
        |case: &serde_json::Value| judge.stops(case["command"].as_str().unwrap()) == (case["expect"] == "deny");
    let wrong: Vec<_> = cases.filter(|case| agrees(case) == (case["differs"] == true)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_refusal_gives_the_rule_the_reason_and_a_safe_alternative() {
    let scratch = Scratch::installed("").dirty();
    let refusal = scratch.bash("cargo test || git reset --hard").denies(&[
        "destructive-reset",
        "`git reset --hard`",
        "uncommitted",
        "git stash push",
    ]);
    assert!(refusal.starts_with("POLICY_DENIED: "));
    assert_eq!(scratch.bash("echo \"git reset --hard\""), Hooked::Silent);
    scratch.tool("Monitor", json!({"command": "git reset --hard"})).denies(&["destructive-reset"]);
}

#[test]
fn where_a_harness_cannot_ask_it_refuses_and_says_how_a_person_allows_it() {
    let scratch = Scratch::installed("");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "rm -rf \"$DIR\""}});
    scratch.hook("claude", "PreToolUse", call.clone()).asks(&["destructive-ambiguous-target"]);
    scratch.hook("codex", "PreToolUse", call).denies(&["destructive-ambiguous-target", "agent-ops allow-once"]);
}

#[test]
fn file_tools_are_judged_too() {
    let scratch = Scratch::installed("").dirty();
    std::os::unix::fs::symlink(".env", scratch.path("innocent.txt")).unwrap();
    let write =
        |name: &str, content: &str| scratch.tool("Write", json!({"file_path": scratch.path(name), "content": content}));
    let token = format!("gh{}_Zq8Lm3Xv7Tb2Kc9Wd4Rf6Hg1Js5Np0Ya8Ue3", 'p');

    for secret in [".env", "innocent.txt", "../.ssh/id_ed25519"] {
        scratch.tool("Read", json!({"file_path": scratch.path(secret)})).denies(&["secret-read"]);
    }
    scratch.tool("Grep", json!({"pattern": ".", "path": scratch.path("../.aws")})).denies(&["secret-read"]);
    assert_eq!(
        [scratch.tool("Grep", json!({"pattern": "."})), write(".env.example", "KEY=")],
        [Hooked::Silent, Hooked::Silent]
    );
    assert!(!write("src/key.rs", &token).denies(&["secret-credential"]).contains(&token));
    scratch
        .tool("apply_patch", json!({"command": format!("*** Add File: a\n+{token}\n")}))
        .denies(&["secret-credential"]);
    assert_eq!(
        scratch.tool("apply_patch", json!({"command": format!("*** Update File: a\n-{token}\n")})),
        Hooked::Silent
    );

    for own in [
        ".agent-ops/config.json",
        ".agent-ops/policies/new.toml",
        ".claude/settings.json",
        ".codex/hooks.json",
        "../.codex/config.toml",
    ] {
        write(own, "{}").asks(&["guard-config"]);
    }
    for state in [".agent-ops/state/store.db", "../.agent-ops/trust/x.json"] {
        write(state, "{}").denies(&["guard-state"]);
    }
    write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#).denies(&["guard-disable"]);
}

#[test]
fn a_repository_in_a_temporary_folder_is_not_temporary() {
    let scratch = Scratch::installed("").dirty().with("HOME", "/nonexistent");
    scratch.bash("rm -rf src").denies(&["destructive-uncommitted-delete"]);
    scratch.bash("rm -rf ..").denies(&["destructive-broad-delete"]);
    assert_eq!(scratch.bash("rm -rf ../sibling"), Hooked::Silent);
}

#[test]
fn an_ordinary_call_starts_no_child() {
    let scratch = Scratch::installed("--worktree auto --completion-gate").start("s1");
    scratch.ops("worktree add mine").ok();
    scratch.write_script("../bin/git", "touch \"$HOME/git-ran\"");
    let watched =
        scratch.with("PATH", format!("{}:/usr/bin:/bin", scratch.path("../bin").display())).at(".worktrees/mine");
    assert_eq!(watched.write_tool("src/lib.rs"), Hooked::Silent);
    assert_eq!(
        watched.bash("git status && cat src/lib.rs > /tmp/x; mv docs/guide.md old; echo x >> README.md"),
        Hooked::Silent
    );
    assert!(!scratch.path("../git-ran").exists());
    watched.bash("rm -r docs");
    assert!(scratch.path("../git-ran").exists());
}

#[test]
fn skipping_a_signature_is_stopped_where_signing_is_on() {
    let scratch = Scratch::installed("");
    let unsigned = [
        "git commit --no-gpg-sign -m x",
        "git -c commit.gpgSign=false commit -m x",
        "git rebase --no-gpg-sign main",
        "git config commit.gpgsign false",
        "git config --global --unset commit.gpgsign",
        "git tag --no-sign v1",
    ];
    assert_verdicts(&scratch, &[], &unsigned);
    scratch.git("config --global commit.gpgsign yes && git config tag.gpgsign true");
    let elsewhere = "git init /tmp/not-there && git -C /tmp/not-there commit --no-gpg-sign -m x";
    assert_verdicts(&scratch, &unsigned, &["git commit -m --no-gpg-sign", "git config commit.gpgsign", elsewhere]);
    scratch.bash(unsigned[0]).denies(&["bypass-hooks", "signature"]);
}

#[test]
fn git_says_whether_a_name_is_a_revision_or_a_path() {
    let scratch = Scratch::installed("").dirty();
    assert_verdicts(&scratch, &["git checkout src"], &[]);
    scratch.git("tag src && git branch docs");
    assert_verdicts(&scratch, &["git checkout -- src"], &["git checkout src", "git checkout docs"]);
}

#[test]
fn backups_and_rescued_files_can_be_read_but_not_changed() {
    let scratch = Scratch::installed("");
    let kept = "~/.agent-ops/repositories/repo-1a2b";
    for command in ["rm K/store.db", "rm -r K", "echo x > K/rescued/a/build/gen.py", "rm K/rescued/a/.agent-ops/out/x"]
    {
        scratch.bash(&command.replace('K', kept)).denies(&["guard-state"]);
    }
    for command in ["ls K", "cat K/rescued/a/gen.py", "cp -r K/rescued/a/tools .", "cp K/rescued/a/.env ."] {
        assert_eq!(scratch.bash(&command.replace('K', kept)), Hooked::Silent, "{command}");
    }
}

#[test]
fn a_set_in_a_pattern_matches_what_a_shell_would() {
    let scratch = Scratch::installed("");
    let rule = "[[rule]]\nid = 'own'\nverdict = 'deny'\nreason = 'No.'\nalternative = 'None.'\n";
    let operands = "['a[a-z]', 'b[a-]', 'c[]x]', 'd[[:digit:]]', 'e[!a-c-e]']";
    scratch
        .write(".agent-ops/policies/own.toml", format!("{rule}match = [{{ command = 'x', operands = {operands} }}]"));
    assert_verdicts(&scratch, &["x am", "x b-", "x 'c]'", "x d7", "x ed"], &["x a-", "x bb", "x dd", "x e-"]);
}

#[test]
fn a_new_container_is_judged_by_what_it_does_to_mounted_folders() {
    assert_verdicts(
        &Scratch::installed("").dirty(),
        &[
            "docker run --rm -it -v $PWD:/w -w /w alpine sh -c 'rm -rf src'",
            "docker run -v .:/w -w /w --entrypoint git alpine reset --hard",
            "podman run --mount type=bind,src=.,dst=/w,readonly alpine cat /w/.env",
        ],
        &[
            "docker run --rm alpine rm -rf /usr",
            "docker run -v $PWD:/w alpine git reset --hard",
            "docker run -v $PWD:/w:ro alpine rm -rf /w/src",
            "docker run -v cache:/w alpine rm -rf /w/src",
            "docker run -v $PWD:/w -v /tmp/x:/w/src alpine rm -rf /w/src/a /w/target",
        ],
    );
}
