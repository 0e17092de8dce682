//! What people do to a run: answer it, stop it and resume it.

use std::time::{Duration, Instant};

use super::start::{launch, require_background, require_no_worker};
use super::{
    Charter, Event, Limits, MARK_VARIABLE, Run, State, digest, is_supervised, load, lock_name, machine, record,
};
use crate::error::{Code, Result, bail};
use crate::fs::Lock;
use crate::process;
use crate::project::Project;
use crate::store::{RunId, TaskId};
use crate::text::secrets;
use crate::{session, trust};

const MAX_ANSWER_BYTES: usize = 16 * 1024;
/// How long a supervisor has to end its steps and save their work.
const WIND_DOWN: Duration = Duration::from_secs(15);

fn open(project: &Project, id: &RunId) -> Result<Run> {
    require_no_worker()?;
    let run = load(project, id)?;
    if run.machine.state().is_final() {
        bail!(RunEnded, "{id} has ended. `agent-ops run status {id}` says how; start a new run for more work.");
    }
    Ok(run)
}

/// Answers the oldest open question, or that of one task. Returns the question.
pub fn respond(project: &Project, id: &RunId, task: Option<&TaskId>, answer: &str) -> Result<String> {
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
        record(project, id, Event::Answered(n, secrets::redact(answer.trim()).into_owned()))?;
        Ok((question.text.clone(), is_going))
    })?;
    if is_going && let Some(lock) = take_over(project, id, &charter, Duration::from_millis(100))? {
        launch(project, id, &charter, lock)?;
    }
    Ok(question)
}

/// Returns once no process of the run is left. Its work stays, and it can be resumed.
pub fn stop(project: &Project, id: &RunId) -> Result<()> {
    require_no_worker()?;
    let Run { charter, .. } = load(project, id)?;
    record(project, id, Event::Halted(State::Stopped, Code::RunStopped.error("It was stopped on request.")))?;
    if take_over(project, id, &charter, WIND_DOWN)?.is_none() {
        process::end_marked(MARK_VARIABLE, &charter.mark);
    }
    Ok(())
}

/// `adjust` changes its limits. With `accept_config`, a person binds it to the config as it is now.
pub fn resume(project: &Project, id: &RunId, adjust: impl Fn(Limits) -> Limits, accept_config: bool) -> Result<()> {
    let Run { mut charter, machine: before, .. } = open(project, id)?;
    trust::require(&project.repo, &project.config, Code::RunRepoUntrusted)?;
    require_background(project)?;
    let event = Event::Resumed(adjust(before.limits));
    let mut after = before.clone();
    after.apply(event.clone());
    if let Some((_, cause)) = after.rest {
        let next = super::view::way_on(id, cause.code);
        return Err(cause.code.error(format!("{} To go on, raise that budget: `{next}`.", cause.message)));
    }
    if charter.config != digest(&project.config) {
        if !accept_config {
            return Err(super::supervisor::config_changed(id));
        }
        session::require_person()?;
    }
    let patience = if before.rest.is_some() { WIND_DOWN } else { Duration::from_millis(100) };
    let lock = take_over(project, id, &charter, patience)?;
    if lock.is_none() && before.rest.is_some() && machine(project, id)?.rest.is_some() {
        bail!(RunStopped, "The last supervisor of {id} has not left yet. Run `agent-ops run stop {id}`, then resume.");
    }
    charter.config = digest(&project.config);
    project.store()?.set_run_charter(id, &charter)?;
    record(project, id, event)?;
    lock.map_or(Ok(()), |lock| launch(project, id, &charter, lock))
}

/// The supervisor's lock, once whatever the last one left running has been ended. `None` while one lives.
fn take_over(project: &Project, id: &RunId, charter: &Charter, patience: Duration) -> Result<Option<Lock>> {
    let started = Instant::now();
    // Whoever only looks at the lock holds it for an instant too.
    while started.elapsed() < patience {
        if let Some(lock) = project.try_lock(&lock_name(id))? {
            process::end_marked(MARK_VARIABLE, &charter.mark);
            return Ok(Some(lock));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(None)
}
