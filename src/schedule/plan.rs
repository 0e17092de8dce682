//! Which step comes next. It is pure: the driver tells it what ended, and it reads no clock.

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
pub(super) enum Step {
    Prepare(usize),
    Run(usize),
}

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepEnd {
    /// The job is prepared, and may run.
    Ready,
    Final,
    Transient,
}

pub(super) struct Plan {
    pub stages: Vec<JobStage>,
    width: usize,
}

impl Plan {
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
    pub(super) fn next(&mut self) -> Option<Step> {
        use JobStage::{Deferred, Preparing, Queued, Retrying, Running, Waiting};
        let moves = [
            (Queued, Running, self.count(&[Running]) < self.width),
            (Waiting, Preparing, self.count(&[Preparing]) == 0),
            (Deferred, Retrying, self.count(&[Waiting, Preparing, Queued, Running, Retrying]) == 0),
        ];
        let (job, to) = moves.into_iter().find_map(|(from, to, allowed)| {
            self.stages.iter().position(|stage| allowed && *stage == from).map(|job| (job, to))
        })?;
        self.stages[job] = to;
        Some(if to == Preparing { Step::Prepare(job) } else { Step::Run(job) })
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
        self.stages.iter_mut().filter(|stage| **stage != JobStage::Done).for_each(|stage| *stage = JobStage::Aborted);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Whether a job's preparation passes, and whether each of its runs is transient.
    type Job = (bool, bool, bool);

    /// Plays a batch. `choices` picks which step in flight ends next, and `abort_at` is when to stop it.
    fn play(jobs: &[Job], width: usize, choices: &[usize], abort_at: usize) -> Result<(), TestCaseError> {
        let (mut plan, mut flying) = (Plan::new(jobs.len(), width), Vec::new());
        let (mut prepared, mut runs, mut troubled) = (0, vec![0; jobs.len()], false);
        let (mut ready, mut finished) = (Vec::new(), vec![false; jobs.len()]);
        for (turn, choice) in choices.iter().enumerate() {
            if turn == abort_at {
                plan.abort();
            }
            let allowed = if troubled { 1 } else { width };
            let running = |flying: &[Step]| flying.iter().filter(|step| matches!(step, Step::Run(_))).count();
            while let Some(step) = plan.next() {
                prop_assert!(turn < abort_at, "a step started after the abort");
                match step {
                    Step::Prepare(job) => {
                        prop_assert_eq!((job, flying.len()), (prepared, running(&flying)), "one at a time, in order");
                        prepared += 1;
                    }
                    Step::Run(job) if runs[job] == 0 => {
                        prop_assert_eq!(ready.remove(0), job);
                        prop_assert!(running(&flying) < allowed);
                    }
                    Step::Run(_) => prop_assert!(flying.is_empty() && ready.is_empty() && prepared == jobs.len()),
                }
                if let Step::Run(job) = step {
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
                Step::Prepare(job) => (job, if jobs[job].0 { StepEnd::Ready } else { StepEnd::Final }),
                Step::Run(job) => {
                    (job, if [jobs[job].1, jobs[job].2][runs[job] - 1] { StepEnd::Transient } else { StepEnd::Final })
                }
            };
            ready.extend((end == StepEnd::Ready).then_some(job));
            troubled |= end == StepEnd::Transient;
            finished[job] = turn < abort_at && (end == StepEnd::Final || runs[job] == 2);
            plan.ended(job, end);
        }
        for (job, &(passes, transient, _)) in jobs.iter().enumerate() {
            prop_assert_eq!(plan.stages[job], if finished[job] { JobStage::Done } else { JobStage::Aborted });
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
