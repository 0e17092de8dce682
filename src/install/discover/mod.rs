//! Proposes verifiers and worktree setup from a checkout's files. When unsure, it says so and picks nothing.
//!
//! It only reads: nothing of the repository's may run before a person has confirmed the plan. Each language and task
//! runner adds its `proposals`, and `selection` chooses among the checks by what their `script`s would run.

mod cargo;
mod command;
mod go;
mod jvm;
mod managers;
mod members;
mod node;
mod package_json;
mod proposals;
mod python;
mod ruby;
mod script;
mod selection;
mod setup;
mod targets;
mod top_folder;
mod worktree_root;

use std::path::Path;

use self::node::NodeProject;
use self::proposals::Proposals;
use self::top_folder::TopFolder;
use self::worktree_root::{OutsideReason, OutsideRoot};
use crate::config::{SetupCommand, Verifier};
use crate::fs;

#[derive(Default)]
pub(super) struct Discovery {
    pub tests: Vec<Verifier>,
    /// The lints, type checks and builds. Each must pass a trial before it goes into the config.
    pub checks: Vec<Verifier>,
    pub setup: Option<SetupCommand>,
    outside_root: Option<OutsideRoot>,
    /// Why a verifier that one might expect is not proposed.
    pub verifier_doubts: Vec<String>,
    pub worktree_warnings: Vec<String>,
}

pub(super) fn discover(checkout: &Path) -> Discovery {
    let top = TopFolder { path: checkout };
    let mut proposals = Proposals::default();
    let node = NodeProject::read(top, &mut proposals);
    let mut discovery = Discovery::default();
    discovery.add_verifiers(top, node.as_ref(), proposals);
    discovery.add_worktree_needs(top, node.as_ref());
    discovery
}

pub(super) fn lacks_node_packages(checkout: &Path) -> bool {
    let manifest = package_json::PackageJson::in_folder(TopFolder { path: checkout }, proposals::TOP);
    let has_modules = fs::items_of(&checkout.join("node_modules")).any(|item| !is_hidden_folder(&item));
    let is_installed = has_modules || checkout.join(".pnp.cjs").exists();
    manifest.is_some_and(|manifest| manifest.lists_a_dependency()) && !is_installed
}

/// Tools keep their caches in such folders of `node_modules`, also where no package is installed.
fn is_hidden_folder(path: &Path) -> bool {
    path.is_dir() && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The steps of a setup that run a package manager of Node's.
pub(super) fn node_installs(setup: &[SetupCommand]) -> Vec<SetupCommand> {
    setup.iter().filter(|step| managers::is_node_manager(&step.command)).cloned().collect()
}

pub(super) fn uses_lint_staged(checkout: &Path) -> bool {
    let mut files = checkout.read_dir().into_iter().flatten().flatten();
    TopFolder { path: checkout }.mentions(&["package.json"], "\"lint-staged\"")
        || files.any(|file| configures_lint_staged(&file.file_name().to_string_lossy()))
}

fn configures_lint_staged(name: &str) -> bool {
    name.starts_with(".lintstagedrc") || name.starts_with("lint-staged.config.")
}

impl Discovery {
    /// The root that worktrees need under the config's `setup`. A step that the user wrote may well install the packages.
    pub(super) fn outside_root(&self, setup: &[SetupCommand]) -> Option<&OutsideRoot> {
        let outside = self.outside_root.as_ref()?;
        let has_users_step = setup.iter().any(|step| Some(step) != self.setup.as_ref());
        let is_cured = has_users_step && matches!(outside.reason, OutsideReason::BorrowedPackages);
        (!is_cured).then_some(outside)
    }

    pub(super) fn verifiers(&self) -> Vec<&Verifier> {
        self.tests.iter().chain(&self.checks).collect()
    }

    /// For a config that keeps the verifiers that it has.
    pub(super) fn drop_verifiers(&mut self) {
        self.tests.clear();
        self.checks.clear();
        self.verifier_doubts.clear();
    }

    fn add_verifiers(&mut self, top: TopFolder<'_>, node: Option<&NodeProject>, mut proposals: Proposals) {
        let members = node.map(NodeProject::member_folders).unwrap_or_default();
        // Of two checks that do the same the earlier stays, and a target is how a project says to run it.
        targets::propose_checks(top, &mut proposals);
        cargo::propose(top, &mut proposals);
        if let Some(node) = node {
            node.propose(top, &mut proposals);
        }
        python::propose(top, &mut proposals);
        go::propose(top, &mut proposals);
        jvm::propose(top, &mut proposals);
        ruby::propose(top, &mut proposals);
        targets::propose_tests(top, &members, &mut proposals);

        self.checks = selection::choose_checks(top, &members, &mut proposals);
        self.tests = proposals.tests;
        self.verifier_doubts = proposals.doubts;
        proposals::number_repeated_ids(self.tests.iter_mut().chain(&mut self.checks));
    }

    fn add_worktree_needs(&mut self, top: TopFolder<'_>, node: Option<&NodeProject>) {
        self.setup = setup::propose(top, node, &mut self.worktree_warnings);
        let node_reason = node.and_then(|node| setup::outside_reason(top, node, self.setup.as_ref()));
        self.outside_root = worktree_root::needed(top, node_reason);
        if top.has(".env") && !top.has(".worktreeinclude") {
            self.worktree_warnings.push(
                "There is a .env and no .worktreeinclude, so worktrees will lack it. Name it in a .worktreeinclude file."
                    .into(),
            );
        }
    }
}
