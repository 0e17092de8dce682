//! A worktree is as sparse as the main checkout, but its own changes must stay where verifiers see them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::Git;

pub(super) fn is_on(git: &Git) -> Result<bool> {
    is_true(git, "core.sparseCheckout")
}

fn is_true(git: &Git, key: &str) -> Result<bool> {
    Ok(git.setting(&["--type=bool", key])?.as_deref() == Some("true"))
}

/// Widens a sparse checkout so that it holds these files.
pub(super) fn include(git: &Git, files: &[PathBuf]) -> Result<()> {
    let patterns: BTreeSet<PathBuf> = if is_true(git, "core.sparseCheckoutCone")? {
        let folders = files.iter().filter_map(|file| file.parent());
        folders.filter(|folder| !folder.as_os_str().is_empty()).map(Path::to_owned).collect()
    } else {
        files.iter().map(|file| Path::new("/").join(file)).collect()
    };
    let patterns: Vec<_> = patterns.into_iter().collect();
    // Git refuses a name that looks like a pattern, such as `[id]`.
    git.for_paths(&["sparse-checkout", "add"], &patterns)
        .or_else(|_| git.bytes(&["sparse-checkout", "disable"]).map(drop))
}
