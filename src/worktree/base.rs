//! The commit that a worktree's work is measured from, and the tip of its target.

use super::preconditions::require_folder;
use super::{record, setup};
use crate::error::{Result, bail};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Conflict, Worktree};
use crate::project::Project;

/// In the worktree's git directory, once its base has moved.
const FIRST_BASE: &str = "agent-ops-first-base";

/// A branch that work can land on, as it is now.
pub(super) struct TargetBranch {
    pub name: String,
    pub tip: CommitId,
}

/// The main checkout's branch.
pub(super) fn usual_target(project: &Project) -> Result<TargetBranch> {
    let git = Git::at(project.repo.root());
    let Some(name) = git.branch()? else {
        bail!(WorktreeBaseUnknown, "The main checkout is on no branch. A person must switch to one there.");
    };
    let Some(tip) = git.commit("HEAD")? else {
        bail!(WorktreeBaseUnknown, "The repository has no commit to start from. A person must make the first.");
    };
    Ok(TargetBranch { name, tip })
}

pub(super) fn target_tip(project: &Project, Worktree { target, branch, .. }: &Worktree) -> Result<CommitId> {
    match Git::at(project.repo.root()).branch_tip(target)? {
        Some(tip) => Ok(tip),
        None => bail!(
            WorktreeLandingFailed,
            "The target branch {target} is gone. A person can make it again, or merge {branch}."
        ),
    }
}

/// The earliest base that is known.
pub(super) fn first(worktree: &Worktree) -> CommitId {
    let noted =
        Repo::at(&worktree.path).and_then(|repo| fs::read_text(&repo.git_dir.join(FIRST_BASE), fs::MIB).ok()?);
    // Git may have collected it, if the target was rewritten.
    let known = noted.and_then(|commit| Git::at(&worktree.path).commit(&commit).ok()?);
    known.unwrap_or_else(|| worktree.base.clone())
}

/// After a merge or a rebase by any hand, what came from the target is no longer the worktree's change.
pub(super) fn advance(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let git = Git::at(&worktree.path);
    let Some(tip) = git.branch_tip(&worktree.target)?.filter(|tip| *tip != worktree.base) else { return Ok(()) };
    let Some(shared) = git.merge_base("HEAD", &tip)? else { return Ok(()) };
    if shared == worktree.base || !git.is_ancestor(&worktree.base, &shared)? {
        return Ok(());
    }
    if worktree.conflict.is_none() && git.has_merge_by_hand(&worktree.base)? {
        note_conflict(project, worktree)?;
    }
    set(project, worktree, shared)
}

pub(super) fn set(project: &Project, worktree: &mut Worktree, base: CommitId) -> Result<()> {
    let repo = require_folder(project, worktree)?;
    setup::note_if_unknown(project, &repo, &worktree.base)?;
    let first_base = repo.git_dir.join(FIRST_BASE);
    if !first_base.exists() {
        fs::write(&first_base, worktree.base.as_bytes(), Mode::Shared)?;
    }
    worktree.base = base;
    record::save_with_tasks(project, worktree)
}

/// Notes that the work, on its present base, conflicts with the target.
pub(super) fn note_conflict(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let tasks = project.store()?.worktree_tasks(&worktree.name)?;
    worktree.conflict = Some(Conflict {
        base: worktree.base.clone(),
        earlier_tasks: tasks.into_iter().map(|record| record.task.id).collect(),
        attempted: worktree.conflict.is_some(),
    });
    record::save(project, worktree)
}
