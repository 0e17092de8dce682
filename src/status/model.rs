//! The snapshot. Times are seconds since the epoch, and commands are quoted for the shell.

use serde::Serialize;

use crate::run::Stage;
use crate::store::{Outcome, ReviewStatus, TaskId, TaskStatus};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub generated_at: i64,
    pub repositories: Vec<Repository>,
    pub rooms: Vec<Room>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Repository {
    pub id: String,
    pub name: String,
    pub path: String,
    /// Why it could not be read.
    pub problem: Option<String>,
    /// Those that a person made, which have no room.
    pub own_worktrees: Vec<String>,
}

/// A session, or a run with its team.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Room {
    pub id: String,
    pub repository_id: String,
    pub repository: String,
    pub kind: Kind,
    pub name: String,
    pub title: Option<String>,
    pub task_id: Option<TaskId>,
    pub harness: String,
    pub worktree: Option<String>,
    #[serde(flatten)]
    pub progress: Progress,
    pub status: Status,
    pub last_activity: i64,
    pub closed_at: Option<i64>,
    pub needs: Vec<Need>,
    pub commands: Vec<String>,
    pub agents: Vec<Agent>,
    pub tasks: Vec<TaskLine>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Session,
    Run,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Progress {
    pub phase: Phase,
    pub criteria: Criteria,
    pub verify: Option<Mark>,
    pub review: Option<Mark>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Criteria {
    pub passed: usize,
    pub total: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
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
pub enum Mark {
    Pass,
    Fail,
    Unknown,
    NotRun,
    Waived,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Working,
    #[default]
    Idle,
    Waiting,
    Unverified,
    Blocked,
    Stopped,
    Failed,
    Done,
}

/// What waits for a person.
#[derive(Debug, Serialize)]
pub struct Need {
    pub kind: NeedKind,
    pub text: String,
    pub command: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NeedKind {
    Question,
    Blocked,
    Unverified,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub id: String,
    pub name: String,
    pub harness: String,
    pub role: Role,
    pub phase: Phase,
    pub status: Status,
    pub worktree: Option<String>,
    pub task_id: Option<TaskId>,
    #[serde(flatten)]
    pub changes: Changes,
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Agent,
    Coordinator,
    Planner,
    Worker,
    Reviewer,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    pub narration: Option<Narration>,
    /// The newest few.
    pub changed_paths: Vec<String>,
    pub changed_count: usize,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", content = "path", rename_all = "lowercase")]
pub enum Narration {
    Docs(String),
    Tests(String),
    File(String),
}

#[derive(Debug, Serialize)]
pub struct TaskLine {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
    #[serde(flatten)]
    pub progress: Progress,
    pub commands: Vec<String>,
}

impl From<Stage> for Phase {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Waiting | Stage::Planning => Self::Planning,
            Stage::Implementing => Self::Implementing,
            Stage::Verifying => Self::Verifying,
            Stage::Reviewing => Self::Reviewing,
            Stage::Integrating | Stage::Done => Self::Integrating,
        }
    }
}

impl From<Outcome> for Mark {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Pass,
            Outcome::Unknown => Self::Unknown,
            Outcome::Fail => Self::Fail,
        }
    }
}

impl From<ReviewStatus> for Mark {
    fn from(status: ReviewStatus) -> Self {
        match status {
            ReviewStatus::Pass => Self::Pass,
            ReviewStatus::Fail => Self::Fail,
            ReviewStatus::NotRun => Self::NotRun,
        }
    }
}

impl NeedKind {
    pub(super) fn status(self) -> Status {
        match self {
            Self::Question => Status::Waiting,
            Self::Blocked => Status::Blocked,
            Self::Unverified => Status::Unverified,
        }
    }
}
