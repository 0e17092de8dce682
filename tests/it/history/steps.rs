//! Where a step begins and ends, and whose changes it holds.

use serde_json::json;

use super::{NOTES, OPAQUE, project};
use crate::support::{Hooked, assert_has};

#[test]
fn a_persons_edit_after_the_post_tool_event_is_in_no_step() {
    let person = project("");
    let agent = person.start("agent");
    agent.runs_a_script("rm .env");
    person.write("notes.txt", "The person went on.\n");
    agent.runs_a_script("touch made");
    assert_eq!(person.deeds(), ["deleted .env", "created made"]);
}

#[test]
fn without_that_event_the_next_call_or_the_stop_ends_it() {
    let person = project("");
    let agent = person.start("agent");
    agent.begins(OPAQUE, "touch one");
    assert_eq!(agent.bash("ls"), Hooked::Silent);
    person.write("mine", "");
    agent.begins("make", "touch two");
    assert_eq!(agent.stop(), Hooked::Silent);
    person.write("mine-too", "");
    assert_eq!(person.deeds(), ["created one", "created two"]);
    agent.undo("--to 1");
    assert_eq!(["one", "two", "mine", "mine-too"].map(|name| person.exists(name)), [false, false, true, true]);
}

#[test]
fn a_background_command_lasts_past_its_post_tool_event() {
    let person = project("");
    let agent = person.start("agent");
    let call =
        json!({"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": OPAQUE, "run_in_background": true}});
    for event in ["PreToolUse", "PostToolUse"] {
        assert_eq!(agent.hook("claude", event, call.clone()), Hooked::Silent);
    }
    agent.sh("rm notes.txt").ok();
    agent.stop().tells(&["deleted notes.txt"]);
    agent.undo("");
    assert_eq!(person.read("notes.txt"), NOTES);
}

#[test]
fn calls_that_run_side_by_side_lose_nothing() {
    let person = project("");
    let agent = person.start("agent");
    agent.begins(OPAQUE, ":");
    agent.runs("touch made");
    agent.sh("rm notes.txt").ok();
    agent.ends(OPAQUE);
    assert_eq!(person.deeds(), ["created made", "deleted notes.txt"]);
}

#[test]
fn a_subagents_step_is_its_sessions() {
    let person = project("");
    let agent = person.start("agent");
    let call =
        json!({"agent_id": "helper", "tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": OPAQUE}});
    agent.hook("claude", "PreToolUse", call.clone());
    agent.sh("rm notes.txt").ok();
    agent.hook("claude", "PostToolUse", call);
    assert_eq!(person.steps()[0]["subagentId"], "helper");
    agent.undo("");
    assert_eq!(person.read("notes.txt"), NOTES);
}

#[test]
fn a_refused_call_is_no_step() {
    let person = project("");
    person.start("agent").bash("git reset --hard").denies(&["destructive-reset"]);
    person.sh("rm notes.txt").ok();
    assert_eq!(person.deeds(), [""; 0]);
}

#[test]
fn a_step_holds_neither_our_state_nor_other_worktrees_nor_their_refs() {
    let person = project("--worktree auto --completion-gate");
    let agent = person.start("agent");
    let other = person.start("other");
    agent.ops("worktree add mine").ok();
    other.ops("worktree add theirs").ok();
    let mine = agent.at(".worktrees/mine");
    mine.begins(OPAQUE, "touch made && agent-ops task create --title T --criterion a --criterion b");
    other.at(".worktrees/theirs").sh("touch theirs && git add theirs && git commit -qm Theirs").ok();
    mine.ends(OPAQUE);

    assert_eq!(person.deeds(), ["created .worktrees/mine/made"]);
    assert_eq!(person.steps()[0]["git"], json!([]));
    mine.undo("");
    assert!(!mine.exists("made"));
    assert_eq!(person.git("-C .worktrees/theirs log -1 --format=%s"), "Theirs");
}

#[test]
fn two_sessions_in_one_checkout_each_get_their_own_changes() {
    let person = project("");
    let one = person.start("one");
    let two = person.start("two");
    one.begins(OPAQUE, "rm notes.txt");
    two.overwrites("src/lib.rs", "two\n");
    one.ends(OPAQUE);
    assert_eq!(person.deeds(), ["changed src/lib.rs", "deleted notes.txt"]);
    assert_eq!(person.expect("history --session one", "HISTORY")["data"]["steps"].as_array().unwrap().len(), 1);

    assert_has(&one.refusal("undo 2 --yes", "PERSON_REQUIRED"), &["another session was at work"]);
    person.undo("2");
    assert_eq!((person.read("notes.txt"), person.read("src/lib.rs")), (NOTES.into(), "two\n".into()));
}

#[test]
fn two_sessions_that_take_turns_each_undo_their_own() {
    let person = project("");
    let one = person.start("one");
    let two = person.start("two");
    one.runs_a_script("rm notes.txt");
    two.runs_a_script("echo two >src/lib.rs");
    assert_has(&one.refusal("undo --yes", "PERSON_REQUIRED"), &["another session made it"]);
    one.undo("1");
    assert_eq!((person.read("notes.txt"), person.read("src/lib.rs")), (NOTES.into(), "two\n".into()));
}

#[test]
fn history_lists_by_path() {
    let person = project("");
    let agent = person.start("agent");
    agent.overwrites("src/lib.rs", "two\n");
    agent.overwrites("docs/guide.md", "two\n");
    for (place, path) in [(".", "src"), ("docs", "../src/lib.rs")] {
        let listed = person.at(place).expect(&format!("history {path}"), "HISTORY")["data"]["steps"].take();
        assert_eq!((listed.as_array().unwrap().len(), &listed[0]["command"]), (1, &json!("write src/lib.rs")));
    }
    assert_has(&person.ops("history show 1").ok().stdout, &["--- a/src/lib.rs", "-one\n+two"]);
    person.refusal("history show 9", "STEP_NOT_FOUND");
}

#[test]
fn only_a_real_ampersand_keeps_a_step_open() {
    let person = project("");
    let agent = person.start("agent");
    for (command, edit) in [("curl 'localhost/?a=1&b=2' 2>&1", "mine"), ("python3 tool.py &", "theirs")] {
        agent.begins(command, ":");
        agent.ends(command);
        person.write(edit, "");
        agent.bash("ls");
    }
    assert_eq!(person.deeds(), ["created theirs"]);
}

#[test]
fn what_a_background_command_deletes_after_later_calls_comes_back() {
    let person = project("");
    let agent = person.start("agent");
    agent.begins("python3 tool.py &", ":");
    agent.runs("rm -f docs/guide.md");
    person.sh("rm notes.txt; echo mine >>README.md").ok();
    agent.stop().tells(&["deleted notes.txt"]);
    assert_eq!(person.deeds(), ["deleted docs/guide.md", "deleted notes.txt"]);
    person.undo("");
    assert_eq!((person.read("notes.txt"), person.read("README.md")), (NOTES.into(), "one\nmine\n".into()));
}

#[test]
fn a_command_in_a_worktree_takes_in_neither_the_main_checkout_nor_its_stash() {
    let person = project("--worktree auto");
    let agent = person.start("agent");
    agent.runs("agent-ops worktree add mine");
    let made = person.steps().len();
    assert_eq!(person.deeds().concat(), "", "our own files are in no step");
    agent.begins("cd .worktrees/mine && make test", "rm notes.txt; echo mine >README.md; git stash -q");
    agent.ends("cd .worktrees/mine && make test");
    assert_eq!(person.steps().len(), made);
}
