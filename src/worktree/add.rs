//! Makes worktrees, one at a time.

use std::ffi::OsStr;

use super::{
    Writer, branch_name, create_root, holdings, integrate, lock_name, reclaim, record, require_owner,
    require_writable_git, resume, root, take_turn,
};
use crate::error::{Code, Result, bail};
use crate::fs::{self, Mode};
use crate::git::Git;
use crate::harness::Harness;

use crate::project::Project;
use crate::session::{self, Caller};
use crate::store::{self, SessionId, TaskStatus, Worktree};
use crate::text::{self, ID_RULE};
use crate::{trust, verify};

pub struct Added {
    pub worktree: Worktree,
    /// False if it was there already.
    pub created: bool,
}

/// Makes the named worktree, or finds it if it is the caller's own.
pub fn add(project: &Project, caller: &Caller, name: &str, progress: &dyn Fn(&str)) -> Result<Added> {
    if !text::is_id(name) {
        bail!(Usage, "`{name}` cannot name a worktree: {ID_RULE}.");
    }
    if project.repo.is_linked() && (project.repo.main.is_some() || super::current(project)?.is_some()) {
        let main = text::quote_path(project.repo.root());
        bail!(
            WorktreeNested,
            "This is already a worktree. Keep working here, or add another from the main checkout, {main}."
        );
    }
    reclaim(project)?;
    add_anywhere(project, caller, name, progress)
}

fn add_anywhere(project: &Project, caller: &Caller, name: &str, progress: &dyn Fn(&str)) -> Result<Added> {
    let added = obtain(project, caller, None, name, progress)?;
    if added.created {
        bring_tasks(project, caller, &added.worktree)?;
    }
    Ok(added)
}

/// The worktree for a name that a harness asks for, which need not be one of our ids.
pub fn for_harness(project: &Project, harness: &Harness, session: &SessionId, wanted: &str) -> Result<Worktree> {
    let words = wanted.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = if text::is_id(wanted) {
        wanted.to_owned()
    } else {
        // The hash keeps apart the names that are spelled alike here.
        let plain: String =
            words.map(|word| word.to_ascii_lowercase() + "-").collect::<String>().chars().take(60).collect();
        format!("{}{plain}{}", if text::is_id(&plain) { "" } else { "w" }, text::short_hash(wanted, 6))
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
                project.fingerprint(&task.checkout)? == Git::at(&task.checkout).tree_of(task.base.as_deref())?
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
fn session_name(session: &SessionId) -> String {
    format!("session-{}", text::short_hash(session.as_str(), 12))
}

/// The session's worktree, made if it has none.
pub fn for_session(project: &Project, session: &SessionId, progress: &dyn Fn(&str)) -> Result<Added> {
    for_writer(project, &Writer::of(session), progress)
}

/// The writer's own worktree, or else its session's. Where neither has one, the writer gets its own.
pub fn for_writer(project: &Project, writer: &Writer, progress: &dyn Fn(&str)) -> Result<Added> {
    reclaim(project)?;
    let Writer { session, agent } = writer;
    let open = project
        .store()?
        .session_worktrees(session)?
        .into_iter()
        .filter(|worktree| worktree.agent_id.is_none() || worktree.agent_id == *agent);
    let name = match (open.max_by_key(|worktree| writer.is_owner_of(worktree)), agent) {
        (Some(latest), _) => latest.name,
        (None, Some(agent)) => format!("subagent-{}", text::short_hash(format!("{session}\0{agent}"), 12)),
        (None, None) => session_name(session),
    };
    // Another session may have taken over the worktree that bore this one's name.
    let is_free = |name: &String| {
        project
            .store()
            .and_then(|store| store.worktree(name))
            .is_ok_and(|known| known.is_none_or(|known| writer.may_write(&known)))
    };
    let name = [name.clone()].into_iter().chain((2..100).map(|n| format!("{name}-{n}"))).find(is_free).unwrap_or(name);
    obtain(project, &Caller::Session(session.clone()), agent.as_deref(), &name, progress)
}

/// The owner's worktree of that name. A new one starts from `target`, and lands there.
pub fn for_target(
    project: &Project,
    owner: &SessionId,
    name: &str,
    target: &str,
    progress: &dyn Fn(&str),
) -> Result<Worktree> {
    reclaim(project)?;
    let wanted = Worktree { name: name.to_owned(), target: target.to_owned(), ..Worktree::default() };
    obtain_as(project, &Caller::Session(owner.clone()), wanted, progress).map(|added| added.worktree)
}

/// `agent` is the subagent for which a new one is made.
pub(super) fn obtain(
    project: &Project,
    caller: &Caller,
    agent: Option<&str>,
    name: &str,
    progress: &dyn Fn(&str),
) -> Result<Added> {
    let wanted = Worktree { name: name.to_owned(), agent_id: agent.map(str::to_owned), ..Worktree::default() };
    obtain_as(project, caller, wanted, progress)
}

fn obtain_as(project: &Project, caller: &Caller, wanted: Worktree, progress: &dyn Fn(&str)) -> Result<Added> {
    let (store, name) = (project.store()?, &wanted.name);
    let _own_turn = project.lock(&lock_name(name), || progress("Waiting for this worktree's setup."))?;
    let known = store.worktree(name)?;
    known.as_ref().map(|worktree| require_owner(worktree, caller)).transpose()?;
    caller.session().iter().for_each(|session| session::note_activity(project, session));
    // The copy of the record is written last, so a worktree without one was still being made.
    let present = known.clone().filter(|worktree| {
        worktree.path.join(".git").exists() && (worktree.ready || Worktree::at(&worktree.path).is_some())
    });
    if !present.as_ref().is_some_and(|worktree| worktree.ready) && !project.config.worktree.setup.is_empty() {
        trust::require(&project.repo, &project.config, Code::WorktreeSetupUntrusted)?;
    }
    let created = present.is_none();
    let wanted = Worktree { session_id: caller.session().cloned(), ..wanted };
    let mut worktree = present.map_or_else(|| create(project, wanted, known, progress), Ok)?;
    if worktree.slot == 0 {
        store.transaction(|| {
            worktree.slot = store.free_slot()?;
            record::save(project, &worktree)
        })?;
    }
    if !worktree.ready {
        set_up(project, &worktree, progress)?;
        worktree.ready = true;
        record::save(project, &worktree)?;
    }
    Ok(Added { worktree, created })
}

/// The main checkout's branch, and its commit.
pub(super) fn target(project: &Project) -> Result<(String, String)> {
    let git = Git::at(project.repo.root());
    let Some(target) = git.branch()? else {
        bail!(WorktreeBaseUnknown, "The main checkout is on no branch. A person must switch to one there.");
    };
    let Some(base) = git.commit("HEAD")? else {
        bail!(WorktreeBaseUnknown, "The repository has no commit to start from. A person must make the first.");
    };
    Ok((target, base))
}

/// `wanted` has the name, the owner and perhaps a target. `lost` is the record of one whose folder is gone; its branch may hold commits.
fn create(project: &Project, wanted: Worktree, lost: Option<Worktree>, progress: &dyn Fn(&str)) -> Result<Worktree> {
    require_writable_git(project)?;
    let _turn = take_turn(project, progress)?;
    let (store, main) = (project.store()?, project.repo.root());
    let (git, path) = (Git::at(main), root(project).join(&wanted.name));
    let branch = lost.as_ref().map_or_else(|| branch_name(&wanted.name), |lost| lost.branch.clone());
    let has_branch = git.commit(&format!("refs/heads/{branch}"))?.is_some();
    let forget = |path: &std::path::Path| {
        git.attempt(&["worktree".as_ref(), "remove".as_ref(), "--force".as_ref(), "--force".as_ref(), path.as_os_str()])
    };
    match &lost {
        Some(lost) => drop(forget(&lost.path)?),
        None if has_branch || path.exists() => bail!(
            WorktreeExists,
            "The branch {branch} or the folder {} exists. Run `agent-ops worktree add` with another name.",
            path.display()
        ),
        None => {}
    }
    let mut worktree = if let Some(lost) = lost.filter(|_| has_branch) {
        Worktree { path, ready: false, ..lost }
    } else {
        let (target, base) = if wanted.target.is_empty() {
            target(project)?
        } else {
            (wanted.target.clone(), integrate::tip(project, &wanted)?)
        };
        Worktree { path, branch, target, base, created_at: store::now(), ..wanted }
    };
    create_root(project)?;
    // Recorded first: if we are killed, the next attempt knows the branch and the folder as ours.
    store.transaction(|| {
        worktree.slot = if worktree.slot == 0 { store.free_slot()? } else { worktree.slot };
        store.save_worktree(&worktree)
    })?;
    let start =
        if has_branch { vec![&*worktree.branch] } else { vec!["--no-track", "-b", &worktree.branch, &worktree.base] };
    let command = ["worktree", "add", "--quiet"].map(OsStr::new).into_iter().chain([worktree.path.as_os_str()]);
    if let Err(error) = git.bytes(&command.chain(start.into_iter().map(OsStr::new)).collect::<Vec<_>>()) {
        forget(&worktree.path)?;
        if !has_branch {
            git.attempt(&["branch", "-D", &worktree.branch])?;
            store.delete_worktree(&worktree.name, main)?;
        }
        return Err(error);
    }
    for name in holdings::included(project, main)? {
        fs::copy_tree(&fs::path::real(&main.join(&name)), &worktree.path.join(&name))?;
    }
    let needed = Harness::all().into_iter().filter_map(|harness| harness.worktree_needs.as_ref());
    for folder in needed.filter(|needed| needed.ends_with('/') && main.join(needed).is_dir()) {
        fs::create_dirs(&worktree.path.join(folder), Mode::Shared)?;
    }
    record::save(project, &worktree).map(|()| worktree)
}

fn set_up(project: &Project, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<()> {
    for step in &project.config.worktree.setup {
        progress(&format!("Setting up: {}", step.command_line()));
        let Some(fault) = verify::set_up(step, &worktree.path)? else { continue };
        bail!(
            WorktreeSetupFailed,
            "The worktree's setup failed. {fault}\nMend that, then run `agent-ops worktree add {}`.",
            worktree.name
        );
    }
    Ok(())
}
