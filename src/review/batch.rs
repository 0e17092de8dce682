//! Verifies and reviews a task's subtasks, and then the task itself.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;

use super::{Obstacle, Outcome, Reviewers, Spend};
use crate::config::Config;
use crate::error::{Code, Error, Result, bail};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Evidence, ReviewStatus, TaskId, TaskRecord, TaskStatus, VerifyStatus};
use crate::project::Project;
use crate::schedule::{self, JobStage, Jobs, StepEnd};
use crate::text;
use crate::verify::{Failures, Subject};

pub(crate) const DEFAULT_WIDTH: usize = super::turns::DEFAULT_SLOTS;
pub(crate) const MAX_WIDTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BaseSource {
    Flag,
    Recorded,
    Worktree,
}

#[derive(Clone, Debug)]
pub(crate) enum Verified {
    /// The evidence was fresh.
    Skipped,
    Passed,
    /// With the result that did not pass, or why there is none.
    Not(VerifyStatus, String),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub record: TaskRecord,
    pub base: CommitId,
    pub base_source: BaseSource,
    pub stage: JobStage,
    pub verify: Option<Verified>,
    pub review: Option<Outcome>,
    pub retried: bool,
    /// What it last said that it was doing.
    pub activity: String,
}

/// The bases that flags name.
#[derive(Default)]
pub(crate) struct Bases {
    pub subtasks: Option<String>,
    pub parent: Option<String>,
}

/// The active subtasks, oldest first, and last the task itself.
pub(crate) fn entries(project: &Project, parent: &TaskId, bases: &Bases) -> Result<Vec<Entry>> {
    let store = project.store()?;
    let Some(parent) = store.task(parent)? else {
        bail!(BatchParentNotFound, "There is no task `{parent}`. `agent-ops task status` lists the tasks.");
    };
    if parent.status != TaskStatus::Active {
        bail!(
            BatchParentNotActive,
            "Task {} is {}. Name an active one with `--parent ID`.",
            parent.task.id,
            parent.status.as_str()
        );
    }
    let subtasks = store.subtasks(&parent.task.id)?.into_iter().filter(|record| record.status == TaskStatus::Active);
    let flagged =
        subtasks.map(|record| (record, &bases.subtasks, "--base")).chain([(parent, &bases.parent, "--parent-base")]);
    let entry = |(record, flag, flag_name): (TaskRecord, &Option<String>, &str)| {
        let id = &record.task.id;
        let named = flag.as_ref().map(|name| Git::at(&record.checkout).require_commit(name, flag_name)).transpose()?;
        let recorded = store
            .reviews(id)?
            .into_iter()
            .find(|review| review.status == ReviewStatus::Pass)
            .and_then(|review| review.base);
        let worktree = record
            .worktree
            .as_ref()
            .map(|name| store.worktree(name))
            .transpose()?
            .flatten()
            .map(|worktree| worktree.base);
        let sources = [(named, BaseSource::Flag), (recorded, BaseSource::Recorded), (worktree, BaseSource::Worktree)];
        let Some((base, base_source)) = sources.into_iter().find_map(|(base, source)| Some((base?, source))) else {
            let hint =
                |base| format!(" To review from where it began, add `--base {base:.12} --parent-base {base:.12}`.");
            let hint = record.base.as_ref().map(hint).unwrap_or_default();
            bail!(
                BatchBaseUnknown,
                "Task {id} has no passed review and no worktree to give it a base. Name one with `{flag_name} REF`.{hint}"
            );
        };
        Ok(Entry {
            record,
            base,
            base_source,
            stage: JobStage::Waiting,
            verify: None,
            review: None,
            retried: false,
            activity: String::new(),
        })
    };
    flagged.map(entry).collect()
}

pub(crate) struct Batch<'a> {
    repo: Repo,
    config: Config,
    reviewers: Reviewers,
    /// Each checkout with the HEAD that it must keep.
    pinned: Vec<(PathBuf, Option<CommitId>)>,
    entries: Mutex<Vec<Entry>>,
    failures: Mutex<Failures>,
    show: &'a (dyn Fn(&[Entry]) + Sync),
}

impl<'a> Batch<'a> {
    /// Checks all that can be checked before anything is spent. `show` is called whenever an entry changes.
    pub(crate) fn new(
        project: &Project,
        reviewers: Reviewers,
        entries: Vec<Entry>,
        show: &'a (dyn Fn(&[Entry]) + Sync),
    ) -> Result<Self> {
        let mut pinned: Vec<(PathBuf, _)> = Vec::new();
        for Entry { record: TaskRecord { checkout, .. }, .. } in &entries {
            if pinned.iter().all(|(known, _)| known != checkout) {
                let (head, dirty) = Git::at(checkout).head_and_dirt()?;
                if dirty {
                    bail!(
                        BatchDirtyWorktree,
                        "{} has uncommitted changes. Commit them, and run the batch again.",
                        text::quote_path(checkout)
                    );
                }
                pinned.push((checkout.clone(), head));
            }
        }
        if let Err((obstacle, next)) = reviewers.cleared(project)? {
            return Err(
                if obstacle == Obstacle::TrustRequired { Code::TrustRequired } else { Code::BatchNotRun }.error(next)
            );
        }
        let (repo, config) = (project.repo.clone(), project.config.clone());
        Ok(Self { repo, config, reviewers, pinned, entries: Mutex::new(entries), failures: Mutex::default(), show })
    }

    /// Returns every entry, and what ended the batch early, if anything did.
    pub(crate) fn run(mut self, width: usize) -> (Vec<Entry>, Option<Error>) {
        self.reviewers.slots = self.reviewers.slots.max(width);
        let count = self.entries().len();
        schedule::drive(&self, count, width, &self.reviewers.halt);
        (self.entries().clone(), self.reviewers.halt.check().err())
    }

    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, job: usize, change: impl FnOnce(&mut Entry)) {
        let mut entries = self.entries();
        change(&mut entries[job]);
        (self.show)(&entries);
    }

    /// A connection to the store serves one thread.
    fn project(&self) -> Project {
        Project::new(self.repo.clone(), self.config.clone())
    }
}

impl Jobs for Batch<'_> {
    fn check(&self) -> Result<()> {
        for (checkout, head) in &self.pinned {
            if Git::at(checkout).head_and_dirt()? != (head.clone(), false) {
                bail!(
                    BatchNotRun,
                    "{} changed during the batch. Commit what is there, and run the batch again.",
                    text::quote_path(checkout)
                );
            }
        }
        Ok(())
    }

    fn prepare(&self, job: usize) -> Result<StepEnd> {
        let (project, record) = (&self.project(), self.entries()[job].record.clone());
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let progress = |activity: &str| self.update(job, |entry| entry.activity = activity.into());
        let report = Subject::of_task(project, &record)?.verify_in_batch(&record, &mut failures, &progress)?;
        let worst =
            report.results.iter().map(|result| &result.evidence).find(|evidence| evidence.status == report.status);
        let describe =
            |Evidence { verifier_id, summary, output, .. }: &Evidence| format!("`{verifier_id}`: {summary}\n{output}");
        let verified = match report.status {
            VerifyStatus::Pass if report.results.iter().all(|result| result.reused) => Verified::Skipped,
            VerifyStatus::Pass => Verified::Passed,
            status => Verified::Not(status, worst.map(describe).or(report.reason).unwrap_or_default()),
        };
        if report.status == VerifyStatus::Unknown {
            self.check()?;
        }
        self.update(job, |entry| (entry.verify, entry.activity) = (Some(verified), String::new()));
        Ok(if report.status == VerifyStatus::Pass { StepEnd::Ready } else { StepEnd::Final })
    }

    fn run(&self, job: usize) -> Result<StepEnd> {
        let Entry { record, base, review, .. } = self.entries()[job].clone();
        self.update(job, |entry| entry.retried = review.is_some());
        let progress = |activity: &str| self.update(job, |entry| entry.activity = activity.into());
        let outcome = self.reviewers.review(&self.project(), &record, Some(&base), Spend::IfNeeded, &progress)?;
        // A result for a checkout that has moved on is no result of this batch.
        self.check()?;
        let is_transient = outcome
            .review()
            .and_then(|review| review.outage.as_ref())
            .is_some_and(|outage| outage.reason.is_transient());
        self.update(job, |entry| (entry.review, entry.activity) = (Some(outcome), String::new()));
        Ok(if is_transient { StepEnd::Transient } else { StepEnd::Final })
    }

    fn show(&self, stages: &[JobStage]) {
        let mut entries = self.entries();
        entries.iter_mut().zip(stages).for_each(|(entry, stage)| entry.stage = *stage);
        (self.show)(&entries);
    }
}

/// `Pass` only if all passed; otherwise `Fail` if any verification or review failed.
pub(crate) fn status(entries: &[Entry]) -> ReviewStatus {
    let reviewed = |entry: &Entry| entry.review.as_ref().map(Outcome::status);
    let failed = |entry: &Entry| {
        matches!(entry.verify, Some(Verified::Not(VerifyStatus::Fail, _)))
            || reviewed(entry) == Some(ReviewStatus::Fail)
    };
    if entries.iter().all(|entry| reviewed(entry) == Some(ReviewStatus::Pass)) {
        ReviewStatus::Pass
    } else if entries.iter().any(failed) {
        ReviewStatus::Fail
    } else {
        ReviewStatus::NotRun
    }
}
