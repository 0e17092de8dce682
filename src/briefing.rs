//! What the `advisory` and `loop` profiles tell an agent. It is bounded and redacted, and never evidence.

use serde_json::json;

use crate::advice;
use crate::error::Result;
use crate::fs;
use crate::harness::{EventKind, Harness};
use crate::installation::Installation;
use crate::model::{SessionId, TaskRecord, TaskStatus};
use crate::project::Project;
use crate::task::{self, Overview};
use crate::text::{self, secrets};
use crate::trust::{self, Trust};

const MAX_GOAL_BYTES: usize = 2500;
const MAX_LINE_BYTES: usize = 240;
const MAX_TASKS: u16 = 5;

fn line(text: &str) -> String {
    text::clip(&text.replace('\n', " "), MAX_LINE_BYTES).into_owned()
}

fn listed(items: &[&str]) -> String {
    if items.is_empty() { "none".into() } else { line(&items.join(", ")) }
}

/// The state of the repository, for the start of a session.
pub(crate) fn summary(project: &Project) -> Result<String> {
    let config = &project.config;
    let features =
        [("the guard", config.guards()), ("worktrees", config.isolates()), ("the completion gate", config.gates())];
    let on: Vec<_> = features.into_iter().filter(|(_, on)| *on).map(|(name, _)| name).collect();
    let ids: Vec<_> = config.verification.commands.iter().map(|verifier| verifier.id.as_str()).collect();
    let trusted = ids.is_empty() || trust::status(&project.repo, config)? == Trust::Trusted;
    let distrust = if trusted { "" } else { " (not trusted; only a person can change that)" };
    let mut lines = vec![
        format!("agent-ops summary, for information only. Features that are on: {}.", listed(&on)),
        format!("Verifiers: {}{distrust}.", listed(&ids)),
    ];
    let (count, newest) = project.store()?.active_tasks(MAX_TASKS)?;
    lines.push(format!("Active tasks: {count}."));
    lines.extend(newest.iter().map(|record| line(&format!("- {}: {}", record.task.id, record.task.title))));
    Ok(lines.join("\n"))
}

/// The goal, the session's task and the next step: what a long session loses when it is compacted.
pub(crate) fn bearings(project: &Project, harness: &Harness, session: &SessionId) -> Result<String> {
    let mut lines = Vec::new();
    if let Some(name) = &harness.goal_file {
        lines.extend(goal(project, name)?);
    }
    let attached = task::attached(project, session)?;
    match attached.filter(|record| record.status == TaskStatus::Active && record.checkout.exists()) {
        Some(record) => lines.extend(task_lines(project, record)?),
        None => lines.push(format!("You have no active task. Before you edit, run `{}`.", advice::CREATE_TASK)),
    }
    Ok(lines.join("\n"))
}

fn goal(project: &Project, file: &str) -> Result<Option<String>> {
    let written = fs::read(&project.repo.root().join(file), 16 * fs::MIB)?.unwrap_or_default();
    let written = String::from_utf8_lossy(&written);
    let whole = text::without_bom(&written).trim();
    // The file starts as one comment.
    let after_comment = whole.strip_prefix("<!--").and_then(|rest| rest.split_once("-->"));
    let goal = after_comment.map_or(whole, |(_, rest)| rest.trim());
    Ok((!goal.is_empty()).then(|| format!("The user's goal, from {file}:\n{}", secrets::excerpt(goal, MAX_GOAL_BYTES))))
}

fn task_lines(project: &Project, record: TaskRecord) -> Result<Vec<String>> {
    let mut lines = vec![line(&format!("Your task, {}: {}", record.task.id, record.task.title))];
    lines.extend(record.task.criteria.iter().map(|criterion| line(&format!("- {}", criterion.description))));
    if record.worktree.is_some() {
        lines.push(format!("Its worktree: {}", record.checkout.display()));
    }
    if let Some(next) = Overview::of(project, record)?.next {
        lines.push(format!("Next: {}", advice::instruction(&next)));
    }
    Ok(lines)
}

/// Adds to the local event log. It holds no prompt, command or file content.
pub(crate) fn log_event(
    installation: &Installation,
    harness: &Harness,
    session: &SessionId,
    event: EventKind,
) -> Result<()> {
    let entry = json!({"time": jiff::Timestamp::now(), "harness": harness.id, "sessionId": line(session.as_str()), "event": event});
    fs::Rotating::at(installation.create_log_dir()?.join("events.log")).append(&entry.to_string())
}
