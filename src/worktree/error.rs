//! Why a commit or a landing did not happen, for callers that act on the cause.

use crate::error::{Code, Error};
use crate::model::WorktreeName;

#[derive(Debug)]
pub(crate) enum CommitError {
    NothingToCommit,
    /// We, git or one of the project's hooks would not take the changes.
    Refused(String),
    Other(Error),
}

/// Why work did not reach its target, or the target did not reach the worktree.
#[derive(Debug)]
pub(crate) enum LandingError {
    /// The target and the work changed the same lines.
    Conflict(String),
    /// The files or the commits must change first.
    NeedsWork(Error),
    /// A task is missing, or is not proven.
    Unproven(String),
    /// The work is sound, and something else held the target. The cause names no command to try again with.
    TargetHeld {
        cause: String,
        worktree: WorktreeName,
    },
    Other(Error),
}

pub(super) type LandingResult<T> = Result<T, LandingError>;

impl LandingError {
    /// Something in the worktree is not as a commit would have it.
    pub(super) fn dirty(message: String) -> Self {
        Self::NeedsWork(Code::WorktreeDirty.error(message))
    }

    /// For a caller that is started again by a command of its own.
    pub(crate) fn retried_by(self, command: &str) -> Error {
        match self {
            Self::TargetHeld { cause, .. } => target_held(&cause, command),
            other => other.into(),
        }
    }
}

fn target_held(cause: &str, retry: &str) -> Error {
    Code::WorktreeLandingFailed.error(format!("{cause} Afterwards run `{retry}`."))
}

impl From<LandingError> for Error {
    fn from(error: LandingError) -> Self {
        match error {
            LandingError::Conflict(message) => Code::WorktreeConflict.error(message),
            LandingError::Unproven(message) => Code::WorktreeTaskIncomplete.error(message),
            LandingError::TargetHeld { cause, worktree } => {
                target_held(&cause, &format!("agent-ops worktree finish {worktree}"))
            }
            LandingError::NeedsWork(error) | LandingError::Other(error) => error,
        }
    }
}

impl From<CommitError> for Error {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::NothingToCommit => {
                Code::WorktreeCommitNothing.error("The worktree has no changes to commit. Next is `agent-ops verify`.")
            }
            CommitError::Refused(message) => Code::WorktreeCommitFailed.error(message),
            CommitError::Other(error) => error,
        }
    }
}

impl From<Error> for LandingError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Error> for CommitError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// A commit first settles what a killed merge has left.
impl From<LandingError> for CommitError {
    fn from(error: LandingError) -> Self {
        Self::Other(error.into())
    }
}
