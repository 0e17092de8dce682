//! The repository's trust, its store and its worktrees.

use super::Checks;
use crate::error::Result;
use crate::project::Project;
use crate::trust::{self, Trust};
use crate::{store, text, worktree};

pub(super) fn examine(checks: &mut Checks, project: &Project) -> Result<()> {
    const GRANT: &str = "Run `agent-ops trust grant`.";
    match trust::status(&project.repo, &project.config)? {
        _ if trust::commands(&project.config).is_empty() => {}
        Trust::Trusted => checks.pass("trust", "The repository's commands are trusted."),
        Trust::Untrusted => {
            checks.fail("trust", "The repository's commands are not trusted, so nothing can be verified.", GRANT)
        }
        Trust::Stale => checks.fail("trust", "The repository's commands changed after they were trusted.", GRANT),
    }
    if project.config.gates() && project.config.verification.commands.is_empty() {
        checks.warn(
            "verifiers",
            "The gate is on, but no verifier could satisfy it.",
            "Add one under `verification.commands`, or run `agent-ops update`.",
        );
    }

    // Looking must not make a store.
    let mut known = Vec::new();
    if project.state_dir().join(store::FILE).exists() {
        let Some(store) = checks.attempt("store", project.store().and_then(|store| store.check().map(|()| store)))
        else {
            return Ok(());
        };
        checks.pass("store", "The store is sound.");
        known = store.worktrees()?;
    }
    for lost in known.iter().filter(|worktree| !worktree.path.exists()) {
        let fix = format!("`agent-ops worktree add {}` restores it from its branch, {}.", lost.name, lost.branch);
        checks.warn("worktrees", format!("The folder of the worktree `{}` is gone.", lost.name), fix);
    }
    for stray in worktree::unrecorded(project, &known) {
        let place = text::quote_path(&stray);
        checks.warn(
            "worktrees",
            format!("{place} is a stray worktree: the store does not know it."),
            format!("Merge what it holds, then run `git worktree remove {place}`."),
        );
    }
    Ok(())
}
