//! The commit that a worktree's work is measured from, and the tip of its target.

use super::layout::is_our_branch;
use super::preconditions::require_folder;
use super::remote::Remote;
use super::{record, setup};
use crate::config::LandingWay;
use crate::error::{Result, bail};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Conflict, Worktree};
use crate::project::Project;

/// In the worktree's git directory, once its base has moved.
const FIRST_BASE: &str = "agent-ops-first-base";

/// A branch that work can land on, as it is now.
pub(crate) struct TargetBranch {
    pub name: String,
    pub tip: CommitId,
}

/// As the config says, except for work that goes into another of our worktrees, as in a run. That one answers for it.
pub(super) fn way_of(project: &Project, target: &str) -> Result<LandingWay> {
    let is_between_worktrees = project.config.hands_work_over()
        && is_our_branch(target)
        && project.store()?.worktrees()?.iter().any(|other| other.branch == target);
    Ok(if is_between_worktrees { LandingWay::Merge } else { project.config.worktree.landing })
}

/// The main checkout's branch. For pull requests it is the remote's, which is fetched if it can be.
pub(crate) fn usual_target(project: &Project) -> Result<TargetBranch> {
    if project.config.worktree.landing == LandingWay::PullRequest {
        return usual_remote_target(project);
    }
    let git = Git::at(project.repo.root());
    let Some(name) = git.branch()? else {
        bail!(WorktreeBaseUnknown, "The main checkout is on no branch. A person must switch to one there.");
    };
    let Some(tip) = git.commit("HEAD")? else {
        bail!(WorktreeBaseUnknown, "The repository has no commit to start from. A person must make the first.");
    };
    Ok(TargetBranch { name, tip })
}

/// The branch that the main checkout's follows. One that the remote lacks can take no request.
fn usual_remote_target(project: &Project) -> Result<TargetBranch> {
    let git = Git::at(project.repo.root());
    let local = git.branch()?.unwrap_or_default();
    let followed = git.setting(&[&format!("branch.{local}.merge")])?;
    let name = followed.as_deref().and_then(|full| full.strip_prefix("refs/heads/")).unwrap_or(&local);
    let remote = Remote::of(project, name)?;
    match remote.latest_tip(name)? {
        Some(tip) => Ok(TargetBranch { name: name.to_owned(), tip }),
        None => default_target(project, &remote),
    }
}

pub(super) fn default_target(project: &Project, remote: &Remote) -> Result<TargetBranch> {
    match remote.default_branch()? {
        Some(name) => named_target(project, &name),
        None => bail!(
            WorktreeBaseUnknown,
            "No branch of {0} is known to start from. A person can push the first, or run `git fetch {0}`.",
            remote.name
        ),
    }
}

/// For pull requests it is fetched, if it can be.
pub(super) fn named_target(project: &Project, name: &str) -> Result<TargetBranch> {
    if way_of(project, name)? == LandingWay::PullRequest {
        Remote::of(project, name)?.latest_tip(name)?;
    }
    match known_tip(project, name)? {
        Some(tip) => Ok(TargetBranch { name: name.to_owned(), tip }),
        None => bail!(WorktreeLandingFailed, "The target branch {name} is gone. A person can make it again."),
    }
}

/// It does not ask the remote.
fn known_tip(project: &Project, target: &str) -> Result<Option<CommitId>> {
    match way_of(project, target)? {
        LandingWay::PullRequest => Remote::of(project, target)?.known_tip(target),
        LandingWay::Merge | LandingWay::Approval => Git::at(project.repo.root()).branch_tip(target),
    }
}

pub(super) fn target_tip(project: &Project, Worktree { target, branch, .. }: &Worktree) -> Result<CommitId> {
    match known_tip(project, target)? {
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
pub(super) fn advanced(project: &Project, worktree: &Worktree) -> Result<Option<CommitId>> {
    let git = Git::at(&worktree.path);
    let Some(tip) = known_tip(project, &worktree.target)?.filter(|tip| *tip != worktree.base) else { return Ok(None) };
    let Some(shared) = git.merge_base("HEAD", &tip)? else { return Ok(None) };
    Ok((shared != worktree.base && git.is_ancestor(&worktree.base, &shared)?).then_some(shared))
}

/// Moves the base as [`advanced`] says.
pub(super) fn advance(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let Some(shared) = advanced(project, worktree)? else { return Ok(()) };
    if worktree.conflict.is_none() && Git::at(&worktree.path).has_merge_by_hand(&worktree.base)? {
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
    worktree.conflict = Some(Conflict { base: worktree.base.clone(), attempted: worktree.conflict.is_some() });
    record::save(project, worktree)
}
