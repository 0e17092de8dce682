use std::path::Path;

use rusqlite::params;

use super::{Store, json_column, json_text, now, path_bytes};
use crate::error::Result;
use crate::model::{Evidence, Fingerprint, TaskId};

impl Store {
    /// `definition` identifies all that decided the result, beside the content.
    pub(crate) fn record_evidence(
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

    pub(crate) fn evidence(&self, content: &Fingerprint, definition: &str) -> Result<Option<Evidence>> {
        let sql = "SELECT result FROM evidence WHERE fingerprint = ? AND definition = ?";
        self.one(sql, params![content.as_str(), definition], |row| json_column(row, "result"))
    }

    /// Under any definition, newest first.
    pub(crate) fn all_evidence(&self, content: &Fingerprint) -> Result<Vec<Evidence>> {
        let sql = "SELECT result FROM evidence WHERE fingerprint = ? ORDER BY rowid DESC";
        self.all(sql, [content.as_str()], |row| json_column(row, "result"))
    }

    /// Changes whenever the evidence for a content, a task's reviews or any declarations do.
    pub(crate) fn proof_stamp(&self, task: &TaskId, content: &Fingerprint) -> Result<String> {
        let sql = "SELECT coalesce(group_concat(part), '') FROM (
            SELECT rowid || json_extract(result, '$.status') AS part FROM evidence WHERE fingerprint = ?2
            UNION ALL SELECT max(rowid) FROM declarations
            UNION ALL SELECT rowid || status || voided FROM reviews WHERE task_id = ?1 OR fingerprint = ?2)";
        Ok(self.one(sql, params![task, content.as_str()], |row| row.get(0))?.unwrap_or_default())
    }
}
