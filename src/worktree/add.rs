//! Makes worktrees, one at a time.

use std::ffi::OsStr;

use super::{owner_file, require_owner, require_writable_git, root};
use crate::error::{Code, Result, bail};
use crate::fs::{self, Lock, Mode};
use crate::git::Git;
use crate::harness::Harness;
use crate::process::Process;
use crate::project::Project;
use crate::session::Caller;
use crate::store::{self, SessionId, Worktree};
use crate::text::{self, ID_RULE};
use crate::trust;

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
    obtain(project, caller, name, progress)
}

/// The session's worktree, made if it has none.
pub fn for_session(project: &Project, session: &SessionId, progress: &dyn Fn(&str)) -> Result<Added> {
    let latest = project.store()?.session_worktrees(session)?.pop();
    // A hash, because ids that start with a timestamp share a long prefix.
    let name =
        latest.map_or_else(|| format!("session-{}", text::short_hash(session.as_str(), 12)), |worktree| worktree.name);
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
        store.save_worktree(&worktree)?;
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
        let (Some(target), Some(base)) = (git.branch()?, git.commit("HEAD")?) else {
            bail!(
                WorktreeBaseUnknown,
                "The main checkout is on no branch, or has no commit. A person must switch to a branch or commit there."
            );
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
    if let (Some(file), Some(session)) = (owner_file(&worktree.path), &worktree.session_id) {
        fs::write(&file, session.as_str().as_bytes(), Mode::Shared)?;
    }
    for folder in Harness::all()
        .into_iter()
        .filter_map(|harness| harness.worktree_folder.as_ref())
        .filter(|folder| main.join(folder).is_dir())
    {
        fs::create_dirs(&worktree.path.join(folder), Mode::Shared)?;
    }
    Ok(worktree)
}

fn set_up(project: &Project, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<()> {
    for step in &project.config.worktree.setup {
        progress(&format!("Setting up: {}", step.command_line()));
        let fault = match Process::new(&step.command, &worktree.path).args(&step.args).timeout(step.timeout()).run() {
            Ok(finished) if finished.success() => continue,
            Ok(finished) => format!("`{}` {}:\n{}", step.command_line(), finished.describe_ending(), finished.tail()),
            Err(error) if error.code == Code::ProcessFailed => error.message,
            Err(error) => return Err(error),
        };
        bail!(
            WorktreeSetupFailed,
            "The worktree's setup failed. {fault}\nMend that, then run `agent-ops worktree add {}`.",
            worktree.name
        );
    }
    Ok(())
}
