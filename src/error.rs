//! Stable result codes, and the error that carries one.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

macro_rules! codes {
    ($($exit:literal: { $($name:ident = $text:literal, $meaning:literal;)* })*) => {
        /// Starts every envelope, error and hook refusal. Scripts match on these, so they never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($(#[doc = $meaning] $name,)*)* }

        impl Code {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub fn as_str(self) -> &'static str {
                match self { $($(Self::$name => $text,)*)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $($(Self::$name => $meaning,)*)* }
            }

            /// 0 is success, 1 a failed check or a refusal, 2 work that could not run.
            pub fn exit_status(self) -> u8 {
                match self { $($(Self::$name => $exit,)*)* }
            }
        }
    };
}

codes! {
    0: {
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
        WorktreeReady = "WORKTREE_READY", "The worktree exists and belongs to the caller.";
        WorktreeList = "WORKTREE_LIST", "The managed worktrees.";
        WorktreeCommitted = "WORKTREE_COMMITTED", "The worktree's changes are committed.";
        WorktreeResumed = "WORKTREE_RESUMED", "The worktree now belongs to the caller.";
        WorktreeSynced = "WORKTREE_SYNCED", "The worktree has all of its target branch.";
        WorktreeRemoved = "WORKTREE_REMOVED", "The worktree and its branch are gone.";
        WorktreePruned = "WORKTREE_PRUNED", "The worktrees that held nothing and had no owner are gone.";
        WorktreeFinished = "WORKTREE_FINISHED", "The work is on the target branch.";
        Manual = "MANUAL", "Completions, or the man page.";
        Status = "STATUS", "Each session and run.";
        OfficeReady = "OFFICE_READY", "The Office's server is up.";
        RunStarted = "RUN_STARTED", "The run's supervisor is at work in the background.";
        RunRunning = "RUN_RUNNING", "The run is under way.";
        RunStatus = "RUN_STATUS", "The state of one or more runs.";
        RunLogs = "RUN_LOGS", "A run's events.";
        RunAnswered = "RUN_ANSWERED", "The answer is stored, and the run goes on.";
        RunResumed = "RUN_RESUMED", "The run goes on.";
        RunStopDone = "RUN_STOP_DONE", "No process of the run is left.";
        RunCompleted = "RUN_COMPLETED", "The run's work is proven and on the target branch.";
    }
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

impl<'de> Deserialize<'de> for Code {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        // A later release may have stored one that this release lacks.
        Ok(Self::ALL.iter().copied().find(|code| code.as_str() == text).unwrap_or(Self::Internal))
    }
}

/// The message names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into() }
    }
}

impl Error {
    pub fn is_signal(&self) -> bool {
        matches!(self.code, Code::Interrupted | Code::Terminated)
    }

    /// For `map_err` on a file operation: `Error::io("read", path)`.
    pub fn io<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(std::io::Error) -> Self + 'a {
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
