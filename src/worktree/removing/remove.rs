//! Takes worktrees away, and loses nothing in doing so.

use std::path::Path;

use serde::Serialize;

use super::rescue;
use super::unsaved_work::UnsavedWork;
use crate::error::{Code, Error, Result, bail};
use crate::fs;
use crate::git::{Git, Repo, worktree_record};
use crate::journal;
use crate::model::{CommitId, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::{Caller, Discard, Presence};
use crate::text;
use crate::worktree::access::{lock_git_list, lock_own, try_lock_worktree};
use crate::worktree::landing::{fast_forward, interruption, merged, set_aside};
use crate::worktree::layout::root;
use crate::worktree::ownership::{is_busy, is_in_use, owner};
use crate::worktree::preconditions::{require_outside, require_writable_git};
use crate::worktree::reclaim::reclaim;
use crate::worktree::record;
use crate::worktree::setup::shared_hooks;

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

#[derive(Debug, Default, Serialize)]
pub(crate) struct Pruned {
    pub removed: Vec<Removal>,
    pub kept: Vec<Kept>,
}

/// What to do with a worktree that holds changes or commits which exist nowhere else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfUnsaved {
    Refuse,
    Rescue,
}

pub(crate) fn remove(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    if_unsaved: IfUnsaved,
    progress: &dyn Fn(&str),
) -> Result<Removal> {
    require_writable_git(project)?;
    let (_lock, mut worktree) = lock_own(project, caller, name, progress)?;
    require_outside(project, &worktree, "remove")?;
    fast_forward::resume(project, &worktree)
        .map_err(|error| interruption::with_stale_locks(project, &worktree, error.into()))?;
    if if_unsaved == IfUnsaved::Refuse && !merged::notice(project, &mut worktree)? {
        require_no_request(&worktree)?;
    }
    take_away(project, &worktree, if_unsaved, progress)
}

/// The remote has its commits. But its tasks would count as discarded, and then be merged.
fn require_no_request(worktree: &Worktree) -> Result<()> {
    let Worktree { name, delivery, .. } = worktree;
    if let Some(request) =
        delivery.request.as_ref().filter(|request| request.pushed.is_some() && !merged::is_noted(worktree))
    {
        bail!(
            WorktreeHoldsWork,
            "Its work waits to be merged: {}. If it never will be, a person can run `agent-ops worktree remove {name} --force`.",
            request.place()
        );
    }
    Ok(())
}

/// Removes the worktrees whose work is merged, and those that hold nothing and whose owners are gone.
pub(crate) fn prune(project: &Project, progress: &dyn Fn(&str)) -> Result<Pruned> {
    require_writable_git(project)?;
    reclaim(project)?;
    let mut pruned = Pruned::default();
    for Worktree { name, .. } in project.store()?.worktrees()? {
        match prune_one(project, &name, progress) {
            Ok(removal) => pruned.removed.extend(removal),
            Err(signal) if signal.is_signal() => return Err(signal),
            Err(error) => pruned.kept.push(Kept { name, reason: error.message }),
        }
    }
    sweep(&root(project), progress);
    Ok(pruned)
}

/// The error is why it stays.
fn prune_one(project: &Project, name: &WorktreeName, progress: &dyn Fn(&str)) -> Result<Option<Removal>> {
    let lock = try_lock_worktree(project, name)?;
    let Some(mut worktree) = project.store()?.worktree(name)? else { return Ok(None) };
    if lock.is_none() || is_busy(project, &worktree)? || project.repo.checkout == worktree.path {
        return Err(in_use(&worktree));
    }
    if merged::notice(project, &mut worktree)? {
        return take_away(project, &worktree, IfUnsaved::Refuse, progress).map(Some);
    }
    require_no_request(&worktree)?;
    if is_in_use(project, &worktree)? {
        return Err(in_use(&worktree));
    }
    let unsaved = UnsavedWork::of(project, &worktree)?;
    if let Some(work) = unsaved.at_risk() {
        bail!(WorktreeHoldsWork, "It holds {work}.");
    }
    if !unsaved.ignored.is_empty() {
        bail!(WorktreeHoldsWork, "It holds ignored files that exist nowhere else.");
    }
    take_away(project, &worktree, IfUnsaved::Refuse, progress).map(Some)
}

fn in_use(worktree: &Worktree) -> Error {
    Code::WorktreeOwnerActive.error(format!("It is in use by {}.", owner(worktree)))
}

/// The caller holds the worktree's own lock.
pub(crate) fn take_away(
    project: &Project,
    worktree: &Worktree,
    if_unsaved: IfUnsaved,
    progress: &dyn Fn(&str),
) -> Result<Removal> {
    let name = &worktree.name;
    require_unlocked(project, worktree)?;
    if let Some(repo) = Repo::at(&worktree.path) {
        set_aside::put_back(&repo)?;
    }
    let unsaved = UnsavedWork::of(project, worktree)?;
    if let Some(work) = unsaved.at_risk()
        && if_unsaved == IfUnsaved::Refuse
    {
        bail!(
            WorktreeHoldsWork,
            "The worktree `{name}` holds {work}. Land that with `agent-ops done --worktree {name}`. A person can set it aside with \
             `agent-ops worktree remove {name} --force`."
        );
    }
    save_and_delete(project, worktree, &unsaved, progress)
        .map_err(|error| interruption::with_stale_locks(project, worktree, error))
}

fn require_unlocked(project: &Project, Worktree { name, path, .. }: &Worktree) -> Result<()> {
    if record::git_dir_of(project, name).is_some_and(|git_dir| git_dir.join("locked").exists()) {
        let place = text::quote_path(path);
        bail!(WorktreeHoldsWork, "The worktree `{name}` is locked. A person can run `git worktree unlock {place}`.");
    }
    Ok(())
}

fn save_and_delete(
    project: &Project,
    worktree: &Worktree,
    unsaved: &UnsavedWork,
    progress: &dyn Fn(&str),
) -> Result<Removal> {
    let Worktree { name, path, branch, .. } = worktree;
    let tip = Git::at(project.repo.root()).branch_tip(branch)?;
    let label = rescue::label(name);
    let saved = rescue::save_files(project, path, unsaved, &label)?.map(|folder| folder.display().to_string());
    let rescue_ref = rescue::save_commits(project, worktree, unsaved, &label)?;
    {
        let _lock = lock_git_list(project, progress)?;
        shared_hooks::release(project, worktree, progress)?;
        delete_from_git(project, worktree, tip.as_ref(), &label)?;
        let store = project.store()?;
        store.transaction(|| {
            journal::removed(project, worktree, rescue_ref.as_deref())?;
            if rescue_ref.is_some() && worktree.landed.is_none() {
                store.discard_complete_tasks(name)?;
            }
            store.delete_worktree(name, project.repo.root())
        })?;
    }
    if let Some(owner) = &worktree.session_id
        && unsaved.at_risk().is_some()
    {
        let discard = Discard { worktree: name.clone(), rescue_ref: rescue_ref.clone(), folder: saved.clone() };
        Presence::of(project, owner).note_discard(discard);
    }
    sweep(path.parent().unwrap_or(path), progress);
    Ok(Removal { name: name.clone(), rescue_ref, saved })
}

/// The branch goes only if it still stands at `tip`.
fn delete_from_git(project: &Project, worktree: &Worktree, tip: Option<&CommitId>, label: &str) -> Result<()> {
    let Worktree { name, path, branch, .. } = worktree;
    let git = Git::at(project.repo.root());
    let git_dir = record::git_dir_of(project, name);
    if path.exists() {
        // One rename, so that a kill leaves the whole folder or none of it.
        std::fs::rename(path, path.with_file_name(format!("{DOOMED}{label}"))).map_err(Error::io("remove", path))?;
    }
    // This fails only if git has forgotten the worktree already.
    git.attempt(&["worktree".as_ref(), "remove".as_ref(), "--force".as_ref(), path.as_os_str()])?;
    if let Some(git_dir) = git_dir {
        // A copy of the record that stayed would bring the worktree back.
        fs::remove(&git_dir.join(worktree_record::FILE))?;
    }
    if let Some(tip) = tip {
        git.bytes(&["update-ref", "-d", &format!("refs/heads/{branch}"), tip])?;
    }
    Ok(())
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
            write!(f, "\nIts work is saved. To get it back, run `{}`.", rescue::restore_command(reference))?;
        }
        if let Some(folder) = &self.saved {
            write!(f, "\nFiles that git does not keep are saved in {folder}.")?;
        }
        Ok(())
    }
}
