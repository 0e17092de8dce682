//! What a new worktree needs, and what `list` and `doctor` say about them.

use serde_json::json;

use super::{isolated, names, proven};
use crate::support::{Scratch, assert_has};

#[test]
fn slots_are_distinct_stable_reused_and_reach_setup_and_verifiers() {
    let scratch = isolated().session("s1");
    scratch.configure(|config| {
        config["worktree"]["setup"] = json!([{"command": "sh", "args": ["-c", "echo $AGENT_OPS_SLOT >.env"]}]);
        config["verification"]["commands"] =
            json!([{"id": "slot", "command": "sh", "args": ["-c", "test $AGENT_OPS_SLOT = $(cat .env)"]}]);
    });
    let add = |name: &str| scratch.expect(&format!("worktree add {name}"), "WORKTREE_READY")["data"]["slot"].take();
    assert_eq!(["a", "b", "c"].map(add), [1, 2, 3]);
    scratch.ops("worktree remove a").ok();
    assert_eq!(["d", "e", "b"].map(add), [1, 4, 2]);
    assert_eq!(scratch.read(".worktrees/e/.env"), "4\n");
    scratch.at(".worktrees/e").expect("verify", "VERIFY_PASSED");
    scratch.at(".worktrees/e").refusal("worktree add f", "WORKTREE_NESTED");
}

#[test]
fn a_missing_filter_program_leaves_nothing_half_made() {
    let scratch = isolated();
    scratch.write(".gitattributes", "*.md filter=large\n");
    scratch.commit_all();
    scratch.write_script("../smudge", "test \"$GIT_LFS_SKIP_SMUDGE\" && exec cat; exec not-installed");
    scratch.git("config filter.large.smudge ~/smudge && git config filter.large.clean cat && git config filter.large.required true");
    assert_has(&scratch.refusal("worktree add a", "GIT_FAILED"), &["not-installed"]);
    assert_eq!(
        (names(&scratch).len(), scratch.git("branch && git worktree list | wc -l").replace(' ', "")),
        (0, "*main\n1".into())
    );
    scratch.with("GIT_LFS_SKIP_SMUDGE", "1").expect("worktree add a", "WORKTREE_READY");
}

#[test]
fn a_bare_repository_works_from_its_checkouts_and_says_where_it_looked() {
    let source = isolated();
    source.sh("git clone -q --bare . ../p/.bare && cd ../p && echo 'gitdir: .bare' >.git && git worktree add -q main -b feature").ok();
    assert_has(&source.at("../p").refusal("worktree list", "NOT_INSTALLED"), &["/p/.agent-ops/config.json"]);
    let main = source.at("../p/main");
    main.ops("trust grant --yes").ok();
    let session = proven(&main, "a", "a.txt");
    session.at(".worktrees/a").refusal("worktree add b", "WORKTREE_NESTED");
    main.session("other").write_tool(".worktrees/a/x").denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
    session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(main.git("show feature:a.txt"), "a");
}

#[test]
fn list_shows_who_does_what_and_where_they_meet() {
    let scratch = isolated();
    proven(&scratch, "a", "README.md");
    scratch.session("b").ops("worktree add b").ok();
    scratch.write(".worktrees/b/README.md", "b");
    scratch.write(".worktrees/b/own.txt", "b");
    scratch.git("commit -q --allow-empty -m Moved");
    let shown = scratch.ops("worktree list").ok().stdout.replace(scratch.repo.to_str().unwrap(), "REPO");
    insta::assert_snapshot!(shown);
}

#[test]
fn doctor_warns_of_borrowed_dependencies_and_of_runners_that_find_worktrees() {
    let scratch = Scratch::new();
    scratch.write("package.json", r#"{"devDependencies": {"vitest": "3"}}"#);
    scratch.write("node_modules/x/index.js", "");
    scratch.ops("init --yes --harness claude --worktree auto").ok();
    scratch.configure(|config| config["worktree"]["root"] = ".worktrees".into());
    scratch.commit_all();
    scratch.ops("worktree add a").ok();
    let warnings = || scratch.ops("doctor").stdout;
    assert_has(&warnings(), &["`a` has no node_modules", "worktree.setup", "test.exclude", "worktree.root"]);
    scratch.write(".worktrees/a/node_modules/x/index.js", "");
    scratch.write("vitest.config.js", "export default {test: {exclude: ['.worktrees/**']}}");
    assert!(!warnings().contains("node_modules") && !warnings().contains("test.exclude"));
}

#[test]
fn a_store_and_a_worktree_of_the_first_release_open_whole() {
    let scratch = isolated().session("s1");
    scratch.git("worktree add -q .worktrees/old -b agent-ops/old");
    let (path, base) = (scratch.path(".worktrees/old"), scratch.git("rev-parse HEAD"));
    let record = json!({"name": "old", "path": path, "branch": "agent-ops/old", "target": "main", "base": base, "sessionId": "s1", "ready": true});
    scratch.write(".git/worktrees/old/agent-ops.json", record.to_string());
    for ignored in [".worktrees", ".agent-ops/state"] {
        scratch.write(&format!("{ignored}/.gitignore"), "*\n");
    }
    drop(std::fs::remove_file(scratch.path(".agent-ops/state/store.db")));
    let rows = format!(
        r#"PRAGMA user_version = 1;
        INSERT INTO worktrees VALUES ('old', CAST('{0}' AS BLOB), 'agent-ops/old', 'main', '{base}', 's1', 1, 1);
        INSERT INTO tasks (id, title, criteria, status, base, checkout, worktree, created_at)
            VALUES ('task-1', 'Old', '[{{"id": "c1", "description": "It holds"}}]', 'active', '{base}', CAST('{0}' AS BLOB), 'old', 1);
        INSERT INTO attachments VALUES ('s1', 'task-1');"#,
        path.display()
    );
    let store = rusqlite::Connection::open(scratch.path(".agent-ops/state/store.db")).unwrap();
    store.execute_batch(&[include_str!("../../../src/store/migrations/001.sql"), &rows].concat()).unwrap();

    assert_eq!(scratch.write_tool(".worktrees/old/new.txt"), crate::support::Hooked::Silent);
    assert_eq!(scratch.expect("worktree add old", "WORKTREE_READY")["data"]["slot"], 1);
    scratch.at(path).sh("touch new.txt && agent-ops worktree commit -m New && agent-ops verify").ok();
    assert_eq!(scratch.expect("worktree finish old", "WORKTREE_FINISHED")["data"]["taskIds"], json!(["task-1"]));
}
