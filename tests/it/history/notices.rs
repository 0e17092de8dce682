//! The user is told of a real loss, and of nothing else.

use serde_json::json;

use super::{NOTES, project};
use crate::support::{Hooked, assert_has};

#[test]
fn a_loss_is_told_once_and_shown_until_it_is_undone() {
    let person = project("");
    let agent = person.start("agent");
    agent.runs_a_script("rm .env; echo Other words. >notes.txt");
    agent.stop().tells(&["HISTORY_LOSS", "deleted .env", "replaced notes.txt", "`agent-ops undo 1`"]);
    assert_eq!(agent.stop(), Hooked::Silent);
    assert_has(&person.ops("status").ok().stdout, &["deleted .env", "agent-ops undo 1"]);
    person.undo("1");
    assert!(!person.ops("status").ok().stdout.contains(".env"));
}

#[test]
fn edits_moves_scratch_files_and_what_git_has_say_nothing() {
    let person = project("");
    person.write("draft.md", NOTES);
    let agent = person.start("agent");
    agent.runs("echo 'One more idea.' >> notes.txt");
    agent.runs("mv draft.md docs/draft.md");
    agent.runs("cp .env .env.local && rm -f docs/guide.md");
    agent.overwrites("scratch.py", "print(1)\n");
    agent.overwrites("scratch.py", "import sys\n");
    agent.overwrites("src/lib.rs", "Wholly new.\n");
    agent.runs("rm scratch.py");
    assert_eq!(agent.stop(), Hooked::Silent);
}

#[test]
fn a_file_stays_the_users_through_edits_and_moves() {
    let person = project("");
    let agent = person.start("agent");
    agent.runs("echo 'One more idea.' >> notes.txt");
    agent.runs("mv notes.txt old.txt");
    assert_eq!(agent.stop(), Hooked::Silent);
    agent.runs("rm old.txt");
    agent.stop().tells(&["deleted old.txt", "`agent-ops undo 3`"]);
}

#[test]
fn uncommitted_changes_that_a_script_reverts_are_a_loss() {
    let person = project("");
    person.write("README.md", "one\nand a line of the person's\n");
    let agent = person.start("agent");
    agent.runs_a_script("git checkout -q .");
    agent.stop().tells(&["replaced README.md"]);
}

#[test]
fn the_named_command_works_although_the_file_was_made_again() {
    let person = project("");
    let agent = person.start("agent");
    agent.runs("rm notes.txt");
    agent.overwrites("notes.txt", "A guess.\n");
    let told = agent.stop().tells(&["deleted notes.txt"]);
    person.sh(&format!("{} --yes", told.split('`').nth(1).unwrap())).ok();
    assert_eq!(person.read("notes.txt"), NOTES);
}

#[test]
fn a_stop_that_the_gate_blocks_keeps_the_notice_for_the_turns_end() {
    let person = project("--completion-gate");
    let agent = person.start("agent");
    agent.runs_a_script("rm notes.txt");
    agent.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
    agent.sh("agent-ops task create --title T --criterion a --criterion b && agent-ops verify && agent-ops task complete").ok();
    agent.hook("claude", "Stop", json!({"stop_hook_active": true})).tells(&["deleted notes.txt"]);
}
