//! A run's status, as people see it. It runs no git.

use serde::Serialize;

use super::machine::{Limits, Machine, Unit, UnitStage};
use super::rest::{Rest, RestCause, RunState};
use super::results::TaskResults;
use super::start::last_words;
use super::stored::{Run, is_supervised, load, worktree_name};
use crate::error::{Code, Result};
use crate::model::{CommitId, RunId, SessionId, TaskId, TaskStatus, TestNotes, Usage, WorktreeName};
use crate::outcome::{Outcome, ResultCode, Success};
use crate::project::Project;
use crate::{fs, task, text};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunView {
    pub id: RunId,
    pub state: RunState,
    pub code: ResultCode,
    pub message: String,
    pub phase: UnitStage,
    /// Whether its supervisor lives.
    pub alive: bool,
    pub host: String,
    pub target: String,
    pub session_id: Option<SessionId>,
    pub commit: Option<CommitId>,
    /// The parent first. Empty until there is a plan.
    pub tasks: Vec<TaskView>,
    pub questions: Vec<OpenQuestion>,
    pub usage: Usage,
    pub worked_ms: u64,
    pub limits: Limits,
    pub updated_at: i64,
    /// The command that goes on with a run at rest.
    pub resume: Option<String>,
    pub stop: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TaskView {
    pub task_id: TaskId,
    pub key: String,
    pub title: String,
    pub status: TaskStatus,
    pub phase: UnitStage,
    pub failed_rounds: u32,
    #[serde(flatten)]
    pub outcomes: TaskResults,
    pub total: usize,
    /// As they stood when it landed.
    #[serde(flatten)]
    pub test_notes: TestNotes,
    /// While it has one.
    pub worktree: Option<WorktreeName>,
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OpenQuestion {
    /// Absent for the planner's.
    pub task_id: Option<TaskId>,
    pub text: String,
    pub command: String,
}

impl RunView {
    pub(crate) fn of(project: &Project, id: &RunId) -> Result<Self> {
        // In this order, a supervisor that leaves in between is not taken for dead.
        let alive = is_supervised(project, id);
        Self::new(project, load(project, id)?, alive)
    }

    /// The runs that can go on, and those that ended since a time.
    pub(crate) fn all(project: &Project, since: i64) -> Result<Vec<Self>> {
        project.store()?.run_ids(since)?.iter().map(|id| Self::of(project, id)).collect()
    }

    fn new(project: &Project, run: Run, alive: bool) -> Result<Self> {
        let Run { id, session_id, charter, machine, updated_at } = run;
        let is_dead = !alive && !is_supervised(project, &id);
        let rest = machine.rest.clone().or_else(|| is_dead.then(|| death(project, &id)));
        let state = rest.as_ref().map_or(machine.state(), |rest| rest.cause.state());
        let Outcome { code, message } = match &rest {
            Some(rest) => rest.outcome(),
            None if state == RunState::AwaitingInput => Code::RunAwaitingInput.error("It has a question.").into(),
            None => Success::RunRunning.outcome("It is at work."),
        };
        let planned = machine.units.iter().filter_map(|unit| Some((unit, unit.task.as_ref()?)));
        Ok(Self {
            tasks: planned.map(|(unit, task)| TaskView::new(project, &id, unit, task)).collect::<Result<_>>()?,
            questions: if state.is_final() { Vec::new() } else { open_questions(&id, &machine) },
            resume: rest.and_then(|rest| rest.cause.resume_command(&id)),
            stop: (!state.is_final()).then(|| format!("agent-ops run stop {id}")),
            phase: machine.phase(),
            host: charter.host,
            target: charter.target,
            commit: machine.commit,
            usage: machine.usage,
            worked_ms: machine.worked_ms,
            limits: machine.limits,
            id,
            state,
            code,
            message,
            alive,
            session_id,
            updated_at,
        })
    }

    /// Whether more will happen with nobody's help, if only the supervisor's leaving.
    pub(crate) fn is_moving(&self) -> bool {
        self.state == RunState::Running || (self.alive && self.state != RunState::AwaitingInput)
    }
}

impl TaskView {
    fn new(project: &Project, run: &RunId, unit: &Unit, id: &TaskId) -> Result<Self> {
        let record = task::get(project, id)?;
        let place = project.store()?.worktree(&worktree_name(run, &unit.key))?;
        Ok(Self {
            task_id: id.clone(),
            key: unit.key.clone(),
            title: record.task.title,
            status: record.status,
            phase: unit.stage,
            failed_rounds: unit.failures,
            outcomes: TaskResults::of(project, id),
            total: record.task.criteria.len(),
            test_notes: record.test_notes,
            worktree: place.as_ref().map(|place| place.name.clone()),
            branch: place.map(|place| place.branch),
        })
    }
}

fn open_questions(id: &RunId, machine: &Machine) -> Vec<OpenQuestion> {
    let mut questions = Vec::new();
    for (_, question) in machine.open_questions() {
        let task_id = machine.units[question.unit].task.clone();
        let which = task_id.as_ref().map(|task| format!(" --task {task}")).unwrap_or_default();
        let command = format!("agent-ops run respond {id}{which} --answer \"ANSWER\"");
        questions.push(OpenQuestion { task_id, text: question.text.clone(), command });
    }
    questions
}

fn death(project: &Project, id: &RunId) -> Rest {
    let words = fs::read_text(&last_words(project, id), fs::MIB).ok().flatten().unwrap_or_default();
    let cause = Some(text::tail(&words, 3)).filter(|words| !words.is_empty());
    RestCause::Blocked(Code::RunSupervisorDead)
        .because(format!("Its supervisor is dead. {}", cause.unwrap_or("It was killed, or the machine restarted.")))
}
