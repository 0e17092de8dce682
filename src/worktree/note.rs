//! The git note on each landing: what the work was meant to do, for whoever later conflicts with it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Criterion, TaskId, TaskRecord, Worktree, WorktreeName};
use crate::text::{self, json, secrets};

pub(super) const REFERENCE: &str = "refs/notes/agent-ops";
const MAX_INTENTS: usize = 8;

#[derive(Serialize, Deserialize)]
struct Note {
    worktree: WorktreeName,
    /// The landing is the commits from here to the one with the note.
    base: CommitId,
    tasks: Vec<NotedTask>,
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

pub(super) fn write(git: &Git, worktree: &Worktree, head: &CommitId, tasks: &[TaskRecord]) -> Result<()> {
    let noted = |TaskRecord { task, waiver, .. }: &TaskRecord| NotedTask {
        id: task.id.clone(),
        title: task.title.clone(),
        parent_task_id: task.parent_task_id.clone(),
        criteria: task.criteria.clone(),
        waived: waiver.as_ref().map(|waiver| waiver.reason.clone()),
    };
    let note =
        Note { worktree: worktree.name.clone(), base: worktree.base.clone(), tasks: tasks.iter().map(noted).collect() };
    // A file, because one argument may not be as long as a large tree of tasks.
    let folder = crate::fs::scratch_dir("note")?;
    let file = folder.path().join("note");
    crate::fs::append(&file, &json::pretty(&note))?;
    git.bytes(&["notes", "--ref", REFERENCE, "add", "--force", "--file", &file.to_string_lossy(), head]).map(drop)
}

/// What the commits from `base` to `tip` meant where they touch `files`: their tasks, or else their subjects.
pub(super) fn intents(git: &Git, base: &str, tip: &CommitId, files: &[PathBuf]) -> Result<Vec<String>> {
    let range = format!("{base}..{tip}");
    let touching =
        ["--literal-pathspecs", "log", "--no-show-signature", "-z", "--max-count=200", "--format=%H %s", &range, "--"]
            .map(PathBuf::from);
    let touching = git.text(&[&touching[..], &files[..files.len().min(200)]].concat())?;
    let mut unexplained: Vec<_> = touching.split_terminator('\0').filter_map(|line| line.split_once(' ')).collect();

    let notes = format!("--notes={REFERENCE}");
    let log = git.text(&[
        "log",
        "--no-show-signature",
        "-z",
        "--max-count=1000",
        "--no-notes",
        &notes,
        "--format=%H %N",
        &range,
    ])?;
    let mut lines = Vec::new();
    for (commit, note) in log.split_terminator('\0').filter_map(|entry| entry.split_once(' ')) {
        let Some(note) =
            serde_json::from_str::<Note>(note).ok().filter(|note| note.base.bytes().all(|c| c.is_ascii_hexdigit()))
        else {
            continue;
        };
        let (landed, before) =
            (git.text(&["rev-list", &format!("{}..{commit}", note.base)]).unwrap_or_default(), unexplained.len());
        unexplained.retain(|(commit, _)| !landed.contains(commit));
        for task in note.tasks.iter().filter(|_| unexplained.len() < before) {
            let criteria: Vec<_> = task.criteria.iter().map(|criterion| criterion.description.as_str()).collect();
            lines.push(format!("{} ({}): {}", task.title, task.id, criteria.join("; ")));
        }
    }
    lines.extend(unexplained.iter().map(|(commit, subject)| format!("commit {commit:.12}: {subject}")));
    Ok(lines
        .iter()
        .take(MAX_INTENTS)
        .map(|line| text::clip(&secrets::redact(line).replace('\n', " "), 600).into_owned())
        .collect())
}
