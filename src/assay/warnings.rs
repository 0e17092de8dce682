//! The lesser findings in the result files of current evidence.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::freshness::CurrentHashes;
use super::{KnowledgeBase, result_file};
use crate::error::Result;
use crate::model::{PairBaseline, PairOutcome};
use crate::store::Store;

pub(crate) struct WarningList {
    /// Those with most findings first.
    pub notes: Vec<WarnedNote>,
    /// The criteria that have changed or gone since their reviews, whose findings are left out.
    pub stale_criteria: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct WarnedNote {
    pub note_path: String,
    pub warn_count: usize,
    pub warns: Vec<WarnFinding>,
}

#[derive(Serialize)]
pub(crate) struct WarnFinding {
    pub criterion_path: String,
    review_pair_id: Option<i64>,
    review_job_id: Option<i64>,
    result_path: String,
    review_text: String,
    pub text: String,
}

/// For the given notes, or for all if none is given.
pub(crate) fn list(kb: &KnowledgeBase, store: &Store, notes: &[String]) -> Result<WarningList> {
    let mut hashes = CurrentHashes::new(kb);
    let mut stale_criteria = BTreeSet::new();
    let mut reviews_by_note = BTreeMap::<String, Vec<WarningReview>>::new();
    for baseline in verdicts(kb, store, notes)? {
        if !hashes.is_current(baseline.criterion()) {
            stale_criteria.insert(baseline.key.criterion_path);
        } else if let Some(review) = WarningReview::behind(kb, store, &baseline)? {
            reviews_by_note.entry(baseline.key.note_path).or_default().push(review);
        }
    }
    let mut notes = Vec::new();
    for (note_path, reviews) in reviews_by_note {
        let warns = newest_findings(reviews);
        notes.push(WarnedNote { note_path, warn_count: warns.len(), warns });
    }
    notes.sort_by_key(|note| std::cmp::Reverse(note.warn_count));
    Ok(WarningList { notes, stale_criteria: stale_criteria.into_iter().collect() })
}

/// A note may be named as it is stored, or from the current directory.
fn verdicts(kb: &KnowledgeBase, store: &Store, notes: &[String]) -> Result<Vec<PairBaseline>> {
    let mut wanted = notes.to_vec();
    wanted.extend(notes.iter().filter_map(|note| kb.relative(note).ok()));
    let mut baselines = store.assay_baselines()?;
    baselines.retain(|baseline| baseline.outcome.is_some());
    baselines.retain(|baseline| wanted.is_empty() || wanted.contains(&baseline.key.note_path));
    Ok(baselines)
}

/// Where several partitions have reviewed a note against one criterion, the last to do so counts.
fn newest_findings(mut reviews: Vec<WarningReview>) -> Vec<WarnFinding> {
    reviews.sort_by(|one, other| one.criterion_path.cmp(&other.criterion_path).then(other.recency.cmp(&one.recency)));
    reviews.dedup_by(|older, newest| older.criterion_path == newest.criterion_path);
    reviews.into_iter().flat_map(|review| review.findings).collect()
}

/// A review with at least one warning.
struct WarningReview {
    criterion_path: String,
    recency: Recency,
    findings: Vec<WarnFinding>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Recency {
    reviewed_at: i64,
    pair_id: Option<i64>,
}

impl WarningReview {
    fn behind(kb: &KnowledgeBase, store: &Store, baseline: &PairBaseline) -> Result<Option<Self>> {
        let Some(review) = result_file::read(kb, baseline) else { return Ok(None) };
        let texts = result_file::findings(&review, PairOutcome::Warn, baseline.outcome);
        if texts.is_empty() {
            return Ok(None);
        }
        let job = match baseline.pair_id {
            Some(pair) => store.job_of_pair(pair)?,
            None => None,
        };
        let findings = texts.into_iter().map(|text| WarnFinding {
            criterion_path: baseline.key.criterion_path.clone(),
            review_pair_id: baseline.pair_id,
            review_job_id: job.map(|job| job.id),
            result_path: kb.shown(&review.path),
            review_text: review.text.clone(),
            text,
        });
        let reviewed_at = job.and_then(|job| job.completed_at).unwrap_or(baseline.accepted_at);
        Ok(Some(Self {
            criterion_path: baseline.key.criterion_path.clone(),
            recency: Recency { reviewed_at, pair_id: baseline.pair_id },
            findings: findings.collect(),
        }))
    }
}
