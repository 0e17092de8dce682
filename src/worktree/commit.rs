//! Commits for an agent whose sandbox cannot write `.git`.

use super::{current, integrate, owner, require_folder, require_writable_git, take_own_turn};
use crate::error::{Result, bail};
use crate::fs;
use crate::git::{Git, Repo};
use crate::project::Project;
use crate::session::Caller;
use crate::store::Worktree;
use crate::text;
use crate::verify::SLOT_VARIABLE;

/// Stages and commits everything in the caller's own worktree, with the project's git hooks. Returns the commit.
pub fn commit(project: &Project, caller: &Caller, message: &str) -> Result<(Worktree, String)> {
    if !project.repo.is_linked() {
        let own = caller
            .session()
            .map(|session| project.store()?.session_worktrees(session))
            .transpose()?
            .unwrap_or_default();
        let next = own.last().map_or("Make one with `agent-ops worktree add NAME`".into(), |own| {
            format!("Run it in {}, or add `--worktree {}`", text::quote_path(&own.path), own.name)
        });
        bail!(WorktreeCommitMain, "This is the main checkout, and `worktree commit` works in a worktree. {next}.");
    }
    let Some(worktree) = current(project)? else {
        bail!(WorktreeCommitUnrecorded, "agent-ops did not make this worktree. Use `git commit` here.");
    };
    commit_in(project, caller, &worktree, message)
}

/// As [`commit`], from anywhere.
pub fn commit_in(project: &Project, caller: &Caller, worktree: &Worktree, message: &str) -> Result<(Worktree, String)> {
    match (caller.session(), &worktree.session_id) {
        (None, Some(_)) => bail!(
            WorktreeCommitSessionRequired,
            "This worktree belongs to {}. Name it with `--session ID`.",
            owner(worktree)
        ),
        (session, own) if session != own.as_ref() => {
            bail!(
                WorktreeCommitForeign,
                "This worktree belongs to {}. Commit in your own: `agent-ops worktree list` shows it.",
                owner(worktree)
            )
        }
        _ => {}
    }
    if message.trim().is_empty() {
        bail!(Usage, "The commit message is empty. Say what changed with `-m TEXT`.");
    }
    let (_turn, mut worktree) = take_own_turn(project, caller, &worktree.name, &|_| {})?;
    let (git, repo) = (Git::at(&worktree.path), require_folder(&worktree)?);
    integrate::settle(project, &mut worktree)?;
    // A merge that is resolved in favour of this side changes no file.
    if repo.unfinished_command().is_none() && !git.is_dirty()? {
        bail!(WorktreeCommitNothing, "The worktree has no changes to commit. Next is `agent-ops verify`.");
    }
    require_resolved(&repo, &git)?;
    require_writable_git(project)?;
    let git = git.with(SLOT_VARIABLE, worktree.slot.to_string());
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
    integrate::advance_base(project, &mut worktree)?;
    let commit = git.text(&["rev-parse", "HEAD"])?;
    Ok((worktree, commit))
}

/// Staging everything would mark a conflict as resolved, whatever the file holds.
fn require_resolved(repo: &Repo, git: &Git) -> Result<()> {
    if repo.unfinished_command() == Some("rebase") {
        bail!(
            WorktreeCommitFailed,
            "A rebase is under way here. End it with `git rebase --continue` or `git rebase --abort`."
        );
    }
    // A `git add` takes a file off git's list of conflicts, with its markers or without.
    let mut files = git.unmerged()?;
    if repo.unfinished_command().is_some() {
        let marked = git.attempt(&["diff", "-z", "--name-only", "-G^(<<<<<<<|>>>>>>>) ", "MERGE_HEAD"])?.stdout;
        let new_here = git.paths(&["diff", "-z", "--name-only", "-G^(<<<<<<<|>>>>>>>) ", "HEAD"])?;
        files.extend(
            new_here
                .into_iter()
                .filter(|file| marked.split(|&byte| byte == 0).any(|name| name == file.as_os_str().as_encoded_bytes())),
        );
    }
    for file in files.into_iter().filter(|file| repo.checkout.join(file).is_file()) {
        let content = fs::read(&repo.checkout.join(&file), 1024 * fs::MIB)?.unwrap_or_default();
        if content.split(|&byte| byte == b'\n').any(super::conflict::is_marker) {
            bail!(
                WorktreeCommitFailed,
                "{} still holds conflict markers. Resolve them and commit again.",
                text::quote_path(&file)
            );
        }
    }
    Ok(())
}
