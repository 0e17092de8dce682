//! `assay ack`, `ack-trivial`, `status`, `retire`, `warnings`, `export` and `import`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Deserialize;
use serde_json::json;

use super::select::Pairs;
use super::{Printed, input, json_input, partition, terminal};
use crate::assay::baselines::{self, Acked, InputStatus, Standing};
use crate::assay::exchange::{self, COMMONPLACE_STORE, Incoming, SQLITE_HEADER};
use crate::assay::{self, Base, warnings};
use crate::error::{Result, bail};
use crate::fs::{self, Mode};
use crate::store::assay::Key;
use crate::text::json;

fn acked_lines(acked: &[Acked]) -> String {
    acked.iter().fold(String::new(), |all, pair| all + &format!("acked: {} {}\n", pair.note_path, pair.criterion_id))
}

#[derive(Args)]
pub(super) struct Ack {
    /// The path of the note
    note: String,
    /// Criterion ids or paths
    #[arg(value_name = "CRITERION", required = true)]
    criteria: Vec<String>,
    /// The set of models whose reviews count
    #[arg(long, value_name = "PARTITION")]
    model_partition: String,
}

impl Ack {
    pub(super) fn run(self, base: &Base) -> Result<Printed> {
        let partition = base.partitions.named(&self.model_partition, &terminal::narrate)?;
        Ok(Printed::text(acked_lines(&baselines::ack(base, &base.store()?, &self.note, &partition, &self.criteria)?)))
    }
}

#[derive(Args)]
pub(super) struct AckTrivial {
    #[command(flatten)]
    pairs: Pairs,
    /// Only list them
    #[arg(long)]
    dry_run: bool,
}

impl AckTrivial {
    pub(super) fn run(self, base: &Base) -> Result<Printed> {
        let query = self.pairs.explicit_query(base)?;
        if query.partition.is_none() {
            bail!(Usage, "Baselines belong to a partition. Name it with `--model-partition`.");
        }
        let acked = baselines::ack_trivial(base, &base.store()?, &query, self.dry_run, &terminal::narrate)?;
        Ok(Printed::text(match acked.len() {
            0 => "No qualifying stale pairs found.".into(),
            count if self.dry_run => {
                let lines = acked
                    .iter()
                    .fold(String::new(), |all, pair| all + &format!("{}:{}\n", pair.note_path, pair.criterion_path));
                format!("{lines}\nWould ack {count} stale pair(s).")
            }
            count => format!("{}acked {count} stale pair(s)", acked_lines(&acked)),
        }))
    }
}

#[derive(Args)]
pub(super) struct Status {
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

impl Status {
    pub(super) fn run(self, base: &Base, json: bool) -> Result<Printed> {
        let partition = partition(base, self.model_partition.as_ref())?;
        let mut targets = baselines::status(base, &base.store()?, partition.as_deref(), self.diff)?;
        let has = |target: &Standing, status| target.changed_inputs.iter().any(|input| input.status == status);
        targets.retain(|target| {
            if self.missing {
                has(target, InputStatus::InputMissing)
            } else {
                (self.all && json) || !target.changed_inputs.is_empty()
            }
        });
        let is_stale = targets.iter().any(|target| !target.changed_inputs.is_empty());
        let status =
            if targets.iter().any(|target| has(target, InputStatus::VersionError)) { 2 } else { is_stale.into() };
        if !json {
            return Ok(Printed { status, ..Printed::text(if is_stale { describe(&targets) } else { "fresh".into() }) });
        }
        let mut report = json!({
            "schema": "commonplace-freshness-status/1",
            "generated_at": assay::timestamp(crate::store::now()),
            "exit_class": if is_stale { "stale" } else { "fresh" },
            "targets": targets,
        });
        report.sort_all_objects();
        Ok(Printed { status, ..Printed::pretty(&report) })
    }
}

fn describe(targets: &[Standing]) -> String {
    let (mut text, mut gone) = (String::new(), BTreeSet::new());
    for Standing { target_key: key, changed_inputs, .. } in targets {
        text += &format!("stale review-pair: {} :: {} ({})\n", key.note_path, key.criterion_path, key.model_partition);
        for input in changed_inputs {
            text += &format!("  {}: {}\n", input.input_role, json::word(&input.status));
            text.extend(input.diff.iter().flat_map(|diff| diff.lines()).flat_map(|line| ["    ", line, "\n"]));
            gone.extend((input.status == InputStatus::InputMissing).then(|| input.artifact_path.clone()));
        }
    }
    text + &terminal::section(
        "No review can clear the baselines of these deleted files; `agent-ops assay retire` does:",
        &Vec::from_iter(gone),
    )
}

#[derive(Args)]
pub(super) struct Retire {
    /// JSON with `schema`, `target_kind` and `target_key`, or `-` for stdin
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
}

impl Retire {
    pub(super) fn run(self, base: &Base) -> Result<Printed> {
        const EXAMPLE: &str = r#"{"schema": "commonplace-freshness-retire/1", "target_kind": "review-pair", "target_key": {"note_path": …, "criterion_path": …, "model_partition": …}}"#;
        #[derive(Deserialize)]
        struct Request {
            schema: String,
            target_kind: String,
            target_key: Key,
        }
        let Request { schema, target_kind, target_key } = json_input(&self.input, EXAMPLE)?;
        if (&*schema, &*target_kind) != ("commonplace-freshness-retire/1", "review-pair") {
            bail!(AssayInvalid, "The input has another `schema` or `target_kind`. Give {EXAMPLE}.");
        }
        let key = Key { model_partition: base.partitions.of(&target_key.model_partition, None), ..target_key };
        Ok(Printed::text(if base.store()?.retire_baseline(&key)? { "retired" } else { "already-absent" }))
    }
}

#[derive(Args)]
pub(super) struct Warnings {
    /// Only these notes
    #[arg(value_name = "NOTE_PATH")]
    notes: Vec<String>,
}

impl Warnings {
    pub(super) fn run(self, base: &Base, json: bool) -> Result<Printed> {
        let (notes, stale) = warnings::list(base, &base.store()?, &self.notes)?;
        if json {
            let stale = (!stale.is_empty()).then(|| json!({"stale_gates": stale}));
            return Ok(Printed::pretty(&notes.iter().map(json::value).chain(stale).collect::<Vec<_>>()));
        }
        let notice = terminal::section(
            "Stale gates, which changed or went after their reviews and are left out:",
            &Vec::from_iter(stale),
        );
        let mut text = if notice.is_empty() { notice } else { format!("{}\n", notice.trim_start()) };
        for note in &notes {
            text += &format!("{} ({} warn findings)\n", note.note_path, note.warn_count);
            for warn in &note.warns {
                text +=
                    &format!("  - {}: {:.100}\n", warn.criterion_path, warn.text.lines().next().unwrap_or_default());
            }
        }
        Ok(Printed::text(text + if notes.is_empty() { "No warn findings found." } else { "" }))
    }
}

#[derive(Args)]
pub(super) struct Export {
    /// [default: stdout]
    pub file: Option<PathBuf>,
}

impl Export {
    pub(super) fn run(self, base: &Base) -> Result<Printed> {
        let text = exchange::export(&base.store()?)?;
        let Some(file) = self.file.filter(|file| file != Path::new("-")) else {
            return Ok(Printed { text, is_json: true, status: 0 });
        };
        if fs::read(&file, 1024 * fs::MIB)?.is_some_and(|old| !exchange::may_replace(&old)) {
            bail!(
                AssayInvalid,
                "{} exists and is no export, so it is left as it is. Name another file.",
                file.display()
            );
        }
        fs::write(&fs::path::real(&crate::env::current_dir()?.join(&file)), text.as_bytes(), Mode::Shared)?;
        Ok(Printed::text(format!("Baselines written to {}: {}.", file.display(), text.lines().count() - 1)))
    }
}

#[derive(Args)]
pub(super) struct Import {
    /// An export, `-` for stdin, or a store of Commonplace [default: kb/reports/commonplace-store.sqlite]
    file: Option<PathBuf>,
}

impl Import {
    pub(super) fn run(self, base: &Base, json: bool) -> Result<Printed> {
        let file = self.file.unwrap_or_else(|| base.main.join(COMMONPLACE_STORE));
        let incoming = match input(&file)? {
            bytes if bytes.starts_with(SQLITE_HEADER) => {
                Incoming::commonplace(&crate::env::current_dir()?.join(&file))?
            }
            bytes => Incoming::exported(&file.to_string_lossy(), &bytes)?,
        };
        let counts = exchange::import(base, &base.store()?, &incoming)?;
        Ok(if json {
            Printed::line(&counts)
        } else {
            Printed::text(format!("Baselines imported: {}. Already known here: {}.", counts.imported, counts.kept))
        })
    }
}
