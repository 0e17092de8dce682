//! What `status --json` prints and the Office draws. Times are seconds since the epoch, and commands are quoted for the shell.

use std::path::Path;

use serde::Serialize;

use super::reason::Reason;
use crate::model::{ReviewStatus, TaskId, TaskStatus, TestNotes, VerifyStatus, WorktreeName};
use crate::run::UnitStage;
use crate::text;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StatusView {
    pub generated_at: i64,
    pub repositories: Vec<Repository>,
    pub rooms: Vec<Room>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Repository {
    pub id: String,
    /// Its folder's, with as many of the folders above as tell it from the others in the view.
    pub name: String,
    pub path: String,
    /// Why it could not be read.
    pub problem: Option<String>,
    /// Those that a person made, which have no room.
    pub own_worktrees: Vec<WorktreeName>,
}

/// A session, or a run with its team.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Room {
    pub id: String,
    pub repository_id: String,
    pub repository: String,
    pub kind: RoomKind,
    pub name: String,
    pub title: Option<String>,
    pub task_id: Option<TaskId>,
    pub harness: String,
    pub worktree: Option<WorktreeName>,
    #[serde(flatten)]
    pub progress: Progress,
    pub status: RoomState,
    pub last_activity: i64,
    pub closed_at: Option<i64>,
    pub needs: Vec<Need>,
    /// What became of its work in other people's hands, where that needs nobody here.
    pub handovers: Vec<String>,
    /// Each handover in full, and the work that was discarded.
    pub fates: Vec<Fate>,
    pub commands: Vec<String>,
    pub agents: Vec<Occupant>,
    pub tasks: Vec<RoomTask>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RoomKind {
    #[default]
    Session,
    Run,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Progress {
    pub phase: Phase,
    pub criteria: CriteriaCount,
    pub verify: Option<ResultMark>,
    pub review: Option<ResultMark>,
    #[serde(flatten)]
    pub test_notes: TestNotes,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct CriteriaCount {
    pub passed: usize,
    pub total: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Planning,
    Implementing,
    Verifying,
    Reviewing,
    Integrating,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum ResultMark {
    Pass,
    Fail,
    Unknown,
    NotRun,
    Waived,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RoomState {
    Working,
    #[default]
    Idle,
    Waiting,
    Unverified,
    Blocked,
    Stopped,
    Failed,
    Done,
    /// Its last work was removed, and never landed.
    Discarded,
    /// The session ended with a task or a change still open.
    Unfinished,
    /// The session ended with no work, or with its work in other people's hands.
    Ended,
    /// Its harness's process has ended without a word.
    Gone,
}

/// What became of some work. It needs nobody here.
#[derive(Debug, Serialize)]
pub(crate) struct Fate {
    pub text: String,
    pub reason: Reason,
    pub command: Option<String>,
}

/// What waits for a person.
#[derive(Debug, Serialize)]
pub(crate) struct Need {
    pub kind: NeedKind,
    pub text: String,
    pub reason: Reason,
    pub command: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum NeedKind {
    /// Proven work waits to land, or to be pushed.
    Approval,
    Question,
    Blocked,
    Unverified,
    /// A turn destroyed something of the user's, which an undo can bring back.
    Loss,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Occupant {
    pub id: String,
    pub name: String,
    pub harness: String,
    pub role: OccupantRole,
    pub phase: Phase,
    pub status: RoomState,
    pub worktree: Option<WorktreeName>,
    pub task_id: Option<TaskId>,
    #[serde(flatten)]
    pub changes: ChangedFiles,
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OccupantRole {
    #[default]
    Agent,
    Coordinator,
    Planner,
    Worker,
    Reviewer,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChangedFiles {
    pub narration: Option<Narration>,
    /// The newest first, up to a limit.
    pub changed_paths: Vec<String>,
    pub changed_count: usize,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", content = "path", rename_all = "lowercase")]
pub(crate) enum Narration {
    Docs(String),
    Tests(String),
    File(String),
}

#[derive(Debug, Serialize)]
pub(crate) struct RoomTask {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
    #[serde(flatten)]
    pub progress: Progress,
    pub commands: Vec<String>,
}

impl Progress {
    pub(crate) fn is_proven(&self) -> bool {
        self.verify == Some(ResultMark::Pass)
            && self.phase == Phase::Integrating
            && self.review != Some(ResultMark::Waived)
    }
}

impl Room {
    pub(super) fn add_handover(&mut self, text: String, reason: Reason) {
        self.handovers.push(text.clone());
        self.fates.push(Fate { text, reason, command: None });
    }
}

impl Repository {
    pub(crate) fn at(root: &Path) -> Self {
        Self {
            id: text::short_hash(root.as_os_str().as_encoded_bytes(), 12),
            name: root.file_name().unwrap_or_default().display().to_string(),
            path: root.display().to_string(),
            problem: None,
            own_worktrees: Vec::new(),
        }
    }
}

/// A command that works from anywhere, since one page shows many repositories.
pub(crate) fn command_in(dir: &Path, line: &str) -> String {
    format!("cd {} && {line}", text::quote_path(dir))
}

impl From<UnitStage> for Phase {
    fn from(stage: UnitStage) -> Self {
        match stage {
            UnitStage::Waiting | UnitStage::Planning => Self::Planning,
            UnitStage::Implementing => Self::Implementing,
            UnitStage::Verifying => Self::Verifying,
            UnitStage::Reviewing => Self::Reviewing,
            UnitStage::Integrating | UnitStage::Done => Self::Integrating,
        }
    }
}

impl From<VerifyStatus> for ResultMark {
    fn from(outcome: VerifyStatus) -> Self {
        match outcome {
            VerifyStatus::Pass => Self::Pass,
            VerifyStatus::Unknown => Self::Unknown,
            VerifyStatus::Fail => Self::Fail,
        }
    }
}

impl From<ReviewStatus> for ResultMark {
    fn from(status: ReviewStatus) -> Self {
        match status {
            ReviewStatus::Pass => Self::Pass,
            ReviewStatus::Fail => Self::Fail,
            ReviewStatus::NotRun => Self::NotRun,
        }
    }
}

impl NeedKind {
    pub(super) fn status(self) -> RoomState {
        match self {
            Self::Approval | Self::Question | Self::Loss => RoomState::Waiting,
            Self::Blocked => RoomState::Blocked,
            Self::Unverified => RoomState::Unverified,
        }
    }
}
