//! Pushing to a real bare remote that is not GitHub, and noticing what was merged there.

use serde_json::json;

use super::{follow, isolated, names, prove, proven};
use crate::support::{Scratch, assert_has};

pub(super) const FINISH: &str = "worktree finish a";
pub(super) const PUSHED: &str = "WORKTREE_PUSHED";
/// Named after the task, whose title is "Change".
pub(super) const BRANCH: &str = "agent-ops/change";

pub(super) fn team() -> Scratch {
    Scratch::installed("--landing pull-request").shared()
}

/// The teammate changes a branch of the remote.
#[track_caller]
pub(super) fn mate(scratch: &Scratch, branch: &str, script: &str) {
    let start = format!("git fetch -q && git checkout -q --detach origin/{branch}");
    scratch.at("../mate").sh(&format!("{start} && {script} && git push -qf origin HEAD:refs/heads/{branch}")).ok();
}

pub(super) fn commit(file: &str) -> String {
    format!("echo theirs >>{file} && git add -A && git commit -qm Theirs")
}

fn remote(scratch: &Scratch, command: &str) -> String {
    scratch.at("../origin.git").git(command)
}

#[test]
fn the_work_starts_from_the_remote_and_only_its_branch_goes_there() {
    let person = team();
    person.sh("echo private >private.txt && git add -A && git commit -qm Private && git tag -am T t main~").ok();
    person.git("config push.followTags true");
    let local = person.git("rev-parse main");
    mate(
        &person,
        "main",
        &format!("mkdir .github && echo Checklist >.github/PULL_REQUEST_TEMPLATE.md && {}", commit("one")),
    );
    let session = proven(&person, "a", "a.txt");
    assert!(session.path(".worktrees/a/one").exists());

    mate(&person, "main", &commit("two"));
    let data = session.expect(FINISH, PUSHED)["data"].take();
    assert_eq!(remote(&person, "for-each-ref --format='%(refname)'"), format!("refs/heads/{BRANCH}\nrefs/heads/main"));
    assert_eq!(remote(&person, &format!("diff --name-only main {BRANCH}")), "a.txt");
    assert_eq!(person.git("rev-parse main"), local);
    let run_on = format!("Run on {}", remote(&person, &format!("rev-parse {BRANCH}")));
    let body = person.read(data["bodyFile"].as_str().unwrap());
    assert!(body.starts_with("Checklist\n"), "{body}");
    assert_has(&body, &["- `It works`", &run_on, "`make test` passed", "No model has reviewed it."]);
    assert_eq!(person.git("status --porcelain"), "");

    // Another task of the same title takes no branch that is there.
    assert_eq!(
        proven(&person, "b", "b.txt").expect("worktree finish b", PUSHED)["data"]["branch"],
        "agent-ops/change-2"
    );
}

#[test]
fn a_pushed_branch_is_merged_into_and_nobodys_commits_are_overwritten() {
    let person = team();
    let session = proven(&person, "a", "a.txt");
    let inside = session.at(".worktrees/a");
    session.expect(FINISH, PUSHED);
    mate(&person, BRANCH, &commit("suggestion"));
    let theirs = remote(&person, &format!("rev-parse {BRANCH}"));
    mate(&person, "main", &commit("one"));
    inside.write("b.txt", "more");
    prove(&inside);
    session.expect(FINISH, PUSHED);
    remote(&person, &format!("merge-base --is-ancestor {theirs} {BRANCH}"));
    assert_eq!(remote(&person, &format!("diff --name-only main {BRANCH}")), "a.txt\nb.txt\nsuggestion");

    mate(&person, BRANCH, &commit("broken"));
    session.refusal(FINISH, "WORKTREE_TASK_INCOMPLETE");
    inside.sh("rm broken && echo ours >b.txt").ok();
    prove(&inside);
    mate(&person, BRANCH, &commit("b.txt"));
    session.refusal(FINISH, "WORKTREE_CONFLICT");
    session.refusal("worktree sync", "WORKTREE_CONFLICT");
    inside.write("b.txt", "both");
    prove(&inside);
    session.expect(FINISH, PUSHED);
    assert_eq!(remote(&person, &format!("show {BRANCH}:b.txt")), "both");
}

#[test]
fn a_rewrite_on_either_side_is_not_undone() {
    let person = team();
    let session = proven(&person, "a", "a.txt");
    let inside = session.at(".worktrees/a");
    session.expect(FINISH, PUSHED);
    inside.git("mv a.txt b.txt && git commit -q --amend -m Amended");
    follow(&inside, &session.refusal(FINISH, "WORKTREE_PUSH_FAILED"), "git reset");
    prove(&inside);
    session.expect(FINISH, PUSHED);

    mate(&person, BRANCH, "git mv b.txt c.txt && git commit -q --amend -m Theirs");
    follow(&inside, &session.refusal(FINISH, "WORKTREE_PUSH_FAILED"), "git rebase");
    inside.ops("verify").ok();
    session.expect(FINISH, PUSHED);
    assert_eq!(remote(&person, &format!("diff --name-only main {BRANCH}")), "c.txt");
}

#[test]
fn no_trust_no_network_and_a_refused_push_each_lose_nothing() {
    let person = isolated().shared();
    let session = proven(&person, "a", "a.txt");
    person.edit_json(".agent-ops/config.json", |config| config["worktree"]["landing"] = json!("pull-request"));
    session.refusal(FINISH, "TRUST_REQUIRED");
    assert_has(&person.ops("trust grant --yes").ok().stdout, &["git push"]);

    person.sh("mv ../origin.git ../away.git").ok();
    session.refusal(FINISH, "REMOTE_UNAVAILABLE");
    session.expect("worktree add offline", "WORKTREE_READY");
    person.sh("mv ../away.git ../origin.git").ok();
    person.write_script("../origin.git/hooks/pre-receive", "echo Not today; exit 1");
    assert_has(&session.refusal(FINISH, "WORKTREE_PUSH_FAILED"), &["Not today", FINISH]);
    person.write_script("../origin.git/hooks/pre-receive", "true");
    assert_eq!(session.expect(FINISH, PUSHED)["data"]["branch"], BRANCH);
}

#[test]
fn a_persons_commits_and_copied_changes_go_out_only_with_their_confirmation() {
    let person = team();
    person.sh("echo private >private.txt && git add -A && git commit -qm Private && echo draft >draft.txt").ok();
    let picker = proven(&person, "a", "a.txt");
    picker.at(".worktrees/a").sh("git cherry-pick main && agent-ops verify").ok();
    assert_has(&picker.ops(FINISH).ok().stdout, &["waits for approval", "never pushed", "Private"]);

    let copier = person.session("b");
    copier.sh("agent-ops worktree add b --with-changes").ok();
    copier.create_task();
    prove(&copier.at(".worktrees/b"));
    for _ in 0..2 {
        assert_has(&copier.ops("worktree finish b").ok().stdout, &["Private", "copied from the main checkout"]);
    }
    assert_eq!(remote(&person, "branch"), "* main");
    person.expect("worktree approve b --yes", PUSHED);
    assert_eq!(remote(&person, &format!("diff --name-only main {BRANCH}")), "draft.txt\nprivate.txt");
    copier.expect("worktree finish b", PUSHED);
    assert_eq!(person.git("status --porcelain"), "?? draft.txt");
}

#[test]
fn work_that_is_merged_in_any_way_shows_as_landed_and_is_pruned() {
    for merge in ["merge -q --squash $b && git commit -qm Squashed", "cherry-pick HEAD..$b", "merge -q --no-ff -m M $b"]
    {
        let person = team();
        let session = proven(&person, "a", "a.txt");
        session.write(".worktrees/a/b.txt", "more\n");
        prove(&session.at(".worktrees/a"));
        session.expect(FINISH, PUSHED);
        person.sh("touch -d yesterday .agent-ops/state/sessions/*").ok();
        assert_has(&person.ops("worktree prune").ok().stdout, &["waits to be merged"]);
        assert!(!person.ops("status").ok().stdout.contains("blocked"));

        let merged = format!("{} && b=origin/{BRANCH} && git {merge} && {}", commit("one"), commit("b.txt"));
        mate(&person, "main", &format!("{merged} && git push -q origin :{BRANCH}"));
        person.git("fetch -q --prune");
        assert_has(&session.ops("task status").ok().stdout, &["task-1 (landed)", "worktree prune"]);
        assert_has(&person.ops("status").ok().stdout, &["done", "has landed on main"]);
        person.ops("worktree prune").ok();
        assert_eq!((names(&person).len(), person.git("branch")), (0, "* main".into()), "{merge}");
        assert_has(&person.ops("task status --task task-1").ok().stdout, &["(complete)"]);
    }
}

#[test]
fn work_after_the_merge_is_kept_and_gets_a_request_of_its_own() {
    let person = team();
    let session = proven(&person, "a", "a.txt");
    session.expect(FINISH, PUSHED);
    mate(&person, "main", &format!("git merge -q --squash origin/{BRANCH} && git commit -qm Squashed"));
    session.expect("task create --title Later --criterion a --criterion b", "TASK_CREATED");
    session.write(".worktrees/a/a.txt", "later");
    prove(&session.at(".worktrees/a"));
    person.sh("touch -d yesterday .agent-ops/state/sessions/* && agent-ops worktree prune").ok();
    session.expect(FINISH, PUSHED);
    assert_eq!(remote(&person, "log --format=%s main..agent-ops/later"), "More");
}

#[test]
fn a_squash_by_hand_counts_only_if_it_has_all_of_proven_work() {
    let person = isolated();
    let sessions =
        [("whole", "a.txt"), ("part", "b.txt"), ("unproven", "c.txt")].map(|(name, file)| proven(&person, name, file));
    sessions[2].at(".worktrees/unproven").sh("echo more >c.txt && git commit -qam More").ok();
    let idle = person.session("idle");
    idle.sh("agent-ops worktree add idle").ok();
    idle.create_task();
    for name in ["whole", "part", "unproven"] {
        person.git(&format!("merge -q --squash agent-ops/{name} && git commit -qm Squashed"));
    }
    sessions[1].write(".worktrees/part/d.txt", "more");
    prove(&sessions[1].at(".worktrees/part"));
    idle.at(".worktrees/idle").sh("git merge -q main && agent-ops verify").ok();
    person.ops("worktree prune").ok();
    assert_eq!(names(&person), ["idle", "part", "unproven"]);
}

#[test]
fn a_branch_is_carried_on_but_a_shared_one_is_never_pushed_to() {
    let person = team();
    mate(&person, "main", "git push -q origin HEAD:refs/heads/feature HEAD:refs/heads/develop");
    mate(&person, "feature", &commit("feature.txt"));
    for (name, from, branch, target) in [
        ("a", "feature", "feature", "main"),
        ("b", "origin/develop", BRANCH, "develop"),
        ("c", "main", "agent-ops/change-2", "main"),
    ] {
        person.session(name).expect(&format!("worktree add {name} --from {from}"), "WORKTREE_READY");
        let data = proven(&person, name, "a.txt").expect(&format!("worktree finish {name}"), PUSHED)["data"].take();
        assert_eq!([&data["branch"], &data["target"]], [branch, target]);
    }
    assert_eq!(remote(&person, "log --format=%s main..feature"), "Work\nTheirs");
    assert_has(&person.refusal("worktree add again --from feature", "WORKTREE_EXISTS"), &["worktree resume a"]);
}
