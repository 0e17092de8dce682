//! Takes worktrees away, and loses nothing in doing so.

use std::path::Path;

use serde::Serialize;

use super::checks::{require_outside, require_writable_git};
use super::layout::root;
use super::locks::{lock_name, take_turn};
use super::lookup::take_own_turn;
use super::ownership::{is_in_use, owner};
use super::reclaim::reclaim;
use super::unsaved_work::UnsavedWork;
use super::{fast_forward, interruption, record, rescue, set_aside, shared_hooks};
use crate::error::{Error, Result, bail};
use crate::fs;
use crate::git::{Git, Repo, worktree_record};
use crate::model::{Worktree, WorktreeName};
use crate::project::Project;
use crate::session::Caller;
use crate::text;

/// Starts the name of a folder that is being deleted.
const DOOMED: &str = ".removing-";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Removal {
    pub name: WorktreeName,
    /// A commit with all that the worktree held, on top of its own commits.
    pub rescue_ref: Option<String>,
    /// The folder with its ignored files and nested repositories that were work.
    pub saved: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Kept {
    pub name: WorktreeName,
    pub reason: String,
}

pub(crate) fn remove(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    force: bool,
    progress: &dyn Fn(&str),
) -> Result<Removal> {
    require_writable_git(project)?;
    let (_turn, worktree) = take_own_turn(project, caller, name, progress)?;
    require_outside(project, &worktree, "remove")?;
    let removal =
        fast_forward::resume(project, &worktree).and_then(|()| take_away(project, &worktree, force, progress));
    removal.map_err(|error| interruption::name_stale_locks(project, &worktree, error))
}

/// Removes the worktrees that hold nothing and whose owners are gone.
pub(crate) fn prune(project: &Project, progress: &dyn Fn(&str)) -> Result<(Vec<Removal>, Vec<Kept>)> {
    require_writable_git(project)?;
    reclaim(project)?;
    let (mut removed, mut kept) = (Vec::new(), Vec::new());
    for Worktree { name, .. } in project.store()?.worktrees()? {
        match prune_one(project, &name, progress) {
            Ok(removal) => removed.extend(removal),
            Err(signal) if signal.is_signal() => return Err(signal),
            Err(error) => kept.push(Kept { name, reason: error.message }),
        }
    }
    sweep(&root(project), progress);
    Ok((removed, kept))
}

/// The error is why it stays.
fn prune_one(project: &Project, name: &WorktreeName, progress: &dyn Fn(&str)) -> Result<Option<Removal>> {
    let (turn, worktree) = (project.try_lock(&lock_name(name))?, project.store()?.worktree(name)?);
    let Some(worktree) = worktree else { return Ok(None) };
    if turn.is_none() || is_in_use(project, &worktree)? || project.repo.checkout == worktree.path {
        bail!(WorktreeOwnerActive, "It is in use by {}.", owner(&worktree));
    }
    let unsaved = UnsavedWork::of(project, &worktree)?;
    if let Some(work) = unsaved
        .at_risk()
        .or_else(|| (!unsaved.ignored.is_empty()).then(|| "ignored files that exist nowhere else".into()))
    {
        bail!(WorktreeHoldsWork, "It holds {work}.");
    }
    take_away(project, &worktree, false, progress).map(Some)
}

/// The caller holds the worktree's own lock.
pub(super) fn take_away(
    project: &Project,
    worktree: &Worktree,
    force: bool,
    progress: &dyn Fn(&str),
) -> Result<Removal> {
    let Worktree { name, path, branch, .. } = worktree;
    let repo = Repo::at(path);
    let git_dir = record::git_dir_of(project, name);
    if git_dir.as_ref().is_some_and(|git_dir| git_dir.join("locked").exists()) {
        bail!(
            WorktreeHoldsWork,
            "The worktree `{name}` is locked. A person can run `git worktree unlock {}`.",
            text::quote_path(path)
        );
    }
    repo.iter().try_for_each(set_aside::put_back)?;
    let git = Git::at(project.repo.root());
    let unsaved = UnsavedWork::of(project, worktree)?;
    let tip = git.branch_tip(branch)?;
    if let Some(work) = unsaved.at_risk().filter(|_| !force) {
        bail!(
            WorktreeHoldsWork,
            "The worktree `{name}` holds {work}. Land that with `agent-ops worktree finish {name}`. A person can set it aside with \
             `agent-ops worktree remove {name} --force`."
        );
    }
    let label = rescue::label(name);
    let saved = rescue::save_files(project, path, &unsaved, &label)?.map(|folder| folder.display().to_string());
    let rescue_ref = rescue::save_commits(project, worktree, &unsaved, &label)?;

    // One rename, so that a kill leaves the whole folder or none of it.
    let doomed = path.with_file_name(format!("{DOOMED}{label}"));
    {
        let _turn = take_turn(project, progress)?;
        shared_hooks::release(project, worktree, progress)?;
        if path.exists() {
            std::fs::rename(path, &doomed).map_err(Error::io("remove", path))?;
        }
        // This fails only if git has forgotten the worktree already.
        git.attempt(&["worktree".as_ref(), "remove".as_ref(), "--force".as_ref(), path.as_os_str()])?;
        // A copy of the record that stayed would bring the worktree back.
        git_dir.iter().try_for_each(|git_dir| fs::remove(&git_dir.join(worktree_record::FILE)))?;
        if let Some(tip) = tip {
            git.bytes(&["update-ref", "-d", &format!("refs/heads/{branch}"), &tip])?;
        }
        let store = project.store()?;
        store.transaction(|| {
            if rescue_ref.is_some() && worktree.landed.is_none() {
                store.discard_complete_tasks(name)?;
            }
            store.delete_worktree(name, project.repo.root())
        })?;
    }
    sweep(path.parent().unwrap_or(path), progress);
    Ok(Removal { name: name.clone(), rescue_ref, saved })
}

/// Deletes what this or a killed removal renamed. What will not go now goes next time.
fn sweep(root: &Path, progress: &dyn Fn(&str)) {
    let items = root.read_dir().into_iter().flatten().flatten();
    for item in items.filter(|item| item.file_name().as_encoded_bytes().starts_with(DOOMED.as_bytes())) {
        let folder = item.path();
        let removed = std::fs::remove_dir_all(&folder).or_else(|_| {
            rescue::open_to_owner(&folder);
            std::fs::remove_dir_all(&folder)
        });
        if let Some(cause) = removed.err().filter(|cause| !fs::is_absent(cause)) {
            let place = text::quote_path(&folder);
            progress(&format!(
                "Could not delete {place}: {cause}. It holds no work, and its files' owner can delete it."
            ));
        }
    }
}

impl std::fmt::Display for Removal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Removed the worktree `{}`.", self.name)?;
        if let Some(reference) = &self.rescue_ref {
            write!(f, "\nIts work is saved. To get it back, run `git branch NAME {reference}`.")?;
        }
        self.saved.iter().try_for_each(|folder| write!(f, "\nFiles that git does not keep are saved in {folder}."))
    }
}
