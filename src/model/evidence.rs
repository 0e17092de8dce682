//! What a verifier's run showed.

use serde::{Deserialize, Serialize};

use super::{Breach, VerifierId, Weakening, word_type};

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
    /// From the new code with the base's checks.
    #[serde(default)]
    pub with_base_checks: bool,
    /// The ways in which the code does not satisfy those checks.
    #[serde(default)]
    pub breaches: Vec<Breach>,
    /// What the change takes from those checks, whether or not that hides a failure.
    #[serde(default)]
    pub weakened: Vec<Weakening>,
    /// The tests that passed or failed, whatever the evidence rule asks for.
    #[serde(default)]
    pub tests_run: Option<u64>,
    #[serde(default)]
    pub failing_tests: Vec<String>,
    /// It failed on this content before it passed.
    #[serde(default)]
    pub flaky: bool,
    /// The file with the whole output, for as long as that is kept.
    #[serde(default)]
    pub log: Option<String>,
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
            with_base_checks: false,
            breaches: Vec::new(),
            weakened: Vec::new(),
            tests_run: None,
            failing_tests: Vec::new(),
            flaky: false,
            log: None,
        }
    }
}
