//! `AGENT_OPS_LOG` says why things happen, and changes none of them.

use serde_json::json;

use crate::support::{Hooked, Run, Scratch, assert_has};

const LOG: &str = "../ops.log";

fn logging_to_a_file(flags: &str) -> Scratch {
    let scratch = Scratch::installed(flags);
    scratch.with("AGENT_OPS_LOG", scratch.path(LOG))
}

/// The hook's own streams, for a call that the rules refuse.
fn refused_call(scratch: &Scratch) -> Run {
    let payload = json!({"session_id": "s1", "tool_name": "Bash", "tool_input": {"command": "git reset --hard"}});
    let mut hook = scratch.command(&scratch.binary);
    Run::of(hook.args(["hook", "claude", "PreToolUse"]), payload.to_string().as_bytes()).ok()
}

#[test]
fn a_private_file_gathers_the_config_the_children_and_each_verdict() {
    let scratch = logging_to_a_file("--profile guardrails");
    assert_eq!(scratch.bash("cat README.md"), Hooked::Silent);
    scratch.write("src/new.rs", "work");
    let refusal = scratch.bash("ls && git reset --hard").denies(&["destructive-reset"]);
    scratch.bash("rm -rf src");
    let code = refusal.split("allow-once ").nth(1).unwrap().split('`').next().unwrap();
    scratch.at_a_terminal(&format!("agent-ops allow-once {code}")).ok();
    assert_eq!(scratch.bash("ls && git reset --hard"), Hooked::Silent);

    let repo = scratch.repo.display();
    assert_has(
        &scratch.read(LOG),
        &[
            &format!("config: loading {repo}/.agent-ops/config.json"),
            &format!("policy: effect in {repo}: read {repo}/README.md"),
            "policy: verdict pass, because no rule matches",
            "hook: reply to claude PreToolUse: no objection",
            "policy: rule destructive-reset (deny) matches `git reset --hard`",
            "hook: reply to claude PreToolUse: deny: POLICY_DENIED",
            &format!("permit: none is granted for {code}"),
            &format!("permit: {code} is spent on this call"),
            "child: `git ",
            &format!("` in {repo} exited with 0 ("),
        ],
    );
    assert_eq!(scratch.mode(LOG) & 0o777, 0o600);
}

#[test]
fn the_worktree_guard_says_why_it_refuses() {
    let scratch = logging_to_a_file("--worktree auto");
    scratch.start("s1").bash("echo x >README.md").denies(&["WORKTREE_CREATED"]);
    assert_has(&scratch.read(LOG), &["worktree: refused: WORKTREE_CREATED"]);
}

#[test]
fn each_entry_is_one_printable_line_without_secrets() {
    let scratch = logging_to_a_file("--profile guardrails");
    let token = format!("ghp_{}", "Zq8Lm3Xv7Tb2Kc9Wd4Rf6Hg1Js5Np0Ya8Ue3");
    scratch.bash(&format!("tool --password sesame99 {token} 'a\nb\u{1b}[2J'"));
    let log = scratch.read(LOG);
    assert_has(&log, &[r"run tool --password [redacted] [redacted] a\nb\u{1b}[2J"]);
    assert!(!log.contains("sesame99") && !log.contains(&token) && !log.contains('\u{1b}'), "{log}");
    assert!(log.lines().all(|line| line.contains(" agent-ops[")), "{log}");
}

#[test]
fn debug_goes_to_stderr_and_leaves_the_reply_alone() {
    let scratch = Scratch::installed("--profile guardrails");
    let quiet = refused_call(&scratch);
    let logged = refused_call(&scratch.with("AGENT_OPS_LOG", "debug"));
    assert_eq!(quiet.stderr, "");
    assert_eq!(logged.stdout, quiet.stdout);
    assert_has(&logged.stderr, &["policy: verdict deny"]);
}

#[test]
fn a_value_that_cannot_be_used_changes_no_verdict() {
    let scratch = Scratch::installed("--profile guardrails");
    scratch.sh("mkfifo ../pipe").ok();
    let quiet = refused_call(&scratch);
    for value in ["1", "./no/such/folder.log", "./src", "../pipe", "/dev/stdout"] {
        let run = refused_call(&scratch.with("AGENT_OPS_LOG", value));
        assert_eq!(run.stdout, quiet.stdout, "{value}");
        assert_has(&run.stderr, &["is ignored"]);
    }
    assert_eq!(scratch.git("status --porcelain"), "");
}

#[test]
fn a_file_that_is_also_stdout_gets_no_entries() {
    let scratch = Scratch::installed("--profile guardrails");
    scratch.sh("AGENT_OPS_LOG=../out agent-ops policy check --json ls >>../out").ok();
    assert_eq!(scratch.json("../out")["code"], "POLICY_PASSED");
}

#[test]
fn it_says_what_a_stop_lacks_and_what_each_verifier_found() {
    let session = logging_to_a_file("--completion-gate").start("s1");
    session.write_tool("broken");
    session.write("broken", "");
    session.create_task();
    session.ops("verify");
    session.stop().blocks(&[]);
    assert_has(
        &session.read(LOG),
        &["proof: make-test is Fail on content", "lacks ", "history: step 1 changed 1 paths"],
    );
}
