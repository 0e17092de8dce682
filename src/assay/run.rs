//! Carries a plan out: makes its jobs, runs a fresh read-only worker for each, and finalises them.
//!
//! A worker's answer is saved before its job is finalised, so a run that is interrupted never pays for it twice.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::KnowledgeBase;
use super::finalize::{self, Finalized};
use super::jobs::{self, JobOwner};
use super::paths::PROMPT_FILE;
use super::plan::AssayPlan;
use crate::agent::{Agent, Answer, OrOutage, Probes, Question, RedactedCopy};
use crate::error::{Code, Error, Result, bail};
use crate::fs::{self, Lock, Mode};
use crate::git::{Git, Repo};
use crate::model::{AssayJob, JobProvenance, Outage, OutageReason, Usage};
use crate::project::JOB_OUTPUT_FILE;
use crate::schedule::{self, Halt, JobStage, Jobs, StepEnd};
use crate::snapshot::Snapshots;
use crate::text::{json, secrets};

/// Beside a job's output: who wrote it. With it, a run that was interrupted can still finalise the job.
const WORKER_FILE: &str = "worker.json";
/// Past this, the cause is one that every job would meet and pay for.
const MAX_FAILURES_IN_A_ROW: usize = 8;
const HOW_TO_ANSWER: &str =
    "\nYou cannot write files here. Give the document as your whole final answer, and it will be saved for you.\n";

/// One run at a time in a repository, or two would pay for the same pairs.
pub(crate) fn take_turn(kb: &KnowledgeBase, waiting: impl FnOnce()) -> Result<Lock> {
    Lock::acquire(&kb.create_state_dir()?.join("assay-run.lock"), waiting)
}

/// What a run has come to.
#[derive(Default)]
pub(crate) struct AssayTally {
    pub completed_job_count: usize,
    /// By job: why its pairs stay stale.
    pub failures: BTreeMap<i64, String>,
    pub usage: Usage,
    /// What ended the run early, if anything did.
    pub halted_by: Option<Error>,
    failures_in_a_row: usize,
}

impl AssayTally {
    /// A job's second try replaces its first.
    fn count(&mut self, job: i64, fault: Option<String>) {
        if let Some(fault) = fault {
            self.failures.insert(job, fault);
            self.failures_in_a_row += 1;
        } else {
            self.failures.remove(&job);
            self.completed_job_count += 1;
            self.failures_in_a_row = 0;
        }
    }
}

/// `workers` are by partition, and `width` of them run at once.
pub(crate) fn run(
    kb: &KnowledgeBase,
    plan: AssayPlan,
    workers: &BTreeMap<String, Agent>,
    width: usize,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<AssayTally> {
    let Some(repo) = &kb.repo else {
        bail!(
            NotARepository,
            "{} is in no git repository, and workers read a snapshot of one. Run `git init`.",
            kb.root.display()
        );
    };
    let halt = Halt::default();
    let run = AssayRun {
        kb,
        jobs: queue_jobs(kb, plan)?,
        workers,
        copy: copy_for_workers(kb, repo)?,
        probes: Probes::default(),
        failed_probes: Mutex::default(),
        halt,
        tally: Mutex::default(),
        progress,
    };
    schedule::drive(&run, run.jobs.len(), width, &run.halt);
    let tally = std::mem::take(&mut *locked(&run.tally));
    Ok(AssayTally { halted_by: run.halt.check().err(), ..tally })
}

fn queue_jobs(kb: &KnowledgeBase, plan: AssayPlan) -> Result<Vec<AssayJob>> {
    let store = kb.store()?;
    for id in plan.outdated {
        finalize::abandon(kb, &store, id, "its texts changed before a worker finished it")?;
    }
    let mut queued = plan.resumed;
    queued.extend(jobs::create(kb, &store, &plan.drafts, JobOwner::AssayRun)?);
    Ok(queued)
}

fn copy_for_workers(kb: &KnowledgeBase, repo: &Repo) -> Result<RedactedCopy> {
    let snapshots = Snapshots::new(repo, kb.create_state_dir()?);
    let head = Git::at(&kb.root).commit("HEAD")?;
    RedactedCopy::new(&snapshots, &snapshots.take()?, head.as_ref())
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

struct AssayRun<'a> {
    kb: &'a KnowledgeBase,
    jobs: Vec<AssayJob>,
    workers: &'a BTreeMap<String, Agent>,
    /// What all the workers read.
    copy: RedactedCopy,
    probes: Probes,
    /// By partition, oldest first.
    failed_probes: Mutex<HashMap<String, Vec<Outage>>>,
    halt: Halt,
    tally: Mutex<AssayTally>,
    progress: &'a (dyn Fn(&str) + Sync),
}

impl AssayRun<'_> {
    /// Saves a worker's answer as the job's output, unless an earlier run did.
    fn obtain_output(&self, job: &AssayJob) -> Result<OrOutage<JobProvenance>> {
        if let Some(provenance) = self.earlier_output(job)? {
            return Ok(Ok(provenance));
        }
        let worker = &self.workers[&job.partition];
        match self.ask(job, worker)? {
            Ok(answer) => self.save_output(job, worker, &answer).map(Ok),
            Err(outage) => Ok(Err(outage)),
        }
    }

    fn earlier_output(&self, job: &AssayJob) -> Result<Option<JobProvenance>> {
        match fs::read(&self.kb.job_file(job.id, WORKER_FILE), fs::MIB)? {
            Some(bytes) if self.kb.job_file(job.id, JOB_OUTPUT_FILE).exists() => {
                Ok(serde_json::from_slice(&bytes).ok())
            }
            _ => Ok(None),
        }
    }

    fn ask(&self, job: &AssayJob, worker: &Agent) -> Result<OrOutage<Answer>> {
        let prompt = fs::read_text(&self.kb.job_file(job.id, PROMPT_FILE), 256 * fs::MIB)?;
        let prompt = prompt.unwrap_or_default() + HOW_TO_ANSWER;
        if prompt.len() > worker.prompt_limit() {
            let complaint = format!("the prompt is past its limit of {} bytes", worker.prompt_limit());
            return Ok(Err(worker.outage(OutageReason::CapabilityUnavailable, &complaint)));
        }
        if let Err(outage) = self.probes.get(&job.partition, || self.probe(&job.partition, worker))? {
            return Ok(Err(outage));
        }
        let answer = worker.ask(&Question { dir: self.copy.dir(), prompt: &prompt, schema: None }, &self.halt)?;
        Ok(answer.and_then(|answer| self.vet(worker, answer)))
    }

    fn probe(&self, partition: &str, worker: &Agent) -> Result<OrOutage<()>> {
        if let Some(outage) = self.lasting_outage(partition) {
            return Ok(Err(outage));
        }
        let probed = worker.probe(&self.halt)?;
        if let Err(outage) = &probed {
            locked(&self.failed_probes).entry(partition.to_owned()).or_default().push(outage.clone());
        }
        Ok(probed)
    }

    /// A second probe tells a passing fault from a lasting one. A third would tell nothing more.
    fn lasting_outage(&self, partition: &str) -> Option<Outage> {
        match locked(&self.failed_probes).get(partition)?.as_slice() {
            [only] if only.reason.is_transient() => None,
            outages => outages.first().cloned(),
        }
    }

    fn vet(&self, worker: &Agent, answer: Answer) -> OrOutage<Answer> {
        self.copy.require_unchanged(worker)?;
        let has_blocks = answer.text.contains("===");
        if !has_blocks && OutageReason::for_unusable(&answer.text).is_transient() {
            return Err(worker.outage(OutageReason::QuotaExhausted, &answer.text));
        }
        Ok(answer)
    }

    fn save_output(&self, job: &AssayJob, worker: &Agent, answer: &Answer) -> Result<JobProvenance> {
        locked(&self.tally).usage += answer.usage;
        let of_partition = answer.models.iter().find(|model| self.kb.partitions.of(model, None) == job.partition);
        let provenance = JobProvenance {
            runner: Some(worker.harness.id.into()),
            model: of_partition.or(answer.models.first()).cloned(),
            effort: None,
            telemetry: Some(json::value(&answer.usage).to_string()),
        };
        let output = secrets::redact(&answer.text);
        fs::write(&self.kb.job_file(job.id, WORKER_FILE), json::pretty(&provenance).as_bytes(), Mode::Shared)?;
        fs::write(&self.kb.job_file(job.id, JOB_OUTPUT_FILE), output.as_bytes(), Mode::Shared)?;
        Ok(provenance)
    }

    /// Returns why it did not complete.
    fn finalize(&self, job: &AssayJob, provenance: JobProvenance) -> Result<Option<String>> {
        let store = self.kb.store()?;
        match finalize::finalize(self.kb, &store, job.id, provenance)? {
            Finalized::Ended { job, .. } => Ok(job.failure_reason),
            Finalized::Refused(reason) => {
                // The wrong model's answer must not be taken up by the next run.
                finalize::abandon(self.kb, &store, job.id, &reason)?;
                Ok(Some(format!(
                    "{reason}. Give `--model-partition`, or add that model to the partition in the config."
                )))
            }
        }
    }

    /// Counts how a job ended and says so. Too many failures in a row end the run.
    fn report(&self, job: &AssayJob, fault: Option<String>) -> Result<()> {
        let ending = if fault.is_none() { "completed" } else { "did not complete" };
        let mut tally = locked(&self.tally);
        tally.count(job.id, fault);
        let Usage { input_tokens, output_tokens } = tally.usage;
        let ended = tally.completed_job_count + tally.failures.len();
        (self.progress)(&format!(
            "[{ended}/{}] job {} {ending}; so far {input_tokens} tokens in, {output_tokens} out",
            self.jobs.len(),
            job.id
        ));
        if tally.failures_in_a_row >= MAX_FAILURES_IN_A_ROW {
            bail!(
                ReviewNotRun,
                "{MAX_FAILURES_IN_A_ROW} jobs failed in a row, so the rest were not started. Mend the cause, and run it again."
            );
        }
        Ok(())
    }
}

impl Jobs for AssayRun<'_> {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn prepare(&self, _: usize) -> Result<StepEnd> {
        Ok(StepEnd::Ready)
    }

    fn run(&self, at: usize) -> Result<StepEnd> {
        let job = &self.jobs[at];
        match self.obtain_output(job)? {
            Ok(provenance) => {
                self.report(job, self.finalize(job, provenance)?)?;
                Ok(StepEnd::Final)
            }
            // The others share the copy, so none of their answers could be trusted.
            Err(outage) if outage.reason == OutageReason::SnapshotChanged => {
                Err(Code::ReviewNotRun.error(explain(outage)))
            }
            Err(outage) => {
                let end = if outage.reason.is_transient() { StepEnd::Transient } else { StepEnd::Final };
                self.report(job, Some(explain(outage)))?;
                Ok(end)
            }
        }
    }

    fn show(&self, _: &[JobStage]) {}
}

/// An assay's worker comes from its partition, so advice about `reviewRoles` would not help.
fn explain(mut outage: Outage) -> String {
    if outage.reason.is_mended_in_role() {
        outage.fix = "Mend that and try again, or choose another `--target` or `--model-partition`.".into();
    }
    outage.to_string()
}
