//! All that is known about one content of one checkout, before anything is concluded from it.

use std::path::PathBuf;

use crate::model::{Breach, Outage, TaskId, TestNotes, VerifierId, VerifyStatus, WorktreeName};

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    /// Absent unless the checkout is one of our worktrees.
    pub worktree: Option<WorktreeFacts>,
    pub readiness: Readiness,
    /// The tasks that speak for the content, oldest first.
    pub tasks: Vec<TaskFacts>,
    /// What of ours is at work on it now. Only a stop asks.
    pub running: Option<Activity>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct WorktreeFacts {
    pub name: WorktreeName,
    /// Where `worktree finish` must be run.
    pub main_checkout: PathBuf,
    pub has_uncommitted: bool,
    pub handed_over: Option<HandedOver>,
}

/// What has become of this very content in other people's hands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HandedOver {
    AwaitsApproval,
    Rejected {
        reason: String,
    },
    /// `place` is the address of its pull request, or else its branch.
    Pushed {
        place: String,
    },
    Merged {
        target: String,
    },
}

/// Whether `verify` could run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Readiness {
    #[default]
    Ready,
    NoVerifier,
    Untrusted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    Verification,
    Review,
    Run,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TaskFacts {
    pub id: TaskId,
    /// It was completed, on this content or an earlier one.
    pub is_complete: bool,
    /// A person's reason for accepting exactly this content.
    pub waiver: Option<String>,
    /// For each criterion, all that it needs.
    pub criteria: Vec<Vec<Check>>,
    /// Absent where no reviewer is configured.
    pub reviews: Option<ReviewFacts>,
    pub open_subtasks: Vec<OpenSubtask>,
    /// Gathered only once its verifiers have passed, or it is waived.
    pub test_notes: TestNotes,
}

/// One thing that a criterion needs, with what is on record of it.
#[derive(Clone, Debug)]
pub(crate) enum Check {
    /// The config has no verifier that could speak for it.
    NoVerifier,
    /// It names a verifier that has left the config.
    Unconfigured(VerifierId),
    NotRun(VerifierId, Tested),
    Ran {
        verifier: VerifierId,
        tested: Tested,
        status: VerifyStatus,
        summary: String,
    },
    /// The code does not satisfy the base's checks in these ways, which no declaration accounts for.
    TestsChanged(VerifierId, Vec<Breach>),
}

/// What a verifier runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tested {
    Content,
    /// The new code with the base's checks.
    BaseChecks,
    /// The base with the change's tests, where the verifier must fail.
    Base,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ReviewFacts {
    /// A review of this task passed on this content, from whichever base.
    pub has_pass: bool,
    /// Present if passed reviews of any task lead from the base to this content: the paths that they could not inspect.
    pub coverage: Option<Vec<String>>,
    /// A failed review of this content stands.
    pub has_failure: bool,
    /// How many of this task's reviews have failed, on any content.
    pub failures: usize,
    /// Why the last review of this content did not run.
    pub outage: Option<Outage>,
}

/// A subtask that is neither complete nor set aside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum OpenSubtask {
    /// In its parent's worktree, so that one landing completes both.
    Beside(TaskId),
    Apart(TaskId),
    Discarded(TaskId),
}
