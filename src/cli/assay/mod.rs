//! `assay` and its subcommands. They print their own documented JSON, and not our envelope.

mod baselines;
mod jobs;
mod run;
mod select;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::common::Common;
use super::{output, terminal};
use crate::assay::Base;
use crate::assay::partition::DESIGNATED;
use crate::error::{Code, Error, Result, bail};
use crate::fs::{self, Mode};
use crate::templates;
use crate::text::{self, json};

#[derive(Args)]
pub(super) struct Assay {
    #[command(subcommand)]
    command: Command,
    /// Use this store in place of the repository's own
    #[arg(long, global = true, value_name = "PATH")]
    db: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Review every stale pair with read-only workers
    Run(run::Options),
    /// Exit with 1 if a pair is stale or has failed; calls no model
    Check(select::Check),
    /// Print the procedure for an agent with subagents of its own
    Guide,
    /// List the (note, criterion) pairs that are stale
    #[command(visible_alias = "review-target-selector")]
    Select(select::Select),
    /// Pack the selected pairs into jobs, each with a prompt
    #[command(visible_alias = "create-review-jobs")]
    CreateJobs(jobs::Create),
    /// Record a job's output, all or nothing
    #[command(visible_alias = "finalize-review-job")]
    Finalize(jobs::Finalize),
    /// List the jobs, oldest first
    #[command(visible_alias = "review-job-list")]
    Jobs(jobs::List),
    /// Accept a note's and some criteria's current text without a new review
    #[command(visible_alias = "ack-review")]
    Ack(baselines::Ack),
    /// Accept the changes to parts of notes that their criteria do not watch
    #[command(visible_alias = "ack-trivial-note-changes")]
    AckTrivial(baselines::AckTrivial),
    /// Check every baseline against the disk
    #[command(visible_alias = "freshness-status")]
    Status(baselines::Status),
    /// Remove the baseline of a file that is gone
    #[command(visible_alias = "freshness-retire")]
    Retire(baselines::Retire),
    /// List the warn findings of current reviews
    #[command(visible_alias = "warn-selector")]
    Warnings(baselines::Warnings),
    /// Print the text of criteria
    #[command(visible_alias = "resolve-criteria")]
    Criteria(select::Criteria),
    /// Verify the store's snapshots and baselines
    #[command(visible_alias = "store-healthcheck")]
    Healthcheck,
    /// Write the baselines and outcomes as a sorted text file
    Export(baselines::Export),
    /// Read an export, or a store of Commonplace
    Import(baselines::Import),
}

/// What a command has for stdout, and its exit status.
struct Printed {
    text: String,
    is_json: bool,
    status: u8,
}

impl Printed {
    fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_json: false, status: 0 }
    }

    fn pretty(data: &impl Serialize) -> Self {
        Self { text: serde_json::to_string_pretty(data).expect("plain data serialises"), is_json: true, status: 0 }
    }

    /// On one line, with sorted keys.
    fn line(data: &impl Serialize) -> Self {
        let mut value = json::value(data);
        value.sort_all_objects();
        Self { text: value.to_string(), is_json: true, status: 0 }
    }

    fn failing(self, fails: bool) -> Self {
        Self { status: fails.into(), ..self }
    }
}

impl Assay {
    pub(super) fn run(mut self, common: &Common) -> ExitCode {
        let mut output = common.output.clone();
        // An export is meant to be committed, so it may go where git sees it.
        if let Command::Export(export) = &mut self.command {
            export.file = export.file.take().or_else(|| output.take());
        }
        let deliver = || {
            let file = output.as_deref().map(output::checked).transpose()?;
            let Printed { text, is_json, status } = self.dispatch(common.json)?;
            match file {
                Some(file) => {
                    fs::write(&file, format!("{}\n", text.trim_end()).as_bytes(), Mode::Exactly(0o600))?;
                    terminal::answer(&format!("The result is in {}", text::quote_path(&file)));
                }
                None if is_json => terminal::answer_json(&text),
                None => terminal::answer(&text),
            }
            Ok(status)
        };
        ExitCode::from(deliver().unwrap_or_else(|error: Error| {
            terminal::narrate(&error.to_string());
            error.code.exit_status()
        }))
    }

    fn dispatch(self, json: bool) -> Result<Printed> {
        let base = &Base::current(self.db.as_deref())?;
        match self.command {
            Command::Run(command) => command.run(base, json),
            Command::Check(command) => command.run(base, json),
            Command::Guide => {
                templates::fill("of the guide", include_str!("../../assay/guide.md"), &json!({"partition": DESIGNATED}))
                    .map(Printed::text)
            }
            Command::Select(command) => command.run(base, json),
            Command::CreateJobs(command) => command.run(base),
            Command::Finalize(command) => command.run(base),
            Command::Jobs(command) => command.run(base, json),
            Command::Ack(command) => command.run(base),
            Command::AckTrivial(command) => command.run(base),
            Command::Status(command) => command.run(base, json),
            Command::Retire(command) => command.run(base),
            Command::Warnings(command) => command.run(base, json),
            Command::Criteria(command) => command.run(base),
            Command::Healthcheck => healthcheck(base),
            Command::Export(command) => command.run(base),
            Command::Import(command) => command.run(base, json),
        }
    }
}

fn healthcheck(base: &Base) -> Result<Printed> {
    let store = base.store()?;
    store.check()?;
    if let Some(fault) = store.assay_fault()? {
        bail!(StoreUnavailable, "The store is not healthy: {fault}. Retire that baseline, and review the pair again.");
    }
    Ok(Printed::text("healthy"))
}

fn partition(base: &Base, name: Option<&String>) -> Result<Option<String>> {
    name.map(|name| base.partitions.named(name, &terminal::narrate)).transpose()
}

/// A file's bytes, or those of stdin for `-`.
fn input(file: &Path) -> Result<Vec<u8>> {
    const LIMIT: u64 = 1024 * fs::MIB;
    if file != Path::new("-") {
        return fs::read(file, LIMIT)?.ok_or_else(|| {
            Code::AssayInvalid.error(format!("{} does not exist. Name a file, or `-` for stdin.", file.display()))
        });
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(LIMIT).read_to_end(&mut bytes).map(|_| bytes).map_err(Error::io("read", Path::new("stdin")))
}

/// `what` says what the JSON should have been.
fn json_input<T: serde::de::DeserializeOwned>(file: &Path, what: &str) -> Result<T> {
    let bytes = input(file)?;
    serde_json::from_slice(bytes.strip_prefix(text::BOM.as_bytes()).unwrap_or(&bytes))
        .map_err(|fault| Code::AssayInvalid.error(format!("The input cannot be used: {fault}. Give {what}.")))
}
