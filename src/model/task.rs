//! What was promised, and what has become of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{CommitId, Fingerprint, TaskId, TestNotes, VerifierId, WorktreeName, word_type};

/// What was promised. It never changes.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Task {
    pub id: TaskId,
    pub title: String,
    pub criteria: Vec<Criterion>,
    pub parent_task_id: Option<TaskId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Criterion {
    pub id: String,
    pub description: String,
    /// Empty means the verifiers that the changed paths select.
    #[serde(default)]
    pub verifier_ids: Vec<VerifierId>,
    /// Its verifiers must also fail on the base, with the change's test files laid over it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_fail_on_base: bool,
}

impl Criterion {
    pub(crate) fn names_its_proof(&self) -> bool {
        !self.verifier_ids.is_empty() || self.must_fail_on_base
    }
}

word_type! {
    /// A task is discarded when its worktree is removed and its work has not landed.
    TaskStatus { Active = "active", Complete = "complete", Archived = "archived", Discarded = "discarded" }
}

impl TaskStatus {
    /// Whether it speaks for what is in its checkout.
    pub(crate) fn is_live(self) -> bool {
        matches!(self, Self::Active | Self::Complete)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TaskRecord {
    pub task: Task,
    pub status: TaskStatus,
    /// The commit that the change is measured from; absent in a repository with no commit.
    pub base: Option<CommitId>,
    #[serde(skip)]
    pub checkout: PathBuf,
    /// The managed worktree that holds the work, until it lands.
    pub worktree: Option<WorktreeName>,
    pub waiver: Option<Waiver>,
    /// Whether it was archived with a failed review as its last verdict.
    pub failed_review: bool,
    /// What the agent cited for each criterion. It proves nothing.
    pub notes: BTreeMap<String, String>,
    /// As they stood when it was completed.
    pub test_notes: TestNotes,
    #[serde(skip)]
    pub created_at: i64,
}

/// A person's acceptance of one content, without proof.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Waiver {
    pub reason: String,
    pub fingerprint: Fingerprint,
}

impl TaskRecord {
    pub(crate) fn is_waived_for(&self, content: &Fingerprint) -> bool {
        self.waiver.as_ref().is_some_and(|waiver| waiver.fingerprint == *content)
    }
}
