//! Runs verifiers, and says what their evidence proves about the current content.

mod clean_copy;
mod counts;
mod environment;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod isolation;
mod junit;
mod make;
pub(crate) mod neighbours;
mod red;
mod reports;
mod run;
mod summary;
mod test_files;
mod uncarried;
mod weakened;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use once_cell::unsync::OnceCell;
use serde::Serialize;

pub(crate) use self::run::{SLOT_VARIABLE, set_up};
pub(crate) use self::test_files::{has_test_target, is_test_file};
use self::uncarried::Scope;
pub(crate) use self::weakened::Weakening;
use crate::advice::ADD_VERIFIER;
use crate::config::{Config, Verifier};
use crate::error::{Code, Result};
use crate::fs::path;
use crate::git::{Git, worktree_record};
use crate::model::{CommitId, Criterion, Evidence, Fingerprint, TaskRecord, VerifierId, VerifyStatus};
use crate::project::{self, Project};
use crate::snapshot::Snapshots;
use crate::text::{self, wildcard};
use crate::{trust, upkeep};

/// A checkout's content now, and the verifiers that its change calls for.
pub(crate) struct Subject<'a> {
    project: &'a Project,
    pub checkout: PathBuf,
    /// The commit that the change is measured from.
    base: Option<CommitId>,
    base_tree: OnceCell<Fingerprint>,
    pub content: Fingerprint,
    /// What the changed paths select, in the config's order.
    pub selected: Vec<&'a Verifier>,
}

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
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reuse {
    Passes,
    Nothing,
}

/// The runs that failed in one batch, by content and verifier. Anywhere else, a failure is run again.
#[derive(Default)]
pub(crate) struct Failures(Vec<(Fingerprint, VerifierId)>);

fn lock_name(checkout: &Path) -> String {
    format!("verify-{}", text::short_hash(checkout.as_os_str().as_encoded_bytes(), 16))
}

/// Whether a verification is running in a checkout now.
pub(crate) fn in_flight(project: &Project, checkout: &Path) -> bool {
    project.is_locked(&lock_name(checkout))
}

impl<'a> Subject<'a> {
    /// `base` is the commit that the change is measured from.
    pub(crate) fn measure(project: &'a Project, checkout: &Path, base: Option<&CommitId>) -> Result<Self> {
        Self::of(project, checkout, project.fingerprint(checkout)?, base)
    }

    /// A task's change, as its checkout is now.
    pub(crate) fn of_task(project: &'a Project, record: &TaskRecord) -> Result<Self> {
        Self::measure(project, &record.checkout, record.base.as_ref())
    }

    /// As [`Self::measure`], for content whose fingerprint was just taken.
    pub(crate) fn of(
        project: &'a Project,
        checkout: &Path,
        content: Fingerprint,
        base: Option<&CommitId>,
    ) -> Result<Self> {
        let config = &project.config;
        let changed = if config.path_mappings.is_empty() {
            Vec::new()
        } else {
            project.changed_paths(&Git::at(checkout).tree_of(base)?, &content)?
        };
        Ok(Self {
            project,
            checkout: checkout.to_owned(),
            base: base.cloned(),
            base_tree: OnceCell::new(),
            content,
            selected: select(config, &changed),
        })
    }

    pub(crate) fn base(&self) -> Option<&CommitId> {
        self.base.as_ref()
    }

    pub(crate) fn base_tree(&self) -> Result<Fingerprint> {
        self.base_tree.get_or_try_init(|| Git::at(&self.checkout).tree_of(self.base.as_ref())).cloned()
    }

    pub(crate) fn evidence(&self, verifier: &Verifier) -> Result<Option<Evidence>> {
        self.project.store()?.evidence(&self.content, &verifier.definition())
    }

    /// Whether the verifier failed on the base, with this content's test files.
    pub(crate) fn evidence_on_base(&self, verifier: &Verifier) -> Result<Option<Evidence>> {
        self.project.store()?.evidence(&self.content, &self.definition_on_base(verifier))
    }

    fn definition_on_base(&self, verifier: &Verifier) -> String {
        format!("{} on {}", verifier.definition(), self.base.as_deref().unwrap_or_default())
    }

    /// The verifiers that speak for a criterion: those that it names, or else the selected ones.
    pub(crate) fn verifiers_of(&self, criterion: &Criterion) -> Vec<&'a Verifier> {
        let named = criterion.verifier_ids.iter().filter_map(|id| self.project.config.verifier(id));
        if criterion.verifier_ids.is_empty() { self.selected.clone() } else { named.collect() }
    }

    /// Runs the selected verifiers and those that the tasks' criteria name, and records the evidence.
    pub(crate) fn verify(&self, tasks: &[&TaskRecord], reuse: Reuse, progress: &dyn Fn(&str)) -> Result<Verification> {
        self.verify_knowing(tasks, reuse, &Failures::default(), progress)
    }

    /// As [`Self::verify`], but what has failed in the batch is not run again.
    pub(crate) fn verify_in_batch(
        &self,
        task: &TaskRecord,
        failures: &mut Failures,
        progress: &dyn Fn(&str),
    ) -> Result<Verification> {
        let report = self.verify_knowing(&[task], Reuse::Passes, failures, progress)?;
        let failed = report.results.iter().filter(|result| result.evidence.status != VerifyStatus::Pass);
        failures.0.extend(failed.map(|result| (self.content.clone(), result.evidence.verifier_id.clone())));
        Ok(report)
    }

    fn verify_knowing(
        &self,
        tasks: &[&TaskRecord],
        reuse: Reuse,
        failures: &Failures,
        progress: &dyn Fn(&str),
    ) -> Result<Verification> {
        let Self { project, checkout, content, .. } = self;
        let report =
            |status, results, reason| Ok(Verification { status, fingerprint: content.clone(), results, reason });
        let all = &project.config.verification.commands;
        if all.is_empty() {
            return report(
                VerifyStatus::Unknown,
                Vec::new(),
                Some(format!("No verifier is configured. {ADD_VERIFIER}")),
            );
        }
        trust::require(&project.repo, &project.config, Code::TrustRequired)?;
        let _turn =
            project.lock(&lock_name(checkout), || progress("Waiting for another verification in this checkout."))?;

        let criteria: Vec<_> = tasks.iter().flat_map(|record| &record.task.criteria).collect();
        let speaks = |verifier: &Verifier, for_red: bool| {
            criteria
                .iter()
                .any(|each| (each.must_fail_on_base || !for_red) && self.verifiers_of(each).contains(&verifier))
        };
        let has_failed = |found: &Evidence| failures.0.iter().any(|(on, id)| on == content && *id == found.verifier_id);
        let reusable = |found: Option<Evidence>| {
            found
                .filter(|found| reuse == Reuse::Passes && (found.status == VerifyStatus::Pass || has_failed(found)))
                .map(|evidence| VerifierResult { evidence, reused: true })
        };
        let mut results = Vec::new();
        for verifier in all.iter().filter(|verifier| self.selected.contains(verifier) || speaks(verifier, false)) {
            let (result, disturbed) = match reusable(self.evidence(verifier)?) {
                Some(result) => (result, false),
                None => self.run_here(verifier, tasks, progress)?,
            };
            let needs_red = result.evidence.status == VerifyStatus::Pass && speaks(verifier, true);
            results.push(result);
            if disturbed {
                break;
            }
            if needs_red {
                results.push(
                    reusable(self.evidence_on_base(verifier)?)
                        .map_or_else(|| self.record_on_base(verifier, progress), Ok)?,
                );
            }
        }
        upkeep::prune_if_due(project)?;
        report(results.iter().map(|result| result.evidence.status).max().unwrap_or(VerifyStatus::Pass), results, None)
    }

    /// Runs the selected verifiers that have no pass, and records nothing.
    pub(crate) fn try_out(&self) -> Result<Vec<Evidence>> {
        trust::require(&self.project.repo, &self.project.config, Code::TrustRequired)?;
        let _turn = self.project.lock(&lock_name(&self.checkout), || {})?;
        let result = |verifier: &&Verifier| {
            self.evidence(verifier)?
                .filter(|found| found.status == VerifyStatus::Pass)
                .map_or_else(|| run::run(verifier, &self.checkout), Ok)
        };
        self.selected.iter().map(result).collect()
    }

    /// Also says whether the content changed under the run.
    fn run_here(
        &self,
        verifier: &Verifier,
        tasks: &[&TaskRecord],
        progress: &dyn Fn(&str),
    ) -> Result<(VerifierResult, bool)> {
        let (store, definition) = (self.project.store()?, verifier.definition());
        progress(&format!("Running {}: {}", verifier.id, verifier.command_line()));
        let mut evidence = self.run_as_carried(verifier, tasks, progress)?;
        let disturbed = self.disturbance()?;
        if let Some((now, reason)) = &disturbed {
            evidence = Evidence {
                status: VerifyStatus::Unknown,
                summary: format!("{}; {reason}", evidence.summary),
                test_count: None,
                ..evidence
            };
            // So that whoever asks about the new content learns why it has no result.
            if store.evidence(now, &definition)?.is_none() {
                store.record_evidence(now, &definition, &self.checkout, &evidence)?;
            }
        } else if evidence.status == VerifyStatus::Fail
            && store.evidence(&self.base_tree()?, &definition)?.is_some_and(|base| base.status == VerifyStatus::Fail)
        {
            evidence.summary +=
                "; it failed on the base too, and a person can waive an inherited failure with `agent-ops task waive`";
        }
        store.record_evidence(&self.content, &definition, &self.checkout, &evidence)?;
        Ok((VerifierResult { evidence, reused: false }, disturbed.is_some()))
    }

    /// Runs a verifier. A pass stands only if it does not rest on what git will not carry.
    fn run_as_carried(&self, verifier: &Verifier, tasks: &[&TaskRecord], progress: &dyn Fn(&str)) -> Result<Evidence> {
        let Some(began) = self.work_began(tasks)? else { return run::run(verifier, &self.checkout) };
        let repo = project::open_checkout(&self.checkout)?;
        let state = self.project.create_state_dir()?;
        let snapshots = Snapshots::new(&repo, &state);
        let changed = snapshots.changed(&self.base_tree()?, &self.content)?;
        let scope = Scope { repo: &repo, snapshots: &snapshots, content: &self.content, changed: &changed, began };
        // Before the run, since what that writes is its output.
        let mut uncarried = scope.uncarried()?;
        let report =
            verifier.evidence.path.as_ref().map(|report| path::normalise(&Path::new(&verifier.cwd).join(report)));
        uncarried.suspects.retain(|(_, name)| report.as_ref().is_none_or(|report| !name.starts_with(report)));

        let evidence = run::run(verifier, &self.checkout)?;
        if evidence.status != VerifyStatus::Pass {
            return Ok(evidence);
        }
        clean_copy::confirm(&scope, &uncarried, evidence, &|copy| {
            progress(&format!("Running {} in a copy, to see whether it needs what git will not carry.", verifier.id));
            run::run_for(verifier, copy, &self.checkout)
        })
    }

    /// `None` where no session and no task has begun any.
    fn work_began(&self, tasks: &[&TaskRecord]) -> Result<Option<SystemTime>> {
        if worktree_record::at(&self.checkout).is_some() {
            return Ok(Some(SystemTime::UNIX_EPOCH));
        }
        let store = self.project.store()?;
        if tasks.is_empty() {
            return store.work_began(None, &self.checkout);
        }
        let starts = tasks.iter().map(|record| store.work_began(Some(&record.task.id), &self.checkout));
        Ok(starts.collect::<Result<Vec<_>>>()?.into_iter().flatten().min())
    }

    fn record_on_base(&self, verifier: &Verifier, progress: &dyn Fn(&str)) -> Result<VerifierResult> {
        let evidence = self.run_on_base(verifier, progress)?;
        self.project.store()?.record_evidence(
            &self.content,
            &self.definition_on_base(verifier),
            &self.checkout,
            &evidence,
        )?;
        Ok(VerifierResult { evidence, reused: false })
    }

    /// A result says nothing about content that changed under it.
    fn disturbance(&self) -> Result<Option<(Fingerprint, String)>> {
        let now = self.project.fingerprint(&self.checkout)?;
        if now == self.content {
            return Ok(None);
        }
        let paths = self.project.changed_paths(&self.content, &now)?;
        let names: Vec<_> = paths.iter().take(5).map(|path| path.to_string_lossy()).collect();
        let names = if names.is_empty() { "a nested repository".into() } else { names.join(", ") };
        let advice = "Keep those files, or add them to .gitignore and, if they are tracked, run `git rm -r --cached` on them. Then verify again";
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
