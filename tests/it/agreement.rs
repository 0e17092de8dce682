//! The gate, `task status`, `status` and the command that ends a task name one next command, and that command works.

use serde_json::json;

use crate::status::rooms;
use crate::support::{Hooked, Scratch, assert_has};

const VERIFY: &str = "agent-ops verify --task task-1";
const DECLARE: &str = "agent-ops task declare --task task-1 --verifier make-test --reason \"WHY\"";
const REVIEW: &str = "agent-ops review --task task-1 --yes";
const FINDINGS: &str = "agent-ops review show --task task-1";

struct Play {
    person: Scratch,
    /// In the main checkout.
    session: Scratch,
    /// Where the work is.
    inside: Scratch,
    /// The command that ends the task, and the code with which it refuses.
    ending: (&'static str, &'static str),
}

/// The first single step that a message names. The gate puts `done` before it.
#[track_caller]
fn named(message: &str) -> &str {
    message
        .split('`')
        .find(|part| part.starts_with("agent-ops ") && !part.starts_with("agent-ops done"))
        .expect(message)
}

impl Play {
    fn new(in_worktree: bool) -> Self {
        let flags = if in_worktree { "--completion-gate --worktree auto" } else { "--completion-gate" };
        let person = Scratch::installed(flags).reviewed_by(&["codex"]);
        let session = person.start("s1");
        if in_worktree {
            session.ops("worktree add w").ok();
            let ending = ("worktree finish w", "WORKTREE_TASK_INCOMPLETE");
            return Self { inside: session.at(".worktrees/w"), person, session, ending };
        }
        Self { inside: session.clone(), person, session, ending: ("task complete --task task-1", "TASK_UNPROVEN") }
    }

    fn change(&self, script: &str) {
        self.inside.sh(&format!("{script} && git add -A && git commit -qm Change")).ok();
    }

    /// Asks all four, and then runs the command.
    #[track_caller]
    fn all_name(&self, command: &str, exit: i32) {
        self.session.hook("claude", "UserPromptSubmit", json!({"prompt": "Go on."}));
        assert_eq!(named(&self.session.stop().blocks(&[])), command, "the gate");
        let overview = self.session.expect("task status --task task-1", "TASK_STATUS");
        assert_eq!(named(overview["data"]["next"].as_str().unwrap()), command, "task status");
        assert_eq!(named(&self.session.refusal(self.ending.0, self.ending.1)), command, "the ending");

        // A person is asked only once the turn has ended.
        self.person.ops("allow-stop --session s1").ok();
        let state =
            if [VERIFY, DECLARE].contains(&command) { "The work is unverified." } else { "The work is not proven." };
        self.session.stop().tells(&[state]);
        let offered = rooms(&self.person)[0]["needs"][0]["command"].as_str().unwrap().to_owned();
        assert!(offered.ends_with(&format!("&& {command}")), "status offers `{offered}`");
        let run = self.session.sh(&offered);
        assert_eq!(run.exit, exit, "{}{}", run.stdout, run.stderr);
    }

    fn up_to_proof(&self) {
        self.session.hook("claude", "UserPromptSubmit", json!({"prompt": "Start."}));
        self.change("touch broken");
        // The stand-in reviewer judges two criteria.
        self.session.sh(&format!("{} --criterion More", named(&self.session.stop().blocks(&["has no task"])))).ok();
        self.all_name(VERIFY, 1);
        self.session.stop();
        self.change("echo 'test: ; @true' >Makefile");
        self.all_name(VERIFY, 1);
        self.all_name(DECLARE, 0);
        self.change("git checkout HEAD^ Makefile && rm broken && echo two >src/lib.rs");
        self.all_name(VERIFY, 0);
        self.person.fake("review", "answer fail");
        self.all_name(REVIEW, 1);
        self.all_name(FINDINGS, 0);
        self.change("echo three >src/lib.rs");
        self.person.fake("review", "answer pass");
        self.all_name(VERIFY, 0);
        self.all_name(REVIEW, 0);
    }

    fn next_in_task_status(&self) -> String {
        self.session.expect("task status --task task-1", "TASK_STATUS")["data"]["next"].as_str().unwrap().to_owned()
    }
}

#[test]
fn in_a_plain_checkout() {
    let play = Play::new(false);
    play.up_to_proof();
    let block = play.session.stop().blocks(&["not complete"]);
    assert_eq!(named(&block), named(&play.next_in_task_status()));
    play.session.sh(named(&block)).ok();
    assert_eq!(play.session.stop(), Hooked::Silent);
    assert_eq!(rooms(&play.person)[0]["needs"], json!([]));
}

#[test]
fn in_a_worktree() {
    let play = Play::new(true);
    play.up_to_proof();

    // The same content, uncommitted, is as proven, and needs one step more.
    play.inside.git("reset -q --soft main");
    for command in ["agent-ops worktree commit --worktree w -m \"MESSAGE\"", "agent-ops worktree finish w"] {
        assert_eq!(named(&play.session.stop().tells(&["Work waits"])), command);
        assert_eq!(named(&play.next_in_task_status()), command);
        assert_eq!(rooms(&play.person)[0]["phase"], "integrating");
        play.session.sh(command).ok();
    }
    assert_eq!(play.person.read("src/lib.rs"), "three\n");
    assert_eq!(play.session.stop(), Hooked::Silent);
}

#[test]
fn a_complete_task_in_a_worktree_is_verified_there_from_anywhere() {
    let play = Play::new(true);
    play.change("echo two >src/lib.rs");
    play.inside.create_task();
    play.inside.sh(&format!("{VERIFY} && {REVIEW} && agent-ops task complete")).ok();
    play.change("touch broken");
    play.all_name(VERIFY, 1);
    assert_has(&play.next_in_task_status(), &["Mend any failure"]);
}
