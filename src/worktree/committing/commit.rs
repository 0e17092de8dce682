//! Commits for an agent whose sandbox cannot write `.git`.

use std::ffi::OsString;
use std::path::PathBuf;

use super::markers::{self, MarkerSearch};
use super::{staging, submodules, trailers, unwanted};
use crate::error::{Code, Error, Result, bail};
use crate::fs::{self, Stamp};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Worktree};
use crate::process::Finished;
use crate::project::Project;
use crate::session::Caller;
use crate::text;
use crate::verify::SLOT_VARIABLE;
use crate::worktree::access::{current, lock_own};
use crate::worktree::error::CommitError;
use crate::worktree::landing::catch_up;
use crate::worktree::ownership::owner;
use crate::worktree::preconditions::{require_folder, require_writable_git};
use crate::worktree::setup::git_hooks;
use crate::worktree::{base, setup};

pub(super) type CommitResult<T> = std::result::Result<T, CommitError>;

pub(crate) struct Committed {
    pub worktree: Worktree,
    pub commit: CommitId,
}

/// Stages and commits everything in the worktree that the caller stands in, with the project's git hooks.
pub(crate) fn commit(project: &Project, caller: &Caller, message: &str) -> CommitResult<Committed> {
    commit_in(project, caller, &require_current(project, caller)?, message)
}

/// As [`commit`], from anywhere.
pub(crate) fn commit_in(
    project: &Project,
    caller: &Caller,
    worktree: &Worktree,
    message: &str,
) -> CommitResult<Committed> {
    require_author(worktree, caller)?;
    if message.trim().is_empty() {
        return Err(Code::Usage.error("The commit message is empty. Say what changed with `-m TEXT`.").into());
    }
    let (_lock, worktree) = lock_own(project, caller, &worktree.name, &|_| {})?;
    commit_locked(project, worktree, message)
}

/// For a caller who holds the worktree's lock.
pub(super) fn commit_locked(project: &Project, mut worktree: Worktree, message: &str) -> CommitResult<Committed> {
    let repo = require_folder(project, &worktree)?;
    let git = Git::at(&worktree.path).with(SLOT_VARIABLE, worktree.slot.to_string());
    catch_up::settle(project, &mut worktree, &|_| {})?;
    submodules::follow(project, &worktree.path, None)?;
    // A merge that is resolved in favour of this side changes no file.
    if repo.unfinished_command().is_none() && !git.is_dirty()? {
        if let Some(commit) = trailers::commit_missing(project, &worktree, &git.head()?, Some(message))? {
            return Ok(Committed { worktree, commit });
        }
        return Err(CommitError::NothingToCommit);
    }
    if let Some(objection) = objection(&worktree, &repo)? {
        return Err(CommitError::Refused(objection));
    }
    require_writable_git(project)?;
    require_success("add", &staging::stage_all(&repo, &git)?)?;
    // An edit may have only taken back what was staged.
    if repo.unfinished_command().is_none() && !git.is_dirty()? {
        return Err(CommitError::NothingToCommit);
    }
    let mut command = git_hooks::provide(project, &repo)?;
    command.extend(["commit", "--quiet", "--message", message].map(OsString::from));
    command.extend(trailers::missing(project, &worktree)?.into_iter().map(OsString::from));
    require_success("commit", &git.clone().configured(trailers::SETTINGS).attempt(&command)?)?;
    follow_merge(project, &mut worktree)?;
    Ok(Committed { worktree, commit: git.head()? })
}

fn require_current(project: &Project, caller: &Caller) -> Result<Worktree> {
    if let Some(worktree) = current(project)? {
        return Ok(worktree);
    }
    if project.repo.is_linked() {
        bail!(WorktreeCommitUnrecorded, "agent-ops did not make this worktree. Use `git commit` here.");
    }
    let latest = match caller.session() {
        Some(session) => project.store()?.session_worktrees(session)?.pop(),
        None => None,
    };
    let next = match latest {
        Some(own) => format!("Run it in {}, or add `--worktree {}`", text::quote_path(&own.path), own.name),
        None => "Make one with `agent-ops worktree add NAME`".into(),
    };
    bail!(WorktreeCommitMain, "This is the main checkout, and `worktree commit` works in a worktree. {next}.")
}

/// Not even a person commits in a session's worktree without naming that session.
pub(super) fn require_author(worktree: &Worktree, caller: &Caller) -> Result<()> {
    if caller.session() == worktree.session_id.as_ref() {
        return Ok(());
    }
    let owner = owner(worktree);
    if caller.session().is_none() {
        bail!(WorktreeCommitSessionRequired, "This worktree belongs to {owner}. Name it with `--session ID`.");
    }
    bail!(
        WorktreeCommitForeign,
        "This worktree belongs to {owner}. Commit in your own: `agent-ops worktree list` shows it."
    )
}

/// Why the changes must not be committed as they are.
fn objection(worktree: &Worktree, repo: &Repo) -> Result<Option<String>> {
    if repo.unfinished_command() == Some("rebase") {
        return Ok(Some(
            "A rebase is under way here. End it with `git rebase --continue` or `git rebase --abort`.".into(),
        ));
    }
    if let Some(file) = unresolved_file(worktree, repo)? {
        return Ok(Some(markers::refusal(&file, "commit again")));
    }
    if let Some(file) = unchosen_file(repo)? {
        let file = text::quote_path(&repo.checkout.join(file));
        return Ok(Some(format!(
            "Both sides changed {file}, or one deleted it. It has no markers, and is as the merge left it. Put the right \
             version there, delete it, or run `touch {file}` to keep this one. Then commit again."
        )));
    }
    if let Some(refusal) = unwanted::in_changes(repo)? {
        return Ok(Some(refusal));
    }
    submodules::unlisted_in_changes(repo)
}

/// Staging everything would mark a conflict as resolved, whatever the file holds.
fn unresolved_file(worktree: &Worktree, repo: &Repo) -> Result<Option<PathBuf>> {
    let changed = Git::at(&repo.checkout).paths(&["diff-index", "-z", "--name-only", "HEAD", "--"])?;
    let is_merging = repo.unfinished_command().is_some();
    let accepted: &[&str] = if is_merging { &["HEAD", "MERGE_HEAD"] } else { &["HEAD"] };
    MarkerSearch { worktree, accepted, had_conflict: is_merging }.first_unresolved(&changed)
}

/// Git leaves a binary file, or one that the other side deleted, untouched. Staging it would drop that side's change unseen.
fn unchosen_file(repo: &Repo) -> Result<Option<PathBuf>> {
    let Some(merged_at) = fs::written_at(&repo.git_dir.join("MERGE_HEAD")) else { return Ok(None) };
    let mut unmerged = Git::at(&repo.checkout).unmerged()?.into_iter();
    Ok(unmerged.find(|name| {
        let file = repo.checkout.join(name);
        Stamp::of(&file).is_some_and(Stamp::is_file) && fs::written_at(&file).is_some_and(|time| time < merged_at)
    }))
}

fn require_success(command: &str, finished: &Finished) -> CommitResult<()> {
    if finished.success() {
        return Ok(());
    }
    let ending = finished.describe_ending();
    Err(CommitError::Refused(format!("`git {command}` {ending}:\n{}\nMend that and commit again.", finished.tail())))
}

/// A commit that ends a merge moves the base, and may bring new dependencies.
fn follow_merge(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let earlier_base = worktree.base.clone();
    base::advance(project, worktree)?;
    if worktree.base != earlier_base {
        setup::refresh(project, worktree, &|_| {})
            .map_err(|error| Error { message: format!("The commit is made. {}", error.message), ..error })?;
    }
    Ok(())
}
