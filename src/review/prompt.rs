//! What a reviewer is told: redacted, bounded, and with all that the author wrote marked as data.

use serde::Serialize;
use serde_json::json;

use super::report::ReviewReport;
use super::saved_reports;
use crate::error::Result;
use crate::git::Git;
use crate::model::{Declaration, TaskRecord};
use crate::project::Project;
use crate::snapshot::{Change, ChangeKind};
use crate::text::{self, json, secrets};
use crate::verify::Subject;
use crate::{advice, templates};

/// For each part that is not the diff or the list of files.
const MAX_NOTE_BYTES: usize = 6000;
/// Kept free for the template, the schema and the first report.
const RESERVED_BYTES: usize = 30_000;
const MAX_FIRST_REPORT_BYTES: usize = 20_000;

#[derive(Clone, Serialize)]
struct Section {
    title: &'static str,
    lead: &'static str,
    data: String,
}

impl Section {
    fn new(title: &'static str, lead: &'static str, data: &str) -> Self {
        Self { title, lead, data: clean(data) }
    }

    fn note(title: &'static str, lead: &'static str, lines: &[String]) -> Option<Self> {
        let whole = clean(&lines.join("\n"));
        let cut = if whole.len() > MAX_NOTE_BYTES { "\n(The rest is left out.)" } else { "" };
        (!lines.is_empty()).then(|| Self { title, lead, data: format!("{}{cut}", text::clip(&whole, MAX_NOTE_BYTES)) })
    }
}

fn clean(text: &str) -> String {
    text::printable(&secrets::redact(text)).trim_end().to_owned()
}

pub(super) struct Brief {
    sections: Vec<Section>,
    /// The changed files that a reviewer must say that it read.
    pub to_inspect: Vec<String>,
    /// Those of them whose diff did not fit.
    pub left_out: Vec<String>,
    /// The changed paths that no reviewer can read.
    pub unreadable: Vec<String>,
}

impl Brief {
    /// `None` if not even the list of changed files fits in `limit` bytes.
    pub(super) fn new(
        project: &Project,
        record: &TaskRecord,
        subject: &Subject<'_>,
        limit: usize,
    ) -> Result<Option<Self>> {
        let changes = project
            .snapshots_of(&subject.checkout, |snapshots| snapshots.changes(&subject.base_tree()?, &subject.content))?;
        let (readable, unreadable): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| change.kind == ChangeKind::Text);
        let mut unreadable: Vec<_> = unreadable.into_iter().map(name).collect();
        // A nested repository with no commit is in the fingerprint, but in no tree.
        if subject.content.has_dirty_nested_repository() {
            unreadable.extend(
                Git::at(&subject.checkout).unborn_repositories()?.iter().map(|path| path.display().to_string()),
            );
        }
        let to_inspect: Vec<_> = readable.iter().copied().map(name).collect();

        let mut sections = context(project, record, subject)?;
        sections.extend(Section::note(
            "Not shown",
            "These changed too, but are binary or belong to another repository.",
            &unreadable,
        ));
        let longest_list = file_list(&to_inspect, &vec![None; to_inspect.len()]);
        let used =
            RESERVED_BYTES + longest_list.len() + sections.iter().map(|section| section.data.len()).sum::<usize>();
        let Some(room) = limit.checked_sub(used) else { return Ok(None) };

        let patches = fitting(&readable, room);
        let files = Section::new(
            "Changed files",
            "Inspect each. Where a line ends with `(diff left out)`, read the file itself.",
            &file_list(&to_inspect, &patches),
        );
        let left_out = to_inspect
            .iter()
            .zip(&patches)
            .filter(|(_, patch)| patch.is_none())
            .map(|(path, _)| path.clone())
            .collect();
        let diff = patches.into_iter().flatten().collect::<Vec<_>>().join("\n");
        let lead =
            "From the base to the content under review, with untracked files. Secrets are replaced by `[redacted]`.";
        sections.extend([files, Section { title: "The diff", lead, data: diff }]);
        Ok(Some(Self { sections, to_inspect, left_out, unreadable }))
    }

    /// With `first`, the report of a session that passed the change, it asks for a refutation.
    pub(super) fn prompt(&self, first: Option<&ReviewReport>) -> Result<String> {
        let lead = "Another reviewer passed this change with the report below. Try to refute it: check each claim against the \
                    code, and look for what it missed. Pass only what withstands that.";
        let first = first.map(|report| {
            Section::new(
                "The first review",
                lead,
                &text::clip(&json::value(report).to_string(), MAX_FIRST_REPORT_BYTES),
            )
        });
        let sections: Vec<_> = self.sections.iter().chain(&first).collect();
        // Text cannot hold its own hash, so nothing in the data can close its block.
        let mark = text::short_hash(json::value(&sections).to_string(), 24);
        templates::fill(
            "for a review",
            include_str!("prompt.md"),
            &json!({"mark": mark, "sections": sections, "schema": ReviewReport::schema().to_string()}),
        )
    }
}

fn file_list(paths: &[String], patches: &[Option<String>]) -> String {
    let mut list = String::new();
    for (path, patch) in paths.iter().zip(patches) {
        list += path;
        list += if patch.is_some() { "\n" } else { " (diff left out)\n" };
    }
    list
}

/// Each result on this content, in a line.
fn evidence(project: &Project, subject: &Subject<'_>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for verifier in &project.config.verification.commands {
        for found in [subject.evidence(verifier)?, subject.evidence_on_base(verifier)?].into_iter().flatten() {
            let status = found.status.as_str();
            lines.push(format!("{status} {} (`{}`): {}", verifier.id, verifier.command_line(), found.summary));
        }
    }
    Ok(lines)
}

/// On one line, as it is shown to the reviewer and must come back.
fn name(change: &Change) -> String {
    text::printable(&change.path.to_string_lossy()).replace('\n', "\\n")
}

/// Each patch that fits, cleaned. The smallest go first, so that one generated file does not crowd out the rest.
fn fitting(changes: &[&Change], mut room: usize) -> Vec<Option<String>> {
    let mut by_size: Vec<_> = changes.iter().enumerate().collect();
    by_size.sort_by_key(|(_, change)| change.patch.len());
    let mut kept = vec![None; by_size.len()];
    for (n, change) in by_size {
        if change.patch.len() >= room {
            break;
        }
        let patch = text::printable(&secrets::redact_patch(&change.path, &change.patch)).trim_end().to_owned();
        // Some harnesses need at signs escaped.
        if let Some(left) = room.checked_sub(patch.len() + patch.matches('@').count() + 1) {
            room = left;
            kept[n] = Some(patch);
        }
    }
    kept
}

/// Every name and reason comes before the diffs, which may not all fit.
fn changed_tests(declarations: &[Declaration]) -> Option<Section> {
    let lead = "The author says that the change is meant to alter what these tests expect, and gives a reason. They are \
                excused from passing as the base has them. Judge for each whether the task's criteria call for that. One that they \
                do not call for is a blocking finding.";
    let reasons = declarations.iter().map(|each| format!("- {}: {}", each.tests, text::clip(&each.reason, 1000)));
    let diffs: Vec<_> = declarations.iter().map(|each| each.diff.as_str()).collect();
    let data =
        format!("{}\n\n{}", reasons.collect::<Vec<_>>().join("\n"), text::clip(&diffs.join("\n"), 2 * MAX_NOTE_BYTES));
    (!declarations.is_empty()).then(|| Section::new("Changed tests", lead, &data))
}

fn context(project: &Project, record: &TaskRecord, subject: &Subject<'_>) -> Result<Vec<Section>> {
    let task = &record.task;
    let criteria = task.criteria.iter().map(|criterion| format!("\n- {}: {}", criterion.id, criterion.description));
    let promise = format!("{} ({}){}", task.title, task.id, criteria.collect::<String>());
    // Evidence belongs to the whole task, whichever base this review starts from.
    let whole = Subject::of(project, &record.checkout, subject.content.clone(), record.base.as_ref())?;
    let test_notes = whole.test_notes()?;
    let mut abandoned = Vec::new();
    for other in project.store()?.abandoned_tasks(record)? {
        abandoned.push(format!("{} ({})", other.task.title, other.task.id));
        abandoned
            .extend(other.task.criteria.iter().map(|criterion| format!("- it promised: {}", criterion.description)));
        abandoned.extend(
            saved_reports::last_objections(project, &other.task.id)?
                .iter()
                .map(|line| format!("- it failed on: {line}")),
        );
    }
    let sections = [
        Some(Section::new("The task", "Its title, then each criterion after its id.", &promise)),
        Section::note("Evidence", "agent-ops ran these itself, on exactly this content.", &evidence(project, &whole)?),
        changed_tests(&test_notes.changed_tests),
        Section::note(
            "Weakened checks",
            "Later changes will be checked less in these ways. Judge whether each is justified.",
            &advice::other_test_notes(&test_notes),
        ),
        Section::note(
            "Earlier findings",
            "This task's last failed review found these. See whether each is mended; raise new ones only where they matter.",
            &saved_reports::last_objections(project, &task.id)?,
        ),
        Section::note(
            "Archived after a failed review",
            "The author set these tasks aside after they failed. See whether their faults are still in this change.",
            &abandoned,
        ),
    ];
    Ok(sections.into_iter().flatten().collect())
}
