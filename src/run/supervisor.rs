//! The background process: it keeps a thread on each step that is due, and watches the ground that they stand on.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::crew::Crew;
use super::steps::Step;
use super::{
    Charter, Event, MARK_VARIABLE, Machine, Run, Stage, State, WHOLE, digest, load, lock_name, record, shelf,
    skip_archived,
};
use crate::error::{Code, Error, Result};
use crate::git::Git;
use crate::installation::Installation;
use crate::model::RunId;
use crate::process::{self, Signals};
use crate::project::Project;
use crate::{trust, worktree};

/// How soon an answer, a stop or a changed config is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A crash forgets at most this much of the time worked.
const SAVE_TIME_EVERY: Duration = Duration::from_secs(5);

pub(crate) fn supervise(project: &Project, id: &RunId) -> Result<()> {
    let _lock = process::settle_in_background(&project.lock_file(&lock_name(id)))?;
    let (signals, Run { charter, .. }) = (Signals::hold(), load(project, id)?);
    let outcome = Crew::new(project, id, &charter).and_then(|crew| {
        drive(project, &crew, &signals)?;
        signals.forget();
        conclude_landing(project, &crew)
    });
    signals.forget();
    let recorded = outcome.or_else(|cause| record(project, id, halted_by(cause)));
    process::end_marked(MARK_VARIABLE, &charter.mark);
    recorded.and_then(|()| shelf::put_away(project, id))
}

fn halted_by(cause: Error) -> Event {
    match cause.code {
        _ if cause.is_signal() => {
            Event::Halted(State::Stopped, Code::RunStopped.error("A signal stopped its supervisor."))
        }
        Code::RunWorkLost => Event::Halted(State::Failed, cause),
        Code::TrustRequired => Event::Halted(State::Blocked, Code::RunRepoUntrusted.error(cause.message)),
        _ => Event::Halted(State::Blocked, cause),
    }
}

/// Returns when the run is at rest and no step is in flight.
fn drive(project: &Project, crew: &Crew<'_>, signals: &Signals) -> Result<()> {
    let (id, (sender, ends)) = (crew.id, mpsc::channel());
    let (mut flying, mut clock) = (Vec::new(), Clock::default());
    thread::scope(|scope| {
        let mut watch = || loop {
            let machine = super::machine(project, id)?;
            if machine.rest.is_some() {
                return Ok(());
            }
            signals.check()?;
            if let Some(ms) = clock.due(&machine) {
                record(project, id, Event::Worked { ms })?;
                continue;
            }
            // The last landing may itself change the config.
            if !(flying.contains(&WHOLE) && machine.units[WHOLE].stage == Stage::Integrating) {
                // An editor or a checkout may be replacing the file just now.
                check_ground(project, id, crew.charter).or_else(|_| {
                    thread::sleep(LOOK_EVERY);
                    check_ground(project, id, crew.charter)
                })?;
            }
            skip_archived(project, id, &machine)?;
            for unit in machine.due().filter(|unit| !flying.contains(unit)).collect::<Vec<_>>() {
                let (sender, machine) = (sender.clone(), machine.clone());
                flying.push(unit);
                scope.spawn(move || sender.send((unit, take(crew, &machine, unit))));
            }
            if let Ok((unit, result)) = ends.recv_timeout(LOOK_EVERY) {
                flying.retain(|&other| other != unit);
                result?;
            }
        };
        let outcome = watch();
        // The cause is stored before the steps are ended for it.
        let outcome = outcome.or_else(|cause| record(project, id, halted_by(cause)));
        signals.raise();
        outcome
    })?;
    record(project, id, Event::Worked { ms: clock.unsaved_ms() })
}

fn take(crew: &Crew<'_>, machine: &Machine, unit: usize) -> Result<()> {
    let work = AssertUnwindSafe(|| Step::new(crew, &crew.project(), machine, unit).take());
    panic::catch_unwind(work).unwrap_or_else(|_| Err(Code::Internal.error("A step panicked. Please report this.")))
}

/// A run that was halted just as its target moved has completed all the same.
fn conclude_landing(project: &Project, crew: &Crew<'_>) -> Result<()> {
    let machine = super::machine(project, crew.id)?;
    let [own, target] = [&worktree::branch_name(&crew.id.as_str().into()), &crew.charter.target]
        .map(|name| format!("refs/heads/{name}"));
    let has_moved = || Git::at(project.repo.root()).is_ancestor(&own, &target).unwrap_or(false);
    if machine.units[WHOLE].stage == Stage::Integrating && has_moved() { take(crew, &machine, WHOLE) } else { Ok(()) }
}

fn check_ground(project: &Project, id: &RunId, charter: &Charter) -> Result<()> {
    let Some(Installation { config, .. }) = Installation::find(project.repo.root())? else {
        return Err(config_changed(id));
    };
    if digest(&config) != charter.config {
        return Err(config_changed(id));
    }
    trust::require(&project.repo, &config, Code::RunRepoUntrusted)
}

pub(super) fn config_changed(id: &RunId) -> Error {
    Code::RunConfigChanged.error(format!(
        "The config is not the one that {id} started under. Put it back and resume. A person can accept the new one with \
         `agent-ops run resume {id} --accept-config`."
    ))
}

/// Counts the time in which a step is in flight.
#[derive(Default)]
struct Clock {
    last: Option<Instant>,
    unsaved: Duration,
    was_busy: bool,
}

impl Clock {
    fn unsaved_ms(&mut self) -> u64 {
        std::mem::take(&mut self.unsaved).as_millis().try_into().unwrap_or(u64::MAX)
    }

    /// The time to store now, if any.
    fn due(&mut self, machine: &Machine) -> Option<u64> {
        let passed = self.last.replace(Instant::now()).map(|last| last.elapsed());
        self.unsaved += passed.filter(|_| self.was_busy).unwrap_or_default();
        self.was_busy = machine.due().next().is_some();
        let left = machine.limits.time_ms.checked_sub(machine.worked_ms).filter(|&left| left > 0);
        (self.unsaved >= left.map_or(SAVE_TIME_EVERY, Duration::from_millis).min(SAVE_TIME_EVERY))
            .then(|| self.unsaved_ms())
    }
}
