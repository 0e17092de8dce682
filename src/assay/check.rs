//! For CI: which pairs are stale or have failed. It calls no model.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::select::{ApplicablePair, PairQuery, SelectionReason};
use super::{KnowledgeBase, result_file};
use crate::error::Result;
use crate::model::{PairBaseline, PairOutcome};
use crate::store::Store;

#[derive(Default, Serialize)]
pub(crate) struct CheckedPairs {
    pub pair_count: usize,
    pub problems: Vec<PairProblem>,
    /// What each criterion with a problem says of itself, by id.
    #[serde(skip)]
    pub(super) descriptions: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub(crate) struct PairProblem {
    pub note_path: String,
    pub criterion_id: String,
    pub criterion_path: String,
    pub reason: ProblemReason,
    pub message: String,
}

impl PairProblem {
    pub(crate) fn is_failure(&self) -> bool {
        self.reason == ProblemReason::Failed
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ProblemReason {
    Failed,
    Stale(SelectionReason),
}

impl std::fmt::Display for ProblemReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Failed => "fail",
            Self::Stale(reason) => reason.as_str(),
        })
    }
}

impl Serialize for ProblemReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Without a partition, a fresh review in any will do, and a fresh failure in any counts.
pub(crate) fn check(kb: &KnowledgeBase, store: &Store, query: &PairQuery, warn: &dyn Fn(&str)) -> Result<CheckedPairs> {
    let mut checked = CheckedPairs::default();
    query.each_pair(kb, store, warn, |pair| {
        if pair.note.text.trim().is_empty() {
            // There is nothing to review in it, and no review could make it fresh.
            warn(&format!("Skipped {}: it is blank.", pair.note.path));
        } else {
            checked.add(kb, pair);
        }
        Ok(())
    })?;
    Ok(checked)
}

impl CheckedPairs {
    fn add(&mut self, kb: &KnowledgeBase, pair: &ApplicablePair<'_>) {
        self.pair_count += 1;
        let fresh: Vec<_> = pair.baselines.iter().filter(|baseline| pair.change_since(baseline).is_none()).collect();
        if let Some(failed) = fresh.iter().find(|baseline| baseline.outcome == Some(PairOutcome::Fail)) {
            self.add_problem(pair, ProblemReason::Failed, explain_failure(kb, failed));
        } else if fresh.is_empty() {
            let change = pair.baselines.first().and_then(|baseline| pair.change_since(baseline));
            let reason = change.unwrap_or(SelectionReason::MissingBaseline);
            self.add_problem(pair, ProblemReason::Stale(reason), explain_staleness(pair, reason));
        }
    }

    fn add_problem(&mut self, pair: &ApplicablePair<'_>, reason: ProblemReason, message: String) {
        let criterion = pair.criterion;
        let description = criterion.document.text_field("description").unwrap_or(&criterion.id);
        self.descriptions.entry(criterion.id.clone()).or_insert_with(|| description.to_owned());
        self.problems.push(PairProblem {
            note_path: pair.note.path.clone(),
            criterion_id: criterion.id.clone(),
            criterion_path: criterion.path().to_owned(),
            reason,
            message,
        });
    }
}

fn explain_failure(kb: &KnowledgeBase, failed: &PairBaseline) -> String {
    let Some(review) = result_file::read(kb, failed) else { return "Its review failed.".into() };
    format!("Its review failed: {}", result_file::findings(&review, PairOutcome::Fail, failed.outcome).join("\n"))
}

fn explain_staleness(pair: &ApplicablePair<'_>, reason: SelectionReason) -> String {
    if let Some(fault) = pair.note.rendering_fault(&pair.note.text) {
        return format!("It cannot be reviewed: {fault}. Change that, or leave the file out.");
    }
    match reason {
        SelectionReason::CriterionChanged => "The criterion has changed since its review.".into(),
        SelectionReason::NoteChanged => "The file has changed since its review.".into(),
        SelectionReason::MissingBaseline | SelectionReason::Requested => "It has not been reviewed.".into(),
    }
}
