//! One verification: runs each verifier that a subject needs, or reuses its pass, and records the evidence.

use std::path::Path;

use serde::Serialize;

use super::clean_copy::Confirmation;
use super::isolation::Place;
use super::leftovers::LeftoverWatch;
use super::subject::Subject;
use super::uncarried::Work;
use super::work_time::WorkTime;
use super::{backdated, run};
use crate::advice::ADD_VERIFIER;
use crate::config::Verifier;
use crate::debug_log::debug;
use crate::error::{Code, Result};
use crate::fs::{self, Lock};
use crate::model::{Breach, Criterion, Evidence, Fingerprint, TaskRecord, VerifierId, VerifyStatus};
use crate::project::{self, Project};
use crate::{text, trust, upkeep};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Verification {
    pub status: VerifyStatus,
    pub fingerprint: Fingerprint,
    pub results: Vec<VerifierResult>,
    /// Why the status is `UNKNOWN`, where no single result says.
    pub reason: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct VerifierResult {
    #[serde(flatten)]
    pub evidence: Evidence,
    /// Taken from an earlier run on the same content.
    pub reused: bool,
    /// The breaches of the base's checks that no declaration accounts for.
    pub undeclared: Vec<Breach>,
}

impl Verification {
    /// What is left to declare, if nothing else has failed.
    pub(crate) fn undeclared(&self) -> Vec<Breach> {
        let failed = self.results.iter().filter(|result| result.evidence.status == self.status);
        let lists: Option<Vec<_>> = failed.map(|result| Some(&result.undeclared).filter(|it| !it.is_empty())).collect();
        lists.into_iter().flatten().flatten().cloned().collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reuse {
    Passes,
    Nothing,
}

/// The runs that failed in one batch, by content and verifier. Anywhere else, a failure is run again.
#[derive(Default)]
pub(crate) struct Failures(Vec<(Fingerprint, VerifierId)>);

fn worst_status(results: &[VerifierResult]) -> Option<VerifyStatus> {
    results.iter().map(|result| result.evidence.status).max()
}

fn lock_name(checkout: &Path) -> String {
    format!("verify-{}", text::short_hash(checkout.as_os_str().as_encoded_bytes(), 16))
}

/// Whether a verification is running in a checkout now.
pub(crate) fn in_flight(project: &Project, checkout: &Path) -> bool {
    project.is_locked(&lock_name(checkout))
}

impl Subject<'_> {
    /// Runs the selected verifiers and those that the tasks' criteria name, and records the evidence.
    pub(crate) fn verify(&self, tasks: &[&TaskRecord], reuse: Reuse, progress: &dyn Fn(&str)) -> Result<Verification> {
        Verifying { subject: self, tasks, reuse, failures: &Failures::default(), progress }.run_all()
    }

    /// As [`Self::verify`], but what has failed in the batch is not run again.
    pub(crate) fn verify_in_batch(
        &self,
        task: &TaskRecord,
        failures: &mut Failures,
        progress: &dyn Fn(&str),
    ) -> Result<Verification> {
        let verification =
            Verifying { subject: self, tasks: &[task], reuse: Reuse::Passes, failures, progress }.run_all()?;
        failures.add(&verification);
        Ok(verification)
    }

    /// Runs the selected verifiers that have no pass, and records nothing.
    pub(crate) fn try_out(&self) -> Result<Vec<Evidence>> {
        let _turn = self.take_turn(&|_| {})?;
        let mut results = Vec::new();
        for verifier in &self.selected {
            results.push(match self.evidence(verifier)? {
                Some(found) if found.status == VerifyStatus::Pass => found,
                _ => run::run(verifier, &Place::in_checkout(&self.checkout).logged_by(self.project))?.evidence,
            });
        }
        Ok(results)
    }

    /// A verification of this subject, as it stands with the declarations that have been made since.
    pub(crate) fn weigh_again(&self, mut verification: Verification) -> Result<Verification> {
        for result in verification.results.iter_mut().filter(|result| !result.undeclared.is_empty()) {
            if let Some(verifier) = self.project.config.verifier(&result.evidence.verifier_id) {
                *result = self.as_declared(verifier, result.evidence.clone(), result.reused)?;
            }
        }
        verification.status = worst_status(&verification.results).unwrap_or(verification.status);
        Ok(verification)
    }

    /// A result whose breaches are all declared is shown as a pass. The record keeps the failure, for when they lapse.
    fn as_declared(&self, verifier: &Verifier, mut evidence: Evidence, reused: bool) -> Result<VerifierResult> {
        let undeclared = self.undeclared(verifier, &evidence)?;
        if undeclared.is_empty() && !evidence.breaches.is_empty() {
            evidence.status = VerifyStatus::Pass;
            evidence.summary = "all that fails is declared".into();
            evidence.output.clear();
        }
        Ok(VerifierResult { evidence, reused, undeclared })
    }

    /// Only trusted commands run, and one at a time in a checkout.
    fn take_turn(&self, progress: &dyn Fn(&str)) -> Result<Lock> {
        if !self.project.is_for_one_check() {
            trust::require(&self.project.repo, &self.project.config, Code::TrustRequired)?;
        }
        self.project.lock(&lock_name(&self.checkout), || progress("Waiting for another verification in this checkout."))
    }
}

impl Failures {
    fn add(&mut self, verification: &Verification) {
        for VerifierResult { evidence, .. } in &verification.results {
            if evidence.status != VerifyStatus::Pass {
                self.0.push((verification.fingerprint.clone(), evidence.verifier_id.clone()));
            }
        }
    }

    fn has(&self, content: &Fingerprint, verifier: &VerifierId) -> bool {
        self.0.iter().any(|(failed_on, failed)| failed_on == content && failed == verifier)
    }
}

/// A verification under way.
struct Verifying<'a> {
    subject: &'a Subject<'a>,
    tasks: &'a [&'a TaskRecord],
    reuse: Reuse,
    failures: &'a Failures,
    progress: &'a dyn Fn(&str),
}

impl Verifying<'_> {
    fn run_all(&self) -> Result<Verification> {
        let fingerprint = self.subject.content.clone();
        if self.subject.project.config.verification.commands.is_empty() {
            let reason = Some(format!("No verifier is configured. {ADD_VERIFIER}"));
            return Ok(Verification { status: VerifyStatus::Unknown, fingerprint, results: Vec::new(), reason });
        }
        let _turn = self.subject.take_turn(self.progress)?;
        let results = self.results()?;
        upkeep::prune_if_due(self.subject.project)?;
        let status = worst_status(&results).unwrap_or(VerifyStatus::Pass);
        Ok(Verification { status, fingerprint, results, reason: None })
    }

    fn results(&self) -> Result<Vec<VerifierResult>> {
        let Subject { project, checkout, content, .. } = self.subject;
        let mut results = Vec::new();
        for verifier in project.config.verification.commands.iter().filter(|verifier| self.is_needed(verifier)) {
            let result = if let Some(reused) = self.reusable(self.subject.evidence(verifier)?) {
                reused
            } else {
                let evidence = self.run_as_carried(verifier)?;
                let now = project.fingerprint(checkout)?;
                if now != *content {
                    results.push(self.record_disturbed(verifier, evidence, &now)?);
                    break;
                }
                self.record(&verifier.definition(), self.with_inherited_failure(verifier, evidence)?)?
            };
            let has_passed = result.evidence.status == VerifyStatus::Pass;
            let with_base_checks =
                if has_passed { self.result_with_base_checks(verifier, &result.evidence)? } else { None };
            results.push(result);
            results.extend(with_base_checks);
            if has_passed && self.criteria_of(verifier).any(|criterion| criterion.must_fail_on_base) {
                results.push(self.result_on_base(verifier)?);
            }
        }
        Ok(results)
    }

    fn is_needed(&self, verifier: &Verifier) -> bool {
        self.subject.selected.contains(&verifier) || self.criteria_of(verifier).next().is_some()
    }

    /// The criteria that a verifier speaks for.
    fn criteria_of(&self, verifier: &Verifier) -> impl Iterator<Item = &Criterion> {
        let criteria = self.tasks.iter().flat_map(|record| &record.task.criteria);
        criteria.filter(move |criterion| self.subject.verifiers_of(criterion).contains(&verifier))
    }

    fn reusable(&self, earlier: Option<Evidence>) -> Option<VerifierResult> {
        let evidence = earlier.filter(|_| self.reuse == Reuse::Passes)?;
        let stands =
            evidence.status == VerifyStatus::Pass || self.failures.has(&self.subject.content, &evidence.verifier_id);
        stands.then_some(VerifierResult { evidence, reused: true, undeclared: Vec::new() })
    }

    /// `None` where there is nothing to say: the checks are the base's, and as many tests ran.
    fn result_with_base_checks(&self, verifier: &Verifier, own: &Evidence) -> Result<Option<VerifierResult>> {
        let subject = self.subject;
        if subject.content == subject.base_tree()? {
            return Ok(None);
        }
        let earlier = subject.evidence_with_base_checks(verifier)?.filter(|_| self.reuse == Reuse::Passes);
        let earlier = earlier.map(|evidence| subject.as_declared(verifier, evidence, true)).transpose()?;
        let result =
            if let Some(reused) = earlier.filter(|earlier| self.reusable(Some(earlier.evidence.clone())).is_some()) {
                reused
            } else {
                let evidence = subject.run_base_checks(verifier, own, self.reuse, self.progress)?;
                let recorded = self.record(&subject.definition_with_base_checks(verifier)?, evidence)?;
                subject.as_declared(verifier, recorded.evidence, false)?
            };
        let is_plain_pass = result.evidence.status == VerifyStatus::Pass && result.evidence.breaches.is_empty();
        Ok((!is_plain_pass || !subject.changed_checks(verifier)?.files.is_empty()).then_some(result))
    }

    fn result_on_base(&self, verifier: &Verifier) -> Result<VerifierResult> {
        if let Some(reused) = self.reusable(self.subject.evidence_on_base(verifier)?) {
            return Ok(reused);
        }
        let evidence = self.subject.run_on_base(verifier, self.progress)?;
        self.record(&self.subject.definition_on_base(verifier), evidence)
    }

    /// Runs a verifier. A pass stands only if it does not rest on what git will not carry.
    fn run_as_carried(&self, verifier: &Verifier) -> Result<Evidence> {
        let Subject { project, checkout, content, .. } = self.subject;
        let Some(time) = WorkTime::of(project, checkout, self.tasks)? else {
            return self.run_on_current_build(verifier, None);
        };
        let repo = project::open_checkout(checkout)?;
        let work = Work { project, repo, content, changed: self.subject.paths_changed()?, time };
        // Before the run, since what that writes is its output.
        let uncarried = work.uncarried(verifier)?;
        let watch = LeftoverWatch::begin(&work);

        let evidence = self.run_on_current_build(verifier, Some(&work.time))?;
        if evidence.status != VerifyStatus::Pass {
            return Ok(evidence);
        }
        let confirmation = Confirmation {
            verifier,
            work: &work,
            base: &self.subject.base_tree()?,
            may_have_leftovers: watch.finds_sign_in(&uncarried.built)?,
            uncarried,
            progress: self.progress,
        };
        Ok(confirmation.objection(&evidence)?.unwrap_or(evidence))
    }

    /// Runs a verifier, and once more if its build tool may have missed an edit.
    fn run_on_current_build(&self, verifier: &Verifier, time: Option<&WorkTime>) -> Result<Evidence> {
        let Subject { project, checkout, .. } = self.subject;
        (self.progress)(&format!("Running {}: {}", verifier.id, verifier.command_line()));
        let place = Place::in_checkout(checkout).logged_by(project);
        // First with the times as they are, since make takes a generated file with a new time for up to date.
        let first = run::run(verifier, &place)?.evidence;
        if first.status != VerifyStatus::Pass {
            return Ok(first);
        }
        let mut redated = backdated::files(self.subject, time)?;
        redated.retain(|file| fs::touch(file));
        let Some(file) = redated.first() else { return Ok(first) };
        (self.progress)(&format!(
            "Running {} again: {} had an old time, which can hide an edit from a build. Such files are dated now.",
            verifier.id,
            text::quote(&fs::path::shown(file, checkout))
        ));
        Ok(run::run(verifier, &place)?.evidence)
    }

    fn with_inherited_failure(&self, verifier: &Verifier, mut evidence: Evidence) -> Result<Evidence> {
        if evidence.status != VerifyStatus::Fail {
            return Ok(evidence);
        }
        let on_base = self.subject.project.store()?.evidence(&self.subject.base_tree()?, &verifier.definition())?;
        if on_base.is_some_and(|base| base.status == VerifyStatus::Fail) {
            evidence.summary +=
                "; it failed on the base too, and a person can waive an inherited failure with `agent-ops task waive`";
        }
        Ok(evidence)
    }

    /// A result says nothing about content that changed under it.
    fn record_disturbed(&self, verifier: &Verifier, run: Evidence, now: &Fingerprint) -> Result<VerifierResult> {
        let Subject { project, checkout, content, .. } = self.subject;
        let paths = project.changed_paths(content, now)?;
        let names: Vec<_> = paths.iter().take(5).map(|path| path.to_string_lossy()).collect();
        let names = if names.is_empty() { "a nested repository".into() } else { names.join(", ") };
        let summary = format!(
            "{}; the checkout changed during the run ({names}). Commit those files, or add them to .gitignore and, if \
             they are tracked, run `git rm -r --cached` on them. Then verify again",
            run.summary
        );
        let evidence = Evidence { status: VerifyStatus::Unknown, summary, test_count: None, ..run };

        // So that whoever asks about the new content learns why it has no result.
        let store = project.store()?;
        let definition = verifier.definition();
        if store.evidence(now, &definition)?.is_none() {
            store.record_evidence(now, &definition, checkout, &evidence)?;
        }
        self.record(&definition, evidence)
    }

    fn record(&self, definition: &str, mut evidence: Evidence) -> Result<VerifierResult> {
        let Subject { project, checkout, content, .. } = self.subject;
        if let Some(earlier) = project.store()?.evidence(content, definition)?.filter(|_| !evidence.on_base) {
            // A run that exited with 0 failed for a reason of ours, such as an ignored file that has since gone.
            let has_failed = earlier.status == VerifyStatus::Fail
                && (earlier.exit_code != Some(0) || !earlier.failing_tests.is_empty());
            // A runner that was missing, or could not load its tests, says nothing about them.
            let ran_no_test = earlier.failing_tests.is_empty() && earlier.tests_run.unwrap_or(0) == 0;
            // A shell gives 128 and the signal's number for a program that was killed.
            let has_crashed = earlier.exit_code.is_none_or(|code| code > 128);
            let was_cut_short = ran_no_test && !has_crashed && evidence.tests_run > Some(0);
            evidence.flaky = earlier.flaky || (has_failed && !was_cut_short && evidence.status == VerifyStatus::Pass);
        }
        debug!(
            "proof: {} is {:?} on content {content:.12}: {}",
            evidence.verifier_id, evidence.status, evidence.summary
        );
        project.store()?.record_evidence(content, definition, checkout, &evidence)?;
        Ok(VerifierResult { evidence, reused: false, undeclared: Vec::new() })
    }
}
