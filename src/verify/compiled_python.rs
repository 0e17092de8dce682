//! Keeps Python from running what it compiled from an earlier version of a file.
//!
//! Python and pytest take a file for unchanged while its size and the second of its last write are the same.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::isolation::Place;
use crate::error::Result;
use crate::fs::{self, Stamp, path};
use crate::git::Git;

/// Removes each compiled file that Python would believe, although its source has changed since.
pub(super) fn forget_outdated(place: &Place<'_>, environment: &Environment) -> Result<()> {
    let prefix = environment.get("PYTHONPYCACHEPREFIX").map(|prefix| place.dir.join(prefix));
    let files = Git::at(place.checkout).plain_files()?;
    let sources = files.keys().filter(|file| file.extension().is_some_and(|kind| kind == "py"));
    let folders: BTreeSet<_> = sources.filter_map(|source| source.parent()).collect();
    for folder in folders {
        for compiled in caches_of(folder, prefix.as_deref()).iter().flat_map(|cache| fs::items_of(cache)) {
            let source = folder.join(compiled.file_prefix().unwrap_or_default()).with_extension("py");
            if files.get(&source).is_some_and(|source| hides_an_edit(&compiled, source)) {
                fs::remove(&compiled)?;
            }
        }
    }
    Ok(())
}

/// Below a prefix, Python repeats the folder's whole path. `python -I` ignores the prefix, so both places count.
fn caches_of(folder: &Path, prefix: Option<&Path>) -> Vec<PathBuf> {
    let below_prefix = prefix.map(|prefix| prefix.join(path::real(folder).components().skip(1).collect::<PathBuf>()));
    [folder.join("__pycache__")].into_iter().chain(below_prefix).collect()
}

fn hides_an_edit(compiled: &Path, source: &Metadata) -> bool {
    let is_older = fs::written_at(compiled).is_some_and(|time| time <= Stamp::from(source).changed_at());
    is_older && second_of_source(compiled).map(i64::from) == Some(source.mtime())
}

/// By PEP 552, a compiled file begins with four bytes each of version, flags and that second.
fn second_of_source(compiled: &Path) -> Option<u32> {
    let header: [u8; 12] = fs::first_bytes(compiled)?;
    header.last_chunk().copied().map(u32::from_le_bytes)
}
