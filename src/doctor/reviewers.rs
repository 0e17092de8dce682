//! Whether the configured reviewers can review.

use super::checks::Checks;
use crate::agent::Agent;
use crate::config::Config;
use crate::error::Result;
use crate::model::Outage;
use crate::review;
use crate::schedule::Halt;

/// How far to go with each reviewer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReviewerTest {
    IsInstalled,
    /// Asks it one trivial question, which needs the network and spends tokens.
    Answers,
}

pub(super) fn examine(checks: &mut Checks, config: &Config, test: ReviewerTest) -> Result<()> {
    for agent in checks.attempt("reviewers", review::configured(config)).unwrap_or_default() {
        match test {
            ReviewerTest::IsInstalled => installed(checks, &agent),
            ReviewerTest::Answers => answers(checks, &agent)?,
        }
    }
    if test == ReviewerTest::Answers && config.reviewers().is_empty() {
        checks.pass("auth", "The config names no reviewer, so there is nothing to sign in to.");
    }
    Ok(())
}

fn installed(checks: &mut Checks, agent: &Agent) {
    if let Err(Outage { complaint, fix, .. }) = agent.require_installed() {
        checks.warn("reviewers", format!("The reviewer {complaint}, so no task can be completed."), fix);
    }
}

fn answers(checks: &mut Checks, agent: &Agent) -> Result<()> {
    let target = agent.harness.id;
    let id = format!("{target}-auth");
    match agent.probe(&Halt::default())? {
        Ok(()) => checks.pass(&id, format!("`{target}` answers.")),
        Err(Outage { reason, complaint, fix, .. }) => {
            checks.fail(&id, format!("`{target}` does not answer ({reason}): {complaint}"), fix);
        }
    }
    Ok(())
}
