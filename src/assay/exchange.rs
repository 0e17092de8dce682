//! Carries baselines and outcomes between stores, so that nobody pays for the same review twice.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Serialize;

use super::document::Document;
use super::freshness::CurrentHashes;
use super::{KnowledgeBase, jobs, paths};
use crate::error::{Code, Error, Result, bail};
use crate::model::{PairBaseline, PairKey, PairOutcome, TextVersion};
use crate::store::assay::CommonplaceStore;
use crate::store::{self, Store};
use crate::text::{self, json};

pub(crate) const COMMONPLACE_STORE: &str = "kb/reports/commonplace-store.sqlite";
pub(crate) const SQLITE_HEADER: &[u8] = b"SQLite format 3\0";
const HEADER: &str = r#"{"schema":"agent-ops-assay-baselines/1"}"#;

/// A line of JSON for each baseline, sorted. It has no times, so it changes only when a review does.
pub(crate) fn export(store: &Store) -> Result<String> {
    let mut text = format!("{HEADER}\n");
    for baseline in store.assay_baselines()? {
        text += &format!("{}\n", json::value(&baseline));
    }
    Ok(text)
}

/// Whether writing an export there would lose nothing else.
pub(crate) fn may_replace(old: &[u8]) -> bool {
    old.trim_ascii().is_empty() || String::from_utf8_lossy(old).contains(HEADER)
}

/// Baselines from elsewhere.
pub(crate) struct IncomingBaselines {
    baselines: Vec<PairBaseline>,
    /// The texts that came with them, by hash.
    texts: HashMap<String, String>,
}

impl IncomingBaselines {
    /// An error calls the export `name`.
    pub(crate) fn from_export(name: &Path, bytes: &[u8]) -> Result<Self> {
        let whole = String::from_utf8_lossy(bytes);
        let mut lines = text::without_bom(&whole).lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        if lines.next().is_none_or(|(first, _)| first != HEADER) {
            return Err(invalid_line(name, 1, "it is not the first line of an export that this release reads"));
        }
        let mut baselines = Vec::new();
        // A union merge repeats the first line.
        for (line, number) in lines.filter(|(line, _)| *line != HEADER) {
            baselines.push(read_line(line).map_err(|fault| invalid_line(name, number, &fault))?);
        }
        Ok(Self { baselines, texts: HashMap::new() })
    }

    pub(crate) fn from_commonplace(file: &Path) -> Result<Self> {
        let theirs = CommonplaceStore::read(file)?;
        let mut baselines = Vec::new();
        for found in theirs.baselines {
            let PairKey { note_path, criterion_path, .. } = &found.baseline.key;
            let result_path = paths::result(found.job_id, found.grouping, found.ordinal, note_path, criterion_path);
            baselines.push(PairBaseline { result_path: Some(result_path), ..found.baseline });
        }
        let documents = theirs.texts.into_iter().map(|saved| Document::new(&saved.path, saved.text));
        Ok(Self { baselines, texts: documents.map(|document| (document.hash, document.text)).collect() })
    }

    fn require_paths_inside(&self) -> Result<()> {
        let mut named = self.baselines.iter().flat_map(|baseline| [baseline.note().path, baseline.criterion().path]);
        if let Some(path) = named.find(|path| !paths::stays_inside(path)) {
            bail!(
                AssayInvalid,
                "The import names `{path}`, which is outside the repository. Nothing was imported. Remove that baseline."
            );
        }
        Ok(())
    }

    /// The text that came along, or else the file's if that is the same version.
    fn text(&self, kb: &KnowledgeBase, version: TextVersion<'_>) -> Option<String> {
        if let Some(text) = self.texts.get(version.hash) {
            return Some(text.clone());
        }
        let on_disk = kb.read(version.path).ok()?;
        (on_disk.hash == version.hash).then_some(on_disk.text)
    }
}

fn read_line(line: &str) -> std::result::Result<PairBaseline, String> {
    let baseline: PairBaseline = serde_json::from_str(line).map_err(|fault| fault.to_string())?;
    if !is_sha256(&baseline.note_hash) || !is_sha256(&baseline.criterion_hash) {
        return Err("a hash is not a SHA-256".into());
    }
    Ok(PairBaseline { accepted_at: store::now(), ..baseline })
}

fn is_sha256(hash: &str) -> bool {
    hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn invalid_line(file: &Path, number: usize, fault: &str) -> Error {
    Code::AssayInvalid.error(format!(
        "{}, line {number}: {fault}. Nothing was imported. Mend the line, or export again.",
        file.display()
    ))
}

#[derive(Default, Serialize)]
pub(crate) struct ImportCounts {
    pub imported: usize,
    /// Pairs for which our own baseline is as good.
    pub kept: usize,
}

/// Imports all or nothing.
pub(crate) fn import(kb: &KnowledgeBase, store: &Store, incoming: &IncomingBaselines) -> Result<ImportCounts> {
    incoming.require_paths_inside()?;
    let mut hashes = CurrentHashes::new(kb);
    let mut counts = ImportCounts::default();
    let mut seen_texts = HashSet::new();
    let mut emptied_jobs = Vec::new();
    store.transaction(|| {
        for theirs in &incoming.baselines {
            if store.assay_baseline(&theirs.key)?.is_some_and(|ours| !gives_way(&ours, theirs, &mut hashes)) {
                counts.kept += 1;
                continue;
            }
            // With the texts, a later change can be shown as a diff, or acknowledged as trivial.
            for version in [theirs.note(), theirs.criterion()] {
                if seen_texts.insert(version)
                    && let Some(text) = incoming.text(kb, version)
                {
                    store.save_assay_text(version, &text)?;
                }
            }
            emptied_jobs.extend(store.put_assay_baseline(theirs)?);
            counts.imported += 1;
        }
        Ok(())
    })?;
    jobs::remove_folders(kb, &emptied_jobs);
    Ok(counts)
}

/// One of ours gives way only to a fresh one, and only if it is stale or the other is a failure that it would hide.
fn gives_way(ours: &PairBaseline, theirs: &PairBaseline, hashes: &mut CurrentHashes<'_>) -> bool {
    let hides_failure = theirs.outcome == Some(PairOutcome::Fail) && ours.outcome != theirs.outcome;
    hashes.is_fresh(theirs) && (hides_failure || !hashes.is_fresh(ours))
}
