//! The repository's trust, its store and its worktrees.

use std::ffi::OsStr;
use std::path::Path;

use super::Checks;
use crate::error::{Error, Result};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::model::Worktree;
use crate::project::Project;
use crate::snapshot::Snapshots;
use crate::store::Store;
use crate::trust::{self, Trust};
use crate::{config, text, worktree};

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

    if !git(checks, project) {
        return Ok(());
    }
    state(checks, project);
    // Looking must not make a store.
    let mut known = Vec::new();
    if project.has_store() {
        let Some(store) = checks.attempt("store", project.store().and_then(|store| store.check().map(|()| store)))
        else {
            return Ok(());
        };
        checks.pass("store", "The store is sound.");
        backup(checks, project, store);
        known = store.worktrees()?;
    }
    for lost in known.iter().filter(|worktree| !worktree.path.exists()) {
        let fix = format!("`agent-ops worktree add {}` restores it from its branch, {}.", lost.name, lost.branch);
        checks.warn("worktrees", format!("The folder of the worktree `{}` is gone.", lost.name), fix);
    }
    for Worktree { name, path, .. } in known.iter().filter(|each| each.path.exists() && Repo::at(&each.path).is_none())
    {
        let message = format!("Git no longer knows {} as a worktree.", text::quote_path(path));
        checks.fail("worktrees", message, format!("Run `agent-ops worktree resume {name}`."));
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

/// Returns whether git works here.
fn git(checks: &mut Checks, project: &Project) -> bool {
    const OLDEST: (u32, u32) = (2, 34);
    let git = Git::at(&project.repo.checkout);
    let Some(version) = checks.attempt("git", git.version()) else { return false };
    if let Some((major, minor)) = version.filter(|version| *version < OLDEST) {
        checks.fail(
            "git",
            format!("This is git {major}.{minor}."),
            format!("Install git {}.{} or later.", OLDEST.0, OLDEST.1),
        );
        return false;
    }
    let Some(opened) = checks.attempt("git", git.attempt(&["rev-parse", "--git-dir"])) else { return false };
    if opened.success() {
        checks.pass("git", "Git is recent enough, and opens the repository.");
    } else {
        // Git's own words hold the fix, such as the line for `safe.directory`.
        checks.fail("git", "Git refuses this repository.", opened.tail());
    }
    opened.success()
}

/// Does what a session's first call does, so that whatever would make the hook refuse shows here.
fn state(checks: &mut Checks, project: &Project) {
    let config = &project.config;
    if !project.state_dir().exists() && !config.watches_stops() && !config.isolates() {
        return;
    }
    checks.attempt("state", try_first_call(project));
}

/// It leaves nothing behind, so a state that is not there yet has a stand-in beside its place.
fn try_first_call(project: &Project) -> Result<()> {
    let state = project.state_dir();
    let parent = state.ancestors().find(|folder| folder.exists()).unwrap_or(&state);
    let stand_in =
        tempfile::Builder::new().prefix("index-").tempdir_in(parent).map_err(Error::io("write in", parent))?;
    fs::create_ignored_dir(&stand_in.path().join("state"), Mode::Private)?;
    fs::write(&stand_in.path().join("state/probe"), &[0; 16 * 1024], Mode::Private)?;
    if project.config.watches_stops() && !project.repo.is_bare() {
        Snapshots::new(&project.repo, &stand_in.path().join("state")).take()?;
    }
    Ok(())
}

fn backup(checks: &mut Checks, project: &Project, store: &Store) {
    let Some(backup) = checks.attempt("backup", project.backup()) else { return };
    match backup.save(store) {
        Ok(()) => checks.pass("backup", format!("The store is backed up in {}.", backup.copies.display())),
        Err(error) => checks.warn("backup", "The store's backup is behind, and could not be written.", error.message),
    }
    if let Some(copy) = backup.lost_personal_config() {
        let (copy, place) = (text::quote_path(&copy), text::quote_path(&backup.records.join(config::LOCAL_FILE)));
        let fix = format!("Run `mv {copy} {place}` to have it back, or delete that copy.");
        checks.warn("backup", format!("{place} was deleted together with the store."), fix);
    }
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
