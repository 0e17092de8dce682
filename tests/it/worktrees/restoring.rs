//! Worktrees that have lost their folder, their git directory, their record or their place.

use serde_json::json;

use super::{follow, isolated, prove, proven};
use crate::support::assert_has;

#[test]
fn a_deleted_folder_comes_back_with_its_work_under_a_renamed_branch() {
    for then in [":", "git worktree prune"] {
        let scratch = isolated();
        let session = proven(&scratch, "a", "a.txt");
        scratch.sh(&format!("git branch -m agent-ops/a feature && rm -r .worktrees/a && {then}")).ok();
        assert_eq!(session.expect("worktree add a", "WORKTREE_READY")["data"]["branch"], "feature");
        session.expect("worktree finish a", "WORKTREE_FINISHED");
        assert_eq!(scratch.read("a.txt"), "a");
    }
}

#[test]
fn a_worktree_whose_branch_was_deleted_does_not_pass_for_restored() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "a.txt");
    scratch.sh("rm -r .worktrees/a && git update-ref -d refs/heads/agent-ops/a").ok();
    assert_has(&session.ops("worktree add a").ok().stdout, &["was deleted", "starts anew"]);
}

#[test]
fn after_git_clean_took_the_worktrees_their_work_comes_back() {
    let scratch = isolated();
    let [a, b] = ["a", "b"].map(|name| proven(&scratch, name, &format!("{name}.txt")));
    a.at(".worktrees/a").sh("echo staged >README.md && git add .").ok();
    scratch.git("clean -ffdxq");
    a.expect("worktree add a", "WORKTREE_READY");
    assert_eq!(a.at(".worktrees/a").git("status --porcelain && cat a.txt"), "M  README.md\na");
    assert_eq!(scratch.git("status --porcelain"), "");

    scratch.sh("git clean -ffdxq && git worktree prune && rm -rf ~/.agent-ops/repositories").ok();
    follow(&b, &b.refusal("worktree add b", "WORKTREE_EXISTS"), "agent-ops worktree resume");
    assert_eq!(scratch.read(".worktrees/b/b.txt"), "b");
}

#[test]
fn resume_mends_a_worktree_that_was_pruned_while_out_of_sight() {
    for place in [".", ".worktrees/a"] {
        let scratch = isolated();
        let session = proven(&scratch, "a", "a.txt");
        let inside = session.at(".worktrees/a");
        inside.write("README.md", "unsaved");
        scratch.sh("mv .worktrees ../hidden && git worktree prune && mv ../hidden .worktrees").ok();
        follow(&session.at(place), &session.refusal("worktree finish a", "GIT_FAILED"), "agent-ops worktree resume");
        assert_eq!(inside.git("status --porcelain"), " M README.md");
        prove(&inside);
        session.expect("worktree finish a", "WORKTREE_FINISHED");
        assert_eq!(scratch.sh("cat a.txt README.md; ls -A .worktrees").stdout, "aunsaved.gitignore\n");
    }
}

#[test]
fn with_worktrees_outside_a_copy_leaves_them_alone_and_a_move_keeps_them() {
    let scratch = isolated().session("s1");
    scratch.configure(|config| config["worktree"]["root"] = json!("~/trees"));
    scratch.commit_all();
    scratch.ops("worktree add a").ok();
    scratch.create_task();
    let inside = scratch.at(scratch.home.join("trees/a"));
    inside.write("a.txt", "a");
    prove(&inside);
    scratch.sh("cp -a . ../copy").ok();
    let state = "ls -A && cat .git && cd ~/repo/.git/worktrees/a && cat gitdir agent-ops.json";
    let before = inside.sh(state).stdout;
    let copy = scratch.at("../copy");
    for command in ["resume a --force --session s2", "add a", "remove a --force", "prune"] {
        copy.session("").ops(&format!("worktree {command}"));
    }
    assert_eq!(inside.sh(state).stdout, before);

    scratch.at("..").sh("mv repo moved").ok();
    let moved = scratch.at(&scratch.home).at("moved");
    moved.ops("trust grant --yes").ok();
    moved.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(moved.read("a.txt"), "a");
}

#[test]
fn a_commit_inside_a_copied_worktree_goes_to_the_copy() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "a.txt");
    scratch.sh("cp -a . ../copy").ok();
    let inside = session.at("../copy/.worktrees/a");
    inside.write("b.txt", "b");
    inside.expect("worktree commit -m Copied", "WORKTREE_COMMITTED");
    assert_eq!(
        scratch.git("log -1 --format=%s agent-ops/a && git -C ../copy log -1 --format=%s agent-ops/a"),
        "Work\nCopied"
    );
}

#[test]
fn a_store_from_a_backup_learns_what_happened_since() {
    let scratch = isolated();
    let a = proven(&scratch, "a", "a.txt");
    scratch.sh("agent-ops worktree list && mkdir ../backup && cp .agent-ops/state/store.db* ../backup").ok();
    scratch.git("commit -q --allow-empty -m Moved");
    a.expect("worktree sync", "WORKTREE_SYNCED");
    scratch.session("b").ops("worktree add b").ok();
    scratch.sh("rm .agent-ops/state/store.db* && cp ../backup/* .agent-ops/state").ok();
    let listed = scratch.expect("worktree list", "WORKTREE_LIST")["data"]["worktrees"].take();
    assert_eq!(listed[0]["base"], scratch.git("rev-parse main"));
    assert_eq!(listed[1]["sessionId"], "b");
}
