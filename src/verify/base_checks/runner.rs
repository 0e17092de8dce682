//! Runs one verifier in the copy: on the base, on the new code with some of the base's checks, or on the whole change.

use std::path::Path;

use once_cell::unsync::OnceCell;

use super::borrowed::BuildOutput;
use super::copy::WarmCopy;
use crate::config::{EvidenceKind, EvidenceRule, Verifier};
use crate::error::{Result, bail};
use crate::model::{Evidence, Fingerprint, VerifyStatus};
use crate::verify::checks::{ChangedCheck, ChangedChecks};
use crate::verify::failures::RunFailures;
use crate::verify::run::{self, VerifierRun};
use crate::verify::subject::Subject;
use crate::verify::verification::Reuse;

pub(super) struct CopyRunner<'a> {
    pub subject: &'a Subject<'a>,
    pub verifier: &'a Verifier,
    pub checks: &'a ChangedChecks,
    reuse: Reuse,
    progress: &'a dyn Fn(&str),
    /// It is taken only once a run needs it.
    copy: OnceCell<WarmCopy<'a>>,
}

/// One run, whether or not it passed.
pub(super) struct CopyRun {
    /// Its status is `PASS` if no test failed, however few ran.
    pub evidence: Evidence,
    pub failures: RunFailures,
    pub output: String,
}

impl CopyRun {
    pub(super) fn of_earlier_pass(evidence: Evidence) -> Self {
        Self { evidence, failures: RunFailures::default(), output: String::new() }
    }

    pub(super) fn has_passed(&self) -> bool {
        self.evidence.status == VerifyStatus::Pass
    }
}

impl<'a> CopyRunner<'a> {
    pub(super) fn new(
        subject: &'a Subject<'a>,
        verifier: &'a Verifier,
        checks: &'a ChangedChecks,
        reuse: Reuse,
        progress: &'a dyn Fn(&str),
    ) -> Self {
        Self { subject, verifier, checks, reuse, progress, copy: OnceCell::new() }
    }

    /// How many tests the base runs in the copy. That is found out once.
    pub(super) fn count_base(&self) -> Result<Option<u64>> {
        let base = self.subject.base_tree()?;
        let definition = self.definition("as a base");
        if let Some(known) = self.subject.project.store()?.evidence(&base, &definition)? {
            return Ok(known.tests_run);
        }
        (self.progress)(&format!("Running {} on the base, once, to count its tests.", self.verifier.id));
        let evidence = self.run(&base, &BuildOutput::Nothing)?.evidence;
        // One that was cut short may have more to say next time.
        if evidence.exit_code.is_some() {
            self.record(&base, &definition, &evidence)?;
        }
        Ok(evidence.tests_run)
    }

    /// The new code, with the base's version of these checks.
    pub(super) fn run_with_restored(&self, restored: &[&ChangedCheck]) -> Result<CopyRun> {
        let Subject { project, checkout, content, .. } = self.subject;
        let paths: Vec<(&Path, _)> =
            restored.iter().filter_map(|check| Some((check.path.as_path(), check.restored.as_ref()?))).collect();
        let tree = project.snapshots_of(checkout, |snapshots| snapshots.with_replaced(content, &paths))?;
        let definition = self.definition("in a copy");
        if let Some(earlier) = self.earlier_pass(&tree, &definition)? {
            return Ok(CopyRun::of_earlier_pass(earlier));
        }
        (self.progress)(&format!("Running {} with the base's checks, in a copy.", self.verifier.id));
        let run = self.run(&tree, &BuildOutput::Without(restored))?;
        if run.has_passed() {
            self.record(&tree, &definition, &run.evidence)?;
        }
        Ok(run)
    }

    /// A change to the checks alone leaves the base itself, which may have passed already.
    fn earlier_pass(&self, tree: &Fingerprint, definition: &str) -> Result<Option<Evidence>> {
        let store = self.subject.project.store()?;
        let mut found = Vec::from_iter(store.evidence(tree, definition)?);
        if *tree == self.subject.base_tree()? {
            found.extend(store.evidence(tree, &self.definition("as a base"))?);
        }
        Ok(found.into_iter().find(|earlier| earlier.status == VerifyStatus::Pass && self.reuse == Reuse::Passes))
    }

    /// The failure of the whole change in the copy, if it fails there. Any other failure there then means nothing.
    pub(super) fn fault_of_copy(&self) -> Result<Option<Evidence>> {
        if self.copy()?.is_known_to_suit(&self.verifier.definition()) {
            return Ok(None);
        }
        (self.progress)(&format!("Running {} as it is in the copy, to rule the copy out.", self.verifier.id));
        let run = self.run(&self.subject.content, &BuildOutput::Without(&[]))?;
        Ok((!run.has_passed()).then_some(run.evidence))
    }

    fn run(&self, content: &Fingerprint, output: &BuildOutput<'_>) -> Result<CopyRun> {
        let copy = self.copy()?;
        copy.fill(content, output)?;
        // The copy was filled from the checkout's files.
        if self.subject.project.fingerprint(&self.subject.checkout)? != self.subject.content {
            bail!(VerifyUnknown, "The checkout changed meanwhile. Verify again.");
        }
        let run = run::run(&without_early_stop(self.verifier), &copy.place())?;
        let has_passed = run.has_no_failure();
        if has_passed {
            copy.note_that_it_suits(&self.verifier.definition());
        }
        let VerifierRun { mut evidence, failures, output, .. } = run;
        evidence.output = if has_passed { String::new() } else { copy.without_own_path(&evidence.output) };
        evidence.status = if has_passed { VerifyStatus::Pass } else { VerifyStatus::Fail };
        Ok(CopyRun { evidence, failures, output: copy.without_own_path(&output) })
    }

    fn copy(&self) -> Result<&WarmCopy<'a>> {
        self.copy.get_or_try_init(|| WarmCopy::take(self.subject))
    }

    /// What a copy shows is kept apart from what a checkout shows, and proves no task by itself.
    fn definition(&self, use_of_copy: &str) -> String {
        format!("{} {use_of_copy}", self.verifier.definition())
    }

    fn record(&self, content: &Fingerprint, definition: &str, evidence: &Evidence) -> Result<()> {
        self.subject.project.store()?.record_evidence(content, definition, &self.subject.checkout, evidence)
    }
}

/// Cargo stops at the first program of tests that fails, which would hide the failures of the others.
fn without_early_stop(verifier: &Verifier) -> Verifier {
    let mut verifier = verifier.clone();
    let subcommand = [&["test"][..], &["nextest", "run"]].into_iter().find(|words| {
        verifier.args.len() >= words.len() && verifier.args.iter().zip(*words).all(|(given, word)| given == word)
    });
    let has_choice = verifier.args.iter().any(|word| word.contains("fail-fast") || word.starts_with("--max-fail"));
    if let Some(words) = subcommand.filter(|_| verifier.command == "cargo" && !has_choice) {
        verifier.args.insert(words.len(), "--no-fail-fast".into());
    }
    if verifier.evidence.kind == EvidenceKind::File {
        verifier.evidence = EvidenceRule::default();
    }
    verifier
}
