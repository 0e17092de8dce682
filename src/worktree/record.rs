//! A copy of each worktree's record in its own git directory, which goes with the worktree and which a sandbox cannot write.
//!
//! With it, a session's own writes are judged without opening the store, and no work is stranded when the store is lost.

use std::path::{Path, PathBuf};

use super::root;
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::Repo;
use crate::project::Project;
use crate::store::Worktree;
use crate::text::json;

fn file(worktree: &Path) -> Option<PathBuf> {
    Repo::at(worktree).map(|repo| repo.git_dir.join("agent-ops.json"))
}

pub(super) fn read(worktree: &Path) -> Option<Worktree> {
    let record: Worktree = serde_json::from_slice(&fs::read(&file(worktree)?, fs::MIB).ok()??).ok()?;
    Some(Worktree { path: worktree.to_owned(), ..record })
}

pub(super) fn save(project: &Project, worktree: &Worktree) -> Result<()> {
    project.store()?.save_worktree(worktree)?;
    file(&worktree.path).map_or(Ok(()), |file| fs::write(&file, json::pretty(worktree).as_bytes(), Mode::Shared))
}

/// The worktrees in our folder that are not among `known`.
pub fn unrecorded(project: &Project, known: &[Worktree]) -> Vec<PathBuf> {
    let folders = root(project).read_dir().into_iter().flatten().flatten().map(|item| item.path());
    let ours = |path: &PathBuf| Repo::at(path).is_some_and(|repo| repo.common_dir == project.repo.common_dir);
    let mut found: Vec<_> =
        folders.filter(|path| known.iter().all(|worktree| worktree.path != *path)).filter(ours).collect();
    found.sort();
    found
}

/// Takes back the worktrees that a new store does not know, as after `git clean -x`.
pub fn reclaim(project: &Project) -> Result<()> {
    if !root(project).exists() {
        return Ok(());
    }
    let store = project.store()?;
    for lost in unrecorded(project, &store.worktrees()?).iter().filter_map(|path| read(path)) {
        fs::create_ignored_dir(&root(project), Mode::Shared)?;
        store.save_worktree(&lost)?;
    }
    Ok(())
}
