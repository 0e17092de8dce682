//! All that `finish` does before work leaves its worktree, whichever way it then goes.
//!
//! What comes out is a commit on top of the target's tip, whose very content is proven.

use super::catch_up::{self, Method};
use super::{conflict, fast_forward, soundness};
use crate::error::Code;
use crate::facts::{self, Work};
use crate::git::{Git, Repo};
use crate::model::{CommitId, TaskRecord, VerifyStatus, Worktree};
use crate::project::Project;
use crate::proof::{self, Purpose};
use crate::verify::{Reuse, Subject};
use crate::worktree::committing::{submodules, trailers};
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::preconditions::require_folder;
use crate::worktree::removing::unsaved_work::require_clean;
use crate::worktree::{base, record, setup};
use crate::{advice, text};

pub(crate) struct Candidate {
    pub commit: CommitId,
    /// Whether it had to be brought up to the target.
    pub rebased: bool,
    /// The target has it already.
    pub is_on_target: bool,
}

/// Clears up after an earlier command that was killed while it moved the target or the worktree, which must then be clean.
pub(super) fn recover(project: &Project, worktree: &mut Worktree, progress: &dyn Fn(&str)) -> LandingResult<()> {
    fast_forward::resume(project, worktree)?;
    require_folder(project, worktree)?;
    catch_up::settle(project, worktree, progress)?;
    submodules::follow(project, &worktree.path, None)?;
    require_clean(project, worktree)
}

pub(crate) fn prepare(
    project: &Project,
    worktree: &mut Worktree,
    tip: &CommitId,
    progress: &dyn Fn(&str),
) -> LandingResult<Candidate> {
    let repo = require_folder(project, worktree)?;
    let git = Git::at(&worktree.path);
    let mut commit = git.head()?;
    // An earlier `finish` may have been killed just after it moved the target.
    if git.is_ancestor(&commit, tip)? {
        require_fit_to_land(project, worktree, &repo, &commit, progress)?;
        return Ok(Candidate { commit, rebased: false, is_on_target: true });
    }
    base::advance(project, worktree)?;
    require_fit_to_land(project, worktree, &repo, &commit, progress)?;
    let rebased = *tip != worktree.base || !git.is_ancestor(tip, &commit)?;
    if rebased {
        commit = rebase(project, worktree, tip, progress)?;
    }
    if let Some(declaring) = trailers::commit_missing(project, worktree, &commit, None)? {
        worktree.delivery.follow(&commit, &declaring);
        record::save(project, worktree)?;
        commit = declaring;
    }
    // A rebase leaves no commits if the target already has the same change.
    Ok(Candidate { is_on_target: commit == *tip, commit, rebased })
}

fn require_fit_to_land(
    project: &Project,
    worktree: &Worktree,
    repo: &Repo,
    head: &CommitId,
    progress: &dyn Fn(&str),
) -> LandingResult<()> {
    if *head == worktree.base {
        let place = text::quote_path(&worktree.path);
        let message = format!("The worktree has no commits of its own. Make the change in {place} and commit it.");
        return Err(LandingError::NeedsWork(Code::WorktreeNothingToMerge.error(message)));
    }
    soundness::require(worktree, repo, head)?;
    require_proof(project, worktree, head, progress)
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
