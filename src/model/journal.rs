//! What the journal keeps: each event with all that is needed to tell of it after its worktree and its session are gone.

use serde::{Deserialize, Serialize};

use super::{CommitId, RunId, SessionId, TaskId, TaskRecord, TestNotes, VerifierId, VerifyStatus, WorktreeName};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct JournalEntry {
    pub time: i64,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum Event {
    Landed {
        worktree: WorktreeName,
        target: String,
        commit: CommitId,
        work: AcceptedWork,
    },
    /// `place` is the pull request, or else the branch.
    Pushed {
        worktree: WorktreeName,
        place: String,
        commit: CommitId,
        work: AcceptedWork,
    },
    /// Work began to wait for a person's approval.
    Approval {
        worktree: WorktreeName,
        target: String,
        commit: CommitId,
        work: AcceptedWork,
    },
    /// A task that has no worktree, and so no landing.
    Completed {
        work: AcceptedWork,
    },
    /// A person sent work back that waited for approval.
    Rejected {
        worktree: WorktreeName,
        tasks: Vec<TaskTitle>,
        reason: String,
    },
    Discarded {
        worktree: WorktreeName,
        tasks: Vec<TaskTitle>,
        rescue_ref: Option<String>,
    },
    Archived {
        task: TaskTitle,
    },
    /// A turn ended without proof. `is_paused` says that it ended for a question.
    Unverified {
        session_id: SessionId,
        tasks: Vec<TaskTitle>,
        reason: String,
        is_paused: bool,
    },
    Question {
        session_id: SessionId,
        text: String,
    },
    RunQuestion {
        run_id: RunId,
        text: String,
    },
    RunBlocked {
        run_id: RunId,
        text: String,
    },
    RunFailed {
        run_id: RunId,
        text: String,
    },
    RunDone {
        run_id: RunId,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TaskTitle {
    pub id: TaskId,
    pub title: String,
}

/// Some tasks, with what they were accepted on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AcceptedWork {
    pub tasks: Vec<TaskTitle>,
    pub verifiers: Vec<VerifierResult>,
    /// The harnesses whose review it passed.
    pub reviewers: Vec<String>,
    /// A person's reasons for accepting it without proof.
    pub waivers: Vec<String>,
    #[serde(flatten)]
    pub test_notes: TestNotes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct VerifierResult {
    pub id: VerifierId,
    pub status: VerifyStatus,
    pub summary: String,
}

impl Event {
    /// The worktree whose work this takes off its way to the target.
    pub(crate) fn withdrawn_worktree(&self) -> Option<&WorktreeName> {
        match self {
            Self::Rejected { worktree, .. } | Self::Discarded { worktree, .. } => Some(worktree),
            _ => None,
        }
    }

    pub(crate) fn accepted_work(&self) -> Option<&AcceptedWork> {
        match self {
            Self::Landed { work, .. }
            | Self::Pushed { work, .. }
            | Self::Approval { work, .. }
            | Self::Completed { work } => Some(work),
            _ => None,
        }
    }
}

impl TaskTitle {
    pub(crate) fn of(record: &TaskRecord) -> Self {
        Self { id: record.task.id.clone(), title: record.task.title.clone() }
    }

    /// Such as "task-1 Reject empty names; task-2 Log in".
    pub(crate) fn list(tasks: &[Self]) -> String {
        let named: Vec<_> = tasks.iter().map(|task| format!("{} {}", task.id, task.title)).collect();
        if named.is_empty() { "work with no task".into() } else { named.join("; ") }
    }
}

impl AcceptedWork {
    pub(crate) fn covers(&self, tasks: &[TaskTitle]) -> bool {
        !tasks.is_empty() && tasks.iter().all(|task| self.tasks.contains(task))
    }
}
