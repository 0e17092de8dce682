//! Groups selected pairs into jobs, without recording anything.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::KnowledgeBase;
use super::catalog::CriterionCatalog;
use super::criteria::AssayCriterion;
use super::document::Document;
use super::paths::stays_inside;
use crate::error::{Result, bail};
use crate::model::{Grouping, PairKey, ResultKind};

pub(crate) const DEFAULT_BATCH_SIZE: usize = 5;

/// A target in the selector's JSON.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct RequestedPair {
    pub note_path: String,
    pub criterion_path: String,
    pub criterion_id: String,
    #[serde(skip_serializing)]
    pub result_kind: Option<ResultKind>,
    #[serde(skip_serializing)]
    pub model_partition: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct SkippedPair {
    #[serde(flatten)]
    pair: RequestedPair,
    reason: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct Packing {
    pub grouping: Grouping,
    /// Of notes, under criterion grouping.
    pub batch_size: usize,
}

/// A job that has no id yet.
pub(crate) struct JobDraft {
    pub(super) partition: String,
    pub(super) grouping: Grouping,
    pub(super) pairs: Vec<DraftPair>,
}

#[derive(Clone)]
pub(super) struct DraftPair {
    pub note: Rc<Document>,
    pub criterion: Rc<AssayCriterion>,
}

pub(crate) struct Drafted {
    pub jobs: Vec<JobDraft>,
    pub skipped: Vec<SkippedPair>,
}

/// Checks each pair against the files as they are now, and groups them in the order in which they first appear.
/// `partition` is for those that have none of their own.
pub(crate) fn draft(
    kb: &KnowledgeBase,
    requested: Vec<RequestedPair>,
    partition: &str,
    packing: Packing,
) -> Result<Drafted> {
    let mut reader = PairReader { kb, catalog: CriterionCatalog::new(kb), notes: HashMap::new() };
    let mut groups = PairGroups { packing, groups: Vec::new(), places: HashMap::new() };
    let mut seen = HashSet::new();
    let mut skipped = Vec::new();
    for request in requested {
        let pair = reader.read(&request)?;
        let partition = match &request.model_partition {
            Some(name) => kb.partitions.of(name, None),
            None => pair.criterion.partition.as_deref().unwrap_or(partition).to_owned(),
        };
        if !seen.insert(PairKey::new(&pair.note.path, pair.criterion.path(), &partition)) {
            skipped.push(SkippedPair { pair: request, reason: "duplicate" });
        } else if reader.catalog.is_applicable(&pair.criterion, &pair.note) {
            groups.add(pair, partition);
        } else {
            skipped.push(SkippedPair { pair: request, reason: "not applicable" });
        }
    }
    Ok(Drafted { jobs: groups.into_jobs(), skipped })
}

/// Reads each note and each criterion once.
struct PairReader<'a> {
    kb: &'a KnowledgeBase,
    catalog: CriterionCatalog<'a>,
    notes: HashMap<String, Rc<Document>>,
}

impl PairReader<'_> {
    fn read(&mut self, request: &RequestedPair) -> Result<DraftPair> {
        let note = self.note(&request.note_path)?;
        let criterion = self.catalog.at(&request.criterion_path)?;
        if criterion.id != request.criterion_id
            || criterion.kind() != request.result_kind.unwrap_or(ResultKind::Verdict)
        {
            bail!(
                AssayInvalid,
                "{} has the id `{}` and the result kind `{}`, which its target contradicts. Select again with `assay select`.",
                request.criterion_path,
                criterion.id,
                criterion.kind().as_str()
            );
        }
        Ok(DraftPair { note, criterion })
    }

    fn note(&mut self, path: &str) -> Result<Rc<Document>> {
        if !stays_inside(path) {
            bail!(
                AssayInvalid,
                "The note `{path}` is not a path inside the repository. Select again with `assay select`."
            );
        }
        if !self.notes.contains_key(path) {
            self.notes.insert(path.to_owned(), self.kb.require("note", path)?.into());
        }
        Ok(Rc::clone(&self.notes[path]))
    }
}

/// Pairs that agree in all of this may share a job.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey {
    topic: GroupTopic,
    partition: String,
    kind: ResultKind,
}

#[derive(PartialEq, Eq, Hash)]
enum GroupTopic {
    Note { path: String, bundle: String },
    Criterion { path: String },
}

struct PairGroups {
    packing: Packing,
    groups: Vec<JobDraft>,
    /// Where each group is in `groups`.
    places: HashMap<GroupKey, usize>,
}

impl PairGroups {
    fn add(&mut self, pair: DraftPair, partition: String) {
        let grouping = self.packing.grouping;
        let topic = match grouping {
            Grouping::Note => {
                let bundle = pair.criterion.id.split('/').next().unwrap_or_default();
                GroupTopic::Note { path: pair.note.path.clone(), bundle: bundle.to_owned() }
            }
            Grouping::Criterion => GroupTopic::Criterion { path: pair.criterion.path().to_owned() },
        };
        let key = GroupKey { topic, partition: partition.clone(), kind: pair.criterion.kind() };
        let place = *self.places.entry(key).or_insert(self.groups.len());
        match self.groups.get_mut(place) {
            Some(group) => group.pairs.push(pair),
            None => self.groups.push(JobDraft { partition, grouping, pairs: vec![pair] }),
        }
    }

    fn into_jobs(self) -> Vec<JobDraft> {
        if self.packing.grouping == Grouping::Note {
            return self.groups;
        }
        let mut jobs = Vec::new();
        for JobDraft { partition, grouping, pairs } in self.groups {
            for batch in pairs.chunks(self.packing.batch_size) {
                jobs.push(JobDraft { partition: partition.clone(), grouping, pairs: batch.to_vec() });
            }
        }
        jobs
    }
}
