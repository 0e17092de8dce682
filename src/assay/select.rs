//! Pairs notes with criteria, and says which pairs are stale and why.

use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;
use serde::ser::SerializeMap;

use super::KnowledgeBase;
use super::catalog::{ChosenCriteria, CriterionCatalog};
use super::criteria::AssayCriterion;
use super::document::Document;
use super::scope::{FileRole, NoteScope, ScopedFiles};
use crate::error::Result;
use crate::model::PairBaseline;
use crate::store::Store;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SelectionReason {
    MissingBaseline,
    CriterionChanged,
    NoteChanged,
    #[value(skip)]
    Requested,
}

impl SelectionReason {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::MissingBaseline => "missing-baseline",
            Self::CriterionChanged => "criterion-changed",
            Self::NoteChanged => "note-changed",
            Self::Requested => "requested",
        }
    }
}

/// Which pairs to look at.
pub(crate) struct PairQuery {
    /// `None` for every gate.
    pub requests: Option<Vec<String>>,
    pub scope: NoteScope,
    pub partition: Option<String>,
}

/// A note, a criterion that applies to it, and what is known of their reviews.
pub(super) struct ApplicablePair<'a> {
    pub note: &'a Document,
    pub criterion: &'a Rc<AssayCriterion>,
    /// The criterion's own, or else the query's.
    pub partition: Option<&'a str>,
    /// In that partition, or without one, in all.
    pub baselines: &'a [PairBaseline],
}

impl ApplicablePair<'_> {
    /// What has changed since a baseline, if anything has.
    pub(super) fn change_since(&self, baseline: &PairBaseline) -> Option<SelectionReason> {
        if baseline.criterion_hash == self.criterion.document.hash {
            (baseline.note_hash != self.note.hash).then_some(SelectionReason::NoteChanged)
        } else {
            Some(SelectionReason::CriterionChanged)
        }
    }

    /// Why it is stale. Without a partition, any baseline will do.
    pub(super) fn staleness(&self) -> Option<SelectionReason> {
        match self.baselines.first() {
            None => Some(SelectionReason::MissingBaseline),
            Some(baseline) if self.partition.is_some() => self.change_since(baseline),
            Some(_) => None,
        }
    }

    /// Its baseline, if that is stale only because the note has changed.
    pub(super) fn baseline_before_note_changed(&self) -> Option<&PairBaseline> {
        self.baselines.first().filter(|_| self.staleness() == Some(SelectionReason::NoteChanged))
    }
}

/// A selection may hold tens of thousands, so they share their texts.
pub(crate) struct SelectedPair {
    pub note_path: Rc<str>,
    pub criterion: Rc<AssayCriterion>,
    pub reason: SelectionReason,
    diff: Option<Rc<str>>,
}

impl Serialize for SelectedPair {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("note_path", &*self.note_path)?;
        fields.serialize_entry("criterion_path", self.criterion.path())?;
        fields.serialize_entry("criterion_id", &self.criterion.id)?;
        fields.serialize_entry("reason", &self.reason)?;
        fields.serialize_entry("result_kind", &self.criterion.kind())?;
        if let Some(diff) = &self.diff {
            fields.serialize_entry("diff", &**diff)?;
        }
        if let Some(partition) = &self.criterion.partition {
            fields.serialize_entry("model_partition", partition)?;
        }
        fields.end()
    }
}

#[derive(Clone, Copy)]
pub(crate) enum PairFilter {
    Stale,
    StaleFor(SelectionReason),
    /// Fresh or not.
    All,
}

impl PairFilter {
    fn reason_to_take(self, pair: &ApplicablePair<'_>) -> Option<SelectionReason> {
        match self {
            Self::Stale => pair.staleness(),
            Self::StaleFor(wanted) => pair.staleness().filter(|reason| *reason == wanted),
            Self::All => Some(SelectionReason::Requested),
        }
    }
}

/// Whether to say how a changed file differs from the text that was reviewed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Diffs {
    Include,
    Omit,
}

impl PairQuery {
    pub(crate) fn chosen(&self, catalog: &mut CriterionCatalog<'_>) -> Result<ChosenCriteria> {
        match &self.requests {
            Some(requests) => catalog.choose(requests),
            None => catalog.all_gates(),
        }
    }

    /// Calls `visit` with each applicable pair, by note and then by criterion.
    pub(super) fn each_pair(
        &self,
        kb: &KnowledgeBase,
        store: &Store,
        warn: &dyn Fn(&str),
        mut visit: impl FnMut(&ApplicablePair<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut catalog = CriterionCatalog::new(kb);
        let for_notes = self.chosen(&mut catalog)?;
        let for_sources = for_notes.for_sources();
        ScopedFiles::list(kb, &self.scope, &for_notes, warn)?.read_each(kb, warn, |note, role| {
            let chosen = if role == FileRole::Note { &for_notes } else { &for_sources };
            let of_note = store.note_baselines(&note.path)?;
            for criterion in &catalog.for_note(chosen, note)? {
                let partition = criterion.partition.as_deref().or(self.partition.as_deref());
                let baselines = baselines_for(&of_note, criterion.path(), partition);
                visit(&ApplicablePair { note, criterion, partition, baselines })?;
            }
            Ok(())
        })
    }

    pub(crate) fn select(
        &self,
        kb: &KnowledgeBase,
        store: &Store,
        filter: PairFilter,
        diffs: Diffs,
        warn: &dyn Fn(&str),
    ) -> Result<Vec<SelectedPair>> {
        let mut selected = Vec::new();
        let mut shared = SharedByNote::default();
        self.each_pair(kb, store, warn, |pair| {
            let Some(reason) = filter.reason_to_take(pair) else { return Ok(()) };
            if *shared.path != pair.note.path {
                shared = SharedByNote { path: pair.note.path.as_str().into(), diffs: HashMap::new() };
            }
            let wants_diff = diffs == Diffs::Include && reason == SelectionReason::NoteChanged;
            let diff = match pair.baselines {
                [baseline] if wants_diff => shared.diff(store, pair.note, baseline)?,
                _ => None,
            };
            let note_path = Rc::clone(&shared.path);
            selected.push(SelectedPair { note_path, criterion: Rc::clone(pair.criterion), reason, diff });
            Ok(())
        })?;
        Ok(selected)
    }
}

/// `sorted` are one note's, by criterion and then by partition.
fn baselines_for<'b>(sorted: &'b [PairBaseline], criterion: &str, partition: Option<&str>) -> &'b [PairBaseline] {
    let of_criterion = equal_range(sorted, criterion, |baseline| &baseline.key.criterion_path);
    match partition {
        Some(partition) => equal_range(of_criterion, partition, |baseline| &baseline.key.model_partition),
        None => of_criterion,
    }
}

fn equal_range<'s, T>(sorted: &'s [T], wanted: &str, key: impl Fn(&T) -> &str) -> &'s [T] {
    let start = sorted.partition_point(|item| key(item) < wanted);
    let end = sorted.partition_point(|item| key(item) <= wanted);
    &sorted[start..end]
}

/// What the selected pairs of one note have in common.
#[derive(Default)]
struct SharedByNote {
    path: Rc<str>,
    /// By the hash of the earlier text. A note's pairs were mostly reviewed on the same one.
    diffs: HashMap<String, Option<Rc<str>>>,
}

impl SharedByNote {
    /// `None` if the earlier text was not kept.
    fn diff(&mut self, store: &Store, note: &Document, baseline: &PairBaseline) -> Result<Option<Rc<str>>> {
        if !self.diffs.contains_key(&baseline.note_hash) {
            let diff = store.assay_text(baseline.note())?.map(|old| note.diff_from(&old.text).into());
            self.diffs.insert(baseline.note_hash.clone(), diff);
        }
        Ok(self.diffs[&baseline.note_hash].clone())
    }
}
