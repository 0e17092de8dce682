//! How each baseline stands against the files as they are now.

use std::collections::HashMap;

use serde::Serialize;

use super::KnowledgeBase;
use super::document::UnreadableDocument;
use super::job_json::timestamp;
use super::select::Diffs;
use crate::error::Result;
use crate::model::{PairBaseline, PairKey, TextVersion};
use crate::store::Store;

#[derive(Serialize)]
pub(crate) struct BaselineFreshness {
    target_kind: &'static str,
    pub target_key: PairKey,
    baseline_revision: i64,
    accepted_at: String,
    pub changed_inputs: Vec<ChangedInput>,
}

impl BaselineFreshness {
    pub(crate) fn is_stale(&self) -> bool {
        !self.changed_inputs.is_empty()
    }

    pub(crate) fn has_input(&self, status: InputStatus) -> bool {
        self.changed_inputs.iter().any(|input| input.status == status)
    }
}

/// A note or a criterion that is no longer as it was reviewed.
#[derive(Serialize)]
pub(crate) struct ChangedInput {
    pub input_role: &'static str,
    pub artifact_path: String,
    pub status: InputStatus,
    version_kind: &'static str,
    accepted_snapshot_id: Option<i64>,
    accepted_content_sha256: String,
    current_content_sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum InputStatus {
    InputChanged,
    InputMissing,
    VersionError,
}

/// The hash of each file, read once.
pub(super) struct CurrentHashes<'a> {
    kb: &'a KnowledgeBase,
    known: HashMap<String, std::result::Result<String, UnreadableDocument>>,
}

impl<'a> CurrentHashes<'a> {
    pub(super) fn new(kb: &'a KnowledgeBase) -> Self {
        Self { kb, known: HashMap::new() }
    }

    fn get(&mut self, path: &str) -> std::result::Result<String, UnreadableDocument> {
        self.known.entry(path.to_owned()).or_insert_with(|| self.kb.read(path).map(|document| document.hash)).clone()
    }

    pub(super) fn is_current(&mut self, version: TextVersion<'_>) -> bool {
        self.get(version.path).is_ok_and(|hash| hash == version.hash)
    }

    pub(super) fn is_fresh(&mut self, baseline: &PairBaseline) -> bool {
        self.is_current(baseline.note()) && self.is_current(baseline.criterion())
    }
}

/// Every baseline, or those of one partition, by criterion and then by note.
pub(crate) fn list(
    kb: &KnowledgeBase,
    store: &Store,
    partition: Option<&str>,
    diffs: Diffs,
) -> Result<Vec<BaselineFreshness>> {
    let mut baselines = store.assay_baselines()?;
    baselines.retain(|baseline| partition.is_none_or(|wanted| baseline.key.model_partition == wanted));
    baselines
        .sort_by_cached_key(|baseline| (baseline.key.criterion_path.clone(), baseline.key.model_partition.clone()));
    let mut check = FreshnessCheck { store, hashes: CurrentHashes::new(kb), diffs };
    baselines.into_iter().map(|baseline| check.baseline(baseline)).collect()
}

struct FreshnessCheck<'a> {
    store: &'a Store,
    hashes: CurrentHashes<'a>,
    diffs: Diffs,
}

impl FreshnessCheck<'_> {
    fn baseline(&mut self, baseline: PairBaseline) -> Result<BaselineFreshness> {
        let note = self.input("note", baseline.note())?;
        let criterion = self.input("criterion", baseline.criterion())?;
        Ok(BaselineFreshness {
            target_kind: "review-pair",
            target_key: baseline.key,
            baseline_revision: baseline.revision,
            accepted_at: timestamp(baseline.accepted_at),
            changed_inputs: note.into_iter().chain(criterion).collect(),
        })
    }

    /// `None` if the file is as it was accepted.
    fn input(&mut self, input_role: &'static str, accepted: TextVersion<'_>) -> Result<Option<ChangedInput>> {
        let current_hash = self.hashes.get(accepted.path);
        let status = match &current_hash {
            Ok(hash) if hash == accepted.hash => return Ok(None),
            Ok(_) => InputStatus::InputChanged,
            Err(UnreadableDocument::Missing) => InputStatus::InputMissing,
            Err(_) => InputStatus::VersionError,
        };
        let saved = self.store.assay_text(accepted)?;
        let diff = match (&saved, self.diffs) {
            (Some(old), Diffs::Include) => self.hashes.kb.read(accepted.path).ok().map(|now| now.diff_from(&old.text)),
            _ => None,
        };
        Ok(Some(ChangedInput {
            input_role,
            artifact_path: accepted.path.to_owned(),
            status,
            version_kind: "file-text",
            accepted_snapshot_id: saved.map(|saved| saved.id),
            accepted_content_sha256: accepted.hash.to_owned(),
            current_content_sha256: current_hash.ok(),
            diff,
        }))
    }
}
