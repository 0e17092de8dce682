//! `assay run`

use std::collections::BTreeMap;

use clap::Args;
use serde_json::{Value, json};

use super::jobs;
use super::pairs::PairArgs;
use super::printed::{AnswerForm, Printed};
use crate::assay::KnowledgeBase;
use crate::assay::partition::DESIGNATED;
use crate::assay::plan::AssayPlan;
use crate::assay::run::{self, AssayTally};
use crate::cli::terminal;
use crate::error::{Result, bail};
use crate::model::Grouping;

#[derive(Args)]
pub(super) struct AssayRunArgs {
    #[command(flatten)]
    pairs: PairArgs,
    /// The harness that runs the workers [default: the partition's]
    #[arg(long, value_name = "ID")]
    target: Option<String>,
    /// How many workers run at once
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=64))]
    width: u8,
    /// One job for each note and bundle, or for each criterion and batch of notes
    #[arg(long, default_value = "note")]
    grouping: Grouping,
    /// Notes in a job, under criterion grouping [default: 5]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Start the workers, which spends tokens
    #[arg(long)]
    yes: bool,
    /// Only give the numbers of pairs, jobs and prompt bytes
    #[arg(long)]
    dry_run: bool,
}

impl AssayRunArgs {
    pub(super) fn run(self, kb: &KnowledgeBase, form: AnswerForm) -> Result<Printed> {
        let packing = jobs::packing(self.grouping, self.batch_size)?;
        let mut query = self.pairs.query_with_defaults(kb)?;
        if query.partition.is_none() {
            query.partition = Some(usual_partition(kb, self.target.as_deref())?.to_owned());
        }
        let will_start = self.yes && !self.dry_run;
        let _turn = if will_start { Some(run::take_turn(kb, say_waiting)?) } else { None };

        let plan = AssayPlan::new(kb, &kb.store()?, &query, packing, &terminal::narrate)?;
        for fault in &plan.skipped {
            terminal::narrate(&format!("Skipped: {fault}."));
        }
        let planned = plan_json(&plan, query.partition.as_deref());
        let cost = describe_cost(&plan);
        if self.dry_run {
            return Ok(match form {
                AnswerForm::Json => Printed::pretty(&planned),
                AnswerForm::Text => Printed::text(cost + "."),
            });
        }

        let workers = plan.workers(kb, self.target.as_deref(), &terminal::narrate)?;
        let job_count = plan.job_count();
        let tally = if job_count == 0 {
            AssayTally::default()
        } else if self.yes {
            terminal::narrate(&format!("Reviewing {cost}."));
            run::run(kb, plan, &workers, self.width.into(), &terminal::narrate)?
        } else {
            bail!(
                ConfirmationRequired,
                "Nothing was started. It would review {cost}, each job in a session of its own. Add `--yes` to start."
            );
        };
        let stale_pair_count = AssayPlan::new(kb, &kb.store()?, &query, packing, &|_| {})?.pair_count;
        Ok(FinishedAssay { planned, job_count, tally, stale_pair_count }.report(form))
    }
}

fn say_waiting() {
    terminal::narrate("Waiting for another assay run.");
}

fn usual_partition<'a>(kb: &'a KnowledgeBase, target: Option<&str>) -> Result<&'a str> {
    let Some(target) = target else { return Ok(DESIGNATED) };
    match kb.partitions.first_for(target) {
        Some(partition) => Ok(partition),
        None => bail!(Usage, "No partition is known for that target. Name its model with `--model-partition`."),
    }
}

fn plan_json(plan: &AssayPlan, partition: Option<&str>) -> Value {
    json!({
        "model_partition": partition,
        "pair_count": plan.pair_count,
        "job_count": plan.job_count(),
        "prompt_bytes": plan.prompt_bytes,
        "skipped": plan.skipped,
    })
}

fn describe_cost(plan: &AssayPlan) -> String {
    let pairs = counted(plan.pair_count, "stale pair");
    let jobs = counted(plan.job_count(), "job");
    format!("{pairs} in {jobs}, with {} bytes of prompts", plan.prompt_bytes)
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

struct FinishedAssay {
    planned: Value,
    job_count: usize,
    tally: AssayTally,
    stale_pair_count: usize,
}

impl FinishedAssay {
    fn report(&self, form: AnswerForm) -> Printed {
        let printed = match form {
            AnswerForm::Json => Printed::pretty(&self.to_json()),
            AnswerForm::Text => Printed::text(self.describe()),
        };
        let Some(cause) = &self.tally.halted_by else { return printed.failing_if(self.stale_pair_count > 0) };
        if !cause.is_signal() {
            terminal::narrate(&cause.to_string());
        }
        printed.with_status(cause.code.exit_status())
    }

    fn to_json(&self) -> Value {
        let AssayTally { completed_job_count, failures, usage, .. } = &self.tally;
        let mut fields = self.planned.clone();
        fields["completed_job_count"] = json!(completed_job_count);
        fields["failures"] =
            failures.iter().map(|(id, reason)| json!({"review_job_id": id, "reason": reason})).collect();
        fields["usage"] = json!({"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens});
        fields["stale_pair_count"] = json!(self.stale_pair_count);
        fields
    }

    fn describe(&self) -> String {
        let AssayTally { completed_job_count, failures, usage, .. } = &self.tally;
        let not_completed = terminal::section("Not completed:", &describe_failures(failures));
        let next = match self.stale_pair_count {
            0 => "Nothing is stale. `agent-ops assay check` lists any failing verdicts.".into(),
            stale => format!("Pairs still stale: {stale}. Run it again to go on; finished jobs are not repeated."),
        };
        format!(
            "Jobs completed: {completed_job_count} of {}, for {} tokens in and {} out.\n{not_completed}{next}",
            self.job_count, usage.input_tokens, usage.output_tokens
        )
    }
}

/// Jobs in a row that failed for the same reason share a line.
fn describe_failures(failures: &BTreeMap<i64, String>) -> Vec<String> {
    let jobs: Vec<_> = failures.keys().collect();
    let mut lines = Vec::new();
    for alike in jobs.chunk_by(|one, next| failures[one] == failures[next]) {
        let ids: Vec<_> = alike.iter().map(ToString::to_string).collect();
        lines.push(format!("job {}: {}", ids.join(", "), failures[alike[0]]));
    }
    lines
}
