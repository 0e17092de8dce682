//! For CI: which pairs are stale or have failed. It calls no model.

use std::collections::BTreeMap;

use serde::Serialize;

use super::select::{Query, Reason};
use super::{Base, warnings};
use crate::error::Result;
use crate::store::Store;
use crate::store::assay::Outcome;

#[derive(Serialize)]
pub(crate) struct Problem {
    pub note_path: String,
    pub criterion_id: String,
    pub criterion_path: String,
    /// `fail`, or why the pair is stale.
    pub reason: &'static str,
    pub message: String,
}

impl Problem {
    pub(crate) fn is_failure(&self) -> bool {
        self.reason == "fail"
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Checked {
    pub pair_count: usize,
    pub problems: Vec<Problem>,
    /// What each criterion with a problem says of itself.
    #[serde(skip)]
    pub(super) descriptions: BTreeMap<String, String>,
}

/// Without a partition, a fresh review in any will do, and a fresh failure in any counts.
pub(crate) fn check(base: &Base, store: &Store, query: &Query, warn: &dyn Fn(&str)) -> Result<Checked> {
    let mut checked = Checked::default();
    query.each(base, store, warn, |pair| {
        let (criterion, fresh) =
            (pair.criterion, || pair.baselines.iter().filter(|baseline| pair.staleness(Some(baseline)).is_none()));
        // There is nothing to review in it, and no review could make it fresh.
        if pair.note.text.trim().is_empty() {
            warn(&format!("Skipped {}: it is blank.", pair.note.path));
            return Ok(());
        }
        checked.pair_count += 1;
        let (reason, message) = match (fresh().find(|baseline| baseline.outcome == Some(Outcome::Fail)), fresh().next())
        {
            (Some(failed), _) => {
                let found =
                    warnings::result_file(base, failed).map(|result| warnings::findings(result.body(), "fail", true));
                (
                    "fail",
                    found.map_or("Its review failed.".into(), |found| {
                        format!("Its review failed: {}", found.join("\n"))
                    }),
                )
            }
            (None, Some(_)) => return Ok(()),
            (None, None) => match pair.staleness(pair.baselines.first()) {
                Some(reason @ Reason::CriterionChanged) => {
                    (reason.as_str(), "The criterion has changed since its review.".into())
                }
                Some(reason @ Reason::NoteChanged) => {
                    (reason.as_str(), "The file has changed since its review.".into())
                }
                _ => (Reason::MissingBaseline.as_str(), "It has not been reviewed.".into()),
            },
        };
        let unfit = pair.note.rendering_fault(&pair.note.text).filter(|_| reason != "fail");
        let message = unfit
            .map_or(message, |fault| format!("It cannot be reviewed: {fault}. Change that, or leave the file out."));
        checked
            .descriptions
            .entry(criterion.id.clone())
            .or_insert_with(|| criterion.document.text_field("description").unwrap_or(&criterion.id).to_owned());
        let (note_path, criterion_path) = (pair.note.path.clone(), criterion.document.path.clone());
        checked.problems.push(Problem {
            note_path,
            criterion_id: criterion.id.clone(),
            criterion_path,
            reason,
            message,
        });
        Ok(())
    })?;
    Ok(checked)
}
