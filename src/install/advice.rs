//! What the user should know about a plan, and what only they can do afterwards.

use std::path::Path;

use super::discover::{Discovery, lacks_node_packages, node_installs};
use super::plan::InstallPlan;
use super::site::Site;
use super::writable_root;
use crate::config::{Config, SetupCommand};
use crate::error::Result;
use crate::git::Git;
use crate::harness::Harness;
use crate::harness::hooks::hooks;
use crate::{env, text, trust};

pub(super) fn add(
    plan: &mut InstallPlan,
    site: &Site,
    harnesses: &[&'static Harness],
    config: &Config,
    discovery: &Discovery,
) -> Result<()> {
    let hooked: Vec<_> = harnesses.iter().copied().filter(|harness| !hooks(harness, config).is_empty()).collect();
    plan.notes.extend(consequences(harnesses, config));
    plan.notes.extend(hooked.iter().filter_map(|harness| site.linked_worktree_warning(harness)));
    plan.notes.extend(discovery_notes(site, config, discovery));

    let lacks_packages = site.checkout().is_some_and(lacks_node_packages);
    if lacks_packages && !plan.checks_to_try.is_empty() {
        plan.trial_setup = node_installs(&config.worktree.setup);
        plan.notes.push(missing_packages_note(&plan.trial_setup));
    }

    let mut steps = Vec::new();
    if lacks_packages && !config.verification.commands.is_empty() {
        steps.push("Install the packages of package.json: the verifiers may need them.".to_owned());
    }
    if env::find_program("agent-ops").is_none() {
        steps.push("Put agent-ops on PATH. Until then the hooks do nothing.".to_owned());
    }
    for harness in hooked {
        steps.extend(hook_steps(plan, site, harness)?);
    }
    if let Some(checkout) = site.checkout() {
        steps.extend(verifier_steps(checkout, config));
        steps.extend(commit_step(plan, checkout, config)?);
    }
    steps.extend(sandbox_steps(site, harnesses, config)?);
    plan.next_steps = steps;
    Ok(())
}

fn missing_packages_note(trial_setup: &[SetupCommand]) -> String {
    let consequence = if trial_setup.is_empty() {
        "a check that needs them will be left out. To keep it, answer no, install them, and run this again."
    } else {
        "the worktree setup first installs them in the copy where the checks are tried."
    };
    format!("The packages of package.json are not installed, so {consequence}")
}

/// What the user agrees to by applying the plan.
fn consequences(harnesses: &[&'static Harness], config: &Config) -> Vec<String> {
    let mut notes = Vec::new();
    if config.teaches() && harnesses.iter().any(|harness| harness.pre_authorises()) {
        notes.push(
            "Agents may run the pre-authorised commands without asking. \
             Some of them run this project's tests and git hooks outside the sandbox."
                .into(),
        );
    }
    if !config.reviewers().is_empty() {
        notes.push(
            "Each task needs a review: two sessions of the reviewers, which read the project and spend tokens.".into(),
        );
    }
    notes
}

fn discovery_notes(site: &Site, config: &Config, discovery: &Discovery) -> Vec<String> {
    let mut notes = discovery.verifier_doubts.clone();
    if discovery.tests.is_empty() && !discovery.checks.is_empty() {
        notes
            .push("No tests were found, so the checks alone would prove a task. Add a verifier for your tests.".into());
    }
    if config.isolates() {
        notes.extend_from_slice(&discovery.worktree_warnings);
        notes.extend(worktree_root_note(site, config, discovery));
    }
    notes
}

fn worktree_root_note(site: &Site, config: &Config, discovery: &Discovery) -> Option<String> {
    let outside = discovery.outside_root(&config.worktree.setup)?;
    let reason = &outside.reason;
    if let Some(root) = writable_root::outside_root(site, config) {
        return Some(format!("Worktrees go in {}, outside the repository, since {reason}.", root.display()));
    }
    let obstacle = outside.obstacle.filter(|_| config.worktree.root.is_none())?;
    Some(format!("Worktrees belong outside the repository, since {reason}. But {obstacle}."))
}

/// What it takes for a harness to run our hooks.
fn hook_steps(plan: &InstallPlan, site: &Site, harness: &'static Harness) -> Result<Vec<String>> {
    let mut steps = Vec::new();
    for off in harness.switched_off(site.checkout())? {
        steps.push(format!("Remove `{}` from {}: it switches our hooks off.", off.setting, off.file.display()));
    }
    let hook_file = &site.files(harness)?[0].path;
    if plan.touches(hook_file) || !harness.trusts(site.checkout(), hook_file)? {
        steps.extend(harness.trust.as_ref().map(|trust| trust.fix.clone()));
    }
    Ok(steps)
}

fn verifier_steps(checkout: &Path, config: &Config) -> Vec<String> {
    let verifiers = &config.verification.commands;
    let mut steps = Vec::new();
    if config.teaches() && verifiers.is_empty() {
        steps.push(
            "Add a verifier under `verification.commands` in .agent-ops/config.json, such as \
             {\"id\": \"test\", \"command\": \"make\", \"args\": [\"test\"]}, then run `agent-ops trust grant`."
                .into(),
        );
    }
    for program in trust::missing_programs(config) {
        steps.push(format!("Install `{program}`: the config runs it."));
    }
    let uses_python = verifiers.iter().any(|verifier| verifier.command == "python3");
    if uses_python && checkout.join(".venv").is_dir() && env::var("VIRTUAL_ENV").is_none() {
        steps.push(
            "Activate .venv before you start an agent or verify: the tests run with the `python3` on PATH.".into(),
        );
    }
    steps
}

fn commit_step(plan: &InstallPlan, checkout: &Path, config: &Config) -> Result<Option<String>> {
    if config.isolates() && Git::at(checkout).commit("HEAD")?.is_none() {
        return Ok(Some("Make a first commit: worktrees start from one.".into()));
    }
    let step = "Commit the shared files. Teammates run `agent-ops init` once, for their own trust and permissions.";
    Ok(plan.touches(&checkout.join(env::FOLDER)).then(|| step.into()))
}

/// For each harness that we could not tell of a worktree folder outside the repository.
fn sandbox_steps(site: &Site, harnesses: &[&'static Harness], config: &Config) -> Result<Vec<String>> {
    let Some(root) = writable_root::outside_root(site, config) else { return Ok(Vec::new()) };
    let root = text::quote_path(&root);
    let mut steps = Vec::new();
    for harness in harnesses {
        let name = &harness.name;
        if writable_root::reads_file(harness) {
            if !writable_root::file_can_take_block(&site.root)? {
                steps.push(format!(
                    "Start {name} with `--add-dir {root}`, or add that folder to its \
                     `sandbox_workspace_write.writable_roots`: the worktrees are there."
                ));
            }
        } else if !harness.pre_authorises() {
            steps.push(format!("Let {name} work in {root}: the worktrees are there."));
        }
    }
    Ok(steps)
}
