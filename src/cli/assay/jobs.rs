//! `assay create-jobs`, `finalize` and `jobs`.

use std::path::PathBuf;

use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Printed, json_input, partition};
use crate::assay::jobs::{self, DEFAULT_BATCH_SIZE, Packing, Wanted};
use crate::assay::{Base, finalize};
use crate::error::{Result, bail};
use crate::store::assay::{Grouping, Provenance, Status};

pub(super) fn packing(grouping: Grouping, batch_size: Option<usize>) -> Result<Packing> {
    match (grouping, batch_size) {
        (Grouping::Note, Some(_)) => bail!(Usage, "`--batch-size` goes with `--grouping criterion` only."),
        (_, Some(0)) => bail!(Usage, "`--batch-size` is a number of notes. Give at least 1."),
        _ => Ok(Packing { grouping, batch_size: batch_size.unwrap_or(DEFAULT_BATCH_SIZE) }),
    }
}

#[derive(Args)]
pub(super) struct Create {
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

impl Create {
    pub(super) fn run(self, base: &Base) -> Result<Printed> {
        #[derive(Deserialize)]
        struct Selection {
            model_partition: Option<String>,
            targets: Vec<Wanted>,
        }
        let packing = packing(self.grouping, self.batch_size)?;
        let Selection { model_partition, targets } = json_input(&self.input, "what `assay select --json` printed")?;
        let partition =
            match (partition(base, model_partition.as_ref())?, partition(base, self.model_partition.as_ref())?) {
                (Some(own), Some(flag)) if own != flag => bail!(
                    AssayInvalid,
                    "The selection is for `{own}`, not `{flag}`. Select again, or drop `--model-partition`."
                ),
                (Some(partition), _) | (_, Some(partition)) => partition,
                (None, None) => bail!(AssayInvalid, "The selection has no model partition. Give `--model-partition`."),
            };
        let (drafts, skipped) = jobs::draft(base, targets, &partition, packing)?;
        let created = jobs::create(base, &base.store()?, &drafts, self.grouping, false)?;
        Ok(Printed::line(&json!({
            "input_mode": "selector",
            "model_partition": partition,
            "grouping": self.grouping,
            "created_count": created.len(),
            "skipped_count": skipped.len(),
            "jobs": created.iter().map(|job| jobs::describe(base, job, false)).collect::<Vec<_>>(),
            "skipped_pairs": skipped,
        })))
    }
}

fn not_blank(word: &str) -> std::result::Result<String, &'static str> {
    Some(word.trim().to_owned()).filter(|word| !word.is_empty()).ok_or("it is blank")
}

#[derive(Args)]
pub(super) struct Finalize {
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

impl Finalize {
    pub(super) fn run(self, base: &Base) -> Result<Printed> {
        let provenance =
            Provenance { runner: self.runner, model: self.model, effort: self.effort, telemetry: self.telemetry_json };
        let finalized = finalize::finalize(base, &base.store()?, self.review_job_id, provenance)?;
        Ok(Printed::line(&finalized.reply(self.review_job_id)).failing(finalized.fault().is_some()))
    }
}

#[derive(Args)]
pub(super) struct List {
    /// Only the jobs in this state
    #[arg(long)]
    status: Option<Status>,
    /// Only the jobs of this set of models
    #[arg(long, value_name = "PARTITION")]
    model_partition: Option<String>,
}

impl List {
    pub(super) fn run(self, base: &Base, json: bool) -> Result<Printed> {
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
        let partition = partition(base, self.model_partition.as_ref())?;
        let found = base.store()?.jobs(self.status)?;
        let found = found.iter().filter(|job| partition.as_ref().is_none_or(|wanted| job.partition == *wanted));
        let described: Vec<_> = found.map(|job| jobs::describe(base, job, true)).collect();
        if json {
            let filters = json!({"status": self.status, "model_partition": partition});
            return Ok(Printed::line(&json!({"filters": filters, "count": described.len(), "jobs": described})));
        }
        let cell = |value: &Value| match value {
            Value::String(text) => text.replace(['\t', '\n'], " "),
            Value::Null => String::new(),
            number => number.to_string(),
        };
        let header = COLUMNS.join("\t").replace("pair_count", "pairs");
        Ok(Printed::text(
            described.iter().fold(header, |all, job| all + "\n" + &COLUMNS.map(|column| cell(&job[column])).join("\t")),
        ))
    }
}
