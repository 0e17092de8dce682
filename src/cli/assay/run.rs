//! `assay run`

use clap::Args;
use serde_json::json;

use super::select::Pairs;
use super::{Printed, jobs, terminal};
use crate::assay::Base;
use crate::assay::partition::DESIGNATED;
use crate::assay::run::{self, Plan, Tally};
use crate::error::{Result, bail};
use crate::store::assay::Grouping;

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    pairs: Pairs,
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

impl Options {
    pub(super) fn run(self, base: &Base, json: bool) -> Result<Printed> {
        let (packing, mut query) =
            (jobs::packing(self.grouping, self.batch_size)?, self.pairs.query_of_something(base)?);
        if query.partition.is_none() {
            let Some(usual) = self.target.as_ref().map_or(Some(DESIGNATED), |target| base.partitions.first_for(target))
            else {
                bail!(Usage, "No partition is known for that target. Name its model with `--model-partition`.");
            };
            query.partition = Some(usual.to_owned());
        }
        let starts = self.yes && !self.dry_run;
        let _turn =
            starts.then(|| run::take_turn(base, || terminal::narrate("Waiting for another assay run."))).transpose()?;
        let plan = Plan::new(base, &base.store()?, &query, packing, &terminal::narrate)?;
        plan.skipped.iter().for_each(|fault| terminal::narrate(&format!("Skipped: {fault}.")));
        let (pairs, jobs, bytes) = (plan.pairs, plan.job_count(), plan.prompt_bytes);
        let mut data = json!({"model_partition": query.partition, "pair_count": pairs, "job_count": jobs, "prompt_bytes": bytes, "skipped": plan.skipped});
        let cost =
            format!("{} in {}, with {bytes} bytes of prompts", counted(pairs, "stale pair"), counted(jobs, "job"));
        if self.dry_run {
            return Ok(if json { Printed::pretty(&data) } else { Printed::text(cost + ".") });
        }
        let workers = plan.workers(base, self.target.as_deref(), &terminal::narrate)?;
        if jobs > 0 && !self.yes {
            bail!(
                ConfirmationRequired,
                "Nothing was started. It would review {cost}, each job in a session of its own. Add `--yes` to start."
            );
        }
        let (tally, halted) = if jobs == 0 {
            (Tally::default(), None)
        } else {
            terminal::narrate(&format!("Reviewing {cost}."));
            run::run(base, plan, &workers, packing, self.width.into(), &terminal::narrate)?
        };
        let stale = Plan::new(base, &base.store()?, &query, packing, &|_| {})?.pairs;
        let status = halted.as_ref().map_or((stale > 0).into(), |cause| cause.code.exit_status());
        halted.iter().filter(|cause| !cause.is_signal()).for_each(|cause| terminal::narrate(&cause.to_string()));
        let failures: Vec<_> = tally.failures.iter().collect();
        let ids = |alike: &[(&i64, &String)]| alike.iter().map(|(id, _)| id.to_string()).collect::<Vec<_>>().join(", ");
        let reasons: Vec<_> = failures
            .chunk_by(|one, next| one.1 == next.1)
            .map(|alike| format!("job {}: {}", ids(alike), alike[0].1))
            .collect();
        let next = if stale == 0 {
            "Nothing is stale. `agent-ops assay check` lists any failing verdicts.".into()
        } else {
            format!("Pairs still stale: {stale}. Run it again to go on; finished jobs are not repeated.")
        };
        let text = format!(
            "Jobs completed: {} of {jobs}, for {} tokens in and {} out.\n{}{next}",
            tally.completed_job_count,
            tally.usage.input_tokens,
            tally.usage.output_tokens,
            terminal::section("Not completed:", &reasons)
        );
        data["completed_job_count"] = tally.completed_job_count.into();
        data["failures"] = failures.iter().map(|(id, reason)| json!({"review_job_id": id, "reason": reason})).collect();
        data["usage"] = json!({"input_tokens": tally.usage.input_tokens, "output_tokens": tally.usage.output_tokens});
        data["stale_pair_count"] = stale.into();
        Ok(Printed { status, ..if json { Printed::pretty(&data) } else { Printed::text(text) } })
    }
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
