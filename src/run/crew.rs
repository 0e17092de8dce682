//! The agents of one run, and all else that its steps share.

use serde_json::json;

use super::{Charter, machine};
use crate::agent::Agent;
use crate::config::{Config, ReviewRole, Role};
use crate::error::{Code, Result};
use crate::git::Repo;
use crate::harness::{EventKind, Harness};
use crate::model::RunId;
use crate::project::Project;
use crate::review::Reviewers;
use crate::schedule::Halt;
use crate::templates;

pub(super) struct Crew<'a> {
    pub id: &'a RunId,
    pub charter: &'a Charter,
    pub planner: Agent,
    pub worker: Agent,
    /// Brings our hook, whether or not the project has installed it or the user approved it.
    pub worker_settings: String,
    pub reviewers: Reviewers,
    pub halt: Halt,
    repo: Repo,
    config: Config,
}

impl<'a> Crew<'a> {
    pub(super) fn new(project: &Project, id: &'a RunId, charter: &'a Charter) -> Result<Self> {
        let (name, mut config) = (&charter.host, project.config.clone());
        let host = Harness::find(name).and_then(|host| Some((host, host.worker_settings()?)));
        let (host, template) =
            host.ok_or_else(|| Code::RunHostInvalid.error(format!("`{name}` cannot host a run. Upgrade agent-ops.")))?;
        // Nothing lands unreviewed, so fresh sessions of the host review where nobody else is named.
        if config.reviewers().is_empty() {
            let (role, targets) = (Role::IndependentReview, vec![name.clone()]);
            config.review_roles.push(ReviewRole {
                role,
                targets,
                model: None,
                effort: None,
                timeout_ms: None,
                stall_ms: None,
            });
        }
        let role = |wanted| config.review_roles.iter().find(|role| role.role == wanted && role.targets.contains(name));
        let agent = |wanted| role(wanted).map_or_else(|| Ok(Agent::new(host)), |role| Agent::in_role(name, role));
        let hooks = crate::harness::hooks::hooks(host, &config.clone().for_workers());
        let hook = hooks.iter().find(|hook| hook.kind == EventKind::BeforeTool);
        let reviewing = Project::new(project.repo.clone(), config.clone());
        Ok(Self {
            id,
            charter,
            planner: agent(Role::DeepReasoning)?,
            worker: agent(Role::Implementation)?.working(role(Role::Implementation)),
            worker_settings: templates::fill(
                "of a worker's settings",
                template,
                &json!({"hook": hook, "checks": checks(&config)}),
            )?
            .trim()
            .into(),
            reviewers: Reviewers::new(&reviewing, None)?.widened(machine(project, id)?.limits.workers),
            halt: Halt::default(),
            repo: reviewing.repo,
            config,
        })
    }

    /// For one thread, with the config that the run is bound to.
    pub(super) fn project(&self) -> Project {
        Project::new(self.repo.clone(), self.config.clone())
    }
}

/// The verifiers' commands, which a worker may run too.
pub(super) fn checks(config: &Config) -> Vec<String> {
    config.verification.commands.iter().map(crate::config::Verifier::command_line).collect()
}
