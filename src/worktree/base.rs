//! The commit that a worktree's work is measured from, and the tip of its target.

use super::checks::require_folder;
use super::{record, setup};
use crate::error::{Result, bail};
use crate::git::Git;
use crate::model::{CommitId, Conflict, Worktree};
use crate::project::Project;

pub(super) fn tip(project: &Project, worktree: &Worktree) -> Result<CommitId> {
    let Worktree { target, branch, .. } = worktree;
    match Git::at(project.repo.root()).commit(&format!("refs/heads/{target}"))? {
        Some(tip) => Ok(tip),
        None => bail!(
            WorktreeLandingFailed,
            "The target branch {target} is gone. A person can make it again, or merge {branch}."
        ),
    }
}

/// After a merge or a rebase by any hand, what came from the target is no longer the worktree's change.
pub(super) fn advance_base(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let git = Git::at(&worktree.path);
    let Some(tip) = git.commit(&format!("refs/heads/{}", worktree.target))?.filter(|tip| *tip != worktree.base) else {
        return Ok(());
    };
    match git.merge_base("HEAD", &tip)? {
        Some(shared) if shared != worktree.base && git.is_ancestor(&worktree.base, &shared)? => {
            if worktree.conflict.is_none() && git.has_merge_by_hand(&worktree.base)? {
                note_conflict(project, worktree)?;
            }
            set_base(project, worktree, shared)
        }
        _ => Ok(()),
    }
}

pub(super) fn note_conflict(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let earlier_tasks =
        project.store()?.worktree_tasks(&worktree.name)?.into_iter().map(|record| record.task.id).collect();
    worktree.conflict =
        Some(Conflict { base: worktree.base.clone(), earlier_tasks, attempted: worktree.conflict.is_some() });
    record::save(project, worktree)
}

pub(super) fn set_base(project: &Project, worktree: &mut Worktree, base: CommitId) -> Result<()> {
    setup::note_if_unknown(project, &require_folder(project, worktree)?, &worktree.base)?;
    worktree.base = base;
    record::save_with_tasks(project, worktree)
}
