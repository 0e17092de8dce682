//! What the stored reviews say about a task. It runs nothing.

use std::path::PathBuf;

use serde::Serialize;

use crate::error::Result;
use crate::git::Git;
use crate::model::{Fingerprint, Outage, Review, ReviewSession, ReviewStatus, TaskId, TaskRecord, TaskStatus};
use crate::project::Project;
use crate::verify::Subject;
use crate::{fs, text};

/// After this many failed reviews of one task, a person decides.
pub(crate) const MAX_FAILED_REVIEWS: usize = 3;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "state", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum Reviewed {
    /// No reviewer is configured.
    NotRequired,
    Attested {
        not_inspected: Vec<String>,
    },
    Waived,
    Missing,
    /// Its review passed, but started from a later base, and no other covers the rest.
    Partly,
    Failed,
    /// It has failed too often for an agent to try again.
    Disputed,
    NotRun {
        outage: Outage,
    },
}

impl Reviewed {
    pub(crate) fn on(project: &Project, record: &TaskRecord, subject: &Subject<'_>) -> Result<Self> {
        if project.config.reviewers().is_empty() {
            return Ok(Self::NotRequired);
        }
        let attestations = attestations(project, &record.task.id, &subject.content)?;
        if !attestations.is_empty()
            && let Some(not_inspected) = coverage(project, subject)?
        {
            return Ok(Self::Attested { not_inspected });
        }
        if record.is_waived_for(&subject.content) {
            return Ok(Self::Waived);
        }
        let reviews = project.store()?.reviews(&record.task.id)?;
        let has_failed = standing_failure(&reviews, record).is_some_and(|review| review.fingerprint == subject.content);
        Ok(match reviews.iter().find(|review| review.fingerprint == subject.content) {
            _ if is_disputed(&reviews) => Self::Disputed,
            // An outage since then excuses nothing: the findings are there to be mended.
            _ if has_failed => Self::Failed,
            Some(Review { outage: Some(outage), .. }) => Self::NotRun { outage: outage.clone() },
            _ if !attestations.is_empty() => Self::Partly,
            _ => Self::Missing,
        })
    }

    /// For a task that was completed on a passed review.
    pub(crate) fn at_completion(project: &Project, record: &TaskRecord) -> Result<Option<Self>> {
        let passed =
            project.store()?.reviews(&record.task.id)?.into_iter().find(|review| review.status == ReviewStatus::Pass);
        let passed = passed.filter(|_| record.status == TaskStatus::Complete && record.waiver.is_none());
        Ok(passed.map(|review| Self::Attested { not_inspected: review.not_inspected }))
    }

    /// What is missing, and the one thing to do about it.
    pub(crate) fn gap(&self, task: &TaskId) -> Option<(String, String)> {
        let review = format!("`agent-ops review --task {task} --yes`");
        let waive = format!("`agent-ops task waive --task {task} --reason TEXT`");
        Some(match self {
            Self::NotRequired | Self::Attested { .. } | Self::Waived => return None,
            Self::Missing => ("the current content has no passed review".into(), format!("Run {review}.")),
            Self::Partly => {
                ("the reviews cover only part of the change".into(), format!("Run {review}, without `--base`."))
            }
            Self::Failed => (
                "its review failed".into(),
                format!("`agent-ops review show --task {task}` has the findings. Mend them, verify, and run {review}."),
            ),
            Self::Disputed => (
                format!("it failed {MAX_FAILED_REVIEWS} reviews"),
                format!("Only a person can go on, with {review} or {waive}."),
            ),
            Self::NotRun { outage } => (
                format!("the reviewer `{}` could not run ({})", outage.target, outage.reason),
                format!("{} Then run {review}. In a long outage, a person can run {waive}.", outage.fix),
            ),
        })
    }

    /// What a pass leaves unsaid.
    pub(crate) fn caveat(&self) -> Option<String> {
        let Self::Attested { not_inspected } = self else { return None };
        let names = text::clip(&not_inspected.join(", "), 300).into_owned();
        (!not_inspected.is_empty()).then(|| format!("It was no full review: nobody inspected {names}."))
    }

    /// Whether the agent can do nothing more about it.
    pub(crate) fn is_beyond_the_agent(&self) -> bool {
        matches!(self, Self::NotRun { .. } | Self::Disputed)
    }
}

pub(crate) fn is_disputed(reviews: &[Review]) -> bool {
    reviews.iter().filter(|review| review.status == ReviewStatus::Fail).count() >= MAX_FAILED_REVIEWS
}

/// The last of `reviews` that failed, unless one has passed since from the same base or from the task's own.
pub(crate) fn standing_failure<'r>(reviews: &'r [Review], record: &TaskRecord) -> Option<&'r Review> {
    let at = reviews.iter().position(|review| review.status == ReviewStatus::Fail)?;
    let answers =
        |later: &Review| later.status == ReviewStatus::Pass && [&reviews[at].base, &record.base].contains(&&later.base);
    (!reviews[..at].iter().any(answers)).then_some(&reviews[at])
}

pub(crate) fn report_path(project: &Project, session: &ReviewSession) -> PathBuf {
    project.keepsake_dir("reviews").join(&session.report)
}

/// A report's bytes, unless it is missing or was changed.
pub(crate) fn intact_report(project: &Project, session: &ReviewSession) -> Option<Vec<u8>> {
    fs::read(&report_path(project, session), 64 * fs::MIB).ok()?.filter(|bytes| text::sha256(bytes) == session.digest)
}

fn intact_passes(project: &Project, content: &Fingerprint) -> Result<Vec<Review>> {
    let mut passes = project.store()?.passed_reviews(content)?;
    passes.retain(|review| review.sessions.iter().all(|session| intact_report(project, session).is_some()));
    Ok(passes)
}

/// A task's passed reviews of one content, newest first.
pub(crate) fn attestations(project: &Project, task: &TaskId, content: &Fingerprint) -> Result<Vec<Review>> {
    Ok(intact_passes(project, content)?.into_iter().filter(|review| review.task_id == *task).collect())
}

/// If passed reviews, end to end, lead from the subject's base to its content: the paths that they could not inspect.
pub(crate) fn coverage(project: &Project, subject: &Subject<'_>) -> Result<Option<Vec<String>>> {
    let start = subject.base_tree()?;
    let (mut ends, mut seen) = (vec![(subject.content.clone(), Vec::new())], Vec::new());
    while let Some((end, unread)) = ends.pop() {
        for review in intact_passes(project, &end)? {
            let unread = [unread.clone(), review.not_inspected.clone()].concat();
            // Objects that were pruned show nothing.
            if review.base_tree == start || spans_more(project, subject, &review).unwrap_or(false) {
                return Ok(Some(unread));
            }
            if !seen.contains(&review.base_tree) {
                seen.push(review.base_tree.clone());
                ends.push((review.base_tree, unread));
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
    Ok(project.changed_paths(&subject.base_tree()?, &review.fingerprint)?.iter().all(|path| seen.contains(path)))
}

/// A clean rebase keeps the review: what was attested of the whole change `before` now holds for it `after`.
pub(crate) fn carry_reviews(project: &Project, before: &Subject<'_>, after: &Subject<'_>) -> Result<()> {
    let Some(not_inspected) = coverage(project, before)? else { return Ok(()) };
    let (store, base_tree) = (project.store()?, after.base_tree()?);
    let carried = |review: Review| Review {
        fingerprint: after.content.clone(),
        base: after.base().cloned(),
        base_tree: base_tree.clone(),
        not_inspected: not_inspected.clone(),
        carried_from: review.carried_from.clone().or(Some(before.content.clone())),
        ..review
    };
    let passes = intact_passes(project, &before.content)?;
    store.transaction(|| passes.into_iter().rev().try_for_each(|review| store.record_review(&carried(review))))
}
