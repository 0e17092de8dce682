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
use crate::gate::due::{self, Due, Named};
use crate::model::{TaskId, TaskRecord, Worktree, WorktreeName};
use crate::outcome::Success;
use crate::project::Project;
use crate::proof::{self, Gap, NextStep, Purpose};
use crate::session::{self, Caller};
use crate::task::{self, Draft};
use crate::{advice, env, text, trust, worktree};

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
        self.finish_in(project, &common.caller(project)?, common)
    }

    fn finish_in(&self, project: &Project, caller: &Caller, common: &Common) -> Result<Report> {
        let due = due::find(project, caller, &self.named())?;
        let finisher =
            Finisher { project, common, caller, message: self.message.as_deref(), again: self.command_line() };
        match due {
            Due::Worktree(worktree) => finisher.in_worktree(&worktree),
            Due::Task(record) => finisher.in_checkout(&record),
            // A complete task answers for a later edit, unless the message makes a new one.
            Due::Change(Some(record)) if self.message.is_none() => finisher.in_checkout(&record),
            Due::Change(_) => finisher.in_checkout(&finisher.create_task(None)?),
            Due::Elsewhere { checkout, gap } => {
                let is_other_checkout = checkout != project.repo.checkout && !matches!(*gap, Gap::CommitLeftBehind(_));
                if let Some(there) = project.seen_from(&checkout).filter(|_| is_other_checkout && self.task.is_none()) {
                    return self.finish_in(&there, caller, common);
                }
                let next = advice::shortest_instruction(&gap.next());
                bail!(TaskUnproven, "{} {next}", advice::missing_in(&gap, &checkout))
            }
            Due::Nothing(remark) => Ok(nothing_due(remark)),
        }
    }

    /// Without the message, which the task then holds.
    fn command_line(&self) -> String {
        match self.named() {
            Named::Worktree(name) => format!("agent-ops done --worktree {name}"),
            Named::Task(id) => format!("agent-ops done --task {id}"),
            Named::Nothing => "agent-ops done".into(),
        }
    }

    fn named(&self) -> Named<'_> {
        match (&self.worktree, &self.task) {
            (Some(name), _) => Named::Worktree(name),
            (None, Some(id)) => Named::Task(id),
            (None, None) => Named::Nothing,
        }
    }
}

struct Finisher<'a> {
    project: &'a Project,
    common: &'a Common,
    caller: &'a Caller,
    message: Option<&'a str>,
    /// The command to run after a stop.
    again: String,
}

/// How far the proof got.
enum Proof {
    /// With what the steps had to say.
    Whole(String),
    Stopped(Report),
}

impl Finisher<'_> {
    fn in_checkout(&self, record: &TaskRecord) -> Result<Report> {
        let project = self.project;
        let id = &record.task.id;
        match self.prove(|| Work::of_task(project, &task::get(project, id)?))? {
            Proof::Whole(said) => Ok(task_commands::complete(project, task::get(project, id)?, &[])?.after(&said)),
            Proof::Stopped(report) => Ok(report),
        }
    }

    fn in_worktree(&self, worktree: &Worktree) -> Result<Report> {
        let project = self.project;
        // After an interrupted landing, only the clearing away is left.
        if !worktree.path.exists() {
            return self.land(worktree);
        }
        let author = &worktree::author_for(project, self.caller, worktree)?;
        let latest = match project.store()?.live_worktree_tasks(&worktree.name)?.pop() {
            Some(record) => record,
            None => self.create_task(Some(worktree))?,
        };
        // A commit runs the project's git hooks, which need trust and what the setup installs.
        if !project.config.verification.commands.is_empty() {
            trust::require(&project.repo, &project.config, Code::TrustRequired)?;
        }
        worktree::set_up_if_skipped(project, &worktree.path, &terminal::narrate)?;
        worktree::commit_for_done(project, author, worktree, self.message, &latest.task.title)?;
        match self.prove(|| Work::in_worktree(project, worktree, project.fingerprint(&worktree.path)?))? {
            Proof::Whole(said) => Ok(self.land(worktree)?.after(&said)),
            Proof::Stopped(report) => Ok(report),
        }
    }

    fn create_task(&self, worktree: Option<&Worktree>) -> Result<TaskRecord> {
        let Some(message) = self.message.map(str::trim).filter(|message| !message.is_empty()) else {
            bail!(TaskRequired, "The change has no task. Run `{} {}`, which makes one.", self.again, advice::MESSAGE);
        };
        let title = message.lines().next().unwrap_or_default();
        task::create(self.project, self.caller, Draft::of_prose(title, &[message.to_owned()], None)?, worktree)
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
                    verify::as_step(project, &task::get(project, &id)?, &self.again)?
                }
                NextStep::Review(id) | NextStep::ReviewFromBase(id) | NextStep::RetryReview { task: id, .. }
                    if !reviewed.contains(&id) =>
                {
                    reviewed.push(id.clone());
                    review::as_step(project, self.common, &task::get(project, &id)?, &self.again)?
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
        let outside = project.seen_from_main().filter(|_| stands_inside);
        if let Some(outside) = &outside {
            env::change_dir(&outside.repo.checkout)?;
        }
        let finish =
            worktree::finish(outside.as_ref().unwrap_or(project), self.caller, &worktree.name, &terminal::narrate);
        let report = worktree_commands::finished(&finish.map_err(|error| error.retried_by(&self.again))?);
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

fn nothing_due(remark: Option<&str>) -> Report {
    let text = match remark {
        Some(remark) => format!("No worktree of yours has anything to land. {remark} Tell the user."),
        None => "Nothing is due: there is no change that still needs proof.".into(),
    };
    Report::new(Success::NothingDue, json!({"remarks": remark.as_slice()}), text)
}
