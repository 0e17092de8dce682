//! What the user should know about a plan, and what only they can do afterwards.

use super::discover::Found;
use super::render::writable_root;
use super::{Plan, Site, hooks};
use crate::config::Config;
use crate::env;
use crate::error::Result;
use crate::git::Git;
use crate::harness::Harness;
use crate::trust;

pub(super) fn add(
    plan: &mut Plan,
    site: &Site,
    harnesses: &[&'static Harness],
    config: &Config,
    found: &Found,
) -> Result<()> {
    let hooked: Vec<_> = harnesses.iter().copied().filter(|harness| !hooks(harness, config).is_empty()).collect();
    if config.teaches() && harnesses.iter().any(|harness| harness.pre_authorises()) {
        plan.notes.push(
            "Agents may run the pre-authorised commands without asking. Some of them run this project's tests and git hooks outside the sandbox.".into(),
        );
    }
    if !config.reviewers().is_empty() {
        plan.notes.push(
            "Each task needs a review: two sessions of the reviewers, which read the project and spend tokens.".into(),
        );
    }
    plan.notes.extend(site.worktree_gaps(&hooked));
    if config.verification.commands.is_empty() {
        plan.notes.extend(found.verifier_doubts.iter().cloned());
    }
    if config.isolates() {
        plan.notes.extend(found.worktree_warnings.iter().cloned());
        plan.notes.extend(worktree_root_note(site, config, found));
    }

    let mut steps = Vec::new();
    if env::find_program("agent-ops").is_none() {
        steps.push("Put agent-ops on PATH. Until then the hooks do nothing.".to_owned());
    }
    for harness in hooked {
        let switches = harness.switched_off(site.checkout())?;
        steps.extend(
            switches
                .iter()
                .map(|off| format!("Remove `{}` from {}: it switches our hooks off.", off.setting, off.file.display())),
        );
        let (_, file) = &site.files(harness)?[0];
        if plan.touches(file) || !harness.trusts(site.checkout(), file)? {
            steps.extend(harness.trust.as_ref().map(|trust| trust.fix.clone()));
        }
    }
    if let Some(checkout) = site.checkout() {
        steps.extend(project_steps(plan, &Git::at(checkout), harnesses, config)?);
    }
    steps.extend(sandbox_steps(site, harnesses, config)?);
    plan.next_steps = steps;
    Ok(())
}

fn worktree_root_note(site: &Site, config: &Config, found: &Found) -> Option<String> {
    let outside = found.outside_root.as_ref()?;
    let reason = &outside.reason;
    if let Some(root) = writable_root::outside_root(site, config) {
        return Some(format!("Worktrees go in {}, outside the repository, since {reason}.", root.display()));
    }
    let obstacle = outside.obstacle.filter(|_| config.worktree.root.is_none())?;
    Some(format!("Worktrees belong outside the repository, since {reason}. But {obstacle}."))
}

/// For each harness that we could not tell of a worktree folder outside the repository.
fn sandbox_steps(site: &Site, harnesses: &[&'static Harness], config: &Config) -> Result<Vec<String>> {
    let Some(root) = writable_root::outside_root(site, config) else { return Ok(Vec::new()) };
    let root = crate::text::quote_path(&root);
    let mut steps = Vec::new();
    for harness in harnesses {
        let name = &harness.name;
        if !writable_root::reads_file(harness) {
            steps.extend(
                (!harness.pre_authorises()).then(|| format!("Let {name} work in {root}: the worktrees are there.")),
            );
        } else if !writable_root::file_can_take_block(&site.root)? {
            steps.push(format!(
                "Start {name} with `--add-dir {root}`, or add that folder to its `sandbox_workspace_write.writable_roots`: the worktrees are there."
            ));
        }
    }
    Ok(steps)
}

fn project_steps(plan: &Plan, git: &Git, harnesses: &[&'static Harness], config: &Config) -> Result<Vec<String>> {
    let mut steps = Vec::new();
    if config.teaches() && config.verification.commands.is_empty() {
        steps.push(
            "Add a verifier under `verification.commands` in .agent-ops/config.json, such as \
             {\"id\": \"test\", \"command\": \"make\", \"args\": [\"test\"]}, then run `agent-ops trust grant`."
                .into(),
        );
    }
    steps.extend(
        trust::missing_programs(config).iter().map(|program| format!("Install `{program}`: the config runs it.")),
    );
    let uses_python = config.verification.commands.iter().any(|verifier| verifier.command == "python3");
    if uses_python && plan.root().join(".venv").is_dir() && env::var("VIRTUAL_ENV").is_none() {
        steps.push(
            "Activate .venv before you start an agent or verify: the tests run with the `python3` on PATH.".into(),
        );
    }
    let files = harnesses.iter().flat_map(|harness| &harness.install);
    for file in files.filter(|file| file.personal && file.scope == Some(crate::config::Scope::Project)) {
        if git.attempt(&["ls-files", "--error-unmatch", "--", &file.path])?.success() {
            steps.push(format!(
                "Run `git rm --cached {}`: git tracks that personal file, and it now holds a path of this machine.",
                file.path
            ));
        }
    }
    if config.isolates() && git.commit("HEAD")?.is_none() {
        steps.push("Make a first commit: worktrees start from one.".into());
    } else if plan.touches(&plan.root().join(env::FOLDER)) {
        steps.push(
            "Commit the shared files. Teammates run `agent-ops init` once, for their own trust and permissions.".into(),
        );
    }
    Ok(steps)
}
