//! Whose a worktree is, and whether they are still at work.

use crate::error::{Result, bail};
use crate::model::{SessionId, Worktree};
use crate::project::Project;
use crate::session::{self, Caller};
use crate::{task, verify};

/// A session, or one subagent of it.
#[derive(Clone, Debug)]
pub(crate) struct Writer {
    pub session: SessionId,
    pub agent: Option<String>,
}

impl Writer {
    pub(crate) fn of(session: &SessionId) -> Self {
        Self { session: session.clone(), agent: None }
    }

    /// A subagent's own worktree is open to its session, and closed to its siblings.
    pub(super) fn may_write(&self, worktree: &Worktree) -> bool {
        worktree.session_id.as_ref() == Some(&self.session)
            && (self.agent.is_none() || worktree.agent_id.is_none() || self.agent == worktree.agent_id)
    }

    /// Whether it is the worktree of another subagent of the same session.
    pub(super) fn is_sibling_of_owner(&self, worktree: &Worktree) -> bool {
        worktree.session_id.as_ref() == Some(&self.session) && !self.may_write(worktree)
    }

    pub(super) fn is_owner_of(&self, worktree: &Worktree) -> bool {
        worktree.session_id.as_ref() == Some(&self.session) && self.agent == worktree.agent_id
    }
}

/// A person may act on any worktree; a session only on its own.
pub(crate) fn require_owner(worktree: &Worktree, caller: &Caller) -> Result<()> {
    if caller.session().is_some_and(|session| worktree.session_id.as_ref() != Some(session)) {
        bail!(
            WorktreeOwnedByOther,
            "The worktree `{0}` belongs to {1}. Work in your own: `agent-ops worktree add NAME` makes one. If the user wants you \
             to go on with that work, run `agent-ops worktree resume {0}`.",
            worktree.name,
            owner(worktree)
        );
    }
    Ok(())
}

pub(crate) fn owner(worktree: &Worktree) -> String {
    match (&worktree.session_id, &worktree.agent_id) {
        (None, _) => "a person".into(),
        (Some(session), None) => format!("session {session}"),
        (Some(session), Some(agent)) => format!("subagent {agent} of session {session}"),
    }
}

/// Whether its owner is at work, or something of ours is running on it. A person is never known to be gone.
pub(super) fn is_in_use(project: &Project, worktree: &Worktree) -> Result<bool> {
    let is_active = worktree.session_id.as_ref().is_none_or(|session| session::is_active(project, session));
    Ok(is_active || is_busy(project, worktree)?)
}

/// Whether a review, a verification or a run needs it.
pub(super) fn is_busy(project: &Project, worktree: &Worktree) -> Result<bool> {
    let reviewing = project
        .store()?
        .worktree_tasks(&worktree.name)?
        .iter()
        .any(|record| task::is_under_review(project, &record.task.id));
    let awaited = worktree.session_id.as_ref().map_or(Ok(false), |owner| project.store()?.works_for_open_run(owner))?;
    Ok(awaited || reviewing || verify::in_flight(project, &worktree.path))
}
