//! Renders tasks as a tree for the terminal, as JSON, and as Markdown.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::terminal;
use crate::advice;
use crate::model::{Criterion, TaskId, TaskRecord, TestNotes};
use crate::proof::{CriterionState, Remark, ReviewShortfall, ReviewState, Shortfall};
use crate::task::Overview;

/// A waiver shows wherever the task does.
pub(super) fn state(record: &TaskRecord) -> String {
    let waived = record.waiver.as_ref().map(|waiver| format!(", waived: {}", waiver.reason)).unwrap_or_default();
    format!("{}{}{waived}", record.status.as_str(), if record.failed_review { " after a failed review" } else { "" })
}

/// What to do next, or nothing.
pub(super) fn next(overview: &Overview) -> String {
    overview.next.as_ref().map(advice::instruction).unwrap_or_default()
}

/// What a passed review leaves unsaid.
pub(super) fn review_caveat(review: &ReviewState) -> Option<String> {
    let ReviewState::Attested { not_inspected } = review else { return None };
    (!not_inspected.is_empty()).then(|| advice::remark(&Remark::NotInspected(not_inspected.clone())))
}

fn review(overview: &Overview) -> Option<String> {
    Some(match overview.review.as_ref()? {
        ReviewState::NotRequired => return None,
        attested @ ReviewState::Attested { .. } => {
            review_caveat(attested).map_or("passed".into(), |caveat| format!("passed. {caveat}"))
        }
        ReviewState::Waived => "waived".into(),
        ReviewState::Short(shortfall) => advice::unreviewed(shortfall),
    })
}

/// What `task status --json` prints.
pub(super) fn data(overview: &Overview) -> Value {
    json!({
        "record": overview.record,
        "criteria": overview.criteria.as_ref().map(|states| states.iter().map(criterion_data).collect::<Vec<_>>()),
        "review": overview.review.as_ref().map(review_data),
        "changedTests": overview.test_notes.changed_tests,
        "weakened": overview.test_notes.weakened,
        "flaky": overview.test_notes.flaky,
        "abandoned": overview.abandoned,
        "landed": overview.has_landed(),
        "next": overview.next.as_ref().map(advice::instruction),
        "subtasks": overview.subtasks.iter().map(data).collect::<Vec<_>>(),
    })
}

fn criterion_data(state: &CriterionState) -> Value {
    match state {
        CriterionState::Verified => json!({"state": "proven"}),
        CriterionState::Waived(reason) => json!({"state": "waived", "reason": reason}),
        CriterionState::Short(shortfall) => {
            let state = if matches!(shortfall, Shortfall::Failed { .. } | Shortfall::TestsChanged { .. }) {
                "failed"
            } else {
                "unverified"
            };
            json!({"state": state, "reason": advice::unverified(shortfall)})
        }
    }
}

fn review_data(state: &ReviewState) -> Value {
    match state {
        ReviewState::NotRequired => json!({"state": "not-required"}),
        ReviewState::Attested { not_inspected } => json!({"state": "attested", "notInspected": not_inspected}),
        ReviewState::Waived => json!({"state": "waived"}),
        ReviewState::Short(ReviewShortfall::Missing) => json!({"state": "missing"}),
        ReviewState::Short(ReviewShortfall::Partial) => json!({"state": "partly"}),
        ReviewState::Short(ReviewShortfall::Failed) => json!({"state": "failed"}),
        ReviewState::Short(ReviewShortfall::Disputed) => json!({"state": "disputed"}),
        ReviewState::Short(ReviewShortfall::NotRun(outage)) => json!({"state": "not-run", "outage": outage}),
    }
}

pub(super) fn abandoned(records: &[TaskRecord]) -> String {
    let lines: Vec<_> = records.iter().map(|record| format!("{}: {}", record.task.id, record.task.title)).collect();
    terminal::section("Archived after a failed review:", &lines)
}

pub(super) fn test_notes(notes: &TestNotes, is_proven: bool) -> String {
    let has_changed_tests = is_proven && !notes.changed_tests.is_empty();
    let heading =
        if has_changed_tests { format!("The work is {}:", advice::proven(notes)) } else { "Its tests:".into() };
    terminal::section(&heading, &advice::test_notes(notes))
}

/// Whether all that it needs has passed, with no waiver.
pub(super) fn is_proven(overview: &Overview) -> bool {
    let is_verified =
        overview.criteria.as_ref().is_some_and(|all| all.iter().all(|it| *it == CriterionState::Verified));
    is_verified && matches!(overview.review, None | Some(ReviewState::NotRequired | ReviewState::Attested { .. }))
}

/// Passing verifiers show that a criterion holds only if it names them. Plain words can only be reviewed.
fn checks(overview: &Overview, criterion: &Criterion) -> &'static str {
    let is_reviewed = matches!(overview.review, Some(ReviewState::Attested { .. }));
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
        let standing = match overview.criteria.as_ref().map(|states| &states[n]) {
            None => String::new(),
            Some(CriterionState::Verified) => format!(" [{}]", checks(overview, criterion)),
            Some(CriterionState::Waived(_)) => " [waived]".into(),
            Some(CriterionState::Short(shortfall)) => format!(" [not proven: {}]", advice::unverified(shortfall)),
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
    let state = if overview.has_landed() { "landed".into() } else { state(&overview.record) };
    let mut text = format!("{indent}{} ({state}): {}\n", task.id, task.title);
    for (criterion, standing) in criteria(overview) {
        text += &format!("{indent}  {}: {}{standing}\n", criterion.id, criterion.description);
    }
    text.extend(review(overview).map(|review| format!("{indent}  Review: {review}\n")));
    overview.subtasks.iter().fold(text, |text, subtask| text + &tree(subtask, &format!("{indent}    ")))
}

/// One line for each task, with subtasks beneath their parents.
pub(super) fn list(records: &[TaskRecord]) -> String {
    let listed: HashSet<_> = records.iter().map(|record| &record.task.id).collect();
    let mut children = HashMap::<Option<&TaskId>, Vec<&TaskRecord>>::new();
    for record in records {
        let parent = record.task.parent_task_id.as_ref().filter(|parent| listed.contains(parent));
        children.entry(parent).or_default().push(record);
    }
    // A stack, since subtasks may nest to any depth.
    let mut pending: Vec<_> = children.remove(&None).into_iter().flatten().rev().map(|record| (record, 0)).collect();
    let mut rows = Vec::new();
    while let Some((record, depth)) = pending.pop() {
        rows.push([format!("{}{}", "  ".repeat(depth), record.task.id), state(record), record.task.title.clone()]);
        let subtasks = children.remove(&Some(&record.task.id)).unwrap_or_default();
        pending.extend(subtasks.into_iter().rev().map(|subtask| (subtask, depth + 1)));
    }
    terminal::table(&rows)
}

/// People's text stays text: it can start no heading, link or tag.
fn escaped(text: &str) -> String {
    let mut plain = String::new();
    for letter in text.chars() {
        match letter {
            '\n' | '\r' => plain.push(' '),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '|' | '&' | '~' => plain.extend(['\\', letter]),
            _ => plain.push(letter),
        }
    }
    plain
}

pub(super) fn markdown(overview: &Overview, level: usize) -> String {
    let Overview { record, subtasks, .. } = overview;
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
    page += &test_notes_in_markdown(overview);
    subtasks.iter().fold(page, |page, subtask| page + "\n" + &markdown(subtask, level + 1))
}

fn test_notes_in_markdown(overview: &Overview) -> String {
    let notes = &overview.test_notes;
    let mut page = String::new();
    if is_proven(overview) && !notes.changed_tests.is_empty() {
        page += &format!("\nThe work is {}.\n", advice::proven(notes));
    }
    for changed in &notes.changed_tests {
        page += &format!("\nChanged test {}: {}\n\n", escaped(&changed.tests.to_string()), escaped(&changed.reason));
        // Unlike a fence, nothing in an indented block can end it.
        page.extend(changed.diff.lines().map(|line| format!("    {line}\n")));
    }
    for line in advice::other_test_notes(notes) {
        page += &format!("\n{}\n", escaped(&line));
    }
    page
}
