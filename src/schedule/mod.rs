//! Runs jobs that each have a serial first step and then a slow one, of which a few may overlap.

mod queue;

use std::panic::{self, AssertUnwindSafe};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use self::queue::{JobQueue, JobStep};
pub(crate) use self::queue::{JobStage, StepEnd};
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
    let mut queue = JobQueue::new(count, width);
    let (sender, ends) = mpsc::channel();
    thread::scope(|scope| {
        while halt.check().is_ok() {
            while let Some(step) = queue.next() {
                check_ground(jobs, halt);
                if halt.check().is_err() {
                    break;
                }
                let sender = sender.clone();
                scope.spawn(move || sender.send((step.job(), take(jobs, step))));
            }
            jobs.show(&queue.stages);
            if queue.in_flight() == 0 || halt.check().is_err() {
                break;
            }
            match ends.recv_timeout(CHECK_EVERY) {
                Ok((job, Ok(end))) => queue.ended(job, end),
                Ok((_, Err(cause))) => halt.set(cause),
                // A first step may stir things up and put them back.
                Err(_) if queue.stages.contains(&JobStage::Preparing) => {}
                Err(_) => check_ground(jobs, halt),
            }
        }
    });
    // What ended well just as the rest was halted still counts.
    for (job, _) in ends.try_iter().filter(|(_, end)| matches!(end, Ok(StepEnd::Final))) {
        queue.ended(job, StepEnd::Final);
    }
    queue.abort();
    jobs.show(&queue.stages);
    queue.stages
}

/// Halts everything if the ground has moved.
fn check_ground(jobs: &impl Jobs, halt: &Halt) {
    if let Err(cause) = halt.check().and_then(|()| jobs.check()) {
        halt.set(cause);
    }
}

fn take(jobs: &impl Jobs, step: JobStep) -> Result<StepEnd> {
    // The driver would wait for ever for a thread that panicked.
    let caught = panic::catch_unwind(AssertUnwindSafe(|| match step {
        JobStep::Prepare(job) => jobs.prepare(job),
        JobStep::Run(job) => jobs.run(job),
    }));
    caught.unwrap_or_else(|_| Err(Code::Internal.error("A job panicked. Please report this.")))
}
