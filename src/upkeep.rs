//! Keeps the state bounded. It runs at most once a day, when a session starts or a verification ends.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::error::Result;
use crate::fs::{self, Lock, MIB, Mode};
use crate::git::Repo;
use crate::project::{self, Project};
use crate::snapshot::Snapshots;
use crate::store;

const DAY: Duration = Duration::from_hours(24);
const KEPT_FOR: Duration = DAY.saturating_mul(30);
const MAX_OBJECT_BYTES: u64 = 512 * MIB;

fn age(modified: Option<SystemTime>) -> Duration {
    modified.map_or(Duration::MAX, |time| time.elapsed().unwrap_or_default())
}

fn age_of(path: &Path) -> Duration {
    age(path.metadata().and_then(|found| found.modified()).ok())
}

pub(crate) fn prune_if_due(project: &Project) -> Result<()> {
    let state = project.state_dir();
    let stamp = state.join("pruned");
    if age_of(&stamp) < DAY {
        return Ok(());
    }
    fs::write(&stamp, b"", Mode::Private)?;
    let before = store::now() - KEPT_FOR.as_secs().cast_signed();
    project.store()?.prune(before)?;
    let reviews = project.store()?.prune_reviews(before)?;
    let cited: HashSet<_> =
        reviews.iter().flat_map(|review| &review.sessions).map(|session| OsStr::new(&session.report)).collect();
    remove_old(&project.keepsake_dir("reviews"), |report| {
        report.extension().is_some_and(|kind| kind == "json")
            && report.file_name().is_some_and(|name| !cited.contains(name))
    })?;
    remove_old(&state, |file| file.extension().is_some_and(|kind| kind == "lock") && !Lock::is_held(file))?;
    prune_files(&state.join("sessions"), u64::MAX)?;
    remove_old(&state.join("runs"), |_| true)?;
    // Git renews the time of each object that a fingerprint uses again.
    prune_files(&state.join("objects"), MAX_OBJECT_BYTES)?;
    Snapshots::forget_trees(&state)?;
    if let Ok(backup) = project.backup() {
        // A sandbox cannot write there.
        let _ = remove_old(&backup.copies.join("gated"), |_| true);
        let _ = remove_old(&backup.copies.join("reviews"), |copy| {
            copy.file_name().is_some_and(|name| !cited.contains(name))
        });
    }
    remove_abandoned(&state, &["index-".into()]);
    remove_abandoned(&std::env::temp_dir(), &fs::SCRATCH_PURPOSES.map(|purpose| format!("agent-ops-{purpose}-")));
    Ok(())
}

/// Removes what only served the installation: copies of files that were never committed, and the backup.
pub(crate) fn remove_caches(repo: &Repo) -> Result<()> {
    Snapshots::remove_all(&project::state_dir(repo))?;
    // Without a store in the checkout, the backup is the only one.
    let backup = project::backup_dir(repo)?;
    let spare = if project::state_dir(repo).join(store::FILE).exists() { backup.clone() } else { backup.join("gated") };
    fs::remove_tree(&spare)?;
    // Each goes only if nothing else is in it.
    for folder in backup.ancestors().take(4) {
        let _ = std::fs::remove_dir(folder);
    }
    Ok(())
}

/// Scratch folders that a killed process left. Another may be removing them too, or they may be another user's.
fn remove_abandoned(parent: &Path, prefixes: &[String]) {
    let items = parent.read_dir().into_iter().flatten().flatten();
    let is_ours = |name: &OsStr| {
        prefixes.iter().any(|prefix| {
            name.as_encoded_bytes().strip_prefix(prefix.as_bytes()).is_some_and(|random| random.len() == 6)
        })
    };
    // Nothing of ours runs for a week.
    for item in items.filter(|item| is_ours(&item.file_name()) && age_of(&item.path()) > DAY * 7) {
        let _ = std::fs::remove_dir_all(item.path());
    }
}

fn remove_old(folder: &Path, may_go: impl Fn(&Path) -> bool) -> Result<()> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|item| item.path());
    files.filter(|file| age_of(file) > KEPT_FOR && may_go(file)).try_for_each(|file| fs::remove(&file))
}

/// Removes what is old, and past a size, all but the newest. Nothing that may still be in use goes.
fn prune_files(folder: &Path, max_bytes: u64) -> Result<()> {
    let entries = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut files: Vec<_> = entries
        .filter_map(|entry| {
            entry.metadata().ok().map(|found| (age(found.modified().ok()), found.len(), entry.into_path()))
        })
        .collect();
    files.sort();
    let mut total = 0;
    for (age, size, path) in files {
        total += size;
        if age > KEPT_FOR || (total > max_bytes && age > DAY / 24) {
            fs::remove(&path)?;
        }
    }
    Ok(())
}
