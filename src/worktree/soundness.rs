//! Faults in a branch that its tests would not show, and that must not land.

use std::path::PathBuf;

use super::holdings;
use crate::error::{Result, bail};
use crate::git::{Git, Repo};
use crate::project::Project;
use crate::store::Worktree;
use crate::text;

pub(super) fn require(project: &Project, worktree: &Worktree, head: &str) -> Result<()> {
    let (git, place) = (Git::at(&worktree.path), text::quote_path(&worktree.path));
    let changed = git.paths(&["diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", &worktree.base, head])?;
    if let Some(absent) = changed.iter().find(|name| worktree.path.join(name).symlink_metadata().is_err()) {
        bail!(
            WorktreeDirty,
            "{} would land, but is not checked out, so no verifier has seen it. Check it out in {place}, and run `agent-ops verify --force`.",
            text::quote_path(absent)
        );
    }
    for name in git.gitlinks()?.iter().filter(|name| changed.contains(name)) {
        let Some(nested) = Repo::at(&worktree.path.join(name)) else { continue };
        if holdings::is_unpublished(&Git::at(&nested.checkout), "HEAD")? {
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
        && let Some(file) = gains_markers(project, worktree, head)?
    {
        bail!(
            WorktreeConflict,
            "{} still holds conflict markers. Resolve them in {place}, commit and verify.",
            text::quote_path(&file)
        );
    }
    Ok(())
}

fn gains_markers(project: &Project, worktree: &Worktree, head: &str) -> Result<Option<PathBuf>> {
    let git = Git::at(&worktree.path);
    let diffs = project.diff(&git.tree_of(Some(&worktree.base))?, &git.tree_of(Some(head))?)?;
    let is_marker = |line: &String| super::conflict::is_marker(line.as_bytes());
    Ok(diffs.into_iter().find(|diff| diff.added.iter().any(is_marker)).map(|diff| diff.path.into()))
}
