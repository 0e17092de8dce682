//! Faults in a branch that its tests would not show, and that must not land.

use std::path::PathBuf;

use super::taken_back;
use crate::error::Code;
use crate::git::{Git, Repo};
use crate::model::{CommitId, Worktree};
use crate::text;
use crate::worktree::committing::markers::{self, MarkerSearch};
use crate::worktree::committing::{staging, submodules, unwanted};
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::removing::unsaved_work;

/// The worktree is clean, and stands at `head`.
pub(super) fn require(worktree: &Worktree, repo: &Repo, head: &CommitId) -> LandingResult<()> {
    let base = &worktree.base;
    let changed =
        Git::at(&repo.checkout).paths(&["diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", base, head])?;
    require_checked_out(repo, &changed)?;
    require_published_submodules(repo, &changed)?;
    refuse(Code::WorktreeDirty, submodules::unlisted_in_commits(repo, base)?)?;
    refuse(Code::WorktreeDirty, unwanted::in_commits(repo, base)?)?;

    let search = MarkerSearch { worktree, accepted: &[base], had_conflict: worktree.conflict.is_some() };
    let next = format!("commit and verify in {}", text::quote_path(&repo.checkout));
    refuse(Code::WorktreeConflict, search.first_unresolved(&changed)?.map(|file| markers::refusal(&file, &next)))?;
    refuse(Code::WorktreeConflict, taken_back::refusal(worktree, head)?)
}

fn refuse(code: Code, refusal: Option<String>) -> LandingResult<()> {
    refusal.map_or(Ok(()), |message| Err(LandingError::NeedsWork(code.error(message))))
}

fn require_checked_out(repo: &Repo, changed: &[PathBuf]) -> LandingResult<()> {
    let Some(absent) = changed.iter().find(|name| repo.checkout.join(name).symlink_metadata().is_err()) else {
        return Ok(());
    };
    let is_sparse = staging::is_sparse(&Git::at(&repo.checkout))?;
    let how = if is_sparse { "Run `git sparse-checkout disable`" } else { "Check it out" };
    Err(LandingError::dirty(format!(
        "{} would land, but is not checked out, so no verifier has seen it. {how} in {}, and then `agent-ops verify --force`.",
        text::quote_path(absent),
        text::quote_path(&repo.checkout)
    )))
}

fn require_published_submodules(repo: &Repo, changed: &[PathBuf]) -> LandingResult<()> {
    for name in Git::at(&repo.checkout).gitlinks()?.iter().filter(|name| changed.contains(name)) {
        let Some(nested) = Repo::at(&repo.checkout.join(name)) else { continue };
        if unsaved_work::is_unpublished(&Git::at(&nested.checkout), "HEAD")? {
            return Err(LandingError::dirty(format!(
                "{0} stands at a commit that exists only in this worktree, so nobody could check it out. Push it, or run \
                 `git rm --cached {0}` in {1}.",
                text::quote_path(name),
                text::quote_path(&repo.checkout)
            )));
        }
    }
    Ok(())
}
