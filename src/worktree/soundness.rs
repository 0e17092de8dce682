//! Faults in a branch that its tests would not show, and that must not land.

use super::{markers, sparse, taken_back, unsaved_work};
use crate::error::{Result, bail};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Worktree};
use crate::text;

pub(super) fn require(worktree: &Worktree, head: &CommitId) -> Result<()> {
    let git = Git::at(&worktree.path);
    let place = text::quote_path(&worktree.path);
    let changed = git.paths(&["diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", &worktree.base, head])?;
    if let Some(absent) = changed.iter().find(|name| worktree.path.join(name).symlink_metadata().is_err()) {
        let how = if sparse::is_on(&git)? { "Run `git sparse-checkout disable`" } else { "Check it out" };
        bail!(
            WorktreeDirty,
            "{} would land, but is not checked out, so no verifier has seen it. {how} in {place}, and then `agent-ops verify --force`.",
            text::quote_path(absent)
        );
    }
    for name in git.gitlinks()?.iter().filter(|name| changed.contains(name)) {
        let Some(nested) = Repo::at(&worktree.path.join(name)) else { continue };
        if unsaved_work::is_unpublished(&Git::at(&nested.checkout), "HEAD")? {
            bail!(
                WorktreeDirty,
                "{0} stands at a commit that exists only in this worktree, so nobody could check it out. Push it, or run \
                 `git rm --cached {0}` in {place}.",
                text::quote_path(name)
            );
        }
    }
    // Only after a conflict: elsewhere, markers may be what a test is about.
    if worktree.conflict.is_some()
        && let Some(file) = markers::first_gained(&worktree.path, &changed, &[&worktree.base])?
    {
        bail!(
            WorktreeConflict,
            "{} still holds conflict markers. Resolve them in {place}, commit and verify.",
            text::quote_path(&file)
        );
    }
    taken_back::require_none(worktree, head)
}
