//! Verifies and reviews a task's subtasks, and then the task itself.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;

use super::outcome::{Obstacle, ReviewOutcome};
use super::reviewers::{Reviewers, Spend, Unavailable};
use crate::config::Config;
use crate::error::{Code, Error, Result, bail};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Evidence, ReviewStatus, TaskId, TaskRecord, TaskStatus, VerifyStatus};
use crate::project::Project;
use crate::schedule::{self, JobStage, Jobs, StepEnd};
use crate::text;
use crate::verify::{Failures, Subject};

pub(crate) const DEFAULT_WIDTH: usize = super::locks::DEFAULT_SLOTS;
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
pub(crate) struct BatchTask {
    pub record: TaskRecord,
    pub base: CommitId,
    pub base_source: BaseSource,
    pub stage: JobStage,
    pub verify: Option<Verified>,
    pub review: Option<ReviewOutcome>,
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
pub(crate) fn entries(project: &Project, parent: &TaskId, bases: &Bases) -> Result<Vec<BatchTask>> {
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
    let mut entries = Vec::new();
    for subtask in store.subtasks(&parent.task.id)?.into_iter().filter(|record| record.status == TaskStatus::Active) {
        entries.push(BatchTask::new(project, subtask, bases.subtasks.as_deref(), "--base")?);
    }
    entries.push(BatchTask::new(project, parent, bases.parent.as_deref(), "--parent-base")?);
    Ok(entries)
}

impl BatchTask {
    /// `named` is the value of `flag`, if it was given.
    fn new(project: &Project, record: TaskRecord, named: Option<&str>, flag: &str) -> Result<Self> {
        let (base, base_source) = match named {
            Some(name) => (Git::at(&record.checkout).require_commit(name, flag)?, BaseSource::Flag),
            None => known_base(project, &record, flag)?,
        };
        Ok(Self {
            record,
            base,
            base_source,
            stage: JobStage::Waiting,
            verify: None,
            review: None,
            retried: false,
            activity: String::new(),
        })
    }

    fn review_status(&self) -> Option<ReviewStatus> {
        self.review.as_ref().map(ReviewOutcome::status)
    }

    fn has_failed(&self) -> bool {
        matches!(self.verify, Some(Verified::Not(VerifyStatus::Fail, _)))
            || self.review_status() == Some(ReviewStatus::Fail)
    }
}

fn known_base(project: &Project, record: &TaskRecord, flag: &str) -> Result<(CommitId, BaseSource)> {
    let store = project.store()?;
    let last_pass = store.reviews(&record.task.id)?.into_iter().find(|review| review.status == ReviewStatus::Pass);
    if let Some(base) = last_pass.and_then(|review| review.base) {
        return Ok((base, BaseSource::Recorded));
    }
    if let Some(name) = &record.worktree
        && let Some(worktree) = store.worktree(name)?
    {
        return Ok((worktree.base, BaseSource::Worktree));
    }
    let hint = match &record.base {
        Some(base) => format!(" To review from where it began, add `--base {base:.12} --parent-base {base:.12}`."),
        None => String::new(),
    };
    bail!(
        BatchBaseUnknown,
        "Task {} has no passed review and no worktree to give it a base. Name one with `{flag} REF`.{hint}",
        record.task.id
    )
}

pub(crate) struct Batch<'a> {
    repo: Repo,
    config: Config,
    reviewers: Reviewers,
    /// Each checkout with the HEAD that it must keep.
    pinned: Vec<(PathBuf, Option<CommitId>)>,
    entries: Mutex<Vec<BatchTask>>,
    failures: Mutex<Failures>,
    show: &'a (dyn Fn(&[BatchTask]) + Sync),
}

impl<'a> Batch<'a> {
    /// Checks all that can be checked before anything is spent. `show` is called whenever an entry changes.
    pub(crate) fn new(
        project: &Project,
        reviewers: Reviewers,
        entries: Vec<BatchTask>,
        show: &'a (dyn Fn(&[BatchTask]) + Sync),
    ) -> Result<Self> {
        let mut pinned: Vec<(PathBuf, _)> = Vec::new();
        for BatchTask { record: TaskRecord { checkout, .. }, .. } in &entries {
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
        if let Some(Unavailable(obstacle, next)) = reviewers.unavailable(project)? {
            let code = if obstacle == Obstacle::TrustRequired { Code::TrustRequired } else { Code::BatchNotRun };
            return Err(code.error(next));
        }
        Ok(Self {
            repo: project.repo.clone(),
            config: project.config.clone(),
            reviewers,
            pinned,
            entries: Mutex::new(entries),
            failures: Mutex::default(),
            show,
        })
    }

    /// Returns every entry, and what ended the batch early, if anything did.
    pub(crate) fn run(mut self, width: usize) -> (Vec<BatchTask>, Option<Error>) {
        self.reviewers = self.reviewers.widened(width);
        let count = self.entries().len();
        schedule::drive(&self, count, width, &self.reviewers.halt);
        (self.entries().clone(), self.reviewers.halt.check().err())
    }

    fn entries(&self) -> MutexGuard<'_, Vec<BatchTask>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, job: usize, change: impl FnOnce(&mut BatchTask)) {
        let mut entries = self.entries();
        change(&mut entries[job]);
        (self.show)(&entries);
    }

    fn say(&self, job: usize, activity: &str) {
        self.update(job, |entry| entry.activity = activity.into());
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
        let project = &self.project();
        let record = self.entries()[job].record.clone();
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let subject = Subject::of_task(project, &record)?;
        let report = subject.verify_in_batch(&record, &mut failures, &|activity| self.say(job, activity))?;
        let mut results = report.results.iter().map(|result| &result.evidence);
        let worst = results.find(|evidence| evidence.status == report.status);
        let verified = match report.status {
            VerifyStatus::Pass if report.results.iter().all(|result| result.reused) => Verified::Skipped,
            VerifyStatus::Pass => Verified::Passed,
            status => Verified::Not(status, worst.map(describe).or(report.reason).unwrap_or_default()),
        };
        if report.status == VerifyStatus::Unknown {
            self.check()?;
        }
        self.update(job, |entry| {
            entry.verify = Some(verified);
            entry.activity.clear();
        });
        Ok(if report.status == VerifyStatus::Pass { StepEnd::Ready } else { StepEnd::Final })
    }

    fn run(&self, job: usize) -> Result<StepEnd> {
        let BatchTask { record, base, review, .. } = self.entries()[job].clone();
        self.update(job, |entry| entry.retried = review.is_some());
        let outcome = self
            .reviewers
            .review(&self.project(), &record, Some(&base), Spend::IF_NEEDED, &|activity| self.say(job, activity))?;
        // A result for a checkout that has moved on is no result of this batch.
        self.check()?;
        let is_transient = outcome.outage().is_some_and(|outage| outage.reason.is_transient());
        self.update(job, |entry| {
            entry.review = Some(outcome);
            entry.activity.clear();
        });
        Ok(if is_transient { StepEnd::Transient } else { StepEnd::Final })
    }

    fn show(&self, stages: &[JobStage]) {
        let mut entries = self.entries();
        entries.iter_mut().zip(stages).for_each(|(entry, stage)| entry.stage = *stage);
        (self.show)(&entries);
    }
}

fn describe(Evidence { verifier_id, summary, output, .. }: &Evidence) -> String {
    format!("`{verifier_id}`: {summary}\n{output}")
}

/// `Pass` only if all passed; otherwise `Fail` if any verification or review failed.
pub(crate) fn status(entries: &[BatchTask]) -> ReviewStatus {
    if entries.iter().all(|entry| entry.review_status() == Some(ReviewStatus::Pass)) {
        ReviewStatus::Pass
    } else if entries.iter().any(BatchTask::has_failed) {
        ReviewStatus::Fail
    } else {
        ReviewStatus::NotRun
    }
}
