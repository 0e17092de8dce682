//! What is missing before changed content counts as done, and the one command that comes next.

use std::path::PathBuf;

use super::commits::LeftCommit;
use crate::error::Result;
use crate::git::worktree_record;
use crate::model::{CommitId, Fingerprint, SessionId, TaskRecord, TaskStatus};
use crate::project::Project;
use crate::task::{self, Proof, Reviewed};
use crate::trust::{self, Trust};
use crate::verify::{HOW_TO_ADD, Subject};
use crate::{review, run, text, verify, worktree};

pub(super) struct Gap {
    pub content: Fingerprint,
    pub missing: String,
    pub next: String,
    /// Whether nothing that the agent can do would close it.
    pub hopeless: bool,
}

impl From<LeftCommit> for Gap {
    fn from(LeftCommit { id, tree, checkout, holder, is_on_local_branch }: LeftCommit) -> Self {
        let place = if is_on_local_branch { text::quote(&holder).into_owned() } else { format!("--detach {id:.12}") };
        Self {
            content: tree,
            missing: format!("This session made the commit {id:.12} on {holder}, and it is not proven."),
            next: format!(
                "In {}, run `git switch {place}` and prove it there with a task. If it was only a trial, take it off {holder}.",
                text::quote_path(&checkout)
            ),
            hopeless: false,
        }
    }
}

/// Changed content in one checkout, and the tasks that speak for it.
pub(super) struct Work<'a> {
    pub project: &'a Project,
    pub checkout: PathBuf,
    /// The commit that the change is measured from where there is no task.
    pub base: Option<CommitId>,
    pub content: Fingerprint,
    pub tasks: Vec<TaskRecord>,
}

impl Work<'_> {
    fn gap(&self, missing: String, next: String) -> Gap {
        Gap { content: self.content.clone(), missing, next, hopeless: false }
    }

    fn subject(&self, record: &TaskRecord) -> Result<Subject<'_>> {
        Subject::of(self.project, &self.checkout, self.content.clone(), record.base.as_ref())
    }

    pub(super) fn find_gap(&self) -> Result<Option<Gap>> {
        if self.tasks.is_empty() {
            let missing =
                format!("This session changed files in {} and has no task.", text::quote_path(&self.checkout));
            let create = worktree_record::at(&self.checkout)
                .map_or(task::CREATE_COMMAND.into(), |own| worktree::create_task_command(&own.name));
            let there = if self.checkout == self.project.repo.checkout || worktree_record::at(&self.checkout).is_some()
            {
                ""
            } else {
                " there"
            };
            return Ok(Some(self.gap(missing, format!("Run `{create}`{there}."))));
        }
        // A complete task was proven on earlier content; the latest one answers for what is there now.
        let answerable = |(n, record): &(usize, &TaskRecord)| {
            record.status == TaskStatus::Active
                || (n + 1 == self.tasks.len() && self.tasks.iter().all(|each| each.status != TaskStatus::Active))
        };
        let mut unreviewed = Vec::new();
        for (_, record) in self.tasks.iter().enumerate().filter(answerable) {
            let (id, place, subject) = (&record.task.id, text::quote_path(&self.checkout), self.subject(record)?);
            if let Some(reason) = Proof::on(self.project, record, &subject)?.gap() {
                return Ok(Some(
                    self.gap(format!("Task {id}, in {place}, is not proven: {reason}."), self.how_to_prove(record)?),
                ));
            }
            let reviewed = Reviewed::on(self.project, record, &subject)?;
            let Some((reason, next)) = reviewed.gap(id) else { continue };
            let gap = self.gap(format!("Task {id}, in {place}, is verified but unreviewed: {reason}."), next);
            if matches!(reviewed, Reviewed::Failed) {
                return Ok(Some(gap));
            }
            unreviewed.push(Gap { hopeless: reviewed.is_beyond_the_agent(), ..gap });
        }
        // A reviewer that is down for one task is down for the others.
        if let Some(gap) = unreviewed.into_iter().max_by_key(|gap| gap.hopeless) {
            return Ok(Some(gap));
        }
        // Subtasks come later than their parents, and must be completed first. In a worktree, landing completes them.
        let open = self.tasks.iter().rfind(|record| {
            record.status == TaskStatus::Active && record.worktree.is_none() && !record.is_waived_for(&self.content)
        });
        Ok(open.map(|TaskRecord { task, .. }| {
            self.gap(
                format!("Task {} is verified but not complete.", task.id),
                format!("Run `agent-ops task complete --task {}`.", task.id),
            )
        }))
    }

    fn how_to_prove(&self, record: &TaskRecord) -> Result<String> {
        let Project { repo, config, .. } = self.project;
        let verify = format!("then run `agent-ops verify --task {}`.", record.task.id);
        Ok(if config.verification.commands.is_empty() {
            format!("{HOW_TO_ADD} Tell the user so.")
        } else if trust::status(repo, config)? == Trust::Trusted {
            format!("Mend any failure, {verify}")
        } else {
            format!("The verifiers are not trusted. Ask the user to run `agent-ops trust grant`, {verify}")
        })
    }

    /// What of ours is running on this work, or for its session, now.
    pub(super) fn in_flight(&self, session: &SessionId) -> Option<&'static str> {
        let reviewing = || self.tasks.iter().any(|record| review::in_flight(self.project, &record.task.id));
        verify::in_flight(self.project, &self.checkout)
            .then_some("A verification")
            .or_else(|| reviewing().then_some("A review"))
            .or_else(|| run::in_flight(self.project, session).then_some("A run"))
    }

    /// What the user should know about work that may stop: waivers, weakened checks, and tasks that were given up.
    pub(super) fn remarks(&self) -> Result<Vec<String>> {
        let waived = self.tasks.iter().filter(|record| record.is_waived_for(&self.content));
        let mut remarks: Vec<_> =
            waived.map(|record| format!("Task {} is waived, not proven.", record.task.id)).collect();
        if let Some(last) = self.tasks.last() {
            remarks.extend(Reviewed::on(self.project, last, &self.subject(last)?)?.caveat());
            remarks.extend(task::abandoned_near(self.project, last)?.iter().map(|TaskRecord { task, .. }| {
                format!("Task {} was archived after a failed review: {}", task.id, task.title)
            }));
        }
        if let Some(first) = self.tasks.first() {
            remarks.extend(
                self.subject(first)?
                    .weakened(first.created_at)?
                    .iter()
                    .take(10)
                    .map(|found| format!("Weakened check in {found}.")),
            );
        }
        Ok(remarks)
    }
}
