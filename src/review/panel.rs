//! Which two agents review.

use crate::agent::{self, Agent};
use crate::config::Role;
use crate::error::Result;
use crate::project::Project;
use crate::session::Caller;

/// `None` where no reviewer is configured.
pub(super) fn panel(project: &Project, caller: Option<&Caller>) -> Result<Option<[Agent; 2]>> {
    let mut agents = configured(&project.config)?;
    if agents.len() > 2 {
        let host = host(project, caller)?;
        agents.retain(|agent| Some(agent.harness.id) != host.as_deref());
    }
    Ok(agents.first().map(|first| [first.clone(), agents.get(1).unwrap_or(first).clone()]))
}

/// The harness that the caller runs in. One that runs inside another shows the variables of both.
fn host(project: &Project, caller: Option<&Caller>) -> Result<Option<String>> {
    let shown = agent::hosts();
    if let Some(id) = caller.and_then(Caller::session)
        && let Some(session) = project.store()?.session(id)?
        && (shown.is_empty() || shown.iter().any(|harness| harness.id == session.harness))
    {
        return Ok(Some(session.harness));
    }
    Ok(shown.first().map(|harness| harness.id.to_owned()))
}

/// Each target once, in the config's order.
pub(crate) fn configured(config: &crate::config::Config) -> Result<Vec<Agent>> {
    let mut agents: Vec<Agent> = Vec::new();
    for role in config.review_roles.iter().filter(|role| role.role == Role::IndependentReview) {
        for target in &role.targets {
            if agents.iter().all(|known| known.harness.id != target) {
                agents.push(Agent::in_role(target, role)?);
            }
        }
    }
    Ok(agents)
}
