//! Runs a verifier on the new code with the base's checks, and says in which ways the code does not satisfy them.
//!
//! The result belongs to a content and a base, and knows nothing of declarations: it lists every [`Breach`], and
//! `declarations` then says which are accounted for. All runs happen in a lasting copy, never in the checkout.
//!
//! [`Breach`]: crate::model::Breach

mod borrowed;
mod copy;
mod count;
mod packages;
mod runner;
mod search;
mod virtual_env;

use self::runner::CopyRunner;
use self::search::BreachSearch;
use super::subject::Subject;
use super::verification::Reuse;
use super::weakened;
use crate::config::Verifier;
use crate::error::{Code, Result};
use crate::model::{Evidence, VerifyStatus};

impl Subject<'_> {
    /// Whether a verifier that has passed, with this evidence, must also be held against the base.
    pub(crate) fn owes_base_checks(&self, verifier: &Verifier, own: &Evidence) -> Result<bool> {
        if self.base().is_none() || self.content == self.base_tree()? {
            return Ok(false);
        }
        let checks = self.changed_checks(verifier)?;
        // Code can end the runner before it prints a count, so a missing one shows nothing.
        let may_count = own.tests_run.is_some() || checks.launch.starts_a_runner();
        Ok(!checks.files.is_empty() || may_count || self.count_on_record(verifier)?.is_some())
    }

    /// `own` is the verifier's pass on the content as it is.
    pub(super) fn run_base_checks(
        &self,
        verifier: &Verifier,
        own: &Evidence,
        reuse: Reuse,
        progress: &dyn Fn(&str),
    ) -> Result<Evidence> {
        if !self.owes_base_checks(verifier, own)? {
            let nothing = Evidence::without_run(&verifier.id, VerifyStatus::Pass, "they are unchanged");
            return Ok(Evidence { with_base_checks: true, weakened: self.weakened(verifier, None)?, ..nothing });
        }
        let checks = self.changed_checks(verifier)?;
        let runner = CopyRunner::new(self, verifier, &checks, reuse, progress);
        let evidence = match BreachSearch::new(&runner, own).run() {
            Err(error) if error.code != Code::Interrupted => {
                let summary = format!("that run could not be made. {}", error.message);
                Evidence::without_run(&verifier.id, VerifyStatus::Unknown, &summary)
            }
            other => other?,
        };
        let fall = weakened::fall_in_count(own, &evidence).filter(|_| evidence.status == VerifyStatus::Pass);
        Ok(Evidence { with_base_checks: true, weakened: self.weakened(verifier, fall)?, ..evidence })
    }
}
