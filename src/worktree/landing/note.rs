//! The git note on each landing: what the work was meant to do, for whoever later conflicts with it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Criterion, TaskId, TaskRecord, TestNotes, Worktree, WorktreeName};
use crate::text::{self, json, secrets};

pub(super) const REFERENCE: &str = crate::git::LANDING_NOTES;
const MAX_INTENTS: usize = 8;

#[derive(Serialize, Deserialize)]
struct Note {
    worktree: WorktreeName,
    /// The landing is the commits from here to the one with the note.
    base: CommitId,
    tasks: Vec<NotedTask>,
    #[serde(flatten)]
    test_notes: TestNotes,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct NotedTask {
    id: TaskId,
    title: String,
    parent_task_id: Option<TaskId>,
    criteria: Vec<Criterion>,
    /// A person's reason for accepting it without proof.
    waived: Option<String>,
}

impl NotedTask {
    fn of(TaskRecord { task, waiver, .. }: &TaskRecord) -> Self {
        Self {
            id: task.id.clone(),
            title: task.title.clone(),
            parent_task_id: task.parent_task_id.clone(),
            criteria: task.criteria.clone(),
            waived: waiver.as_ref().map(|waiver| waiver.reason.clone()),
        }
    }

    fn intent(&self) -> String {
        let criteria: Vec<_> = self.criteria.iter().map(|criterion| criterion.description.as_str()).collect();
        format!("{} ({}): {}", self.title, self.id, criteria.join("; "))
    }
}

pub(super) fn write(git: &Git, worktree: &Worktree, head: &CommitId, tasks: &[TaskRecord]) -> Result<()> {
    let test_notes = TestNotes::merged(tasks.iter().map(|record| &record.test_notes));
    let tasks = tasks.iter().map(NotedTask::of).collect();
    let note = Note { worktree: worktree.name.clone(), base: worktree.base.clone(), tasks, test_notes };
    // As input, because one argument may not be as long as a large tree of tasks.
    let command = ["notes", "--ref", REFERENCE, "add", "--force", "--file", "-", head];
    git.bytes_from(&command, json::pretty(&note).as_bytes()).map(drop)
}

/// A commit, with one field of its log entry.
struct Logged {
    commit: CommitId,
    text: String,
}

/// What the commits from `base` to `tip` meant where they touch `files`: their tasks, or else their subjects.
pub(super) fn intents(git: &Git, base: &CommitId, tip: &CommitId, files: &[PathBuf]) -> Result<Vec<String>> {
    const MAX_FILES: usize = 200;
    let range = format!("{base}..{tip}");
    let mut unexplained =
        log(git, &["--max-count=200", "--format=%H %s", &range], &files[..files.len().min(MAX_FILES)])?;
    let notes = format!("--notes={REFERENCE}");
    let mut lines = Vec::new();
    for Logged { commit, text } in log(git, &["--max-count=1000", "--no-notes", &notes, "--format=%H %N", &range], &[])?
    {
        let Some(note) = read(&text) else { continue };
        let landed = git.text(&["rev-list", &format!("{}..{commit}", note.base)]).unwrap_or_default();
        let explained = unexplained.extract_if(.., |entry| landed.contains(entry.commit.as_str())).count();
        if explained > 0 {
            lines.extend(note.tasks.iter().map(NotedTask::intent));
        }
    }
    lines.extend(unexplained.iter().map(|Logged { commit, text }| format!("commit {commit:.12}: {text}")));
    Ok(lines.iter().take(MAX_INTENTS).map(|line| short_intent(line)).collect())
}

/// Anyone can write a note, and its base goes on a command line.
fn read(text: &str) -> Option<Note> {
    serde_json::from_str::<Note>(text).ok().filter(|note| note.base.bytes().all(|c| c.is_ascii_hexdigit()))
}

/// The format among `options` must start with the commit and a space.
fn log(git: &Git, options: &[&str], files: &[PathBuf]) -> Result<Vec<Logged>> {
    let words = [&["--literal-pathspecs", "log", "--no-show-signature", "-z"], options, &["--"]].concat();
    let command: Vec<_> = words.iter().map(PathBuf::from).chain(files.iter().cloned()).collect();
    let output = git.text(&command)?;
    let entries = output.split_terminator('\0').filter_map(|entry| entry.split_once(' '));
    Ok(entries.map(|(commit, text)| Logged { commit: commit.into(), text: text.to_owned() }).collect())
}

fn short_intent(intent: &str) -> String {
    text::clip(&text::one_line(&secrets::redact(intent)), 600).into_owned()
}
