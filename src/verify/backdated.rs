//! Finds the files that came to their place with an old time, as after `mv lib.rs.bak lib.rs`. Cargo and make take a build
//! of the version in between for newer, and keep it.
//!
//! A move keeps a file's time of last write, but no program can keep its time of change. So the two are compared. `chmod`
//! looks the same, and costs a needless run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::subject::Subject;
use super::uncarried::{is_executable, is_source};
use super::work_time::WorkTime;
use crate::error::Result;
use crate::fs::{self, Stamp, path};
use crate::git::Git;

/// An editor writes a new file and then renames it. Up to this long between the two, that is one edit.
const ONE_EDIT: Duration = Duration::from_millis(250);

/// Those that the work changed, or that came during its time.
pub(super) fn files(subject: &Subject<'_>, time: Option<&WorkTime>) -> Result<Vec<PathBuf>> {
    let checkout = &subject.checkout;
    let changed: BTreeSet<_> = subject.paths_changed()?.iter().map(|name| checkout.join(name)).collect();
    let files = Git::at(checkout).plain_files()?;
    let folders = moved_folders(checkout, &files);
    let links = link_targets(&changed);

    let mut backdated = Vec::new();
    for (file, found) in files {
        let arrival = times_of(&file, &folders).fold(Stamp::from(&found).changed_at(), SystemTime::max);
        let is_the_works = changed.contains(&file) || time.is_some_and(|time| time.includes(arrival));
        let came_late = is_the_works && was_written_before(&found, arrival);
        let was_linked_late = times_of(&file, &links).any(|linked| was_written_before(&found, linked));
        // A new time would also reach the file's other names, which may lie anywhere.
        let has_one_name = found.nlink() == 1;
        if has_one_name && (came_late || was_linked_late) {
            backdated.push(file);
        }
    }
    // No build reads an unreadable file, and a new time would change the fingerprint, which knows it by its stamp.
    backdated.retain(|file| fs::is_readable(file) && !is_uncompiled_executable(file));
    without_new_data(subject, backdated)
}

/// The times that are listed for a file, or for a folder around it.
fn times_of(file: &Path, listed: &BTreeMap<PathBuf, SystemTime>) -> impl Iterator<Item = SystemTime> {
    file.ancestors().filter_map(|place| listed.get(place).copied())
}

fn was_written_before(found: &Metadata, arrival: SystemTime) -> bool {
    found.modified().is_ok_and(|written| written + ONE_EDIT < arrival)
}

/// These are left out, so that an everyday `chmod +x` costs no run. Source code without `#!` still counts, since some
/// file systems show every file as executable.
fn is_uncompiled_executable(file: &Path) -> bool {
    is_executable(file) && (!is_source(file) || fs::first_bytes(file) == Some(*b"#!"))
}

/// The folders that were moved, each with the time of its move. A move changes no time of the files inside.
fn moved_folders(checkout: &Path, files: &BTreeMap<PathBuf, Metadata>) -> BTreeMap<PathBuf, SystemTime> {
    let folders = files.keys().flat_map(|file| file.ancestors().skip(1).take_while(|folder| *folder != checkout));
    let mut moved = BTreeMap::new();
    for folder in folders.collect::<BTreeSet<_>>() {
        let Ok(found) = folder.symlink_metadata() else { continue };
        let changed = Stamp::from(&found).changed_at();
        if was_written_before(&found, changed) {
            moved.insert(folder.to_owned(), changed);
        }
    }
    moved
}

/// What the links among these paths lead to, with the time of each link. A build tool sees only the target's time.
fn link_targets(paths: &BTreeSet<PathBuf>) -> BTreeMap<PathBuf, SystemTime> {
    let stamps = paths.iter().filter_map(|each| Some((each, Stamp::of(each)?)));
    stamps.filter(|(_, stamp)| stamp.is_symlink()).map(|(link, stamp)| (path::real(link), stamp.changed_at())).collect()
}

/// The time of a file that was brought in, such as a photograph, may mean something to its owner.
fn without_new_data(subject: &Subject<'_>, mut files: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    if !files.iter().all(|file| is_source(file)) {
        let in_base: BTreeSet<_> = subject.paths_of_base()?.iter().map(|name| subject.checkout.join(name)).collect();
        files.retain(|file| is_source(file) || in_base.contains(file));
    }
    Ok(files)
}
