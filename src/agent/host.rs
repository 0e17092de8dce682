//! The harness that is running this very command, as its variables show.

use super::headless::Headless;
use crate::harness::Harness;
use crate::{env, fs};

/// The one in `AGENT_OPS_HOST`, or else those whose variables are set.
pub(crate) fn hosts() -> Vec<&'static Harness> {
    match env::var(env::HOST_VARIABLE) {
        Some(named) => Harness::find(&named).into_iter().collect(),
        None => Harness::all().into_iter().filter(|harness| has_set_a_variable(harness)).collect(),
    }
}

fn has_set_a_variable(harness: &Harness) -> bool {
    harness.session_variables.iter().chain(&Headless::of(harness).markers).any(|name| env::var(name).is_some())
}

/// A sandbox's variables stay set in a command that was let out of it. A read-only home folder is what tells.
pub(crate) fn is_sandboxed() -> bool {
    Headless::all_markers().any(|name| env::var(name).is_some())
        && env::home().is_ok_and(|home| home.exists() && !fs::is_writable(&home))
}
