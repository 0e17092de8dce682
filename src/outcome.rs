//! How a command can end well, and the code that names any ending.
//!
//! A success is never an [`Error`], so no `?` can pass one on and no caller has to sort errors by their exit status.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Code, Error};

macro_rules! successes {
    ($($name:ident = $text:literal, $meaning:literal;)*) => {
        /// Starts the envelope of a command that exits with 0. Scripts match on these, so they never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Success { $(#[doc = $meaning] $name,)* }

        impl Success {
            const ALL: &[Self] = &[$(Self::$name,)*];

            pub(crate) fn as_str(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }

            fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning,)* }
            }
        }
    };
}

successes! {
    InitPlanned = "INIT_PLANNED", "A dry run showed the plan.";
    InitApplied = "INIT_APPLIED", "The installation is in place.";
    UpdatePlanned = "UPDATE_PLANNED", "A dry run showed the update.";
    UpdateApplied = "UPDATE_APPLIED", "The installation is up to date.";
    UninstallPlanned = "UNINSTALL_PLANNED", "A dry run showed what would be removed.";
    UninstallApplied = "UNINSTALL_APPLIED", "The installation is removed.";
    DoctorPassed = "DOCTOR_OK", "No check failed; there may be warnings.";
    ConfigExplained = "CONFIG_EXPLAINED", "Each effective value and its layer.";
    HookAlive = "HOOK_ALIVE", "The hook's answer to a test call from `doctor`.";
    TrustStatus = "TRUST_STATUS", "The state of trust.";
    TrustGranted = "TRUST_GRANTED", "The repository's commands may run.";
    TrustRevoked = "TRUST_REVOKED", "The repository's commands may no longer run.";
    TaskCreated = "TASK_CREATED", "A task was made.";
    TaskStatus = "TASK_STATUS", "The state of one or more tasks.";
    TaskAttached = "TASK_ATTACHED", "The session now works on the task.";
    TaskCompleted = "TASK_COMPLETED", "The task is proven and complete.";
    TaskArchived = "TASK_ARCHIVED", "The task is set aside.";
    TaskExported = "TASK_EXPORTED", "The task as Markdown.";
    TaskPaused = "TASK_PAUSED", "The session may stop once, to ask a question.";
    TaskDeclared = "TASK_DECLARED", "The task is on record as changing what some tests expect.";
    TaskWaived = "TASK_WAIVED", "A person accepted the current content without proof.";
    StopAllowed = "STOP_ALLOWED", "The session may stop once, without proof.";
    VerifyPassed = "VERIFY_PASSED", "Every verifier that counts passed on this content.";
    ReviewPassed = "REVIEW_PASSED", "Two sessions passed the change.";
    ReviewShown = "REVIEW_SHOWN", "A task's last review.";
    BatchPassed = "BATCH_RESULT", "Every task of the batch is verified and reviewed.";
    PolicyPassed = "POLICY_PASSED", "No rule objects to the command.";
    PolicyList = "POLICY_LIST", "The rules in force.";
    PolicyTestPassed = "POLICY_TEST_PASSED", "Every example of the user's rules holds.";
    Log = "LOG", "Recent refusals and waivers.";
    AllowedOnce = "ALLOWED_ONCE", "The refused call may run once.";
    History = "HISTORY", "The steps that changed something.";
    HistoryStep = "HISTORY_STEP", "One step, with its diff.";
    HistoryForgotten = "HISTORY_FORGOTTEN", "The copies are gone.";
    UndoPlanned = "UNDO_PLANNED", "A dry run showed what would be taken back.";
    UndoApplied = "UNDO_APPLIED", "The steps are taken back, apart from what is named as left alone.";
    NothingDue = "NOTHING_DUE", "`done` found no change that still needs proof.";
    WorktreeReady = "WORKTREE_READY", "The worktree exists and belongs to the caller.";
    WorktreeList = "WORKTREE_LIST", "The managed worktrees.";
    WorktreeCommitted = "WORKTREE_COMMITTED", "The worktree's changes are committed.";
    WorktreeResumed = "WORKTREE_RESUMED", "The worktree now belongs to the caller.";
    WorktreeSynced = "WORKTREE_SYNCED", "The worktree has all of its target branch.";
    WorktreeRemoved = "WORKTREE_REMOVED", "The worktree and its branch are gone.";
    WorktreePruned = "WORKTREE_PRUNED", "The worktrees that were merged, or held nothing and had no owner, are gone.";
    WorktreeFinished = "WORKTREE_FINISHED", "The work is on the target branch.";
    WorktreeAwaitingApproval = "WORKTREE_AWAITING_APPROVAL", "The work is proven, and waits for a person.";
    WorktreePushed = "WORKTREE_PUSHED", "The work is proven and pushed; `request` says what became of its pull request.";
    WorktreeDiff = "WORKTREE_DIFF", "All that would land, with its proof.";
    WorktreeSentBack = "WORKTREE_SENT_BACK", "The work is rejected, and its owner will hear why.";
    Manual = "MANUAL", "Completions, or the man page.";
    Status = "STATUS", "Each session and run.";
    Recap = "REPORT", "What happened since a time, and what needs a person.";
    OfficeReady = "OFFICE_READY", "The Office's server is up.";
    RunStarted = "RUN_STARTED", "The run's supervisor is at work in the background.";
    RunRunning = "RUN_RUNNING", "The run is under way.";
    RunStatus = "RUN_STATUS", "The state of one or more runs.";
    RunLogs = "RUN_LOGS", "A run's events.";
    RunAnswered = "RUN_ANSWERED", "The answer is stored, and the run goes on.";
    RunResumed = "RUN_RESUMED", "The run goes on.";
    RunStopDone = "RUN_STOP_DONE", "No process of the run is left.";
    RunCompleted = "RUN_COMPLETED", "The run's work is proven, and has landed, waits for approval or is pushed.";
}

/// The code of an envelope, or of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ResultCode {
    Success(Success),
    Failure(Code),
}

impl ResultCode {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let successes = Success::ALL.iter().copied().map(Self::Success);
        successes.chain(Code::ALL.iter().copied().map(Self::Failure))
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Success(success) => success.as_str(),
            Self::Failure(code) => code.as_str(),
        }
    }

    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Self::Success(success) => success.meaning(),
            Self::Failure(code) => code.meaning(),
        }
    }

    pub(crate) fn exit_status(self) -> u8 {
        match self {
            Self::Success(_) => 0,
            Self::Failure(code) => code.exit_status(),
        }
    }
}

impl fmt::Display for ResultCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for ResultCode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for ResultCode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        // A later release may have stored one that this release lacks.
        Ok(Self::all().find(|code| code.as_str() == text).unwrap_or(Self::Failure(Code::Internal)))
    }
}

/// How something stands or has ended, well or badly, in words for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub code: ResultCode,
    pub message: String,
}

impl Success {
    pub(crate) fn outcome(self, message: impl Into<String>) -> Outcome {
        Outcome { code: ResultCode::Success(self), message: message.into() }
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self { code: ResultCode::Failure(error.code), message: error.message }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}
