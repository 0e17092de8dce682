//! Assays: the jobs in which workers review pairs of a note and a criterion, and the baselines that those leave.

use serde::{Deserialize, Serialize};

use super::word_type;

word_type! {
    /// A verdict has an outcome, and a report has none.
    ResultKind { Verdict = "verdict", Report = "report" }
}
word_type! { PairOutcome { Pass = "pass", Warn = "warn", Fail = "fail" } }
word_type! { #[derive(clap::ValueEnum)] JobStatus { Queued = "queued", Completed = "completed", Failed = "failed" } }
word_type! {
    /// What the pairs of one job have in common.
    #[derive(clap::ValueEnum)] Grouping { Note = "note", Criterion = "criterion" }
}

/// Pairs that one worker reviews together. Their results are recorded all or not at all.
#[derive(Clone, Debug)]
pub(crate) struct AssayJob {
    pub id: i64,
    pub partition: String,
    pub grouping: Grouping,
    pub status: JobStatus,
    /// Whether `assay run` made it.
    pub automatic: bool,
    pub provenance: JobProvenance,
    pub failure_reason: Option<String>,
    pub created_at: i64,
    pub completed_at: Option<i64>,
    pub pairs: Vec<AssayPair>,
}

impl AssayJob {
    pub(crate) fn fail(&mut self, reason: String, now: i64) {
        self.status = JobStatus::Failed;
        self.failure_reason = Some(reason);
        self.completed_at = Some(now);
    }
}

/// Who did a job, as far as that was reported.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct JobProvenance {
    pub runner: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub telemetry: Option<String>,
}

/// One version of a note, to be reviewed against one version of a criterion.
#[derive(Clone, Debug)]
pub(crate) struct AssayPair {
    pub id: i64,
    /// Its place in its job, from 1.
    pub ordinal: i64,
    pub note_path: String,
    pub note_hash: String,
    pub criterion_path: String,
    pub criterion_hash: String,
    pub criterion_id: String,
    pub kind: ResultKind,
    /// The revision of its baseline when the job was made: negated if that was retired, and 0 if there never was one.
    pub expected_revision: i64,
    pub outcome: Option<PairOutcome>,
}

impl AssayPair {
    pub(crate) fn key(&self, partition: &str) -> PairKey {
        PairKey::new(&self.note_path, &self.criterion_path, partition)
    }
}

/// Names a baseline.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct PairKey {
    pub note_path: String,
    pub criterion_path: String,
    pub model_partition: String,
}

impl PairKey {
    pub(crate) fn new(note_path: &str, criterion_path: &str, partition: &str) -> Self {
        Self { note_path: note_path.into(), criterion_path: criterion_path.into(), model_partition: partition.into() }
    }
}

/// The versions of a note and a criterion that a partition's models have reviewed together. What is serialised is exported.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PairBaseline {
    #[serde(flatten)]
    pub key: PairKey,
    /// Absent for a report.
    pub outcome: Option<PairOutcome>,
    #[serde(rename = "note_sha256")]
    pub note_hash: String,
    #[serde(rename = "criterion_sha256")]
    pub criterion_hash: String,
    /// The store sets this.
    #[serde(skip)]
    pub revision: i64,
    /// The pair whose review is the evidence. An imported baseline has none.
    #[serde(skip)]
    pub pair_id: Option<i64>,
    /// Relative to the main checkout.
    #[serde(skip)]
    pub result_path: Option<String>,
    #[serde(skip)]
    pub accepted_at: i64,
}

impl PairBaseline {
    pub(crate) fn note(&self) -> TextVersion<'_> {
        TextVersion { path: &self.key.note_path, hash: &self.note_hash }
    }

    pub(crate) fn criterion(&self) -> TextVersion<'_> {
        TextVersion { path: &self.key.criterion_path, hash: &self.criterion_hash }
    }
}

/// Names one version of a note or a criterion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TextVersion<'a> {
    pub path: &'a str,
    /// The SHA-256 of its text.
    pub hash: &'a str,
}
