//! A conflict with the target: what the other side meant, and the one attempt that an agent gets.

use std::path::PathBuf;

use serde::Serialize;

use super::base::{advance_base, note_conflict, tip};
use super::checks::{require_folder, require_writable_git};
use super::integrate::{catch_up, leave_markers, settle};
use super::lookup::take_own_turn;
use super::unsaved_work::require_clean;
use super::{interruption, note, record, setup, submodules};
use crate::error::{Result, bail};
use crate::git::Git;
use crate::model::{CommitId, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::Caller;
use crate::{advice, text};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Synced {
    pub name: WorktreeName,
    pub target: String,
    /// Whether the target had moved.
    pub merged: bool,
}

/// Notes a conflict, so that its resolution needs a task of its own. Returns the files and what the other side meant.
pub(super) fn describe_conflict(
    project: &Project,
    worktree: &mut Worktree,
    tip: &CommitId,
    files: &[PathBuf],
) -> Result<String> {
    if worktree.conflict.as_ref().is_none_or(|conflict| conflict.base != worktree.base) {
        note_conflict(project, worktree)?;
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

pub(super) const STOP_AND_REPORT: &str =
    "An agent gets one attempt at a conflict, and that is spent. Stop, and tell the user.";

/// Merges the target into the worktree. Conflicts stay as markers in the files, and are the error.
pub(crate) fn sync(project: &Project, caller: &Caller, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<Synced> {
    require_writable_git(project)?;
    let (_turn, worktree) = take_own_turn(project, caller, &worktree.name, progress)?;
    merge_target(project, caller, worktree.clone(), progress)
        .map_err(|error| interruption::name_stale_locks(project, &worktree, error))
}

fn merge_target(project: &Project, caller: &Caller, mut worktree: Worktree, progress: &dyn Fn(&str)) -> Result<Synced> {
    settle(project, &mut worktree, progress)?;
    require_folder(project, &worktree)?;
    submodules::follow(project, &worktree.path, None)?;
    require_clean(project, &worktree)?;
    advance_base(project, &mut worktree)?;
    let tip = tip(project, &worktree)?;
    let merged = tip != worktree.base || !Git::at(&worktree.path).is_ancestor(&tip, "HEAD")?;
    let files = if merged { catch_up(project, &mut worktree, &tip, true)? } else { Vec::new() };
    if files.is_empty() {
        setup::refresh(project, &worktree, progress)?;
        return Ok(Synced { name: worktree.name, target: worktree.target, merged });
    }
    let conflict = describe_conflict(project, &mut worktree, &tip, &files)?;
    if worktree.conflict.as_mut().is_some_and(|conflict| std::mem::replace(&mut conflict.attempted, true))
        && *caller != Caller::Person
    {
        bail!(
            WorktreeConflict,
            "{conflict}{STOP_AND_REPORT} A person can run `agent-ops worktree sync --worktree {}`.",
            worktree.name
        );
    }
    record::save(project, &worktree)?;
    leave_markers(project, &worktree, &tip)?;
    let name = &worktree.name;
    let limit =
        if *caller == Caller::Person { "" } else { "\nYou get one attempt. If it fails, stop and tell the user." };
    bail!(
        WorktreeConflict,
        "{conflict}The conflict markers are now in those files, in {}. A binary or deleted file gets none: choose its version yourself.\n\
         1. Run `{}`.\n\
         2. Edit the files so that both intents hold, and run `agent-ops worktree commit --worktree {name} -m \"MESSAGE\"`.\n\
         3. Verify, review where that is asked for, and finish again.{limit}",
        text::quote_path(&worktree.path),
        advice::create_resolution_task(&worktree.name)
    )
}

/// As [`sync`] for a run, whose rounds bound the attempts and whose task answers for the resolution.
/// Returns what conflicts; the markers are then in the files.
pub(crate) fn lay_out_conflict(project: &Project, caller: &Caller, name: &WorktreeName) -> Result<Option<String>> {
    let (_turn, mut worktree) = take_own_turn(project, caller, name, &|_| {})?;
    settle(project, &mut worktree, &|_| {})?;
    let git = Git::at(&worktree.path);
    let tip = tip(project, &worktree)?;
    let is_laid_out = require_folder(project, &worktree)?.unfinished_command().is_some();
    let files = if is_laid_out { git.unmerged()? } else { catch_up(project, &mut worktree, &tip, true)? };
    if files.is_empty() {
        return Ok(None);
    }
    let conflict = describe_conflict(project, &mut worktree, &tip, &files)?;
    worktree.conflict.iter_mut().for_each(|conflict| conflict.earlier_tasks.clear());
    record::save(project, &worktree)?;
    if !is_laid_out {
        leave_markers(project, &worktree, &tip)?;
    }
    Ok(Some(conflict))
}
