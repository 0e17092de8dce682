//! The ways to ask for a worktree: by name, or for a harness, a writer or a run.

use super::create::{Added, obtain, obtain_as};
use super::layout::is_taken;
use super::locks::lock_name;
use super::lookup::current;
use super::ownership::Writer;
use super::reclaim::reclaim;
use super::resume::resume;
use super::setup;
use crate::error::{Result, bail};
use crate::git::Git;
use crate::harness::Harness;
use crate::model::{SessionId, TaskStatus, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::Caller;
use crate::text::{self, ID_RULE};

/// Makes the named worktree, or finds it if it is the caller's own.
pub(crate) fn add(project: &Project, caller: &Caller, name: &WorktreeName, progress: &dyn Fn(&str)) -> Result<Added> {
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
    let added = add_anywhere(project, caller, name, progress)?;
    if !added.created {
        let _own_turn = project.lock(&lock_name(name), || progress("Waiting for another command on this worktree."))?;
        setup::refresh(project, &added.worktree, progress)?;
    }
    Ok(added)
}

fn add_anywhere(project: &Project, caller: &Caller, name: &WorktreeName, progress: &dyn Fn(&str)) -> Result<Added> {
    let added = obtain(project, caller, None, name, progress)?;
    if added.created {
        bring_tasks(project, caller, &added.worktree)?;
    }
    Ok(added)
}

/// The worktree for a name that a harness asks for, which need not be one of our ids.
pub(crate) fn for_harness(project: &Project, harness: &Harness, session: &SessionId, wanted: &str) -> Result<Worktree> {
    let words = wanted.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = if text::is_id(wanted) {
        WorktreeName::from(wanted)
    } else {
        // The hash keeps apart the names that are spelled alike here.
        let plain: String =
            words.map(|word| word.to_ascii_lowercase() + "-").collect::<String>().chars().take(60).collect();
        format!("{}{plain}{}", if text::is_id(&plain) { "" } else { "w" }, text::short_hash(wanted, 6)).into()
    };
    reclaim(project)?;
    let caller = &Caller::Session(session.clone());
    let agent = harness.subagent_worktree_prefix.as_ref().and_then(|prefix| wanted.strip_prefix(prefix));
    match project.store()?.worktree(&name)? {
        Some(known) if known.session_id.as_ref() != Some(session) => resume(project, caller, &name, false, &|_| {}),
        _ if agent.is_some() => obtain(project, caller, agent, &name, &|_| {}).map(|added| added.worktree),
        _ => add_anywhere(project, caller, &name, &|_| {}).map(|added| added.worktree),
    }
}

/// A task whose work has not begun follows its owner into a new worktree.
fn bring_tasks(project: &Project, caller: &Caller, worktree: &Worktree) -> Result<()> {
    let store = project.store()?;
    let tasks = caller.session().map_or_else(|| store.tasks(), |session| store.session_tasks(session))?;
    for task in tasks.iter().filter(|task| task.status == TaskStatus::Active) {
        let waiting = match (&task.worktree, caller) {
            (None, _) => project.config.isolates(),
            // Only the worktree that `task create` made on its own; a named one was meant for that task.
            (Some(name), Caller::Session(session)) if *name == session_name(session) && task.checkout.exists() => {
                project.fingerprint(&task.checkout)? == Git::at(&task.checkout).tree_of(task.base.as_ref())?
            }
            (Some(_), _) => false,
        };
        if waiting {
            store.move_task(&task.task.id, worktree)?;
        }
    }
    Ok(())
}

/// A hash, because ids that start with a timestamp share a long prefix.
fn session_name(session: &SessionId) -> WorktreeName {
    format!("session-{}", text::short_hash(session.as_str(), 12)).into()
}

/// The session's worktree, made if it has none.
pub(crate) fn for_session(project: &Project, session: &SessionId, progress: &dyn Fn(&str)) -> Result<Added> {
    for_writer(project, &Writer::of(session), progress)
}

/// The writer's own worktree, or else its session's. Where neither has one, the writer gets its own.
pub(crate) fn for_writer(project: &Project, writer: &Writer, progress: &dyn Fn(&str)) -> Result<Added> {
    reclaim(project)?;
    let Writer { session, agent } = writer;
    let open = project
        .store()?
        .session_worktrees(session)?
        .into_iter()
        .filter(|worktree| worktree.agent_id.is_none() || worktree.agent_id == *agent);
    let name = match (open.max_by_key(|worktree| writer.is_owner_of(worktree)), agent) {
        (Some(latest), _) => latest.name,
        (None, Some(agent)) => format!("subagent-{}", text::short_hash(format!("{session}\0{agent}"), 12)).into(),
        (None, None) => session_name(session),
    };
    let name = usable_name(project, writer, name)?;
    obtain(project, &Caller::Session(session.clone()), agent.as_deref(), &name, progress)
}

/// Another session may have taken over the worktree that bore this name, or only its branch may be left.
fn usable_name(project: &Project, writer: &Writer, wanted: WorktreeName) -> Result<WorktreeName> {
    for name in [wanted.clone()].into_iter().chain((2..100).map(|n| format!("{wanted}-{n}").into())) {
        // A worktree is recorded before its branch is made, so one that a racing call is making is known by now.
        let store = project.store()?;
        let is_blocked = store.worktree(&name)?.is_none() && is_taken(project, &name)?;
        if store.worktree(&name)?.map_or(!is_blocked, |known| writer.may_write(&known)) {
            return Ok(name);
        }
    }
    Ok(wanted)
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
    let wanted = Worktree { name: name.to_owned(), target: target.to_owned(), ..Worktree::default() };
    obtain_as(project, &Caller::Session(owner.clone()), wanted, progress).map(|added| added.worktree)
}
