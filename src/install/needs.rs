//! Which commands an installation pre-authorises.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::discover;
use crate::config::Config;

/// The features in use whose commands agents must be able to run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent choice")]
pub(super) struct Needs {
    tasks: bool,
    worktrees: bool,
    pub lint_staged: bool,
    runs: bool,
    history: bool,
    /// Absent from the record of an installation that has not been updated since `done` came.
    pub done: bool,
    reviews: bool,
}

/// A command of ours that writes `.git` or reaches the network.
#[derive(Clone, Copy)]
pub(super) struct Unsandboxed {
    pub command: &'static str,
    /// The words that may follow it. With none, any may.
    pub next: &'static [&'static str],
}

impl Unsandboxed {
    const fn new(command: &'static str, next: &'static [&'static str]) -> Self {
        Self { command, next }
    }

    /// Each way in which it may start, such as `worktree add`.
    pub(super) fn spelled_out(self) -> Vec<String> {
        if self.next.is_empty() {
            return vec![self.command.to_owned()];
        }
        self.next.iter().map(|word| format!("{} {word}", self.command)).collect()
    }
}

impl Needs {
    /// `checkout` is absent in user scope.
    pub(super) fn of(checkout: Option<&Path>, config: &Config) -> Self {
        let tasks = config.teaches();
        Self {
            tasks,
            worktrees: config.isolates(),
            lint_staged: tasks && checkout.is_some_and(discover::uses_lint_staged),
            runs: config.runs(),
            history: config.keeps_history(),
            done: tasks,
            reviews: tasks && !config.reviewers().is_empty(),
        }
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self {
            tasks: self.tasks || other.tasks,
            worktrees: self.worktrees || other.worktrees,
            lint_staged: self.lint_staged || other.lint_staged,
            runs: self.runs || other.runs,
            history: self.history || other.history,
            done: self.done || other.done,
            reviews: self.reviews || other.reviews,
        }
    }

    /// The commands that run without a prompt. Never those that only a person may run.
    pub(super) fn allowed(self) -> Vec<&'static str> {
        let mut commands = Vec::new();
        if self.done {
            commands.push("done");
        }
        if self.tasks {
            commands.extend(["task", "verify", "review", "batch", "doctor"]);
        }
        if self.worktrees {
            commands.push("worktree");
        }
        if self.runs {
            commands.push("run");
        }
        if self.history {
            commands.extend(["history", "undo"]);
        }
        commands
    }

    /// The commands below those that only a person may run.
    pub(super) fn denied(self) -> Vec<&'static str> {
        let mut commands = vec!["task waive"];
        if self.worktrees || self.runs {
            commands.extend(["worktree approve", "worktree reject"]);
        }
        if self.history {
            commands.push("history forget");
        }
        commands
    }

    pub(super) fn unsandboxed(self) -> Vec<Unsandboxed> {
        let mut commands = Vec::new();
        if self.done && (self.worktrees || self.reviews) {
            commands.push(Unsandboxed::new("done", &[]));
        }
        if self.tasks {
            commands.push(Unsandboxed::new("review", &[]));
            commands.push(Unsandboxed::new("batch", &[]));
            commands.push(Unsandboxed::new("doctor", &["--check-auth"]));
        }
        if self.worktrees {
            commands.push(Unsandboxed::new("task", &["create"]));
            commands
                .push(Unsandboxed::new("worktree", &["add", "resume", "commit", "sync", "finish", "remove", "prune"]));
        }
        if self.runs {
            commands.push(Unsandboxed::new("run", &[]));
        }
        if self.history {
            commands.push(Unsandboxed::new("history", &["show"]));
            commands.push(Unsandboxed::new("undo", &[]));
        }
        commands
    }
}
