//! What `report --json` prints. Times are seconds since the epoch, and each command works from any folder.

use serde::Serialize;

use crate::model::{JournalEntry, RunId, SessionId, TaskTitle, TestNotes, WorktreeName};
use crate::policy::log::LoggedDecision;

#[derive(Serialize)]
pub(crate) struct Recap {
    pub since: i64,
    pub repositories: Vec<RepositoryRecap>,
    pub unread: Vec<UnreadRepository>,
}

#[derive(Serialize)]
pub(crate) struct UnreadRepository {
    pub path: String,
    pub problem: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RepositoryRecap {
    pub path: String,
    /// The most urgent first.
    pub needs: Vec<OpenNeed>,
    /// What landed, was completed or was proposed.
    pub delivered: Vec<JournalEntry>,
    pub unfinished: Vec<Unfinished>,
    pub tests: Vec<NotedTests>,
    pub losses: Vec<OpenLoss>,
    pub refusals: Vec<RefusalGroup>,
}

/// A need as `status` has it, with the name of its room.
#[derive(Serialize)]
pub(crate) struct OpenNeed {
    pub who: String,
    pub kind: String,
    pub text: String,
    pub command: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Unfinished {
    pub time: i64,
    #[serde(flatten)]
    pub ending: Ending,
    pub command: Option<String>,
}

/// How work came to rest without being delivered.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum Ending {
    Unverified {
        session_id: SessionId,
        tasks: Vec<TaskTitle>,
        reason: String,
        was_accepted_later: bool,
    },
    /// The session went away in a turn, which the gate therefore never judged.
    BrokenOff {
        session_id: SessionId,
    },
    /// A question that `status` has given up.
    Unanswered {
        session_id: SessionId,
        text: String,
    },
    /// An active task that `status` does not show.
    LeftOpen {
        task: TaskTitle,
    },
    Rejected {
        worktree: WorktreeName,
        tasks: Vec<TaskTitle>,
        reason: String,
        was_accepted_later: bool,
    },
    Discarded {
        worktree: WorktreeName,
        tasks: Vec<TaskTitle>,
        rescue_ref: Option<String>,
    },
    Archived {
        task: TaskTitle,
    },
    RunFailed {
        run_id: RunId,
        text: String,
    },
    RunStopped {
        run_id: RunId,
        text: String,
    },
}

/// What one piece of work does to the tests.
#[derive(Serialize)]
pub(crate) struct NotedTests {
    pub tasks: Vec<TaskTitle>,
    #[serde(flatten)]
    pub notes: TestNotes,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OpenLoss {
    pub time: i64,
    pub session_id: SessionId,
    pub text: String,
    /// `None` if there is no copy.
    pub command: Option<String>,
}

/// The calls that the same rules stopped in the same way.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RefusalGroup {
    pub rule_ids: Vec<String>,
    pub decision: LoggedDecision,
    pub count: usize,
    pub last_call: String,
}
