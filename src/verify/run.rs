//! Runs one verifier and weighs the result against its evidence rule.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::counts;
use crate::config::{EvidenceKind, SetupCommand, Verifier};
use crate::error::{Code, Result};
use crate::fs::{self, path};
use crate::git::Repo;
use crate::process::{Finished, Process};
use crate::store::{Evidence, Outcome, Worktree};
use crate::text::secrets;

/// A number for ports and database names that no other worktree has. It is 0 in any other checkout.
pub const SLOT_VARIABLE: &str = "AGENT_OPS_SLOT";

fn slot(checkout: &Path) -> String {
    Worktree::at(checkout).map_or(0, |worktree| worktree.slot).to_string()
}

/// Gives a command the slot of `owner`, and outside the main checkout, only the code that is there.
fn placed(process: Process, checkout: &Path, dir: &Path, owner: &Path) -> Result<Process> {
    let process = process.env(SLOT_VARIABLE, slot(owner));
    let is_main = checkout == owner && Repo::at(checkout).is_none_or(|repo| !repo.is_linked());
    if is_main { Ok(process) } else { super::apart::keep(process, checkout, dir) }
}

pub(super) fn run(verifier: &Verifier, checkout: &Path) -> Result<Evidence> {
    run_for(verifier, checkout, checkout)
}

/// Runs in `checkout` with the slot of `owner`.
pub(super) fn run_for(verifier: &Verifier, checkout: &Path, owner: &Path) -> Result<Evidence> {
    let dir = path::normalise(&checkout.join(&verifier.cwd));
    let process = if verifier.shell {
        Process::new("sh", &dir).args(["-c", &verifier.command_line()])
    } else {
        Process::new(&verifier.command, &dir).args(&verifier.args)
    };
    let stamp = || {
        let found = dir.join(verifier.evidence.path.as_ref()?).metadata().ok()?;
        Some((found.ino(), found.ctime(), found.ctime_nsec()))
    };
    let before = stamp();
    let mut evidence = Evidence::without_run(verifier, Outcome::Unknown, "");
    let finished = match placed(process, checkout, &dir, owner)?
        .timeout(verifier.timeout())
        .output_limit(16 * 1024 * 1024)
        .run()
    {
        Err(error) if error.code == Code::ProcessFailed => return Ok(Evidence { summary: error.message, ..evidence }),
        other => other?,
    };
    evidence.exit_code = finished.exit_code();
    evidence.duration_ms = finished.duration.as_millis().try_into().unwrap_or(u64::MAX);
    let wrote_file = stamp().is_some_and(|after| Some(after) != before);
    let summary = match (verifier.evidence.kind, &verifier.evidence.path) {
        (EvidenceKind::TestCount, None) => Some(finished.text()),
        (EvidenceKind::TestCount, Some(report)) if wrote_file => {
            fs::read(&dir.join(report), 256 * fs::MIB)?.map(|xml| String::from_utf8_lossy(&xml).into_owned())
        }
        _ => None,
    };
    evidence.test_count = summary.as_deref().and_then(counts::passed);
    (evidence.status, evidence.summary) =
        if finished.success() && summary.as_deref().is_some_and(counts::reports_failure) {
            (Outcome::Fail, "exited with 0, but its summary reports a failure".into())
        } else {
            weigh(verifier, &finished, evidence.test_count, wrote_file)
        };
    if evidence.status != Outcome::Pass {
        evidence.output = excerpt(&finished);
    }
    Ok(evidence)
}

/// The end of the output, after the first lines that name a failed test, where a runner says so only in passing.
fn excerpt(finished: &Finished) -> String {
    const MARKS: [&str; 5] = ["not ok ", "--- FAIL", "FAIL ", "FAIL:", "FAILED "];
    let (whole, tail) = (finished.text(), finished.tail());
    let failures = whole.lines().map(str::trim).filter(|line| MARKS.iter().any(|mark| line.starts_with(mark)));
    let earlier: Vec<_> =
        failures.take(10).map(|line| secrets::excerpt(line, 300)).filter(|line| !tail.contains(line)).collect();
    if earlier.is_empty() { tail } else { format!("{}\n…\n{tail}", earlier.join("\n")) }
}

/// Runs one setup command in a fresh checkout, and returns its fault.
pub fn set_up(step: &SetupCommand, checkout: &Path) -> Result<Option<String>> {
    set_up_for(step, checkout, checkout)
}

/// In a copy that stands in for `owner`, and so has its slot.
pub(super) fn set_up_for(step: &SetupCommand, checkout: &Path, owner: &Path) -> Result<Option<String>> {
    match placed(Process::new(&step.command, checkout).args(&step.args), checkout, checkout, owner)?
        .timeout(step.timeout())
        .run()
    {
        Ok(finished) if finished.success() => Ok(None),
        Ok(finished) => {
            Ok(Some(format!("`{}` {}:\n{}", step.command_line(), finished.describe_ending(), finished.tail())))
        }
        Err(error) if error.code == Code::ProcessFailed => Ok(Some(error.message)),
        Err(error) => Err(error),
    }
}

fn weigh(verifier: &Verifier, finished: &Finished, count: Option<u64>, wrote_file: bool) -> (Outcome, String) {
    let rule = &verifier.evidence;
    let (minimum, file) = (rule.minimum.unwrap_or(1).max(1), rule.path.as_deref().unwrap_or_default());
    match (rule.kind, count) {
        _ if !finished.success() => (Outcome::Fail, finished.describe_ending()),
        (EvidenceKind::ExitCode, _) => (Outcome::Pass, finished.describe_ending()),

        _ if rule.path.is_some() && !wrote_file => (Outcome::Fail, format!("exited with 0 but did not write {file}")),
        (EvidenceKind::File, _) => (Outcome::Pass, format!("wrote {file}")),
        (EvidenceKind::TestCount, Some(count)) if count >= minimum => (Outcome::Pass, format!("{count} passed")),
        (EvidenceKind::TestCount, Some(count)) => {
            (Outcome::Fail, format!("{count} passed, and at least {minimum} must"))
        }
        (EvidenceKind::TestCount, None) => {
            (Outcome::Unknown, "printed no test summary that is known; use `exit-code` evidence for this runner".into())
        }
    }
}
