//! The agents of one run, and all else that its steps share.

use serde_json::json;

use super::stored::{Charter, machine};
use crate::agent::Agent;
use crate::config::{Config, ReviewRole, Role};
use crate::error::{Result, bail};
use crate::git::Repo;
use crate::harness::{EventKind, Harness};
use crate::model::RunId;
use crate::project::Project;
use crate::review::Reviewers;
use crate::schedule::Halt;
use crate::templates;

pub(super) struct RunContext<'a> {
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

impl<'a> RunContext<'a> {
    pub(super) fn new(project: &Project, id: &'a RunId, charter: &'a Charter) -> Result<Self> {
        let name = &charter.host;
        let Some((host, template)) = Harness::find(name).and_then(|host| Some((host, host.worker_settings()?))) else {
            bail!(RunHostInvalid, "`{name}` cannot host a run. Upgrade agent-ops.");
        };
        let config = with_reviewers(project.config.clone(), name);
        let working = host_role(&config, name, Role::Implementation);
        let hooks = crate::harness::hooks::hooks(host, &config.clone().for_workers());
        let hook = hooks.iter().find(|hook| hook.kind == EventKind::BeforeTool);
        let reviewing = Project::new(project.repo.clone(), config.clone());
        Ok(Self {
            id,
            charter,
            planner: agent(host, host_role(&config, name, Role::DeepReasoning))?,
            worker: agent(host, working)?.working(working),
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

/// Nothing lands unreviewed, so fresh sessions of the host review where nobody else is named.
fn with_reviewers(mut config: Config, host: &str) -> Config {
    if config.reviewers().is_empty() {
        config.review_roles.push(ReviewRole {
            role: Role::IndependentReview,
            targets: vec![host.to_owned()],
            model: None,
            effort: None,
            timeout_ms: None,
            stall_ms: None,
        });
    }
    config
}

fn host_role<'c>(config: &'c Config, host: &str, wanted: Role) -> Option<&'c ReviewRole> {
    config.review_roles.iter().find(|role| role.role == wanted && role.targets.iter().any(|target| target == host))
}

fn agent(host: &'static Harness, role: Option<&ReviewRole>) -> Result<Agent> {
    match role {
        Some(role) => Agent::in_role(host.id, role),
        None => Ok(Agent::new(host)),
    }
}

/// The verifiers' commands, which a worker may run too.
pub(super) fn checks(config: &Config) -> Vec<String> {
    config.verification.commands.iter().map(crate::config::Verifier::command_line).collect()
}
