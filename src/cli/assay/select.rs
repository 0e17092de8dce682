//! `assay select`, `check` and `criteria`.

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::pairs::PairArgs;
use super::printed::{AnswerForm, Printed};
use crate::assay::KnowledgeBase;
use crate::assay::catalog::CriterionCatalog;
use crate::assay::check::{self, CheckedPairs, PairProblem};
use crate::assay::select::{Diffs, PairFilter, PairQuery, SelectedPair, SelectionReason};
use crate::cli::terminal;
use crate::error::{Code, Result, bail};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum SelectMode {
    Stale,
    Requested,
}

#[derive(Args)]
pub(super) struct SelectArgs {
    #[command(flatten)]
    pairs: PairArgs,
    /// `requested` lists every applicable pair, fresh or not
    #[arg(long, default_value = "stale")]
    mode: SelectMode,
    /// Only the pairs that are stale for this reason
    #[arg(long)]
    reason: Option<SelectionReason>,
}

#[derive(Serialize)]
struct PrintedSelection<'a> {
    model_partition: Option<&'a str>,
    targets: &'a [SelectedPair],
}

impl SelectArgs {
    pub(super) fn run(self, kb: &KnowledgeBase, form: AnswerForm) -> Result<Printed> {
        let query = self.pairs.explicit_query(kb)?;
        let filter = pair_filter(self.mode, self.reason, &query)?;
        let diffs = if form == AnswerForm::Json { Diffs::Include } else { Diffs::Omit };
        let targets = &query.select(kb, &kb.store()?, filter, diffs, &terminal::narrate)?;
        Ok(match form {
            AnswerForm::Json => {
                Printed::pretty(&PrintedSelection { model_partition: query.partition.as_deref(), targets })
            }
            AnswerForm::Text => Printed::text(describe_selection(targets)),
        })
    }
}

fn pair_filter(mode: SelectMode, reason: Option<SelectionReason>, query: &PairQuery) -> Result<PairFilter> {
    let has_partition = query.partition.is_some();
    match (mode, reason) {
        (SelectMode::Requested, None) if has_partition => Ok(PairFilter::All),
        (SelectMode::Requested, _) => {
            bail!(Usage, "`--mode requested` needs `--model-partition`, and takes no `--reason`.")
        }
        (SelectMode::Stale, None) => Ok(PairFilter::Stale),
        (SelectMode::Stale, Some(reason)) if has_partition || reason == SelectionReason::MissingBaseline => {
            Ok(PairFilter::StaleFor(reason))
        }
        (SelectMode::Stale, Some(_)) => bail!(Usage, "That `--reason` needs `--model-partition`."),
    }
}

fn describe_selection(selected: &[SelectedPair]) -> String {
    let mut text = String::new();
    for of_note in selected.chunk_by(|one, next| one.note_path == next.note_path) {
        text += &format!("{}\n", of_note[0].note_path);
        for pair in of_note {
            text += &format!("  - {} ({})\n", pair.criterion.path(), pair.reason.as_str());
        }
    }
    text
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum CheckFormat {
    Text,
    Json,
    Sarif,
}

#[derive(Args)]
pub(super) struct CheckPairsArgs {
    #[command(flatten)]
    pairs: PairArgs,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: CheckFormat,
}

impl CheckPairsArgs {
    pub(super) fn run(self, kb: &KnowledgeBase, form: AnswerForm) -> Result<Printed> {
        let store = kb.store()?;
        let checked = check::check(kb, &store, &self.pairs.query_with_defaults(kb)?, &terminal::narrate)?;
        let printed = match self.format {
            CheckFormat::Text if form == AnswerForm::Text => Printed::text(describe_problems(&checked)),
            CheckFormat::Text | CheckFormat::Json => Printed::pretty(&checked),
            CheckFormat::Sarif => Printed::pretty(&checked.sarif()),
        };
        Ok(printed.failing_if(!checked.problems.is_empty()))
    }
}

fn describe_problems(checked: &CheckedPairs) -> String {
    let mut text = String::new();
    for PairProblem { note_path, criterion_id, reason, message, .. } in &checked.problems {
        text += &format!("{note_path}: {criterion_id} ({reason}): {}\n", message.replace('\n', "\n    "));
    }
    let failed = checked.problems.iter().filter(|problem| problem.is_failure()).count();
    let stale = checked.problems.len() - failed;
    text += &format!("Pairs: {}, of which {stale} stale and {failed} failed.", checked.pair_count);
    if stale > 0 {
        text += " `agent-ops assay run --yes` reviews the stale ones.";
    }
    text
}

#[derive(Args)]
pub(super) struct CriteriaArgs {
    /// Criterion ids or bundles
    #[arg(value_name = "REQUEST", required = true)]
    requests: Vec<String>,
}

impl CriteriaArgs {
    pub(super) fn run(self, kb: &KnowledgeBase) -> Result<Printed> {
        let chosen = CriterionCatalog::new(kb).choose(&self.requests);
        let chosen = chosen.map_err(|error| Code::AssayUnresolved.error(error.message))?;
        if chosen.types || chosen.collections {
            bail!(AssayUnresolved, "Bare `type` and `collection` depend on a note. Name one, as in `type/note`.");
        }
        let texts = chosen
            .named
            .iter()
            .map(|criterion| format!("=== criterion: {} ===\n{}\n", criterion.id, criterion.document.body().trim()));
        Ok(Printed::text(texts.collect::<Vec<_>>().join("\n")))
    }
}
