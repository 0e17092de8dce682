//! The repository's trust, its store and its worktrees.

use std::ffi::OsStr;
use std::path::Path;

use super::Checks;
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::Repo;
use crate::project::Project;
use crate::store::Worktree;
use crate::trust::{self, Trust};
use crate::{text, worktree};

pub(super) fn examine(checks: &mut Checks, project: &Project) -> Result<()> {
    const GRANT: &str = "Run `agent-ops trust grant`.";
    match trust::status(&project.repo, &project.config)? {
        _ if trust::commands(&project.config).is_empty() => {}
        Trust::Trusted => checks.pass("trust", "The repository's commands are trusted."),
        Trust::Untrusted => {
            checks.fail("trust", "The repository's commands are not trusted, so nothing can be verified.", GRANT)
        }
        Trust::Stale => checks.fail("trust", "The repository's commands changed after they were trusted.", GRANT),
    }
    for program in trust::missing_programs(&project.config) {
        let fix = "Install it, or correct `command` in the config. That is one program; its words go in `args`.";
        checks.warn("verifiers", format!("The config runs `{program}`, which is not on PATH."), fix);
    }
    if project.config.gates() && project.config.verification.commands.is_empty() {
        checks.warn(
            "verifiers",
            "The gate is on, but no verifier could satisfy it.",
            "Add one under `verification.commands`, or run `agent-ops update`.",
        );
    }

    if project.state_dir().exists() {
        let probe = project.state_dir().join("probe");
        checks.attempt("state", fs::write(&probe, &[0; 16 * 1024], Mode::Private).and_then(|()| fs::remove(&probe)));
    }
    // Looking must not make a store.
    let mut known = Vec::new();
    if project.has_store() {
        let Some(store) = checks.attempt("store", project.store().and_then(|store| store.check().map(|()| store)))
        else {
            return Ok(());
        };
        checks.pass("store", "The store is sound.");
        known = store.worktrees()?;
    }
    for lost in known.iter().filter(|worktree| !worktree.path.exists()) {
        let fix = format!("`agent-ops worktree add {}` restores it from its branch, {}.", lost.name, lost.branch);
        checks.warn("worktrees", format!("The folder of the worktree `{}` is gone.", lost.name), fix);
    }
    for Worktree { name, path, .. } in &known {
        if let Some(command) = Repo::at(path).and_then(|repo| repo.unfinished_command()) {
            let fix = format!(
                "Unless someone is resolving its conflicts, run `agent-ops worktree finish {name}` again, or `git {command} --abort` there."
            );
            checks.warn("worktrees", format!("A {command} has stopped half-way in the worktree `{name}`."), fix);
        }
    }
    for stray in worktree::unrecorded(project, &known) {
        let place = text::quote_path(&stray);
        checks.warn(
            "worktrees",
            format!("{place} is a stray worktree: the store does not know it."),
            format!(
                "`agent-ops worktree resume {}` adopts it.",
                text::quote(&stray.file_name().unwrap_or_default().to_string_lossy())
            ),
        );
    }
    javascript(checks, project, &known);
    Ok(())
}

/// Node looks for packages in every folder above a file, and its test runners in every folder below their own.
fn javascript(checks: &mut Checks, project: &Project, worktrees: &[Worktree]) {
    let main = project.repo.root();
    let read = |name: &OsStr| fs::read_text(&main.join(name), 16 * fs::MIB).ok().flatten().unwrap_or_default();
    for Worktree { name, path, .. } in worktrees.iter().filter(|worktree| worktree.path.join("package.json").exists()) {
        let own = path.join("node_modules");
        if own.is_symlink() || (!own.exists() && path.starts_with(main) && main.join("node_modules").exists()) {
            checks.warn(
                "worktrees",
                format!("The worktree `{name}` has no node_modules of its own, so its tests may pass on another checkout's packages."),
                "Have `worktree.setup` install them, as `npm ci` does, and run that in the worktree now.",
            );
        }
    }
    let root = worktree::root(project);
    let Some(folder) = root.strip_prefix(main).ok().filter(|_| project.config.isolates()).map(Path::to_string_lossy)
    else {
        return;
    };
    let package = read("package.json".as_ref());
    let names = main.read_dir().into_iter().flatten().flatten().map(|item| item.file_name());
    let configs = names.filter(|name| {
        ["jest.config.", "vite"].iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    });
    let is_ignored =
        configs.map(|name| read(&name)).chain([package.clone()]).any(|settings| settings.contains(&*folder));
    for (runner, setting) in [("jest", "testPathIgnorePatterns"), ("vitest", "test.exclude")] {
        if package.contains(&format!("\"{runner}\"")) && !is_ignored {
            checks.warn(
                "worktrees",
                format!("Run in the main checkout, {runner} also finds the tests in {folder}/."),
                format!(
                    "Add that folder to its `{setting}`, or set `worktree.root` to a folder outside the repository."
                ),
            );
        }
    }
}
