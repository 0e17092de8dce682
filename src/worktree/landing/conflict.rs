//! A conflict with the target: what the other side meant, and the one attempt that an agent gets.

use std::path::PathBuf;

use serde::Serialize;

use super::catch_up::{Method, catch_up, leave_markers, settle};
use super::{interruption, note};
use crate::config::LandingWay;
use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::Caller;
use crate::text;
use crate::worktree::access::lock_own;
use crate::worktree::committing::submodules;
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::preconditions::{require_folder, require_writable_git};
use crate::worktree::pull_request::incoming;
use crate::worktree::removing::unsaved_work::require_clean;
use crate::worktree::{base, record, setup};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Synced {
    pub name: WorktreeName,
    pub target: String,
    /// Whether the target, or the pushed branch, had moved.
    pub merged: bool,
}

/// Notes a conflict, so that an agent gets only one attempt. Returns the files and what the other side meant.
pub(super) fn describe_conflict(
    project: &Project,
    worktree: &mut Worktree,
    tip: &CommitId,
    files: &[PathBuf],
) -> Result<String> {
    if worktree.conflict.as_ref().is_none_or(|conflict| conflict.base != worktree.base) {
        base::note_conflict(project, worktree)?;
    }
    let names: Vec<_> = files.iter().take(20).map(|file| text::quote_path(file)).collect();
    let intents = note::intents(&Git::at(&worktree.path), &worktree.base, tip, files)?;
    Ok(format!(
        "{} and this worktree both changed {}.\nWhat the other side meant:\n  {}\n",
        worktree.target,
        names.join(", "),
        intents.join("\n  ")
    ))
}

fn is_attempt_spent(worktree: &Worktree) -> bool {
    worktree.conflict.as_ref().is_some_and(|conflict| conflict.attempted)
}

/// What to do about a conflict whose markers are not in the files.
pub(super) fn next_step(worktree: &Worktree) -> String {
    let sync = format!("`agent-ops worktree sync --worktree {}`", worktree.name);
    if is_attempt_spent(worktree) {
        format!(
            "An agent gets one attempt at a conflict, and that is spent. Stop, and tell the user. A person can run {sync}."
        )
    } else {
        format!("Run {sync}, which merges {} in and leaves the markers for you to resolve.", worktree.target)
    }
}

/// Merges the target into the worktree. Conflicts stay as markers in the files, and are the error.
pub(crate) fn sync(project: &Project, caller: &Caller, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<Synced> {
    require_writable_git(project)?;
    let (_lock, worktree) = lock_own(project, caller, &worktree.name, progress)?;
    merge_target(project, caller, worktree.clone(), progress)
        .map_err(|error| interruption::name_stale_locks(project, &worktree, error).into())
}

fn merge_target(
    project: &Project,
    caller: &Caller,
    mut worktree: Worktree,
    progress: &dyn Fn(&str),
) -> LandingResult<Synced> {
    settle(project, &mut worktree, progress)?;
    require_folder(project, &worktree)?;
    submodules::follow(project, &worktree.path, None)?;
    require_clean(project, &worktree)?;
    let start = Git::at(&worktree.path).head()?;
    if base::way_of(project, &worktree.target)? == LandingWay::PullRequest {
        take_in_remote(project, &mut worktree)?;
    }
    base::advance(project, &mut worktree)?;
    let tip = base::target_tip(project, &worktree)?;
    let merged = tip != worktree.base || !Git::at(&worktree.path).is_ancestor(&tip, "HEAD")?;
    let files = if merged { catch_up(project, &mut worktree, &tip, Method::Merge)? } else { Vec::new() };
    if files.is_empty() {
        setup::refresh(project, &worktree, progress)?;
        let merged = merged || Git::at(&worktree.path).head()? != start;
        return Ok(Synced { name: worktree.name, target: worktree.target, merged });
    }
    let conflict = describe_conflict(project, &mut worktree, &tip, &files)?;
    let is_person = *caller == Caller::Person;
    if is_attempt_spent(&worktree) && !is_person {
        return Err(LandingError::Conflict(format!("{conflict}{}", next_step(&worktree))));
    }
    if let Some(conflict) = &mut worktree.conflict {
        conflict.attempted = true;
    }
    record::save(project, &worktree)?;
    leave_markers(project, &worktree, &tip, Method::Merge)?;
    let limit = if is_person { "" } else { "\nYou get one attempt. If it fails, stop and tell the user." };
    Err(LandingError::Conflict(format!("{conflict}{}{limit}", how_to_resolve(&worktree))))
}

/// A conflict with what others pushed stays as markers too.
fn take_in_remote(project: &Project, worktree: &mut Worktree) -> LandingResult<()> {
    incoming::fetch_target(project, worktree)?;
    let Some(conflict) = incoming::take_in(project, worktree)? else { return Ok(()) };
    leave_markers(project, worktree, &conflict.tip, Method::TakeIn)?;
    Err(LandingError::Conflict(conflict.describe() + &how_to_resolve(worktree)))
}

fn how_to_resolve(Worktree { name, path, .. }: &Worktree) -> String {
    format!(
        "The conflict markers are now in those files, in {}. A binary or deleted file gets none: choose its version yourself.\n\
         Edit the files so that both intents hold, and run `agent-ops done --worktree {name}`. Step by step, next is \
         `agent-ops worktree commit --worktree {name} -m \"MESSAGE\"`.",
        text::quote_path(path)
    )
}

/// As [`sync`] for a run, whose rounds bound the attempts.
/// Returns what conflicts; the markers are then in the files.
pub(crate) fn lay_out_conflict(project: &Project, caller: &Caller, name: &WorktreeName) -> Result<Option<String>> {
    let (_lock, mut worktree) = lock_own(project, caller, name, &|_| {})?;
    settle(project, &mut worktree, &|_| {})?;
    let git = Git::at(&worktree.path);
    let tip = base::target_tip(project, &worktree)?;
    let is_laid_out = require_folder(project, &worktree)?.unfinished_command().is_some();
    let files = if is_laid_out { git.unmerged()? } else { catch_up(project, &mut worktree, &tip, Method::Merge)? };
    if files.is_empty() {
        return Ok(None);
    }
    let conflict = describe_conflict(project, &mut worktree, &tip, &files)?;
    if !is_laid_out {
        leave_markers(project, &worktree, &tip, Method::Merge)?;
    }
    Ok(Some(conflict))
}
