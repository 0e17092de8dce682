//! Checks an installation without the network, and gives each finding its fix.

mod checks;
mod files;
mod harnesses;
mod history;
mod notifier;
mod repository;
mod reviewers;
mod worktrees;

use self::checks::Checks;
pub(crate) use self::checks::{Check, Health};
pub(crate) use self::reviewers::ReviewerTest;
use crate::error::Result;
use crate::fs::path;
use crate::harness::Harness;
use crate::install::{self, Site};
use crate::installation::Installation;
use crate::policy::{IdleException, Policy};
use crate::{config, env};

pub(crate) fn examine(reviewer_test: ReviewerTest) -> Vec<Check> {
    let mut checks = Checks::default();
    if let Some(installation) = checks.attempt("config", Installation::current()) {
        checks.pass("config", format!("{} loads.", installation.dir.join(config::FILE).display()));
        let examined = examine_installation(&mut checks, &installation, reviewer_test);
        checks.attempt("doctor", examined);
    }
    checks.0
}

fn examine_installation(checks: &mut Checks, installation: &Installation, reviewer_test: ReviewerTest) -> Result<()> {
    let site = Site::new(installation.scope)?;
    rules(checks, installation);
    binary(checks);
    files::examine(checks, &site);
    // A manifest that does not load is among the findings about files.
    let installed = install::installed_harnesses(&site).unwrap_or_default();
    for harness in Harness::all() {
        if installed.contains(&harness) {
            harnesses::examine(checks, installation, &site, harness)?;
        } else {
            harnesses::examine_guest(checks, installation, harness)?;
        }
    }
    if let Some(project) = installation.project() {
        repository::examine(checks, &project)?;
    }
    history::examine(checks, installation);
    notifier::examine(checks, installation);
    reviewers::examine(checks, &installation.config, reviewer_test)
}

fn rules(checks: &mut Checks, installation: &Installation) {
    let loaded = Policy::load(installation.project_dir(), &installation.config.security_exceptions);
    let Some(policy) = checks.attempt("rules", loaded) else { return };
    checks.pass("rules", format!("{} rules load.", policy.rules.entries.len()));
    for IdleException { fault, fix } in policy.idle_exceptions() {
        checks.warn("exceptions", fault, fix);
    }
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
