//! After any damage, `undo --to` gives back the same bytes, modes, index and refs.

use proptest::collection::vec;
use proptest::prop_assert_eq;
use proptest::sample::select;

use super::project;
use crate::support::{Hooked, Scratch, check};

/// Tracked with and without changes, staged, untracked, ignored and absent ones, and folders.
const PATHS: &[&str] = &[
    "README.md",
    "src/lib.rs",
    "src/main.rs",
    "docs/guide.md",
    "notes.txt",
    "staged.txt",
    "drafts/one.md",
    "drafts/deep/two.md",
    "data/dev.sqlite3",
    "link",
    "new/file",
    "with space",
    "docs",
    "drafts",
    "data",
];

/// `$A` and `$B` are paths, and `$N` is the step's number. Many fail on some paths, as real commands do.
const DAMAGE: &[&str] = &[
    "rm -f $A",
    "rm -rf $A",
    "echo new $N > $A",
    "echo more $N >> $A",
    "mv -f $A $B",
    "cp -a $A $B",
    "chmod 700 $A",
    "ln -sfn $A $B",
    "rm -rf $A && mkdir -p $A && echo inside $N > $A/inside",
    "rm -rf $A && echo flat $N > $A",
    "git add -f $A",
    "git add -A && git commit -qm Step$N",
    "git commit -q --amend -m Amended$N",
    "git rm -rqf $A",
    "git rm -rq --cached $A",
    "git reset -q",
    "git reset -q --hard",
    "git reset -q --hard HEAD~ && git checkout -q main@{1} -- .agent-ops",
    "git clean -qffdx -e .agent-ops",
    "git checkout -q -- $A",
    "git checkout -qf side",
    "git checkout -qb topic$N",
    "git checkout -q --detach",
    "git branch -D side",
    "git stash -q",
    "git stash -qu",
    "git stash pop -q",
    "git stash clear",
];

fn busy_project() -> Scratch {
    let person = project("");
    let work = "echo data/ >>.gitignore && git commit -qam Ignore && git checkout -qb side && echo side >src/lib.rs \
        && git commit -qam Side && git checkout -q main && echo stashed >README.md && git stash -q \
        && mkdir -p drafts/deep data && echo one >drafts/one.md && echo two >drafts/deep/two.md \
        && echo private/ >>.git/info/exclude && mkdir -m 700 private && echo diary >private/diary \
        && printf 'rows\\0' >data/dev.sqlite3 && chmod 600 data/dev.sqlite3 && ln -s notes.txt link \
        && echo staged >staged.txt && echo staged >src/main.rs && git add staged.txt src/main.rs \
        && echo unstaged >src/main.rs && echo changed >README.md";
    person.sh(work).ok();
    person
}

fn play(cases: u32) {
    let step = (select(DAMAGE), select(PATHS), select(PATHS), proptest::bool::ANY, proptest::bool::ANY);
    check(cases, vec(step, 1..8), |steps| {
        let person = busy_project();
        let before = person.state();
        let agent = person.start("agent");
        for (number, (damage, one, other, is_visible, has_end)) in steps.into_iter().enumerate() {
            let command = damage.replace("$A", &format!("'{one}'")).replace("$B", &format!("'{other}'"));
            let command = command.replace("$N", &number.to_string());
            // Inside a script, only what git tells is seen of a tracked path's mode.
            let shown = if is_visible || damage.starts_with("chmod") { &command } else { super::OPAQUE };
            if agent.announce("PreToolUse", shown) == Hooked::Silent {
                agent.sh(&command);
                if has_end {
                    agent.ends(shown);
                }
            }
        }
        if person.steps().is_empty() {
            prop_assert_eq!(person.state().differences(&before), "");
            return Ok(());
        }
        // Like git, an undo removes a folder together with its last tracked file.
        let damaged = person.state().without_folders();
        let undone = person.undo("--to 1");
        prop_assert_eq!(person.state().differences(&before), "", "{}", undone);
        if !undone["step"].is_null() {
            let redone = person.undo("");
            prop_assert_eq!(person.state().without_folders().differences(&damaged), "", "redone: {}", redone);
        }
        Ok(())
    });
}

#[test]
fn an_undo_gives_back_what_was_there_and_can_be_undone() {
    play(24);
}

#[test]
#[ignore = "takes minutes: run scripts/stress"]
fn many_seeds() {
    play(200);
}
