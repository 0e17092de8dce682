//! One conversation with an agent, and what the gate remembers of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{CommitId, Fingerprint, ReflogMark, SessionId};

#[derive(Clone, Debug)]
pub(crate) struct Session {
    pub id: SessionId,
    pub harness: String,
    pub checkout: PathBuf,
    pub started_at: i64,
    pub start_head: Option<CommitId>,
    /// Absent while nothing watches stops.
    pub baseline: Option<Baseline>,
    pub gate: GateMemory,
}

/// The state of a checkout that is not the session's doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Baseline {
    pub content: Fingerprint,
    pub head: Option<CommitId>,
    pub reflog: ReflogMark,
    /// The commits that the session made. Leaving their branch and coming back does not make them someone else's.
    #[serde(default)]
    pub own_commits: Vec<CommitId>,
}

/// A checkout whose changes are measured against a baseline.
#[derive(Clone, Debug)]
pub(crate) struct Watched {
    pub checkout: PathBuf,
    pub baseline: Baseline,
}

/// Why one stop may pass without proof.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Excuse {
    /// The agent has a question.
    Pause(String),
    /// A person ran `allow-stop`. Released stores hold it under the name `permit`.
    #[serde(rename = "permit")]
    AllowedByPerson,
}

/// What the gate remembers between stops: harnesses do not count its blocks reliably.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct GateMemory {
    /// From the start of a turn until a stop passes: the session may have changes to answer for.
    pub unsettled: bool,
    /// A digest of content, tasks and evidence at the last block.
    pub progress: String,
    pub blocks_without_progress: u32,
    pub blocks_this_turn: u32,
    /// The content on which the gate let go.
    pub released: Option<String>,
    pub excuse: Option<Excuse>,
    /// The session's first baseline was lost with the store, so what it did before the second is unknown.
    pub lost_baseline: bool,
    pub background: Background,
}

/// What the commands that a session leaves running may have done between its turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Background {
    #[default]
    Quiet,
    /// Some were running at the last stop.
    Running,
    /// Files changed while they ran, and nobody can know whether they or the person did that.
    MayHaveWritten,
}
