//! Renders tasks as a tree for the terminal, and as Markdown.

use super::terminal;
use crate::model::{Criterion, TaskId, TaskRecord};
use crate::task::{Overview, Reviewed, Standing};
use crate::verify::Weakening;

/// A waiver shows wherever the task does.
pub(super) fn state(record: &TaskRecord) -> String {
    let waived = record.waiver.as_ref().map(|waiver| format!(", waived: {}", waiver.reason)).unwrap_or_default();
    format!("{}{}{waived}", record.status.as_str(), if record.failed_review { " after a failed review" } else { "" })
}

fn review(overview: &Overview) -> Option<String> {
    Some(match overview.review.as_ref()? {
        Reviewed::NotRequired => return None,
        attested @ Reviewed::Attested { .. } => {
            attested.caveat().map_or("passed".into(), |caveat| format!("passed. {caveat}"))
        }
        Reviewed::Waived => "waived".into(),
        other => other.gap(&overview.record.task.id)?.0,
    })
}

pub(super) fn abandoned(records: &[TaskRecord]) -> String {
    let lines: Vec<_> = records.iter().map(|record| format!("{}: {}", record.task.id, record.task.title)).collect();
    terminal::section("Archived after a failed review:", &lines)
}

pub(super) fn weakened(found: &[Weakening]) -> String {
    terminal::section("Weakened checks:", &found.iter().map(ToString::to_string).collect::<Vec<_>>())
}

/// Passing verifiers show that a criterion holds only if it names them. Plain words can only be reviewed.
fn checks(overview: &Overview, criterion: &Criterion) -> &'static str {
    let is_reviewed = matches!(overview.review, Some(Reviewed::Attested { .. }));
    match (criterion.names_its_proof(), is_reviewed) {
        (true, true) => "its verifiers passed; reviewed",
        (true, false) => "its verifiers passed",
        (false, true) => "verifiers passed; criterion reviewed",
        (false, false) => "verifiers passed; criterion not checked",
    }
}

/// Each criterion with its standing and its note.
fn criteria(overview: &Overview) -> impl Iterator<Item = (&Criterion, String)> {
    overview.record.task.criteria.iter().enumerate().map(|(n, criterion)| {
        let standing = match overview.criteria.as_ref().map(|proof| &proof.0[n]) {
            None => String::new(),
            Some(Standing::Proven) => format!(" [{}]", checks(overview, criterion)),
            Some(Standing::Waived(_)) => " [waived]".into(),
            Some(Standing::Unverified(reason) | Standing::Failed(reason)) => format!(" [not proven: {reason}]"),
        };
        let note = overview
            .record
            .notes
            .get(&criterion.id)
            .map(|note| format!(" (note, not proof: {note})"))
            .unwrap_or_default();
        (criterion, standing + &note)
    })
}

pub(super) fn tree(overview: &Overview, indent: &str) -> String {
    let task = &overview.record.task;
    let mut text = format!("{indent}{} ({}): {}\n", task.id, state(&overview.record), task.title);
    for (criterion, standing) in criteria(overview) {
        text += &format!("{indent}  {}: {}{standing}\n", criterion.id, criterion.description);
    }
    text.extend(review(overview).map(|review| format!("{indent}  Review: {review}\n")));
    overview.subtasks.iter().fold(text, |text, subtask| text + &tree(subtask, &format!("{indent}    ")))
}

/// One line for each task, with subtasks beneath their parents.
pub(super) fn list(records: &[TaskRecord]) -> String {
    let mut children = std::collections::HashMap::<Option<&str>, Vec<&TaskRecord>>::new();
    let listed: std::collections::HashSet<_> = records.iter().map(|record| record.task.id.as_str()).collect();
    for record in records.iter().rev() {
        let parent = record.task.parent_task_id.as_ref().map(TaskId::as_str).filter(|parent| listed.contains(parent));
        children.entry(parent).or_default().push(record);
    }
    let mut below = |parent, depth: usize| {
        children.remove(&parent).unwrap_or_default().into_iter().map(move |record| (record, depth))
    };
    let (mut rows, mut pending) = (Vec::new(), below(None, 0).collect::<Vec<_>>());
    while let Some((record, depth)) = pending.pop() {
        rows.push([format!("{}{}", "  ".repeat(depth), record.task.id), state(record), record.task.title.clone()]);
        pending.extend(below(Some(record.task.id.as_str()), depth + 1));
    }
    terminal::table(&rows)
}

/// People's text stays text: it can start no heading, link or tag.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\n' | '\r' => " ".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '|' | '&' | '~' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

pub(super) fn markdown(overview: &Overview, level: usize) -> String {
    let Overview { record, weakened, subtasks, .. } = overview;
    let mut page = format!(
        "{} {}\n\n`{}`: {}\n\n",
        "#".repeat(level.min(6)),
        escaped(&record.task.title),
        record.task.id,
        escaped(&state(record))
    );
    for (criterion, standing) in criteria(overview) {
        page += &format!("- `{}`: {}\n", criterion.id, escaped(&format!("{}{standing}", criterion.description)));
    }
    page.extend(review(overview).map(|review| format!("\nReview: {}\n", escaped(&review))));
    for TaskRecord { task, .. } in &overview.abandoned {
        page += &format!("\n`{}` was archived after a failed review: {}\n", task.id, escaped(&task.title));
    }
    if !weakened.is_empty() {
        page = weakened
            .iter()
            .fold(page + "\nWeakened checks:\n\n", |page, found| page + "- " + &escaped(&found.to_string()) + "\n");
    }
    subtasks.iter().fold(page, |page, subtask| page + "\n" + &markdown(subtask, level + 1))
}
