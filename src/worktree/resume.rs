//! Hands a worktree to a new owner.

use super::{add, is_in_use, lock_name, owner, reclaim, record, require_writable_git, take_turn, unrecorded};
use crate::error::{Result, bail};
use crate::git::Git;
use crate::project::Project;
use crate::session::{Caller, Presence, Sign};
use crate::store::{self, Worktree};
use crate::text;

/// With `force`, also from an owner that seems to be at work. A worktree in our folder that we did not make is adopted.
pub fn resume(
    project: &Project,
    caller: &Caller,
    name: &str,
    force: bool,
    progress: &dyn Fn(&str),
) -> Result<Worktree> {
    require_writable_git(project)?;
    reclaim(project)?;
    let store = project.store()?;
    let stray = || unrecorded(project, &[]).into_iter().find(|path| path.file_name() == Some(name.as_ref()));
    if store.worktree(name)?.is_none() && stray().is_none() {
        return super::get(project, name);
    }
    {
        let _own_turn = project.lock(&lock_name(name), || progress("Waiting for another command on this worktree."))?;
        let _turn = take_turn(project, progress)?;
        let mut worktree = match (store.worktree(name)?, stray()) {
            (None, Some(path)) => adopted(project, name, path)?,
            _ => super::get(project, name)?,
        };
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
    // This restores a folder that is gone, and ends a setup that failed.
    add::obtain(project, caller, None, name, progress).map(|added| added.worktree)
}

fn adopted(project: &Project, name: &str, path: std::path::PathBuf) -> Result<Worktree> {
    let (git, place) = (Git::at(&path), text::quote_path(&path));
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) || name.starts_with('-') {
        bail!(Usage, "`{name}` cannot name a worktree. A person can rename it with `git worktree move`.");
    }
    let Some(branch) = git.branch()? else {
        bail!(WorktreeBaseUnknown, "{place} is on no branch. A person can make one there with `git switch -c NAME`.");
    };
    let (target, tip) = add::target(project)?;
    let Some(base) = git.merge_base("HEAD", &tip)? else {
        bail!(WorktreeBaseUnknown, "{place} shares no history with {target}, so it could never land there.");
    };
    super::create_root(project)?;
    Ok(Worktree {
        name: name.to_owned(),
        path,
        branch,
        target,
        base,
        slot: project.store()?.free_slot()?,
        ready: true,
        created_at: store::now(),
        ..Worktree::default()
    })
}
