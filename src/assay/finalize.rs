//! Records a job's results, all or nothing.
//!
//! The check that the job is still queued and every write share one lock on the store. A process that is killed before
//! the commit leaves only result files, which a retry replaces. A job whose baselines have moved since it was made
//! fails, so a slow worker never overwrites a newer review.

use serde_json::{Value, json};

use super::output::{self, ExpectedPair, ResultBlock};
use super::paths::{self, MANIFEST_FILE};
use super::{KnowledgeBase, job_json, jobs, result_file};
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::model::{AssayJob, JobProvenance, JobStatus, PairBaseline};
use crate::project::JOB_OUTPUT_FILE;
use crate::store::{self, Store};
use crate::text::secrets;

const MAX_OUTPUT_BYTES: u64 = 256 * fs::MIB;
const MAX_REASON_BYTES: usize = 64 * 1024;

pub(crate) enum Finalized {
    /// Nothing changed, for this reason.
    Refused(String),
    /// The job has completed or failed.
    Ended {
        job: Box<AssayJob>,
        /// What could not be tidied up.
        warnings: Vec<String>,
    },
}

impl Finalized {
    /// Why the job did not complete.
    pub(crate) fn fault(&self) -> Option<&str> {
        match self {
            Self::Refused(reason) => Some(reason),
            Self::Ended { job, .. } => job.failure_reason.as_deref(),
        }
    }

    pub(crate) fn to_json(&self, id: i64) -> Value {
        let Self::Ended { job, warnings } = self else {
            return json!({"completed": false, "state_changed": false, "review_job_id": id, "reason": self.fault()});
        };
        let completed = job.status == JobStatus::Completed;
        let mut fields = json!({
            "completed": completed,
            "state_changed": true,
            "review_job_id": id,
            "completed_pair_count": if completed { job.pairs.len() } else { 0 },
            "failure_reason": job.failure_reason,
            "job": {"review_job_id": id, "status": job.status},
        });
        if !warnings.is_empty() {
            fields["warnings"] = json!(warnings);
        }
        fields
    }
}

pub(crate) fn finalize(kb: &KnowledgeBase, store: &Store, id: i64, provenance: JobProvenance) -> Result<Finalized> {
    let mut emptied_jobs = Vec::new();
    let mut finalized = store.transaction(|| {
        let Some(mut job) = store.assay_job(id)? else {
            return Ok(Finalized::Refused(format!("review job not found: {id}")));
        };
        if let Some(reason) = reason_to_refuse(kb, &job, &provenance) {
            return Ok(Finalized::Refused(reason));
        }
        let file = paths::in_job(id, JOB_OUTPUT_FILE);
        let Some(output) = fs::read(&kb.main.join(&file), MAX_OUTPUT_BYTES)? else {
            return Ok(Finalized::Refused(format!("job output file not found: {}", kb.shown(&file))));
        };
        job.provenance = provenance;
        match (parse_output(&job, &output), moved_baseline(store, &job)?) {
            (Ok(blocks), None) => emptied_jobs = complete(kb, store, &mut job, &blocks)?,
            (Err(reason), _) | (_, Some(reason)) => job.fail(secrets::excerpt(&reason, MAX_REASON_BYTES), store::now()),
        }
        store.update_assay_job(&job)?;
        Ok(Finalized::Ended { job: job.into(), warnings: Vec::new() })
    })?;
    if let Finalized::Ended { job, warnings } = &mut finalized {
        if let Err(error) = refresh_manifest(kb, job) {
            warnings.push(error.message);
        }
        warnings.extend(jobs::remove_folders(kb, &emptied_jobs));
    }
    Ok(finalized)
}

/// Fails a queued job that has no use any more.
pub(super) fn abandon(kb: &KnowledgeBase, store: &Store, id: i64, reason: &str) -> Result<()> {
    store.transaction(|| {
        let Some(mut job) = store.assay_job(id)?.filter(|job| job.status == JobStatus::Queued) else { return Ok(()) };
        job.fail(reason.to_owned(), store::now());
        // The manifest is only for inspection.
        let _ = refresh_manifest(kb, &job);
        store.update_assay_job(&job)
    })
}

fn reason_to_refuse(kb: &KnowledgeBase, job: &AssayJob, provenance: &JobProvenance) -> Option<String> {
    if job.status != JobStatus::Queued {
        return Some(format!("review job is not finalizable: {}", job.status.as_str()));
    }
    let supplied = kb.partitions.of(provenance.model.as_ref()?, provenance.effort.as_deref());
    (supplied != job.partition).then(|| {
        format!("review job model_partition '{}' does not match supplied partition '{supplied}'", job.partition)
    })
}

fn parse_output(job: &AssayJob, bytes: &[u8]) -> std::result::Result<Vec<ResultBlock>, String> {
    let expected = job
        .pairs
        .iter()
        .map(|pair| ExpectedPair { label: output::label(&pair.note_path, &pair.criterion_path), kind: pair.kind });
    output::parse(bytes, &expected.collect::<Vec<_>>())
}

/// Why the job is too late, if something has moved one of its baselines since it was made.
fn moved_baseline(store: &Store, job: &AssayJob) -> Result<Option<String>> {
    for pair in &job.pairs {
        // A revision below 1 says that there is no baseline.
        let change = match (pair.expected_revision, store.assay_revision(&pair.key(&job.partition))?) {
            (expected, current) if expected == current => continue,
            (..=0, 1..) => "baseline already exists".into(),
            (..=0, _) => "baseline generation advanced since queue".into(),
            (_, ..=0) => "expected baseline but none registered".into(),
            (expected, current) => format!("expected {expected}, current {current}"),
        };
        return Ok(Some(format!("stale-baseline-revision: {change}")));
    }
    Ok(None)
}

/// Makes each block its pair's baseline. Returns the earlier jobs that this leaves empty.
fn complete(kb: &KnowledgeBase, store: &Store, job: &mut AssayJob, blocks: &[ResultBlock]) -> Result<Vec<i64>> {
    let now = store::now();
    job.status = JobStatus::Completed;
    job.completed_at = Some(now);
    for (pair, block) in job.pairs.iter_mut().zip(blocks) {
        pair.outcome = block.outcome;
    }
    let mut emptied_jobs = Vec::new();
    for (pair, block) in job.pairs.iter().zip(blocks) {
        let result_path = result_file::write(kb, job, pair, &block.text)?;
        let baseline = PairBaseline {
            key: pair.key(&job.partition),
            outcome: pair.outcome,
            note_hash: pair.note_hash.clone(),
            criterion_hash: pair.criterion_hash.clone(),
            revision: 0,
            pair_id: Some(pair.id),
            result_path: Some(result_path),
            accepted_at: now,
        };
        emptied_jobs.extend(store.put_assay_baseline(&baseline)?);
    }
    Ok(emptied_jobs)
}

fn refresh_manifest(kb: &KnowledgeBase, job: &AssayJob) -> Result<()> {
    fs::write(&kb.job_file(job.id, MANIFEST_FILE), job_json::manifest(kb, job).as_bytes(), Mode::Shared)
}
