//! How many tests must run: as many as on the base, but for those that a changed file is known to have lost.

use super::runner::CopyRunner;
use crate::config::Verifier;
use crate::error::Result;
use crate::model::{Evidence, VerifyStatus};
use crate::verify::checks::{ChangedCheck, CheckRole, outline};
use crate::verify::subject::Subject;
use crate::verify::weakened::is_skipped;

/// With one of these, a test's text does not show how many cases it has.
const MANY_CASES: [&str; 9] =
    ["parametrize", ".each", "for ", "forEach", "#[case", "test_case", "Parameterized", "```", ">>>"];

impl Subject<'_> {
    /// The base's own result, which a landing leaves.
    fn base_result(&self, verifier: &Verifier) -> Result<Option<Evidence>> {
        let found = self.project.store()?.evidence(&self.base_tree()?, &verifier.definition())?;
        // A result that has neither was not looked at for a count.
        Ok(found
            .filter(|base| base.status != VerifyStatus::Unknown && (base.tests_run.is_some() || base.log.is_some())))
    }

    pub(super) fn count_on_record(&self, verifier: &Verifier) -> Result<Option<u64>> {
        Ok(self.base_result(verifier)?.and_then(|base| base.tests_run))
    }
}

impl CopyRunner<'_> {
    /// `None` if the base gives no count. `may_count` is false where nothing suggests that it would.
    pub(super) fn tests_on_base(&self, may_count: bool) -> Result<Option<u64>> {
        match self.subject.base_result(self.verifier)? {
            Some(base) if base.status == VerifyStatus::Pass => Ok(base.tests_run),
            // A run that failed may have stopped early.
            Some(base) if base.tests_run.is_some() => self.count_base().map(|count| count.max(base.tests_run)),
            _ if may_count => self.count_base(),
            _ => Ok(None),
        }
    }
}

/// The most tests that can be missing because the change's own version of a file is used.
pub(super) fn may_have_lost(check: &ChangedCheck) -> u64 {
    if check.only_gains() && !is_skipped(&check.new) {
        return 0;
    }
    let old_tests = outline::tests_in(&check.old);
    let new_tests = outline::tests_in(&check.new);
    let around_old = outline::around_tests(&check.old);
    let around_new = outline::around_tests(&check.new);

    let mut changed_tests = old_tests.iter().map(|test| test.text).filter(|text| !check.new.contains(text));
    let has_many_cases = |text: &str| MANY_CASES.iter().any(|sign| text.contains(sign));
    let is_frame_changed = around_old != around_new;
    let frame_may_hide_tests = has_many_cases(&check.old) || (is_skipped(&around_new) && !is_skipped(&around_old));
    if check.role != CheckRole::Tests || changed_tests.any(has_many_cases) || (is_frame_changed && frame_may_hide_tests)
    {
        return u64::MAX;
    }
    let running = |tests: &[outline::OutlinedTest<'_>]| tests.iter().filter(|test| !is_skipped(test.text)).count();
    running(&old_tests).saturating_sub(running(&new_tests)) as u64
}
