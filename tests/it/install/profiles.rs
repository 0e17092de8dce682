//! The `advisory` and `loop` profiles at work.

use serde_json::json;

use crate::support::{Hooked, Scratch, assert_has};

fn token() -> String {
    format!("gh{}_Zq8Lm3Xv7Tb2Kc9Wd4Rf6Hg1Js5Np0Ya8Ue3", 'p')
}

#[test]
fn advisory_summarises_and_logs_and_never_blocks() {
    let scratch = Scratch::installed("--profile advisory");
    for _ in 0..8 {
        scratch.ops(&format!("task create --title {} --criterion a --criterion b", "long".repeat(500))).ok();
    }
    let summary =
        scratch.hook("claude", "SessionStart", json!({})).informs(&["make-test", "Active tasks: 8", "task-8"]);
    assert!(summary.len() < 2000);
    scratch.write("README.md", "changed");
    assert_eq!([scratch.bash("git reset --hard"), scratch.stop()], [Hooked::Silent, Hooked::Silent]);
    assert_has(&scratch.read(".agent-ops/state/events.log"), &["session-start", "\"stop\""]);
}

#[test]
fn loop_hands_back_the_goal_the_task_and_the_next_step() {
    let scratch = Scratch::installed("--profile loop").session("s1");
    scratch.write(
        ".codex/loop-goal.md",
        format!("{}Ship the parser with {}.\n{}", scratch.read(".codex/loop-goal.md"), token(), "More. ".repeat(9000)),
    );
    scratch.create_task();
    for (event, source) in
        [("SessionStart", "startup"), ("SessionStart", "resume"), ("SessionStart", "compact"), ("SubagentStart", "")]
    {
        let told = scratch.hook("codex", event, json!({"source": source})).informs(&[
            "Ship the parser with [redacted]",
            "task-1",
            "It works",
            "agent-ops verify",
        ]);
        assert!(told.len() < 4000 && !told.contains("<!--"));
    }
    assert_eq!(scratch.git("status --porcelain"), "");
    scratch.bash("git reset --hard").denies(&["destructive-reset"]);
    assert_has(&scratch.ops("uninstall --yes").ok().stdout, &["Kept .codex/loop-goal.md"]);
    assert!(!scratch.path(".claude").exists());
}

#[test]
fn loop_stops_a_prompt_that_holds_a_credential() {
    let scratch = Scratch::installed("--profile loop");
    let prompt = |text: String| scratch.hook("claude", "UserPromptSubmit", json!({"prompt": text}));
    assert!(!prompt(format!("Use {}", token())).blocks(&["PROMPT_HOLDS_CREDENTIAL"]).contains(&token()));
    assert_eq!(prompt("Use $GITHUB_TOKEN".into()), Hooked::Silent);
}

#[test]
fn loop_needs_project_scope_and_a_harness_that_can_do_it() {
    for flags in ["--scope user --harness claude", "--harness gemini"] {
        assert_has(
            &Scratch::new().refusal(&format!("init --yes --profile loop {flags}"), "USAGE_INVALID"),
            &["project scope", "claude, codex"],
        );
    }
}
