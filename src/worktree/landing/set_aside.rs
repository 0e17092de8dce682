//! Keeps files that stop being tracked, as after `git rm --cached`. To git, a checkout that gets that commit deletes them.
//!
//! They wait in the checkout's git directory while git works, so that they can be put back after a kill.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::git::{Git, Repo};
use crate::worktree::removing::rescue::move_tree;

const FOLDER: &str = "agent-ops-set-aside";

/// The files that `old` tracks, and that a checkout at its HEAD ignores and no longer tracks.
pub(super) fn now_ignored(checkout: &Path, old: &str) -> Result<Vec<PathBuf>> {
    let git = Git::at(checkout);
    let mut deleted =
        git.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=D", old, "HEAD"])?;
    // Git will not speak for a path beyond a link, or in a submodule.
    deleted.retain(|name| {
        let mut folders = name.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        folders.all(|folder| !checkout.join(folder).is_symlink() && !checkout.join(folder).join(".git").exists())
    });
    git.ignored_among(&deleted)
}

pub(super) fn take(repo: &Repo, files: &[PathBuf]) -> Result<()> {
    for name in files {
        let file = repo.checkout.join(name);
        if file.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            move_tree(&file, &repo.git_dir.join(FOLDER).join(name))?;
        }
    }
    Ok(())
}

pub(crate) fn put_back(repo: &Repo) -> Result<()> {
    let folder = repo.git_dir.join(FOLDER);
    if !folder.exists() {
        return Ok(());
    }
    for entry in WalkDir::new(&folder) {
        let entry = entry.map_err(|cause| Error::io("read", &folder)(cause.into()))?;
        if entry.file_type().is_dir() {
            continue;
        }
        let mut place = repo.checkout.join(entry.path().strip_prefix(&folder).unwrap_or(entry.path()));
        // Someone made it anew after a kill.
        while place.symlink_metadata().is_ok() {
            place.as_mut_os_string().push(".kept");
        }
        move_tree(entry.path(), &place)?;
    }
    std::fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))
}
