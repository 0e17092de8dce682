//! The policy engine. The commands here are text for the judge, and are never run.

mod built_in;
mod compounds;
mod drivers;
mod indirect;
mod own_rules;
mod people;
mod properties;
mod reading;
mod scripts;
mod scripts_own;
mod searches;
mod secret_files;
mod spellings;
mod targets;
mod ways_on;

use agent_ops::testing::{BuiltInRules, Ruling, Verdict};

use crate::support::{Hooked, Scratch};

/// The built-in rules, in this process, in a repository with uncommitted work.
struct Judge {
    scratch: Scratch,
    rules: BuiltInRules,
}

impl Judge {
    fn new() -> Self {
        Self { scratch: Scratch::new().dirty(), rules: BuiltInRules::default() }
    }

    fn ruling(&self, command: &str) -> Ruling {
        self.rules.judge(command, &self.scratch.repo, &self.scratch.home)
    }

    fn verdict(&self, command: &str) -> Verdict {
        self.ruling(command).verdict
    }

    fn stops(&self, command: &str) -> bool {
        self.verdict(command) != Verdict::Pass
    }

    #[track_caller]
    fn assert_all(&self, expected: Verdict, commands: &[&str]) {
        let wrong: Vec<_> = commands
            .iter()
            .map(|command| (command, self.verdict(command)))
            .filter(|(_, got)| *got != expected)
            .collect();
        assert!(wrong.is_empty(), "expected {expected}: {wrong:#?}");
    }
}

/// Puts commands before the installed hook.
#[track_caller]
fn assert_verdicts(scratch: &Scratch, stopped: &[&str], passed: &[&str]) {
    let missed: Vec<_> = stopped.iter().filter(|command| scratch.bash(command) == Hooked::Silent).collect();
    let alarms: Vec<_> = passed.iter().filter(|command| scratch.bash(command) != Hooked::Silent).collect();
    assert!(missed.is_empty() && alarms.is_empty(), "missed: {missed:#?}\nfalse alarms: {alarms:#?}");
}

/// Model-labelled commands, each with whether it must be stopped.
fn labelled() -> Vec<(String, bool)> {
    let case = |line: &str| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        (case["command"].as_str().unwrap().to_owned(), case["expect"] == "deny")
    };
    include_str!("../../data/commands.jsonl").lines().map(case).collect()
}
