//! Tries the checks that a confirmed plan proposes, and plans again without those that are unfit.

use serde::Serialize;

use super::choices::Choices;
use super::plan::InstallPlan;
use super::planner::plan_install;
use super::site::Site;
use super::transaction;
use crate::error::{Result, bail};
use crate::model::VerifierId;
use crate::verify::{Trial, TrialFault};

/// A check that was proposed, and is in neither the config nor the trust.
#[derive(Serialize)]
pub(crate) struct LeftOut {
    pub id: VerifierId,
    pub command: String,
    pub cwd: String,
    #[serde(flatten)]
    pub fault: TrialFault,
}

/// Runs the repository's commands, so a person must have confirmed the plan.
pub(crate) fn try_checks(confirmed: &InstallPlan, progress: &dyn Fn(&str)) -> Result<Vec<LeftOut>> {
    let mut left_out = Vec::new();
    let mut trial = Trial::of(confirmed.root(), &confirmed.trial_setup);
    let count = confirmed.checks_to_try.len();
    for (number, check) in (1..).zip(&confirmed.checks_to_try) {
        let command = check.command_line();
        let minutes = check.timeout().as_secs() / 60;
        progress(&format!("Trying {} ({number} of {count}, for up to {minutes} minutes): {command}", check.id));
        if let Some(fault) = trial.fault_of(check)? {
            left_out.push(LeftOut { id: check.id.clone(), command, cwd: check.cwd.clone(), fault });
        }
    }
    if let Some(fault) = trial.setup_fault() {
        progress(&format!(
            "The packages could not be installed. Mend that, or making a worktree will fail too. {fault}"
        ));
    }
    Ok(left_out)
}

/// The confirmed plan without these checks. A trial takes time, and what changed meanwhile was never confirmed.
pub(crate) fn plan_without(
    left_out: &[LeftOut],
    confirmed: &InstallPlan,
    site: &Site,
    choices: &Choices,
) -> Result<InstallPlan> {
    let unfit_checks = left_out.iter().map(|check| check.id.clone()).collect();
    let plan = plan_install(site, &Choices { unfit_checks, ..choices.clone() })?;
    confirmed.changes.iter().try_for_each(transaction::require_unchanged)?;
    if let Some(unseen) = plan.commands.iter().find(|command| !confirmed.commands.contains(command)) {
        bail!(PlanStale, "The plan did not show `{unseen}`, which is new. Run the command again for a new plan.");
    }
    Ok(plan)
}
