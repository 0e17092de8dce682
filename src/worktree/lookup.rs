//! Finds the worktree that a command means.

use super::locks::lock_name;
use super::ownership::require_owner;
use super::reclaim::reclaim;
use crate::error::{Result, bail};
use crate::fs::Lock;
use crate::model::{Worktree, WorktreeName};
use crate::project::Project;
use crate::session::Caller;

pub(crate) fn get(project: &Project, name: &WorktreeName) -> Result<Worktree> {
    reclaim(project)?;
    match project.store()?.worktree(name)? {
        Some(worktree) => Ok(worktree),
        None => bail!(WorktreeNotFound, "There is no worktree `{name}`. `agent-ops worktree list` shows them."),
    }
}

/// The managed worktree that the caller stands in.
pub(crate) fn current(project: &Project) -> Result<Option<Worktree>> {
    let checkout = &project.repo.checkout;
    let Some(name) = checkout.file_name().filter(|_| project.repo.is_linked()) else { return Ok(None) };
    reclaim(project)?;
    Ok(project
        .store()?
        .worktree(&name.to_string_lossy().as_ref().into())?
        .filter(|worktree| worktree.path == *checkout))
}

/// One of the caller's worktrees, as it is once no other command is changing it.
pub(super) fn take_own_turn(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    progress: &dyn Fn(&str),
) -> Result<(Lock, Worktree)> {
    let turn = project
        .lock(&lock_name(&get(project, name)?.name), || progress("Waiting for another command on this worktree."))?;
    let worktree = get(project, name)?;
    require_owner(&worktree, caller).map(|()| (turn, worktree))
}
