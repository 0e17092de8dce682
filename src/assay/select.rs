//! Pairs notes with criteria, and says which pairs are stale and why.

use std::rc::Rc;

use serde::Serialize;
use serde::ser::SerializeMap;

use super::criteria::{Catalog, Chosen, Criterion, Family};
use super::scope::{self, Scope};
use super::{Base, Document};
use crate::error::Result;
use crate::store::Store;
use crate::store::assay::Baseline;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reason {
    MissingBaseline,
    CriterionChanged,
    NoteChanged,
    #[value(skip)]
    Requested,
}

impl Reason {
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
pub(crate) struct Query {
    /// `None` for every gate.
    pub requests: Option<Vec<String>>,
    pub scope: Scope,
    pub partition: Option<String>,
}

/// One applicable pair.
pub(crate) struct Pairing<'a> {
    pub note: &'a Document,
    pub criterion: &'a Rc<Criterion>,
    /// The criterion's own, or else the query's.
    pub partition: Option<&'a str>,
    /// In that partition, or without one, in all.
    pub baselines: &'a [Baseline],
}

impl Pairing<'_> {
    pub(crate) fn staleness(&self, baseline: Option<&Baseline>) -> Option<Reason> {
        match baseline {
            None => Some(Reason::MissingBaseline),
            Some(baseline) if baseline.criterion_hash != self.criterion.document.hash => Some(Reason::CriterionChanged),
            Some(baseline) => (baseline.note_hash != self.note.hash).then_some(Reason::NoteChanged),
        }
    }

    /// Without a partition, any baseline will do.
    pub(crate) fn reason(&self) -> Option<Reason> {
        self.staleness(self.baselines.first())
            .filter(|reason| self.partition.is_some() || *reason == Reason::MissingBaseline)
    }
}

pub(crate) struct Target {
    pub note_path: Rc<str>,
    pub criterion: Rc<Criterion>,
    pub reason: Reason,
    pub diff: Option<Rc<str>>,
}

impl Serialize for Target {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("note_path", &*self.note_path)?;
        fields.serialize_entry("criterion_path", &self.criterion.document.path)?;
        fields.serialize_entry("criterion_id", &self.criterion.id)?;
        fields.serialize_entry("reason", &self.reason)?;
        fields.serialize_entry("result_kind", &self.criterion.kind())?;
        self.diff.iter().try_for_each(|diff| fields.serialize_entry("diff", &**diff))?;
        self.criterion.partition.iter().try_for_each(|own| fields.serialize_entry("model_partition", own))?;
        fields.end()
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Mode {
    /// Those that are stale, or only those stale for one reason.
    Stale(Option<Reason>),
    /// All, fresh or not.
    Requested,
}

impl Query {
    pub(crate) fn chosen(&self, catalog: &mut Catalog<'_>) -> Result<Chosen> {
        match &self.requests {
            Some(requests) => catalog.choose(requests),
            None => catalog.all_gates(),
        }
    }

    /// Calls `visit` with each applicable pair, by note and then by criterion.
    pub(crate) fn each(
        &self,
        base: &Base,
        store: &Store,
        warn: &dyn Fn(&str),
        mut visit: impl FnMut(Pairing<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut catalog = Catalog::new(base);
        let chosen = self.chosen(&mut catalog)?;
        let sources = Chosen {
            named: chosen.named.iter().filter(|each| matches!(each.family, Family::Source(..))).cloned().collect(),
            ..Chosen::default()
        };
        scope::visit(base, &self.scope, &chosen, warn, |note, is_note| {
            let all = store.note_baselines(&note.path)?;
            for criterion in &catalog.for_note(if is_note { &chosen } else { &sources }, note)? {
                let (path, partition) =
                    (&criterion.document.path, criterion.partition.as_ref().or(self.partition.as_ref()));
                let rank = |baseline: &Baseline| {
                    baseline.key.criterion_path.cmp(path).then_with(|| {
                        partition.map_or(std::cmp::Ordering::Equal, |own| baseline.key.model_partition.cmp(own))
                    })
                };
                let baselines = &all
                    [all.partition_point(|each| rank(each).is_lt())..all.partition_point(|each| rank(each).is_le())];
                visit(Pairing { note, criterion, partition: partition.map(String::as_str), baselines })?;
            }
            Ok(())
        })
    }

    pub(crate) fn select(
        &self,
        base: &Base,
        store: &Store,
        mode: Mode,
        with_diffs: bool,
        warn: &dyn Fn(&str),
    ) -> Result<Vec<Target>> {
        let (mut targets, mut last_diff) = (Vec::<Target>::new(), None::<(Rc<str>, String, Option<Rc<str>>)>);
        self.each(base, store, warn, |pair| {
            let reason = match mode {
                Mode::Requested => Some(Reason::Requested),
                Mode::Stale(wanted) => pair.reason().filter(|reason| wanted.is_none_or(|wanted| wanted == *reason)),
            };
            let Some(reason) = reason else { return Ok(()) };
            let same_note = targets.last().map(|last| &last.note_path).filter(|path| ***path == *pair.note.path);
            let note_path = same_note.map_or_else(|| pair.note.path.as_str().into(), Rc::clone);
            let mut diff = None;
            if let (true, Reason::NoteChanged, [baseline]) = (with_diffs, reason, pair.baselines) {
                // A note's pairs were mostly reviewed on one text.
                if last_diff.as_ref().is_none_or(|(path, hash, _)| *path != note_path || *hash != baseline.note_hash) {
                    let old = store.assay_text(&note_path, &baseline.note_hash)?;
                    last_diff = Some((
                        Rc::clone(&note_path),
                        baseline.note_hash.clone(),
                        old.map(|(_, old)| pair.note.diff_from(&old).into()),
                    ));
                }
                diff = last_diff.as_ref().and_then(|(.., diff)| diff.clone());
            }
            targets.push(Target { note_path, criterion: Rc::clone(pair.criterion), reason, diff });
            Ok(())
        })?;
        Ok(targets)
    }
}
