//! `assay select`, `check` and `criteria`, and the flags that choose pairs.

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::{Printed, partition, terminal};
use crate::assay::Base;
use crate::assay::check::{self, Problem};
use crate::assay::criteria::{Catalog, Family};
use crate::assay::scope::Scope;
use crate::assay::select::{Mode, Query, Reason, Target};
use crate::error::{Code, Result, bail};

#[derive(Args)]
pub(super) struct Pairs {
    /// Criterion ids, bundles, `type`, `collection` or `critique`
    #[arg(value_name = "REQUEST")]
    requests: Vec<String>,
    /// Every bundle, with `type` and `collection`
    #[arg(long, conflicts_with = "requests")]
    all_gates: bool,
    /// Files, or folders of notes [default: every file that a chosen criterion applies to]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    note: Vec<String>,
    /// The notes in kb/notes and kb/reference that have `user-verified: true`
    #[arg(long, conflicts_with = "note")]
    user_verified: bool,
    /// The set of models whose reviews count
    #[arg(long, value_name = "PARTITION")]
    model_partition: Option<String>,
}

impl Pairs {
    /// With no request it is every gate, and with no scope every file.
    pub(super) fn query(self, base: &Base) -> Result<Query> {
        let scope = match (self.note, self.user_verified) {
            (_, true) => Scope::UserVerified,
            (paths, _) if paths.is_empty() => Scope::Everything,
            (paths, _) => Scope::Paths(paths),
        };
        let requests = Some(self.requests).filter(|requests| !requests.is_empty());
        Ok(Query { requests, scope, partition: partition(base, self.model_partition.as_ref())? })
    }

    /// As Commonplace has it: the criteria must be named, and so must the notes, unless a criterion names its own files.
    pub(super) fn explicit_query(self, base: &Base) -> Result<Query> {
        if self.requests.is_empty() && !self.all_gates {
            bail!(Usage, "No criterion is chosen. Name some, or give `--all-gates`.");
        }
        let query = self.query(base)?;
        let names_files = || {
            query
                .chosen(&mut Catalog::new(base))
                .map(|chosen| chosen.named.iter().any(|each| matches!(each.family, Family::Source(..))))
        };
        if matches!(query.scope, Scope::Everything) && !names_files()? {
            bail!(
                Usage,
                "No chosen criterion has `applies_to`. Name the notes with `--note PATH...` or `--user-verified`."
            );
        }
        Ok(query)
    }

    /// As [`Self::query`]. A check of nothing must not pass for a check.
    pub(super) fn query_of_something(self, base: &Base) -> Result<Query> {
        let query = self.query(base)?;
        if query.requests.is_none()
            && !crate::assay::criteria::exist(&base.root)
            && matches!(query.scope, Scope::Everything)
        {
            bail!(
                AssayInvalid,
                "This repository has no criteria. Write one in {}/LENS/NAME.md.",
                crate::assay::criteria::SOURCE_CATALOG
            );
        }
        Ok(query)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Wanted {
    Stale,
    Requested,
}

#[derive(Args)]
pub(super) struct Select {
    #[command(flatten)]
    pairs: Pairs,
    /// `requested` lists every applicable pair, fresh or not
    #[arg(long, default_value = "stale")]
    mode: Wanted,
    /// Only the pairs that are stale for this reason
    #[arg(long)]
    reason: Option<Reason>,
}

impl Select {
    pub(super) fn run(self, base: &Base, json: bool) -> Result<Printed> {
        #[derive(Serialize)]
        struct Selection<'a> {
            model_partition: Option<&'a str>,
            targets: &'a [Target],
        }
        let query = self.pairs.explicit_query(base)?;
        let mode = match (self.mode, self.reason, &query.partition) {
            (Wanted::Requested, None, Some(_)) => Mode::Requested,
            (Wanted::Requested, ..) => {
                bail!(Usage, "`--mode requested` needs `--model-partition`, and takes no `--reason`.")
            }
            (_, Some(Reason::CriterionChanged | Reason::NoteChanged), None) => {
                bail!(Usage, "That `--reason` needs `--model-partition`.")
            }
            (Wanted::Stale, reason, _) => Mode::Stale(reason),
        };
        let targets = query.select(base, &base.store()?, mode, json, &terminal::narrate)?;
        if json {
            return Ok(Printed::pretty(&Selection { model_partition: query.partition.as_deref(), targets: &targets }));
        }
        let mut text = String::new();
        for of_note in targets.chunk_by(|one, next| one.note_path == next.note_path) {
            text.extend([&*of_note[0].note_path, "\n"]);
            text.extend(
                of_note
                    .iter()
                    .flat_map(|target| ["  - ", &target.criterion.document.path, " (", target.reason.as_str(), ")\n"]),
            );
        }
        Ok(Printed::text(text))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(Args)]
pub(super) struct Check {
    #[command(flatten)]
    pairs: Pairs,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Check {
    pub(super) fn run(self, base: &Base, json: bool) -> Result<Printed> {
        let checked = check::check(base, &base.store()?, &self.pairs.query_of_something(base)?, &terminal::narrate)?;
        let (all, failed) =
            (checked.pair_count, checked.problems.iter().filter(|problem| problem.is_failure()).count());
        let stale = checked.problems.len() - failed;
        let printed = match self.format {
            Format::Sarif => Printed::pretty(&checked.sarif()),
            format if json || format == Format::Json => Printed::pretty(&checked),
            _ => {
                let line = |all: String, Problem { note_path, criterion_id, reason, message, .. }: &Problem| {
                    all + &format!("{note_path}: {criterion_id} ({reason}): {}\n", message.replace('\n', "\n    "))
                };
                let next = if stale > 0 { " `agent-ops assay run --yes` reviews the stale ones." } else { "" };
                Printed::text(
                    checked.problems.iter().fold(String::new(), line)
                        + &format!("Pairs: {all}, of which {stale} stale and {failed} failed.{next}"),
                )
            }
        };
        Ok(printed.failing(stale + failed > 0))
    }
}

#[derive(Args)]
pub(super) struct Criteria {
    /// Criterion ids or bundles
    #[arg(value_name = "REQUEST", required = true)]
    requests: Vec<String>,
}

impl Criteria {
    pub(super) fn run(self, base: &Base) -> Result<Printed> {
        let chosen =
            Catalog::new(base).choose(&self.requests).map_err(|error| Code::AssayUnresolved.error(error.message))?;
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
