//! What a sentence of the view says, for a reader that words it in another language.

use serde::Serialize;

use crate::model::{Concern, TaskId, WorktreeName};
use crate::outcome::ResultCode;
use crate::proof::{Gap, ReviewShortfall, Shortfall};

/// `src/office/page/reasons.js` has a sentence for each.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum Reason {
    /// The text is an agent's own.
    Asked,
    AwaitsApproval {
        worktree: WorktreeName,
        target: String,
        concerns: Vec<Concern>,
    },
    Rejected {
        worktree: WorktreeName,
        why: String,
    },
    Pushed {
        worktree: WorktreeName,
        place: String,
    },
    Merged {
        worktree: WorktreeName,
        target: String,
    },
    Discarded {
        worktree: WorktreeName,
        saved_in: Vec<String>,
    },
    NotLanded,
    Conflict {
        target: String,
    },
    HalfMerged {
        worktree: WorktreeName,
    },
    BehindEdits {
        worktree: WorktreeName,
        files: String,
    },
    FolderGone,
    RunBlocked {
        code: ResultCode,
    },
    Destroyed {
        files: String,
        has_copy: bool,
    },
    StillRunning,
    NoTask,
    NoVerifier {
        task: TaskId,
    },
    NotVerified {
        task: TaskId,
        verifier: String,
    },
    VerifierFailed {
        task: TaskId,
        verifier: String,
    },
    TestsChanged {
        task: TaskId,
        verifier: String,
    },
    NotReviewed {
        task: TaskId,
    },
    ReviewFailed {
        task: TaskId,
    },
    WaitsForSubtask {
        task: TaskId,
        subtask: TaskId,
    },
    Incomplete {
        task: TaskId,
    },
    CommitUnproven {
        holder: String,
    },
}

impl From<&Gap> for Reason {
    fn from(gap: &Gap) -> Self {
        match gap.clone() {
            Gap::StillRunning(_) => Self::StillRunning,
            Gap::NoTask { .. } => Self::NoTask,
            Gap::Unverified { task, shortfall, .. } => unverified(task, shortfall),
            Gap::Unreviewed { task, shortfall: ReviewShortfall::Failed | ReviewShortfall::Disputed } => {
                Self::ReviewFailed { task }
            }
            Gap::Unreviewed { task, .. } => Self::NotReviewed { task },
            Gap::SubtaskActive { task, subtask } | Gap::SubtaskDiscarded { task, subtask } => {
                Self::WaitsForSubtask { task, subtask }
            }
            Gap::Incomplete { task } => Self::Incomplete { task },
            Gap::CommitLeftBehind(commit) => Self::CommitUnproven { holder: commit.holder },
        }
    }
}

fn unverified(task: TaskId, shortfall: Shortfall) -> Reason {
    match shortfall {
        Shortfall::NoVerifier | Shortfall::Unconfigured(_) => Reason::NoVerifier { task },
        Shortfall::NotRun(verifier, _) | Shortfall::NoResult { verifier, .. } => {
            Reason::NotVerified { task, verifier: verifier.to_string() }
        }
        Shortfall::Failed { verifier, .. } => Reason::VerifierFailed { task, verifier: verifier.to_string() },
        Shortfall::TestsChanged { verifier, .. } => Reason::TestsChanged { task, verifier: verifier.to_string() },
    }
}
