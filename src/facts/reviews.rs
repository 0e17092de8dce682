//! Which stored reviews still count, and how much of a change they cover.
//!
//! A passed review counts only while its reports are on disk, unchanged. Several may cover one change end to end.

use std::path::PathBuf;

use crate::error::Result;
use crate::git::Git;
use crate::model::{Fingerprint, Review, ReviewSession, ReviewStatus, TaskId, TaskRecord, TaskStatus};
use crate::project::Project;
use crate::proof::ReviewFacts;
use crate::verify::Subject;
use crate::{fs, text};

/// `None` where no reviewer is configured.
pub(super) fn facts(project: &Project, record: &TaskRecord, subject: &Subject<'_>) -> Result<Option<ReviewFacts>> {
    if project.config.reviewers().is_empty() {
        return Ok(None);
    }
    let reviews = project.store()?.reviews(&record.task.id)?;
    let latest_here = reviews.iter().find(|review| review.fingerprint == subject.content);
    Ok(Some(ReviewFacts {
        has_pass: !passes_of(project, &record.task.id, &subject.content)?.is_empty(),
        coverage: coverage(project, subject)?,
        has_failure: standing_failure(&reviews, record).is_some_and(|review| review.fingerprint == subject.content),
        failures: reviews.iter().filter(|review| review.status == ReviewStatus::Fail).count(),
        outage: latest_here.and_then(|review| review.outage.clone()),
    }))
}

/// The review on which a task was completed, if it was.
pub(crate) fn pass_at_completion(project: &Project, record: &TaskRecord) -> Result<Option<Review>> {
    if record.status != TaskStatus::Complete || record.waiver.is_some() {
        return Ok(None);
    }
    Ok(project.store()?.reviews(&record.task.id)?.into_iter().find(|review| review.status == ReviewStatus::Pass))
}

/// The last review that failed, unless one has passed since from the same base or from the task's own.
pub(crate) fn standing_failure<'r>(newest_first: &'r [Review], record: &TaskRecord) -> Option<&'r Review> {
    let at = newest_first.iter().position(|review| review.status == ReviewStatus::Fail)?;
    let failure = &newest_first[at];
    let mut later_passes = newest_first[..at].iter().filter(|review| review.status == ReviewStatus::Pass);
    let is_answered = later_passes.any(|pass| pass.base == failure.base || pass.base == record.base);
    (!is_answered).then_some(failure)
}

pub(crate) fn report_path(project: &Project, session: &ReviewSession) -> PathBuf {
    project.keepsake_dir("reviews").join(&session.report)
}

/// A report's bytes, unless it is missing or was changed.
pub(crate) fn intact_report(project: &Project, session: &ReviewSession) -> Option<Vec<u8>> {
    fs::read(&report_path(project, session), 64 * fs::MIB).ok()?.filter(|bytes| text::sha256(bytes) == session.digest)
}

/// The passed reviews of one content, for any task, newest first.
fn passes(project: &Project, content: &Fingerprint) -> Result<Vec<Review>> {
    let mut passes = project.store()?.passed_reviews(content)?;
    passes.retain(|review| review.sessions.iter().all(|session| intact_report(project, session).is_some()));
    Ok(passes)
}

/// A task's passed reviews of one content, newest first.
pub(crate) fn passes_of(project: &Project, task: &TaskId, content: &Fingerprint) -> Result<Vec<Review>> {
    Ok(passes(project, content)?.into_iter().filter(|review| review.task_id == *task).collect())
}

/// Passed reviews that lead, end to end, from `start` to the content in question.
struct Chain {
    start: Fingerprint,
    not_inspected: Vec<String>,
}

/// If passed reviews lead from the subject's base to its content: the paths that they could not inspect.
fn coverage(project: &Project, subject: &Subject<'_>) -> Result<Option<Vec<String>>> {
    let mut chains = vec![Chain { start: subject.content.clone(), not_inspected: Vec::new() }];
    let mut tried = Vec::new();
    while let Some(chain) = chains.pop() {
        for review in passes(project, &chain.start)? {
            let not_inspected = [chain.not_inspected.as_slice(), &review.not_inspected].concat();
            // Objects that were collected show nothing.
            if review.base_tree == subject.base_tree()? || spans_more(project, subject, &review).unwrap_or(false) {
                return Ok(Some(not_inspected));
            }
            if !tried.contains(&review.base_tree) {
                tried.push(review.base_tree.clone());
                chains.push(Chain { start: review.base_tree, not_inspected });
            }
        }
    }
    Ok(None)
}

/// A review from an older commit covers a change, unless that undoes something and so drops out of the wider diff.
fn spans_more(project: &Project, subject: &Subject<'_>, review: &Review) -> Result<bool> {
    let (Some(older), Some(base)) = (&review.base, subject.base()) else { return Ok(false) };
    if !Git::at(&subject.checkout).is_ancestor(older, base)? {
        return Ok(false);
    }
    let seen = project.changed_paths(&review.base_tree, &review.fingerprint)?;
    let changed = project.changed_paths(&subject.base_tree()?, &review.fingerprint)?;
    Ok(changed.iter().all(|path| seen.contains(path)))
}

/// A clean rebase keeps the review: what was attested of the whole change `before` now holds for it `after`.
pub(crate) fn carry(project: &Project, before: &Subject<'_>, after: &Subject<'_>) -> Result<()> {
    let Some(not_inspected) = coverage(project, before)? else { return Ok(()) };
    let store = project.store()?;
    let base_tree = after.base_tree()?;
    let newest_first = passes(project, &before.content)?;
    store.transaction(|| {
        for review in newest_first.into_iter().rev() {
            store.record_review(&Review {
                fingerprint: after.content.clone(),
                base: after.base().cloned(),
                base_tree: base_tree.clone(),
                not_inspected: not_inspected.clone(),
                carried_from: review.carried_from.clone().or(Some(before.content.clone())),
                ..review
            })?;
        }
        Ok(())
    })
}
