//! Runs one verifier and weighs the result against its evidence rule.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::isolation::Place;
use super::reports::Reports;
use super::summary::Summary;
use super::{counts, make};
use crate::config::{EvidenceKind, SetupCommand, Verifier};
use crate::error::Result;
use crate::git::worktree_record;
use crate::model::{Evidence, VerifyStatus};
use crate::process::{Finished, ProcessError};
use crate::text::secrets;

/// A number for ports and database names that no other worktree has. It is 0 in any other checkout.
pub(crate) const SLOT_VARIABLE: &str = "AGENT_OPS_SLOT";

/// A verifier's result, with what is needed to ask how far it got.
pub(super) struct Attempt {
    pub evidence: Evidence,
    /// Read only for `test-count` evidence.
    pub summary: Option<Summary>,
    output: String,
    dir: PathBuf,
}

impl Attempt {
    /// Whether it got as far as running tests, whatever their results.
    pub(super) fn reached_tests(&self) -> bool {
        self.evidence.status == VerifyStatus::Pass
            || self.summary.is_some_and(Summary::reached_tests)
            || counts::read(&self.output, &self.dir).reached_tests()
    }

    fn not_started(verifier: &Verifier, reason: &str, dir: PathBuf) -> Self {
        let evidence = Evidence::without_run(&verifier.id, VerifyStatus::Unknown, reason);
        Self { evidence, summary: None, output: String::new(), dir }
    }
}

pub(super) fn run(verifier: &Verifier, checkout: &Path) -> Result<Evidence> {
    run_for(verifier, checkout, checkout)
}

/// Runs in `checkout` with the slot of `owner`.
pub(super) fn run_for(verifier: &Verifier, checkout: &Path, owner: &Path) -> Result<Evidence> {
    attempt(verifier, checkout, owner).map(|attempt| attempt.evidence)
}

pub(super) fn attempt(verifier: &Verifier, checkout: &Path, owner: &Path) -> Result<Attempt> {
    let place = Place::new(checkout, owner, &verifier.cwd);
    if let Some(reason) = place.isolate_packages()? {
        return Ok(Attempt::not_started(verifier, &reason, place.dir));
    }
    let environment = environment_of(verifier, &place)?;
    let reports = verifier.evidence.path.as_ref().map(|pattern| Reports::watch(&place.dir, pattern));
    let finished = match start(verifier, &environment, &place.dir) {
        Err(ProcessError::NotStarted(reason)) => {
            return Ok(Attempt::not_started(verifier, &reason, place.dir.clone()));
        }
        other => other?,
    };
    let output = finished.text();
    let counted = (verifier.evidence.kind == EvidenceKind::TestCount)
        .then(|| reports.as_ref().map_or_else(|| Ok(counts::read(&output, &place.dir)), Reports::summary));
    let summary = counted.clone().and_then(std::result::Result::ok);

    let (status, words) = if !finished.success() {
        (VerifyStatus::Fail, finished.describe_ending())
    } else if make::skipped_check(verifier, &output, &environment, &place.dir)? {
        (
            VerifyStatus::Fail,
            "exited with 0, but make ran no recipe; give the target one, and list it under `.PHONY`".into(),
        )
    } else {
        weigh(verifier, reports.as_ref(), counted)
    };
    let evidence = Evidence {
        exit_code: finished.exit_code(),
        duration_ms: finished.duration.as_millis().try_into().unwrap_or(u64::MAX),
        test_count: summary.and_then(|summary| summary.passed),
        output: if status == VerifyStatus::Pass { String::new() } else { excerpt(finished) },
        ..Evidence::without_run(&verifier.id, status, &words)
    };
    Ok(Attempt { evidence, summary, output, dir: place.dir.clone() })
}

fn start(verifier: &Verifier, environment: &Environment, dir: &Path) -> std::result::Result<Finished, ProcessError> {
    let process = if verifier.shell {
        environment.process("sh", dir).args(["-c", &verifier.command_line()])
    } else {
        environment.process(&verifier.command, dir).args(&verifier.args)
    };
    // With that inherited, the verifier's make would speak as a nested one.
    process.without_env(["MAKELEVEL"]).timeout(verifier.timeout()).output_limit(16 * 1024 * 1024).try_run()
}

fn environment_of(verifier: &Verifier, place: &Place<'_>) -> Result<Environment> {
    let mut environment = with_slot(place);
    // Without it, some runners watch for changes and never end.
    environment.set("CI", "true");
    for (name, value) in &verifier.env {
        environment.set(name, value);
    }
    place.isolate(&mut environment)?;
    make::run_recipes(&mut environment, verifier);
    let counts_output = verifier.evidence.kind == EvidenceKind::TestCount && verifier.evidence.path.is_none();
    if counts_output && place.project(&["go.mod", "go.work"]).is_some() {
        name_go_tests(&mut environment, &place.dir)?;
    }
    Ok(environment)
}

fn with_slot(place: &Place<'_>) -> Environment {
    let mut environment = Environment::default();
    environment.set(SLOT_VARIABLE, worktree_record::at(place.owner).map_or(0, |worktree| worktree.slot).to_string());
    environment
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

/// For a run that exited with 0. `counted` is there for `test-count` evidence.
fn weigh(
    verifier: &Verifier,
    reports: Option<&Reports<'_>>,
    counted: Option<std::result::Result<Summary, String>>,
) -> (VerifyStatus, String) {
    let rule = &verifier.evidence;
    let path = rule.path.as_deref().unwrap_or_default();
    if rule.kind == EvidenceKind::ExitCode {
        return (VerifyStatus::Pass, "exited with 0".into());
    }
    if reports.is_some_and(|reports| reports.written().is_empty()) {
        return (VerifyStatus::Fail, format!("exited with 0 but did not write {path}"));
    }
    let minimum = rule.minimum.unwrap_or(1).max(1);
    match counted {
        None => (VerifyStatus::Pass, format!("wrote {path}")),
        Some(Err(fault)) => (VerifyStatus::Unknown, fault),
        Some(Ok(Summary { failure: Some(_), .. })) => {
            (VerifyStatus::Fail, "exited with 0, but its summary reports a failure".into())
        }
        Some(Ok(Summary { passed: Some(count), .. })) if count >= minimum => {
            (VerifyStatus::Pass, format!("{count} passed"))
        }
        Some(Ok(Summary { passed: Some(count), .. })) => {
            (VerifyStatus::Fail, format!("{count} passed, and at least {minimum} must"))
        }
        Some(Ok(_)) if reports.is_some() => (VerifyStatus::Unknown, format!("wrote no JUnit report at {path}")),
        Some(Ok(_)) => (
            VerifyStatus::Unknown,
            "printed no test summary that is known; use `exit-code` evidence for this runner".into(),
        ),
    }
}

/// The end of the output, after the first lines that name a failed test, where a runner says so only in passing.
fn excerpt(mut finished: Finished) -> String {
    const MARKS: [&str; 5] = ["not ok ", "--- FAIL", "FAIL ", "FAIL:", "FAILED "];
    finished.stdout = without_go_progress(&finished.stdout);
    let whole = finished.text();
    let tail = finished.tail();
    let failures = whole.lines().map(str::trim).filter(|line| MARKS.iter().any(|mark| line.starts_with(mark)));
    let earlier: Vec<_> =
        failures.take(10).map(|line| secrets::excerpt(line, 300)).filter(|line| !tail.contains(line)).collect();
    if earlier.is_empty() { tail } else { format!("{}\n…\n{tail}", earlier.join("\n")) }
}

/// Those lines would push a failure's message out of the excerpt.
fn without_go_progress(output: &[u8]) -> Vec<u8> {
    const PROGRESS: [&str; 5] = ["=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME ", "--- PASS: "];
    let lines = output.split_inclusive(|&byte| byte == b'\n');
    let kept = lines.filter(|line| !PROGRESS.iter().any(|mark| line.trim_ascii_start().starts_with(mark.as_bytes())));
    kept.flatten().copied().collect()
}

/// Runs one setup command in a fresh checkout, and returns its fault.
pub(crate) fn set_up(step: &SetupCommand, checkout: &Path) -> Result<Option<String>> {
    set_up_for(step, checkout, checkout)
}

/// In a copy that stands in for `owner`, and so has its slot.
pub(super) fn set_up_for(step: &SetupCommand, checkout: &Path, owner: &Path) -> Result<Option<String>> {
    let place = Place::new(checkout, owner, ".");
    // `uv sync` heeds no variable, and would point the real environment at a copy that is about to go.
    let is_uv_sync = step.command == "uv" && step.args.iter().any(|word| word == "sync");
    if is_uv_sync && place.is_copy() && place.borrows_python_environment() {
        return Ok(None);
    }
    let mut environment = with_slot(&place);
    place.isolate(&mut environment)?;
    match environment.process(&step.command, checkout).args(&step.args).timeout(step.timeout()).try_run() {
        Ok(finished) if finished.success() => Ok(None),
        Ok(finished) => {
            Ok(Some(format!("`{}` {}:\n{}", step.command_line(), finished.describe_ending(), finished.tail())))
        }
        Err(ProcessError::NotStarted(reason)) => Ok(Some(reason)),
        Err(ProcessError::Interrupted(error)) => Err(error),
    }
}
