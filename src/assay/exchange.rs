//! Carries baselines and outcomes between stores, so that nobody pays for the same review twice.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Serialize;

use super::baselines::Versions;
use super::{Base, Document, finalize, jobs, stays_inside};
use crate::error::{Code, Result, bail};
use crate::store::assay::{Baseline, Outcome, read_commonplace};
use crate::store::{self, Store};
use crate::text::{self, json};

pub(crate) const COMMONPLACE_STORE: &str = "kb/reports/commonplace-store.sqlite";
pub(crate) const SQLITE_HEADER: &[u8] = b"SQLite format 3\0";
const HEADER: &str = r#"{"schema":"agent-ops-assay-baselines/1"}"#;

/// A line of JSON for each baseline, sorted. It has no times, so it changes only when a review does.
pub(crate) fn export(store: &Store) -> Result<String> {
    Ok(store
        .assay_baselines()?
        .iter()
        .fold(format!("{HEADER}\n"), |all, baseline| all + &json::value(baseline).to_string() + "\n"))
}

/// Whether writing an export there would lose nothing else.
pub(crate) fn may_replace(old: &[u8]) -> bool {
    old.trim_ascii().is_empty() || String::from_utf8_lossy(old).contains(HEADER)
}

/// Baselines from elsewhere, and the texts that they stand on where those came too.
pub(crate) struct Incoming {
    baselines: Vec<Baseline>,
    texts: HashMap<(String, String), String>,
}

impl Incoming {
    pub(crate) fn exported(name: &str, bytes: &[u8]) -> Result<Self> {
        let invalid = |line: usize, fault: &dyn std::fmt::Display| {
            Code::AssayInvalid
                .error(format!("{name}, line {line}: {fault}. Nothing was imported. Mend the line, or export again."))
        };
        let whole = String::from_utf8_lossy(bytes);
        let mut lines = text::without_bom(&whole).lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        if lines.next().is_none_or(|(first, _)| first != HEADER) {
            return Err(invalid(1, &"it is not the first line of an export that this release reads"));
        }
        let read = |(line, number)| {
            let baseline: Baseline = serde_json::from_str(line).map_err(|fault| invalid(number, &fault))?;
            let is_hash = |hash: &String| hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
            if !is_hash(&baseline.note_hash) || !is_hash(&baseline.criterion_hash) {
                return Err(invalid(number, &"a hash is not a SHA-256"));
            }
            Ok(Baseline { accepted_at: store::now(), ..baseline })
        };
        // A union merge repeats the first line.
        Ok(Self {
            baselines: lines.filter(|(line, _)| *line != HEADER).map(read).collect::<Result<_>>()?,
            texts: HashMap::new(),
        })
    }

    pub(crate) fn commonplace(file: &Path) -> Result<Self> {
        let (found, texts) = read_commonplace(file)?;
        let baselines = found.into_iter().map(|(baseline, (job, grouping, ordinal))| {
            let result =
                jobs::result_path(job, grouping, ordinal, &baseline.key.note_path, &baseline.key.criterion_path);
            Baseline { result_path: Some(result), ..baseline }
        });
        let texts = texts.into_iter().map(|(path, text)| Document::new(&path, text));
        Ok(Self {
            baselines: baselines.collect(),
            texts: texts.map(|document| ((document.path, document.hash), document.text)).collect(),
        })
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Imported {
    pub imported: usize,
    /// Pairs for which our own baseline is as good.
    pub kept: usize,
}

/// One of ours gives way only to a fresh one, and only if it is stale or the other is a failure that it would hide.
pub(crate) fn import(base: &Base, store: &Store, incoming: &Incoming) -> Result<Imported> {
    if let Some(path) = incoming
        .baselines
        .iter()
        .flat_map(|each| [&each.key.note_path, &each.key.criterion_path])
        .find(|path| !stays_inside(path))
    {
        bail!(
            AssayInvalid,
            "The import names `{path}`, which is outside the repository. Nothing was imported. Remove that baseline."
        );
    }
    let (mut versions, mut counts, mut emptied, mut saved) =
        (Versions::of(base), Imported::default(), Vec::new(), HashSet::new());
    store.transaction(|| {
        for baseline in &incoming.baselines {
            let hides_failure =
                |own: &Baseline| baseline.outcome == Some(Outcome::Fail) && own.outcome != baseline.outcome;
            let stays =
                |own: Baseline| !versions.is_fresh(baseline) || (versions.is_fresh(&own) && !hides_failure(&own));
            if store.assay_baseline(&baseline.key)?.is_some_and(stays) {
                counts.kept += 1;
                continue;
            }
            // With the texts, a later change can be shown as a diff, or acknowledged as trivial.
            for (path, hash) in [
                (&baseline.key.note_path, &baseline.note_hash),
                (&baseline.key.criterion_path, &baseline.criterion_hash),
            ] {
                let on_disk = || base.read(path).ok().filter(|now| now.hash == *hash).map(|now| now.text);
                let text = saved
                    .insert((path, hash))
                    .then(|| incoming.texts.get(&(path.clone(), hash.clone())).cloned().or_else(on_disk));
                text.flatten().map(|text| store.save_assay_text(path, hash, &text)).transpose()?;
            }
            emptied.extend(store.put_baseline(baseline)?);
            counts.imported += 1;
        }
        Ok(())
    })?;
    finalize::remove_folders(base, &emptied);
    Ok(counts)
}
