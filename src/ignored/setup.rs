//! Remembers the ignored paths that a worktree's setup makes: running it again would bring them back.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::listing::{Ignored, MADE_BY_SETUP, made_by_setup, setup_line};
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::Repo;

/// Runs a worktree's setup, and notes what it made, whether or not it succeeds.
pub(crate) fn noting_setup<T>(repo: &Repo, set_up: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = unexplained(repo)?;
    let outcome = set_up();
    let mut made = made_by_setup(repo)?;
    made.extend(unexplained(repo)?.difference(&before).map(|name| setup_line(repo, name)));
    let lines: Vec<_> = made.into_iter().collect();
    fs::write(&repo.git_dir.join(MADE_BY_SETUP), lines.join("\n").as_bytes(), Mode::Shared)?;
    outcome
}

/// The ignored paths that nothing is yet known to make again.
fn unexplained(repo: &Repo) -> Result<BTreeSet<PathBuf>> {
    let ignored = Ignored::with_submodules(repo)?;
    Ok(ignored.unique.into_iter().chain(ignored.repositories).collect())
}
