//! Conflicts, reviews, kills and crowds at `worktree finish`.

use serde_json::json;

use super::{RESCUES, isolated, names, proven};
use crate::support::reviewer::passing;
use crate::support::{Scratch, assert_has};

#[test]
fn a_conflict_shows_the_other_sides_intent_and_its_resolution_needs_fresh_proof() {
    let scratch = isolated();
    let [a, b, unrelated] =
        [("a", "README.md"), ("b", "README.md"), ("c", "c.txt")].map(|(name, file)| proven(&scratch, name, file));
    a.ops("task create --parent task-1 --title 'Say hello' --criterion 'It says hello' --criterion Politely").ok();
    unrelated.ops("task create --title Unrelated --criterion x --criterion y").ok();
    a.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_has(
        &scratch.git("notes --ref agent-ops show main"),
        &["Say hello", "\"parentTaskId\": \"task-1\"", "It says hello"],
    );
    unrelated.expect("worktree finish c", "WORKTREE_FINISHED");

    let conflict = b.refusal("worktree finish b", "WORKTREE_CONFLICT");
    assert_has(&conflict, &["README.md", "Say hello (task-4): It says hello; Politely", "worktree sync --worktree b"]);
    assert!(!conflict.contains("Unrelated"));
    assert_has(&b.refusal("worktree sync --worktree b", "WORKTREE_CONFLICT"), &["one attempt", "done --worktree b"]);
    let inside = b.at(".worktrees/b");
    inside.git("add README.md");
    inside.refusal("worktree commit -m Resolve", "WORKTREE_COMMIT_FAILED");
    b.refusal("worktree finish b", "WORKTREE_DIRTY");
    inside.write("README.md", "a and b\n");
    inside.ops("worktree commit -m Resolve").ok();
    assert_has(&b.refusal("worktree finish b", "WORKTREE_TASK_INCOMPLETE"), &["has not run on the current content"]);
    inside.ops("verify").ok();

    // The target moves once more, and the resolution is not met again.
    scratch.write("later.txt", "x");
    scratch.commit_all();
    b.expect("worktree finish b", "WORKTREE_FINISHED");
    assert_eq!(scratch.sh("cat README.md c.txt later.txt").stdout, "a and b\ncx");
}

#[test]
fn an_agent_gets_one_attempt_at_a_conflict() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "README.md");
    let inside = session.at(".worktrees/a");
    scratch.sh("echo first >README.md && git commit -qam 'By hand'").ok();
    assert_has(&inside.refusal("worktree sync", "WORKTREE_CONFLICT"), &["By hand"]);
    // In favour of this side, which changes no file.
    inside
        .sh("printf a >README.md && git add README.md && agent-ops worktree commit -m Resolve && agent-ops verify")
        .ok();
    session.create_task();
    scratch.sh("echo second >README.md && git commit -qam Again").ok();
    assert_has(&session.refusal("worktree finish a", "WORKTREE_CONFLICT"), &["Stop, and tell the user"]);
    assert_has(&inside.refusal("worktree sync", "WORKTREE_CONFLICT"), &["Stop, and tell the user"]);
    assert_eq!(inside.git("status --porcelain"), "");
    assert_has(&inside.session("").refusal("worktree sync", "WORKTREE_CONFLICT"), &["markers are now in"]);
}

#[test]
fn a_commit_that_was_dropped_from_the_target_does_not_come_back() {
    let scratch = isolated();
    scratch.sh("touch mistake.txt && git add . && git commit -qm Mistake").ok();
    let session = proven(&scratch, "a", "a.txt");
    scratch.git("reset -q --keep HEAD~");
    session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(scratch.sh("ls *.txt").stdout, "a.txt\n");
}

fn with_reviewers() -> Scratch {
    let scratch = Scratch::installed("--worktree auto --completion-gate").reviewed_by(&["codex"]);
    scratch.report("pass", &passing(&["a.txt", "b.txt"]));
    scratch
}

#[test]
fn reviews_must_cover_every_commit_and_a_clean_rebase_keeps_them() {
    let scratch = with_reviewers();
    let session = proven(&scratch.start("a"), "a", "a.txt");
    let (inside, finish) = (session.at(".worktrees/a"), "worktree finish a");
    assert_has(&session.refusal(finish, "WORKTREE_TASK_INCOMPLETE"), &["agent-ops review --task task-1 --yes"]);
    session.stop().blocks(&["unreviewed"]);
    inside.sh("agent-ops review --yes && agent-ops task complete").ok();
    session.stop().tells(&["Work waits"]);
    inside.sh("echo b >b.txt && agent-ops worktree commit -m More && agent-ops verify").ok();
    session.refusal(finish, "WORKTREE_TASK_INCOMPLETE");
    session.create_task();
    assert_eq!(
        session.expect("batch --parent task-2 --yes", "BATCH_RESULT")["data"]["tasks"][0]["baseSource"],
        "worktree"
    );

    scratch.sh("touch moved.txt && git add . && git commit -qm Moved").ok();
    assert_eq!(session.expect(finish, "WORKTREE_FINISHED")["data"]["rebased"], true);
    assert_eq!(scratch.calls("review", "target").len(), 4);
    assert_has(&session.ops("review show --task task-2").stdout, &["kept through a clean rebase"]);
}

#[test]
fn a_parent_waits_for_a_subtask_in_another_worktree() {
    let scratch = isolated();
    let parent = proven(&scratch, "a", "a.txt");
    scratch.session("b").ops("task create --parent task-1 --title Part --criterion x --criterion y").ok();
    assert_has(&parent.refusal("worktree finish a", "WORKTREE_TASK_INCOMPLETE"), &["subtask task-2"]);
}

/// A `git` that kills its caller at the Nth call, before or after doing its work.
#[test]
fn killed_at_any_step_it_can_be_run_again() {
    let scratch = with_reviewers();
    scratch.write(".worktreeinclude", ".env\n");
    scratch.commit_all();
    let session = proven(&scratch, "a", "a.txt");
    session.expect("review --yes", "REVIEW_PASSED");
    scratch.write(".worktrees/a/.env", "edited");
    scratch.sh("touch moved.txt && git add . && git commit -qm Moved && cp -a . ../before").ok();
    let git = scratch.sh("command -v git").stdout.trim().to_owned();
    // Only the calls that change something; a kill at any other finds the same state.
    let shim = r#"case " $* " in *" rebase "* | *" merge "* | *" notes "* | *" worktree "* | *" update-ref "* | *" write-tree "*) ;; *) exec GIT "$@" ;; esac
        step() { echo >>"$HOME/steps"; [ "$(wc -l <"$HOME/steps")" != "$KILL_AT" ] || { kill -9 $PPID; exit 1; }; }
        step; GIT "$@"; status=$?; step; exit $status"#;
    scratch.write_script("../shim/git", &shim.replace("GIT", &git));
    let doomed = session.with("PATH", format!("{}/shim:{}", scratch.home.display(), scratch.var("PATH")));
    let survives = |step: &usize| {
        scratch.at("..").sh("rm -rf repo steps .agent-ops/repositories && cp -a before repo").ok();
        let first = doomed.with("KILL_AT", step.to_string()).ops("worktree finish a").exit;
        if first != 0 {
            session.expect("worktree finish a", "WORKTREE_FINISHED");
        }
        let state = scratch.sh(&format!(
            "git log --format=%s -3; git status --porcelain; git branch; ls -A .worktrees; cat {RESCUES}/.env"
        ));
        assert!(
            state.stdout.starts_with("Work\nMoved\nChange\n* main\n.gitignore\nedited"),
            "step {step}: {}",
            state.stdout
        );
        assert_has(&scratch.git("notes --ref agent-ops show"), &["task-1"]);
        assert_eq!(session.expect("task status", "TASK_STATUS")["data"]["record"]["status"], "complete");
        first == 0
    };
    assert!((1..100).find(survives) > Some(12));
}

#[test]
fn a_rebase_that_was_killed_in_the_middle_is_undone() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "a.txt");
    scratch.sh("touch moved.txt && git add . && git commit -qm Moved").ok();
    // An older rebase checks out through a second git.
    let kill_us_and_each_git = r#"rm "$0"; pid=$PPID
        while [ "$(ps -o comm= -p $pid)" = git ]; do gits="$pid $gits"; pid=$(ps -o ppid= -p $pid | tr -d " "); done
        kill -9 $pid $gits"#;
    scratch.write_script(".git/hooks/post-checkout", kill_us_and_each_git);
    assert_ne!(session.ops("worktree finish a").exit, 0);
    assert!(scratch.path(".git/worktrees/a/rebase-merge").exists());
    session.expect("worktree finish a", "WORKTREE_FINISHED");
}

#[test]
fn sixteen_at_once_each_land_exactly_once() {
    let scratch = isolated();
    std::thread::scope(|scope| {
        for n in 0..16 {
            let (scratch, name) = (&scratch, format!("w{n}"));
            scope.spawn(move || {
                proven(scratch, &name, &format!("{name}.txt"))
                    .expect(&format!("worktree finish {name}"), "WORKTREE_FINISHED")
            });
        }
    });
    let counts = "git log --format=%s | grep -c Work; ls w*.txt | wc -l; git notes --ref agent-ops list | wc -l";
    assert_eq!(scratch.sh(counts).stdout.split_whitespace().collect::<Vec<_>>(), ["16"; 3]);
    assert_eq!(scratch.git("fsck --strict --no-dangling 2>&1 && git status --porcelain && git branch"), "* main");
    assert!(names(&scratch).is_empty());
}

#[test]
fn eight_sessions_start_while_a_person_commits() {
    let scratch = isolated();
    let slots: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| scratch.sh("for n in $(seq 30); do echo $n >README.md; git commit -qam $n || exit; done").ok());
        let add = |n| {
            scratch.session(&format!("s{n}")).expect(&format!("worktree add w{n}"), "WORKTREE_READY")["data"]["slot"]
                .take()
        };
        let threads: Vec<_> = (0..8).map(|n| scope.spawn(move || add(n))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!((1..=8).all(|slot| slots.contains(&json!(slot))), "{slots:?}");
    assert_eq!(scratch.sh("git config --get-regexp '^branch'").stdout, "");
}

#[test]
fn nothing_lands_under_a_persons_rebase() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "a.txt");
    scratch.sh("git rebase --exec false HEAD~");
    assert_has(&session.refusal("worktree finish a", "WORKTREE_LANDING_FAILED"), &["rebasing main"]);
    scratch.git("rebase --abort");
    session.expect("worktree finish a", "WORKTREE_FINISHED");
}

#[test]
fn a_persons_file_that_is_as_the_landing_would_write_it_is_not_in_the_way() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "made.lock");
    let inside = session.at(".worktrees/a");
    inside.sh("echo ours | tee README.md >new.txt && agent-ops worktree commit -m More && agent-ops verify").ok();
    scratch.sh("cp .worktrees/a/made.lock .worktrees/a/README.md . && echo theirs >new.txt").ok();

    let before = scratch.git("status --porcelain");
    assert_has(&session.refusal("worktree finish a", "WORKTREE_LANDING_FAILED"), &["new.txt"]);
    assert_eq!(scratch.git("status --porcelain"), before);

    // A staged version exists nowhere else.
    scratch.sh("rm new.txt && echo staged >README.md && git add README.md && echo ours >README.md").ok();
    session.refusal("worktree finish a", "WORKTREE_LANDING_FAILED");
    assert_eq!(scratch.git("show :README.md"), "staged");

    scratch.git("reset -q");
    assert!(!scratch.ops("status").ok().stdout.contains("cannot land"));
    session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(scratch.git("status --porcelain"), "");
}

#[test]
fn what_tests_would_not_show_does_not_land() {
    let cases = [
        ("git merge -q main; git add -A; git commit -qm Merge", "WORKTREE_CONFLICT", "conflict markers"),
        (
            "touch broken; git add .; git commit -qm B; git update-index --skip-worktree broken; rm broken",
            "WORKTREE_DIRTY",
            "not checked out",
        ),
        ("git update-index --assume-unchanged src/lib.rs; echo x >src/lib.rs", "WORKTREE_DIRTY", "told not to look"),
        (
            "git init -q own; git -C own commit -q --allow-empty -m A; git add own; git commit -qm Own",
            "WORKTREE_DIRTY",
            "exists only in",
        ),
        ("echo edited >.env", "WORKTREE_DIRTY", "would overwrite"),
    ];
    for (script, code, words) in cases {
        let scratch = isolated();
        let session = proven(&scratch, "a", "README.md");
        scratch.sh("echo theirs | tee README.md .env >/dev/null; echo .env >.worktreeinclude; git add -f .env; git commit -qam Theirs").ok();
        session.at(".worktrees/a").sh(&format!("{script}; agent-ops verify")).ok();
        assert_has(&session.refusal("worktree finish a", code), &[words]);
    }
}

#[test]
fn a_moved_or_copied_repository_keeps_its_own_worktrees() {
    let scratch = isolated();
    proven(&scratch, "a", "a.txt");
    scratch.at("..").sh("cp -a repo copy && mv repo moved").ok();
    for name in ["copy", "moved"] {
        let there = scratch.at(&scratch.home).at(name).session("a");
        there.expect("worktree finish a", "WORKTREE_FINISHED");
        assert_eq!(there.git("show main:a.txt"), "a");
    }
}

#[test]
fn a_waived_task_that_is_then_proven_lands_as_proven() {
    let scratch = isolated();
    let session = proven(&scratch, "w", "new.txt");
    scratch.ops("task waive --task task-1 --reason Early").ok();
    assert_eq!(session.expect("worktree finish w", "WORKTREE_FINISHED")["data"]["waived"], json!([]));
}
