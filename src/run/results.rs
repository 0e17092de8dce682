//! A task's newest results, for display. Nothing is decided from them, so trouble with them fails no work.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::fs::{self, Mode};
use crate::model::{ReviewStatus, TaskId, VerifyStatus};
use crate::project::Project;
use crate::text::json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TaskResults {
    pub verify: Option<VerifyStatus>,
    pub review: Option<ReviewStatus>,
    /// How many criteria hold.
    pub passed: usize,
}

fn file(project: &Project, task: &TaskId) -> PathBuf {
    project.state_dir().join("runs").join(format!("{task}.json"))
}

impl TaskResults {
    pub(super) fn verified(status: VerifyStatus, passed: usize) -> Self {
        Self { verify: Some(status), review: None, passed }
    }

    pub(super) fn of(project: &Project, task: &TaskId) -> Self {
        let bytes = fs::read(&file(project, task), fs::MIB).ok().flatten().unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(super) fn note(project: &Project, task: &TaskId, change: impl FnOnce(&mut Self)) {
        let mut outcomes = Self::of(project, task);
        change(&mut outcomes);
        let _ = fs::write(&file(project, task), json::pretty(&outcomes).as_bytes(), Mode::Private);
    }
}
