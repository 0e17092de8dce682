//! A job in each of its JSON forms.

use serde_json::{Value, json};

use super::KnowledgeBase;
use super::paths::{self, PROMPT_FILE};
use crate::model::{AssayJob, AssayPair, JobStatus};
use crate::project::JOB_OUTPUT_FILE;
use crate::text::json;

/// As in `2026-01-02T03:04:05+00:00`.
pub(crate) fn timestamp(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).unwrap_or_default().strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string()
}

/// The file in its folder, which is for inspection and is never read back.
pub(super) fn manifest(kb: &KnowledgeBase, job: &AssayJob) -> String {
    let pairs: Vec<_> = job.pairs.iter().map(|pair| pair_in_manifest(kb, job, pair)).collect();
    let mut manifest = json!({
        "artifact_schema": "review-job-prompt-v3",
        "review_job_id": job.id,
        "status": job.status,
        "grouping": job.grouping,
        "prompt_path": kb.shown(&paths::in_job(job.id, PROMPT_FILE)),
        "job_output_path": kb.shown(&paths::in_job(job.id, JOB_OUTPUT_FILE)),
        "pairs": pairs,
    });
    manifest.sort_all_objects();
    json::pretty(&manifest)
}

fn pair_in_manifest(kb: &KnowledgeBase, job: &AssayJob, pair: &AssayPair) -> Value {
    let mut fields = json!({
        "review_pair_id": pair.id,
        "note_path": pair.note_path,
        "criterion_path": pair.criterion_path,
        "result_kind": pair.kind,
        "result_path": kb.shown(&paths::result_of(job, pair)),
        "status": if job.status == JobStatus::Queued { "pending" } else { job.status.as_str() },
    });
    if let Some(reason) = &job.failure_reason {
        fields["failure_reason"] = reason.as_str().into();
    }
    fields
}

/// As `create-jobs` prints it.
pub(crate) fn summary(kb: &KnowledgeBase, job: &AssayJob) -> Value {
    let pairs: Vec<_> = job.pairs.iter().map(|pair| pair_in_summary(kb, job, pair)).collect();
    json!({
        "review_job_id": job.id,
        "status": job.status,
        "model_partition": job.partition,
        "grouping": job.grouping,
        "runner": job.provenance.runner,
        "runner_model": job.provenance.model,
        "runner_effort": job.provenance.effort,
        "pair_count": job.pairs.len(),
        "prompt_path": kb.shown(&paths::in_job(job.id, PROMPT_FILE)),
        "job_output_path": kb.shown(&paths::in_job(job.id, JOB_OUTPUT_FILE)),
        "pairs": pairs,
    })
}

fn pair_in_summary(kb: &KnowledgeBase, job: &AssayJob, pair: &AssayPair) -> Value {
    json!({
        "review_pair_id": pair.id,
        "pair_ordinal": pair.ordinal,
        "note_path": pair.note_path,
        "criterion_path": pair.criterion_path,
        "criterion_id": pair.criterion_id,
        "result_kind": pair.kind,
        "outcome": pair.outcome,
        "result_path": kb.shown(&paths::result_of(job, pair)),
    })
}

/// As `jobs` prints it: with its times and its failure.
pub(crate) fn with_history(kb: &KnowledgeBase, job: &AssayJob) -> Value {
    let ended_at = job.completed_at.map(timestamp);
    let mut fields = summary(kb, job);
    fields["created_at"] = json!(timestamp(job.created_at));
    fields["completed_at"] = json!(ended_at);
    fields["failure_reason"] = json!(job.failure_reason);

    let pairs_completed_at = if job.status == JobStatus::Completed { ended_at } else { None };
    for pair in fields["pairs"].as_array_mut().into_iter().flatten() {
        pair["completed_at"] = json!(pairs_completed_at);
    }
    fields
}
