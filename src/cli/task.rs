//! `task create|status|attach|complete|archive`

use clap::{Args, Subcommand};
use serde_json::json;

use super::output::Report;
use super::{Common, terminal};
use crate::error::{Code, Result, bail};
use crate::installation::Installation;
use crate::project::Project;
use crate::session::Caller;
use crate::store::{TaskId, TaskRecord, TaskStatus, Worktree};
use crate::task::{self, Draft, Proof, Standing};
use crate::text;
use crate::worktree;

#[derive(Args)]
pub(super) struct Which {
    /// [default: the session's attached task]
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Record a task and attach it to the session; in worktree mode, make the session's worktree
    #[command(
        after_help = "Example: agent-ops task create --title 'Parse dates' --criterion 'ISO dates parse' --criterion 'Bad ones are errors'"
    )]
    Create {
        #[arg(long, allow_hyphen_values = true)]
        title: String,
        /// Two to five: plain text, or JSON with id, description and verifierIds
        #[arg(long, allow_hyphen_values = true)]
        criterion: Vec<String>,
        /// Make it a subtask
        #[arg(long, value_name = "ID")]
        parent: Option<String>,
    },
    /// Show a task's criteria and the next command, or list tasks
    Status {
        #[command(flatten)]
        which: Which,
        /// List the subtasks of this task
        #[arg(long, value_name = "ID", conflicts_with = "task")]
        parent: Option<String>,
    },
    /// Bind the session to an existing task
    Attach(Which),
    /// Mark a task complete, if it is proven on the current content
    Complete(Which),
    /// Set a task aside
    Archive(Which),
}

impl Which {
    /// The named task, else the attached one. A person has none attached, and means the checkout's only active task.
    pub(super) fn find(&self, project: &Project, common: &Common) -> Result<Option<TaskRecord>> {
        if let Some(id) = &self.task {
            return task::get(project, &id.clone().into()).map(Some);
        }
        let caller = common.caller(project)?;
        if caller != Caller::Person {
            return task::attached(project, &caller);
        }
        let mut active = project.store()?.tasks()?;
        active.retain(|record| record.status == TaskStatus::Active && record.checkout == project.repo.checkout);
        Ok(active.pop().filter(|_| active.is_empty()))
    }

    fn require(&self, project: &Project, common: &Common) -> Result<TaskRecord> {
        match self.find(project, common)? {
            Some(record) => Ok(record),
            None => bail!(
                TaskRequired,
                "No task is attached. Name one with `--task ID`, or run `{}`.",
                task::CREATE_COMMAND
            ),
        }
    }
}

impl Command {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let project = &Installation::current_project()?;
        let changed = |code: Code, record: TaskRecord| {
            Ok(Report::new(
                code,
                json!({"record": record}),
                format!("Task {} is {}.", record.task.id, record.status.as_str()),
            ))
        };
        match self {
            Self::Create { title, criterion, parent } => {
                let draft = Draft::new(project, &title, &criterion, parent.map(TaskId::from))?;
                create(project, &common.caller(project)?, draft)
            }
            Self::Status { parent: Some(parent), .. } => {
                Ok(list(&project.store()?.subtasks(&task::get(project, &parent.into())?.task.id)?))
            }
            Self::Status { which, .. } => match which.find(project, common) {
                Ok(Some(record)) => status(project, &record),
                Err(error) if error.code != Code::SessionAmbiguous => Err(error),
                _ => Ok(list(&project.store()?.tasks()?)),
            },
            Self::Attach(which) => {
                let (record, Caller::Session(session)) = (which.require(project, common)?, common.caller(project)?)
                else {
                    bail!(SessionRequired, "There is no session to attach the task to. Name one with `--session ID`.");
                };
                record
                    .worktree
                    .as_ref()
                    .map(|name| {
                        worktree::require_owner(&worktree::get(project, name)?, &Caller::Session(session.clone()))
                    })
                    .transpose()?;
                task::attach(project, &session, &record)?;
                changed(Code::TaskAttached, record)
            }
            Self::Complete(which) => {
                changed(Code::TaskCompleted, task::complete(project, which.require(project, common)?)?)
            }
            Self::Archive(which) => {
                changed(Code::TaskArchived, task::archive(project, which.require(project, common)?)?)
            }
        }
    }
}

/// The worktree that a new task's work will be in.
fn workplace(project: &Project, caller: &Caller) -> Result<Option<Worktree>> {
    if let Some(current) = worktree::current(project)? {
        return worktree::require_owner(&current, caller).map(|()| Some(current));
    }
    let Some(session) = caller.session() else { return Ok(None) };
    let isolates = project.config.isolates() && !project.repo.is_linked();
    isolates
        .then(|| worktree::for_session(project, session, &terminal::narrate).map(|added| added.worktree))
        .transpose()
}

fn create(project: &Project, caller: &Caller, draft: Draft) -> Result<Report> {
    let worktree = workplace(project, caller)?;
    let record = task::create(project, caller, draft, worktree.as_ref())?;
    let next = match &worktree {
        Some(Worktree { name, path, base, .. }) => format!(
            "Worktree `{name}`: {} (base {base:.12})\nMake the change there. Then run `agent-ops worktree commit -m \"MESSAGE\"` and `agent-ops verify`.",
            text::quote_path(path)
        ),
        None => "Make the change, then run `agent-ops verify`.".into(),
    };
    let text = format!("Created {}: {}\n{next}", record.task.id, record.task.title);
    Ok(Report::new(Code::TaskCreated, json!({"record": record, "worktree": worktree}), text))
}

fn status(project: &Project, record: &TaskRecord) -> Result<Report> {
    let open = record.status == TaskStatus::Active && record.checkout.exists();
    let proof = open.then(|| Proof::current(project, record)).transpose()?;
    let mut text = format!("{} ({}): {}\n", record.task.id, record.status.as_str(), record.task.title);
    for (n, criterion) in record.task.criteria.iter().enumerate() {
        let standing = match proof.as_ref().map(|proof| &proof.0[n]) {
            None => String::new(),
            Some(Standing::Proven) => " [proven]".into(),
            Some(Standing::Unverified(reason) | Standing::Failed(reason)) => format!(" [not proven: {reason}]"),
        };
        text += &format!("  {}: {}{standing}\n", criterion.id, criterion.description);
    }
    let next = proof.as_ref().map(|proof| task::next_step(project, record, proof));
    text += next.as_deref().unwrap_or_default();
    Ok(Report::new(Code::TaskStatus, json!({"record": record, "criteria": proof, "next": next}), text))
}

fn list(records: &[TaskRecord]) -> Report {
    let row = |record: &TaskRecord| {
        let parent =
            record.task.parent_task_id.as_ref().map(|parent| format!(" (subtask of {parent})")).unwrap_or_default();
        [record.task.id.to_string(), record.status.as_str().into(), format!("{}{parent}", record.task.title)]
    };
    let rows: Vec<_> = records.iter().map(row).collect();
    let text = if rows.is_empty() {
        format!("There are no tasks. Make one with `{}`.", task::CREATE_COMMAND)
    } else {
        terminal::table(&rows)
    };
    Report::new(Code::TaskStatus, json!({"records": records}), text)
}
