//! Which two agents review.

use crate::agent::{self, Agent};
use crate::config::Role;
use crate::error::Result;
use crate::project::Project;
use crate::session::Caller;

/// `None` where no reviewer is configured.
pub(crate) fn panel(project: &Project, caller: Option<&Caller>) -> Result<Option<[Agent; 2]>> {
    let mut agents = configured(&project.config)?;
    if agents.len() > 2 {
        let session = caller.and_then(Caller::session).map(|id| project.store()?.session(id)).transpose()?.flatten();
        let (hosts, recorded) = (agent::hosts(), session.map(|session| session.harness));
        // A harness that runs inside another shows the variables of both.
        let host = match &recorded {
            Some(recorded) if hosts.is_empty() || hosts.iter().any(|host| host.id == recorded) => {
                Some(recorded.as_str())
            }
            _ => hosts.first().map(|host| host.id),
        };
        agents.retain(|agent| Some(agent.harness.id) != host);
    }
    Ok(agents.first().map(|first| [first.clone(), agents.get(1).unwrap_or(first).clone()]))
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
