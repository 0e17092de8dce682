//! Finds the work that `done` is to finish. It changes nothing.

use std::path::PathBuf;

use super::attribution::{self, UNEXPLAINED};
use super::inspection::inspect;
use crate::error::{Result, bail};
use crate::git::{Git, Repo};
use crate::model::{SessionId, TaskId, TaskRecord, TaskStatus, Worktree, WorktreeName};
use crate::project::Project;
use crate::proof::Gap;
use crate::session::Caller;
use crate::{task, worktree};

/// What the caller asked for.
pub(crate) enum Named<'a> {
    Worktree(&'a WorktreeName),
    Task(&'a TaskId),
    Nothing,
}

pub(crate) enum Due {
    Worktree(Box<Worktree>),
    /// An active task that has no worktree.
    Task(Box<TaskRecord>),
    /// An unproven change in the caller's checkout, and the complete task that could answer for it.
    Change(Option<Box<TaskRecord>>),
    /// The gate would send the session back for this, which lies in another checkout or on another branch.
    Elsewhere {
        checkout: PathBuf,
        gap: Box<Gap>,
    },
    /// With what the user should know all the same.
    Nothing(Option<&'static str>),
}

pub(crate) fn find(project: &Project, caller: &Caller, named: &Named<'_>) -> Result<Due> {
    match named {
        Named::Worktree(name) => {
            let worktree = worktree::get(project, name)?;
            worktree::require_owner(&worktree, caller)?;
            Ok(if is_untouched(project, &worktree)? { Due::Nothing(None) } else { Due::Worktree(worktree.into()) })
        }
        Named::Task(id) => of_named_task(project, caller, task::get(project, id)?),
        Named::Nothing => at_hand(project, caller),
    }
}

fn of_named_task(project: &Project, caller: &Caller, record: TaskRecord) -> Result<Due> {
    task::require_live(&record)?;
    if let Some(worktree) = worktree_of(project, &record)? {
        return in_worktree(project, caller, worktree);
    }
    if record.status != TaskStatus::Active && record.checkout != project.repo.checkout {
        return elsewhere(project, caller);
    }
    in_checkout(project, caller, Some(record))
}

/// The worktree that the caller stands in, or else their only one, or else what is due in their checkout.
fn at_hand(project: &Project, caller: &Caller) -> Result<Due> {
    if let Some(current) = worktree::current(project)? {
        return in_worktree(project, caller, current);
    }
    let record = task::meant_by(project, caller)?;
    let has_task_without_worktree =
        record.as_ref().is_some_and(|record| record.status == TaskStatus::Active && record.worktree.is_none());
    let worktree = match (caller.session(), &record) {
        _ if has_task_without_worktree => None,
        (Some(session), _) => only_worktree(project, session)?,
        (None, Some(record)) => worktree_of(project, record)?,
        (None, None) => None,
    };
    match worktree {
        Some(worktree) => in_worktree(project, caller, worktree),
        None => in_checkout(project, caller, record.filter(|record| record.checkout == project.repo.checkout)),
    }
}

fn in_worktree(project: &Project, caller: &Caller, worktree: Worktree) -> Result<Due> {
    worktree::require_owner(&worktree, caller)?;
    if is_untouched(project, &worktree)? { elsewhere(project, caller) } else { Ok(Due::Worktree(worktree.into())) }
}

/// Whether it has neither a task nor a change. One without a folder may still have a landing to clear away.
fn is_untouched(project: &Project, worktree: &Worktree) -> Result<bool> {
    let has_task = !project.store()?.live_worktree_tasks(&worktree.name)?.is_empty();
    Ok(!has_task && worktree.path.exists() && !has_change(project, worktree)?)
}

fn has_change(project: &Project, Worktree { path, base, .. }: &Worktree) -> Result<bool> {
    Ok(project.fingerprint(path)? != Git::at(path).tree_of(Some(base))?)
}

fn worktree_of(project: &Project, record: &TaskRecord) -> Result<Option<Worktree>> {
    match &record.worktree {
        Some(name) if record.status.is_live() => project.store()?.worktree(name),
        _ => Ok(None),
    }
}

fn only_worktree(project: &Project, session: &SessionId) -> Result<Option<Worktree>> {
    let mut owned = project.store()?.session_worktrees(session)?;
    // What waits for a person or a merge is not what the agent has just been working on.
    if owned.iter().any(|each| each.delivery.handover.is_none()) {
        owned.retain(|each| each.delivery.handover.is_none());
    }
    if owned.len() > 1 {
        let names: Vec<_> = owned.iter().map(|each| each.name.as_str()).collect();
        bail!(Usage, "This session has several worktrees: {}. Name one with `--worktree NAME`.", names.join(", "));
    }
    Ok(owned.pop())
}

fn in_checkout(project: &Project, caller: &Caller, record: Option<TaskRecord>) -> Result<Due> {
    let record = match record {
        Some(active) if active.status == TaskStatus::Active => return Ok(Due::Task(active.into())),
        other => other,
    };
    let is_closed = project.config.isolates() && !project.repo.is_linked() && caller.session().is_some();
    if is_closed || !has_unproven_change(project, caller)? {
        return elsewhere(project, caller);
    }
    Ok(Due::Change(record.filter(|record| record.status.is_live()).map(Box::new)))
}

/// `done` never says that nothing is due where the gate would say otherwise.
fn elsewhere(project: &Project, caller: &Caller) -> Result<Due> {
    let Some(id) = caller.session() else {
        require_no_work_in_worktrees(project)?;
        return Ok(Due::Nothing(None));
    };
    let Some(session) = project.store()?.session(id)?.filter(|_| project.config.gates()) else {
        return Ok(Due::Nothing(None));
    };
    let doings = attribution::doings(project, &session)?;
    let remark = doings.has_main_changed.then_some(UNEXPLAINED);
    Ok(match inspect(project, &session, doings)?.unproven.into_iter().next() {
        Some(first) => Due::Elsewhere { checkout: first.checkout, gap: first.gap.into() },
        None => Due::Nothing(remark),
    })
}

/// A person who names no worktree may not know that there is work in one.
fn require_no_work_in_worktrees(project: &Project) -> Result<()> {
    let mut names = Vec::new();
    for worktree in project.store()?.worktrees()? {
        let is_open = worktree.delivery.handover.is_none() && Repo::at(&worktree.path).is_some();
        if is_open && has_change(project, &worktree)? {
            names.push(worktree.name.to_string());
        }
    }
    if !names.is_empty() {
        let names = names.join(", ");
        bail!(Usage, "Nothing is due here, but these worktrees hold work: {names}. Name one with `--worktree NAME`.");
    }
    Ok(())
}

fn has_unproven_change(project: &Project, caller: &Caller) -> Result<bool> {
    let checkout = &project.repo.checkout;
    let content = project.fingerprint(checkout)?;
    let base = task::where_work_began(project, caller, checkout)?;
    let store = project.store()?;
    // Taking a person's uncommitted edits back is a change too.
    let session = caller.session().map(|id| store.session(id)).transpose()?.flatten();
    let baseline = session.filter(|session| session.checkout == *checkout).and_then(|session| session.baseline);
    let is_changed =
        content != Git::at(checkout).tree_of(base.as_ref())? || baseline.is_some_and(|start| start.content != content);
    Ok(is_changed && !store.was_completed(&content)?)
}
