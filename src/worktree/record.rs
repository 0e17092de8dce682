//! What we keep in each worktree's own git directory, which goes with the worktree and which a sandbox cannot write.
//!
//! With the copy of its record, a writer's own calls are judged without opening the store, and no work is stranded
//! when the store is lost.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::fs::{self, Mode, path};
use crate::git::{Repo, worktree_record};
use crate::model::{Worktree, WorktreeName};
use crate::project::Project;
use crate::text::json;

pub(super) fn save(project: &Project, worktree: &Worktree) -> Result<()> {
    let repo = Repo::at(&worktree.path).filter(|repo| repo.common_dir == project.repo.common_dir);
    save_in(project, worktree, repo.as_ref().map(|repo| repo.git_dir.as_path()))
}

/// The copy is written first, so it is never the older of the two.
pub(super) fn save_in(project: &Project, worktree: &Worktree, git_dir: Option<&Path>) -> Result<()> {
    let store = project.store()?;
    store.transaction(|| {
        fs::remove(&agreement_file(project))?;
        if let Some(git_dir) = git_dir {
            fs::write(&git_dir.join(worktree_record::FILE), json::pretty(worktree).as_bytes(), Mode::Shared)?;
        }
        store.save_worktree(worktree)
    })
}

/// Also leases it a slot, if it has none.
pub(super) fn save_with_slot(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let store = project.store()?;
    store.transaction(|| {
        if worktree.slot == 0 {
            worktree.slot = store.free_slot()?;
        }
        save(project, worktree)
    })
}

/// Also tells its tasks where it lies and what its base is.
pub(super) fn save_with_tasks(project: &Project, worktree: &Worktree) -> Result<()> {
    let store = project.store()?;
    store.transaction(|| {
        for record in store.worktree_tasks(&worktree.name)? {
            store.move_task(&record.task.id, worktree)?;
        }
        save(project, worktree)
    })
}

/// Holds a digest of the store's records, as they were when they last agreed with their copies.
pub(super) fn agreement_file(project: &Project) -> PathBuf {
    project.state_dir().join("worktrees-agree")
}

/// Each copy in the repository, with the git directory that holds it.
pub(super) fn copies(repo: &Repo) -> impl Iterator<Item = (PathBuf, Worktree)> {
    let git_dirs = repo.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
    git_dirs.filter_map(|item| Some((item.path(), worktree_record::in_git_dir(&item.path())?)))
}

/// A worktree's git directory outlives its folder, until `git worktree prune`.
pub(super) fn git_dir_of(project: &Project, name: &WorktreeName) -> Option<PathBuf> {
    copies(&project.repo).find(|(_, copy)| copy.name == *name).map(|(git_dir, _)| git_dir)
}

/// The git directory that a folder's `.git` file names. It may be gone.
pub(super) fn git_dir_named_by(folder: &Path) -> Option<PathBuf> {
    read_pointer(&folder.join(".git"), "gitdir: ")
}

/// The folder that a git directory takes for its own. It may be gone.
pub(super) fn folder_named_by(git_dir: &Path) -> Option<PathBuf> {
    read_pointer(&git_dir.join("gitdir"), "")?.parent().map(Path::to_owned)
}

fn read_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let bytes = fs::read(file, fs::MIB).ok()??;
    let named = bytes.strip_prefix(prefix.as_bytes())?.trim_ascii_end();
    Some(path::real(&file.parent()?.join(OsStr::from_bytes(named))))
}

/// Tells a git directory where its folder is. `git worktree repair` would, in a copy, take the original's worktree.
pub(super) fn name_folder(git_dir: &Path, folder: &Path) -> Result<()> {
    fs::write(&git_dir.join("gitdir"), &[folder.as_os_str().as_bytes(), b"/.git\n"].concat(), Mode::Shared)
}

/// Tells a folder where its git directory is.
pub(super) fn name_git_dir(folder: &Path, git_dir: &Path) -> Result<()> {
    fs::write(&folder.join(".git"), &[b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat(), Mode::Shared)
}

/// Paths that the hook saw in a writer's calls. What they mean is asked only at a commit, a landing or a removal.
#[derive(Clone, Copy)]
pub(super) enum PathLog {
    /// What file tools wrote.
    Written,
    /// What `git add` was given.
    StagedByName,
    /// The folders in which `git add` was told to take whatever it found.
    BlanketAdds,
}

impl PathLog {
    /// Each path in it is ended by a NUL.
    fn file(self, git_dir: &Path) -> PathBuf {
        git_dir.join(match self {
            Self::Written => "agent-ops-written",
            Self::StagedByName => "agent-ops-staged-by-name",
            Self::BlanketAdds => "agent-ops-blanket-adds",
        })
    }

    /// Failing to note a path must not stop the call.
    pub(super) fn note(self, git_dir: &Path, real: &Path) {
        let _ = fs::append_bytes(&self.file(git_dir), &[real.as_os_str().as_bytes(), b"\0"].concat());
    }

    /// Relative to the worktree.
    pub(super) fn read(self, repo: &Repo) -> Result<BTreeSet<PathBuf>> {
        let all = fs::read(&self.file(&repo.git_dir), 1024 * fs::MIB)?.unwrap_or_default();
        let paths = all.split(|&byte| byte == 0).map(|path| Path::new(OsStr::from_bytes(path)));
        Ok(paths.filter_map(|path| path.strip_prefix(&repo.checkout).ok()).map(Path::to_owned).collect())
    }
}
