//! Which step comes next. It is pure: the driver tells it what ended, and it reads no clock.
//!
//! Jobs are prepared one at a time and in order, and up to `width` of them run at once. A job that meets a transient
//! failure is run once more, alone, after all the others.

/// Where one job stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JobStage {
    Waiting,
    Preparing,
    Queued,
    Running,
    /// It met a transient failure, and gets one more try.
    Deferred,
    Retrying,
    Done,
    Aborted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum JobStep {
    Prepare(usize),
    Run(usize),
}

impl JobStep {
    pub(super) fn job(self) -> usize {
        let (Self::Prepare(job) | Self::Run(job)) = self;
        job
    }
}

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepEnd {
    /// The job is prepared, and may run.
    Ready,
    Final,
    Transient,
}

pub(super) struct JobQueue {
    pub stages: Vec<JobStage>,
    width: usize,
}

impl JobQueue {
    pub(super) fn new(jobs: usize, width: usize) -> Self {
        Self { stages: vec![JobStage::Waiting; jobs], width }
    }

    fn count(&self, stages: &[JobStage]) -> usize {
        self.stages.iter().filter(|stage| stages.contains(stage)).count()
    }

    pub(super) fn in_flight(&self) -> usize {
        self.count(&[JobStage::Preparing, JobStage::Running, JobStage::Retrying])
    }

    /// Starts a step, if one may start now.
    pub(super) fn next(&mut self) -> Option<JobStep> {
        use JobStage::{Deferred, Preparing, Queued, Retrying, Running, Waiting};
        if self.count(&[Running]) < self.width
            && let Some(job) = self.advance_first(Queued, Running)
        {
            return Some(JobStep::Run(job));
        }
        if self.count(&[Preparing]) == 0
            && let Some(job) = self.advance_first(Waiting, Preparing)
        {
            return Some(JobStep::Prepare(job));
        }
        if self.count(&[Waiting, Preparing, Queued, Running, Retrying]) == 0 {
            return self.advance_first(Deferred, Retrying).map(JobStep::Run);
        }
        None
    }

    fn advance_first(&mut self, from: JobStage, to: JobStage) -> Option<usize> {
        let job = self.stages.iter().position(|stage| *stage == from)?;
        self.stages[job] = to;
        Some(job)
    }

    pub(super) fn ended(&mut self, job: usize, end: StepEnd) {
        self.stages[job] = match (self.stages[job], end) {
            (JobStage::Aborted, _) => JobStage::Aborted,
            (JobStage::Preparing, StepEnd::Ready) => JobStage::Queued,
            (JobStage::Running, StepEnd::Transient) => {
                // The service is struggling, and more at once would make that worse.
                self.width = 1;
                JobStage::Deferred
            }
            _ => JobStage::Done,
        };
    }

    pub(super) fn abort(&mut self) {
        for stage in self.stages.iter_mut().filter(|stage| **stage != JobStage::Done) {
            *stage = JobStage::Aborted;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Whether a job's preparation passes, and whether each of its runs is transient.
    type Job = (bool, bool, bool);

    fn running(flying: &[JobStep]) -> usize {
        flying.iter().filter(|step| matches!(step, JobStep::Run(_))).count()
    }

    /// Plays a batch. `choices` picks which step in flight ends next, and `abort_at` is when to stop it.
    fn play(jobs: &[Job], width: usize, choices: &[usize], abort_at: usize) -> Result<(), TestCaseError> {
        let mut queue = JobQueue::new(jobs.len(), width);
        let mut flying = Vec::new();
        let mut prepared = 0;
        let mut runs = vec![0; jobs.len()];
        let mut troubled = false;
        let mut ready = Vec::new();
        let mut finished = vec![false; jobs.len()];
        for (turn, choice) in choices.iter().enumerate() {
            if turn == abort_at {
                queue.abort();
            }
            let allowed = if troubled { 1 } else { width };
            while let Some(step) = queue.next() {
                prop_assert!(turn < abort_at, "a step started after the abort");
                match step {
                    JobStep::Prepare(job) => {
                        prop_assert_eq!((job, flying.len()), (prepared, running(&flying)), "one at a time, in order");
                        prepared += 1;
                    }
                    JobStep::Run(job) if runs[job] == 0 => {
                        prop_assert_eq!(ready.remove(0), job);
                        prop_assert!(running(&flying) < allowed);
                    }
                    JobStep::Run(_) => prop_assert!(flying.is_empty() && ready.is_empty() && prepared == jobs.len()),
                }
                if let JobStep::Run(job) = step {
                    runs[job] += 1;
                }
                flying.push(step);
            }
            if turn < abort_at {
                // Nothing waits that could start.
                prop_assert!(ready.is_empty() || running(&flying) >= allowed);
                prop_assert!(prepared == jobs.len() || flying.len() > running(&flying));
            }
            if flying.is_empty() {
                break;
            }
            let (job, end) = match flying.remove(choice % flying.len()) {
                JobStep::Prepare(job) => (job, if jobs[job].0 { StepEnd::Ready } else { StepEnd::Final }),
                JobStep::Run(job) => {
                    (job, if [jobs[job].1, jobs[job].2][runs[job] - 1] { StepEnd::Transient } else { StepEnd::Final })
                }
            };
            ready.extend((end == StepEnd::Ready).then_some(job));
            troubled |= end == StepEnd::Transient;
            finished[job] = turn < abort_at && (end == StepEnd::Final || runs[job] == 2);
            queue.ended(job, end);
        }
        for (job, &(passes, transient, _)) in jobs.iter().enumerate() {
            prop_assert_eq!(queue.stages[job], if finished[job] { JobStage::Done } else { JobStage::Aborted });
            let due = usize::from(passes) + usize::from(passes && transient);
            prop_assert!(runs[job] == due || (!finished[job] && runs[job] <= due));
        }
        Ok(())
    }

    #[test]
    fn every_order_of_events_keeps_the_rules() {
        let job = (prop::bool::weighted(0.8), prop::bool::weighted(0.25), any::<bool>());
        let batch =
            (prop::collection::vec(job, 0..12), 1..5_usize, prop::collection::vec(0..60_usize, 40), 0..80_usize);
        crate::seeded::check(4000, batch, |(jobs, width, choices, abort_at)| play(&jobs, width, &choices, abort_at));
    }
}
