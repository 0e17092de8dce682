//! Takes a goal to landed, proven commits with nobody watching. Models plan and write; this code decides.
//!
//! Whoever has news for a run, be it a step or a command, gives it to [`record`]. The supervisor only reads what is
//! stored and takes the steps that are due, so a new one can go on from wherever the last was killed.

mod commit_obstacle;
mod control;
mod crew;
mod machine;
mod outcomes;
mod plan;
mod prompt;
mod shelf;
mod start;
mod steps;
mod supervisor;
mod view;

use serde::{Deserialize, Serialize};

pub(crate) use self::control::{abandon, respond, resume, stop};
use self::machine::{Event, Machine, WHOLE};
pub(crate) use self::machine::{Limits, Stage, State};
pub(crate) use self::outcomes::Outcomes;
pub(crate) use self::plan::Plan;
pub(crate) use self::start::{Request, start};
pub(crate) use self::supervisor::supervise;
pub(crate) use self::view::{TaskView, View};
use crate::config::{Config, Switch};
use crate::error::{Code, Error, Result};
use crate::model::{RunId, RunRow, SessionId, TaskStatus, WorktreeName};
use crate::project::Project;
use crate::task;
use crate::text::{self, json, secrets};

/// Every process of a run has the run's mark in this variable.
pub(crate) const MARK_VARIABLE: &str = "AGENT_OPS_RUN";

/// What a run was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Charter {
    goal: String,
    host: String,
    target: String,
    /// The digest of the config that it is bound to.
    config: String,
    mark: String,
}

type Run = RunRow<Charter, Machine>;

fn not_found(id: &RunId) -> Error {
    Code::RunNotFound.error(format!("There is no run `{id}`. `agent-ops run status` lists the runs."))
}

fn load(project: &Project, id: &RunId) -> Result<Run> {
    project.store()?.run(id)?.ok_or_else(|| not_found(id))
}

fn machine(project: &Project, id: &RunId) -> Result<Machine> {
    project.store()?.run_machine(id)?.ok_or_else(|| not_found(id))
}

/// Stores an event's effect together with the lines that tell of it.
fn record(project: &Project, id: &RunId, event: Event) -> Result<()> {
    let store = project.store()?;
    store.transaction(|| {
        let before = machine(project, id)?;
        let (mut now, news) = (before.clone(), view::news_of(&before, &event));
        now.apply(event);
        store.set_run_machine(id, &now, now.state().is_final())?;
        news.into_iter().chain(view::changes(&before, &now)).try_for_each(|line| say(project, id, &line))
    })
}

/// A subtask that waits, and that a person has archived, is left out.
fn skip_archived(project: &Project, id: &RunId, machine: &Machine) -> Result<()> {
    for (n, unit) in machine.units.iter().enumerate().skip(1).filter(|(_, unit)| unit.stage == Stage::Waiting) {
        if unit
            .task
            .as_ref()
            .map(|task| task::get(project, task))
            .transpose()?
            .is_some_and(|found| found.status == TaskStatus::Archived)
        {
            record(project, id, Event::Skipped(n))?;
        }
    }
    Ok(())
}

/// A goal or an answer as it is stored and passed on.
fn without_secrets(words: &str, warn: &dyn Fn(&str)) -> String {
    let kept = secrets::redact(words);
    if kept != words {
        warn(
            "What looks like a credential was replaced by `[redacted]`. Put such a value in a file or a variable, and name that.",
        );
    }
    kept.into_owned()
}

fn say(project: &Project, id: &RunId, line: &str) -> Result<()> {
    project.store()?.add_run_event(id, &secrets::excerpt(line, 8000))
}

/// The Office only watches, so switching it changes nothing for a run.
fn digest(config: &Config) -> String {
    let mut config = config.clone();
    config.features.office = Switch::default();
    text::sha256(json::value(&config).to_string())
}

/// A run's supervisor holds this lock, so it is free again when that dies.
fn lock_name(id: &RunId) -> String {
    format!("supervisor-{id}")
}

fn is_supervised(project: &Project, id: &RunId) -> bool {
    project.is_locked(&lock_name(id))
}

/// Whether a run that this session started is at work.
pub(crate) fn in_flight(project: &Project, session: &SessionId) -> bool {
    let runs = project.store().and_then(|store| store.open_runs_of(session)).unwrap_or_default();
    let is_running = |id| machine(project, id).is_ok_and(|machine| machine.state() == State::Running);
    runs.iter().any(|id| is_supervised(project, id) && is_running(id))
}

/// The name of a unit's worktree, and the session that owns it.
fn seat(id: &RunId, key: &str) -> (WorktreeName, SessionId) {
    let joined = |sign: &str| if key.is_empty() { id.to_string() } else { format!("{id}{sign}{key}") };
    (joined("-").into(), joined("/").into())
}
