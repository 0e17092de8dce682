//! `task` and its subcommands, and `allow-stop`.

use std::path::Path;

use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

use super::common::Common;
use super::output::Report;
use super::{task_view, terminal};
use crate::advice::CREATE_TASK;
use crate::error::{Result, bail};
use crate::installation::Installation;
use crate::model::{Excuse, SessionId, TaskId, TaskRecord, TaskStatus, TestNotes, VerifierId, Worktree};
use crate::outcome::Success;
use crate::project::Project;
use crate::session::{self, Caller};
use crate::task::{self, DeclaredNames, Draft, Overview};
use crate::{gate, text, worktree};

#[derive(Args)]
pub(super) struct Which {
    /// The task, such as task-1 [default: the session's attached task]
    #[arg(long, value_name = "ID")]
    task: Option<TaskId>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Record a task and attach it to the session; in worktree mode, make the session's worktree
    Create {
        /// What the change is, in one line
        #[arg(long, allow_hyphen_values = true)]
        title: String,
        /// One to five: plain text, or JSON with id, description, verifierIds and mustFailOnBase
        #[arg(long, allow_hyphen_values = true)]
        criterion: Vec<String>,
        /// Make it a subtask
        #[arg(long, value_name = "ID")]
        parent: Option<TaskId>,
        #[command(flatten)]
        place: super::worktree::Which,
    },
    /// Show a task's criteria and the next command, or list tasks
    #[command(alias = "list")]
    Status {
        #[command(flatten)]
        which: Which,
        /// List the subtasks of this task
        #[arg(long, value_name = "ID", conflicts_with = "task")]
        parent: Option<TaskId>,
    },
    /// Bind the session to an existing task
    Attach(Which),
    /// Mark a task complete, if it is proven on the current content
    Complete {
        #[command(flatten)]
        which: Which,
        /// A note beside a criterion; it proves nothing
        #[arg(long, value_name = "ID=REFERENCE")]
        evidence: Vec<String>,
    },
    /// Say that the task is meant to change what some of the base's tests expect
    #[command(group(ArgGroup::new("what").args(["test", "verifier"]).required(true).multiple(true)))]
    Declare {
        #[command(flatten)]
        which: Which,
        /// A test or a file of tests, as `verify` names it; may be repeated
        #[arg(long, value_name = "NAME_OR_FILE", allow_hyphen_values = true)]
        test: Vec<String>,
        /// All of a verifier's checks: for a change of runner, or a verifier that names no tests
        #[arg(long, value_name = "ID")]
        verifier: Vec<VerifierId>,
        /// Why the task calls for it; reviewers and the user read this
        #[arg(long, allow_hyphen_values = true)]
        reason: String,
    },
    /// Set a task aside
    Archive(Which),
    /// Print a task and its subtasks as Markdown
    Export(Which),
    /// End the turn once without proof, to ask the user something
    Pause {
        /// The question
        #[arg(long, allow_hyphen_values = true)]
        reason: String,
    },
    /// Accept the current content without proof (for people)
    Waive {
        #[command(flatten)]
        which: Which,
        /// Why it cannot be proven
        #[arg(long, allow_hyphen_values = true)]
        reason: String,
    },
}

impl Which {
    pub(super) fn is_named(&self) -> bool {
        self.task.is_some()
    }

    /// The named task, or else the caller's.
    pub(super) fn find(&self, project: &Project, common: &Common) -> Result<Option<TaskRecord>> {
        match &self.task {
            Some(id) => task::get(project, id).map(Some),
            None => task::meant_by(project, &common.caller(project)?),
        }
    }

    pub(super) fn require(&self, project: &Project, common: &Common) -> Result<TaskRecord> {
        match self.find(project, common)? {
            Some(record) => Ok(record),
            None => bail!(TaskRequired, "No task is attached. Name one with `--task ID`, or run `{CREATE_TASK}`."),
        }
    }
}

impl Command {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let project = &Installation::current_project()?;
        match self {
            Self::Create { title, criterion, parent, place } => {
                let draft = Draft::new(project, &title, &criterion, parent)?;
                create(project, &common.caller(project)?, draft, place.named(project)?)
            }
            Self::Status { parent: Some(parent), .. } => {
                let parent = task::get(project, &parent)?;
                Ok(list(&project.store()?.subtasks(&parent.task.id)?))
            }
            Self::Status { which, .. } => status(project, &which, common),
            Self::Attach(which) => attach(project, which.require(project, common)?, &session(project, common)?),
            Self::Complete { which, evidence } => complete(project, which.require(project, common)?, &evidence),
            Self::Declare { which, test, verifier, reason } => declare(
                project,
                which.require(project, common)?,
                &DeclaredNames { tests: test, verifiers: verifier },
                &reason,
            ),
            Self::Waive { which, reason } => {
                session::require_person()?;
                Ok(changed(Success::TaskWaived, &task::waive(project, which.require(project, common)?, &reason)?))
            }
            Self::Export(which) => {
                let overview = Overview::of(project, which.require(project, common)?)?;
                let page = task_view::markdown(&overview, 1);
                Ok(Report::new(Success::TaskExported, json!({"record": overview.record, "markdown": page}), page))
            }
            Self::Pause { reason } => pause(project, &session(project, common)?, &reason),
            Self::Archive(which) => {
                Ok(changed(Success::TaskArchived, &task::archive(project, which.require(project, common)?)?))
            }
        }
    }
}

fn changed(success: Success, record: &TaskRecord) -> Report {
    Report::new(success, json!({"record": record}), format!("Task {} is {}.", record.task.id, task_view::state(record)))
}

fn session(project: &Project, common: &Common) -> Result<SessionId> {
    match common.caller(project)? {
        Caller::Session(session) => Ok(session),
        Caller::Person => bail!(SessionRequired, "This command is about one session. Name it with `--session ID`."),
    }
}

fn attach(project: &Project, mut record: TaskRecord, session: &SessionId) -> Result<Report> {
    let caller = Caller::Session(session.clone());
    if let Some(name) = &record.worktree {
        worktree::require_owner(&worktree::get(project, name)?, &caller)?;
    }
    if record.status == TaskStatus::Discarded {
        record = task::revive(project, record, workplace(project, &caller, None)?.as_ref())?;
    }
    task::attach(project, session, &record)?;
    Ok(changed(Success::TaskAttached, &record))
}

pub(super) fn complete(project: &Project, record: TaskRecord, notes: &[String]) -> Result<Report> {
    let overview = Overview::of(project, task::complete(project, record, notes)?)?;
    let Overview { record, review, test_notes, abandoned, .. } = &overview;
    let text = format!(
        "Task {} is {}.\n{}{}{}",
        record.task.id,
        task_view::state(record),
        review.as_ref().and_then(task_view::review_caveat).unwrap_or_default(),
        task_view::test_notes(test_notes, task_view::is_proven(&overview)),
        task_view::abandoned(abandoned)
    );
    let TestNotes { changed_tests, weakened, flaky } = test_notes;
    let data = json!({
        "record": record, "changedTests": changed_tests, "weakened": weakened, "flaky": flaky, "abandoned": abandoned,
    });
    Ok(Report::new(Success::TaskCompleted, data, text))
}

fn declare(project: &Project, record: TaskRecord, names: &DeclaredNames, reason: &str) -> Result<Report> {
    let declared = task::declare(project, &record, names, reason)?;
    let overview = Overview::of(project, record)?;
    let names: Vec<_> = declared.iter().map(|declaration| declaration.tests.to_string()).collect();
    let text = format!(
        "Declared: {}. Reviewers and the user will see that, with the diff.\n{}",
        names.join(", "),
        task_view::next(&overview)
    );
    Ok(Report::new(Success::TaskDeclared, json!({"record": overview.record, "declared": declared}), text))
}

fn pause(project: &Project, session: &SessionId, reason: &str) -> Result<Report> {
    gate::excuse(project, session, Excuse::Pause(task::prose("The reason", reason)?))?;
    let text = "You may stop once. Ask your question now; the work stays unverified, and is gated again afterwards.";
    Ok(Report::new(Success::TaskPaused, json!({"sessionId": session}), text))
}

pub(super) fn allow_stop(common: &Common) -> Result<Report> {
    session::require_person()?;
    let Some(session) = common.session.clone().map(SessionId::from) else {
        bail!(SessionRequired, "Name the session with `--session ID`; the gate's message gives it.");
    };
    gate::excuse(&Installation::current_project()?, &session, Excuse::AllowedByPerson)?;
    Ok(Report::new(
        Success::StopAllowed,
        json!({"sessionId": session}),
        format!("Session {session} may stop once. Its work stays unverified."),
    ))
}

/// The worktree that a new task's work will be in.
fn workplace(project: &Project, caller: &Caller, named: Option<Worktree>) -> Result<Option<Worktree>> {
    if let Some(current) = named.or(worktree::current(project)?) {
        return worktree::require_owner(&current, caller).map(|()| Some(current));
    }
    let Some(session) = caller.session() else { return Ok(None) };
    // A bare repository has no main checkout to keep clean, so there a session chooses to have a worktree.
    let has_chosen = project.repo.main.is_none() && !project.store()?.session_worktrees(session)?.is_empty();
    let isolates = project.config.isolates() && (!project.repo.is_linked() || has_chosen);
    isolates
        .then(|| worktree::for_session(project, session, &terminal::narrate).map(|added| added.worktree))
        .transpose()
}

fn create(project: &Project, caller: &Caller, draft: Draft, named: Option<Worktree>) -> Result<Report> {
    let worktree = workplace(project, caller, named)?;
    let record = task::create(project, caller, draft, worktree.as_ref())?;
    let next = match &worktree {
        Some(Worktree { name, path, base, .. }) => format!(
            "Worktree `{name}`: {} (base {base:.12})\nMake the change there.{} Then run `agent-ops done`, or `agent-ops worktree commit -m \"MESSAGE\"` and `agent-ops verify`.",
            text::quote_path(path),
            enter_hint(project, caller, path)
        ),
        None => "Make the change, then run `agent-ops done`, or only `agent-ops verify`.".into(),
    };
    let mut warnings = Vec::new();
    // The first task comes with the worktree, whoever made that.
    if let Some(worktree) = &worktree
        && project.store()?.worktree_tasks(&worktree.name)?.len() == 1
    {
        warnings.extend(worktree::lacking_changes(project, worktree)?);
    }
    let text = format!("Created {}: {}\n{next}\n{}", record.task.id, record.task.title, warnings.join("\n"));
    Ok(Report::new(Success::TaskCreated, json!({"record": record, "worktree": worktree, "warnings": warnings}), text))
}

/// It stands here and not in the rule text, because some harnesses read the rule text of another.
fn enter_hint(project: &Project, caller: &Caller, worktree: &Path) -> String {
    let session = caller.session().filter(|_| project.repo.checkout != worktree);
    let harness = session.and_then(|session| session::harness_of(project, session));
    harness.map(|harness| format!(" {}", harness.enter_hint)).unwrap_or_default()
}

/// With no task in particular to show, it lists them all.
fn status(project: &Project, which: &Which, common: &Common) -> Result<Report> {
    let can_choose = which.is_named() || common.caller_if_known(project)?.is_some();
    let chosen = if can_choose { which.find(project, common)? } else { None };
    let Some(record) = chosen else { return Ok(list(&project.store()?.tasks()?)) };
    let overview = Overview::of(project, record)?;
    let text = format!(
        "{}{}{}{}",
        task_view::tree(&overview, ""),
        task_view::test_notes(&overview.test_notes, task_view::is_proven(&overview)),
        task_view::abandoned(&overview.abandoned),
        task_view::next(&overview)
    );
    Ok(Report::new(Success::TaskStatus, task_view::data(&overview), text))
}

fn list(records: &[TaskRecord]) -> Report {
    let text = if records.is_empty() {
        format!("There are no tasks. Make one with `{CREATE_TASK}`.")
    } else {
        task_view::list(records)
    };
    Report::new(Success::TaskStatus, json!({"records": records}), text)
}
