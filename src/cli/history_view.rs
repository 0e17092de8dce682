//! Steps as text and as JSON.

use serde_json::{Value, json};

use super::history_site::HistorySite;
use super::terminal;
use crate::history::{ChangedPath, Endangered, Step, Summary};
use crate::store;
use crate::text::{self, json::word};

const MAX_PATHS_IN_A_ROW: usize = 4;
const MAX_UNSAVED_SHOWN: usize = 20;

pub(super) fn table(at: &HistorySite, steps: &[Step]) -> String {
    let mut rows = vec![["STEP", "WHEN", "WHO", "COMMAND", "CHANGED"].map(String::from)];
    for step in steps {
        let changed = in_brief(at, &at.history.summary(step));
        rows.push([
            step.id.to_string(),
            when(step),
            terminal::cell(&who(step)),
            terminal::cell(&step.origin.command),
            changed,
        ]);
    }
    terminal::table(&rows)
}

fn when(step: &Step) -> String {
    terminal::ago(store::now() - step.ended_at.as_second())
}

fn who(step: &Step) -> String {
    let Some(author) = &step.origin.author else { return "a person".into() };
    let harness = author.harness.as_deref().unwrap_or("session");
    let subagent = author.subagent.as_ref().map(|id| format!("/{id}")).unwrap_or_default();
    format!("{harness} {}{subagent}", author.session)
}

fn in_brief(at: &HistorySite, summary: &Summary) -> String {
    let shown = &summary.paths[..summary.paths.len().min(MAX_PATHS_IN_A_ROW)];
    let mut parts = Vec::new();
    for alike in shown.chunk_by(|one, other| one.deed == other.deed) {
        let names: Vec<_> = alike.iter().map(|changed| terminal::cell(&at.shown(&changed.path))).collect();
        parts.push(format!("{} {}", word(&alike[0].deed), names.join(", ")));
    }
    if summary.paths.len() > shown.len() {
        parts.push(format!("{} more", summary.paths.len() - shown.len()));
    }
    parts.extend(summary.git.iter().take(MAX_PATHS_IN_A_ROW).map(|sentence| terminal::cell(sentence)));
    parts.join("; ")
}

/// A few lines that say which step it is.
pub(super) fn heading(step: &Step) -> String {
    let command = text::clip(&step.origin.command, 300).replace('\n', "\n  ");
    let mut heading = format!("Step {}, {}, by {}:\n  {command}\n", step.id, when(step), terminal::cell(&who(step)));
    for doubt in &step.doubts {
        heading += &format!("Only a person may undo it, because {}.\n", doubt.explanation());
    }
    heading
}

pub(super) fn unsaved(at: &HistorySite, unsaved: &[Endangered]) -> String {
    let shown = unsaved.iter().take(MAX_UNSAVED_SHOWN);
    let mut lines: Vec<_> = shown
        .map(|each| format!("{}: {}", escape_breaks(&at.shown(&each.path)), each.obstacle.explanation()))
        .collect();
    if unsaved.len() > lines.len() {
        lines.push(format!("{} more, which `--json` lists", unsaved.len() - lines.len()));
    }
    terminal::section("Not saved:", &lines)
}

/// A file's name may hold a line break.
pub(super) fn escape_breaks(name: &str) -> String {
    name.replace('\n', "\\n")
}

pub(super) fn step_json(at: &HistorySite, step: &Step) -> Value {
    let author = step.origin.author.as_ref();
    let summary = at.history.summary(step);
    json!({
        "step": step.id,
        "startedAt": step.origin.started_at,
        "endedAt": step.ended_at,
        "sessionId": author.map(|author| &author.session),
        "subagentId": author.and_then(|author| author.subagent.as_ref()),
        "harness": author.and_then(|author| author.harness.as_ref()),
        "from": at.history.path(&step.origin.from).to_string_lossy(),
        "command": step.origin.command,
        "paths": summary.paths.iter().map(|changed| path_json(at, changed)).collect::<Vec<_>>(),
        "git": summary.git,
        "needsPerson": step.doubts,
        "undoes": step.undone_steps(),
    })
}

fn path_json(at: &HistorySite, changed: &ChangedPath) -> Value {
    json!({"path": at.shown(&changed.path), "change": changed.deed, "saved": changed.was_saved})
}
