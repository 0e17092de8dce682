//! Foresees which of a person's uncommitted files git will refuse to land over.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::Git;

/// A larger file is not read at each look, and counts as different.
const MAX_COMPARED_BYTES: u64 = 16 * fs::MIB;

/// `landing` names what the worktree changes, and `edits` what is uncommitted in the main checkout.
pub(super) fn files(main: &Path, worktree: &Path, landing: &[String], edits: &[String]) -> Result<Vec<String>> {
    let git = Git::at(main);
    let (equal, mut blocking): (Vec<_>, Vec<_>) = edits
        .iter()
        .map(PathBuf::from)
        .filter(|edit| landing.iter().any(|name| overlap(edit, name.as_ref())))
        .partition(|edit| are_equal(&main.join(edit), &worktree.join(edit)));
    if !equal.is_empty() {
        // An equal file is in the way only if another version of it is staged.
        let staged = git.staged_beyond("HEAD")?;
        let unstaged = if staged.is_empty() { Vec::new() } else { git.status()?.unstaged };
        blocking.extend(equal.into_iter().filter(|edit| staged.contains(edit) && unstaged.contains(edit)));
    }
    let present =
        landing.iter().map(PathBuf::from).filter(|name| [main, worktree].iter().all(|top| top.join(name).is_file()));
    blocking.extend(git.ignored_among(&present.collect::<Vec<_>>())?);
    Ok(blocking.iter().map(|name| name.to_string_lossy().into_owned()).collect())
}

/// A file is also in the way of a folder of its name.
fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

fn are_equal(one: &Path, other: &Path) -> bool {
    match (Stamp::of(one), Stamp::of(other)) {
        (None, None) => true,
        (Some(_), Some(_)) => content(one).is_some_and(|found| Some(found) == content(other)),
        _ => false,
    }
}

/// A plain file as git sees it: its execute bit, and its bytes.
fn content(file: &Path) -> Option<(bool, Vec<u8>)> {
    let is_executable = Stamp::of(file).filter(|stamp| stamp.is_file())?.permissions() & 0o100 != 0;
    Some((is_executable, fs::read(file, MAX_COMPARED_BYTES).ok()??))
}
