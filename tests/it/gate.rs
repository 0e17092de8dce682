use serde_json::json;

use crate::support::{Hooked, Scratch};

fn gated() -> Scratch {
    Scratch::installed("--completion-gate")
}

#[test]
fn a_session_that_changed_nothing_stops_freely_in_a_dirty_checkout() {
    let scratch = gated().dirty().start("s1");
    scratch.write("target/scratch", "ignored");
    assert_eq!(scratch.stop(), Hooked::Silent);
}

#[test]
fn each_block_names_the_next_command() {
    let scratch = gated().start("s1");
    scratch.write("src/lib.rs", "two\n");
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED", "agent-ops task create"]);
    scratch.create_task();
    scratch.stop().blocks(&["agent-ops verify --task task-1"]);
    scratch.ops("verify").ok();
    scratch.stop().blocks(&["agent-ops task complete"]);
    scratch.ops("task complete").ok();
    assert_eq!(scratch.stop(), Hooked::Silent);

    scratch.write("src/lib.rs", "three\n");
    scratch.stop().blocks(&["agent-ops verify"]);
}

#[test]
fn committing_a_change_does_not_hide_it_and_neither_does_resuming() {
    let scratch = gated().start("s1");
    scratch.write("src/lib.rs", "two\n");
    scratch.commit_all();
    assert_eq!(scratch.hook("claude", "SessionStart", json!({"source": "resume"})), Hooked::Silent);
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
}

#[test]
fn without_a_start_event_the_first_tool_call_sets_the_baseline() {
    let scratch = gated().dirty().session("s1");
    assert_eq!(scratch.bash("ls"), Hooked::Silent);
    assert_eq!(scratch.stop(), Hooked::Silent);
    scratch.write("src/lib.rs", "two\n");
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
}

#[test]
fn after_three_blocks_without_progress_the_user_is_told_whatever_the_flag_says() {
    for active in [false, true] {
        let scratch = gated().start("s1");
        let stop = || scratch.hook("codex", "Stop", json!({"stop_hook_active": active}));
        scratch.write("src/lib.rs", "two\n");
        for _ in 0..3 {
            stop().blocks(&["COMPLETION_GATE_CHANGED"]);
        }
        stop().tells(&["COMPLETION_GATE_RELEASED", "unverified"]);
        assert_eq!(stop(), Hooked::Silent);
    }
}

#[test]
fn the_gate_follows_a_session_into_its_worktree_and_ignores_what_others_land() {
    let scratch = Scratch::installed("--completion-gate --worktree auto");
    let (writer, reader) = (scratch.start("writer"), scratch.start("reader"));
    writer.ops("worktree add work").ok();
    assert_eq!(writer.stop(), Hooked::Silent);
    writer.write(".worktrees/work/new.txt", "x");
    writer.stop().blocks(&[".worktrees/work", "agent-ops task create"]);
    writer.create_task();
    writer.at(".worktrees/work").ops("worktree commit -m New").ok();
    writer.ops("verify").ok();
    writer.stop().tells(&["agent-ops worktree finish work"]);
    writer.ops("worktree finish work").ok();
    assert_eq!([writer.stop(), reader.stop()], [Hooked::Silent, Hooked::Silent]);
}

#[test]
fn in_worktree_mode_a_change_to_the_main_checkout_is_told_to_the_user_once() {
    let scratch = Scratch::installed("--completion-gate --worktree auto").start("s1");
    scratch.write("README.md", "two\n");
    scratch.stop().tells(&["main checkout changed"]);
    assert_eq!(scratch.stop(), Hooked::Silent);
}

#[test]
fn what_a_person_edits_between_turns_is_not_the_sessions_but_an_interrupted_turn_still_is() {
    let scratch = gated().start("s1");
    let prompt = || assert_eq!(scratch.hook("claude", "UserPromptSubmit", json!({"prompt": "Go on."})), Hooked::Silent);
    for edit in ["by a person", "by a person again"] {
        scratch.write("README.md", edit);
        prompt();
        assert_eq!(scratch.stop(), Hooked::Silent);
    }
    prompt();
    scratch.write("README.md", "by the agent");
    prompt();
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
}

#[test]
fn a_block_says_when_only_a_person_can_help() {
    let scratch = gated().start("s1");
    scratch.write("README.md", "two");
    scratch.create_task();
    scratch.ops("trust revoke").ok();
    scratch.stop().blocks(&["Ask the user to run `agent-ops trust grant`"]);
}
