//! The whole procedure: select, make jobs, run a fresh read-only worker for each, and finalise.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::finalize::{self, Finalized};
use super::jobs::{self, PROMPT_FILE, Packing, path_in_job};
pub(crate) use super::plan::Plan;
use super::{Base, OUTPUT_FILE};
use crate::agent::{Agent, Answer, OrOutage, Probes, Question, RedactedCopy};
use crate::error::{Code, Error, Result, bail};
use crate::fs::{self, Lock, Mode};
use crate::git::Git;
use crate::model::{Outage, OutageReason, Usage};
use crate::schedule::{self, Halt, JobStage, Jobs, StepEnd};
use crate::snapshot::Snapshots;
use crate::store::assay::{Job, Provenance};
use crate::text::{json, secrets};

/// Beside a job's output: who wrote it. With it, a run that was interrupted can still finalise the job.
const WORKER_FILE: &str = "worker.json";
/// Past this, the cause is one that every job would meet and pay for.
const MAX_FAILURES_IN_A_ROW: usize = 8;
const HOW_TO_ANSWER: &str =
    "\nYou cannot write files here. Give the document as your whole final answer, and it will be saved for you.\n";

/// One run at a time in a repository, or two would pay for the same pairs.
pub(crate) fn take_turn(base: &Base, waiting: impl FnOnce()) -> Result<Lock> {
    Lock::acquire(&base.create_state_dir()?.join("assay-run.lock"), waiting)
}

#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub completed_job_count: usize,
    /// By job: why its pairs stay stale.
    pub failures: BTreeMap<i64, String>,
    pub usage: Usage,
    failures_in_a_row: usize,
}

struct Crew<'a> {
    base: &'a Base,
    jobs: Vec<Job>,
    workers: &'a BTreeMap<String, Agent>,
    snapshot: RedactedCopy,
    probes: Probes,
    /// By partition: an outage that the other jobs would only meet again.
    down: Mutex<HashMap<String, (Outage, usize)>>,
    halt: Halt,
    tally: Mutex<Tally>,
    progress: &'a (dyn Fn(&str) + Sync),
}

/// Also returns what ended it early, if anything did.
pub(crate) fn run(
    base: &Base,
    plan: Plan,
    workers: &BTreeMap<String, Agent>,
    packing: Packing,
    width: usize,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<(Tally, Option<Error>)> {
    let Some(repo) = &base.repo else {
        bail!(
            NotARepository,
            "{} is in no git repository, and workers read a snapshot of one. Run `git init`.",
            base.root.display()
        );
    };
    let (halt, store) = (Halt::default(), base.store()?);
    plan.outdated
        .iter()
        .try_for_each(|&id| finalize::abandon(base, &store, id, "its texts changed before a worker finished it"))?;
    let jobs: Vec<_> =
        plan.resumed.into_iter().chain(jobs::create(base, &store, &plan.drafts, packing.grouping, true)?).collect();
    let snapshots = Snapshots::new(repo, base.create_state_dir()?);
    let snapshot = RedactedCopy::new(&snapshots, &snapshots.take()?, Git::at(&base.root).commit("HEAD")?.as_ref())?;
    let crew = Crew {
        base,
        jobs,
        workers,
        snapshot,
        probes: Probes::default(),
        down: Mutex::default(),
        halt,
        tally: Mutex::default(),
        progress,
    };
    schedule::drive(&crew, crew.jobs.len(), width, &crew.halt);
    Ok((locked(&crew.tally).clone(), crew.halt.check().err()))
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Crew<'_> {
    fn file(&self, job: &Job, name: &str) -> std::path::PathBuf {
        self.base.main.join(path_in_job(job.id, name))
    }

    fn probe(&self, job: &Job, worker: &Agent) -> Result<OrOutage<()>> {
        let probe = || {
            // A second probe tells a passing fault from a lasting one. A third would tell nothing more.
            if let Some((outage, _)) = locked(&self.down)
                .get(&job.partition)
                .filter(|(outage, times)| *times > usize::from(outage.reason.is_transient()))
            {
                return Ok(Err(outage.clone()));
            }
            let reply = worker.probe(&self.halt)?;
            if let Err(outage) = &reply {
                locked(&self.down).entry(job.partition.clone()).or_insert((outage.clone(), 0)).1 += 1;
            }
            Ok(reply)
        };
        self.probes.get(&job.partition, probe)
    }

    /// Saves a worker's answer as the job's output, unless an earlier run did.
    fn obtain_output(&self, job: &Job) -> Result<OrOutage<Provenance>> {
        let earlier =
            fs::read(&self.file(job, WORKER_FILE), fs::MIB)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(provenance) = earlier.filter(|_| self.file(job, OUTPUT_FILE).exists()) {
            return Ok(Ok(provenance));
        }
        let worker = &self.workers[&job.partition];
        let prompt = fs::read_text(&self.file(job, PROMPT_FILE), 256 * fs::MIB)?.unwrap_or_default() + HOW_TO_ANSWER;
        if prompt.len() > worker.prompt_limit() {
            return Ok(Err(worker.outage(
                OutageReason::CapabilityUnavailable,
                &format!("the prompt is past its limit of {} bytes", worker.prompt_limit()),
            )));
        }
        let reply = match self.probe(job, worker)? {
            Ok(()) => worker.ask(&Question { dir: self.snapshot.dir(), prompt: &prompt, schema: None }, &self.halt)?,
            Err(outage) => Err(outage),
        };
        let Answer { text, usage, models, .. } = match reply
            .and_then(|answer| self.snapshot.require_unchanged(worker).map(|()| answer))
        {
            Ok(answer) if OutageReason::for_unusable(&answer.text).is_transient() && !answer.text.contains("===") => {
                return Ok(Err(worker.outage(OutageReason::QuotaExhausted, &answer.text)));
            }
            Ok(answer) => answer,
            Err(outage) => return Ok(Err(outage)),
        };
        locked(&self.tally).usage += usage;
        let model = models
            .iter()
            .find(|model| self.base.partitions.of(model, None) == job.partition)
            .or(models.first())
            .cloned();
        let provenance = Provenance {
            runner: Some(worker.harness.id.into()),
            model,
            effort: None,
            telemetry: Some(json::value(&usage).to_string()),
        };
        fs::write(&self.file(job, WORKER_FILE), json::pretty(&provenance).as_bytes(), Mode::Shared)?;
        fs::write(&self.file(job, OUTPUT_FILE), secrets::redact(&text).as_bytes(), Mode::Shared)
            .map(|()| Ok(provenance))
    }

    /// Returns why it did not complete.
    fn finish(&self, job: &Job, provenance: Provenance) -> Result<Option<String>> {
        let store = self.base.store()?;
        let finalized = finalize::finalize(self.base, &store, job.id, provenance)?;
        // The wrong model's answer must not be taken up by the next run.
        if let Finalized::Refused(reason) = &finalized {
            finalize::abandon(self.base, &store, job.id, reason)?;
            return Ok(Some(format!(
                "{reason}. Give `--model-partition`, or add that model to the partition in the config."
            )));
        }
        Ok(finalized.fault().map(str::to_owned))
    }
}

impl Jobs for Crew<'_> {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn prepare(&self, _: usize) -> Result<StepEnd> {
        Ok(StepEnd::Ready)
    }

    fn run(&self, at: usize) -> Result<StepEnd> {
        let job = &self.jobs[at];
        let (fault, end) = match self.obtain_output(job)? {
            Ok(provenance) => (self.finish(job, provenance)?, StepEnd::Final),
            // The others share the snapshot, so none of their answers could be trusted.
            Err(outage) if outage.reason == OutageReason::SnapshotChanged => {
                return Err(Code::ReviewNotRun.error(for_assays(outage)));
            }
            Err(outage) => (
                Some(for_assays(outage.clone())),
                if outage.reason.is_transient() { StepEnd::Transient } else { StepEnd::Final },
            ),
        };
        let mut tally = locked(&self.tally);
        tally.failures.remove(&job.id);
        tally.failures.extend(fault.clone().map(|fault| (job.id, fault)));
        tally.completed_job_count += usize::from(fault.is_none());
        let Usage { input_tokens, output_tokens } = tally.usage;
        (self.progress)(&format!(
            "[{}/{}] job {} {}; so far {input_tokens} tokens in, {output_tokens} out",
            tally.completed_job_count + tally.failures.len(),
            self.jobs.len(),
            job.id,
            if fault.is_none() { "completed" } else { "did not complete" }
        ));
        tally.failures_in_a_row = if fault.is_some() { tally.failures_in_a_row + 1 } else { 0 };
        if tally.failures_in_a_row >= MAX_FAILURES_IN_A_ROW {
            bail!(
                ReviewNotRun,
                "{MAX_FAILURES_IN_A_ROW} jobs failed in a row, so the rest were not started. Mend the cause, and run it again."
            );
        }
        Ok(end)
    }

    fn show(&self, _: &[JobStage]) {}
}

/// An assay's worker comes from its partition, so advice about `reviewRoles` would not help.
fn for_assays(mut outage: Outage) -> String {
    if outage.fix.contains("`reviewRoles`") {
        outage.fix = "Mend that and try again, or choose another `--target` or `--model-partition`.".into();
    }
    outage.to_string()
}
