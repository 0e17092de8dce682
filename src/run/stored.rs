//! What is stored of a run, the one way to change that, and the names by which its parts are found.

use serde::{Deserialize, Serialize};

use super::log;
use super::machine::{Machine, RunNews, UnitStage};
use super::rest::RunState;
use crate::config::{Config, Switch};
use crate::error::{Code, Error, Result};
use crate::model::{RunId, RunRow, SessionId, TaskStatus, WorktreeName};
use crate::project::Project;
use crate::text::{self, json, secrets};
use crate::{journal, task};

/// Every process of a run has the run's mark in this variable.
pub(crate) const MARK_VARIABLE: &str = crate::env::RUN_VARIABLE;

/// What a run was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Charter {
    pub goal: String,
    pub host: String,
    pub target: String,
    /// The digest of the config that it is bound to.
    pub config: String,
    pub mark: String,
}

pub(super) type Run = RunRow<Charter, Machine>;

fn not_found(id: &RunId) -> Error {
    Code::RunNotFound.error(format!("There is no run `{id}`. `agent-ops run status` lists the runs."))
}

pub(super) fn load(project: &Project, id: &RunId) -> Result<Run> {
    project.store()?.run(id)?.ok_or_else(|| not_found(id))
}

pub(super) fn machine(project: &Project, id: &RunId) -> Result<Machine> {
    project.store()?.run_machine(id)?.ok_or_else(|| not_found(id))
}

/// Stores an event's effect together with the lines that tell of it.
pub(super) fn record(project: &Project, id: &RunId, event: RunNews) -> Result<()> {
    let store = project.store()?;
    store.transaction(|| {
        let before = machine(project, id)?;
        let line = log::line_for(&before, &event);
        let mut now = before.clone();
        now.apply(event);
        store.set_run_machine(id, &now, now.state().is_final())?;
        for event in log::events(id, &before, &now) {
            journal::record(project, &event)?;
        }
        line.into_iter().chain(log::changes(&before, &now)).try_for_each(|line| say(project, id, &line))
    })
}

/// A subtask that waits, and that a person has archived, is left out.
pub(super) fn skip_archived(project: &Project, id: &RunId, machine: &Machine) -> Result<()> {
    for (n, unit) in machine.units.iter().enumerate().skip(1).filter(|(_, unit)| unit.stage == UnitStage::Waiting) {
        if let Some(subtask) = &unit.task
            && task::get(project, subtask)?.status == TaskStatus::Archived
        {
            record(project, id, RunNews::Skipped(n))?;
        }
    }
    Ok(())
}

/// A goal or an answer as it is stored and passed on.
pub(super) fn without_secrets(words: &str, warn: &dyn Fn(&str)) -> String {
    let kept = secrets::redact(words);
    if kept != words {
        warn(
            "What looks like a credential was replaced by `[redacted]`. Put such a value in a file or a variable, and name that.",
        );
    }
    kept.into_owned()
}

pub(super) fn say(project: &Project, id: &RunId, line: &str) -> Result<()> {
    project.store()?.add_run_event(id, &secrets::excerpt(line, 8000))
}

/// The Office and the notifier only watch, so switching them changes nothing for a run.
pub(super) fn digest(config: &Config) -> String {
    let mut config = config.clone();
    config.features.office = Switch::default();
    config.notify = None;
    text::sha256(json::value(&config).to_string())
}

/// A run's supervisor holds this lock, so it is free again when that dies.
pub(super) fn lock_name(id: &RunId) -> String {
    format!("supervisor-{id}")
}

pub(super) fn is_supervised(project: &Project, id: &RunId) -> bool {
    project.is_locked(&lock_name(id))
}

/// Whether a run that this session started is at work.
pub(crate) fn in_flight(project: &Project, session: &SessionId) -> bool {
    let runs = project.store().and_then(|store| store.open_runs_of(session)).unwrap_or_default();
    runs.iter().any(|id| {
        is_supervised(project, id) && machine(project, id).is_ok_and(|machine| machine.state() == RunState::Running)
    })
}

pub(super) fn config_changed(id: &RunId) -> Error {
    Code::RunConfigChanged.error(format!(
        "The config is not the one that {id} started under. Put it back and resume. A person can accept the new one with \
         `agent-ops run resume {id} --accept-config`."
    ))
}

/// The worktree of the unit with this key.
pub(super) fn worktree_name(id: &RunId, key: &str) -> WorktreeName {
    if key.is_empty() { id.as_str().into() } else { format!("{id}-{key}").into() }
}

/// The session that owns that worktree.
pub(super) fn worker_session(id: &RunId, key: &str) -> SessionId {
    if key.is_empty() { id.as_str().into() } else { format!("{id}/{key}").into() }
}
