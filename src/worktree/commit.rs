//! Commits for an agent whose sandbox cannot write `.git`.

use super::checks::{require_folder, require_writable_git};
use super::lookup::{current, take_own_turn};
use super::ownership::owner;
use super::{base, git_hooks, integrate, markers, setup, staging, submodules};
use crate::error::{Error, Result, bail};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Worktree};
use crate::process::Finished;
use crate::project::Project;
use crate::session::Caller;
use crate::text;
use crate::verify::SLOT_VARIABLE;

/// Stages and commits everything in the caller's own worktree, with the project's git hooks. Returns the commit.
pub(crate) fn commit(project: &Project, caller: &Caller, message: &str) -> Result<(Worktree, CommitId)> {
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
pub(crate) fn commit_in(
    project: &Project,
    caller: &Caller,
    worktree: &Worktree,
    message: &str,
) -> Result<(Worktree, CommitId)> {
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
    let repo = require_folder(project, &worktree)?;
    let git = Git::at(&worktree.path).with(SLOT_VARIABLE, worktree.slot.to_string());
    integrate::settle(project, &mut worktree, &|_| {})?;
    submodules::follow(project, &worktree.path, None)?;
    // A merge that is resolved in favour of this side changes no file.
    if repo.unfinished_command().is_none() && !git.is_dirty()? {
        bail!(WorktreeCommitNothing, "The worktree has no changes to commit. Next is `agent-ops verify`.");
    }
    require_resolved(&repo, &git)?;
    staging::require_nothing_unwanted(&repo)?;
    require_writable_git(project)?;
    require_success("add", &staging::stage_all(&repo, &git)?)?;
    let hooks = git_hooks::provide(project, &repo)?;
    let command = ["commit", "--quiet", "--message", message].map(Into::into);
    require_success("commit", &git.attempt(&[&hooks[..], &command].concat())?)?;

    let earlier_base = worktree.base.clone();
    base::advance_base(project, &mut worktree)?;
    if worktree.base != earlier_base {
        setup::refresh(project, &worktree, &|_| {})
            .map_err(|error| Error { message: format!("The commit is made. {}", error.message), ..error })?;
    }
    let commit = git.head()?;
    Ok((worktree, commit))
}

fn require_success(command: &str, finished: &Finished) -> Result<()> {
    if !finished.success() {
        let ending = finished.describe_ending();
        bail!(WorktreeCommitFailed, "`git {command}` {ending}:\n{}\nMend that and commit again.", finished.tail());
    }
    Ok(())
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
    let mut sides = vec!["HEAD"];
    if repo.unfinished_command().is_some() {
        files.extend(git.paths(&["diff-index", "-z", "--name-only", "HEAD", "--"])?);
        sides.push("MERGE_HEAD");
    }
    if let Some(file) = markers::first_gained(&repo.checkout, &files, &sides)? {
        let file = text::quote_path(&file);
        bail!(WorktreeCommitFailed, "{file} still holds conflict markers. Resolve them and commit again.");
    }
    Ok(())
}
