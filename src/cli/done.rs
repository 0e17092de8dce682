//! `done`: takes each step that is still due, and stops at the first that fails.
//!
//! It decides nothing about proof. It asks `proof` what comes next, and runs the same code as the single commands.

use clap::Args;
use serde_json::json;

use super::common::Common;
use super::output::Report;
use super::{review, task as task_commands, terminal, verify, worktree as worktree_commands};
use crate::error::{Code, Result, bail};
use crate::facts::{self, Work};
use crate::git::{Git, Repo};
use crate::model::{TaskId, TaskRecord, TaskStatus, Worktree, WorktreeName};
use crate::outcome::Success;
use crate::project::Project;
use crate::proof::{self, NextStep, Purpose};
use crate::session::{self, Caller};
use crate::task::{self, Draft};
use crate::worktree::{self, CommitError};
use crate::{advice, env, text, trust};

const AGAIN: &str = "agent-ops done";

#[derive(Args)]
pub(super) struct Done {
    /// What the change does: the task, if there is none, and the commit message
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Finish this task, or the worktree that it is in [default: the attached one]
    #[arg(long, value_name = "ID", conflicts_with = "worktree")]
    task: Option<TaskId>,
    /// Finish this worktree [default: the one that you stand in, or else your only one]
    #[arg(long, value_name = "NAME")]
    worktree: Option<WorktreeName>,
}

impl Done {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        if session::worker().is_some() {
            return Err(session::workers_refusal());
        }
        let project = &worktree_commands::current_project()?;
        let caller = common.caller(project)?;
        let record = match &self.task {
            Some(id) => Some(task::get(project, id)?),
            None => task_commands::default_task(project, &caller)?,
        };
        let finisher = Finisher { project, common, caller, message: self.message.as_deref() };
        match self.worktree_to_finish(project, &finisher.caller, record.as_ref())? {
            Some(worktree) => finisher.in_worktree(&worktree),
            None if self.task.is_some() => finisher.in_checkout(record),
            None => finisher.in_checkout(record.filter(|record| record.checkout == project.repo.checkout)),
        }
    }

    fn worktree_to_finish(
        &self,
        project: &Project,
        caller: &Caller,
        record: Option<&TaskRecord>,
    ) -> Result<Option<Worktree>> {
        if let Some(name) = &self.worktree {
            return worktree::get(project, name).map(Some);
        }
        let of_task = match record.filter(|record| record.status.is_live()).and_then(|record| record.worktree.as_ref())
        {
            Some(name) => project.store()?.worktree(name)?,
            None => None,
        };
        if self.task.is_some() {
            return Ok(of_task);
        }
        if let Some(current) = worktree::current(project)? {
            return Ok(Some(current));
        }
        let is_active_here =
            record.is_some_and(|record| record.status == TaskStatus::Active && record.worktree.is_none());
        let Some(session) = caller.session().filter(|_| !is_active_here) else { return Ok(of_task) };
        let mut owned = project.store()?.session_worktrees(session)?;
        // What waits for a person or a merge is not what the agent has just been working on.
        if owned.iter().any(|each| each.delivery.handover.is_none()) {
            owned.retain(|each| each.delivery.handover.is_none());
        }
        if let [_, _, ..] = &owned[..] {
            let names: Vec<_> = owned.iter().map(|each| each.name.as_str()).collect();
            bail!(Usage, "This session has several worktrees: {}. Name one with `--worktree NAME`.", names.join(", "));
        }
        Ok(owned.pop())
    }
}

struct Finisher<'a> {
    project: &'a Project,
    common: &'a Common,
    caller: Caller,
    message: Option<&'a str>,
}

/// How far the proof got.
enum Proof {
    /// With what the steps had to say.
    Whole(String),
    Stopped(Report),
}

impl Finisher<'_> {
    fn in_checkout(&self, record: Option<TaskRecord>) -> Result<Report> {
        let project = self.project;
        let record = match record {
            Some(record) if record.status == TaskStatus::Active => record,
            Some(record) if record.checkout != project.repo.checkout => {
                return task::require_live(&record).map(|()| nothing_due());
            }
            _ if !self.has_unproven_change()? => return Ok(nothing_due()),
            // A complete task answers for a later edit, unless the message makes a new one.
            Some(record) if record.status.is_live() && self.message.is_none() => record,
            _ => self.create_task(None)?,
        };
        let id = &record.task.id;
        match self.prove(|| Work::of_task(project, &task::get(project, id)?))? {
            Proof::Whole(said) => Ok(task_commands::complete(project, task::get(project, id)?, &[])?.after(&said)),
            Proof::Stopped(report) => Ok(report),
        }
    }

    fn has_unproven_change(&self) -> Result<bool> {
        let project = self.project;
        if project.config.isolates() && !project.repo.is_linked() && self.caller.session().is_some() {
            return Ok(false);
        }
        let checkout = &project.repo.checkout;
        let content = project.fingerprint(checkout)?;
        let base = task::where_work_began(project, &self.caller, checkout)?;
        let store = project.store()?;
        // Taking a person's uncommitted edits back is a change too.
        let session = self.caller.session().map(|id| store.session(id)).transpose()?.flatten();
        let baseline = session.filter(|session| session.checkout == *checkout).and_then(|session| session.baseline);
        let is_changed = content != Git::at(checkout).tree_of(base.as_ref())?
            || baseline.is_some_and(|start| start.content != content);
        Ok(is_changed && !store.was_completed(&content)?)
    }

    fn in_worktree(&self, worktree: &Worktree) -> Result<Report> {
        let project = self.project;
        worktree::require_owner(worktree, &self.caller)?;
        // After an interrupted landing, only the clearing away is left.
        if !worktree.path.exists() {
            return self.land(worktree);
        }
        let latest = match project.store()?.live_worktree_tasks(&worktree.name)?.pop() {
            Some(record) => record,
            None if project.fingerprint(&worktree.path)?
                == Git::at(&worktree.path).tree_of(Some(&worktree.base))? =>
            {
                return Ok(nothing_due());
            }
            None => self.create_task(Some(worktree))?,
        };
        // A commit runs the project's git hooks.
        if !project.config.verification.commands.is_empty() {
            trust::require(&project.repo, &project.config, Code::TrustRequired)?;
        }
        worktree::set_up_if_skipped(project, &worktree.path, &terminal::narrate)?;
        match worktree::commit_in(project, &self.caller, worktree, self.message.unwrap_or(&latest.task.title)) {
            Ok(_) | Err(CommitError::NothingToCommit) => {}
            Err(error) => return Err(error.into()),
        }
        match self.prove(|| Work::in_worktree(project, worktree, project.fingerprint(&worktree.path)?))? {
            Proof::Whole(said) => Ok(self.land(worktree)?.after(&said)),
            Proof::Stopped(report) => Ok(report),
        }
    }

    fn create_task(&self, worktree: Option<&Worktree>) -> Result<TaskRecord> {
        let Some(message) = self.message.map(str::trim).filter(|message| !message.is_empty()) else {
            bail!(TaskRequired, "The change has no task. Run `{AGAIN} {}`, which makes one.", advice::MESSAGE);
        };
        let title = message.lines().next().unwrap_or_default();
        task::create(self.project, &self.caller, Draft::of_prose(title, &[message.to_owned()], None)?, worktree)
    }

    /// Verifies and reviews each task that needs it, once. Completing or landing then checks the proof again.
    fn prove(&self, work: impl Fn() -> Result<Work>) -> Result<Proof> {
        let project = self.project;
        let mut said = String::new();
        let mut verified = Vec::new();
        let mut reviewed = Vec::new();
        loop {
            let assessment = proof::assess(&facts::gather(project, &work()?)?, Purpose::Land);
            let Some(gap) = assessment.gap().filter(|gap| !gap.is_formality()) else { return Ok(Proof::Whole(said)) };
            let step = match gap.next() {
                NextStep::Verify(id)
                | NextStep::MendAndVerify(id)
                | NextStep::MendOrDeclare(id, _)
                | NextStep::GrantTrust(id)
                    if !verified.contains(&id) =>
                {
                    verified.push(id.clone());
                    verify::as_step(project, &task::get(project, &id)?, AGAIN)?
                }
                NextStep::Review(id) | NextStep::ReviewFromBase(id) | NextStep::RetryReview { task: id, .. }
                    if !reviewed.contains(&id) =>
                {
                    reviewed.push(id.clone());
                    review::as_step(project, self.common, &task::get(project, &id)?, AGAIN)?
                }
                _ => return Err(Code::TaskUnproven.error(advice::explain(gap))),
            };
            if step.is_failure() {
                return Ok(Proof::Stopped(step));
            }
            said.extend(step.text().lines().flat_map(|line| [line, "\n"]));
        }
    }

    /// A landing removes the worktree, so it is made from the main checkout.
    fn land(&self, worktree: &Worktree) -> Result<Report> {
        let project = self.project;
        let stands_inside = project.repo.checkout == worktree.path;
        let main = project.repo.main.as_deref().filter(|_| stands_inside).and_then(Repo::at);
        let outside = main.map(|main| Project::new(main, project.config.clone()));
        if let Some(outside) = &outside {
            env::change_dir(&outside.repo.checkout)?;
        }
        let finish =
            worktree::finish(outside.as_ref().unwrap_or(project), &self.caller, &worktree.name, &terminal::narrate);
        let report = worktree_commands::finished(&finish.map_err(|error| error.retried_by(AGAIN))?);
        if !stands_inside || worktree.path.exists() {
            return Ok(report);
        }
        let main = project.repo.root();
        let harness = self.caller.session().and_then(|session| session::harness_of(outside.as_ref()?, session));
        let hint = harness.and_then(|harness| harness.leave_hint.as_deref()).unwrap_or_default();
        let line = format!("This folder is gone. Move to {}. {hint}", text::quote_path(main));
        Ok(report.adding(line.trim_end(), "moveTo", json!(main.to_string_lossy())))
    }
}

fn nothing_due() -> Report {
    Report::new(Success::NothingDue, json!({}), "Nothing is due: there is no change that still needs proof.")
}
