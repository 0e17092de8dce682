//! The error that reaches a user, and its stable code.
//!
//! A code is for the user's scripts. Our own code never decides by one: where a caller must tell causes apart, the
//! function returns an enum, which becomes an [`Error`] only when nobody handles it.

use std::fmt;
use std::path::Path;

use serde::{Serialize, Serializer};

macro_rules! codes {
    ($($exit:literal: { $($name:ident = $text:literal, $meaning:literal;)* })*) => {
        /// Starts every error and hook refusal. Scripts match on these, so they never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Code { $($(#[doc = $meaning] $name,)*)* }

        impl Code {
            pub(crate) const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub(crate) fn as_str(self) -> &'static str {
                match self { $($(Self::$name => $text,)*)* }
            }

            pub(crate) fn meaning(self) -> &'static str {
                match self { $($(Self::$name => $meaning,)*)* }
            }

            /// 1 is a failed check or a refusal, and 2 is work that could not run.
            pub(crate) fn exit_status(self) -> u8 {
                match self { $($(Self::$name => $exit,)*)* }
            }
        }
    };
}

codes! {
    1: {
        Declined = "DECLINED", "The question was answered with no.";
        DoctorFailed = "DOCTOR_FAILED", "A check of the installation failed.";
        HooksDisabled = "HOOKS_DISABLED", "The harness's own settings switch hooks off.";
        PromptHoldsCredential = "PROMPT_HOLDS_CREDENTIAL", "A prompt with a literal credential was held back.";
        PolicyDenied = "POLICY_DENIED", "A rule refuses the tool call.";
        PolicyAsk = "POLICY_ASK", "A rule wants a person to decide.";
        PolicyTestFailed = "POLICY_TEST_FAILED", "An example of a rule does not hold.";
        TrustRequired = "TRUST_REQUIRED", "A person has not trusted the repository's current commands.";
        PersonRequired = "PERSON_REQUIRED", "An agent ran a command that only a person may.";
        TaskUnproven = "TASK_UNPROVEN", "The task lacks passing evidence, or a passed review, for the current content.";
        TaskNotActive = "TASK_NOT_ACTIVE", "The task is already complete or archived.";
        TaskSubtasksActive = "TASK_SUBTASKS_ACTIVE", "A parent waits for its active subtasks.";
        VerifyFailed = "VERIFY_FAILED", "A verifier failed.";
        VerifyTestsChanged = "VERIFY_TESTS_CHANGED", "The new code fails the base's checks, and that is not declared.";
        ReviewFailed = "REVIEW_FAILED", "A reviewer failed a criterion, or made a blocking finding.";
        BatchFailed = "BATCH_FAILED", "A verification or a review of the batch failed.";
        AssayUnresolved = "ASSAY_UNRESOLVED", "`assay criteria` cannot resolve a request.";
        GateChanged = "COMPLETION_GATE_CHANGED", "The session changed content that is not proven.";
        GatePending = "COMPLETION_GATE_PENDING", "The turn ends while a verification, a review or a run still runs.";
        GateReleased = "COMPLETION_GATE_RELEASED", "The gate let go; the work is unverified.";
        WorktreeCreated = "WORKTREE_CREATED", "A write to the main checkout belongs in the session's worktree.";
        WorktreeRequired = "WORKTREE_REQUIRED", "The write needs a worktree, and none could be made.";
        WorktreeOwnedByOther = "WORKTREE_OWNED_BY_OTHER_SESSION", "The worktree is another session's.";
        WorktreeOwnerActive = "WORKTREE_OWNER_ACTIVE", "The worktree's owner is still at work.";
        WorktreeSharedState = "WORKTREE_SHARED_STATE", "The command would disturb the stash or the target branch, which worktrees share.";
        WorktreeHoldsWork = "WORKTREE_HOLDS_WORK", "The worktree holds work that exists nowhere else.";
        WorktreeEnterDenied = "WORKTREE_ENTER_DENIED", "A session may enter only its own worktrees.";
        WorktreeNested = "WORKTREE_NESTED", "Worktrees are added and finished from the main checkout.";
        WorktreeExists = "WORKTREE_EXISTS", "The folder or branch of that name is taken.";
        WorktreeSetupUntrusted = "WORKTREE_SETUP_UNTRUSTED", "The setup commands are not trusted.";
        WorktreeSetupFailed = "WORKTREE_SETUP_FAILED", "A setup command failed.";
        WorktreeCommitMain = "WORKTREE_COMMIT_MAIN", "`worktree commit` ran in the main checkout.";
        WorktreeCommitUnrecorded = "WORKTREE_COMMIT_UNRECORDED", "The worktree is not one of ours.";
        WorktreeCommitSessionRequired = "WORKTREE_COMMIT_SESSION_REQUIRED", "The caller names no session.";
        WorktreeCommitForeign = "WORKTREE_COMMIT_FOREIGN", "The worktree is another session's.";
        WorktreeCommitNothing = "WORKTREE_COMMIT_NOTHING", "There is nothing to commit.";
        WorktreeCommitFailed = "WORKTREE_COMMIT_FAILED", "Git or one of its hooks refused the commit.";
        WorktreeDirty = "WORKTREE_DIRTY", "The worktree has uncommitted changes.";
        WorktreeNothingToMerge = "WORKTREE_NOTHING_TO_MERGE", "The worktree has no commits of its own.";
        WorktreeTaskIncomplete = "WORKTREE_TASK_INCOMPLETE", "The worktree has no task, or one is not proven.";
        WorktreeConflict = "WORKTREE_CONFLICT", "The work conflicts with the target branch.";
        WorktreeLandingFailed = "WORKTREE_LANDING_FAILED", "The target branch could not be moved.";
        WorktreeNotWaiting = "WORKTREE_NOT_WAITING", "The worktree waits for no approval, or has changed since it did.";
        WorktreeRejected = "WORKTREE_REJECTED", "A person rejected the work.";
        WorktreePushFailed = "WORKTREE_PUSH_FAILED", "The branch could not be pushed.";
        HistoryUnsaved = "HISTORY_UNSAVED", "The call would destroy something that the history's bounds left unsaved.";
        HistoryLoss = "HISTORY_LOSS", "A turn destroyed something older than its session, of which git has no copy.";
        UndoNothingRestored = "UNDO_NOTHING_RESTORED", "All that the step changed had to be left alone.";
        OfficeDisabled = "OFFICE_DISABLED", "The Office is switched off.";
        RunTargetRequired = "RUN_TARGET_REQUIRED", "The main checkout has no branch, or no commit, for a run to land on.";
        RunTargetDirty = "RUN_TARGET_DIRTY", "The main checkout has uncommitted changes.";
        RunRepoUntrusted = "RUN_REPO_UNTRUSTED", "A run needs a person's trust in the repository's commands.";
        RunBackgroundUnsupported = "RUN_BACKGROUND_UNSUPPORTED", "A supervisor could not outlive this caller.";
        RunWorkerRefused = "RUN_WORKER_REFUSED", "A run's worker tried what its supervisor does.";
        RunAwaitingInput = "RUN_AWAITING_INPUT", "The run has a question.";
        RunStopped = "RUN_STOPPED", "Someone stopped the run.";
        RunSupervisorDead = "RUN_SUPERVISOR_DEAD", "The run's supervisor crashed, or the machine restarted.";
        RunConfigChanged = "RUN_CONFIG_CHANGED", "The config is not the one that the run started under.";
        RunHostUnavailable = "RUN_HOST_UNAVAILABLE", "The planner or a worker could not run.";
        RunTimeExhausted = "RUN_TIME_EXHAUSTED", "The run has used its minutes.";
        RunTokensExhausted = "RUN_TOKENS_EXHAUSTED", "The run has used its tokens.";
        RunRoundsExhausted = "RUN_ROUNDS_EXHAUSTED", "A task of the run has failed in each of its rounds.";
        RunPlanInvalid = "RUN_PLAN_INVALID", "The planner gave two plans that cannot be used.";
        RunWorkLost = "RUN_WORK_LOST", "The run's own worktree was removed, or its task was archived.";
        RunAbandoned = "RUN_ABANDONED", "Someone gave the run up.";
        RunEnded = "RUN_ENDED", "The run has completed or failed, and cannot go on.";
        RunNoQuestion = "RUN_NO_QUESTION", "The run has no such question.";
    }
    2: {
        Usage = "USAGE_INVALID", "The command line is wrong.";
        ConfirmationRequired = "CONFIRMATION_REQUIRED", "There is no terminal to ask on; pass `--yes`.";
        OutputPathInvalid = "OUTPUT_PATH_INVALID", "`--output` names a path that git would see.";
        NotARepository = "NOT_A_REPOSITORY", "The directory is in no git checkout.";
        NotInstalled = "NOT_INSTALLED", "The repository has no configuration.";
        HomeUnknown = "HOME_UNKNOWN", "Neither `HOME` nor `AGENT_OPS_HOME` is set.";
        ConfigInvalid = "CONFIG_INVALID", "A config file cannot be used.";
        PolicyInvalid = "POLICY_INVALID", "A rule file cannot be used.";
        ManifestInvalid = "MANIFEST_INVALID", "The record of an installation cannot be used.";
        SettingsInvalid = "SETTINGS_INVALID", "A harness's settings file cannot be edited.";
        BlockInvalid = "BLOCK_INVALID", "A managed block or its markers were edited.";
        PlanStale = "PLAN_STALE", "A file changed after the plan was made.";
        FileUnwritable = "FILE_UNWRITABLE", "A file that the plan changes cannot be written.";
        LimitExceeded = "LIMIT_EXCEEDED", "An input is past a documented limit.";
        PayloadInvalid = "HOOK_PAYLOAD_INVALID", "The harness's payload cannot be read.";
        RefusalNotFound = "REFUSAL_NOT_FOUND", "No recent refusal has that code.";
        SessionRequired = "SESSION_ID_REQUIRED", "The command needs a session.";
        SessionNotFound = "SESSION_NOT_FOUND", "No session with that id has run here.";
        SessionAmbiguous = "SESSION_ID_AMBIGUOUS", "Several sessions could be the caller.";
        TaskInvalid = "TASK_INVALID", "The title or the criteria cannot be used.";
        TaskRequired = "TASK_REQUIRED", "No task is named or attached.";
        TaskNotFound = "TASK_NOT_FOUND", "No task has that id.";
        VerifyUnknown = "VERIFY_UNKNOWN", "Verification could not reach a result.";
        CiBaseUnusable = "CI_BASE_UNUSABLE", "The clone lacks the base or the history that leads to it, or the name is ambiguous.";
        CiCheckoutDirty = "CI_CHECKOUT_DIRTY", "The checkout differs from the commit that `ci` is to judge.";
        ReviewNotRun = "REVIEW_NOT_RUN", "There is no verdict; `reason` says why.";
        ReviewNotFound = "REVIEW_NOT_FOUND", "The task has had no review.";
        BatchNotRun = "BATCH_NOT_RUN", "Nothing failed, but not every task was reviewed.";
        BatchParentRequired = "BATCH_PARENT_REQUIRED", "`--parent` is missing.";
        BatchParentNotFound = "BATCH_PARENT_NOT_FOUND", "No task has the id of `--parent`.";
        BatchParentNotActive = "BATCH_PARENT_NOT_ACTIVE", "The parent is complete or archived.";
        BatchBaseUnknown = "BATCH_BASE_UNKNOWN", "A task has no base from a flag, a review or a worktree.";
        BatchInvalidWidth = "BATCH_INVALID_WIDTH", "`--width` is not a whole number from 1 to 64.";
        BatchDirtyWorktree = "BATCH_DIRTY_WORKTREE", "The checkout has uncommitted changes.";
        AssayInvalid = "ASSAY_INVALID", "A request, a note, a criterion or an input of `assay` cannot be used.";
        OfficeUnavailable = "OFFICE_UNAVAILABLE", "The Office's server could not start.";
        RunGoalInvalid = "RUN_GOAL_INVALID", "The goal file is missing, empty or too long.";
        RunHostInvalid = "RUN_HOST_INVALID", "`--host` is missing, cannot host a run, or is not installed.";
        RunNotFound = "RUN_NOT_FOUND", "No run has that id.";
        WorktreeNotFound = "WORKTREE_NOT_FOUND", "No managed worktree has that name.";
        WorktreeBaseUnknown = "WORKTREE_BASE_UNKNOWN", "The main checkout has no branch or commit to start from.";
        RemoteUnavailable = "REMOTE_UNAVAILABLE", "Git could not fetch from the remote.";
        PullRequestFailed = "PULL_REQUEST_FAILED", "`gh` could not read, open or update the pull request.";
        StepNotFound = "STEP_NOT_FOUND", "The history has no such step.";
        HistoryDamaged = "HISTORY_DAMAGED", "A record of the history cannot be read.";
        HistoryUnavailable = "HISTORY_UNAVAILABLE", "The history could not save something. The call runs all the same.";
        SandboxBlocked = "SANDBOX_BLOCKED", "The command must write where the sandbox forbids it.";
        StoreUnavailable = "STORE_UNAVAILABLE", "The store cannot be read or written.";
        StoreTooNew = "STORE_TOO_NEW", "The store was written by a later release.";
        GitFailed = "GIT_FAILED", "Git reported an error.";
        ProcessFailed = "PROCESS_FAILED", "A program could not be started.";
        Io = "IO_FAILED", "A file could not be read or written.";
        Internal = "INTERNAL_ERROR", "A fault in agent-ops itself.";
    }
    130: { Interrupted = "INTERRUPTED", "SIGINT ended the command."; }
    143: { Terminated = "TERMINATED", "SIGTERM or SIGHUP ended the command."; }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// The message names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{code}: {message}")]
pub(crate) struct Error {
    pub code: Code,
    pub message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Code {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into() }
    }
}

impl Error {
    pub(crate) fn is_signal(&self) -> bool {
        matches!(self.code, Code::Interrupted | Code::Terminated)
    }

    /// For `map_err` on a file operation: `Error::io("read", path)`.
    pub(crate) fn io<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(std::io::Error) -> Self + 'a {
        move |cause| {
            Code::Io.error(format!(
                "Could not {action} {}: {cause}. Check the path, its permissions and the free space, then try again.",
                path.display()
            ))
        }
    }
}

/// Returns early with a coded error: `bail!(TaskNotFound, "No task {id}.")`.
macro_rules! bail {
    ($code:ident, $($format:tt)+) => {
        return Err($crate::error::Code::$code.error(format!($($format)+)))
    };
}
pub(crate) use bail;
