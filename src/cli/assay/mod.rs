//! `assay` and its subcommands. They print their own documented JSON, and not our envelope.

mod baselines;
mod exchange;
mod input;
mod jobs;
mod pairs;
mod printed;
mod run;
mod select;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};

use self::printed::{AnswerForm, Printed};
use super::common::Common;
use super::{output, terminal};
use crate::assay::{KnowledgeBase, prompt};
use crate::error::Result;

#[derive(Args)]
pub(super) struct AssayArgs {
    #[command(subcommand)]
    command: AssayCommand,
    /// Use this store in place of the repository's own
    #[arg(long, global = true, value_name = "PATH")]
    db: Option<PathBuf>,
}

#[derive(Subcommand)]
enum AssayCommand {
    /// Review every stale pair with read-only workers
    Run(run::AssayRunArgs),
    /// Exit with 1 if a pair is stale or has failed; calls no model
    Check(select::CheckPairsArgs),
    /// Print the procedure for an agent with subagents of its own
    Guide,
    /// List the (note, criterion) pairs that are stale
    #[command(visible_alias = "review-target-selector")]
    Select(select::SelectArgs),
    /// Pack the selected pairs into jobs, each with a prompt
    #[command(visible_alias = "create-review-jobs")]
    CreateJobs(jobs::CreateJobsArgs),
    /// Record a job's output, all or nothing
    #[command(visible_alias = "finalize-review-job")]
    Finalize(jobs::FinalizeArgs),
    /// List the jobs, oldest first
    #[command(visible_alias = "review-job-list")]
    Jobs(jobs::JobsArgs),
    /// Accept a note's and some criteria's current text without a new review
    #[command(visible_alias = "ack-review")]
    Ack(baselines::AckArgs),
    /// Accept the changes to parts of notes that their criteria do not watch
    #[command(visible_alias = "ack-trivial-note-changes")]
    AckTrivial(baselines::AckTrivialArgs),
    /// Check every baseline against the disk
    #[command(visible_alias = "freshness-status")]
    Status(baselines::FreshnessArgs),
    /// Remove the baseline of a file that is gone
    #[command(visible_alias = "freshness-retire")]
    Retire(baselines::RetireArgs),
    /// List the warn findings of current reviews
    #[command(visible_alias = "warn-selector")]
    Warnings(baselines::WarningsArgs),
    /// Print the text of criteria
    #[command(visible_alias = "resolve-criteria")]
    Criteria(select::CriteriaArgs),
    /// Verify the store's snapshots and baselines
    #[command(visible_alias = "store-healthcheck")]
    Healthcheck,
    /// Write the baselines and outcomes as a sorted text file
    Export(exchange::ExportArgs),
    /// Read an export, or a store of Commonplace
    Import(exchange::ImportArgs),
}

impl AssayArgs {
    pub(super) fn run(self, common: &Common) -> ExitCode {
        match self.run_and_print(common) {
            Ok(status) => status.into(),
            Err(error) => {
                terminal::narrate(&error.to_string());
                error.code.exit_status().into()
            }
        }
    }

    /// Returns the exit status.
    fn run_and_print(mut self, common: &Common) -> Result<u8> {
        let mut destination = common.output.clone();
        // An export is meant to be committed, so it may go where git sees it.
        if let AssayCommand::Export(export) = &mut self.command
            && export.file.is_none()
        {
            export.file = destination.take();
        }
        let destination = destination.as_deref().map(output::checked).transpose()?;
        let printed = self.dispatch(if common.json { AnswerForm::Json } else { AnswerForm::Text })?;
        match destination {
            Some(file) => printed.save(&file)?,
            None => printed.print(),
        }
        Ok(printed.status)
    }

    fn dispatch(self, form: AnswerForm) -> Result<Printed> {
        let kb = &KnowledgeBase::current(self.db.as_deref())?;
        match self.command {
            AssayCommand::Run(command) => command.run(kb, form),
            AssayCommand::Check(command) => command.run(kb, form),
            AssayCommand::Guide => prompt::guide().map(Printed::text),
            AssayCommand::Select(command) => command.run(kb, form),
            AssayCommand::CreateJobs(command) => command.run(kb),
            AssayCommand::Finalize(command) => command.run(kb),
            AssayCommand::Jobs(command) => command.run(kb, form),
            AssayCommand::Ack(command) => command.run(kb),
            AssayCommand::AckTrivial(command) => command.run(kb),
            AssayCommand::Status(command) => command.run(kb, form),
            AssayCommand::Retire(command) => command.run(kb),
            AssayCommand::Warnings(command) => command.run(kb, form),
            AssayCommand::Criteria(command) => command.run(kb),
            AssayCommand::Healthcheck => baselines::healthcheck(kb),
            AssayCommand::Export(command) => command.run(kb),
            AssayCommand::Import(command) => command.run(kb, form),
        }
    }
}
