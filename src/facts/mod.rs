//! Gathers the facts that `proof` assesses, from the store, the config and git. It runs no verifier and no reviewer.

pub(crate) mod handover;
pub(crate) mod reviews;

use std::path::PathBuf;

use crate::config::Verifier;
use crate::error::Result;
use crate::git::{Git, worktree_record};
use crate::model::{Criterion, Evidence, Fingerprint, TaskRecord, TaskStatus, TestNotes, VerifyStatus, Worktree};
use crate::project::Project;
use crate::proof::{Check, Facts, OpenSubtask, Readiness, TaskFacts, Tested, WorktreeFacts};
use crate::trust::{self, Trust};
use crate::verify::Subject;

/// One content of one checkout, and the tasks that speak for it.
#[derive(Clone)]
pub(crate) struct Work {
    pub checkout: PathBuf,
    pub content: Fingerprint,
    /// Oldest first.
    pub tasks: Vec<TaskRecord>,
}

impl Work {
    /// One task alone, on its checkout as it is now.
    pub(crate) fn of_task(project: &Project, record: &TaskRecord) -> Result<Self> {
        Ok(Self::on(record, project.fingerprint(&record.checkout)?))
    }

    /// One task alone, on content whose fingerprint was just taken.
    pub(crate) fn on(record: &TaskRecord, content: Fingerprint) -> Self {
        Self { checkout: record.checkout.clone(), content, tasks: vec![record.clone()] }
    }

    /// All that would land with this content.
    pub(crate) fn in_worktree(project: &Project, worktree: &Worktree, content: Fingerprint) -> Result<Self> {
        let tasks = project.store()?.live_worktree_tasks(&worktree.name)?;
        Ok(Self { checkout: worktree.path.clone(), content, tasks })
    }

    /// The content, measured from one task's base.
    pub(crate) fn subject<'p>(&self, project: &'p Project, record: &TaskRecord) -> Result<Subject<'p>> {
        Subject::of(project, &self.checkout, self.content.clone(), record.base.as_ref())
    }
}

pub(crate) fn gather(project: &Project, work: &Work) -> Result<Facts> {
    let mut tasks = Vec::new();
    // A subject reads the change once, for all the tasks that share its base.
    for same_base in work.tasks.chunk_by(|one, other| one.base == other.base) {
        let subject = work.subject(project, &same_base[0])?;
        for record in same_base {
            tasks.push(task_facts(project, record, &subject)?);
        }
    }
    Ok(Facts { worktree: worktree_facts(project, work)?, readiness: readiness(project)?, tasks, running: None })
}

fn readiness(project: &Project) -> Result<Readiness> {
    Ok(if project.config.verification.commands.is_empty() {
        Readiness::NoVerifier
    } else if trust::status(&project.repo, &project.config)? == Trust::Trusted {
        Readiness::Ready
    } else {
        Readiness::Untrusted
    })
}

fn worktree_facts(project: &Project, work: &Work) -> Result<Option<WorktreeFacts>> {
    let Some(worktree) = worktree_record::at(&work.checkout) else { return Ok(None) };
    let tasks = project.store()?.live_worktree_tasks(&worktree.name)?;
    let has_uncommitted = Git::at(&work.checkout).head_tree()? != work.content;
    Ok(Some(WorktreeFacts {
        handed_over: if has_uncommitted { None } else { handover::facts(project, &worktree, &tasks)? },
        name: worktree.name,
        main_checkout: project.repo.root().to_owned(),
        has_uncommitted,
    }))
}

fn task_facts(project: &Project, record: &TaskRecord, subject: &Subject<'_>) -> Result<TaskFacts> {
    let criteria = record.task.criteria.iter().map(|criterion| checks(project, subject, criterion));
    let waiver = record.waiver.as_ref().filter(|waiver| waiver.fingerprint == subject.content);
    let subtasks = project.store()?.subtasks(&record.task.id)?;
    let mut facts = TaskFacts {
        id: record.task.id.clone(),
        is_complete: record.status == TaskStatus::Complete,
        waiver: waiver.map(|waiver| waiver.reason.clone()),
        criteria: criteria.collect::<Result<_>>()?,
        reviews: reviews::facts(project, record, subject)?,
        open_subtasks: subtasks.into_iter().filter_map(|subtask| open_subtask(record, subtask)).collect(),
        test_notes: TestNotes::default(),
    };
    if facts.shortfall().is_none() || facts.waiver.is_some() {
        facts.test_notes = subject.test_notes()?;
    }
    Ok(facts)
}

fn open_subtask(parent: &TaskRecord, subtask: TaskRecord) -> Option<OpenSubtask> {
    let is_beside = subtask.worktree.is_some() && subtask.worktree == parent.worktree;
    match subtask.status {
        TaskStatus::Active if is_beside => Some(OpenSubtask::Beside(subtask.task.id)),
        TaskStatus::Active => Some(OpenSubtask::Apart(subtask.task.id)),
        TaskStatus::Discarded => Some(OpenSubtask::Discarded(subtask.task.id)),
        TaskStatus::Complete | TaskStatus::Archived => None,
    }
}

/// All that one criterion needs.
fn checks(project: &Project, subject: &Subject<'_>, criterion: &Criterion) -> Result<Vec<Check>> {
    let config = &project.config;
    let own = subject.verifiers_of(criterion);
    let unconfigured = criterion.verifier_ids.iter().filter(|id| config.verifier(id).is_none());
    let mut checks: Vec<_> = unconfigured.cloned().map(Check::Unconfigured).collect();
    if config.verification.commands.is_empty() || (criterion.must_fail_on_base && own.is_empty()) {
        checks.push(Check::NoVerifier);
    }
    // Naming a cheap verifier for a criterion never excuses those that the change selects.
    for verifier in subject.selected.iter().chain(&own) {
        let evidence = subject.evidence(verifier)?;
        if let Some(pass) = evidence.as_ref().filter(|evidence| evidence.status == VerifyStatus::Pass) {
            checks.extend(base_checks(subject, verifier, pass)?);
        }
        checks.push(check(verifier, Tested::Content, evidence));
    }
    if criterion.must_fail_on_base {
        for verifier in own {
            checks.push(check(verifier, Tested::Base, subject.evidence_on_base(verifier)?));
        }
    }
    Ok(checks)
}

/// `None` where the base's checks ask nothing more of a verifier that has passed.
fn base_checks(subject: &Subject<'_>, verifier: &Verifier, pass: &Evidence) -> Result<Option<Check>> {
    let Some(evidence) = subject.evidence_with_base_checks(verifier)? else {
        return Ok(subject.owes_base_checks(verifier, pass)?.then(|| check(verifier, Tested::BaseChecks, None)));
    };
    let undeclared = subject.undeclared(verifier, &evidence)?;
    Ok(match evidence.status {
        _ if undeclared.is_empty() && !evidence.breaches.is_empty() => None,
        VerifyStatus::Fail => Some(Check::TestsChanged(verifier.id.clone(), undeclared)),
        VerifyStatus::Pass | VerifyStatus::Unknown => Some(check(verifier, Tested::BaseChecks, Some(evidence))),
    })
}

fn check(verifier: &Verifier, tested: Tested, evidence: Option<Evidence>) -> Check {
    let verifier = verifier.id.clone();
    match evidence {
        Some(Evidence { status, summary, .. }) => Check::Ran { verifier, tested, status, summary },
        None => Check::NotRun(verifier, tested),
    }
}
