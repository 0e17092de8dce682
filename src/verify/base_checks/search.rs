//! Finds every breach of the base's checks.
//!
//! One run is usually enough. But a file that does not compile, or a runner that stops at a failure, hides the tests after
//! it. Such a file is a breach, and the next run has the change's own version of it, until nothing is hidden.

use std::collections::BTreeSet;
use std::path::Path;

use once_cell::sync::Lazy;
use regex::Regex;

use super::count::may_have_lost;
use super::runner::{CopyRun, CopyRunner};
use crate::error::Result;
use crate::model::{Breach, BreachCause, Evidence, TestGroup, VerifyStatus};
use crate::verify::checks::{ChangedCheck, CheckRole, is_test_path, outline};
use crate::verify::failures::{FailedTest, only_passes_unexpectedly};

/// After this many runs, what is left counts against the whole verifier.
const MAX_RUNS: usize = 6;

/// Old tests cover less of the code when there is more of it.
static LOW_COVERAGE: Lazy<Regex> = Lazy::new(|| {
    let pattern = r"coverage of .* not reached|Coverage failure: total|threshold .*not met|does not meet .*threshold|below the expected minimum coverage";
    Regex::new(pattern).expect("built-in patterns compile")
});

pub(super) struct BreachSearch<'a> {
    runner: &'a CopyRunner<'a>,
    /// The verifier's pass on the change as it is.
    own: &'a Evidence,
    /// The checks of which the next run has the base's version.
    restored: Vec<&'a ChangedCheck>,
    /// Those of which it has the change's own.
    kept: Vec<&'a ChangedCheck>,
    tests_on_base: Option<u64>,
    breaches: BTreeSet<Breach>,
    /// Each run that showed a breach.
    failed_runs: Vec<Evidence>,
}

/// What a failed run leaves to do.
enum Sequel {
    RunAgain,
    /// All tests had their turn, so their number can be compared.
    Count,
    /// The failure belongs to no test and no file.
    BlameVerifier,
}

impl<'a> BreachSearch<'a> {
    pub(super) fn new(runner: &'a CopyRunner<'a>, own: &'a Evidence) -> Self {
        let restored = runner.checks.files.iter().filter(|check| check.restored.is_some()).collect();
        let breaches = BTreeSet::new();
        Self { runner, own, restored, kept: Vec::new(), tests_on_base: None, breaches, failed_runs: Vec::new() }
    }

    pub(super) fn run(mut self) -> Result<Evidence> {
        let checks = self.runner.checks;
        if checks.launch.is_new() && !self.runner.subject.base_has_tests(checks)? {
            return Ok(self.without_run("the base has no tests"));
        }
        self.tests_on_base =
            self.runner.tests_on_base(self.own.tests_run.is_some() || checks.launch.starts_a_runner())?;
        let mut runs = 0;
        loop {
            let run = self.next_run()?;
            runs += 1;
            if run.has_passed() || self.is_harmless(&run) {
                self.compare_counts(&run.evidence)?;
                return Ok(self.into_evidence(run.evidence));
            }
            if let Some(unknown) = self.without_result(&run)? {
                return Ok(unknown);
            }
            self.failed_runs.push(run.evidence.clone());
            match self.study(&run)? {
                Sequel::RunAgain if runs < MAX_RUNS => continue,
                Sequel::RunAgain | Sequel::BlameVerifier => self.blame_verifier(BreachCause::Fails),
                Sequel::Count => self.compare_counts(&run.evidence)?,
            }
            return Ok(self.into_evidence(run.evidence));
        }
    }

    fn next_run(&self) -> Result<CopyRun> {
        if self.restored.is_empty() {
            return Ok(CopyRun::of_earlier_pass(Evidence { duration_ms: 0, flaky: false, ..self.own.clone() }));
        }
        self.runner.run_with_restored(&self.restored)
    }

    /// Whether a failure only shows that the change has more tests or more code than the base, or mends a known fault.
    fn is_harmless(&self, run: &CopyRun) -> bool {
        if !run.failures.broken_files.is_empty() {
            return false;
        }
        // Any failure ends a script, whose later commands may be the ones that the change has bent.
        let may_hide_a_command = !self.runner.checks.launch.is_one_command();
        if may_hide_a_command && self.restored.iter().any(|check| !check.is_added) {
            return false;
        }
        if !run.failures.tests.is_empty() {
            return only_passes_unexpectedly(&run.output);
        }
        let finds_no_tests = run.evidence.tests_run == Some(0) && !self.is_short(Some(0));
        let has_old_settings = self.restored.iter().all(|check| check.role != CheckRole::Setting);
        (finds_no_tests && self.restored.iter().all(|check| check.is_added || check.role == CheckRole::Setting))
            || (has_old_settings && LOW_COVERAGE.is_match(&run.output))
    }

    /// The result, if a failure says nothing about the checks.
    fn without_result(&mut self, run: &CopyRun) -> Result<Option<Evidence>> {
        if run.evidence.exit_code.is_none() && run.failures.tests.is_empty() && run.evidence.duration_ms > 0 {
            // A cold build may be all that it was, or an old test that never ends. An author may know that it is the test.
            self.blame_verifier(BreachCause::DoesNotRun);
            let summary = format!("it {}; verify again, or raise its `timeoutMs`", run.evidence.summary);
            let breaches = self.breaches.iter().cloned().collect();
            return Ok(Some(Evidence { status: VerifyStatus::Unknown, summary, breaches, ..run.evidence.clone() }));
        }
        Ok(self.runner.fault_of_copy()?.map(|fault| {
            let summary = format!(
                "it fails in a copy of this checkout with the change's own checks too ({}). Make it run from any folder, \
                 and build what it needs",
                fault.summary
            );
            Evidence { status: VerifyStatus::Unknown, summary, ..fault }
        }))
    }

    /// Notes the breaches that a failed run shows.
    fn study(&mut self, run: &CopyRun) -> Result<Sequel> {
        let failed = self.note_failed_tests(&run.failures.tests)?;
        if run.failures.broken_files.is_empty() && !failed.is_empty() {
            return Ok(self.after_failed_tests(&failed, run));
        }
        let broken = self.files_to_blame(run);
        if broken.is_empty() {
            return Ok(self.after_failure_elsewhere(run));
        }
        for check in broken {
            self.blame_file(check, BreachCause::DoesNotRun);
            self.keep(check);
        }
        Ok(Sequel::RunAgain)
    }

    fn note_failed_tests(&mut self, tests: &[FailedTest]) -> Result<Vec<TestGroup>> {
        let mut failed = Vec::new();
        for FailedTest { name, file } in tests {
            let files = self.runner.subject.files_of_test(self.runner.verifier, name, file.as_deref())?;
            let files = if files.is_empty() { vec![None] } else { files.into_iter().map(Some).collect() };
            failed.extend(files.into_iter().map(|file| TestGroup::Test { name: name.clone(), file }));
        }
        self.breaches.extend(failed.iter().map(|tests| Breach { tests: tests.clone(), cause: BreachCause::Fails }));
        Ok(failed)
    }

    /// A failure may have ended the runner, or the script that would have started another.
    fn after_failed_tests(&mut self, failed: &[TestGroup], run: &CopyRun) -> Sequel {
        let is_cut_short = self.is_short(run.evidence.tests_run);
        if !is_cut_short && self.runner.checks.launch.is_one_command() {
            return Sequel::Count;
        }
        let causes = self.causes_of(failed);
        if causes.is_empty() {
            return Sequel::Count;
        }
        for check in causes {
            if is_cut_short && !changes_only(check, failed) {
                self.blame_file(check, BreachCause::DoesNotRun);
            }
            self.keep(check);
        }
        Sequel::RunAgain
    }

    /// The restored checks that these tests lie in or use.
    fn causes_of(&self, failed: &[TestGroup]) -> Vec<&'a ChangedCheck> {
        let parts = failed.iter().flat_map(|tests| self.runner.subject.checks_of(self.runner.checks, tests));
        let paths: BTreeSet<_> = parts.map(|part| part.path).collect();
        let mut causes = self.restored.clone();
        causes.retain(|check| check.role != CheckRole::Setting && paths.contains(&check.path));
        causes
    }

    /// The restored files that do not load, or else those that the runner's complaint names.
    fn files_to_blame(&self, run: &CopyRun) -> Vec<&'a ChangedCheck> {
        let broken = self.broken_files(run);
        let mut blamed = self.restored.clone();
        blamed.retain(|check| !check.is_added && broken.contains(&check.name()));
        if blamed.is_empty() && (self.runner.checks.launch.starts_a_runner() || !broken.is_empty()) {
            let named = self.restored.iter().filter(|check| run.output.contains(&check.name()));
            blamed.extend(named.filter(|check| !check.is_added && check.role != CheckRole::Setting));
        }
        blamed
    }

    fn broken_files(&self, run: &CopyRun) -> Vec<String> {
        let printed = run.failures.broken_files.iter();
        printed.filter_map(|file| self.runner.subject.file_printed_by(self.runner.verifier, file)).collect()
    }

    /// For a failure in no restored file: an unchanged or a kept test needs the change's helpers, or no test is named.
    fn after_failure_elsewhere(&mut self, run: &CopyRun) -> Sequel {
        let mut broken = self.broken_files(run);
        broken.retain(|file| is_test_path(file.as_ref()) || self.runner.checks.at(file.as_ref()).is_some());
        if broken.is_empty() {
            return Sequel::BlameVerifier;
        }
        let groups: Vec<_> = broken.into_iter().map(|name| TestGroup::File { name }).collect();
        let mut needed = self.causes_of(&groups);
        if needed.is_empty() {
            needed.clone_from(&self.restored);
        }
        self.breaches.extend(groups.into_iter().map(|tests| Breach { tests, cause: BreachCause::DoesNotRun }));
        for check in needed {
            if !check.only_gains() {
                self.blame_file(check, BreachCause::DoesNotRun);
            }
            self.keep(check);
        }
        Sequel::RunAgain
    }

    /// From now on the runs have the change's version of a check, with the new helpers that it names.
    fn keep(&mut self, check: &'a ChangedCheck) {
        let Some(at) = self.restored.iter().position(|restored| restored.path == check.path) else { return };
        self.kept.push(self.restored.remove(at));
        let mut helpers = self.restored.clone();
        helpers.retain(|other| {
            other.is_added && other.role != CheckRole::Setting && other.serves(&check.path, &check.new)
        });
        for helper in helpers {
            self.keep(helper);
        }
    }

    fn is_short(&self, tests_run: Option<u64>) -> bool {
        let excused = self.kept.iter().map(|check| may_have_lost(check)).fold(0, u64::saturating_add);
        self.tests_on_base.is_some_and(|expected| tests_run.unwrap_or(0).saturating_add(excused) < expected)
    }

    fn compare_counts(&mut self, run: &Evidence) -> Result<()> {
        if self.is_short(run.tests_run) {
            // A count on record may come from a checkout that can run more tests, such as one with a database.
            self.tests_on_base = self.runner.count_base()?.or(self.tests_on_base);
        }
        for gone in self.runner.checks.files.iter().filter(|check| check.restored.is_none()) {
            if self.is_short(run.tests_run) {
                self.blame_file(gone, BreachCause::DoesNotRun);
                self.kept.push(gone);
            }
        }
        if self.is_short(run.tests_run) {
            self.blame_verifier(BreachCause::FewerTests);
        }
        Ok(())
    }

    fn blame_file(&mut self, check: &ChangedCheck, cause: BreachCause) {
        self.breaches.insert(Breach { tests: TestGroup::File { name: check.name() }, cause });
    }

    fn blame_verifier(&mut self, cause: BreachCause) {
        self.breaches.insert(Breach { tests: TestGroup::Verifier { name: self.runner.verifier.id.clone() }, cause });
    }

    fn without_run(&self, summary: &str) -> Evidence {
        Evidence::without_run(&self.runner.verifier.id, VerifyStatus::Pass, summary)
    }

    fn into_evidence(self, last: Evidence) -> Evidence {
        if self.breaches.is_empty() {
            let summary = last.tests_run.map_or_else(|| "it passes".into(), |count| format!("{count} passed"));
            return Evidence { status: VerifyStatus::Pass, summary, output: String::new(), ..last };
        }
        let summary = if self.breaches.iter().any(|breach| breach.cause == BreachCause::FewerTests) {
            let expected = self.tests_on_base.unwrap_or_default();
            format!("{} tests ran, where the base ran {expected}", last.tests_run.unwrap_or_default())
        } else {
            self.failed_runs.first().unwrap_or(&last).summary.clone()
        };
        let outputs: Vec<_> = self.failed_runs.iter().map(|run| run.output.as_str()).collect();
        Evidence {
            status: VerifyStatus::Fail,
            summary,
            tests_run: last.tests_run,
            output: outputs.join("\n…\n"),
            failing_tests: self.failed_runs.iter().flat_map(|run| run.failing_tests.clone()).collect(),
            breaches: without_tests_of_blamed_files(&self.breaches, self.runner),
            ..self.failed_runs.first().cloned().unwrap_or(last)
        }
    }
}

fn without_tests_of_blamed_files(breaches: &BTreeSet<Breach>, runner: &CopyRunner<'_>) -> Vec<Breach> {
    let files: Vec<_> = breaches.iter().filter(|breach| matches!(breach.tests, TestGroup::File { .. })).collect();
    let is_in_blamed_file = |breach: &Breach| {
        matches!(breach.tests, TestGroup::Test { .. })
            && files.iter().any(|file| file.tests.includes(&breach.tests, &runner.verifier.id))
    };
    breaches.iter().filter(|breach| !is_in_blamed_file(breach)).cloned().collect()
}

/// Whether all of the base's text in a file is still there, but for these tests.
fn changes_only(check: &ChangedCheck, failed: &[TestGroup]) -> bool {
    let mut rest = check.old.clone();
    for group in failed {
        if let TestGroup::Test { name, file: Some(file) } = group
            && check.path == Path::new(file)
        {
            for test in outline::tests_named(&check.old, name) {
                rest = rest.replacen(test.text, "", 1);
            }
        }
    }
    let others_are_whole = outline::tests_in(&rest).iter().all(|test| check.new.contains(test.text));
    check.is_added || (others_are_whole && outline::around_tests(&rest) == outline::around_tests(&check.new))
}
