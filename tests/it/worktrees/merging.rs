//! Our merges and rebases undo nobody's work, whatever the branch's history and the user's settings.

use super::{follow, isolated, prove, proven};
use crate::support::{Scratch, assert_has};

#[test]
fn a_squash_that_takes_back_a_landed_change_is_refused() {
    let scratch = isolated();
    scratch.sh("seq 20 >list && git add . && git commit -qm List").ok();
    let [a, b] = ["a", "b"].map(|name| proven(&scratch, name, &format!("{name}.txt")));
    for (session, name, line) in [(&a, "a", 1), (&b, "b", 20)] {
        let inside = session.at(format!(".worktrees/{name}"));
        inside.sh(&format!("sed '{line}s/.*/{name}/' list >new && mv new list")).ok();
        prove(&inside);
    }
    a.expect("worktree finish a", "WORKTREE_FINISHED");
    let inside = b.at(".worktrees/b");
    inside.sh("git reset --soft main && git commit -qm Squash && agent-ops verify").ok();
    let refusal = b.refusal("worktree finish b", "WORKTREE_CONFLICT");
    assert_has(&refusal, &["a.txt list"]);
    follow(&inside, &refusal, "git diff-tree");
    prove(&inside);

    // Now the work has had the file, and may delete it, even in another squash.
    inside.sh("git rm -q a.txt && git reset --soft main").ok();
    prove(&inside);
    b.expect("worktree finish b", "WORKTREE_FINISHED");
    assert_eq!(scratch.sh("ls *.txt; grep '[ab]' list").stdout, "b.txt\na\nb\n");
}

/// A session with proven work, from before another session changed `README.md` and added `v.txt`.
fn overtaken() -> Scratch {
    let scratch = isolated();
    let session = proven(&scratch, "w", "w.txt");
    let other = proven(&scratch, "v", "v.txt");
    other.write(".worktrees/v/README.md", "theirs");
    prove(&other.at(".worktrees/v"));
    other.expect("worktree finish v", "WORKTREE_FINISHED");
    session
}

#[test]
fn no_way_of_squashing_takes_back_a_landed_change() {
    let squash = "git reset --soft main && git commit -qm Squash";
    for script in [
        "git reset --soft $(git commit-tree HEAD^{tree} -p main -m Squash)".to_owned(),
        format!("{squash} && cd ../.. && rm -rf .worktrees/w && git worktree prune && agent-ops worktree add w"),
        "git branch bak && git switch -qC agent-ops/w main && git checkout bak -- . && git commit -qm Squash"
            .to_owned(),
        format!("{squash} && git reflog expire --expire=now --all"),
        "git merge -q -s ours main -m Merge".to_owned(),
    ] {
        let session = overtaken();
        let inside = session.at(".worktrees/w");
        inside.sh(&script).ok();
        inside.expect("verify", "VERIFY_PASSED");
        let refusal = session.refusal("worktree finish w", "WORKTREE_CONFLICT");
        assert_has(&refusal, &["take back", "README.md"]);
        follow(&inside, &refusal, "git diff-tree");
        prove(&inside);
        session.expect("worktree finish w", "WORKTREE_FINISHED");
        assert_eq!(session.git("show main:README.md main:v.txt main:w.txt"), "theirsvw", "{script}");
    }
}

#[test]
fn work_that_has_had_a_landed_change_may_undo_it() {
    for script in [
        "agent-ops worktree sync && git rm -q v.txt && git reset --soft main",
        "git rebase -q main && git checkout -q main~2 && git checkout -q - && git rm -q v.txt",
        "git reset -q --hard HEAD~ && git merge -q main && git rm -q v.txt",
    ] {
        let session = overtaken();
        let inside = session.at(".worktrees/w");
        inside.sh(script).ok();
        prove(&inside);
        session.expect("worktree finish w", "WORKTREE_FINISHED");
        assert!(!session.path("v.txt").exists(), "{script}");
    }
}

fn with_submodule() -> Scratch {
    let scratch = isolated();
    scratch.git("config --global protocol.file.allow always && git clone -q . ../library");
    scratch.git("submodule add -q ../library library");
    scratch.commit_all();
    scratch
}

#[test]
fn a_submodule_that_the_target_moved_stays_moved() {
    let scratch = with_submodule();
    let ways = [("a", "agent-ops worktree sync"), ("b", "git merge -q --no-edit main"), ("c", ":")];
    let sessions = ways.map(|(name, _)| proven(&scratch, name, &format!("{name}.txt")));
    for (name, _) in ways {
        scratch.at(format!(".worktrees/{name}")).git("submodule -q update --init");
    }
    scratch.git("-C library commit -q --allow-empty -m Newer && git -C library push -q origin HEAD:refs/heads/newer");
    scratch.commit_all();
    let newer = scratch.git("rev-parse main:library");
    for ((name, way), session) in ways.iter().zip(sessions) {
        let inside = session.at(format!(".worktrees/{name}"));
        inside.sh(&format!("{way} && echo more >>{name}.txt")).ok();
        prove(&inside);
        session.expect(&format!("worktree finish {name}"), "WORKTREE_FINISHED");
        assert_eq!(scratch.git("rev-parse main:library"), newer, "{way}");
    }

    let session = proven(&scratch, "back", "back.txt");
    let inside = session.at(".worktrees/back");
    inside.git("submodule -q update --init && git -C library checkout -q HEAD~");
    prove(&inside);
    session.expect("worktree finish back", "WORKTREE_FINISHED");
    assert_eq!(scratch.git("rev-parse main:library"), scratch.git("-C library rev-parse HEAD~"));
}

#[test]
fn a_file_that_stops_being_tracked_stays_in_the_persons_checkout() {
    for persons in ["shared", "edited"] {
        let scratch = isolated();
        scratch.write("settings.json", "shared");
        scratch.commit_all();
        let session = proven(&scratch, "a", "a.txt");
        let inside = session.at(".worktrees/a");
        inside.sh("git rm -q --cached settings.json && echo /settings.json >>.gitignore && rm README.md").ok();
        inside.write("settings.json", "agent's");
        prove(&inside);
        scratch.git("commit -q --allow-empty -m Moved");
        scratch.write("settings.json", persons);
        let saved = session.expect("worktree finish a", "WORKTREE_FINISHED")["data"]["saved"].take();
        assert_eq!(scratch.read("settings.json"), persons);
        assert_eq!(scratch.at(saved.as_str().unwrap()).read("settings.json"), "agent's");
        assert_eq!(scratch.git("status --porcelain && git ls-files settings.json"), "");
        assert!(!scratch.path("README.md").exists());
    }
}

#[test]
fn a_commit_that_a_remote_has_is_never_rewritten() {
    for (way, published) in
        [("git rebase -q origin/main", "origin/main"), ("git push -q origin HEAD:own", "origin/own")]
    {
        let scratch = isolated();
        scratch.sh("git clone -q . ../up && cd ../up && touch up.txt && git add . && git commit -qm Upstream").ok();
        scratch
            .sh("git remote add origin $HOME/up && git fetch -q && touch own.txt && git add . && git commit -qm Own")
            .ok();
        let session = proven(&scratch, "a", "a.txt");
        session.at(".worktrees/a").sh(&format!("{way} && agent-ops verify")).ok();
        scratch.git("commit -q --allow-empty -m Moved");
        session.expect("worktree finish a", "WORKTREE_FINISHED");
        scratch.git(&format!("merge-base --is-ancestor {published} main"));
        assert_eq!(scratch.git("log --format=%s --grep Work"), "Work");
    }
}

#[test]
fn no_setting_resolves_a_conflict_for_us() {
    let settings = [
        "git config rerere.enabled true && git config rerere.autoUpdate true
         git merge main; echo old >README.md; git commit -qam Old; git reset -q --hard HEAD~",
        "git config branch.agent-ops/a.mergeOptions '-X ours'",
        "git config pull.twohead ours",
        "git config merge.default union",
    ];
    for setting in settings {
        let scratch = isolated();
        let session = proven(&scratch, "a", "README.md");
        let inside = session.at(".worktrees/a");
        scratch.sh("echo theirs >README.md && git commit -qam Theirs").ok();
        inside.sh(setting).ok();
        session.refusal("worktree finish a", "WORKTREE_CONFLICT");
        session.refusal("worktree sync", "WORKTREE_CONFLICT");
        assert_has(&inside.read("README.md"), &["<<<<<<< ", "theirs"]);
    }
}

#[test]
fn no_setting_changes_what_lands() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "a.txt");
    session.at(".worktrees/a").git("commit -q --amend -m '#12 Work' && git branch kept");
    let kept = scratch.git("rev-parse kept");
    scratch.git("commit -q --allow-empty -m Moved");
    let settings = [
        "rebase.updateRefs true",
        "commit.cleanup strip",
        "merge.verifySignatures true",
        "branch.main.mergeOptions --squash",
    ];
    for setting in settings {
        scratch.git(&format!("config {setting}"));
    }
    session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(scratch.git("log -2 --format=%s && git rev-parse kept"), format!("#12 Work\nMoved\n{kept}"));
}
