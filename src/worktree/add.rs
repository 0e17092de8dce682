//! Makes worktrees, one at a time.

use std::ffi::OsStr;
use std::path::Path;

use super::{reclaim, record, require_owner, require_writable_git, root};
use crate::error::{Code, Error, Result, bail};
use crate::fs::{self, Lock, Mode};
use crate::git::Git;
use crate::harness::Harness;

use crate::project::Project;
use crate::session::Caller;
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
    if project.repo.is_linked() && project.repo.main.is_some() {
        let main = text::quote_path(project.repo.root());
        bail!(
            WorktreeNested,
            "This is already a worktree. Keep working here, or add another from the main checkout, {main}."
        );
    }
    reclaim(project)?;
    let added = obtain(project, caller, name, progress)?;
    if added.created {
        bring_tasks(project, caller, &added.worktree)?;
    }
    Ok(added)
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
    reclaim(project)?;
    let latest = project.store()?.session_worktrees(session)?.pop();
    let name = latest.map_or_else(|| session_name(session), |worktree| worktree.name);
    obtain(project, &Caller::Session(session.clone()), &name, progress)
}

fn obtain(project: &Project, caller: &Caller, name: &str, progress: &dyn Fn(&str)) -> Result<Added> {
    let store = project.store()?;
    let _own_turn = project.lock(&format!("worktree-{name}"), || progress("Waiting for this worktree's setup."))?;
    let known = store.worktree(name)?;
    known.as_ref().map(|worktree| require_owner(worktree, caller)).transpose()?;
    let present = known.clone().filter(|worktree| worktree.path.join(".git").exists());
    if !present.as_ref().is_some_and(|worktree| worktree.ready) && !project.config.worktree.setup.is_empty() {
        trust::require(&project.repo, &project.config, Code::WorktreeSetupUntrusted)?;
    }
    let created = present.is_none();
    let mut worktree = match present {
        Some(worktree) => worktree,
        None => create(project, caller, name, known, progress)?,
    };
    if !worktree.ready {
        set_up(project, &worktree, progress)?;
        worktree.ready = true;
        record::save(project, &worktree)?;
    }
    Ok(Added { worktree, created })
}

/// Git's bookkeeping of worktrees and branches is not safe against concurrent changes.
pub(super) fn take_turn(project: &Project, progress: &dyn Fn(&str)) -> Result<Lock> {
    project.lock("worktrees", || progress("Waiting for another worktree to be made or removed."))
}

/// `lost` is the record of a worktree whose folder is gone; its branch may still hold commits.
fn create(
    project: &Project,
    caller: &Caller,
    name: &str,
    lost: Option<Worktree>,
    progress: &dyn Fn(&str),
) -> Result<Worktree> {
    require_writable_git(project)?;
    let _turn = take_turn(project, progress)?;
    let (store, main) = (project.store()?, project.repo.root());
    let git = Git::at(main);
    let (path, branch) = (root(project).join(name), format!("agent-ops/{name}"));
    let has_branch = git.commit(&format!("refs/heads/{branch}"))?.is_some();
    if lost.is_none() && (has_branch || path.exists()) {
        bail!(
            WorktreeExists,
            "The branch {branch} or the folder {} exists. Run `agent-ops worktree add` with another name.",
            path.display()
        );
    }
    let worktree = if let Some(lost) = lost.filter(|_| has_branch) {
        git.attempt(&["worktree".as_ref(), "remove".as_ref(), lost.path.as_os_str()])?;
        Worktree { path, ready: false, ..lost }
    } else {
        let Some(target) = git.branch()? else {
            bail!(WorktreeBaseUnknown, "The main checkout is on no branch. A person must switch to one there.");
        };
        let Some(base) = git.commit("HEAD")? else {
            bail!(WorktreeBaseUnknown, "The repository has no commit to start from. A person must make the first.");
        };
        Worktree {
            name: name.to_owned(),
            path,
            branch,
            target,
            base,
            session_id: caller.session().cloned(),
            ready: false,
            created_at: store::now(),
        }
    };
    fs::create_ignored_dir(&root(project), Mode::Shared)?;
    // Recorded first: if we are killed, the next attempt knows the branch and the folder as ours.
    store.save_worktree(&worktree)?;
    let place = [worktree.path.as_os_str()];
    let start =
        if has_branch { vec![&*worktree.branch] } else { vec!["--no-track", "-b", &worktree.branch, &worktree.base] };
    let arguments: Vec<&OsStr> = ["worktree", "add", "--quiet"]
        .map(OsStr::new)
        .into_iter()
        .chain(place)
        .chain(start.into_iter().map(OsStr::new))
        .collect();
    if let Err(error) = git.bytes(&arguments) {
        if !has_branch {
            git.attempt(&["worktree".as_ref(), "remove".as_ref(), "--force".as_ref(), place[0]])?;
            git.attempt(&["branch", "-D", &worktree.branch])?;
            store.delete_worktree(name, main)?;
        }
        return Err(error);
    }
    record::save(project, &worktree)?;
    copy_included(main, &worktree.path)?;
    for folder in Harness::all()
        .into_iter()
        .filter_map(|harness| harness.worktree_needs.as_ref())
        .filter(|needed| needed.ends_with('/') && main.join(needed).is_dir())
    {
        fs::create_dirs(&worktree.path.join(folder), Mode::Shared)?;
    }
    Ok(worktree)
}

/// Copies the ignored files that `.worktreeinclude` names, such as `.env`.
fn copy_included(main: &Path, worktree: &Path) -> Result<()> {
    if !main.join(".worktreeinclude").is_file() {
        return Ok(());
    }
    let git = Git::at(main);
    for name in git.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-from=.worktreeinclude"])? {
        let (source, copy) = (main.join(&name), worktree.join(&name));
        if source.is_file() && !name.starts_with(super::FOLDER) && git.is_ignored(&name)? {
            fs::create_dirs(copy.parent().unwrap_or(worktree), Mode::Shared)?;
            std::fs::copy(&source, copy).map_err(Error::io("copy", &source))?;
        }
    }
    Ok(())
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
