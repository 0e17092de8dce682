//! Sends a worktree's proven commits on, in the way that the config says. Killed at any step, it can be run again.
//!
//! The target moves only by a fast-forward, and only to a commit whose very content is proven. Where approval is
//! needed, that is the approved commit, or what a clean rebase made of it. Once the target has moved, nothing fails the
//! landing: what cannot be tidied up is a warning.

use serde::Serialize;

use super::approval::{self, Consent, Waiting};
use super::candidate::{self, Candidate};
use super::{completion, fast_forward, interruption, note};
use crate::config::LandingWay;
use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Handover, HandoverState, TaskId, TestNotes, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::{Caller, Presence, Sign};
use crate::trust;
use crate::worktree::access::{lock_landing, lock_own};
use crate::worktree::committing::submodules;
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::preconditions::{require_outside, require_writable_git};
use crate::worktree::pull_request::publish::{self, Publication, Published};
use crate::worktree::removing::remove::{IfUnsaved, take_away};
use crate::worktree::{base, record, setup};

/// A person may commit on the target while we verify.
const MAX_ATTEMPTS: usize = 5;

/// How far `finish` took the work.
pub(crate) enum Finish {
    Landed(Landing),
    Waiting(Waiting),
    Published(Published),
}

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
    #[serde(flatten)]
    pub test_notes: TestNotes,
    /// The folder with the ignored files that were saved from the worktree.
    pub saved: Option<String>,
    /// The ref with the person's uncommitted changes, as they were copied.
    pub copied_ref: Option<String>,
    /// What could not be tidied up. The work has landed regardless.
    pub warnings: Vec<String>,
}

pub(crate) fn finish(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    progress: &dyn Fn(&str),
) -> LandingResult<Finish> {
    require_writable_git(project)?;
    let _landing_lock = lock_landing(project, progress)?;
    let (_own_lock, mut worktree) = lock_own(project, caller, name, progress)?;
    approval::require_answered(project, caller, &mut worktree)?;
    send_on(project, &mut worktree, Consent::Absent, progress)
}

/// As [`finish`], for the commit that a person has seen and approved.
pub(crate) fn approve(
    project: &Project,
    name: &WorktreeName,
    commit: &CommitId,
    progress: &dyn Fn(&str),
) -> LandingResult<Finish> {
    require_writable_git(project)?;
    let _landing_lock = lock_landing(project, progress)?;
    let (_own_lock, mut worktree) = lock_own(project, &Caller::Person, name, progress)?;
    approval::require_unchanged(&mut worktree, commit)?;
    let sent = send_on(project, &mut worktree, Consent::Given, progress);
    if matches!(sent, Err(LandingError::Unproven(_))) {
        // It is the owner's turn again.
        worktree.delivery.handover = None;
        record::save(project, &worktree)?;
    }
    sent
}

fn send_on(
    project: &Project,
    worktree: &mut Worktree,
    consent: Consent,
    progress: &dyn Fn(&str),
) -> LandingResult<Finish> {
    if let Some(commit) = landed_earlier(worktree) {
        require_outside(project, worktree, consent.command())?;
        interruption::free_own_locks(project, worktree)?;
        interruption::free_notes_lock(project)?;
        return Ok(Finish::Landed(tidy_up(project, worktree, &commit, false, progress)?));
    }
    trust::require_for_landing(&project.repo, &project.config)?;
    let sent = match (base::way_of(project, &worktree.target)?, consent) {
        (LandingWay::PullRequest, _) => request(project, worktree, consent, progress),
        (LandingWay::Approval, Consent::Absent) => submit(project, worktree, progress),
        (LandingWay::Merge, _) | (LandingWay::Approval, Consent::Given) => land(project, worktree, consent, progress),
    };
    sent.map_err(|error| interruption::name_stale_locks(project, worktree, error))
}

fn land(
    project: &Project,
    worktree: &mut Worktree,
    consent: Consent,
    progress: &dyn Fn(&str),
) -> LandingResult<Finish> {
    require_outside(project, worktree, consent.command())?;
    candidate::recover(project, worktree, progress)?;
    let landed = move_target(project, worktree, consent, progress)?;
    conclude(project, worktree, &landed, progress)
}

/// Does everything short of moving the target.
fn submit(project: &Project, worktree: &mut Worktree, progress: &dyn Fn(&str)) -> LandingResult<Finish> {
    candidate::recover(project, worktree, progress)?;
    let tip = base::target_tip(project, worktree)?;
    let candidate = candidate::prepare(project, worktree, &tip, progress)?;
    if candidate.is_on_target {
        return conclude(project, worktree, &candidate, progress);
    }
    Ok(Finish::Waiting(approval::wait(project, worktree, &candidate.commit, Vec::new())?))
}

fn request(
    project: &Project,
    worktree: &mut Worktree,
    consent: Consent,
    progress: &dyn Fn(&str),
) -> LandingResult<Finish> {
    candidate::recover(project, worktree, progress)?;
    match publish::publish(project, worktree, consent, progress)? {
        Publication::Needless(candidate) => conclude(project, worktree, &candidate, progress),
        Publication::Unconfirmed(waiting) => Ok(Finish::Waiting(waiting)),
        Publication::Made(published) => Ok(Finish::Published(published)),
    }
}

/// Starts again whenever someone else moves the target first.
fn move_target(
    project: &Project,
    worktree: &mut Worktree,
    consent: Consent,
    progress: &dyn Fn(&str),
) -> LandingResult<Candidate> {
    let mut was_rebased = false;
    let mut attempts = 0;
    loop {
        let tip = base::target_tip(project, worktree)?;
        let mut candidate = candidate::prepare(project, worktree, &tip, progress)?;
        was_rebased |= candidate.rebased;
        candidate.rebased = was_rebased;
        if candidate.is_on_target {
            return Ok(candidate);
        }
        if consent == Consent::Given && !consent.covers(worktree, &candidate.commit) {
            return Err(approval::changed_since(worktree).into());
        }
        let Err(error) = fast_forward::move_target(project, worktree, &tip, &candidate.commit) else {
            return Ok(candidate);
        };
        attempts += 1;
        let may_retry = attempts < MAX_ATTEMPTS && base::target_tip(project, worktree)? != tip;
        if !may_retry {
            return Err(error);
        }
    }
}

/// For work that is on the target.
fn conclude(
    project: &Project,
    worktree: &mut Worktree,
    Candidate { commit, rebased, .. }: &Candidate,
    progress: &dyn Fn(&str),
) -> LandingResult<Finish> {
    completion::complete_all(project, worktree, commit)?;
    require_outside(project, worktree, "finish")?;
    Ok(Finish::Landed(tidy_up(project, worktree, commit, *rebased, progress)?))
}

fn tidy_up(
    project: &Project,
    worktree: &mut Worktree,
    commit: &CommitId,
    rebased: bool,
    progress: &dyn Fn(&str),
) -> Result<Landing> {
    let tasks = project.store()?.live_worktree_tasks(&worktree.name)?;
    let mut warnings = Vec::new();
    if let Err(error) = set_up_target(project, worktree, progress) {
        warnings.push(error.message);
    }
    let on_target = match &worktree.delivery.handover {
        Some(Handover { commit: merged, state: HandoverState::Merged { merged_as } }) if merged == commit => {
            merged_as.clone()
        }
        _ => {
            worktree.delivery.handover = None;
            commit.clone()
        }
    };
    // With all its commits already on the target, the worktree has none to carry a note.
    if *commit != worktree.base
        && *commit == on_target
        && let Err(error) = note::write(&Git::at(project.repo.root()), worktree, commit, &tasks)
    {
        warnings.push(format!("The note on the commit could not be written. {}", error.message));
    }
    // Should the folder have to stay, what landed is no longer its change.
    worktree.base.clone_from(commit);
    let mut saved = None;
    match record::save(project, worktree).and_then(|()| take_away(project, worktree, IfUnsaved::Refuse, progress)) {
        Ok(removal) => saved = removal.saved,
        Err(error) => warnings.push(error.message),
    }
    if let Some(owner) = &worktree.session_id
        && project.store()?.session_worktrees(owner)?.is_empty()
    {
        Presence::of(project, owner).note(Sign::Closed);
    }
    Ok(Landing {
        name: worktree.name.clone(),
        target: worktree.target.clone(),
        commit: on_target,
        rebased,
        waived: tasks.iter().filter(|record| record.waiver.is_some()).map(|record| record.task.id.clone()).collect(),
        test_notes: TestNotes::merged(tasks.iter().map(|record| &record.test_notes)),
        task_ids: tasks.into_iter().map(|record| record.task.id).collect(),
        saved,
        copied_ref: worktree.delivery.copied.as_ref().map(|copied| copied.reference.clone()),
        warnings,
    })
}

/// The commit that an interrupted `finish` had landed, if the worktree has not moved on since.
fn landed_earlier(worktree: &Worktree) -> Option<CommitId> {
    worktree.landed.clone().filter(|commit| {
        !worktree.path.exists()
            || Git::at(&worktree.path).commit("HEAD").is_ok_and(|head| head.as_ref() == Some(commit))
    })
}

/// The target may be the branch of another worktree, as in a run, whose files have just changed.
fn set_up_target(project: &Project, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<()> {
    let all = project.store()?.worktrees()?;
    if let Some(holder) = all.iter().find(|other| other.branch == worktree.target) {
        submodules::follow(project, &holder.path, Some(&worktree.base))?;
        setup::refresh(project, holder, progress)?;
    }
    Ok(())
}
