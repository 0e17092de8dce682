//! Makes sure that a pass does not rest on build output from before the work's edits and deletions.
//!
//! Tests may need build output, so a failure without it shows nothing by itself. It counts only where we know what would
//! build that output afresh: the verifier, or `worktree.setup`.

use std::path::PathBuf;

use super::clean_copy::{Confirmation, MAX_NAMED};
use super::setup;
use crate::error::Result;
use crate::model::{Evidence, VerifyStatus};
use crate::text;

/// Why some output may be stale, and what mends that.
struct Staleness {
    cause: &'static str,
    next_step: &'static str,
}

const EDITED: Staleness = Staleness { cause: "built before the last edit", next_step: "build again, then verify" };
const DELETED: Staleness = Staleness {
    cause: "which may hold what was built from a deleted file",
    next_step: "remove all build output, build again, then verify",
};

impl Confirmation<'_> {
    pub(super) fn need_of_stale_output(&self) -> Result<Option<Evidence>> {
        let built = &self.uncarried.built;
        let has_setup = !self.work.project.config.worktree.setup.is_empty();
        let (stale, staleness) = if self.may_have_leftovers {
            (built.iter().collect(), DELETED)
        } else if has_setup {
            (self.work.stale_among(built), EDITED)
        } else {
            // A verifier that builds takes in an edit by itself.
            return Ok(None);
        };
        if stale.is_empty() {
            return Ok(None);
        }
        let without = self.run_without(&stale)?;
        if without.status == VerifyStatus::Pass {
            return Ok(None);
        }
        if self.may_have_leftovers
            && let Some(failure) = self.failure_without_own_output(&stale, without)?
        {
            return Ok(Some(failure));
        }
        // Setup may be slow, so it runs only once the tests are known to need that output.
        if !has_setup || self.run_without(&[])?.status != VerifyStatus::Pass {
            return Ok(None);
        }
        self.failure_after_setup(&stale, &staleness)
    }

    /// Leaves out only what the verifier builds itself. A run on the base shows which paths those are, since the build of
    /// broken work may stop before it gets to them.
    fn failure_without_own_output(&self, built: &[&PathBuf], without_all: Evidence) -> Result<Option<Evidence>> {
        let base = self.copy_without(self.base, built)?;
        self.run_in(&base)?;
        let own: Vec<_> = built.iter().copied().filter(|name| base.has(name)).collect();
        if own.is_empty() {
            return Ok(None);
        }
        let afresh = if own == built { without_all } else { self.run_without(&own)? };
        let summary = format!("{}, but not in a fresh clone: {}", DELETED.passes_on(&own), DELETED.next_step);
        Ok(failure(afresh, summary))
    }

    fn failure_after_setup(&self, stale: &[&PathBuf], staleness: &Staleness) -> Result<Option<Evidence>> {
        let next_step = staleness.next_step;
        let fresh = self.fresh_clone(self.work.content)?;
        if let Some(fault) = setup::set_up_all(&self.work.project.config.worktree.setup, &fresh.place())? {
            let cause = staleness.passes_on(stale);
            let summary = format!("{cause}: {next_step}. A fresh clone could not be set up: {fault}");
            return Ok(Some(Evidence::without_run(&self.verifier.id, VerifyStatus::Unknown, &summary)));
        }
        let rebuilt: Vec<_> = stale.iter().copied().filter(|name| fresh.has(name)).collect();
        if rebuilt.is_empty() {
            return Ok(None);
        }
        // We know no way to build the rest afresh.
        for name in self.uncarried.built.iter().filter(|name| !fresh.has(name)) {
            fresh.bring_built(name)?;
        }
        let cause = staleness.passes_on(&rebuilt);
        let summary = format!("{cause}, but not in a fresh clone after `worktree.setup`: {next_step}");
        Ok(failure(self.run_in(&fresh)?, summary))
    }

    fn run_without(&self, built: &[&PathBuf]) -> Result<Evidence> {
        self.run_in(&self.copy_without(self.work.content, built)?)
    }
}

impl Staleness {
    fn passes_on(&self, stale: &[&PathBuf]) -> String {
        let names: Vec<_> = stale.iter().take(MAX_NAMED).map(|name| text::quote_path(name)).collect();
        format!("it passes on {}, {}", names.join(", "), self.cause)
    }
}

/// A run under a new summary, unless it has passed.
fn failure(run: Evidence, summary: String) -> Option<Evidence> {
    (run.status != VerifyStatus::Pass).then_some(Evidence { summary, ..run })
}
