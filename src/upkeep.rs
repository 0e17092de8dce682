//! Keeps the state bounded. It runs at most once a day, when a session starts or a verification ends.
//!
//! Old records go first. Then the reports and the objects go that no remaining record refers to, and the files that
//! nothing has used for long.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use crate::error::Result;
use crate::fs::{self, Lock, Mode, age_of, items_of};
use crate::git::Repo;
use crate::project::{self, Project};
use crate::snapshot::Snapshots;
use crate::store;

const DAY: Duration = Duration::from_hours(24);
pub(crate) const KEPT_FOR: Duration = DAY.saturating_mul(30);
/// Nothing of ours runs this long.
const ABANDONED_AFTER: Duration = DAY.saturating_mul(7);
/// How many random letters end the name of a scratch folder.
const RANDOM_LETTERS: usize = 6;

pub(crate) fn prune_if_due(project: &Project) -> Result<()> {
    let state = project.state_dir();
    let last_time = state.join("pruned");
    // An empty store cites no report, so all of the checkout's would seem unused.
    if project.is_for_one_check() || age_of(&last_time) < DAY {
        return Ok(());
    }
    fs::write(&last_time, b"", Mode::Private)?;

    let store = project.store()?;
    let before = store::now() - KEPT_FOR.as_secs().cast_signed();
    store.prune(before)?;
    let reviews = store.prune_reviews(before)?;
    let cited = reviews.iter().flat_map(|review| &review.sessions).map(|session| OsString::from(&session.report));
    remove_uncited_reports(project, &cited.collect())?;
    Snapshots::new(&project.repo, &state).collect(&store.referenced_contents()?)?;
    remove_unused_files(project)?;
    remove_abandoned_folders(&state);
    Ok(())
}

/// Removes what only served the installation: copies of files that were never committed, and the backup.
pub(crate) fn remove_caches(repo: &Repo) -> Result<()> {
    let state = project::state_dir(repo);
    Snapshots::remove_all(&state)?;
    fs::remove_tree(&project::check_copies_dir(repo)?)?;
    let backup = project::backup_dir(repo)?;
    if state.join(store::FILE).exists() {
        fs::remove_tree(&backup)?;
    } else {
        // Without a store in the checkout, the backup's is the only one.
        fs::remove_tree(&backup.join("gated"))?;
    }
    // Up to our folder in the home. Each goes only if nothing else is in it.
    for folder in backup.ancestors().take(4) {
        let _ = std::fs::remove_dir(folder);
    }
    Ok(())
}

fn remove_uncited_reports(project: &Project, cited: &HashSet<OsString>) -> Result<()> {
    remove_old(&project.keepsake_dir("reviews"), |file| has_extension(file, "json") && !is_among(file, cited))?;
    if let Ok(backup) = project.backup() {
        // A sandbox cannot write there.
        let _ = remove_old(&backup.copies.join("reviews"), |file| !is_among(file, cited));
    }
    Ok(())
}

fn remove_unused_files(project: &Project) -> Result<()> {
    let state = project.state_dir();
    remove_old(&state, |file| has_extension(file, "lock") && !Lock::is_held(file))?;
    remove_old(&state.join("sessions"), |_| true)?;
    remove_old(&state.join("outputs"), |_| true)?;
    remove_old(&state.join("runs"), |_| true)?;
    if let Ok(backup) = project.backup() {
        // A sandbox cannot write there.
        let _ = remove_old(&backup.copies.join("gated"), |_| true);
    }
    Ok(())
}

/// Scratch folders that a killed process left, and the copies of repositories that nobody verifies any more.
fn remove_abandoned_folders(state: &Path) {
    remove_abandoned(state, &["index-".into()]);
    remove_abandoned(&std::env::temp_dir(), &fs::SCRATCH_PURPOSES.map(|purpose| format!("agent-ops-{purpose}-")));
    for folder in items_of(&std::env::temp_dir()) {
        let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
        if name.starts_with(project::CHECK_COPIES_PREFIX.as_bytes()) && age_of(&folder) > ABANDONED_AFTER {
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}

fn remove_abandoned(parent: &Path, prefixes: &[String]) {
    for folder in items_of(parent) {
        let name = folder.file_name().unwrap_or_default();
        if prefixes.iter().any(|prefix| is_scratch_name(name, prefix)) && age_of(&folder) > ABANDONED_AFTER {
            // Another process may be removing it too, or it may be another user's.
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}

fn is_scratch_name(name: &OsStr, prefix: &str) -> bool {
    name.as_encoded_bytes().strip_prefix(prefix.as_bytes()).is_some_and(|random| random.len() == RANDOM_LETTERS)
}

fn remove_old(folder: &Path, may_go: impl Fn(&Path) -> bool) -> Result<()> {
    fs::remove_older(folder, KEPT_FOR, may_go)
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|found| found == extension)
}

fn is_among(file: &Path, names: &HashSet<OsString>) -> bool {
    file.file_name().is_some_and(|name| names.contains(name))
}
