//! Keeps a verifier from running what was compiled from an earlier version of a file.
//!
//! Build tools know an edit by a file's time of last write, which some edits leave as it was or set back. No program can
//! do that to its time of change, so the two are compared here.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::work_time::WorkTime;
use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::{Git, Repo};

/// An editor writes a new file and then renames it. Up to this long between the two, that is one edit.
const ONE_EDIT: Duration = Duration::from_millis(250);

/// Dates each file now that the work put in place with an old time, as `mv lib.rs.bak lib.rs` does. Cargo and make would
/// take a build of the version in between for newer, and keep it.
pub(super) fn redate_restored_files(checkout: &Path, time: &WorkTime) -> Result<()> {
    for (file, found) in carried_files(checkout)? {
        let changed = Stamp::from(&found).changed_at();
        if time.includes(changed) && found.modified().is_ok_and(|written| written + ONE_EDIT < changed) {
            fs::touch(&file);
        }
    }
    Ok(())
}

/// Removes each compiled file that Python would believe, although its source has changed since. Python and pytest compare
/// only the size and the second of the last write.
pub(super) fn forget_compiled_python(checkout: &Path) -> Result<()> {
    let files = carried_files(checkout)?;
    let sources = files.keys().filter(|file| file.extension().is_some_and(|kind| kind == "py"));
    let folders: BTreeSet<_> = sources.filter_map(|source| source.parent()).collect();
    for folder in folders {
        for compiled in fs::items_of(&folder.join("__pycache__")).filter(|each| !files.contains_key(each)) {
            let source = folder.join(compiled.file_prefix().unwrap_or_default()).with_extension("py");
            if files.get(&source).is_some_and(|source| hides_an_edit(&compiled, source)) {
                fs::remove(&compiled)?;
            }
        }
    }
    Ok(())
}

fn hides_an_edit(compiled: &Path, source: &Metadata) -> bool {
    let is_older = fs::written_at(compiled).is_some_and(|time| time <= Stamp::from(source).changed_at());
    is_older && second_of_source(compiled).map(i64::from) == Some(source.mtime())
}

/// By PEP 552, a compiled file begins with four bytes each of version, flags and that second.
fn second_of_source(compiled: &Path) -> Option<u32> {
    let mut header = [0; 12];
    File::open(compiled).ok()?.read_exact(&mut header).ok()?;
    header.last_chunk().copied().map(u32::from_le_bytes)
}

/// The plain files of a checkout's content, with those of its submodules and nested repositories.
fn carried_files(checkout: &Path) -> Result<BTreeMap<PathBuf, Metadata>> {
    let mut files = BTreeMap::new();
    for name in Git::at(checkout).unignored()? {
        let path = checkout.join(name);
        match path.symlink_metadata() {
            Ok(found) if found.is_file() => drop(files.insert(path, found)),
            Ok(found) if found.is_dir() && Repo::at(&path).is_some() => files.extend(carried_files(&path)?),
            _ => {}
        }
    }
    Ok(files)
}
