//! A git worktree for each writer, and the way back to the target branch.
//!
//! Locks are taken in this order: the landing, one worktree's own, then git's list of worktrees.

mod add;
mod commit;
mod conflict;
mod finish;
pub mod guard;
mod holdings;
mod integrate;
mod note;
mod record;
mod remove;
mod resume;
mod soundness;
mod survey;

use std::path::PathBuf;

pub use self::add::{Added, add, for_harness, for_session, for_target, for_writer};
pub use self::commit::{commit, commit_in};
pub use self::conflict::{Synced, lay_out_conflict, sync};
pub use self::finish::{Landing, finish, is_landing};
pub use self::record::{reclaim, unrecorded};
pub use self::remove::{Kept, Removal, prune, remove};
pub use self::resume::resume;
pub use self::survey::{Overlap, Surveyed, TaskLine, Work, overlaps, survey};
use crate::error::{Result, bail};
use crate::fs::{self, Lock, Mode, path};
use crate::git::{Git, Repo};
use crate::project::Project;
use crate::session::{self, Caller};
use crate::store::{SessionId, Worktree};
use crate::{env, review, text, verify};

pub const FOLDER: &str = ".worktrees";

/// A session, or one subagent of it.
#[derive(Clone, Debug)]
pub struct Writer {
    pub session: SessionId,
    pub agent: Option<String>,
}

impl Writer {
    pub fn of(session: &SessionId) -> Self {
        Self { session: session.clone(), agent: None }
    }

    /// A subagent's own worktree is open to its session, and closed to its siblings.
    fn may_write(&self, worktree: &Worktree) -> bool {
        worktree.session_id.as_ref() == Some(&self.session)
            && (self.agent.is_none() || worktree.agent_id.is_none() || self.agent == worktree.agent_id)
    }

    fn is_owner_of(&self, worktree: &Worktree) -> bool {
        worktree.session_id.as_ref() == Some(&self.session) && self.agent == worktree.agent_id
    }
}

/// The folder in which worktrees are made.
pub fn root(project: &Project) -> PathBuf {
    let named = project.config.worktree.root.as_deref().unwrap_or(FOLDER);
    let in_home = named.strip_prefix("~/").and_then(|rest| Some(env::home().ok()?.join(rest)));
    path::real(&in_home.unwrap_or_else(|| project.repo.root().join(named)))
}

pub fn branch_name(worktree: &str) -> String {
    format!("agent-ops/{worktree}")
}

/// Inside a checkout the folder must ignore itself, which would hide whatever else is in it.
fn create_root(project: &Project) -> Result<()> {
    let folder = root(project);
    let Some(around) = Repo::discover(&folder).filter(|_| !folder.join(".gitignore").exists()) else {
        return fs::create_dirs(&folder, Mode::Shared);
    };
    let tracked = || {
        Git::at(&around.checkout).bytes(&[
            "--literal-pathspecs".as_ref(),
            "ls-files".as_ref(),
            "--".as_ref(),
            folder.as_os_str(),
        ])
    };
    if folder.exists() && (folder == around.checkout || !tracked()?.is_empty()) {
        bail!(
            ConfigInvalid,
            "`worktree.root` is {}, which holds files of a repository. Name a folder of its own.",
            folder.display()
        );
    }
    fs::create_ignored_dir(&folder, Mode::Shared)
}

pub fn get(project: &Project, name: &str) -> Result<Worktree> {
    reclaim(project)?;
    match project.store()?.worktree(name)? {
        Some(worktree) => Ok(worktree),
        None => bail!(WorktreeNotFound, "There is no worktree `{name}`. `agent-ops worktree list` shows them."),
    }
}

/// The managed worktree that the caller stands in.
pub fn current(project: &Project) -> Result<Option<Worktree>> {
    let checkout = &project.repo.checkout;
    let Some(name) = checkout.file_name().filter(|_| project.repo.is_linked()) else { return Ok(None) };
    reclaim(project)?;
    Ok(project.store()?.worktree(&name.to_string_lossy())?.filter(|worktree| worktree.path == *checkout))
}

/// A person may act on any worktree; a session only on its own.
pub fn require_owner(worktree: &Worktree, caller: &Caller) -> Result<()> {
    if caller.session().is_some_and(|session| worktree.session_id.as_ref() != Some(session)) {
        bail!(
            WorktreeOwnedByOther,
            "The worktree `{0}` belongs to {1}. Work in your own: `agent-ops worktree add NAME` makes one. If the user wants you \
             to go on with that work, run `agent-ops worktree resume {0}`.",
            worktree.name,
            owner(worktree)
        );
    }
    Ok(())
}

pub fn owner(worktree: &Worktree) -> String {
    match (&worktree.session_id, &worktree.agent_id) {
        (None, _) => "a person".into(),
        (Some(session), None) => format!("session {session}"),
        (Some(session), Some(agent)) => format!("subagent {agent} of session {session}"),
    }
}

/// The command that makes a task for the work in a worktree, from anywhere.
pub fn create_task_command(name: &str) -> String {
    format!("{} --worktree {name}", crate::task::CREATE_COMMAND)
}

/// Whether its owner is at work, or something of ours is running on it. A person is never known to be gone.
fn is_in_use(project: &Project, worktree: &Worktree) -> Result<bool> {
    let reviewing = project
        .store()?
        .worktree_tasks(&worktree.name)?
        .iter()
        .any(|record| review::in_flight(project, &record.task.id));
    let is_active = worktree.session_id.as_ref().is_none_or(|session| session::is_active(project, session));
    let awaited = worktree.session_id.as_ref().map_or(Ok(false), |owner| project.store()?.works_for_open_run(owner))?;
    Ok(is_active || awaited || reviewing || verify::in_flight(project, &worktree.path))
}

fn lock_name(worktree: &str) -> String {
    format!("worktree-{worktree}")
}

/// One of the caller's worktrees, as it is once no other command is changing it.
fn take_own_turn(project: &Project, caller: &Caller, name: &str, progress: &dyn Fn(&str)) -> Result<(Lock, Worktree)> {
    let turn = project
        .lock(&lock_name(&get(project, name)?.name), || progress("Waiting for another command on this worktree."))?;
    let worktree = get(project, name)?;
    if Repo::at(&worktree.path).is_some_and(|repo| repo.common_dir != project.repo.common_dir) {
        let place = text::quote_path(&worktree.path);
        bail!(
            WorktreeNotFound,
            "{place} belongs to another repository, of which this one may be a copy. Work on it from there."
        );
    }
    require_owner(&worktree, caller).map(|()| (turn, worktree))
}

/// Git's bookkeeping of worktrees and branches is not safe against concurrent changes.
fn take_turn(project: &Project, progress: &dyn Fn(&str)) -> Result<Lock> {
    project.lock("worktrees", || progress("Waiting for another worktree to be made or removed."))
}

fn require_folder(Worktree { name, path, .. }: &Worktree) -> Result<Repo> {
    let place = text::quote_path(path);
    match Repo::at(path).filter(Repo::is_linked) {
        Some(repo) => Ok(repo),
        None if path.exists() => {
            bail!(GitFailed, "{place} is no longer a git worktree. A person can try `git worktree repair {place}`.")
        }
        None => bail!(
            WorktreeNotFound,
            "The folder {place} is gone. `agent-ops worktree add {name}` restores it from its branch."
        ),
    }
}

fn require_clean(worktree: &Worktree) -> Result<()> {
    let (repo, place) = (require_folder(worktree)?, text::quote_path(&worktree.path));
    if repo.unfinished_command().is_some() || Git::at(&worktree.path).is_dirty()? {
        bail!(
            WorktreeDirty,
            "The worktree has uncommitted changes. In {place}, run `agent-ops worktree commit -m \"MESSAGE\"`."
        );
    }
    if let Some(file) = holdings::hidden_edits(&worktree.path)?.first() {
        bail!(
            WorktreeDirty,
            "{0} is edited, but git was told not to look. In {place}, run `git update-index --no-assume-unchanged {0}` and \
             `git update-index --no-skip-worktree {0}`, then commit it or undo the edit.",
            text::quote_path(file)
        );
    }
    if let Some(folder) = holdings::strays_in_submodules(&worktree.path)?.first() {
        bail!(
            WorktreeDirty,
            "{} is a submodule that is not checked out, yet holds files that would be lost. Move them aside, run `git submodule \
             update --init` in {place}, and commit them inside it.",
            text::quote_path(&worktree.path.join(folder))
        );
    }
    Ok(())
}

fn require_outside(project: &Project, Worktree { name, path, .. }: &Worktree, command: &str) -> Result<()> {
    if project.repo.checkout == *path {
        let main = project.repo.main.as_deref().map_or("another checkout".into(), text::quote_path);
        bail!(
            WorktreeNested,
            "That removes this folder. Leave the worktree, and run `agent-ops worktree {command} {name}` in {main}."
        );
    }
    Ok(())
}

/// Git's own error for a read-only `.git` would not say what to do.
fn require_writable_git(project: &Project) -> Result<()> {
    let repo = &project.repo;
    // In a worktree, Claude Code's sandbox opens that worktree's own git directory and closes the list of them.
    let needed = if repo.is_linked() { repo.git_dir.clone() } else { repo.common_dir.join("worktrees") };
    if let Some(git_dir) = [&repo.common_dir, &needed].into_iter().find(|dir| dir.exists() && !fs::is_writable(dir)) {
        bail!(
            SandboxBlocked,
            "This command writes {}, which is read-only here. Run it alone, with no redirect, pipe, variable or `cd`, so that the \
             harness lets it out of its sandbox. `agent-ops init` installs that rule: rules/agent-ops.rules for Codex, and \
             sandbox.excludedCommands for Claude Code.",
            git_dir.display()
        );
    }
    Ok(())
}
