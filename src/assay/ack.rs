//! Acknowledges a change: moves a baseline to the current texts without a new review.

use yaml_rust2::Yaml;

use super::KnowledgeBase;
use super::catalog::CriterionCatalog;
use super::criteria::AssayCriterion;
use super::document::Document;
use super::select::PairQuery;
use crate::error::{Result, bail};
use crate::model::{PairBaseline, PairKey};
use crate::store::{self, Store};

/// One pair, as it is named to a person.
pub(crate) struct AckedPair {
    pub note_path: String,
    pub criterion_path: String,
    pub criterion_id: String,
}

impl AckedPair {
    fn new(note: &Document, criterion: &AssayCriterion) -> Self {
        Self {
            note_path: note.path.clone(),
            criterion_path: criterion.path().to_owned(),
            criterion_id: criterion.id.clone(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AckMode {
    Record,
    DryRun,
}

/// `criteria` are ids or paths. If any pair has no baseline, none moves.
pub(crate) fn named(
    kb: &KnowledgeBase,
    store: &Store,
    note: &str,
    partition: &str,
    criteria: &[String],
) -> Result<Vec<AckedPair>> {
    let note = kb.require("note", &kb.relative(note)?)?;
    let mut catalog = CriterionCatalog::new(kb);
    store.transaction(|| {
        let mut acked = Vec::new();
        for (at, name) in criteria.iter().enumerate() {
            if criteria[..at].contains(name) {
                continue;
            }
            let path = match kb.relative(name) {
                Ok(path) if kb.root.join(&path).is_file() => path,
                _ => catalog.path_of(name)?,
            };
            let criterion = catalog.at(&path)?;
            let baseline = require_baseline(store, &note, &criterion, partition)?;
            advance(store, &baseline, &note, &criterion.document)?;
            acked.push(AckedPair::new(&note, &criterion));
        }
        Ok(acked)
    })
}

fn require_baseline(
    store: &Store,
    note: &Document,
    criterion: &AssayCriterion,
    partition: &str,
) -> Result<PairBaseline> {
    let partition = criterion.partition.as_deref().unwrap_or(partition);
    match store.assay_baseline(&PairKey::new(&note.path, criterion.path(), partition))? {
        Some(baseline) => Ok(baseline),
        None => bail!(
            AssayInvalid,
            "no freshness baseline to acknowledge: {}:{} for {partition}. Review that pair first.",
            note.path,
            criterion.id
        ),
    }
}

/// Acknowledges each `note-changed` pair whose criterion watches only parts that are as they were.
pub(crate) fn trivial(
    kb: &KnowledgeBase,
    store: &Store,
    query: &PairQuery,
    mode: AckMode,
    warn: &dyn Fn(&str),
) -> Result<Vec<AckedPair>> {
    let mut acked = Vec::new();
    store.transaction(|| {
        query.each_pair(kb, store, warn, |pair| {
            let Some(baseline) = pair.baseline_before_note_changed() else { return Ok(()) };
            let Some(old) = store.assay_text(baseline.note())? else { return Ok(()) };
            if is_trivial(&pair.criterion.document, &Document::new(&pair.note.path, old.text), pair.note) {
                acked.push(AckedPair::new(pair.note, pair.criterion));
                if mode == AckMode::Record {
                    advance(store, baseline, pair.note, &pair.criterion.document)?;
                }
            }
            Ok(())
        })
    })?;
    Ok(acked)
}

/// Moves a baseline to these texts. Its evidence and its outcome stay.
fn advance(store: &Store, old: &PairBaseline, note: &Document, criterion: &Document) -> Result<()> {
    store.save_assay_text(note.version(), &note.text)?;
    store.save_assay_text(criterion.version(), &criterion.text)?;
    store.put_assay_baseline(&PairBaseline {
        note_hash: note.hash.clone(),
        criterion_hash: criterion.hash.clone(),
        accepted_at: store::now(),
        ..old.clone()
    })?;
    Ok(())
}

fn is_trivial(criterion: &Document, old: &Document, new: &Document) -> bool {
    let Some(watched) = criterion.field("watches").and_then(Yaml::as_vec) else { return false };
    !watched.is_empty()
        && old.frontmatter_parses()
        && new.frontmatter_parses()
        && watched.iter().all(|part| is_unchanged(part, old, new))
}

/// A part that we do not know counts as changed.
fn is_unchanged(part: &Yaml, old: &Document, new: &Document) -> bool {
    match part.as_str() {
        Some("title") => old.prose().title == new.prose().title,
        Some("body") => old.prose().lines == new.prose().lines,
        Some("description") => match (old.field("description"), new.field("description")) {
            (Some(Yaml::String(old)), Some(Yaml::String(new))) => old.trim() == new.trim(),
            (old, new) => old == new,
        },
        _ => false,
    }
}
