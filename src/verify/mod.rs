//! Runs verifiers, and says what their evidence proves about the current content.

mod counts;
mod run;

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::config::{Config, Verifier};
use crate::error::{Code, Result};
use crate::git::{Fingerprint, Git};
use crate::project::Project;
use crate::store::{Evidence, Outcome, TaskRecord};
use crate::text::{self, wildcard};
use crate::trust;

/// A checkout's content now, and the verifiers that its change calls for.
pub struct Subject<'a> {
    project: &'a Project,
    checkout: PathBuf,
    pub content: Fingerprint,
    /// What the changed paths select, in the config's order.
    pub selected: Vec<&'a Verifier>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub status: Outcome,
    pub fingerprint: Fingerprint,
    pub results: Vec<VerifierResult>,
    /// Why the status is `UNKNOWN`, where no single result says.
    pub reason: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct VerifierResult {
    #[serde(flatten)]
    pub evidence: Evidence,
    /// Taken from an earlier pass on the same content.
    pub reused: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    Passes,
    Nothing,
}

pub const HOW_TO_ADD: &str =
    "A person adds one under `verification.commands` in .agent-ops/config.json and runs `agent-ops trust grant`.";

impl<'a> Subject<'a> {
    /// `base` is the commit that the change is measured from.
    pub fn measure(project: &'a Project, checkout: &Path, base: Option<&str>) -> Result<Self> {
        Self::of(project, checkout, project.fingerprint(checkout)?, base)
    }

    /// As [`Self::measure`], for content whose fingerprint was just taken.
    pub fn of(project: &'a Project, checkout: &Path, content: Fingerprint, base: Option<&str>) -> Result<Self> {
        let config = &project.config;
        let changed = if config.path_mappings.is_empty() {
            Vec::new()
        } else {
            project.changed_paths(&Git::at(checkout).tree_of(base)?, &content)?
        };
        Ok(Self { project, checkout: checkout.to_owned(), content, selected: select(config, &changed) })
    }

    pub fn evidence(&self, verifier: &Verifier) -> Result<Option<Evidence>> {
        self.project.store()?.evidence(&self.content, verifier)
    }

    /// Runs the selected verifiers and those that the tasks' criteria name.
    pub fn verify(&self, tasks: &[&TaskRecord], reuse: Reuse, progress: &dyn Fn(&str)) -> Result<Report> {
        let Self { project, checkout, content, .. } = self;
        let report = |status, results, reason| Ok(Report { status, fingerprint: content.clone(), results, reason });
        if project.config.verification.commands.is_empty() {
            return report(Outcome::Unknown, Vec::new(), Some(format!("No verifier is configured. {HOW_TO_ADD}")));
        }
        trust::require(&project.repo, &project.config, Code::TrustRequired)?;
        let lock = format!("verify-{}", text::short_hash(checkout.as_os_str().as_encoded_bytes(), 16));
        let _turn = project.lock(&lock, || progress("Waiting for another verification in this checkout."))?;

        let named = |verifier: &Verifier| {
            tasks.iter().flat_map(|record| &record.task.criteria).any(|each| each.verifier_ids.contains(&verifier.id))
        };
        let mut results = Vec::new();
        for verifier in project
            .config
            .verification
            .commands
            .iter()
            .filter(|verifier| self.selected.contains(verifier) || named(verifier))
        {
            if let Some(evidence) =
                self.evidence(verifier)?.filter(|found| reuse == Reuse::Passes && found.status == Outcome::Pass)
            {
                results.push(VerifierResult { evidence, reused: true });
                continue;
            }
            progress(&format!("Running {}: {}", verifier.id, verifier.command_line()));
            let mut evidence = run::run(verifier, checkout)?;
            let disturbed = self.disturbance()?;
            if let Some((_, reason)) = &disturbed {
                evidence.status = evidence.status.max(Outcome::Unknown);
                evidence.summary = format!("{}; {reason}", evidence.summary);
            }
            project.store()?.record_evidence(content, verifier, &evidence)?;
            if let Some((now, _)) = &disturbed
                && project.store()?.evidence(now, verifier)?.is_none()
            {
                // So that whoever asks about the new content learns why it has no result.
                project.store()?.record_evidence(
                    now,
                    verifier,
                    &Evidence { status: Outcome::Unknown, ..evidence.clone() },
                )?;
            }
            results.push(VerifierResult { evidence, reused: false });
            if disturbed.is_some() {
                break;
            }
        }
        report(results.iter().map(|result| result.evidence.status).max().unwrap_or(Outcome::Pass), results, None)
    }

    /// A result says nothing about content that changed under it.
    fn disturbance(&self) -> Result<Option<(Fingerprint, String)>> {
        let now = self.project.fingerprint(&self.checkout)?;
        if now == self.content {
            return Ok(None);
        }
        let paths = self.project.changed_paths(&self.content, &now)?;
        let names: Vec<_> = paths.iter().take(10).map(|path| path.to_string_lossy()).collect();
        let names = if names.is_empty() { "a nested repository".into() } else { names.join(", ") };
        let advice = "Have git ignore generated files, or keep them, and verify again";
        Ok(Some((now, format!("the checkout changed during the run ({names}). {advice}"))))
    }
}

/// Mapped paths select their verifiers. Any other path, or no change at all, selects every required one.
fn select<'a>(config: &'a Config, changed: &[PathBuf]) -> Vec<&'a Verifier> {
    let (mut ids, mut unmapped) = (Vec::new(), changed.is_empty());
    for path in changed {
        let path = path.to_string_lossy();
        let covers = |prefix: &str| prefix == "." || wildcard::covers(prefix.trim_start_matches("./"), &path);
        let mut mappings = config.path_mappings.iter().filter(|mapping| covers(&mapping.path)).peekable();
        unmapped |= mappings.peek().is_none();
        ids.extend(mappings.flat_map(|mapping| &mapping.verifier_ids));
    }
    let all = &config.verification.commands;
    // With none marked as required, an unmapped change would be proven by nothing.
    let required = |verifier: &Verifier| verifier.required || all.iter().all(|other| !other.required);
    all.iter().filter(|verifier| ids.contains(&&verifier.id) || (unmapped && required(verifier))).collect()
}
