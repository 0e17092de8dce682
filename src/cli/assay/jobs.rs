//! `assay create-jobs`, `finalize` and `jobs`.

use std::path::PathBuf;

use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};

use super::input;
use super::printed::{AnswerForm, Printed};
use crate::assay::draft::{self, DEFAULT_BATCH_SIZE, Packing, RequestedPair};
use crate::assay::jobs::{self, JobOwner};
use crate::assay::{KnowledgeBase, finalize, job_json};
use crate::error::{Result, bail};
use crate::model::{Grouping, JobProvenance, JobStatus};

pub(super) fn packing(grouping: Grouping, batch_size: Option<usize>) -> Result<Packing> {
    match (grouping, batch_size) {
        (Grouping::Note, Some(_)) => bail!(Usage, "`--batch-size` goes with `--grouping criterion` only."),
        (_, Some(0)) => bail!(Usage, "`--batch-size` is a number of notes. Give at least 1."),
        _ => Ok(Packing { grouping, batch_size: batch_size.unwrap_or(DEFAULT_BATCH_SIZE) }),
    }
}

#[derive(Args)]
pub(super) struct CreateJobsArgs {
    /// The JSON of `assay select`, or `-` for stdin
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// One job for each note and bundle, or for each criterion and batch of notes
    #[arg(long)]
    grouping: Grouping,
    /// Notes in a job, under criterion grouping [default: 5]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Fills in a selection that has none
    #[arg(long, value_name = "PARTITION")]
    model_partition: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a selection")]
struct GivenSelection {
    model_partition: Option<String>,
    targets: Vec<RequestedPair>,
}

impl CreateJobsArgs {
    pub(super) fn run(self, kb: &KnowledgeBase) -> Result<Printed> {
        let packing = packing(self.grouping, self.batch_size)?;
        let selection: GivenSelection = input::json(&self.input, "what `assay select --json` printed")?;
        let partition = self.partition(kb, &selection)?;
        let drafted = draft::draft(kb, selection.targets, &partition, packing)?;
        let created = jobs::create(kb, &kb.store()?, &drafted.jobs, JobOwner::Caller)?;
        Ok(Printed::line(&json!({
            "input_mode": "selector",
            "model_partition": partition,
            "grouping": self.grouping,
            "created_count": created.len(),
            "skipped_count": drafted.skipped.len(),
            "jobs": created.iter().map(|job| job_json::summary(kb, job)).collect::<Value>(),
            "skipped_pairs": drafted.skipped,
        })))
    }

    fn partition(&self, kb: &KnowledgeBase, selection: &GivenSelection) -> Result<String> {
        let own = input::partition(kb, selection.model_partition.as_deref())?;
        let flag = input::partition(kb, self.model_partition.as_deref())?;
        match (own, flag) {
            (Some(own), Some(flag)) if own != flag => bail!(
                AssayInvalid,
                "The selection is for `{own}`, not `{flag}`. Select again, or drop `--model-partition`."
            ),
            (Some(partition), _) | (_, Some(partition)) => Ok(partition),
            (None, None) => bail!(AssayInvalid, "The selection has no model partition. Give `--model-partition`."),
        }
    }
}

fn not_blank(word: &str) -> std::result::Result<String, &'static str> {
    match word.trim() {
        "" => Err("it is blank"),
        word => Ok(word.to_owned()),
    }
}

#[derive(Args)]
pub(super) struct FinalizeArgs {
    /// As `create-jobs` printed it
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    review_job_id: i64,
    /// What ran the worker
    #[arg(long, value_parser = not_blank)]
    runner: Option<String>,
    /// The worker's exact model, which must be in the job's partition
    #[arg(long, value_parser = not_blank)]
    model: Option<String>,
    /// The worker's reasoning effort
    #[arg(long, requires = "model", value_parser = ["low", "medium", "high", "xhigh"])]
    effort: Option<String>,
    /// Stored as it is
    #[arg(long, value_name = "TEXT")]
    telemetry_json: Option<String>,
}

impl FinalizeArgs {
    pub(super) fn run(self, kb: &KnowledgeBase) -> Result<Printed> {
        let provenance = JobProvenance {
            runner: self.runner,
            model: self.model,
            effort: self.effort,
            telemetry: self.telemetry_json,
        };
        let finalized = finalize::finalize(kb, &kb.store()?, self.review_job_id, provenance)?;
        Ok(Printed::line(&finalized.to_json(self.review_job_id)).failing_if(finalized.fault().is_some()))
    }
}

#[derive(Args)]
pub(super) struct JobsArgs {
    /// Only the jobs in this state
    #[arg(long)]
    status: Option<JobStatus>,
    /// Only the jobs of this set of models
    #[arg(long, value_name = "PARTITION")]
    model_partition: Option<String>,
}

impl JobsArgs {
    pub(super) fn run(self, kb: &KnowledgeBase, form: AnswerForm) -> Result<Printed> {
        let partition = input::partition(kb, self.model_partition.as_deref())?;
        let mut found = kb.store()?.assay_jobs(self.status)?;
        found.retain(|job| partition.as_ref().is_none_or(|wanted| job.partition == *wanted));
        let jobs: Vec<_> = found.iter().map(|job| job_json::with_history(kb, job)).collect();
        if form == AnswerForm::Text {
            return Ok(Printed::text(table(&jobs)));
        }
        let filters = json!({"status": self.status, "model_partition": partition});
        Ok(Printed::line(&json!({"filters": filters, "count": jobs.len(), "jobs": jobs})))
    }
}

fn table(jobs: &[Value]) -> String {
    const COLUMNS: [&str; 9] = [
        "review_job_id",
        "status",
        "model_partition",
        "grouping",
        "runner",
        "pair_count",
        "prompt_path",
        "job_output_path",
        "failure_reason",
    ];
    let mut rows = vec![COLUMNS.join("\t").replace("pair_count", "pairs")];
    rows.extend(jobs.iter().map(|job| COLUMNS.map(|column| cell(&job[column])).join("\t")));
    rows.join("\n")
}

fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => text.replace(['\t', '\n'], " "),
        Value::Null => String::new(),
        number => number.to_string(),
    }
}
