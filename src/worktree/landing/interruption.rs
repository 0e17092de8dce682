//! What a killed git leaves behind: a process that has not ended yet, lock files, and files that are half written.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::note;
use crate::error::{Error, Result};
use crate::git::{Git, Repo};
use crate::model::Worktree;
use crate::project::Project;
use crate::worktree::error::LandingError;
use crate::worktree::record;
use crate::{fs, process, text};

/// In the environment of a git that changes files for us, so that a later command can tell whether it still lives.
pub(super) const MARK: &str = "AGENT_OPS_MOVE";

/// A git whose caller was killed goes on alone. Returns whether it has ended.
pub(super) fn wait_for_git(mark: &str) -> bool {
    eventually(Duration::from_secs(10), || !process::any_marked(MARK, mark))
}

fn eventually(limit: Duration, holds: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while !holds() {
        if started.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

/// Those of these lock files that stay. A git at work holds one only for a moment.
fn lasting(mut locks: Vec<PathBuf>) -> Vec<PathBuf> {
    locks.retain(|lock| lock.exists());
    eventually(Duration::from_secs(1), || locks.iter().all(|lock| !lock.exists()));
    locks.retain(|lock| lock.exists());
    locks
}

fn locks_in(git_dir: &Path) -> Vec<PathBuf> {
    let folders = [git_dir.to_owned(), git_dir.join("reftable")];
    let files = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten().map(|item| item.path());
    // Git writes `packed-refs.new` under the lock, and will not write over it.
    files
        .filter(|file| file.extension().is_some_and(|kind| kind == "lock") || file.ends_with("packed-refs.new"))
        .collect()
}

fn own_locks(project: &Project, worktree: &Worktree) -> Vec<PathBuf> {
    let mut locks = record::git_dir_of(project, &worktree.name).as_deref().map(locks_in).unwrap_or_default();
    locks.push(project.repo.common_dir.join(format!("refs/heads/{}.lock", worktree.branch)));
    locks
}

/// After our own git was killed, frees what only this worktree locks.
pub(super) fn free_own_locks(project: &Project, worktree: &Worktree) -> Result<()> {
    lasting(own_locks(project, worktree)).iter().try_for_each(|lock| fs::remove(lock))
}

/// Only a landing writes our notes, and landings take turns.
pub(super) fn free_notes_lock(project: &Project) -> Result<()> {
    let lock = project.repo.common_dir.join(format!("{}.lock", note::REFERENCE));
    lasting(vec![lock]).iter().try_for_each(|lock| fs::remove(lock))
}

/// Adds the way on to a failure that a lock file may have caused. No lock causes a fault in the work itself.
pub(super) fn name_stale_locks(project: &Project, worktree: &Worktree, error: LandingError) -> LandingError {
    match error {
        LandingError::Other(error) => LandingError::Other(with_stale_locks(project, worktree, error)),
        LandingError::TargetHeld { cause, worktree: name } => {
            LandingError::TargetHeld { cause: cause + &stale_lock_advice(project, worktree), worktree: name }
        }
        LandingError::Conflict(_) | LandingError::NeedsWork(_) | LandingError::Unproven(_) => error,
    }
}

/// As [`name_stale_locks`], for a step that only git or the file system can fail.
pub(crate) fn with_stale_locks(project: &Project, worktree: &Worktree, mut error: Error) -> Error {
    if !error.is_signal() {
        error.message += &stale_lock_advice(project, worktree);
    }
    error
}

/// A further line, or nothing. A shared lock may be that of a person's `git commit`, which waits for its editor, so it
/// is never removed unasked.
fn stale_lock_advice(project: &Project, worktree: &Worktree) -> String {
    let mut locks = own_locks(project, worktree);
    locks.extend(locks_in(&project.repo.common_dir));
    locks.push(project.repo.common_dir.join(format!("refs/heads/{}.lock", worktree.target)));
    if let Ok(Some(holder)) = holder_of(project, &worktree.target)
        && holder.is_linked()
    {
        locks.extend(locks_in(&holder.git_dir));
    }
    let names: Vec<_> = lasting(locks).iter().map(|lock| text::quote_path(lock)).collect();
    if names.is_empty() {
        return String::new();
    }
    format!(
        "\nA git that was killed leaves its locks. If none is running in this repository, run `rm -f {}` and try again.",
        names.join(" ")
    )
}

/// The checkout of this repository that has a branch checked out.
pub(super) fn holder_of(project: &Project, branch: &str) -> Result<Option<Repo>> {
    let main = Git::at(project.repo.root());
    // Git's own list cannot name a main checkout whose git directory lies apart from it.
    let folder = if project.repo.main.is_some() && main.branch()?.as_deref() == Some(branch) {
        Some(project.repo.root().to_owned())
    } else {
        main.checkout_of(branch)?
    };
    let repo = folder.and_then(|folder| Repo::at(&fs::path::real(&folder)));
    Ok(repo.filter(|repo| repo.common_dir == project.repo.common_dir))
}

/// Whether a file is what git leaves if it is killed while, or just after, it writes that file as `commit` has it.
pub(super) fn is_start_of(checkout: &Path, name: &Path, commit: &str) -> Result<bool> {
    let file = checkout.join(name);
    let content = match file.read_link() {
        Ok(target) => Some(target.into_os_string().into_vec()),
        Err(_) => fs::read(&file, 1024 * fs::MIB).ok().flatten(),
    };
    let Some(content) = content else { return Ok(false) };
    Ok(Git::at(checkout).checked_out_bytes(commit, name)?.is_some_and(|whole| whole.starts_with(&content)))
}

/// Makes these files, and what is staged of them, as HEAD has them.
pub(super) fn discard(checkout: &Path, names: &BTreeSet<PathBuf>) -> Result<()> {
    let git = Git::at(checkout);
    let mut dirty = git.status()?.uncommitted;
    dirty.retain(|name| names.contains(name));
    let mut tracked = Vec::new();
    for name in &dirty {
        if git.entry("HEAD", name)?.is_some() {
            tracked.push(name.clone());
        } else if !checkout.join(name).is_dir() {
            fs::remove(&checkout.join(name))?;
        }
    }
    git.for_paths(&["reset", "--quiet", "HEAD"], &dirty)?;
    git.for_paths(&["checkout-index", "--force", "--index"], &tracked)
}
