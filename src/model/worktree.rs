//! A checkout that belongs to one writer.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};

use super::{CommitId, Delivery, SessionId, WorktreeName};

/// A worktree that we made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Worktree {
    pub name: WorktreeName,
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub branch: String,
    /// The branch that the work lands on.
    pub target: String,
    /// The commit that its work is measured from.
    pub base: CommitId,
    /// The owner; absent when a person made it.
    pub session_id: Option<SessionId>,
    /// The subagent of that session for which it was made.
    pub agent_id: Option<String>,
    /// A small number that no other worktree has, for ports and database names. 0 until one is leased.
    #[serde(default)]
    pub slot: u32,
    pub conflict: Option<Conflict>,
    /// The commit that our last rebase or merge made. `finish` verifies that one itself.
    pub moved_to: Option<CommitId>,
    /// The commit that `finish` put on the target, while the worktree is still to be cleared away.
    pub landed: Option<CommitId>,
    /// Whether its setup commands have succeeded.
    pub ready: bool,
    #[serde(default)]
    pub delivery: Delivery,
    #[serde(skip)]
    pub created_at: i64,
}

/// A conflict with the target. Once the worktree's base has moved on from `base`, it has been resolved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Conflict {
    pub base: CommitId,
    /// Whether the agent has had its one attempt.
    pub attempted: bool,
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
