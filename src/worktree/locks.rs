//! Taking turns: at landing, at one worktree, and at git's list of worktrees.

use crate::error::Result;
use crate::fs::Lock;
use crate::model::WorktreeName;
use crate::project::Project;

/// The name of the lock that `finish` holds.
pub(super) const LANDING: &str = "landing";

pub(crate) fn is_landing(project: &Project, name: &WorktreeName) -> bool {
    project.is_locked(&lock_name(name)) && project.is_locked(LANDING)
}

pub(super) fn lock_name(worktree: &WorktreeName) -> String {
    format!("worktree-{worktree}")
}

/// Git's bookkeeping of worktrees and branches is not safe against concurrent changes.
pub(super) fn take_turn(project: &Project, progress: &dyn Fn(&str)) -> Result<Lock> {
    project.lock("worktrees", || progress("Waiting for another worktree to be made or removed."))
}
