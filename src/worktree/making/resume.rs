//! Hands a worktree to a new owner.

use std::path::Path;

use super::create::Order;
use super::obtain::obtain;
use crate::error::{Code, Error, Result, bail};
use crate::git::Git;
use crate::model::{Worktree, WorktreeName};
use crate::project::Project;
use crate::session::{self, Caller, Presence, Sign};
use crate::worktree::access::{get, lock_git_list, lock_worktree};
use crate::worktree::layout::{branch_of, create_root, root};
use crate::worktree::ownership::{is_in_use, owner};
use crate::worktree::preconditions::require_writable_git;
use crate::worktree::reclaim::{reclaim, unrecorded};
use crate::worktree::{base, record};
use crate::{store, task, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takeover {
    IfOwnerIsGone,
    /// Also from an owner that seems to be at work.
    Forced,
}

/// A worktree in our folder that we did not make is adopted, and so is a branch of ours that has outlived its worktree.
pub(crate) fn resume(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    takeover: Takeover,
    progress: &dyn Fn(&str),
) -> Result<Worktree> {
    require_writable_git(project)?;
    reclaim(project)?;
    // A name that is no worktree's must not become the name of a lock file.
    known_or_adopted(project, name)?;
    {
        let _own_lock = lock_worktree(project, name, progress)?;
        let _list_lock = lock_git_list(project, progress)?;
        hand_over(project, known_or_adopted(project, name)?, caller, takeover)?;
    }
    // This restores a folder or a git directory that is gone, and ends a setup that failed.
    Ok(obtain(project, &Order::new(caller, name), progress)?.worktree)
}

/// For an owner that is done with it, as a run is.
pub(crate) fn pass_on(project: &Project, name: &WorktreeName, heir: &Caller) -> Result<()> {
    let _lock = lock_worktree(project, name, &|_| {})?;
    project.store()?.worktree(name)?.map_or(Ok(()), |worktree| hand_over(project, worktree, heir, Takeover::Forced))
}

fn hand_over(project: &Project, mut worktree: Worktree, caller: &Caller, takeover: Takeover) -> Result<()> {
    if worktree.session_id.as_ref() != caller.session() {
        if let Some(old_owner) = &worktree.session_id {
            if takeover == Takeover::IfOwnerIsGone && is_in_use(project, &worktree)? {
                return Err(owner_is_active(&worktree, caller));
            }
            // Whatever the old owner asked, the new one goes on.
            Presence::of(project, old_owner).clear(Sign::Asked);
        }
        worktree.session_id = caller.session().cloned();
        worktree.agent_id = None;
    }
    let store = project.store()?;
    if let Some(session) = caller.session() {
        session::note_activity(project, session);
    }
    store.transaction(|| {
        if let Some(session) = caller.session() {
            for record in store.live_worktree_tasks(&worktree.name)? {
                task::take(project, session, &record.task.id)?;
            }
        }
        record::save_with_slot(project, &mut worktree)
    })
}

fn owner_is_active(worktree: &Worktree, caller: &Caller) -> Error {
    let name = &worktree.name;
    let heir = caller.session().map(|session| format!(" --session {}", text::quote(session))).unwrap_or_default();
    Code::WorktreeOwnerActive.error(format!(
        "The worktree `{name}` belongs to {}, which was at work in the last {} minutes. Wait, or make your own with \
         `agent-ops worktree add NAME`. If that session is dead, a person can run `agent-ops worktree resume {name} --force{heir}`.",
        owner(worktree),
        session::GONE_AFTER.as_secs() / 60,
    ))
}

/// Its record, or the one that it would get. Nothing is saved.
fn known_or_adopted(project: &Project, name: &WorktreeName) -> Result<Worktree> {
    if let Some(known) = project.store()?.worktree(name)? {
        return Ok(known);
    }
    let path = root(project).join(name);
    let Some(branch) = adoptable_branch(project, name, &path)? else { return get(project, name) };
    let target = base::usual_target(project)?;
    let Some(base) = Git::at(project.repo.root()).merge_base(&format!("refs/heads/{branch}"), &target.tip)? else {
        bail!(WorktreeBaseUnknown, "{branch} shares no history with {}, so it could never land there.", target.name);
    };
    create_root(project)?;
    Ok(Worktree {
        name: name.clone(),
        path,
        branch,
        target: target.name,
        base,
        ready: true,
        created_at: store::now(),
        ..Worktree::default()
    })
}

fn adoptable_branch(project: &Project, name: &WorktreeName, folder: &Path) -> Result<Option<String>> {
    if !unrecorded(project, &[]).iter().any(|found| found == folder) {
        let branch = branch_of(project, name)?;
        let exists = text::is_id(name) && Git::at(project.repo.root()).branch_tip(&branch)?.is_some();
        return Ok(exists.then_some(branch));
    }
    if name.starts_with('-') || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        bail!(Usage, "`{name}` cannot name a worktree. A person can rename it with `git worktree move`.");
    }
    let Some(branch) = Git::at(folder).branch()? else {
        let place = text::quote_path(folder);
        bail!(WorktreeBaseUnknown, "{place} is on no branch. A person can make one there with `git switch -c NAME`.");
    };
    Ok(Some(branch))
}
