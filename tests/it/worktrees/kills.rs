//! `finish`, killed together with its git. A stand-in for git leaves what the real one would at that moment.

use super::{follow, isolated, proven};
use crate::support::Scratch;

/// Returns the session, after a `finish` whose git did `damage` in place of the command with these words.
fn killed(words: &str, damage: &str) -> Scratch {
    let scratch = isolated();
    let session = proven(&scratch, "a", "new.txt");
    scratch.sh("echo moved | tee moved.txt README.md && git add . && git commit -qm Moved").ok();
    let git = scratch.sh("command -v git").stdout.trim().to_owned();
    let body = format!(
        r#"case " $* " in *" {words} "*) ;; *) exec {git} "$@" ;; esac
        PATH=${{PATH#*:}}; own=$(git rev-parse --git-dir); common=$(git rev-parse --git-common-dir)
        {damage}; kill -9 $PPID"#
    );
    scratch.write_script("../shim/git", &body);
    let doomed = session.with("PATH", format!("{}/shim:{}", scratch.home.display(), scratch.var("PATH")));
    assert_eq!(doomed.ops("worktree finish a").exit, -1);
    session
}

#[track_caller]
fn assert_lands(session: &Scratch) {
    let landing = session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(landing["data"]["warnings"], serde_json::json!([]));
    let state = session.sh("git log --format=%s -2; git status --porcelain; git branch; cat moved.txt new.txt");
    assert_eq!(state.stdout, "Work\nMoved\n* main\nmoved\na");
}

#[test]
fn what_a_killed_git_left_in_the_worktree_is_cleared_away() {
    let damages = [
        "mkdir $own/rebase-merge; touch $own/rebase-merge/head-name $own/HEAD.lock",
        "git rebase -q --exec false main; rm $own/rebase-merge/orig-head; touch $common/refs/heads/agent-ops/a.lock",
        "touch $own/index.lock; printf mo >moved.txt; rm README.md",
    ];
    for damage in damages {
        assert_lands(&killed("rebase", damage));
    }
    assert_lands(&killed("notes", "mkdir -p $common/refs/notes; touch $common/refs/notes/agent-ops.lock"));
}

#[test]
fn a_lock_in_the_persons_checkout_is_named_and_the_landing_then_goes_on() {
    let damages = [
        "touch $own/index.lock new.txt",
        "touch $own/ORIG_HEAD.lock",
        "git read-tree -mu HEAD agent-ops/a; touch $own/refs/heads/main.lock $own/HEAD.lock",
    ];
    for damage in damages {
        let session = killed("--ff-only", damage);
        let again = session.ops("worktree finish a");
        // Some versions of git go on without ORIG_HEAD.
        if again.exit != 0 {
            follow(&session, &format!("{}{}", again.stdout, again.stderr), "rm -f");
            assert_lands(&session);
        }
        assert_eq!(session.read("new.txt"), "a");
    }
}
