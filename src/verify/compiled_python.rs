//! Keeps Python from running what it compiled from an earlier version of a file.
//!
//! Python and pytest take a file for unchanged while its size and the second of its last write are the same.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::Git;

/// Removes each compiled file that Python would believe, although its source has changed since.
pub(super) fn forget_outdated(checkout: &Path) -> Result<()> {
    let files = Git::at(checkout).plain_files()?;
    let sources = files.keys().filter(|file| file.extension().is_some_and(|kind| kind == "py"));
    let folders: BTreeSet<_> = sources.filter_map(|source| source.parent()).collect();
    for folder in folders {
        for compiled in fs::items_of(&folder.join("__pycache__")) {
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
    let header: [u8; 12] = fs::first_bytes(compiled)?;
    header.last_chunk().copied().map(u32::from_le_bytes)
}
