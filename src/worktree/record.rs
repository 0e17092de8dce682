//! What we keep in each worktree's own git directory, which goes with the worktree and which a sandbox cannot write.
//!
//! With the copy of its record, a writer's own calls are judged without opening the store, and no work is stranded
//! when the store is lost.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::root;
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::Repo;
use crate::project::Project;
use crate::store::Worktree;
use crate::text::json;

/// The paths that file tools wrote, each ended by a NUL.
const WRITTEN: &str = "agent-ops-written";

pub(super) fn save(project: &Project, worktree: &Worktree) -> Result<()> {
    project.store()?.save_worktree(worktree)?;
    let file = Repo::at(&worktree.path).map(|repo| repo.git_dir.join(Worktree::COPY));
    file.map_or(Ok(()), |file| fs::write(&file, json::pretty(worktree).as_bytes(), Mode::Shared))
}

/// Whether git ignores the file is asked only when the worktree is removed. Failing to note it must not stop a write.
pub(super) fn note_written(git_dir: &Path, file: &Path) {
    let _ = fs::append_bytes(&git_dir.join(WRITTEN), &[file.as_os_str().as_bytes(), b"\0"].concat());
}

/// Relative to the worktree.
pub(super) fn written(repo: &Repo) -> Result<BTreeSet<PathBuf>> {
    let all = fs::read(&repo.git_dir.join(WRITTEN), 1024 * fs::MIB)?.unwrap_or_default();
    let paths = all.split(|&byte| byte == 0).map(|path| Path::new(OsStr::from_bytes(path)));
    Ok(paths.filter_map(|path| path.strip_prefix(&repo.checkout).ok()).map(Path::to_owned).collect())
}

/// The worktrees in our folder that are not among `known`.
pub fn unrecorded(project: &Project, known: &[Worktree]) -> Vec<PathBuf> {
    let items = root(project).read_dir().into_iter().flatten().flatten();
    let folders = items.filter(|item| !item.file_name().as_bytes().starts_with(b".")).map(|item| item.path());
    let ours = |path: &PathBuf| Repo::at(path).is_some_and(|repo| repo.common_dir == project.repo.common_dir);
    let mut found: Vec<_> =
        folders.filter(|path| known.iter().all(|worktree| worktree.path != *path)).filter(ours).collect();
    found.sort();
    found
}

/// Takes back the worktrees that a new store does not know, as after `git clean -x`.
/// Each way to make one comes here first, so a store that knows any worktree knows them all.
pub fn reclaim(project: &Project) -> Result<()> {
    let root = root(project);
    if !root.exists() {
        return Ok(());
    }
    if let Some(oldest) = project.store()?.oldest_worktree()? {
        return if oldest.path.starts_with(&root) { Ok(()) } else { follow_move(project, &root) };
    }
    let lost: Vec<_> = unrecorded(project, &[]).iter().filter_map(|path| Worktree::at(path)).collect();
    if lost.is_empty() {
        return Ok(());
    }
    super::create_root(project)?;
    let store = project.store()?;
    store.transaction(|| lost.iter().try_for_each(|worktree| store.save_worktree(worktree)))
}

/// After the repository's folder was moved or copied, joins each worktree in it to this repository again.
/// `git worktree repair` would, in a copy, take the worktree away from the original.
fn follow_move(project: &Project, root: &Path) -> Result<()> {
    let store = project.store()?;
    // The oldest goes last, since it is what says that all is done.
    for known in store.worktrees()?.into_iter().rev() {
        let moved = Worktree { path: root.join(&known.name), ..known.clone() };
        let pointer = moved.path.join(".git");
        let Some(old) = fs::read(&pointer, fs::MIB).ok().flatten().filter(|_| moved.path != known.path) else {
            continue;
        };
        let name = Path::new(OsStr::from_bytes(old.trim_ascii_end())).file_name().unwrap_or_default();
        let git_dir = project.repo.common_dir.join("worktrees").join(name);
        if Worktree::in_git_dir(&git_dir).is_some_and(|copy| copy.name == known.name) {
            fs::write(&git_dir.join("gitdir"), &[pointer.as_os_str().as_bytes(), b"\n"].concat(), Mode::Shared)?;
            fs::write(&pointer, &[b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat(), Mode::Shared)?;
            store
                .worktree_tasks(&moved.name)?
                .iter()
                .try_for_each(|record| store.move_task(&record.task.id, &moved))?;
            save(project, &moved)?;
        }
    }
    Ok(())
}
