//! The copy of a worktree's record that lies in its own git directory.
//!
//! With it, a writer's calls are judged without opening the store, and no work is stranded when the store is lost.

use std::path::Path;

use super::repo::Repo;
use crate::fs;
use crate::model::Worktree;

pub(crate) const FILE: &str = "agent-ops.json";

pub(crate) fn in_git_dir(git_dir: &Path) -> Option<Worktree> {
    let bytes = fs::read(&git_dir.join(FILE), fs::MIB).ok()??;
    serde_json::from_slice(&bytes).ok()
}

/// The record of the checkout with this top, if it is one of our worktrees.
pub(crate) fn at(top: &Path) -> Option<Worktree> {
    let record = in_git_dir(&Repo::at(top)?.git_dir)?;
    Some(Worktree { path: top.to_owned(), ..record })
}
