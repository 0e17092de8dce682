//! The record of refusals and waivers: one JSON object a line, redacted, rotated by size.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::fs::Rotating;
use crate::text::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LoggedDecision {
    Denied,
    Asked,
    /// A security exception applied.
    Waived,
    /// A person's permit was used.
    AllowedOnce,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LogRecord {
    pub time: jiff::Timestamp,
    pub decision: LoggedDecision,
    pub session_id: String,
    pub harness: String,
    /// For a refusal that no rule made, such as the worktree guard's, its code.
    pub rule_ids: Vec<String>,
    /// The command, or what a file tool would do. Redacted and cut short.
    pub call: String,
    pub dir: String,
    /// Identifies the exact call in that directory; it starts with the refusal's short code. Empty where no permit helps.
    pub digest: String,
}

pub(crate) struct RefusalLog(Rotating);

impl RefusalLog {
    pub(crate) fn in_state(state_dir: &Path) -> Self {
        Self(Rotating::at(state_dir.join("policy.log")))
    }

    pub(crate) fn append(&self, record: &LogRecord) -> Result<()> {
        self.0.append(&json::value(record).to_string())
    }

    /// Oldest first. A line cut short by a crash is left out.
    pub(crate) fn records(&self) -> Result<Vec<LogRecord>> {
        Ok(self.0.read()?.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }
}
