use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Store, json_column, json_text, now};
use crate::config::Verifier;
use crate::error::Result;
use crate::git::Fingerprint;

/// Ordered so that the maximum of several is the outcome of them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Outcome {
    Pass,
    Unknown,
    Fail,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Unknown => "UNKNOWN",
            Self::Fail => "FAIL",
        }
    }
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
}

impl Store {
    pub fn record_evidence(&self, content: &Fingerprint, verifier: &Verifier, evidence: &Evidence) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO evidence (fingerprint, definition, result, recorded_at) VALUES (?, ?, ?, ?)",
            params![content.as_str(), verifier.definition(), json_text(evidence), now()],
        )
        .map(drop)
    }

    pub fn evidence(&self, content: &Fingerprint, verifier: &Verifier) -> Result<Option<Evidence>> {
        let sql = "SELECT result FROM evidence WHERE fingerprint = ? AND definition = ?";
        self.one(sql, params![content.as_str(), verifier.definition()], |row| json_column(row, "result"))
    }
}
