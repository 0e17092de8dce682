//! The background process: it keeps a thread on each step that is due, and watches their config and their time.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use super::context::RunContext;
use super::machine::{Machine, RunNews, UnitStage, WHOLE};
use super::rest::{Rest, RestCause};
use super::steps::UnitStep;
use super::stored::{self, Charter, MARK_VARIABLE, config_changed, digest, load, lock_name, record, skip_archived};
use super::unfinished_work;
use crate::error::{Code, Result};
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
    let signals = Signals::hold();
    let charter = load(project, id)?.charter;
    let worked = work(project, id, &charter, &signals);
    signals.forget();
    let recorded = worked.or_else(|rest| record(project, id, RunNews::Halted(rest)));
    process::end_marked(MARK_VARIABLE, &charter.mark);
    recorded?;
    unfinished_work::put_away(project, id)
}

/// The error is a cause to rest that is not stored yet.
type OrRest = std::result::Result<(), Rest>;

fn work(project: &Project, id: &RunId, charter: &Charter, signals: &Signals) -> OrRest {
    let context = &RunContext::new(project, id, charter)?;
    let mut clock = Clock::default();
    thread::scope(|scope| {
        let watched = watch(scope, project, context, signals, &mut clock);
        // The cause is stored before the steps are ended for it.
        let recorded = watched.or_else(|rest| record(project, id, RunNews::Halted(rest)));
        signals.raise();
        recorded
    })?;
    record(project, id, RunNews::Worked { ms: clock.unsaved_ms() })?;
    signals.forget();
    conclude_landing(project, context)
}

/// Starts each step that is due, until the run is at rest.
fn watch<'scope>(
    scope: &'scope Scope<'scope, '_>,
    project: &Project,
    context: &'scope RunContext<'_>,
    signals: &Signals,
    clock: &mut Clock,
) -> OrRest {
    let id = context.id;
    let (sender, ends) = mpsc::channel();
    let mut flying = Vec::new();
    loop {
        let machine = stored::machine(project, id)?;
        if machine.rest.is_some() {
            return Ok(());
        }
        signals.check()?;
        if let Some(ms) = clock.due(&machine) {
            record(project, id, RunNews::Worked { ms })?;
            continue;
        }
        // The last landing may itself change the config.
        let is_last_landing = flying.contains(&WHOLE) && machine.units[WHOLE].stage == UnitStage::Integrating;
        if !is_last_landing && require_same_config(project, id, context.charter).is_err() {
            // An editor or a checkout may be replacing the file just now.
            thread::sleep(LOOK_EVERY);
            require_same_config(project, id, context.charter)?;
        }
        skip_archived(project, id, &machine)?;
        for unit in machine.due().filter(|unit| !flying.contains(unit)).collect::<Vec<_>>() {
            let sender = sender.clone();
            let machine = machine.clone();
            flying.push(unit);
            scope.spawn(move || sender.send((unit, take(context, &machine, unit))));
        }
        if let Ok((unit, result)) = ends.recv_timeout(LOOK_EVERY) {
            flying.retain(|&other| other != unit);
            result?;
        }
    }
}

fn take(context: &RunContext<'_>, machine: &Machine, unit: usize) -> OrRest {
    let project = context.project();
    let taken = panic::catch_unwind(AssertUnwindSafe(|| UnitStep::new(context, &project, machine, unit).take()))
        .unwrap_or_else(|_| Err(Code::Internal.error("A step panicked. Please report this.").into()));
    if let Err(Rest { cause: RestCause::Blocked(_), .. }) = taken {
        // A step may be the first to meet trust that was revoked.
        trust::require(&project.repo, &project.config, Code::RunRepoUntrusted)?;
    }
    taken
}

/// A run that was halted just as its target moved has completed all the same.
fn conclude_landing(project: &Project, context: &RunContext<'_>) -> OrRest {
    let machine = stored::machine(project, context.id)?;
    let own = format!("refs/heads/{}", worktree::branch_name(&context.id.as_str().into()));
    let target = format!("refs/heads/{}", context.charter.target);
    let git = Git::at(project.repo.root());
    if machine.units[WHOLE].stage == UnitStage::Integrating && git.is_ancestor(&own, &target).unwrap_or(false) {
        take(context, &machine, WHOLE)?;
    }
    Ok(())
}

fn require_same_config(project: &Project, id: &RunId, charter: &Charter) -> Result<()> {
    let Some(Installation { config, .. }) = Installation::find(project.repo.root())? else {
        return Err(config_changed(id));
    };
    if digest(&config) != charter.config {
        return Err(config_changed(id));
    }
    trust::require(&project.repo, &config, Code::RunRepoUntrusted)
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
        if let Some(last) = self.last.replace(Instant::now())
            && self.was_busy
        {
            self.unsaved += last.elapsed();
        }
        self.was_busy = machine.due().next().is_some();
        let left = Duration::from_millis(machine.limits.time_ms.saturating_sub(machine.worked_ms));
        let interval = if left.is_zero() { SAVE_TIME_EVERY } else { left.min(SAVE_TIME_EVERY) };
        (self.unsaved >= interval).then(|| self.unsaved_ms())
    }
}
