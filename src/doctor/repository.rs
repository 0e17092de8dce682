//! The repository's trust, its git, its state and its store.

use super::checks::Checks;
use super::worktrees;
use crate::error::{Error, Result};
use crate::fs::{self, Mode};
use crate::git::Git;
use crate::project::Project;
use crate::snapshot::Snapshots;
use crate::store::Store;
use crate::trust::{self, Trust};
use crate::{config, text};

pub(super) fn examine(checks: &mut Checks, project: &Project) -> Result<()> {
    trust(checks, project)?;
    verifiers(checks, project);
    if !git(checks, project) {
        return Ok(());
    }
    state(checks, project);
    let mut known = Vec::new();
    // Looking must not make a store.
    if project.has_store() {
        let Some(store) = checks.attempt("store", checked_store(project)) else { return Ok(()) };
        checks.pass("store", "The store is sound.");
        backup(checks, project, store);
        known = store.worktrees()?;
    }
    worktrees::examine(checks, project, &known);
    Ok(())
}

fn checked_store(project: &Project) -> Result<&Store> {
    let store = project.store()?;
    store.check()?;
    Ok(store)
}

fn trust(checks: &mut Checks, project: &Project) -> Result<()> {
    const GRANT: &str = "Run `agent-ops trust grant`.";
    match trust::status(&project.repo, &project.config)? {
        _ if trust::commands(&project.config).is_empty() => {}
        Trust::Trusted => checks.pass("trust", "The repository's commands are trusted."),
        Trust::Untrusted => {
            checks.fail("trust", "The repository's commands are not trusted, so nothing can be verified.", GRANT)
        }
        Trust::Stale => checks.fail("trust", "The repository's commands changed after they were trusted.", GRANT),
    }
    Ok(())
}

fn verifiers(checks: &mut Checks, project: &Project) {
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
        let copy = text::quote_path(&copy);
        let place = text::quote_path(&backup.records.join(config::LOCAL_FILE));
        let fix = format!("Run `mv {copy} {place}` to have it back, or delete that copy.");
        checks.warn("backup", format!("{place} was deleted together with the store."), fix);
    }
}
