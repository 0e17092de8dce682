//! Lands a worktree's proven commits on its target branch. Killed at any step, it can be run again.

use serde::Serialize;

use super::checks::{require_folder, require_outside, require_writable_git};
use super::conflict::{self, STOP_AND_REPORT};
use super::locks::LANDING;
use super::lookup::take_own_turn;
use super::unsaved_work::require_clean;
use super::{base, fast_forward, integrate, interruption, note, record, remove, setup, soundness, submodules};
use crate::error::{Result, bail};
use crate::facts::{self, Work};
use crate::git::Git;
use crate::model::{CommitId, TaskId, TaskRecord, TaskStatus, VerifyStatus, Worktree, WorktreeName};
use crate::project::Project;
use crate::proof::{self, Purpose};
use crate::session::{Caller, Presence, Sign};
use crate::verify::{Reuse, Subject};
use crate::{advice, text};

/// A person may commit on the target while we verify.
const MAX_ROUNDS: usize = 5;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Landing {
    pub name: WorktreeName,
    pub target: String,
    pub commit: CommitId,
    pub rebased: bool,
    pub task_ids: Vec<TaskId>,
    /// Those of the tasks that landed on a waiver.
    pub waived: Vec<TaskId>,
    /// The folder with the ignored files that were saved from the worktree.
    pub saved: Option<String>,
    /// What could not be tidied up. The work has landed regardless.
    pub warnings: Vec<String>,
}

pub(crate) fn finish(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    progress: &dyn Fn(&str),
) -> Result<Landing> {
    require_writable_git(project)?;
    let _turn = project.lock(LANDING, || progress("Waiting for another worktree to land."))?;
    let (_own_turn, mut worktree) = take_own_turn(project, caller, name, progress)?;
    require_outside(project, &worktree, "finish")?;
    let (commit, rebased) = if let Some(commit) = landed_earlier(&worktree) {
        interruption::free_own_locks(project, &worktree)?;
        interruption::free_notes_lock(project)?;
        (commit, false)
    } else {
        land(project, &mut worktree, progress)
            .map_err(|error| interruption::name_stale_locks(project, &worktree, error))?
    };

    let tasks = project.store()?.live_worktree_tasks(name)?;
    let mut warnings = Vec::new();
    if let Err(error) = set_up_target(project, &worktree, progress) {
        warnings.push(error.message);
    }
    // With all its commits already on the target, the worktree has none to carry a note.
    if commit != worktree.base
        && let Err(error) = note::write(&Git::at(project.repo.root()), &worktree, &commit, &tasks)
    {
        warnings.push(format!("The note on the commit could not be written. {}", error.message));
    }
    // Should the folder have to stay, what landed is no longer its change.
    worktree.base.clone_from(&commit);
    let removal =
        record::save(project, &worktree).and_then(|()| remove::take_away(project, &worktree, false, progress));
    let saved = removal
        .map_err(|error| warnings.push(interruption::name_stale_locks(project, &worktree, error).message))
        .ok()
        .and_then(|removal| removal.saved);
    if let Some(owner) = &worktree.session_id
        && project.store()?.session_worktrees(owner)?.is_empty()
    {
        Presence::of(project, owner).note(Sign::Closed);
    }
    Ok(Landing {
        name: worktree.name,
        target: worktree.target,
        commit,
        rebased,
        waived: tasks.iter().filter(|record| record.waiver.is_some()).map(|record| record.task.id.clone()).collect(),
        task_ids: tasks.into_iter().map(|record| record.task.id).collect(),
        saved,
        warnings,
    })
}

/// The commit that a run which was cut short had landed, if the worktree has not moved on since.
fn landed_earlier(worktree: &Worktree) -> Option<CommitId> {
    worktree.landed.clone().filter(|commit| {
        !worktree.path.exists()
            || Git::at(&worktree.path).commit("HEAD").is_ok_and(|head| head.as_ref() == Some(commit))
    })
}

/// The target may be the branch of another worktree, as in a run, whose files have just changed.
fn set_up_target(project: &Project, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<()> {
    let holder = project.store()?.worktrees()?.into_iter().find(|other| other.branch == worktree.target);
    holder.map_or(Ok(()), |holder| {
        submodules::follow(project, &holder.path, Some(&worktree.base))?;
        setup::refresh(project, &holder, progress).map(drop)
    })
}

/// Moves the target and completes the tasks. Returns the commit, and whether it took a rebase.
fn land(project: &Project, worktree: &mut Worktree, progress: &dyn Fn(&str)) -> Result<(CommitId, bool)> {
    fast_forward::resume(project, worktree)?;
    require_folder(project, worktree)?;
    integrate::settle(project, worktree, progress)?;
    submodules::follow(project, &worktree.path, None)?;
    require_clean(project, worktree)?;
    let git = Git::at(&worktree.path);
    let mut rebased = false;
    let mut head = git.head()?;
    for round in 1..=MAX_ROUNDS {
        let tip = base::tip(project, worktree)?;
        // An earlier run may have been killed just after the landing.
        let landed = git.is_ancestor(&head, &tip)?;
        if !landed {
            base::advance_base(project, worktree)?;
        }
        if head == worktree.base && !rebased {
            let place = text::quote_path(&worktree.path);
            bail!(
                WorktreeNothingToMerge,
                "The worktree has no commits of its own. Make the change in {place} and commit it."
            );
        }
        soundness::require(worktree, &head)?;
        require_proof(project, worktree, &head, progress)?;
        if landed {
            break;
        }
        if tip != worktree.base || !git.is_ancestor(&tip, &head)? {
            (head, rebased) = (rebase(project, worktree, &tip, progress)?, true);
        }
        match fast_forward::move_target(project, worktree, &tip, &head) {
            Err(_) if round < MAX_ROUNDS && base::tip(project, worktree)? != tip => {}
            moved => {
                moved?;
                break;
            }
        }
    }
    complete_tasks(project, worktree, &head)?;
    Ok((head, rebased))
}

fn complete_tasks(project: &Project, worktree: &mut Worktree, head: &CommitId) -> Result<()> {
    let store = project.store()?;
    let content = Git::at(&worktree.path).tree_of(Some(head))?;
    worktree.landed = Some(head.to_owned());
    worktree.conflict = None;
    let mut work = Work::in_worktree(project, worktree, content)?;
    let facts = facts::gather(project, &work)?;
    for (record, known) in work.tasks.iter_mut().zip(&facts.tasks) {
        if !known.is_complete && !known.rests_on_waiver() {
            record.waiver = None;
        }
        record.status = TaskStatus::Complete;
    }
    store.transaction(|| {
        for record in &work.tasks {
            store.update_task(record, Some(&work.content))?;
        }
        record::save(project, worktree)
    })
}

/// What lands is `head`, so that is the content that must be proven.
fn require_proof(project: &Project, worktree: &Worktree, head: &CommitId, progress: &dyn Fn(&str)) -> Result<()> {
    let work = Work::in_worktree(project, worktree, Git::at(&worktree.path).tree_of(Some(head))?)?;
    let is_waived = work.tasks.iter().any(|record| record.is_waived_for(&work.content));
    if !work.tasks.is_empty() && !is_waived {
        // A pass from before the setup ran again may have rested on other dependencies.
        if setup::refresh(project, worktree, progress)? {
            verify_again(project, worktree, &work.tasks, Reuse::Nothing, progress)?;
        } else if worktree.moved_to.as_ref() == Some(head) {
            verify_again(project, worktree, &work.tasks, Reuse::Passes, progress)?;
        }
    }
    match proof::assess(&facts::gather(project, &work)?, Purpose::Land).gap() {
        Some(gap) => bail!(WorktreeTaskIncomplete, "{}", advice::explain(gap)),
        None => Ok(()),
    }
}

fn rebase(project: &Project, worktree: &mut Worktree, tip: &CommitId, progress: &dyn Fn(&str)) -> Result<CommitId> {
    let target = worktree.target.clone();
    progress(&format!("{target} has moved; rebasing."));
    let files = integrate::catch_up(project, worktree, tip, false)?;
    if !files.is_empty() {
        let conflict = conflict::describe_conflict(project, worktree, tip, &files)?;
        let sync = format!("`agent-ops worktree sync --worktree {}`", worktree.name);
        let next = match &worktree.conflict {
            Some(conflict) if conflict.attempted => format!("{STOP_AND_REPORT} A person can run {sync}."),
            _ => format!("Run {sync}, which merges {target} in and leaves the markers for you to resolve."),
        };
        bail!(WorktreeConflict, "{conflict}The branch is as it was. {next}");
    }
    let head = Git::at(&worktree.path).head()?;
    require_proof(project, worktree, &head, progress).map(|()| head)
}

/// Two changes that pass alone may fail together.
fn verify_again(
    project: &Project,
    worktree: &Worktree,
    tasks: &[TaskRecord],
    reuse: Reuse,
    progress: &dyn Fn(&str),
) -> Result<()> {
    let Worktree { path, base, target, .. } = worktree;
    let report =
        Subject::measure(project, path, Some(base))?.verify(&tasks.iter().collect::<Vec<_>>(), reuse, progress)?;
    if let Some(failed) =
        report.results.iter().map(|result| &result.evidence).find(|evidence| evidence.status != VerifyStatus::Pass)
    {
        bail!(
            WorktreeTaskIncomplete,
            "On top of {target}, `{}` no longer passes ({}):\n{}\nMend it in {}, commit, verify and finish again.",
            failed.verifier_id,
            failed.summary,
            failed.output,
            text::quote_path(path)
        );
    }
    Ok(())
}
