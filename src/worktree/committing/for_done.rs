//! The commit that `done` makes.
//!
//! `done` commits before it verifies, and is run again after each repair. If every try stayed, commits whose tests fail
//! would land. So a try that has gone nowhere is taken back first, and becomes part of the next.

use super::commit::{CommitResult, commit_locked, require_author};
use super::trailers;
use crate::error::{Result, bail};
use crate::git::Git;
use crate::model::{DoneCommit, Worktree};
use crate::project::Project;
use crate::session::{self, Caller};
use crate::worktree::access::lock_own;
use crate::worktree::error::CommitError;
use crate::worktree::landing::catch_up;
use crate::worktree::preconditions::{require_folder, require_writable_git};
use crate::worktree::record;

/// A person who finishes a session's work commits in its name, unless it is in the middle of a turn.
pub(crate) fn author_for(project: &Project, caller: &Caller, worktree: &Worktree) -> Result<Caller> {
    let author = match (caller, &worktree.session_id) {
        (Caller::Person, Some(owner)) if session::is_at_work(project, owner) => bail!(
            WorktreeCommitSessionRequired,
            "Session {owner} is at work in this worktree. Wait until its turn has ended, and run this again."
        ),
        (Caller::Person, Some(owner)) => Caller::Session(owner.clone()),
        _ => caller.clone(),
    };
    require_author(worktree, &author)?;
    Ok(author)
}

/// Commits whatever is left to commit. `title` serves where there is neither a message nor an earlier try.
pub(crate) fn commit_for_done(
    project: &Project,
    author: &Caller,
    worktree: &Worktree,
    message: Option<&str>,
    title: &str,
) -> CommitResult<()> {
    let (_lock, mut worktree) = lock_own(project, author, &worktree.name, &|_| {})?;
    require_folder(project, &worktree)?;
    // A merge that was killed may have moved HEAD.
    catch_up::settle(project, &mut worktree, &|_| {})?;
    let earlier = take_back(project, &worktree)?;
    let message = match (&earlier, message.map(str::trim).filter(|message| !message.is_empty())) {
        (Some(earlier), Some(new)) if !earlier.message.contains(new) => format!("{}\n\n{new}", earlier.message),
        (Some(earlier), _) => earlier.message.clone(),
        (None, new) => new.unwrap_or(title).to_owned(),
    };
    let git = Git::at(&worktree.path);
    match commit_locked(project, worktree, &message) {
        Ok(mut made) => {
            made.worktree.delivery.done_commit = Some(DoneCommit { commit: made.commit, message });
            Ok(record::save(project, &made.worktree)?)
        }
        Err(CommitError::NothingToCommit) => Ok(()),
        Err(error) => {
            earlier.map_or(Ok(()), |earlier| put_back(&git, &earlier))?;
            Err(error)
        }
    }
}

/// What was committed stays so, if no new commit has taken its place.
fn put_back(git: &Git, DoneCommit { commit, .. }: &DoneCommit) -> Result<()> {
    if git.commit(&format!("{commit}^"))? == Some(git.head()?) {
        git.bytes(&["reset", "--quiet", "--soft", commit])?;
    }
    Ok(())
}

/// Makes the last try's change uncommitted again, if there is more to commit. Returns that try.
fn take_back(project: &Project, worktree: &Worktree) -> Result<Option<DoneCommit>> {
    let Some(last) = &worktree.delivery.done_commit else { return Ok(None) };
    let git = Git::at(&worktree.path);
    if git.head()? != last.commit || !is_only_a_try(project, worktree, &git)? {
        return Ok(None);
    }
    if !git.is_dirty()? && trailers::missing(project, worktree)?.is_empty() {
        return Ok(None);
    }
    require_writable_git(project)?;
    git.bytes(&["reset", "--quiet", "--soft", "HEAD^"])?;
    Ok(Some(last.clone()))
}

/// Whether HEAD is a plain commit that nobody has been shown, and that nothing builds on.
fn is_only_a_try(project: &Project, worktree: &Worktree, git: &Git) -> Result<bool> {
    let head = git.head()?;
    let is_merging = require_folder(project, worktree)?.unfinished_command().is_some();
    let was_shown = worktree.delivery.handover.as_ref().is_some_and(|handover| handover.commit == head);
    let is_on_branch = git.branch()?.as_ref() == Some(&worktree.branch);
    if is_merging || was_shown || !is_on_branch || head == worktree.base || git.commit("HEAD^2")?.is_some() {
        return Ok(false);
    }
    let holders = git.text(&["for-each-ref", "--format=%(refname)", "--contains=HEAD"])?;
    let tasks = project.store()?.worktree_tasks(&worktree.name)?;
    let is_a_base = tasks.iter().any(|record| record.base.as_ref() == Some(&head));
    Ok(holders == format!("refs/heads/{}", worktree.branch) && !is_a_base)
}
