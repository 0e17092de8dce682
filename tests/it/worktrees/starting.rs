//! Worktrees that start where the person is: on their branch, or with their uncommitted changes.

use super::{follow, isolated, names, prove, proven};
use crate::support::{Hooked, Scratch, assert_has};

const STATUS: &str = "status --porcelain -uall";
const DRAFT: &str = "seq 9 >README.md && git commit -qam Lines && sed -i 1s/1/staged/ README.md && git add README.md \
    && sed -i 1s/staged/mine/ README.md && git mv src/main.rs src/app.rs && rm docs/guide.md && printf '\\0\\1' >'new [1].bin' \
    && chmod +x src/lib.rs && ln -s README.md link && echo plan >plan.txt && git add -N plan.txt && echo secret >.env";

/// All that git and the person can see of the main checkout.
fn state(scratch: &Scratch) -> String {
    scratch.git("rev-parse HEAD && git diff --cached && git diff -- README.md src docs && cat *.bin link plan.txt")
}

#[test]
fn a_branch_that_is_carried_on_gets_the_work_and_outlives_the_worktree() {
    let person = isolated().shared();
    person
        .at("../mate")
        .sh("echo theirs >f.txt && git add -A && git commit -qm F && git push -q origin HEAD:feature")
        .ok();
    person.refusal("worktree add a --from nowhere", "USAGE_INVALID");
    assert_eq!(names(&person).len(), 0);
    person.session("a").expect("worktree add a --from feature", "WORKTREE_READY");
    let session = proven(&person, "a", "a.txt");
    session.refusal("worktree add a --from main", "WORKTREE_EXISTS");
    session.refusal("worktree add b --from agent-ops/a", "WORKTREE_EXISTS");
    session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(person.git("log --format=%s main..feature"), "Work\nF");

    person.session("b").expect("worktree add b --from feature~", "WORKTREE_READY");
    proven(&person, "b", "b.txt").expect("worktree finish b", "WORKTREE_FINISHED");
    assert_eq!(person.sh("ls *.txt").stdout, "b.txt\nf.txt\n");
}

#[test]
fn the_agent_is_told_of_uncommitted_changes_and_lands_them_with_its_own() {
    let person = Scratch::installed("--worktree auto --completion-gate");
    person.sh(DRAFT).ok();
    let before = state(&person);
    person.session("other").write_tool("src/lib.rs").denies(&["README.md", "--with-changes"]);
    let session = person.start("s1");
    let made = session.create_task();
    let inside = session.at(made["worktree"]["path"].as_str().unwrap());
    inside.write("own.txt", "own");
    for _ in 0..2 {
        follow(&session, made["warnings"][0].as_str().unwrap(), "agent-ops worktree add");
    }
    assert_eq!(state(&person), before);
    assert!(!inside.path(".env").exists());

    inside.sh("echo done >>README.md && rm plan.txt").ok();
    prove(&inside);
    let name = made["worktree"]["name"].as_str().unwrap();
    let data = session.expect(&format!("worktree finish {name}"), "WORKTREE_FINISHED")["data"].take();
    assert_eq!(person.git(STATUS), " A plan.txt");
    assert_eq!(
        person.git("diff --name-status --no-renames HEAD~ HEAD").replace(['\t', '\n'], " "),
        "M README.md D docs/guide.md A link A new [1].bin A own.txt A src/app.rs M src/lib.rs D src/main.rs"
    );
    assert_has(&person.read("README.md"), &["mine\n", "done\n"]);
    assert_has(&person.git(&format!("show {}~:README.md", data["copiedRef"].as_str().unwrap())), &["staged"]);
    assert_eq!(session.stop(), Hooked::Silent);
}

#[test]
fn a_landing_changes_nothing_once_the_persons_copies_have_changed_or_git_refuses() {
    let person = isolated();
    person.sh(DRAFT).ok();
    let session = person.session("a");
    session.expect("worktree add a --with-changes", "WORKTREE_READY");
    session.write(".worktrees/a/README.md", person.read("README.md") + "done\n");
    proven(&person, "a", "a.txt");

    person.sh("sed -i 5s/5/later/ README.md").ok();
    let before = state(&person);
    let refusal = session.refusal("worktree finish a", "WORKTREE_LANDING_FAILED");
    assert_eq!(state(&person), before);
    follow(&session, &refusal, "agent-ops worktree add");
    prove(&session.at(".worktrees/a"));

    // Git finds an ignored file in the way only after the copies were taken out.
    person.sh("echo ignored >a.txt && echo /a.txt >>.git/info/exclude").ok();
    session.refusal("worktree finish a", "WORKTREE_LANDING_FAILED");
    assert_eq!(state(&person), before);
    person.sh("rm a.txt").ok();
    session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_has(&person.read("README.md"), &["mine\n", "later\n", "done\n"]);
}

#[test]
fn changes_that_conflict_with_the_worktrees_are_not_copied() {
    let person = isolated();
    let session = proven(&person, "a", "README.md");
    person.sh("echo mine >README.md && echo draft >draft.txt").ok();
    assert_has(&session.refusal("worktree add a --with-changes", "WORKTREE_CONFLICT"), &["README.md"]);
    assert_eq!(session.at(".worktrees/a").git(STATUS), "");
}
