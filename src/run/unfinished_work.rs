//! Leaves the work of a run that comes to rest on its branches, and takes it up again.

use super::machine::UnitStage;
use super::rest::RestCause;
use super::stored::{load, say, worker_session, worktree_name};
use crate::error::Result;
use crate::git::{Git, Repo};
use crate::model::{RunId, Worktree};
use crate::project::Project;
use crate::session::Caller;
use crate::worktree;

/// Two commits, so that what nobody staged is not taken for a deliberate `git add` later.
const STAGED: &str = "Save the staged work of a run";
const UNSTAGED: &str = "Save the unfinished work of a run";

/// Also removes the worktrees that will never hold anything.
pub(super) fn put_away(project: &Project, id: &RunId) -> Result<()> {
    let run = load(project, id)?;
    let machine = run.machine;
    let starter = run.session_id.map_or(Caller::Person, Caller::Session);
    // A resume then starts from the target as it is by then.
    let base_failed = machine.rest.as_ref().is_some_and(|rest| rest.cause == RestCause::BaseFailed);
    for unit in &machine.units {
        let name = worktree_name(id, &unit.key);
        let Some(place) = project.store()?.worktree(&name)? else { continue };
        let is_over =
            unit.stage == UnitStage::Done || (unit.task.is_none() && (machine.state().is_final() || base_failed));
        let tidied = if is_over && place.delivery.handover.is_some() {
            // Whoever started the run answers a rejection, or the comments on its request.
            worktree::pass_on(project, &name, &starter)
        } else if is_over {
            worktree::remove(
                project,
                &Caller::Session(worker_session(id, &unit.key)),
                &name,
                worktree::IfUnsaved::Refuse,
                &|_| {},
            )
            .map(drop)
        } else {
            save(&place)
        };
        if let Err(fault) = tidied {
            say(project, id, &format!("{} is left as it is. {fault}", place.path.display()))?;
        }
    }
    Ok(())
}

/// The project's hooks would refuse unfinished work. They see it later, since this commit never lands.
fn save(place: &Worktree) -> Result<()> {
    let git = Git::at(&place.path);
    if Repo::at(&place.path).is_some_and(|repo| repo.unfinished_command().is_none()) && git.is_dirty()? {
        commit_staged(&git, STAGED)?;
        git.bytes(&["add", "--all"])?;
        commit_staged(&git, UNSTAGED)?;
    }
    Ok(())
}

fn commit_staged(git: &Git, subject: &str) -> Result<()> {
    if !git.paths(&["diff-index", "--cached", "-z", "--name-only", "HEAD"])?.is_empty() {
        git.bytes(&["-c", "core.hooksPath=/dev/null", "commit", "--quiet", "--no-gpg-sign", "--message", subject])?;
    }
    Ok(())
}

/// Turns what [`save`] committed back into changes.
pub(super) fn take_up(place: &Worktree) -> Result<()> {
    let git = Git::at(&place.path);
    let own_commits = format!("{}..HEAD", place.base);
    loop {
        let mode = match git.text(&["log", "-1", "--no-show-signature", "--format=%s", &own_commits])?.as_str() {
            UNSTAGED => "--mixed",
            STAGED => "--soft",
            _ => return Ok(()),
        };
        git.bytes(&["reset", "--quiet", mode, "HEAD~"])?;
    }
}
