//! Lands a worktree's proven commits on its target branch. Killed at any step, it can be run again.
//!
//! The target moves only by a fast-forward, and only to a commit whose very content is proven. Once it has moved, nothing
//! fails the landing: what cannot be tidied up is a warning.

use serde::Serialize;

use super::catch_up::{self, Method};
use super::{conflict, fast_forward, interruption, note, soundness};
use crate::error::{Code, Result};
use crate::facts::{self, Work};
use crate::git::{Git, Repo};
use crate::model::{CommitId, TaskId, TaskRecord, TaskStatus, TestNotes, VerifyStatus, Worktree, WorktreeName};
use crate::project::Project;
use crate::proof::{self, Purpose};
use crate::session::{Caller, Presence, Sign};
use crate::verify::{Reuse, Subject};
use crate::worktree::access::{lock_landing, lock_own};
use crate::worktree::committing::{submodules, trailers};
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::preconditions::{require_folder, require_outside, require_writable_git};
use crate::worktree::removing::remove::{IfUnsaved, take_away};
use crate::worktree::removing::unsaved_work::require_clean;
use crate::worktree::{base, record, setup};
use crate::{advice, text};

/// A person may commit on the target while we verify.
const MAX_ATTEMPTS: usize = 5;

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
    /// What could not be tidied up. The work has landed regardless.
    pub warnings: Vec<String>,
}

/// Where the target went, or is about to go.
struct Landed {
    commit: CommitId,
    rebased: bool,
}

pub(crate) fn finish(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    progress: &dyn Fn(&str),
) -> LandingResult<Landing> {
    require_writable_git(project)?;
    let _landing_lock = lock_landing(project, progress)?;
    let (_own_lock, mut worktree) = lock_own(project, caller, name, progress)?;
    require_outside(project, &worktree, "finish")?;
    let landed = if let Some(commit) = landed_earlier(&worktree) {
        interruption::free_own_locks(project, &worktree)?;
        interruption::free_notes_lock(project)?;
        Landed { commit, rebased: false }
    } else {
        land(project, &mut worktree, progress)
            .map_err(|error| interruption::name_stale_locks(project, &worktree, error))?
    };
    Ok(tidy_up(project, worktree, landed, progress)?)
}

fn tidy_up(
    project: &Project,
    mut worktree: Worktree,
    Landed { commit, rebased }: Landed,
    progress: &dyn Fn(&str),
) -> Result<Landing> {
    let tasks = project.store()?.live_worktree_tasks(&worktree.name)?;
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
    let mut saved = None;
    match record::save(project, &worktree).and_then(|()| take_away(project, &worktree, IfUnsaved::Refuse, progress)) {
        Ok(removal) => saved = removal.saved,
        Err(error) => warnings.push(error.message),
    }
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
        test_notes: TestNotes::merged(tasks.iter().map(|record| &record.test_notes)),
        task_ids: tasks.into_iter().map(|record| record.task.id).collect(),
        saved,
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

/// Moves the target and completes the tasks.
fn land(project: &Project, worktree: &mut Worktree, progress: &dyn Fn(&str)) -> LandingResult<Landed> {
    let repo = recover(project, worktree, progress)?;
    require_clean(project, worktree)?;
    let landed = land_with_retries(project, worktree, &repo, progress)?;
    complete_tasks(project, worktree, &landed.commit)?;
    Ok(landed)
}

/// Clears up after an earlier command that was killed while it moved the target or the worktree.
fn recover(project: &Project, worktree: &mut Worktree, progress: &dyn Fn(&str)) -> LandingResult<Repo> {
    fast_forward::resume(project, worktree)?;
    let repo = require_folder(project, worktree)?;
    catch_up::settle(project, worktree, progress)?;
    submodules::follow(project, &worktree.path, None)?;
    Ok(repo)
}

/// Starts again whenever someone else moves the target first.
fn land_with_retries(
    project: &Project,
    worktree: &mut Worktree,
    repo: &Repo,
    progress: &dyn Fn(&str),
) -> LandingResult<Landed> {
    let git = Git::at(&worktree.path);
    let mut candidate = Landed { commit: git.head()?, rebased: false };
    let mut attempts = 0;
    loop {
        let tip = base::target_tip(project, worktree)?;
        // An earlier `finish` may have been killed just after it moved the target.
        if git.is_ancestor(&candidate.commit, &tip)? {
            require_fit_to_land(project, worktree, repo, &candidate, progress)?;
            return Ok(candidate);
        }
        base::advance(project, worktree)?;
        require_fit_to_land(project, worktree, repo, &candidate, progress)?;
        if tip != worktree.base || !git.is_ancestor(&tip, &candidate.commit)? {
            candidate = Landed { commit: rebase(project, worktree, &tip, progress)?, rebased: true };
        }
        if trailers::commit_missing(project, worktree, None)? {
            candidate.commit = git.head()?;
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

fn require_fit_to_land(
    project: &Project,
    worktree: &Worktree,
    repo: &Repo,
    candidate: &Landed,
    progress: &dyn Fn(&str),
) -> LandingResult<()> {
    // A rebase leaves no commits if the target already has the same change.
    if candidate.commit == worktree.base && !candidate.rebased {
        let place = text::quote_path(&worktree.path);
        let message = format!("The worktree has no commits of its own. Make the change in {place} and commit it.");
        return Err(LandingError::NeedsWork(Code::WorktreeNothingToMerge.error(message)));
    }
    soundness::require(worktree, repo, &candidate.commit)?;
    require_proof(project, worktree, &candidate.commit, progress)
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
        record.test_notes = known.test_notes.clone();
    }
    store.transaction(|| {
        for record in &work.tasks {
            store.update_task(record, Some(&work.content))?;
        }
        record::save(project, worktree)
    })
}

/// What lands is `head`, so that is the content that must be proven.
fn require_proof(
    project: &Project,
    worktree: &Worktree,
    head: &CommitId,
    progress: &dyn Fn(&str),
) -> LandingResult<()> {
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
        Some(gap) => Err(LandingError::Unproven(advice::explain(gap))),
        None => Ok(()),
    }
}

/// Returns the new head, which is proven.
fn rebase(
    project: &Project,
    worktree: &mut Worktree,
    tip: &CommitId,
    progress: &dyn Fn(&str),
) -> LandingResult<CommitId> {
    progress(&format!("{} has moved; rebasing.", worktree.target));
    let files = catch_up::catch_up(project, worktree, tip, Method::Rebase)?;
    if !files.is_empty() {
        let conflict = conflict::describe_conflict(project, worktree, tip, &files)?;
        let next = conflict::next_step(worktree);
        return Err(LandingError::Conflict(format!("{conflict}The branch is as it was. {next}")));
    }
    let head = Git::at(&worktree.path).head()?;
    require_proof(project, worktree, &head, progress)?;
    Ok(head)
}

/// Two changes that pass alone may fail together.
fn verify_again(
    project: &Project,
    worktree: &Worktree,
    tasks: &[TaskRecord],
    reuse: Reuse,
    progress: &dyn Fn(&str),
) -> LandingResult<()> {
    let Worktree { path, base, target, .. } = worktree;
    let subject = Subject::measure(project, path, Some(base))?;
    let verification = subject.verify(&Vec::from_iter(tasks), reuse, progress)?;
    let mut evidence = verification.results.iter().map(|result| &result.evidence);
    let Some(failed) = evidence.find(|evidence| evidence.status != VerifyStatus::Pass) else { return Ok(()) };
    if !verification.undeclared().is_empty() {
        // The assessment that follows has the words for that.
        return Ok(());
    }
    Err(LandingError::Unproven(format!(
        "On top of {target}, `{}` no longer passes ({}):\n{}\nMend it in {}, commit, verify and finish again.",
        failed.verifier_id,
        failed.summary,
        failed.output,
        text::quote_path(path)
    )))
}
