//! The user is told of a real loss, and of nothing else.

use serde_json::json;

use super::{NOTES, project};
use crate::support::{Hooked, Scratch, assert_has};

/// Runs the command that a notice names.
#[track_caller]
fn follow(person: &Scratch, notice: &str) {
    person.sh(&format!("{} --yes", notice.split('`').nth(1).unwrap())).ok();
}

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
    person.write("test.log", NOTES);
    let agent = person.start("agent");
    agent.runs_a_script("echo Passed >test.log");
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
    follow(&person, &agent.stop().tells(&["deleted notes.txt"]));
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

#[test]
fn the_named_command_works_for_many_files_and_keeps_the_steps_commit() {
    let person = project("");
    person.sh("mkdir book; for n in $(seq 20); do echo Chapter $n of mine >book/$n.md; done").ok();
    let agent = person.start("agent");
    agent.runs_a_script("rm book/*; echo feature >README.md; git commit -qam Feature");
    agent.runs_a_script("for n in $(seq 20); do echo Guess >book/$n.md; done");
    follow(&person, &agent.stop().tells(&["and 12 more"]));
    assert_eq!([person.read("book/20.md"), person.git("show HEAD:README.md")], ["Chapter 20 of mine\n", "feature"]);
}

#[test]
fn a_patch_that_adds_a_file_over_a_draft_is_a_loss() {
    let person = project("");
    let agent = person.start("agent");
    let patch = "*** Begin Patch\n*** Add File: notes.txt\n+Other words.\n*** End Patch\n";
    assert_eq!(agent.tool("apply_patch", json!({"command": patch})), Hooked::Silent);
    person.write("notes.txt", "Other words.\n");
    agent.stop().tells(&["replaced notes.txt"]);
}

#[test]
fn a_loss_is_told_although_git_went_with_it() {
    for damage in ["rm -rf .git notes.txt", "find . -mindepth 1 -delete; git init -q"] {
        let person = project("");
        let agent = person.start("agent");
        agent.runs_a_script(damage);
        follow(&person, &agent.stop().tells(&["notes.txt"]));
        assert_eq!(person.read("notes.txt"), NOTES, "{damage}");
    }
}

#[test]
fn a_loss_from_before_git_init_is_told_and_listed() {
    let person = Scratch::new().at("../plain");
    person.write("notes.txt", NOTES);
    person.ops("init --yes --scope user --harness claude --profile guardrails").ok();
    let agent = person.start("agent");
    agent.runs("rm notes.txt");
    agent.runs("git init -q");
    agent.runs("touch made");
    let told = agent.stop().tells(&["notes.txt"]);
    assert_has(&person.ops("history").ok().stdout, &["`agent-ops history --id none`"]);
    follow(&person, &told);
    assert_eq!(person.read("notes.txt"), NOTES);
}
