//! Finds conflict markers by reading the files, since an attribute can hide them from a diff.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::fs;
use crate::git::Git;

/// The first of these files in a checkout that has more markers than it has in each of `commits`.
pub(super) fn first_gained(checkout: &Path, files: &[PathBuf], commits: &[&str]) -> Result<Option<PathBuf>> {
    const LARGEST_MERGED: u64 = 1024 * fs::MIB;
    let git = Git::at(checkout);
    for name in files {
        let file = checkout.join(name);
        if !file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_MERGED) {
            continue;
        }
        let now = count(&fs::read(&file, LARGEST_MERGED)?.unwrap_or_default());
        let mut earlier = 0;
        for commit in commits.iter().filter(|_| now > 0) {
            earlier = earlier.max(count(&git.checked_out_bytes(commit, name)?.unwrap_or_default()));
        }
        if now > earlier {
            return Ok(Some(name.clone()));
        }
    }
    Ok(None)
}

fn count(content: &[u8]) -> usize {
    content.split(|&byte| byte == b'\n').filter(|line| is_marker(line)).count()
}

/// The attribute `conflict-marker-size` makes them longer.
fn is_marker(line: &[u8]) -> bool {
    let Some(sign @ (b'<' | b'>')) = line.first() else { return false };
    let length = line.iter().take_while(|byte| *byte == sign).count();
    length >= 7 && line.get(length) == Some(&b' ')
}
