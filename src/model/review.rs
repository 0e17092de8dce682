//! What reviewers said about a change, or why they said nothing.

use serde::{Deserialize, Serialize};

use super::{CommitId, Fingerprint, TaskId, word_type};
use crate::text::json;

word_type! { ReviewStatus { Pass = "PASS", Fail = "FAIL", NotRun = "NOT_RUN" } }

/// One review of a task's change from `base` to `fingerprint`. One that passed is an attestation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Review {
    pub task_id: TaskId,
    pub fingerprint: Fingerprint,
    pub base: Option<CommitId>,
    pub base_tree: Fingerprint,
    pub status: ReviewStatus,
    /// Those that gave a verdict.
    pub sessions: Vec<ReviewSession>,
    /// Why it did not run to its end.
    pub outage: Option<Outage>,
    /// Changed paths that no reviewer could read: binary files and nested repositories.
    pub not_inspected: Vec<String>,
    /// The content that was reviewed, where a clean rebase has since moved it.
    pub carried_from: Option<Fingerprint>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReviewSession {
    pub target: String,
    pub session_id: Option<String>,
    pub usage: Usage,
    /// The report's name in the reviews folder.
    pub report: String,
    /// The SHA-256 of that file.
    pub digest: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OutageReason {
    UnparseableOutput,
    MissingExecutable,
    LoginRequired,
    QuotaExhausted,
    NetworkUnreachable,
    Timeout,
    Stalled,
    HostSandboxed,
    CapabilityUnavailable,
    ProbeFailed,
    /// The agent wrote in the folder that it was to read.
    SnapshotChanged,
}

impl OutageReason {
    /// Whether trying again later may help.
    pub(crate) fn is_transient(self) -> bool {
        matches!(
            self,
            Self::ProbeFailed | Self::Stalled | Self::Timeout | Self::QuotaExhausted | Self::NetworkUnreachable
        )
    }
}

impl std::fmt::Display for OutageReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&json::word(self))
    }
}

/// Why an agent gave no answer, and what to do about it. It is never a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Outage {
    pub reason: OutageReason,
    pub target: String,
    /// The target's own words, redacted.
    pub complaint: String,
    pub fix: String,
}

impl std::fmt::Display for Outage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { reason, target, complaint, fix } = self;
        write!(f, "`{target}` gave no result ({reason}): {}. {fix}", complaint.trim_end_matches('.'))
    }
}

/// The tokens that a model has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Usage {
    /// With those that came from a cache.
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub(crate) fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    #[must_use]
    pub(crate) fn at_least(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.max(other.input_tokens),
            output_tokens: self.output_tokens.max(other.output_tokens),
        }
    }

    /// What was used after `earlier`.
    #[must_use]
    pub(crate) fn since(self, earlier: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
        }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}
