//! What people do to a run: answer it, stop it and resume it.

use std::time::{Duration, Instant};

use super::machine::{Limits, RunNews, UnitStage};
use super::rest::RestCause;
use super::start::{launch, require_background, require_no_worker};
use super::stored::{
    Charter, MARK_VARIABLE, Run, config_changed, digest, is_supervised, load, lock_name, machine, record,
    skip_archived, without_secrets,
};
use crate::error::{Code, Result, bail};
use crate::fs::Lock;
use crate::model::{RunId, TaskId, TaskStatus};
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
        record(project, id, RunNews::Answered(n, without_secrets(answer.trim(), warn)))?;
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
    record(project, id, RunNews::Halted(RestCause::Stopped.because("It was stopped on request.")))?;
    if take_over(project, id, &charter, WIND_DOWN)?.is_none() {
        end_processes(project, id, &charter)?;
    }
    Ok(())
}

/// As [`stop`], for good. Its open tasks are archived, and its worktrees are left to people.
pub(crate) fn abandon(project: &Project, id: &RunId) -> Result<()> {
    stop(project, id)?;
    record(project, id, RunNews::Halted(RestCause::Failed(Code::RunAbandoned).because("It was given up on request.")))?;
    for task in machine(project, id)?.units.iter().rev().filter_map(|unit| unit.task.as_ref()) {
        let record = task::get(project, task)?;
        if record.status == TaskStatus::Active {
            task::archive(project, record)?;
        }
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
    let event = RunNews::Resumed(adjust(before.limits));
    require_budget(project, id, event.clone())?;
    if charter.config != digest(&project.config) {
        if !accept_config {
            return Err(config_changed(id));
        }
        session::require_person()?;
    }
    charter.config = digest(&project.config);
    hand_to_supervisor(project, id, &charter, &event)
}

/// Refuses a resume after which the run would rest again at once.
fn require_budget(project: &Project, id: &RunId, resumed: RunNews) -> Result<()> {
    let mut after = machine(project, id)?;
    after.apply(resumed);
    let Some(rest) = after.rest else { return Ok(()) };
    let Some(code) = rest.cause.failure() else { return Ok(()) };
    let next = rest.cause.resume_command(id).map(|command| format!("\nTo go on, raise that budget: `{command}`."));
    Err(code.error(rest.message + &next.unwrap_or_default()))
}

/// Records an event so that a supervisor sees it: the one that lives, or else a new one.
fn hand_to_supervisor(project: &Project, id: &RunId, charter: &Charter, event: &RunNews) -> Result<()> {
    let store = project.store()?;
    let started = Instant::now();
    while started.elapsed() < WIND_DOWN {
        let lock = take_over(project, id, charter, GLANCE)?;
        // A supervisor leaves only once the run is at rest, so one that lives and is not told to will see this.
        let is_heard = store.transaction(|| {
            if lock.is_none() && machine(project, id)?.rest.is_some() {
                return Ok(false);
            }
            store.set_run_charter(id, charter)?;
            record(project, id, event.clone()).map(|()| true)
        })?;
        if is_heard {
            return lock.map_or(Ok(()), |lock| launch(project, id, charter, lock));
        }
    }
    bail!(RunStopped, "The last supervisor of {id} has not left yet. Run `agent-ops run stop {id}`, then resume.")
}

/// Git is given time to finish writing the user's own files.
fn end_processes(project: &Project, id: &RunId, charter: &Charter) -> Result<()> {
    let is_landing = machine(project, id)?.phase() == UnitStage::Integrating;
    let index_lock = project.repo.common_dir.join("index.lock");
    let started = Instant::now();
    while is_landing
        && index_lock.exists()
        && process::any_marked(MARK_VARIABLE, &charter.mark)
        && started.elapsed() < LAST_LANDING
    {
        std::thread::sleep(GLANCE);
    }
    process::end_marked(MARK_VARIABLE, &charter.mark);
    Ok(())
}

/// The supervisor's lock, once whatever the last one left running has been ended. `None` while one lives.
fn take_over(project: &Project, id: &RunId, charter: &Charter, limit: Duration) -> Result<Option<Lock>> {
    let started = Instant::now();
    // Whoever only looks at the lock holds it for an instant too.
    while started.elapsed() < limit {
        if let Some(lock) = project.try_lock(&lock_name(id))? {
            return end_processes(project, id, charter).map(|()| Some(lock));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(None)
}
