//! A run as people see it: its status, and the lines of its log. It runs no git.

use serde::Serialize;

use super::machine::Unit;
use super::start::last_words;
use super::{Event, Limits, Machine, Outcomes, Run, Stage, State, is_supervised, load, seat};
use crate::error::{Code, Error, Result};
use crate::model::{CommitId, RunId, SessionId, TaskId, TaskStatus, Usage, WorktreeName};
use crate::outcome::{Outcome, ResultCode, Success};
use crate::project::Project;
use crate::text::{self, json};
use crate::{fs, task};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct View {
    pub id: RunId,
    pub state: State,
    pub code: ResultCode,
    pub message: String,
    pub phase: Stage,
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
    pub phase: Stage,
    pub failed_rounds: u32,
    #[serde(flatten)]
    pub outcomes: Outcomes,
    pub total: usize,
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

impl View {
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
        let (state, Outcome { code, message }) = match (&machine.rest, machine.state()) {
            (Some(rest), _) => rest.clone(),
            (None, _) if !alive && !is_supervised(project, &id) => (State::Blocked, death(project, &id).into()),
            (None, State::AwaitingInput) => {
                (State::AwaitingInput, Code::RunAwaitingInput.error("It has a question.").into())
            }
            (None, state) => (state, Success::RunRunning.outcome("It is at work.")),
        };
        let questions = machine.open_questions().filter(|_| !state.is_final()).map(|(_, question)| {
            let task_id = machine.units[question.unit].task.clone();
            let which = task_id.as_ref().map(|task| format!(" --task {task}")).unwrap_or_default();
            let command = format!("agent-ops run respond {id}{which} --answer \"ANSWER\"");
            OpenQuestion { task_id, text: question.text.clone(), command }
        });
        let planned = machine.units.iter().filter_map(|unit| Some((unit, unit.task.as_ref()?)));
        Ok(Self {
            tasks: planned.map(|(unit, task)| TaskView::new(project, &id, unit, task)).collect::<Result<_>>()?,
            questions: questions.collect(),
            resume: matches!(state, State::Blocked | State::BudgetExhausted | State::Stopped)
                .then(|| way_on(&id, code)),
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
        self.state == State::Running || (self.alive && self.state != State::AwaitingInput)
    }
}

impl TaskView {
    fn new(project: &Project, run: &RunId, unit: &Unit, id: &TaskId) -> Result<Self> {
        let (record, place) = (task::get(project, id)?, project.store()?.worktree(&seat(run, &unit.key).0)?);
        let (worktree, branch) = place.map(|place| (place.name, place.branch)).unzip();
        Ok(Self {
            task_id: id.clone(),
            key: unit.key.clone(),
            title: record.task.title,
            status: record.status,
            phase: unit.stage,
            failed_rounds: unit.failures,
            outcomes: Outcomes::of(project, id),
            total: record.task.criteria.len(),
            worktree,
            branch,
        })
    }
}

fn death(project: &Project, id: &RunId) -> Error {
    let words = fs::read_text(&last_words(project, id), fs::MIB).ok().flatten().unwrap_or_default();
    let cause = Some(text::tail(&words, 3)).filter(|words| !words.is_empty());
    Code::RunSupervisorDead
        .error(format!("Its supervisor is dead. {}", cause.unwrap_or("It was killed, or the machine restarted.")))
}

/// The command that resumes a run that is at rest with this code.
pub(super) fn way_on(id: &RunId, code: ResultCode) -> String {
    let flag = match code {
        ResultCode::Failure(Code::RunTimeExhausted) => " --max-minutes N",
        ResultCode::Failure(Code::RunTokensExhausted) => " --max-tokens N",
        ResultCode::Failure(Code::RunRoundsExhausted) => " --max-rounds N",
        _ => "",
    };
    format!("agent-ops run resume {id}{flag}")
}

pub(super) fn label(unit: &Unit) -> String {
    match (&unit.task, unit.key.as_str()) {
        (None, _) => "plan".into(),
        (Some(task), "") => format!("{task} (the whole)"),
        (Some(task), key) => format!("{task} ({key})"),
    }
}

/// The log's line for an event, if it has one.
pub(super) fn news_of(before: &Machine, event: &Event) -> Option<String> {
    let of = |n: &usize, news: &str| Some(format!("{}: {news}", label(&before.units[*n])));
    match event {
        _ if before.state().is_final() => None,
        Event::Planned(parent, subtasks) => {
            Some(format!("Planned {parent}: {}.", subtasks.iter().map(label).collect::<Vec<_>>().join(", ")))
        }
        Event::Failed(n, feedback) => of(n, feedback),
        Event::Landed(n, commit) => of(n, &format!("Landed as {commit:.12}.")),
        Event::Skipped(n) => of(n, "It was archived, so it is left out."),
        Event::Asked(n, question) => of(n, &format!("Asks: {question}")),
        Event::Answered(n, answer) => of(&before.questions[*n].unit, &format!("Answered: {answer}")),
        Event::Resumed(_) => Some("Resumed.".into()),
        Event::BaseFailed(..)
        | Event::Wrote(..)
        | Event::Passed(_)
        | Event::Heard(..)
        | Event::Used(_)
        | Event::Worked { .. }
        | Event::Halted(..) => None,
    }
}

/// The log's lines for what an event led to.
pub(super) fn changes(before: &Machine, now: &Machine) -> Vec<String> {
    let is_new = |(n, unit): &(usize, &Unit)| {
        unit.stage.is_step()
            && before.units.get(*n).is_none_or(|old| (old.stage, old.failures) != (unit.stage, unit.failures))
    };
    let moved = now
        .units
        .iter()
        .enumerate()
        .filter(is_new)
        .map(|(_, unit)| format!("{}: {}", label(unit), json::word(&unit.stage)));
    let rest = now.rest.iter().filter(|_| now.rest != before.rest);
    moved.chain(rest.map(|(state, cause)| format!("The run is {}. {cause}", json::word(state)))).collect()
}
