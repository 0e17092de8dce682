//! Finds a task, and checks that it can be worked on.

use crate::advice::{self, CREATE_TASK};
use crate::error::{Result, bail};
use crate::model::{SessionId, TaskId, TaskRecord, TaskStatus};
use crate::project::Project;
use crate::proof::NextStep;
use crate::session::Caller;

pub(crate) fn get(project: &Project, id: &TaskId) -> Result<TaskRecord> {
    match project.store()?.task(id)? {
        Some(record) => Ok(record),
        None => bail!(TaskNotFound, "There is no task `{id}`. `agent-ops task status` lists the tasks."),
    }
}

/// The session's latest active task, or else its latest. In a worktree, those of that worktree come first.
pub(crate) fn attached(project: &Project, session: &SessionId) -> Result<Option<TaskRecord>> {
    let mut tasks = project.store()?.session_tasks(session)?;
    tasks.retain(|record| record.status != TaskStatus::Archived);
    Ok(tasks.into_iter().max_by_key(|record| {
        let is_here = project.repo.is_linked() && record.checkout == project.repo.checkout;
        (is_here, record.status == TaskStatus::Active)
    }))
}

/// The task of a caller who names none. A person has none attached, and means the checkout's only active one.
pub(crate) fn meant_by(project: &Project, caller: &Caller) -> Result<Option<TaskRecord>> {
    if let Some(session) = caller.session() {
        return attached(project, session);
    }
    let mut active = project.store()?.tasks()?;
    active.retain(|record| record.status == TaskStatus::Active && record.checkout == project.repo.checkout);
    Ok(if active.len() == 1 { active.pop() } else { None })
}

pub(super) fn require_active(record: &TaskRecord) -> Result<()> {
    let id = &record.task.id;
    match record.status {
        TaskStatus::Active => Ok(()),
        TaskStatus::Discarded => {
            let next = advice::instruction(&NextStep::Revive(id.clone()));
            bail!(TaskNotActive, "Task {id} was discarded with its worktree, so its work is not here. {next}")
        }
        status => bail!(TaskNotActive, "Task {id} is {}. Make a new one with `{CREATE_TASK}`.", status.as_str()),
    }
}

/// A complete task can still answer for a later edit.
pub(crate) fn require_live(record: &TaskRecord) -> Result<()> {
    if record.status.is_live() { Ok(()) } else { require_active(record) }
}

/// The name of the lock that a review of the task holds.
pub(crate) fn review_lock(task: &TaskId) -> String {
    format!("review-of-{task}")
}

/// Whether a review of the task is running, or waiting for a slot.
pub(crate) fn is_under_review(project: &Project, task: &TaskId) -> bool {
    project.is_locked(&review_lock(task))
}
