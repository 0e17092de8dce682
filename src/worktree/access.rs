//! Finds the worktree that a command means, and makes commands take turns.
//!
//! Locks are taken in this order: the landing, one worktree's own, then git's list of worktrees.

use super::layout::name_of;
use super::ownership::require_owner;
use super::reclaim::reclaim;
use crate::error::{Result, bail};
use crate::fs::Lock;
use crate::model::{Worktree, WorktreeName};
use crate::project::Project;
use crate::session::Caller;

const LANDING: &str = "landing";

pub(crate) fn get(project: &Project, name: &WorktreeName) -> Result<Worktree> {
    reclaim(project)?;
    match project.store()?.worktree(name)? {
        Some(worktree) => Ok(worktree),
        None => bail!(WorktreeNotFound, "There is no worktree `{name}`. `agent-ops worktree list` shows them."),
    }
}

/// The managed worktree that the caller stands in.
pub(crate) fn current(project: &Project) -> Result<Option<Worktree>> {
    if !project.repo.is_linked() {
        return Ok(None);
    }
    reclaim(project)?;
    let checkout = &project.repo.checkout;
    let named = project.store()?.worktree(&name_of(checkout))?;
    Ok(named.filter(|worktree| worktree.path == *checkout))
}

/// One of the caller's worktrees, as it is once no other command is changing it.
pub(super) fn lock_own(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    progress: &dyn Fn(&str),
) -> Result<(Lock, Worktree)> {
    // A name that is no worktree's must not become the name of a lock file.
    get(project, name)?;
    let lock = lock_worktree(project, name, progress)?;
    let worktree = get(project, name)?;
    require_owner(&worktree, caller)?;
    Ok((lock, worktree))
}

pub(super) fn lock_landing(project: &Project, progress: &dyn Fn(&str)) -> Result<Lock> {
    project.lock(LANDING, || progress("Waiting for another worktree to land."))
}

pub(super) fn lock_worktree(project: &Project, name: &WorktreeName, progress: &dyn Fn(&str)) -> Result<Lock> {
    project.lock(&lock_name(name), || progress("Waiting for another command on this worktree."))
}

pub(super) fn try_lock_worktree(project: &Project, name: &WorktreeName) -> Result<Option<Lock>> {
    project.try_lock(&lock_name(name))
}

/// Git's bookkeeping of worktrees and branches is not safe against concurrent changes.
pub(super) fn lock_git_list(project: &Project, progress: &dyn Fn(&str)) -> Result<Lock> {
    project.lock("worktrees", || progress("Waiting for another worktree to be made or removed."))
}

pub(crate) fn is_landing(project: &Project, name: &WorktreeName) -> bool {
    project.is_locked(&lock_name(name)) && project.is_locked(LANDING)
}

fn lock_name(worktree: &WorktreeName) -> String {
    format!("worktree-{worktree}")
}
