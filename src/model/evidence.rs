//! What a verifier's run showed.

use serde::{Deserialize, Serialize};

use super::{VerifierId, word_type};

word_type! {
    /// Ordered so that the maximum of several is the status of them all.
    #[derive(PartialOrd, Ord)]
    VerifyStatus { Pass = "PASS", Unknown = "UNKNOWN", Fail = "FAIL" }
}

/// One verifier's result on one content.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Evidence {
    pub verifier_id: VerifierId,
    pub status: VerifyStatus,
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
    pub(crate) fn without_run(verifier: &VerifierId, status: VerifyStatus, summary: &str) -> Self {
        Self {
            verifier_id: verifier.clone(),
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
