//! Projects whose tests need the worktrees to lie outside the repository.

use serde_json::json;

use super::worktree;
use crate::support::{Scratch, assert_has};

const CONFIG: &str = ".agent-ops/config.json";
const INIT: &str = "init --yes --harness claude,codex --worktree auto";
const JEST: &str = r#"{"scripts": {"test": "jest"}}"#;

#[test]
fn init_picks_a_root_outside_only_where_the_tests_need_it() {
    let outside = json!("../{repo}.worktrees");
    for (files, root) in [
        (&[("package.json", JEST)][..], &outside),
        (&[("package.json", r#"{"devDependencies": {"vitest": "3"}}"#)], &outside),
        (&[("go.work", "use ."), (".gitignore", "go.work")], &outside),
        (&[("crates/a/Cargo.toml", r#"dep = { path = "../../../dep" }"#), ("../dep/x", "")], &outside),
        (&[("go.work", "use .")], &json!(null)),
        (&[("crates/a/Cargo.toml", r#"docs = { path = "../../docs" }"#)], &json!(null)),
        (&[("package.json", r#"{"scripts": {"test": "mocha"}}"#)], &json!(null)),
    ] {
        let scratch = Scratch::new();
        for (name, content) in files {
            scratch.write(name, content);
        }
        scratch.ops(INIT).ok();
        assert_eq!(&scratch.json(CONFIG)["worktree"]["root"], root, "{files:?}");
    }
}

#[test]
fn a_node_project_with_no_setup_gets_worktrees_that_cannot_reach_the_main_checkouts_packages() {
    for (manager, lock_files) in
        [("npm", &["package-lock.json", "yarn.lock"][..]), ("yarn", &[]), ("bun", &[]), ("npm", &["uv.lock"])]
    {
        let scratch = Scratch::new();
        let package =
            json!({"packageManager": manager, "scripts": {"test": "mocha"}, "devDependencies": {"mocha": "11"}});
        scratch.write("package.json", package.to_string());
        for name in lock_files {
            scratch.write(name, "");
        }
        assert_has(&scratch.ops(INIT).ok().stdout, &["the main checkout's node_modules"]);
        assert_eq!(scratch.json(CONFIG)["worktree"]["root"], "../{repo}.worktrees", "{manager} {lock_files:?}");
    }
}

#[test]
fn a_node_project_with_a_setup_keeps_its_worktrees_inside() {
    let scratch = Scratch::new();
    scratch.write("package.json", r#"{"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "11"}}"#);
    scratch.write("yarn.lock", "");
    scratch.ops(INIT).ok();
    assert!(scratch.json(CONFIG)["worktree"]["root"].is_null());

    // With two lock files discovery would propose no setup, but the config has one.
    scratch.write("package-lock.json", "");
    assert!(!scratch.ops("update --yes").ok().stdout.contains("node_modules"));
    assert!(scratch.json(CONFIG)["worktree"]["root"].is_null());
}

#[test]
fn each_clone_gets_its_own_root_and_sandbox_entries_and_git_holds_none_of_them() {
    let scratch = Scratch::new();
    scratch.write("package.json", JEST);
    scratch.write("../.codex/config.toml", "[sandbox_workspace_write]\nwritable_roots = ['/opt/cache']\n");
    scratch.ops(INIT).ok();
    scratch.commit_all();
    assert_eq!(scratch.sh(&format!("git grep -F {}", scratch.home.display())).stdout, "");

    scratch.git("clone -q . ../shop");
    let clone = scratch.at(scratch.home.join("shop"));
    clone.ops("init --yes").ok();
    assert_eq!(clone.git("status --porcelain"), "");
    let root = scratch.home.join("shop.worktrees");
    assert_eq!(worktree(&clone, "login").dir, root.join("login"));
    let settings = clone.json(".claude/settings.local.json");
    assert_eq!(settings["permissions"]["additionalDirectories"], json!([root]));
    assert_eq!(settings["sandbox"]["filesystem"]["allowWrite"][1], json!(root));
    assert_has(&clone.read(".codex/config.toml"), &[&format!("writable_roots = {}", json!(["/opt/cache", root]))]);

    scratch.ops("uninstall --yes").ok();
    assert!(!scratch.path(".codex").exists() && !scratch.path(".claude").exists());
}

#[test]
fn a_codex_config_that_cannot_take_the_entry_is_left_alone_and_the_way_is_named() {
    for (content, is_tracked) in
        [("model = 'x'\n", true), ("[sandbox_workspace_write]\nnetwork_access = true\n", false)]
    {
        let scratch = Scratch::new();
        scratch.write("package.json", JEST);
        scratch.write(".codex/config.toml", content);
        if is_tracked {
            scratch.commit_all();
        }
        assert_has(&scratch.ops(INIT).ok().stdout, &["--add-dir", "repo.worktrees"]);
        assert_eq!(scratch.read(".codex/config.toml"), content);
    }
}

#[test]
fn update_moves_the_root_once_no_worktree_is_left_inside_and_keeps_a_chosen_one() {
    let scratch = Scratch::installed("--worktree auto");
    worktree(&scratch, "old");
    scratch.write("package.json", r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "30"}}"#);
    assert_has(&scratch.ops("update --yes").ok().stdout, &["when they have gone"]);
    assert!(scratch.json(CONFIG)["worktree"]["root"].is_null());
    scratch.sh("agent-ops worktree remove old && agent-ops update --yes").ok();
    let chosen = scratch.json(CONFIG)["worktree"].take();
    assert_eq!(chosen["root"], "../{repo}.worktrees");
    assert_eq!(chosen["setup"], json!([{"command": "npm", "args": ["install", "--no-package-lock"]}]));

    scratch.configure(|config| config["worktree"]["root"] = ".worktrees".into());
    scratch.ops("update --yes").ok();
    assert_eq!(scratch.json(CONFIG)["worktree"]["root"], ".worktrees");
    assert!(!scratch.path(".codex/config.toml").exists());
}

#[test]
fn a_dependency_beside_the_repository_is_found_from_a_worktree() {
    for (dependency, was_there_at_init) in [("../dep", true), ("../../dep", true), ("../dep", false)] {
        let scratch = Scratch::new();
        scratch.write("Makefile", format!("test:\n\tcat {dependency}/lib\n"));
        if was_there_at_init {
            scratch.write(&format!("{dependency}/lib"), "");
        }
        scratch.ops(INIT).ok();
        scratch.commit_all();
        scratch.write(&format!("{dependency}/lib"), "");
        worktree(&scratch, "login").expect("verify", "VERIFY_PASSED");
        scratch.ops("worktree remove login").ok();
        assert!(scratch.path(&format!("{dependency}/lib")).exists());
        assert_eq!(scratch.git("status --porcelain"), "");
    }
}
