//! The gate for a teammate who has never trusted the repository's commands. Nothing can be proven, so no agent is sent back.

use crate::error::{Code, Result};
use crate::model::SessionId;
use crate::project::Project;
use crate::session::{Presence, Sign};
use crate::trust::{self, Trust};

/// Trust that has gone stale does not count. An agent can cause that by editing a command, and can take the edit back.
pub(super) fn applies(project: &Project) -> Result<bool> {
    let has_verifiers = !project.config.verification.commands.is_empty();
    Ok(has_verifiers && trust::status(&project.repo, &project.config)? == Trust::Untrusted)
}

/// `None` if this session's user has been told.
pub(super) fn notice(project: &Project, session: &SessionId) -> Option<String> {
    let presence = Presence::of(project, session);
    if presence.time(Sign::ToldOfTrust).is_some() {
        return None;
    }
    presence.note(Sign::ToldOfTrust);
    Some(format!(
        "{}: This repository's commands are not trusted on this machine, so nothing was run and the work is unverified. \
         To have it checked, run `agent-ops trust grant` in a terminal. This is said once in a session.",
        Code::GateReleased
    ))
}
