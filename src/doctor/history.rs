//! The history's size, and whether it can do its work.

use super::checks::Checks;
use crate::history::History;
use crate::installation::Installation;
use crate::text;

pub(super) fn examine(checks: &mut Checks, installation: &Installation) {
    let found = History::of(installation.repo.as_ref(), &installation.config);
    let Some(history) = checks.attempt("history", found) else { return };
    let place = format!("{} in {}", text::size(history.size()), history.folder().display());
    if !installation.config.keeps_history() {
        if history.exists() {
            checks.pass(
                "history",
                format!("The history is off, and still takes {place}. `agent-ops history forget --all` deletes it."),
            );
        }
        return;
    }
    let cap = text::size(installation.config.features.history.max_bytes);
    checks.pass("history", format!("The history takes {place}, of at most {cap}."));
    // A sandbox makes the home folder read-only for this command, and not for the hooks.
    if !history.is_writable() && !crate::agent::is_sandboxed() {
        let fault = format!("{} cannot be written, so nothing is saved.", history.folder().display());
        checks.warn("history", fault, "Mend its permissions, or remove what stands in its place.");
    }
    let damaged = history.damaged_steps().len();
    if damaged > 0 {
        let fix = "The other steps still work. These go when they expire, or with `agent-ops history forget --all`.";
        checks.warn("history", format!("Steps that are damaged, and cannot be undone: {damaged}."), fix);
    }
}
