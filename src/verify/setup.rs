//! Runs the commands of `worktree.setup`, in a worktree or in a scratch copy.

use std::path::Path;

use super::environment::Environment;
use super::isolation::{self, Place};
use crate::config::SetupCommand;
use crate::error::Result;
use crate::process::ProcessError;

/// Runs one setup command in a fresh checkout, and returns its fault.
pub(crate) fn set_up(step: &SetupCommand, checkout: &Path) -> Result<Option<String>> {
    run_step(step, &Place::in_checkout(checkout))
}

/// Stops at the first fault, and returns it.
pub(super) fn set_up_all(steps: &[SetupCommand], place: &Place<'_>) -> Result<Option<String>> {
    for step in steps {
        if let Some(fault) = run_step(step, place)? {
            return Ok(Some(fault));
        }
    }
    Ok(None)
}

fn run_step(step: &SetupCommand, place: &Place<'_>) -> Result<Option<String>> {
    // `uv sync` heeds no variable, and would point the real environment at a copy that is about to go.
    let is_uv_sync = step.command == "uv" && step.args.iter().any(|word| word == "sync");
    if is_uv_sync && place.is_copy() && isolation::has_linked_python_environment(place.checkout) {
        return Ok(None);
    }
    let mut environment = Environment::with_slot_of(place.owner);
    isolation::isolate(place, &mut environment)?;
    match environment.process(&step.command, place.checkout).args(&step.args).timeout(step.timeout()).try_run() {
        Ok(finished) if finished.success() => Ok(None),
        Ok(finished) => {
            Ok(Some(format!("`{}` {}:\n{}", step.command_line(), finished.describe_ending(), finished.tail())))
        }
        Err(ProcessError::NotStarted(reason)) => Ok(Some(reason)),
        Err(ProcessError::Interrupted(error)) => Err(error),
    }
}
