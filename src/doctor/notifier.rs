//! Whether the user's notifier can be run, and whether it worked last time.

use super::checks::Checks;
use crate::installation::Installation;
use crate::notify::{self, Program};

pub(super) fn examine(checks: &mut Checks, installation: &Installation) {
    let Some(notifier) = &installation.config.notify else { return };
    match (Program::find(notifier, installation.repo.as_ref()), notify::last_failure()) {
        (Err(error), _) => checks.warn("notify", error.message, "Do as that says. Until then, no notice is sent."),
        (Ok(_), Some(failure)) => checks.warn(
            "notify",
            format!("The last notice was not delivered: {failure}"),
            "Mend the notifier. This warning goes with the next notice that it takes.",
        ),
        (Ok(program), None) => checks.pass("notify", format!("Notices go to {}.", program.file.display())),
    }
}
