//! What stands between work and "done", and the one step that closes it.

use std::path::PathBuf;

use super::facts::{Activity, HandedOver, Readiness};
use super::standing::{ReviewShortfall, Shortfall};
use crate::model::{Breach, CommitId, TaskId, WorktreeName};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    /// The other gaps may close by themselves when this ends.
    StillRunning(Activity),
    NoTask {
        worktree: Option<WorktreeName>,
    },
    Unverified {
        task: TaskId,
        shortfall: Shortfall,
        readiness: Readiness,
    },
    Unreviewed {
        task: TaskId,
        shortfall: ReviewShortfall,
    },
    SubtaskActive {
        task: TaskId,
        subtask: TaskId,
    },
    SubtaskDiscarded {
        task: TaskId,
        subtask: TaskId,
    },
    /// All is proven, and `task complete` has not been run.
    Incomplete {
        task: TaskId,
    },
    CommitLeftBehind(LeftCommit),
}

/// A session's commit that a branch, a tag or a remote holds, and that its checkout's HEAD does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LeftCommit {
    pub id: CommitId,
    pub checkout: PathBuf,
    /// Such as `feature` or `origin/feature`.
    pub holder: String,
    pub is_on_local_branch: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum NextStep {
    Wait,
    CreateTask {
        worktree: Option<WorktreeName>,
    },
    AddVerifier,
    GrantTrust(TaskId),
    Verify(TaskId),
    MendAndVerify(TaskId),
    MendOrDeclare(TaskId, Vec<Breach>),
    Review(TaskId),
    ReviewFromBase(TaskId),
    MendFindings(TaskId),
    /// `fix` ends the outage.
    RetryReview {
        task: TaskId,
        fix: String,
    },
    AskPerson(TaskId),
    LookAt(TaskId),
    Revive(TaskId),
    Complete(TaskId),
    Land {
        worktree: WorktreeName,
        main_checkout: PathBuf,
        needs_commit: bool,
    },
    /// The work has left the agent's hands, and this follows from what became of it.
    AfterHandover(WorktreeName, HandedOver),
    ProveCommit(LeftCommit),
}

impl Gap {
    pub(crate) fn next(&self) -> NextStep {
        match self.clone() {
            Self::StillRunning(_) => NextStep::Wait,
            Self::NoTask { worktree } => NextStep::CreateTask { worktree },
            Self::Unverified { task, shortfall, readiness } => match (readiness, shortfall) {
                (Readiness::NoVerifier, _) => NextStep::AddVerifier,
                (Readiness::Untrusted, _) => NextStep::GrantTrust(task),
                (Readiness::Ready, Shortfall::NotRun(..)) => NextStep::Verify(task),
                (Readiness::Ready, Shortfall::TestsChanged { breaches, .. }) => NextStep::MendOrDeclare(task, breaches),
                (Readiness::Ready, _) => NextStep::MendAndVerify(task),
            },
            Self::Unreviewed { task, shortfall } => match shortfall {
                ReviewShortfall::Missing => NextStep::Review(task),
                ReviewShortfall::Partial => NextStep::ReviewFromBase(task),
                ReviewShortfall::Failed => NextStep::MendFindings(task),
                ReviewShortfall::Disputed => NextStep::AskPerson(task),
                ReviewShortfall::NotRun(outage) => NextStep::RetryReview { task, fix: outage.fix },
            },
            Self::SubtaskActive { subtask, .. } => NextStep::LookAt(subtask),
            Self::SubtaskDiscarded { subtask, .. } => NextStep::Revive(subtask),
            Self::Incomplete { task } => NextStep::Complete(task),
            Self::CommitLeftBehind(commit) => NextStep::ProveCommit(commit),
        }
    }

    /// The task that it belongs to, if it belongs to one.
    pub(crate) fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Unverified { task, .. }
            | Self::Unreviewed { task, .. }
            | Self::SubtaskActive { task, .. }
            | Self::SubtaskDiscarded { task, .. }
            | Self::Incomplete { task } => Some(task),
            Self::StillRunning(_) | Self::NoTask { .. } | Self::CommitLeftBehind(_) => None,
        }
    }

    /// Whether nothing that the agent can do would close it.
    pub(crate) fn is_beyond_the_agent(&self) -> bool {
        match self {
            Self::Unreviewed { shortfall, .. } => match shortfall {
                ReviewShortfall::Disputed | ReviewShortfall::NotRun(_) => true,
                ReviewShortfall::Missing | ReviewShortfall::Partial | ReviewShortfall::Failed => false,
            },
            Self::StillRunning(_)
            | Self::NoTask { .. }
            | Self::Unverified { .. }
            | Self::SubtaskActive { .. }
            | Self::SubtaskDiscarded { .. }
            | Self::Incomplete { .. }
            | Self::CommitLeftBehind(_) => false,
        }
    }

    /// Whether the content is proven all the same, and only the tasks' bookkeeping is left.
    pub(crate) fn is_formality(&self) -> bool {
        match self {
            Self::SubtaskActive { .. } | Self::SubtaskDiscarded { .. } | Self::Incomplete { .. } => true,
            Self::StillRunning(_)
            | Self::NoTask { .. }
            | Self::Unverified { .. }
            | Self::Unreviewed { .. }
            | Self::CommitLeftBehind(_) => false,
        }
    }

    /// The lowest is dealt with first.
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::StillRunning(_) => 0,
            Self::NoTask { .. } => 1,
            // Mending either changes the content, which voids all other proof.
            Self::Unverified { .. } | Self::Unreviewed { shortfall: ReviewShortfall::Failed, .. } => 2,
            // A reviewer that is down for one task is down for the others.
            Self::Unreviewed { .. } if self.is_beyond_the_agent() => 3,
            Self::Unreviewed { .. } => 4,
            Self::SubtaskActive { .. }
            | Self::SubtaskDiscarded { .. }
            | Self::Incomplete { .. }
            | Self::CommitLeftBehind(_) => 5,
        }
    }
}
