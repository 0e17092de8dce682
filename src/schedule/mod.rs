//! Runs jobs that each have a serial first step and then a slow one, of which a few may overlap.

mod plan;

use std::panic::{self, AssertUnwindSafe};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

pub(crate) use self::plan::{JobStage, StepEnd};
use self::plan::{Plan, Step};
use crate::error::{Code, Error, Result};
use crate::process::Signals;

/// How often the ground is checked while no step starts or ends.
const CHECK_EVERY: Duration = Duration::from_secs(2);

/// Tells work in flight to stop, and why. While one lives, SIGINT and SIGTERM do the same, so that work can tidy up.
pub(crate) struct Halt {
    cause: OnceLock<Error>,
    signals: Signals,
}

impl Default for Halt {
    fn default() -> Self {
        Self { cause: OnceLock::new(), signals: Signals::hold() }
    }
}

impl Halt {
    pub(crate) fn check(&self) -> Result<()> {
        self.signals.check()?;
        self.cause.get().cloned().map_or(Ok(()), Err)
    }

    fn set(&self, cause: Error) {
        // The first cause stands.
        let _ = self.cause.set(cause);
    }
}

/// An error from any of these ends the whole.
pub(crate) trait Jobs: Sync {
    /// Whether the ground on which the jobs stand is as it was.
    fn check(&self) -> Result<()>;
    fn prepare(&self, job: usize) -> Result<StepEnd>;
    fn run(&self, job: usize) -> Result<StepEnd>;
    /// Called whenever a job moves on.
    fn show(&self, stages: &[JobStage]);
}

/// Returns each job's last stage. If any was aborted, `halt` says why.
pub(crate) fn drive(jobs: &impl Jobs, count: usize, width: usize, halt: &Halt) -> Vec<JobStage> {
    let mut plan = Plan::new(count, width);
    let (sender, ends) = mpsc::channel();
    let holds = || halt.check().and_then(|()| jobs.check()).map_err(|cause| halt.set(cause)).is_ok();
    thread::scope(|scope| {
        while halt.check().is_ok() {
            while let Some(step) = plan.next().filter(|_| holds()) {
                let sender = sender.clone();
                scope.spawn(move || sender.send(take(jobs, step)));
            }
            jobs.show(&plan.stages);
            if plan.in_flight() == 0 || halt.check().is_err() {
                break;
            }
            match ends.recv_timeout(CHECK_EVERY) {
                Ok((job, Ok(end))) => plan.ended(job, end),
                Ok((_, Err(cause))) => halt.set(cause),
                // A first step may stir things up and put them back.
                Err(_) => drop(plan.stages.contains(&JobStage::Preparing) || holds()),
            }
        }
    });
    // What ended well just as the rest was halted still counts.
    for (job, _) in ends.try_iter().filter(|(_, end)| matches!(end, Ok(StepEnd::Final))) {
        plan.ended(job, StepEnd::Final);
    }
    plan.abort();
    jobs.show(&plan.stages);
    plan.stages
}

fn take(jobs: &impl Jobs, step: Step) -> (usize, Result<StepEnd>) {
    let (Step::Prepare(job) | Step::Run(job)) = step;
    let work = AssertUnwindSafe(|| if step == Step::Prepare(job) { jobs.prepare(job) } else { jobs.run(job) });
    // The driver would wait for ever for a thread that panicked.
    (
        job,
        panic::catch_unwind(work).unwrap_or_else(|_| Err(Code::Internal.error("A job panicked. Please report this."))),
    )
}
