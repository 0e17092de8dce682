use std::path::Path;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Store, TaskId, json_column, json_text, now, path_bytes};
use crate::config::Verifier;
use crate::error::Result;
use crate::git::Fingerprint;

super::word_type! {
    /// Ordered so that the maximum of several is the outcome of them all.
    #[derive(PartialOrd, Ord)]
    Outcome { Pass = "PASS", Unknown = "UNKNOWN", Fail = "FAIL" }
}

/// One verifier's result on one content.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub verifier_id: String,
    pub status: Outcome,
    pub summary: String,
    pub exit_code: Option<i32>,
    pub test_count: Option<u64>,
    pub duration_ms: u64,
    /// The redacted tail of a run that did not pass.
    pub output: String,
    /// From a run on the base, which had to fail.
    #[serde(default)]
    pub on_base: bool,
}

impl Evidence {
    pub fn without_run(verifier: &Verifier, status: Outcome, summary: &str) -> Self {
        Self {
            verifier_id: verifier.id.clone(),
            status,
            summary: summary.to_owned(),
            exit_code: None,
            test_count: None,
            duration_ms: 0,
            output: String::new(),
            on_base: false,
        }
    }
}

impl Store {
    /// `definition` identifies all that decided the result, beside the content.
    pub fn record_evidence(
        &self,
        content: &Fingerprint,
        definition: &str,
        checkout: &Path,
        evidence: &Evidence,
    ) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO evidence (fingerprint, definition, checkout, result, recorded_at) VALUES (?, ?, ?, ?, ?)",
            params![content.as_str(), definition, path_bytes(checkout), json_text(evidence), now()],
        )
        .map(drop)
    }

    pub fn evidence(&self, content: &Fingerprint, definition: &str) -> Result<Option<Evidence>> {
        let sql = "SELECT result FROM evidence WHERE fingerprint = ? AND definition = ?";
        self.one(sql, params![content.as_str(), definition], |row| json_column(row, "result"))
    }

    /// Changes whenever the evidence for a content, or a task's reviews, do.
    pub fn proof_stamp(&self, task: &TaskId, content: &Fingerprint) -> Result<String> {
        let sql = "SELECT coalesce(group_concat(part), '') FROM (
            SELECT rowid || json_extract(result, '$.status') AS part FROM evidence WHERE fingerprint = ?2
            UNION ALL SELECT rowid || status || voided FROM reviews WHERE task_id = ?1 OR fingerprint = ?2)";
        Ok(self.one(sql, params![task, content.as_str()], |row| row.get(0))?.unwrap_or_default())
    }

    /// A verifier's results on the base, and in one checkout since a time.
    pub fn earlier_evidence(
        &self,
        verifier: &Verifier,
        base: &Fingerprint,
        checkout: &Path,
        since: i64,
    ) -> Result<Vec<Evidence>> {
        let sql = "SELECT result FROM evidence WHERE definition = ? AND (fingerprint = ? OR (checkout = ? AND recorded_at >= ?))";
        self.all(sql, params![verifier.definition(), base.as_str(), path_bytes(checkout), since], |row| {
            json_column(row, "result")
        })
    }
}
