//! Leaves the work of a run that comes to rest on its branches, and takes it up again.

use super::{Stage, machine, say, seat};
use crate::error::Result;
use crate::git::{Git, Repo};
use crate::project::Project;
use crate::session::Caller;
use crate::store::{RunId, Worktree};
use crate::worktree;

const SUBJECT: &str = "Save the unfinished work of a run";

/// Also removes the worktrees that will never hold anything.
pub(super) fn put_away(project: &Project, id: &RunId) -> Result<()> {
    let machine = machine(project, id)?;
    for unit in &machine.units {
        let (name, owner) = seat(id, &unit.key);
        let Some(place) = project.store()?.worktree(&name)? else { continue };
        let is_over = unit.stage == Stage::Done || (unit.task.is_none() && machine.state().is_final());
        let tidied = if is_over {
            worktree::remove(project, &Caller::Session(owner), &name, false, &|_| {}).map(drop)
        } else {
            shelve(&place)
        };
        if let Err(fault) = tidied {
            say(project, id, &format!("{} is left as it is. {fault}", place.path.display()))?;
        }
    }
    Ok(())
}

/// The project's hooks would refuse unfinished work. They see it later, since this commit never lands.
fn shelve(place: &Worktree) -> Result<()> {
    let git = Git::at(&place.path);
    if Repo::at(&place.path).is_some_and(|repo| repo.unfinished_command().is_none()) && git.is_dirty()? {
        git.bytes(&["add", "--all"])?;
        git.bytes(&["-c", "core.hooksPath=/dev/null", "commit", "--quiet", "--no-gpg-sign", "--message", SUBJECT])?;
    }
    Ok(())
}

pub(super) fn unshelve(place: &Worktree) -> Result<()> {
    let git = Git::at(&place.path);
    while git.text(&["log", "-1", "--no-show-signature", "--format=%s", &format!("{}..HEAD", place.base)])? == SUBJECT {
        git.bytes(&["reset", "--quiet", "--soft", "HEAD~"])?;
    }
    Ok(())
}
