//! Runs one verifier and weighs the result against its evidence rule.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::failures::RunFailures;
use super::isolation::{self, Place};
use super::reports::Reports;
use super::summary::TestSummary;
use super::{compiled_python, counts, excerpt, junit, logs, make};
use crate::config::{EvidenceKind, Verifier};
use crate::error::Result;
use crate::model::{Evidence, VerifyStatus};
use crate::process::{Finished, ProcessError};
use crate::text::secrets;

const MAX_OUTPUT_BYTES: usize = 16 * 1024 * 1024;

/// A verifier's result, with what is needed to ask how far it got.
pub(super) struct VerifierRun {
    pub evidence: Evidence,
    /// Read only for `test-count` evidence.
    pub summary: Option<TestSummary>,
    /// Empty for a run that passed.
    pub failures: RunFailures,
    pub output: String,
    dir: PathBuf,
}

impl VerifierRun {
    /// Whether it got as far as running tests, whatever their results.
    pub(super) fn reached_tests(&self) -> bool {
        self.evidence.status == VerifyStatus::Pass
            || self.summary.is_some_and(TestSummary::reached_tests)
            || counts::read(&self.output, &self.dir).reached_tests()
    }

    /// Whether it ended well, however few tests it ran.
    pub(super) fn has_no_failure(&self) -> bool {
        self.evidence.exit_code == Some(0) && self.summary.is_none_or(|summary| summary.failure.is_none())
    }

    fn not_started(verifier: &Verifier, reason: &str, dir: PathBuf) -> Self {
        let evidence = Evidence::without_run(&verifier.id, VerifyStatus::Unknown, reason);
        Self { evidence, summary: None, failures: RunFailures::default(), output: String::new(), dir }
    }
}

/// `top` is the top of a checkout or of a copy.
pub(super) fn run(verifier: &Verifier, top: &Place<'_>) -> Result<VerifierRun> {
    let place = top.below(&verifier.cwd);
    if let Some(reason) = isolation::isolate_packages(&place)? {
        return Ok(VerifierRun::not_started(verifier, &reason, place.dir));
    }
    let environment = environment_of(verifier, &place)?;
    compiled_python::forget_outdated(&place, &environment)?;
    let reports = verifier.evidence.path.as_ref().map(|pattern| Reports::watch(&place.dir, pattern));
    let finished = match start(verifier, &environment, &place.dir) {
        Ok(finished) => finished,
        Err(ProcessError::NotStarted(reason)) => return Ok(VerifierRun::not_started(verifier, &reason, place.dir)),
        Err(ProcessError::Interrupted(error)) => return Err(error),
    };
    let output = finished.text();
    let count = Count::of(verifier, reports.as_ref(), &output, &place.dir);

    let mut evidence = if !finished.success() {
        Evidence::without_run(&verifier.id, VerifyStatus::Fail, &finished.describe_ending())
    } else if make::skipped_check(verifier, &output, &environment, &place.dir)? {
        let fault = "exited with 0, but make ran no recipe; give the target one, and list it under `.PHONY`";
        Evidence::without_run(&verifier.id, VerifyStatus::Fail, fault)
    } else {
        let (status, words) = weigh(verifier, reports.as_ref(), &count);
        Evidence::without_run(&verifier.id, status, &words)
    };
    let summary = count.summary();
    evidence.exit_code = finished.exit_code();
    evidence.duration_ms = finished.duration.as_millis().try_into().unwrap_or(u64::MAX);
    evidence.test_count = summary.and_then(|summary| summary.passed);
    evidence.tests_run = summary.unwrap_or_else(|| counts::read(&output, &place.dir)).tests_run();
    let log = place.state.as_ref().and_then(|state| logs::keep(state, &verifier.id, &output));
    evidence.log = log.map(|file| file.display().to_string());
    let mut failures = RunFailures::default();
    if evidence.status != VerifyStatus::Pass {
        evidence.output = excerpt::of(finished);
        failures = failures_of(&output, reports.as_ref(), &place);
        evidence.failing_tests = failures.tests.iter().map(|test| secrets::excerpt(&test.name, 300)).collect();
    }
    Ok(VerifierRun { evidence, summary, failures, output, dir: place.dir })
}

fn failures_of(output: &str, reports: Option<&Reports<'_>>, place: &Place<'_>) -> RunFailures {
    let relative = secrets::redact(output).replace(&format!("{}/", place.checkout.display()), "");
    let mut failures = RunFailures::read(&relative, &place.dir);
    if failures.tests.is_empty() {
        for name in reports.map_or_else(|| junit::failed_cases(&relative), Reports::failed_cases) {
            failures.add_test(&name, None, &place.dir);
        }
    }
    failures
}

/// What a run says about its number of tests.
enum Count {
    /// The evidence rule does not ask for it.
    Unasked,
    Read(TestSummary),
    /// Why a report could not be read.
    Unreadable(String),
}

impl Count {
    fn of(verifier: &Verifier, reports: Option<&Reports<'_>>, output: &str, dir: &Path) -> Self {
        match reports {
            _ if verifier.evidence.kind != EvidenceKind::TestCount => Self::Unasked,
            Some(reports) => reports.summary().map_or_else(Self::Unreadable, Self::Read),
            None => Self::Read(counts::read(output, dir)),
        }
    }

    fn summary(&self) -> Option<TestSummary> {
        if let Self::Read(summary) = self { Some(*summary) } else { None }
    }
}

fn start(verifier: &Verifier, environment: &Environment, dir: &Path) -> std::result::Result<Finished, ProcessError> {
    let process = if verifier.shell {
        environment.process("sh", dir).args(["-c", &verifier.command_line()])
    } else {
        environment.process(&verifier.command, dir).args(&verifier.args)
    };
    // With that inherited, the verifier's make would speak as a nested one.
    process.without_env(["MAKELEVEL"]).timeout(verifier.timeout()).output_limit(MAX_OUTPUT_BYTES).try_run()
}

fn environment_of(verifier: &Verifier, place: &Place<'_>) -> Result<Environment> {
    let mut environment = Environment::with_slot_of(place.owner);
    // Without it, some runners watch for changes and never end.
    environment.set("CI", "true");
    for (name, value) in &verifier.env {
        environment.set(name, value);
    }
    isolation::isolate(place, &mut environment)?;
    make::run_recipes(&mut environment, verifier, place)?;
    let counts_output = verifier.evidence.kind == EvidenceKind::TestCount && verifier.evidence.path.is_none();
    if counts_output && place.project(&["go.mod", "go.work"]).is_some() {
        name_go_tests(&mut environment, &place.dir)?;
    }
    Ok(environment)
}

/// Plain `go test` says `ok` of a package whose tests were all skipped. No other `go` command knows this option.
fn name_go_tests(environment: &mut Environment, dir: &Path) -> Result<()> {
    // The variable hides what `go env -w` has stored.
    match environment.process("go", dir).args(["env", "GOFLAGS"]).try_run() {
        Ok(stored) if stored.success() => environment.set("GOFLAGS", String::from_utf8_lossy(&stored.stdout).trim()),
        Err(ProcessError::Interrupted(error)) => return Err(error),
        _ => {}
    }
    environment.add_option("GOFLAGS", "-test.v");
    Ok(())
}

/// The status and the words for a run that exited with 0.
fn weigh(verifier: &Verifier, reports: Option<&Reports<'_>>, count: &Count) -> (VerifyStatus, String) {
    let rule = &verifier.evidence;
    if rule.kind == EvidenceKind::ExitCode {
        return (VerifyStatus::Pass, "exited with 0".into());
    }
    let path = rule.path.as_deref().unwrap_or_default();
    if reports.is_some_and(|reports| reports.written().is_empty()) {
        return (VerifyStatus::Fail, format!("exited with 0 but did not write {path}"));
    }
    let summary = match count {
        Count::Unasked => return (VerifyStatus::Pass, format!("wrote {path}")),
        Count::Unreadable(fault) => return (VerifyStatus::Unknown, fault.clone()),
        Count::Read(summary) => summary,
    };
    if summary.failure.is_some() {
        return (VerifyStatus::Fail, "exited with 0, but its summary reports a failure".into());
    }
    let minimum = rule.minimum.unwrap_or(1).max(1);
    match summary.passed {
        Some(passed) if passed >= minimum => (VerifyStatus::Pass, format!("{passed} passed")),
        Some(passed) => (VerifyStatus::Fail, format!("{passed} passed, and at least {minimum} must")),
        None if reports.is_some() => (VerifyStatus::Unknown, format!("wrote no JUnit report at {path}")),
        None => {
            let fault = "printed no test summary that is known; use `exit-code` evidence for this runner";
            (VerifyStatus::Unknown, fault.into())
        }
    }
}
