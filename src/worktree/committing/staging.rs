//! Stages all of a worktree's changes, also those that `git add --all` would pass over.
//!
//! A worktree is as sparse as the main checkout, but its own changes must stay where verifiers see them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{Git, Repo};
use crate::process::Finished;

/// Returns how `git add` ended.
pub(super) fn stage_all(repo: &Repo, git: &Git) -> Result<Finished> {
    if is_sparse(git)? {
        widen_to(git, &git.status()?.uncommitted)?;
    }
    let added = git.attempt(&["add", "--all"])?;
    if added.success() {
        // A newer git's `add` skips a submodule that is set to `ignore = all`.
        let mut submodules = git.gitlinks()?;
        submodules.retain(|name| Repo::at(&repo.checkout.join(name)).is_some());
        git.for_paths(&["update-index"], &submodules)?;
    }
    Ok(added)
}

pub(crate) fn is_sparse(git: &Git) -> Result<bool> {
    git.is_on("core.sparseCheckout")
}

/// Widens a sparse checkout so that it holds these files.
pub(crate) fn widen_to(git: &Git, files: &[PathBuf]) -> Result<()> {
    let patterns: BTreeSet<PathBuf> = if git.is_on("core.sparseCheckoutCone")? {
        let folders = files.iter().filter_map(|file| file.parent());
        folders.filter(|folder| !folder.as_os_str().is_empty()).map(Path::to_owned).collect()
    } else {
        files.iter().map(|file| Path::new("/").join(file)).collect()
    };
    // Git refuses a name that looks like a pattern, such as `[id]`.
    if git.for_paths(&["sparse-checkout", "add"], &Vec::from_iter(patterns)).is_err() {
        git.bytes(&["sparse-checkout", "disable"])?;
    }
    Ok(())
}
