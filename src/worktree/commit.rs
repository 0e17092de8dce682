//! Commits for an agent whose sandbox cannot write `.git`.

use super::{current, owner, require_writable_git};
use crate::error::{Result, bail};
use crate::fs;
use crate::git::Git;
use crate::project::Project;
use crate::session::Caller;
use crate::store::Worktree;
use crate::text;

/// Stages and commits everything in the caller's own worktree, with the project's git hooks. Returns the commit.
pub fn commit(project: &Project, caller: &Caller, message: &str) -> Result<(Worktree, String)> {
    if !project.repo.is_linked() {
        let own = caller
            .session()
            .map(|session| project.store()?.session_worktrees(session))
            .transpose()?
            .unwrap_or_default();
        let next = own.last().map_or("Make one with `agent-ops worktree add NAME`".into(), |own| {
            format!("Run it in {}", text::quote_path(&own.path))
        });
        bail!(WorktreeCommitMain, "This is the main checkout, and `worktree commit` works in a worktree. {next}.");
    }
    let Some(worktree) = current(project)? else {
        bail!(WorktreeCommitUnrecorded, "agent-ops did not make this worktree. Use `git commit` here.");
    };
    match (caller.session(), &worktree.session_id) {
        (None, Some(_)) => bail!(
            WorktreeCommitSessionRequired,
            "This worktree belongs to {}. Name it with `--session ID`.",
            owner(&worktree)
        ),
        (session, own) if session != own.as_ref() => {
            bail!(
                WorktreeCommitForeign,
                "This worktree belongs to {}. Commit in your own: `agent-ops worktree list` shows it.",
                owner(&worktree)
            )
        }
        _ => {}
    }
    if message.trim().is_empty() {
        bail!(Usage, "The commit message is empty. Say what changed with `-m TEXT`.");
    }
    let git = Git::at(&worktree.path);
    if !git.is_dirty()? {
        bail!(WorktreeCommitNothing, "The worktree has no changes to commit. Next is `agent-ops verify`.");
    }
    require_resolved(project, &git)?;
    require_writable_git(project)?;
    for step in [&["add", "--all"][..], &["commit", "--quiet", "--message", message]] {
        let finished = git.attempt(step)?;
        if !finished.success() {
            bail!(
                WorktreeCommitFailed,
                "`git {}` {}:\n{}\nMend that and commit again.",
                step[0],
                finished.describe_ending(),
                finished.tail()
            );
        }
    }
    let commit = git.text(&["rev-parse", "HEAD"])?;
    Ok((worktree, commit))
}

/// Staging everything would mark a conflict as resolved, whatever the file holds.
fn require_resolved(project: &Project, git: &Git) -> Result<()> {
    if ["rebase-merge", "rebase-apply"].iter().any(|name| project.repo.git_dir.join(name).exists()) {
        bail!(
            WorktreeCommitFailed,
            "A rebase is under way here. End it with `git rebase --continue` or `git rebase --abort`."
        );
    }
    for file in git.paths(&["diff", "-z", "--name-only", "--diff-filter=U"])? {
        let content = fs::read(&project.repo.checkout.join(&file), 1024 * fs::MIB)?.unwrap_or_default();
        if content
            .split(|&byte| byte == b'\n')
            .any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
        {
            bail!(
                WorktreeCommitFailed,
                "{} still holds conflict markers. Resolve them and commit again.",
                text::quote_path(&file)
            );
        }
    }
    Ok(())
}
