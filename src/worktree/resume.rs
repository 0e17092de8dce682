//! Hands a worktree to a new owner.

use super::checks::require_writable_git;
use super::layout::{branch_of, create_root, root};
use super::locks::{lock_name, take_turn};
use super::lookup::get;
use super::ownership::{is_in_use, owner};
use super::reclaim::{reclaim, unrecorded};
use super::{create, record};
use crate::error::{Result, bail};
use crate::git::Git;
use crate::model::{Worktree, WorktreeName};
use crate::project::Project;
use crate::session::{Caller, Presence, Sign};
use crate::store;
use crate::text;

/// With `force`, also from an owner that seems to be at work. A worktree in our folder that we did not make is adopted,
/// and so is a branch of ours that has outlived its worktree.
pub(crate) fn resume(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    force: bool,
    progress: &dyn Fn(&str),
) -> Result<Worktree> {
    require_writable_git(project)?;
    reclaim(project)?;
    let store = project.store()?;
    if store.worktree(name)?.is_none() && adoptable(project, name)?.is_none() {
        return get(project, name);
    }
    {
        let _own_turn = project.lock(&lock_name(name), || progress("Waiting for another command on this worktree."))?;
        let _turn = take_turn(project, progress)?;
        let mut worktree = match store.worktree(name)? {
            Some(known) => known,
            None => adoptable(project, name)?.map_or_else(|| get(project, name), Ok)?,
        };
        if worktree.slot == 0 {
            worktree.slot = store.free_slot()?;
        }
        if worktree.session_id.as_ref() != caller.session() {
            if worktree.session_id.is_some() && !force && is_in_use(project, &worktree)? {
                bail!(
                    WorktreeOwnerActive,
                    "The worktree `{name}` belongs to {}, which was at work in the last {} minutes. Wait, or make your own with \
                     `agent-ops worktree add NAME`. If that session is dead, a person can run `agent-ops worktree resume {name} --force{}`.",
                    owner(&worktree),
                    crate::session::GONE_AFTER.as_secs() / 60,
                    caller
                        .session()
                        .map(|session| format!(" --session {}", text::quote(session.as_str())))
                        .unwrap_or_default()
                );
            }
            // Whatever the old owner asked, the new one goes on.
            worktree.session_id.iter().for_each(|old| Presence::of(project, old).clear(Sign::Asked));
            (worktree.session_id, worktree.agent_id) = (caller.session().cloned(), None);
        }
        caller.session().iter().for_each(|session| crate::session::note_activity(project, session));
        store.transaction(|| {
            let tasks = store.live_worktree_tasks(name)?.into_iter();
            for (record, session) in tasks.zip(caller.session().into_iter().cycle()) {
                crate::task::take(project, session, &record.task.id)?;
            }
            record::save(project, &worktree)
        })?;
    }
    // This restores a folder or a git directory that is gone, and ends a setup that failed.
    create::obtain(project, caller, None, name, progress).map(|added| added.worktree)
}

/// The record for a worktree or a branch of this name that has none.
fn adoptable(project: &Project, name: &WorktreeName) -> Result<Option<Worktree>> {
    let main = Git::at(project.repo.root());
    let path = root(project).join(name);
    let place = text::quote_path(&path);
    let is_plain_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) && !name.starts_with('-');
    let branch = if unrecorded(project, &[]).contains(&path) {
        if !is_plain_name {
            bail!(Usage, "`{name}` cannot name a worktree. A person can rename it with `git worktree move`.");
        }
        let Some(branch) = Git::at(&path).branch()? else {
            bail!(
                WorktreeBaseUnknown,
                "{place} is on no branch. A person can make one there with `git switch -c NAME`."
            );
        };
        branch
    } else {
        let branch = branch_of(project, name)?;
        if !text::is_id(name) || main.branch_tip(&branch)?.is_none() {
            return Ok(None);
        }
        branch
    };
    let (target, tip) = create::target(project)?;
    let Some(base) = main.merge_base(&format!("refs/heads/{branch}"), &tip)? else {
        bail!(WorktreeBaseUnknown, "{branch} shares no history with {target}, so it could never land there.");
    };
    create_root(project)?;
    let created_at = store::now();
    Ok(Some(Worktree {
        name: name.to_owned(),
        path,
        branch,
        target,
        base,
        ready: true,
        created_at,
        ..Worktree::default()
    }))
}
