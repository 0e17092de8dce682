//! What must hold before a command touches a worktree.

use std::path::Path;

use crate::error::{Result, bail};
use crate::fs;
use crate::git::Repo;
use crate::model::Worktree;
use crate::project::Project;
use crate::text;

pub(super) fn require_folder(project: &Project, Worktree { name, path, .. }: &Worktree) -> Result<Repo> {
    let place = text::quote_path(path);
    match Repo::at(path).filter(|repo| repo.git_dir.exists()) {
        Some(repo) if repo.is_linked() && repo.common_dir == project.repo.common_dir => Ok(repo),
        Some(_) => bail!(
            WorktreeNotFound,
            "{place} belongs to another repository. Move it away, and `agent-ops worktree add {name}` restores this one's."
        ),
        None if path.exists() => bail!(
            GitFailed,
            "Git no longer knows {place} as a worktree. `agent-ops worktree resume {name}` mends that, and keeps its files."
        ),
        None => bail!(
            WorktreeNotFound,
            "The folder {place} is gone. `agent-ops worktree add {name}` restores it from its branch."
        ),
    }
}

pub(super) fn require_outside(project: &Project, Worktree { name, path, .. }: &Worktree, command: &str) -> Result<()> {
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
pub(super) fn require_writable_git(project: &Project) -> Result<()> {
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

/// Git cannot undo a change to a checkout's files that runs out of space half-way.
pub(super) fn require_room(checkout: &Path) -> Result<()> {
    const MIN_FREE_MIB: u64 = 4;
    if fs::free_bytes(checkout).is_some_and(|free| free < MIN_FREE_MIB * fs::MIB) {
        let place = text::quote_path(checkout);
        bail!(
            Io,
            "Less than {MIN_FREE_MIB} MiB is free for {place}, so its files were left alone. Free some space and try again."
        );
    }
    Ok(())
}
