//! Checks an installation without the network, and gives each finding its fix.

mod harnesses;
mod repository;

use serde::Serialize;

use crate::env;
use crate::error::{Error, Result};
use crate::fs::path;
use crate::harness::Harness;
use crate::install::{self, Choices, Plan, Site};
use crate::installation::Installation;
use crate::policy::Policy;
use crate::review;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Status {
    Pass,
    Warn,
    Fail,
}

#[derive(Debug, Serialize)]
pub(crate) struct Check {
    pub id: String,
    pub status: Status,
    pub message: String,
    /// Present on every warning and failure.
    pub fix: Option<String>,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn pass(&mut self, id: &str, message: impl Into<String>) {
        self.0.push(Check { id: id.to_owned(), status: Status::Pass, message: message.into(), fix: None });
    }

    fn warn(&mut self, id: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Check { id: id.to_owned(), status: Status::Warn, message: message.into(), fix: Some(fix.into()) });
    }

    fn fail(&mut self, id: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Check { id: id.to_owned(), status: Status::Fail, message: message.into(), fix: Some(fix.into()) });
    }

    /// Records an error as a failed check. Its message is the cause, and then the next step.
    fn attempt<T>(&mut self, id: &str, result: Result<T>) -> Option<T> {
        let failed = |Error { code, message }: Error| {
            let (cause, fix) =
                message.split_once(". ").unwrap_or((&message, "Mend that, then run `agent-ops doctor` again."));
            self.fail(id, format!("{code}: {cause}."), fix);
        };
        result.map_err(failed).ok()
    }
}

/// With `check_auth`, each configured reviewer is also asked one trivial question.
pub(crate) fn examine(check_auth: bool) -> Vec<Check> {
    let mut checks = Checks::default();
    if let Some(installation) = checks.attempt("config", Installation::current()) {
        checks.pass("config", format!("{} loads.", installation.dir.join(crate::config::FILE).display()));
        let examined = examine_installation(&mut checks, &installation, check_auth);
        checks.attempt("doctor", examined);
    }
    checks.0
}

fn examine_installation(checks: &mut Checks, installation: &Installation, check_auth: bool) -> Result<()> {
    let (site, config) = (Site::new(installation.scope)?, &installation.config);
    if let Some(policy) = checks.attempt("rules", Policy::load(installation.project_dir(), &config.security_exceptions))
    {
        checks.pass("rules", format!("{} rules load.", policy.rules.entries.len()));
        for (fault, fix) in policy.idle_exceptions() {
            checks.warn("exceptions", fault, fix);
        }
    }
    binary(checks);
    if site.is_installed() {
        if let Some(plan) =
            checks.attempt("files", install::install(&site, &Choices { keeps_config: true, ..Choices::default() }))
        {
            files(checks, &plan, &site);
        }
        for harness in install::installed_harnesses(&site).unwrap_or_default() {
            harnesses::examine(checks, installation, &site, harness)?;
        }
    } else {
        checks.fail(
            "files",
            "There is a config but no manifest, so no hook is known to be installed.",
            "Run `agent-ops init`.",
        );
    }
    if let Some(project) = installation.project() {
        repository::examine(checks, &project)?;
    }
    for agent in checks.attempt("reviewers", review::configured(config)).unwrap_or_default() {
        if let (Err(missing), false) = (agent.require_installed(), check_auth) {
            checks.warn(
                "reviewers",
                format!("The reviewer {}, so no task can be completed.", missing.complaint),
                missing.fix,
            );
        }
    }
    if check_auth {
        harnesses::probe_reviewers(checks, config)?;
    }
    Ok(())
}

fn binary(checks: &mut Checks) {
    let this = std::env::current_exe().map(|own| path::real(&own)).ok();
    match env::find_program("agent-ops") {
        None => checks.fail(
            "binary",
            "agent-ops is not on PATH, so every hook does nothing.",
            "Add its folder to the PATH that your harnesses start with.",
        ),
        Some(found) if Some(path::real(&found)) == this => {
            checks.pass("binary", format!("Hooks run {}.", found.display()))
        }
        Some(found) => checks.warn(
            "binary",
            format!("Hooks run {}, which is not this binary.", found.display()),
            "Remove that one, or put this one first on PATH.",
        ),
    }
}

/// Whatever an update would change has drifted from the manifest or from this release.
fn files(checks: &mut Checks, plan: &Plan, site: &Site) {
    let update = format!("Run `agent-ops update{}`.", if site.repo.is_some() { "" } else { " --scope user" });
    let drifted: Vec<_> = plan.changes.iter().filter(|change| !change.is_own_record()).collect();
    for change in &drifted {
        let fault = match change.action() {
            "create" => "is missing",
            "remove" => "is no longer needed",
            _ => "lacks our entries, or has edited or outdated ones",
        };
        checks.fail("files", format!("{} {fault}.", change.name), &update);
    }
    for file in &plan.unmanaged {
        let (name, fix) = (path::shown(file, &site.root), format!("To have it managed, delete it. {update}"));
        if Harness::all()
            .iter()
            .flat_map(|harness| &harness.hook_files)
            .any(|hooks| file.ends_with(hooks) && !hooks.ends_with("rules"))
        {
            checks.fail(
                "files",
                format!("{name} is not as agent-ops wrote it, so that harness may be unguarded."),
                fix,
            );
        } else {
            checks.warn("files", format!("{name} is not as agent-ops wrote it."), fix);
        }
    }
    if drifted.is_empty() && plan.unmanaged.is_empty() {
        checks.pass("files", "Every installed file matches the manifest and this release.");
    }
}
