//! What `worktree commit` takes, what it refuses, and the hooks that it runs.

use super::{follow, isolated, prove, proven};
use crate::support::assert_has;

#[test]
fn a_new_secret_or_dependency_folder_is_refused_until_it_is_ignored_or_staged() {
    let scratch = isolated().session("s1");
    scratch.write(".gitignore", "");
    for file in ["vendor/modules.txt", "go.mod", "web/package.json"] {
        scratch.write(file, "");
    }
    scratch.commit_all();
    scratch.ops("worktree add a").ok();
    let inside = scratch.at(".worktrees/a");
    for file in [".env", ".env.example", "web/node_modules/x/index.js", "web/app.js", "tests/test.key", "vendor/new.go"]
    {
        inside.write(file, "x");
    }
    let refusal = inside.refusal("worktree commit -m Work", "WORKTREE_COMMIT_FAILED");
    let lines: Vec<_> = refusal.lines().filter(|line| line.starts_with('/')).collect();
    assert_eq!(lines, ["/.env", "/tests/test.key", "/web/node_modules"]);
    inside.git("add tests/test.key");
    inside.write(".gitignore", lines.join("\n"));
    inside.expect("worktree commit -m Work", "WORKTREE_COMMITTED");
    assert_eq!(
        inside.git("diff --name-only HEAD~"),
        ".env.example\n.gitignore\ntests/test.key\nvendor/new.go\nweb/app.js"
    );
}

#[test]
fn no_attribute_hides_conflict_markers() {
    for attribute in ["-diff", "conflict-marker-size=12"] {
        let scratch = isolated();
        scratch.write(".gitattributes", format!("README.md {attribute}\n"));
        scratch.commit_all();
        let session = proven(&scratch, "a", "README.md");
        let inside = session.at(".worktrees/a");
        scratch.sh("echo theirs >README.md && git commit -qam Theirs").ok();
        inside.sh("git merge main; git add README.md").ok();
        assert_has(&inside.refusal("worktree commit -m Merge", "WORKTREE_COMMIT_FAILED"), &["conflict markers"]);
        inside.git("commit -qm Merge");
        assert_has(&session.refusal("worktree finish a", "WORKTREE_CONFLICT"), &["conflict markers"]);
    }
}

#[test]
fn hooks_that_git_does_not_carry_run_in_a_worktree() {
    for (folder, runs_for_git) in [(".husky/_", true), ("untracked-hooks", false), (".git/hooks", false)] {
        let scratch = isolated().session("s1");
        scratch.write(".husky/_/.gitignore", "*\n");
        scratch.write_script(&format!("{folder}/pre-commit"), "echo lint says no; exit 1");
        scratch.git(&format!("config core.hooksPath {folder}"));
        scratch.ops("worktree add a").ok();
        let inside = scratch.at(".worktrees/a");
        inside.write("README.md", "two");
        assert_has(&inside.refusal("worktree commit -m Work", "WORKTREE_COMMIT_FAILED"), &["lint says no"]);
        assert!(!runs_for_git || inside.sh("git commit -am Work").stderr.contains("lint says no"));
        assert!(scratch.expect("worktree remove a --force", "WORKTREE_REMOVED")["data"]["saved"].is_null());
    }
}

#[test]
fn work_outside_a_sparse_checkouts_folders_is_committed_verified_and_landed() {
    let scratch = isolated();
    scratch.write("Makefile", "test:\n\t@test -e docs/new.md\n");
    scratch.commit_all();
    scratch.git("sparse-checkout init --cone && git sparse-checkout set src .agent-ops .claude .codex");
    let session = proven(&scratch, "a", "docs/new.md");
    scratch.git("commit -q --allow-empty -m Moved");
    session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(scratch.git("show main:docs/new.md main:docs/guide.md"), "aone");

    let session = proven(&scratch, "b", "docs/new.md");
    let inside = session.at(".worktrees/b");
    inside.git("sparse-checkout init --cone && git sparse-checkout set src");
    follow(&inside, &session.refusal("worktree finish b", "WORKTREE_DIRTY"), "git sparse-checkout");
    inside.write("b.txt", "b");
    prove(&inside);
    session.expect("worktree finish b", "WORKTREE_FINISHED");
}
