//! What `worktree commit` takes, what it refuses, and the hooks that it runs.

use super::{follow, isolated, prove, proven};
use crate::support::{Hooked, Scratch, assert_has};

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

/// Runs a command as an agent does: the hook sees it first.
fn as_agent(inside: &Scratch, command: &str) {
    assert_eq!(inside.bash(command), Hooked::Silent);
    inside.sh(command).ok();
}

#[test]
fn a_blanket_add_makes_no_secret_or_dependency_deliberate() {
    for add in ["git add -A", "git add .", "cd web && git add .. && cd .."] {
        let scratch = isolated();
        scratch.write(".gitignore", "");
        scratch.write("named/package.json", "{}");
        scratch.write("web/package.json", "{}");
        scratch.commit_all();
        let session = proven(&scratch, "a", "a.txt");
        let inside = session.at(".worktrees/a");
        for file in [".env", "named/node_modules/y.js", "excepted.key", "web/node_modules/x/index.js"] {
            inside.write(file, "x");
        }
        inside.write(".gitignore", "!/excepted.key\n");
        as_agent(&inside, "git add named/node_modules");
        as_agent(&inside, add);
        assert_has(&inside.refusal("worktree commit -m Work", "WORKTREE_COMMIT_FAILED"), &[": .env web/node_modules."]);

        inside.git("commit -qam Work && git rm -q --cached .env");
        inside.write(".gitignore", "!/excepted.key\n/.env\n/web/node_modules\n");
        prove(&inside);
        let refusal = session.refusal("worktree finish a", "WORKTREE_DIRTY");
        assert_has(&refusal, &[": .env web/node_modules."]);
        follow(&inside, &refusal, "git reset");
        prove(&inside);
        session.expect("worktree finish a", "WORKTREE_FINISHED");
        assert_eq!(scratch.git("log --format=%s -- .env web/node_modules"), "");
        assert_eq!(scratch.git("ls-files excepted.key named/node_modules"), "excepted.key\nnamed/node_modules/y.js");
    }
}

#[test]
fn a_clone_that_gitmodules_does_not_list_is_neither_committed_nor_landed() {
    let scratch = isolated();
    scratch.git("clone -q . $HOME/library");
    let session = proven(&scratch, "a", "a.txt");
    let inside = session.at(".worktrees/a");
    inside.git("clone -q $HOME/library lib");
    assert_has(&inside.refusal("worktree commit -m Work", "WORKTREE_COMMIT_FAILED"), &["lib is", ".gitmodules"]);
    inside.git("add -A && git commit -qm Work");
    let refusal = session.refusal("worktree finish a", "WORKTREE_DIRTY");
    assert_has(&refusal, &["lib is", ".gitmodules"]);
    follow(&inside, &refusal, "git rm");
    inside.git("submodule add -q $HOME/library lib");
    prove(&inside);
    session.expect("worktree finish a", "WORKTREE_FINISHED");
}

#[test]
fn markers_from_a_stash_or_a_cherry_pick_do_not_land() {
    for conflict in [
        "echo b >README.md && git stash -q && echo c >README.md && git commit -qam C && git stash apply",
        "echo b >README.md && git commit -qam B && echo c >README.md && git commit -qam C && git cherry-pick HEAD~",
    ] {
        let scratch = isolated();
        let session = proven(&scratch, "a", "a.txt");
        let inside = session.at(".worktrees/a");
        inside.sh(&format!("{conflict}; git add -A")).ok();
        assert_has(&inside.refusal("worktree commit -m Work", "WORKTREE_COMMIT_FAILED"), &["README.md", "markers"]);
        // The reset makes the index forget the conflict.
        inside.git("commit -qm Work && git reset -q --hard");
        assert_has(&session.refusal("worktree finish a", "WORKTREE_CONFLICT"), &["README.md", "markers"]);

        inside.write(".gitattributes", "README.md conflict-marker-size=32\n");
        prove(&inside);
        session.expect("worktree finish a", "WORKTREE_FINISHED");
    }
}

#[test]
fn markers_that_were_written_on_purpose_land() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "a.txt");
    let inside = session.at(".worktrees/a");
    let fixture = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> feature\n";
    inside.write("tests/conflicted.txt", fixture);
    inside.write("README.md", format!("{}\n{fixture}", inside.read("README.md")));
    prove(&inside);
    session.expect("worktree finish a", "WORKTREE_FINISHED");
}
