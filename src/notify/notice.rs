//! What a notifier is told of an event.

use std::path::Path;

use serde::Serialize;

use crate::advice;
use crate::model::{Event, JournalEntry, TaskTitle};
use crate::text::{self, secrets};

/// A command gets this as JSON, once it is redacted.
#[derive(Serialize)]
pub(super) struct Notice<'a> {
    #[serde(flatten)]
    entry: &'a JournalEntry,
    repository: String,
    pub title: String,
    pub message: String,
    /// What the person runs next. It works from any folder.
    command: String,
}

struct Words {
    headline: &'static str,
    message: String,
    command: String,
}

pub(super) fn calls_for_a_person(event: &Event) -> bool {
    words(event).is_some()
}

impl<'a> Notice<'a> {
    pub(super) fn of(entry: &'a JournalEntry, root: &Path) -> Option<Self> {
        let Words { headline, message, command } = words(&entry.event)?;
        let name = root.file_name().unwrap_or_default().display();
        Some(Self {
            entry,
            repository: root.display().to_string(),
            title: safe(&format!("agent-ops in {name}: {headline}")),
            message: safe(&message),
            command: format!("cd {} && {command}", text::quote_path(root)),
        })
    }
}

fn safe(words: &str) -> String {
    text::printable(&secrets::excerpt(words, 1000)).into_owned()
}

fn words(event: &Event) -> Option<Words> {
    let status = "agent-ops status".to_owned();
    Some(match event {
        Event::Question { text, .. } => {
            Words { headline: "an agent has a question", message: text.clone(), command: status }
        }
        Event::Approval { worktree, work, .. } => Words {
            headline: "work waits for your approval",
            message: TaskTitle::list(&work.tasks),
            command: advice::approve(worktree),
        },
        Event::Unverified { tasks, reason, is_paused: false, .. } => Words {
            headline: "a turn ended unverified",
            message: format!("{}: {reason}", TaskTitle::list(tasks)),
            command: status,
        },
        Event::RunQuestion { run_id, text } => of_run("a run has a question", run_id, text),
        Event::RunBlocked { run_id, text } => of_run("a run is blocked", run_id, text),
        Event::RunFailed { run_id, text } => of_run("a run has failed", run_id, text),
        Event::RunDone { run_id, text } => of_run("a run is done", run_id, text),
        // The question has told of a paused turn.
        Event::Unverified { is_paused: true, .. }
        | Event::Landed { .. }
        | Event::Pushed { .. }
        | Event::Completed { .. }
        | Event::Rejected { .. }
        | Event::Discarded { .. }
        | Event::Archived { .. } => return None,
    })
}

fn of_run(headline: &'static str, id: &str, text: &str) -> Words {
    Words { headline, message: format!("{id}: {text}"), command: format!("agent-ops run status {id}") }
}
