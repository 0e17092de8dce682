//! The ways to ask for a worktree: by name, or for a harness, a writer or a run.

use super::create::Order;
use super::obtain::{Added, obtain};
use super::resume::{Takeover, resume};
use crate::error::{Result, bail};
use crate::git::Git;
use crate::harness::Harness;
use crate::model::{SessionId, TaskRecord, TaskStatus, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::Caller;
use crate::text::{self, ID_RULE};
use crate::worktree::access::{current, lock_worktree};
use crate::worktree::layout::is_taken;
use crate::worktree::ownership::Writer;
use crate::worktree::reclaim::reclaim;
use crate::worktree::setup;

/// Makes the named worktree, or finds it if it is the caller's own. `from` is what it is to carry on.
pub(crate) fn add(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    from: Option<&str>,
    progress: &dyn Fn(&str),
) -> Result<Added> {
    if !text::is_id(name) {
        bail!(Usage, "`{name}` cannot name a worktree: {ID_RULE}.");
    }
    if project.repo.is_linked() && (project.repo.main.is_some() || current(project)?.is_some()) {
        let main = text::quote_path(project.repo.root());
        bail!(
            WorktreeNested,
            "This is already a worktree. Keep working here, or add another from the main checkout, {main}."
        );
    }
    reclaim(project)?;
    if let (Some(from), Some(known)) = (from, project.store()?.worktree(name)?)
        && known.delivery.from.as_deref() != Some(from)
    {
        bail!(WorktreeExists, "The worktree `{name}` exists, and does not carry on {from}. Give another name.");
    }
    let added = obtain_with_tasks(project, &Order { from, ..Order::new(caller, name) }, progress)?;
    if !added.created {
        let _lock = lock_worktree(project, name, progress)?;
        setup::refresh(project, &added.worktree, progress)?;
    }
    Ok(added)
}

/// The worktree for a name that a harness asks for, which need not be one of our ids.
pub(crate) fn for_harness(project: &Project, harness: &Harness, session: &SessionId, wanted: &str) -> Result<Worktree> {
    reclaim(project)?;
    let name = &name_like(wanted);
    let caller = &Caller::Session(session.clone());
    if project.store()?.worktree(name)?.is_some_and(|known| known.session_id.as_ref() != Some(session)) {
        return resume(project, caller, name, Takeover::IfOwnerIsGone, &|_| {});
    }
    let agent = harness.subagent_worktree_prefix.as_ref().and_then(|prefix| wanted.strip_prefix(prefix));
    let added = match agent {
        Some(_) => obtain(project, &Order { agent, ..Order::new(caller, name) }, &|_| {})?,
        None => obtain_with_tasks(project, &Order::new(caller, name), &|_| {})?,
    };
    Ok(added.worktree)
}

/// The session's worktree, made if it has none.
pub(crate) fn for_session(project: &Project, session: &SessionId, progress: &dyn Fn(&str)) -> Result<Added> {
    for_writer(project, &Writer::of(session), progress)
}

/// The writer's own worktree, or else its session's. Where neither has one, the writer gets its own.
pub(crate) fn for_writer(project: &Project, writer: &Writer, progress: &dyn Fn(&str)) -> Result<Added> {
    reclaim(project)?;
    let name = usable_name(project, writer, preferred_name(project, writer)?)?;
    let caller = Caller::Session(writer.session.clone());
    obtain(project, &Order { agent: writer.agent.as_deref(), ..Order::new(&caller, &name) }, progress)
}

/// The owner's worktree of that name. A new one starts from `target`, and lands there.
pub(crate) fn for_target(
    project: &Project,
    owner: &SessionId,
    name: &WorktreeName,
    target: &str,
    progress: &dyn Fn(&str),
) -> Result<Worktree> {
    reclaim(project)?;
    let caller = Caller::Session(owner.clone());
    let order = Order { target: Some(target), ..Order::new(&caller, name) };
    Ok(obtain(project, &order, progress)?.worktree)
}

/// A task whose work has not begun follows its owner into a new worktree.
fn obtain_with_tasks(project: &Project, order: &Order<'_>, progress: &dyn Fn(&str)) -> Result<Added> {
    let caller = order.caller;
    let added = obtain(project, order, progress)?;
    if !added.created {
        return Ok(added);
    }
    let store = project.store()?;
    let tasks = match caller.session() {
        Some(session) => store.session_tasks(session)?,
        None => store.tasks()?,
    };
    for record in tasks {
        if record.status == TaskStatus::Active && has_not_begun(project, caller, &record)? {
            store.move_task(&record.task.id, &added.worktree)?;
        }
    }
    Ok(added)
}

fn has_not_begun(project: &Project, caller: &Caller, record: &TaskRecord) -> Result<bool> {
    let Some(name) = &record.worktree else { return Ok(project.config.isolates()) };
    // Only the worktree that `task create` made on its own; a named one was meant for that task.
    let is_automatic = caller.session().is_some_and(|session| *name == session_name(session));
    if !is_automatic || !record.checkout.exists() {
        return Ok(false);
    }
    Ok(project.fingerprint(&record.checkout)? == Git::at(&record.checkout).tree_of(record.base.as_ref())?)
}

/// An id that reads like `wanted`. A hash keeps apart the names that are spelled alike here.
fn name_like(wanted: &str) -> WorktreeName {
    const MAX_READABLE: usize = 60;
    if text::is_id(wanted) {
        return wanted.into();
    }
    let words = wanted.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut readable: String = words.map(|word| word.to_ascii_lowercase() + "-").collect();
    readable.truncate(MAX_READABLE);
    let start = if text::is_id(&readable) { "" } else { "w" };
    format!("{start}{readable}{}", text::short_hash(wanted, 6)).into()
}

/// A hash, because ids that start with a timestamp share a long prefix.
fn session_name(session: &SessionId) -> WorktreeName {
    format!("session-{}", text::short_hash(session.as_str(), 12)).into()
}

fn preferred_name(project: &Project, writer: &Writer) -> Result<WorktreeName> {
    let Writer { session, agent } = writer;
    let mut open = project.store()?.session_worktrees(session)?;
    open.retain(|worktree| worktree.agent_id.is_none() || worktree.agent_id == *agent);
    if let Some(latest) = open.into_iter().max_by_key(|worktree| writer.is_owner_of(worktree)) {
        return Ok(latest.name);
    }
    Ok(match agent {
        Some(agent) => format!("subagent-{}", text::short_hash(format!("{session}\0{agent}"), 12)).into(),
        None => session_name(session),
    })
}

/// Another session may have taken over the worktree that bore this name, or only its branch may be left.
fn usable_name(project: &Project, writer: &Writer, wanted: WorktreeName) -> Result<WorktreeName> {
    let numbered = (2..100).map(|n| format!("{wanted}-{n}").into());
    for name in std::iter::once(wanted.clone()).chain(numbered) {
        if is_usable(project, writer, &name)? {
            return Ok(name);
        }
    }
    Ok(wanted)
}

fn is_usable(project: &Project, writer: &Writer, name: &WorktreeName) -> Result<bool> {
    let store = project.store()?;
    let is_blocked = store.worktree(name)?.is_none() && is_taken(project, name)?;
    // A worktree is recorded before its branch is made, so one that a racing call is making is known by now.
    Ok(store.worktree(name)?.map_or(!is_blocked, |known| writer.may_write(&known)))
}
