//! A git worktree for each session, and the way back to the target branch.

mod add;
mod commit;
mod finish;
pub mod guard;
mod record;

use std::path::PathBuf;

pub use self::add::{Added, add, for_session};
pub use self::commit::commit;
pub use self::finish::{Landing, finish};
pub use self::record::{reclaim, unrecorded};
use crate::error::{Result, bail};
use crate::fs::{self, path};

use crate::project::Project;
use crate::session::Caller;
use crate::store::Worktree;

pub const FOLDER: &str = ".worktrees";

/// The folder that holds the managed worktrees.
fn root(project: &Project) -> PathBuf {
    let folder = project.repo.root().join(FOLDER);
    if folder.is_symlink() { path::real(&folder) } else { folder }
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
            "The worktree `{}` belongs to {}. Work in your own: `agent-ops worktree add NAME` makes one.",
            worktree.name,
            owner(worktree)
        );
    }
    Ok(())
}

pub fn owner(worktree: &Worktree) -> String {
    worktree.session_id.as_ref().map_or("a person".into(), |session| format!("session {session}"))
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
