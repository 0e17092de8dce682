//! What is to be verified: a checkout's content, the verifiers that its change calls for, and their evidence so far.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use once_cell::unsync::OnceCell;

use super::checks::{self, ChangedChecks, ChangedFiles};
use crate::config::{Config, Verifier};
use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Criterion, Declaration, Evidence, Fingerprint, TaskRecord, VerifierId};
use crate::project::Project;
use crate::text::{self, wildcard};

/// A checkout's content now, and the verifiers that its change calls for.
pub(crate) struct Subject<'a> {
    pub(super) project: &'a Project,
    pub checkout: PathBuf,
    /// The commit that the change is measured from.
    base: Option<CommitId>,
    base_tree: OnceCell<Fingerprint>,
    pub content: Fingerprint,
    /// What the changed paths select, in the config's order.
    pub selected: Vec<&'a Verifier>,
    /// Those that were handed in. Otherwise the store has the checkout's.
    pub(super) given_declarations: Option<Vec<Declaration>>,
    changed_files: OnceCell<ChangedFiles>,
    changed_checks: RefCell<HashMap<VerifierId, Rc<ChangedChecks>>>,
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
            given_declarations: None,
            changed_files: OnceCell::new(),
            changed_checks: RefCell::default(),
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

    pub(super) fn definition_on_base(&self, verifier: &Verifier) -> String {
        format!("{} on {}", verifier.definition(), self.base.as_deref().unwrap_or_default())
    }

    /// How this content's code did under the base's checks.
    pub(crate) fn evidence_with_base_checks(&self, verifier: &Verifier) -> Result<Option<Evidence>> {
        self.project.store()?.evidence(&self.content, &self.definition_with_base_checks(verifier)?)
    }

    pub(super) fn definition_with_base_checks(&self, verifier: &Verifier) -> Result<String> {
        let globs = text::short_hash(self.project.config.verification.checks.join("\n"), 12);
        Ok(format!("{} with the checks {globs} of {}", verifier.definition(), self.base_tree()?))
    }

    pub(super) fn changed_files(&self) -> Result<&ChangedFiles> {
        self.changed_files.get_or_try_init(|| {
            let base = self.base_tree()?;
            let is_wanted = |path: &Path| checks::may_hold_checks(path, &self.project.config.verification.checks);
            let all = self.project.snapshots_of(&self.checkout, |it| it.versions(&base, &self.content, &is_wanted))?;
            Ok(ChangedFiles::new(&self.checkout, base, all))
        })
    }

    pub(super) fn changed_checks(&self, verifier: &Verifier) -> Result<Rc<ChangedChecks>> {
        let files = self.changed_files()?;
        let globs = &self.project.config.verification.checks;
        let mut known = self.changed_checks.borrow_mut();
        let checks = known.entry(verifier.id.clone());
        Ok(Rc::clone(checks.or_insert_with(|| Rc::new(ChangedChecks::of(verifier, files, globs)))))
    }

    /// Whether any file of the base is named like a test, or holds tests that the change edits.
    pub(super) fn base_has_tests(&self, checks: &ChangedChecks) -> Result<bool> {
        let files = self.paths_of_base()?;
        Ok(checks.files.iter().any(|check| !check.is_added) || files.iter().any(|file| checks::is_test_path(file)))
    }

    /// The verifiers that speak for a criterion: those that it names, or else the selected ones.
    pub(crate) fn verifiers_of(&self, criterion: &Criterion) -> Vec<&'a Verifier> {
        if criterion.verifier_ids.is_empty() {
            return self.selected.clone();
        }
        criterion.verifier_ids.iter().filter_map(|id| self.project.config.verifier(id)).collect()
    }

    pub(super) fn paths_of_base(&self) -> Result<Vec<PathBuf>> {
        Git::at(&self.checkout).paths(&["ls-tree", "-r", "-z", "--name-only", &self.base_tree()?.tree()])
    }

    /// The paths that differ from the base.
    pub(super) fn paths_changed(&self) -> Result<Vec<PathBuf>> {
        self.project.changed_paths(&self.base_tree()?, &self.content)
    }
}

/// Mapped paths select their verifiers. Any other path, or no change at all, selects every required one.
fn select<'a>(config: &'a Config, changed: &[PathBuf]) -> Vec<&'a Verifier> {
    let mut mapped_ids = Vec::new();
    let mut needs_required = changed.is_empty();
    for path in changed {
        let mappings: Vec<_> = config.path_mappings.iter().filter(|mapping| covers(&mapping.path, path)).collect();
        needs_required |= mappings.is_empty();
        mapped_ids.extend(mappings.iter().flat_map(|mapping| &mapping.verifier_ids));
    }
    let all = &config.verification.commands;
    // With none marked as required, an unmapped change would be proven by nothing.
    let all_are_required = !all.iter().any(|verifier| verifier.required);
    let mut selected: Vec<_> = all.iter().collect();
    selected.retain(|verifier| {
        mapped_ids.contains(&&verifier.id) || (needs_required && (verifier.required || all_are_required))
    });
    selected
}

fn covers(pattern: &str, path: &Path) -> bool {
    pattern == "." || wildcard::covers(pattern.trim_start_matches("./"), &path.to_string_lossy())
}
