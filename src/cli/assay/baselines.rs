//! `assay ack`, `ack-trivial`, `status`, `retire`, `warnings` and `healthcheck`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};

use super::input;
use super::pairs::PairArgs;
use super::printed::{AnswerForm, Printed};
use crate::assay::ack::{self, AckMode, AckedPair};
use crate::assay::freshness::{self, BaselineFreshness, InputStatus};
use crate::assay::select::Diffs;
use crate::assay::warnings::{self, WarningList};
use crate::assay::{KnowledgeBase, job_json};
use crate::cli::terminal;
use crate::error::{Result, bail};
use crate::model::PairKey;
use crate::store;
use crate::text::json;

#[derive(Args)]
pub(super) struct AckArgs {
    /// The path of the note
    note: String,
    /// Criterion ids or paths
    #[arg(value_name = "CRITERION", required = true)]
    criteria: Vec<String>,
    /// The set of models whose reviews count
    #[arg(long, value_name = "PARTITION")]
    model_partition: String,
}

impl AckArgs {
    pub(super) fn run(self, kb: &KnowledgeBase) -> Result<Printed> {
        let partition = kb.partitions.named(&self.model_partition, &terminal::narrate)?;
        let acked = ack::named(kb, &kb.store()?, &self.note, &partition, &self.criteria)?;
        Ok(Printed::text(acked.iter().map(acked_line).collect::<String>()))
    }
}

fn acked_line(pair: &AckedPair) -> String {
    format!("acked: {} {}\n", pair.note_path, pair.criterion_id)
}

fn would_ack_line(pair: &AckedPair) -> String {
    format!("{}:{}\n", pair.note_path, pair.criterion_path)
}

#[derive(Args)]
pub(super) struct AckTrivialArgs {
    #[command(flatten)]
    pairs: PairArgs,
    /// Only list them
    #[arg(long)]
    dry_run: bool,
}

impl AckTrivialArgs {
    pub(super) fn run(self, kb: &KnowledgeBase) -> Result<Printed> {
        let query = self.pairs.explicit_query(kb)?;
        if query.partition.is_none() {
            bail!(Usage, "Baselines belong to a partition. Name it with `--model-partition`.");
        }
        let mode = if self.dry_run { AckMode::DryRun } else { AckMode::Record };
        let acked = ack::trivial(kb, &kb.store()?, &query, mode, &terminal::narrate)?;
        Ok(Printed::text(match acked.len() {
            0 => "No qualifying stale pairs found.".into(),
            count if self.dry_run => {
                format!("{}\nWould ack {count} stale pair(s).", acked.iter().map(would_ack_line).collect::<String>())
            }
            count => format!("{}acked {count} stale pair(s)", acked.iter().map(acked_line).collect::<String>()),
        }))
    }
}

#[derive(Args)]
pub(super) struct FreshnessArgs {
    /// Add a diff for each changed file
    #[arg(long)]
    diff: bool,
    /// Also list the fresh baselines, in JSON
    #[arg(long)]
    all: bool,
    /// Only the baselines of files that are gone
    #[arg(long)]
    missing: bool,
    /// Only the baselines of this set of models
    #[arg(long, value_name = "PARTITION")]
    model_partition: Option<String>,
}

impl FreshnessArgs {
    pub(super) fn run(self, kb: &KnowledgeBase, form: AnswerForm) -> Result<Printed> {
        let partition = input::partition(kb, self.model_partition.as_deref())?;
        let diffs = if self.diff { Diffs::Include } else { Diffs::Omit };
        let mut baselines = freshness::list(kb, &kb.store()?, partition.as_deref(), diffs)?;
        if self.missing {
            baselines.retain(|baseline| baseline.has_input(InputStatus::InputMissing));
        } else if !self.all || form == AnswerForm::Text {
            baselines.retain(BaselineFreshness::is_stale);
        }
        let printed = match form {
            AnswerForm::Json => Printed::pretty(&freshness_json(&baselines)),
            AnswerForm::Text if baselines.is_empty() => Printed::text("fresh"),
            AnswerForm::Text => Printed::text(describe_stale(&baselines)),
        };
        if baselines.iter().any(|baseline| baseline.has_input(InputStatus::VersionError)) {
            return Ok(printed.with_status(2));
        }
        Ok(printed.failing_if(baselines.iter().any(BaselineFreshness::is_stale)))
    }
}

fn freshness_json(baselines: &[BaselineFreshness]) -> Value {
    let is_stale = baselines.iter().any(BaselineFreshness::is_stale);
    let mut report = json!({
        "schema": "commonplace-freshness-status/1",
        "generated_at": job_json::timestamp(store::now()),
        "exit_class": if is_stale { "stale" } else { "fresh" },
        "targets": baselines,
    });
    report.sort_all_objects();
    report
}

fn describe_stale(baselines: &[BaselineFreshness]) -> String {
    let mut text = String::new();
    let mut deleted = BTreeSet::new();
    for BaselineFreshness { target_key: key, changed_inputs, .. } in baselines {
        text += &format!("stale review-pair: {} :: {} ({})\n", key.note_path, key.criterion_path, key.model_partition);
        for input in changed_inputs {
            text += &format!("  {}: {}\n", input.input_role, json::word(&input.status));
            for line in input.diff.as_deref().unwrap_or_default().lines() {
                text += &format!("    {line}\n");
            }
            if input.status == InputStatus::InputMissing {
                deleted.insert(input.artifact_path.clone());
            }
        }
    }
    let heading = "No review can clear the baselines of these deleted files; `agent-ops assay retire` does:";
    text + &terminal::section(heading, &Vec::from_iter(deleted))
}

#[derive(Args)]
pub(super) struct RetireArgs {
    /// JSON with `schema`, `target_kind` and `target_key`, or `-` for stdin
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
}

const RETIRE_EXAMPLE: &str = r#"{"schema": "commonplace-freshness-retire/1", "target_kind": "review-pair", "target_key": {"note_path": …, "criterion_path": …, "model_partition": …}}"#;

#[derive(Deserialize)]
#[serde(expecting = "a request")]
struct RetireRequest {
    schema: String,
    target_kind: String,
    target_key: PairKey,
}

impl RetireArgs {
    pub(super) fn run(self, kb: &KnowledgeBase) -> Result<Printed> {
        let RetireRequest { schema, target_kind, target_key } = input::json(&self.input, RETIRE_EXAMPLE)?;
        if schema != "commonplace-freshness-retire/1" || target_kind != "review-pair" {
            bail!(AssayInvalid, "The input has another `schema` or `target_kind`. Give {RETIRE_EXAMPLE}.");
        }
        let key = PairKey { model_partition: kb.partitions.of(&target_key.model_partition, None), ..target_key };
        let was_there = kb.store()?.retire_assay_baseline(&key)?;
        Ok(Printed::text(if was_there { "retired" } else { "already-absent" }))
    }
}

#[derive(Args)]
pub(super) struct WarningsArgs {
    /// Only these notes
    #[arg(value_name = "NOTE_PATH")]
    notes: Vec<String>,
}

impl WarningsArgs {
    pub(super) fn run(self, kb: &KnowledgeBase, form: AnswerForm) -> Result<Printed> {
        let list = warnings::list(kb, &kb.store()?, &self.notes)?;
        Ok(match form {
            AnswerForm::Json => Printed::pretty(&warnings_json(&list)),
            AnswerForm::Text => Printed::text(describe_warnings(&list)),
        })
    }
}

fn warnings_json(list: &WarningList) -> Vec<Value> {
    let mut items: Vec<_> = list.notes.iter().map(json::value).collect();
    if !list.stale_criteria.is_empty() {
        items.push(json!({"stale_gates": list.stale_criteria}));
    }
    items
}

fn describe_warnings(list: &WarningList) -> String {
    let mut text = String::new();
    if !list.stale_criteria.is_empty() {
        let heading = "Stale gates, which changed or went after their reviews and are left out:";
        text += &format!("{}\n", terminal::section(heading, &list.stale_criteria).trim_start());
    }
    if list.notes.is_empty() {
        text += "No warn findings found.";
    }
    for note in &list.notes {
        text += &format!("{} ({} warn findings)\n", note.note_path, note.warn_count);
        for finding in &note.warns {
            let first_line = finding.text.lines().next().unwrap_or_default();
            text += &format!("  - {}: {first_line:.100}\n", finding.criterion_path);
        }
    }
    text
}

pub(super) fn healthcheck(kb: &KnowledgeBase) -> Result<Printed> {
    let store = kb.store()?;
    store.check()?;
    let fault = if let Some(path) = store.damaged_assay_text()? {
        format!("the snapshot of {path} does not match its hash")
    } else if let Some(baseline) = store.unfounded_assay_baseline()? {
        let PairKey { note_path, criterion_path, .. } = baseline.key;
        format!("the baseline of {note_path} :: {criterion_path} lacks its completed evidence or a snapshot")
    } else {
        return Ok(Printed::text("healthy"));
    };
    bail!(StoreUnavailable, "The store is not healthy: {fault}. Retire that baseline, and review the pair again.")
}
