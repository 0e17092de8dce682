//! What people do to a run: answer it, stop it and resume it.

use std::time::{Duration, Instant};

use super::start::{launch, require_background, require_no_worker};
use super::{
    Charter, Event, Limits, MARK_VARIABLE, Run, Stage, State, digest, is_supervised, load, lock_name, machine, record,
    skip_archived, without_secrets,
};
use crate::error::{Code, Result, bail};
use crate::fs::Lock;
use crate::model::{RunId, TaskId, TaskStatus};
use crate::outcome::{Outcome, ResultCode};
use crate::process;
use crate::project::Project;
use crate::{session, task, trust};

const MAX_ANSWER_BYTES: usize = 16 * 1024;
/// How long a supervisor has to end its steps and save their work.
const WIND_DOWN: Duration = Duration::from_secs(15);

const GLANCE: Duration = Duration::from_millis(100);
const LAST_LANDING: Duration = Duration::from_mins(5);

fn open(project: &Project, id: &RunId) -> Result<Run> {
    require_no_worker()?;
    let run = load(project, id)?;
    if run.machine.state().is_final() {
        bail!(RunEnded, "{id} has ended. `agent-ops run status {id}` says how; start a new run for more work.");
    }
    Ok(run)
}

/// Answers the oldest open question, or that of one task. Returns the question.
pub(crate) fn respond(
    project: &Project,
    id: &RunId,
    task: Option<&TaskId>,
    answer: &str,
    warn: &dyn Fn(&str),
) -> Result<String> {
    let Run { charter, .. } = open(project, id)?;
    if answer.trim().is_empty() || answer.len() > MAX_ANSWER_BYTES {
        bail!(Usage, "`--answer` takes some words, and at most {MAX_ANSWER_BYTES} bytes.");
    }
    let (question, is_going) = project.store()?.transaction(|| {
        let machine = machine(project, id)?;
        let mut open = machine.open_questions();
        let Some((n, question)) =
            open.find(|(_, asked)| task.is_none() || machine.units[asked.unit].task.as_ref() == task)
        else {
            bail!(RunNoQuestion, "{id} has no such open question. `agent-ops run status {id}` shows what it needs.");
        };
        let is_going = machine.rest.is_none();
        if is_going && !is_supervised(project, id) {
            require_background(project)?;
        }
        record(project, id, Event::Answered(n, without_secrets(answer.trim(), warn)))?;
        Ok((question.text.clone(), is_going))
    })?;
    if is_going && let Some(lock) = take_over(project, id, &charter, GLANCE)? {
        launch(project, id, &charter, lock)?;
    }
    Ok(question)
}

/// Returns once no process of the run is left. Its work stays, and it can be resumed.
pub(crate) fn stop(project: &Project, id: &RunId) -> Result<()> {
    require_no_worker()?;
    let Run { charter, .. } = load(project, id)?;
    record(project, id, Event::Halted(State::Stopped, Code::RunStopped.error("It was stopped on request.")))?;
    if take_over(project, id, &charter, WIND_DOWN)?.is_none() {
        end_processes(project, id, &charter)?;
    }
    Ok(())
}

/// As [`stop`], for good. Its open tasks are archived, and its worktrees are left to people.
pub(crate) fn abandon(project: &Project, id: &RunId) -> Result<()> {
    stop(project, id)?;
    record(project, id, Event::Halted(State::Failed, Code::RunAbandoned.error("It was given up on request.")))?;
    for unit in machine(project, id)?.units.iter().rev() {
        let known = unit.task.as_ref().map(|id| task::get(project, id)).transpose()?;
        known
            .filter(|record| record.status == TaskStatus::Active)
            .map(|record| task::archive(project, record))
            .transpose()?;
    }
    Ok(())
}

/// `adjust` changes its limits. With `accept_config`, a person binds it to the config as it is now.
pub(crate) fn resume(
    project: &Project,
    id: &RunId,
    adjust: impl Fn(Limits) -> Limits,
    accept_config: bool,
) -> Result<()> {
    let Run { mut charter, machine: before, .. } = open(project, id)?;
    trust::require(&project.repo, &project.config, Code::RunRepoUntrusted)?;
    require_background(project)?;
    skip_archived(project, id, &before)?;
    let (event, mut after) = (Event::Resumed(adjust(before.limits)), machine(project, id)?);
    after.apply(event.clone());
    if let Some((_, Outcome { code: ResultCode::Failure(code), message })) = after.rest {
        let next = super::view::way_on(id, ResultCode::Failure(code));
        return Err(code.error(format!("{message}\nTo go on, raise that budget: `{next}`.")));
    }
    if charter.config != digest(&project.config) {
        if !accept_config {
            return Err(super::supervisor::config_changed(id));
        }
        session::require_person()?;
    }
    charter.config = digest(&project.config);
    let (store, started) = (project.store()?, Instant::now());
    while started.elapsed() < WIND_DOWN {
        let lock = take_over(project, id, &charter, GLANCE)?;
        // A supervisor leaves only once the run is at rest, so one that lives and is not told to will see this.
        let is_heard = store.transaction(|| {
            if lock.is_none() && machine(project, id)?.rest.is_some() {
                return Ok(false);
            }
            store.set_run_charter(id, &charter)?;
            record(project, id, event.clone()).map(|()| true)
        })?;
        if is_heard {
            return lock.map_or(Ok(()), |lock| launch(project, id, &charter, lock));
        }
    }
    bail!(RunStopped, "The last supervisor of {id} has not left yet. Run `agent-ops run stop {id}`, then resume.")
}

/// Git is given time to finish writing the user's own files.
fn end_processes(project: &Project, id: &RunId, charter: &Charter) -> Result<()> {
    let (is_landing, started) = (machine(project, id)?.phase() == Stage::Integrating, Instant::now());
    let is_writing =
        || project.repo.common_dir.join("index.lock").exists() && process::any_marked(MARK_VARIABLE, &charter.mark);
    while is_landing && is_writing() && started.elapsed() < LAST_LANDING {
        std::thread::sleep(GLANCE);
    }
    process::end_marked(MARK_VARIABLE, &charter.mark);
    Ok(())
}

/// The supervisor's lock, once whatever the last one left running has been ended. `None` while one lives.
fn take_over(project: &Project, id: &RunId, charter: &Charter, patience: Duration) -> Result<Option<Lock>> {
    let started = Instant::now();
    // Whoever only looks at the lock holds it for an instant too.
    while started.elapsed() < patience {
        if let Some(lock) = project.try_lock(&lock_name(id))? {
            return end_processes(project, id, charter).map(|()| Some(lock));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(None)
}
