//! Finds build output whose source the work has deleted, such as `dist/cart.js` after `rm src/cart.ts`. Most builds leave
//! it in place, and tests then pass on code that no fresh clone has.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::SystemTime;

use super::uncarried::{Cause, Suspect, Work, edited_at, is_source};
use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::Git;

/// The files in some built paths that are named after a deleted source, and were written before it went.
pub(super) fn among(work: &Work<'_>, built: &[PathBuf]) -> Result<Vec<Suspect>> {
    if built.is_empty() {
        return Ok(Vec::new());
    }
    let deleted = deleted_stems(work)?;
    if deleted.is_empty() {
        return Ok(Vec::new());
    }
    let mut leftovers = Vec::new();
    let entries = built.iter().flat_map(|name| walkdir::WalkDir::new(work.place_of(name)).follow_root_links(false));
    for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
        let file = entry.path();
        let Some(deletion) = file.file_stem().and_then(|stem| deleted.get(stem)) else { continue };
        if fs::written_at(file).is_some_and(|written| written <= *deletion)
            && let Ok(name) = file.strip_prefix(&work.repo.checkout)
        {
            leftovers.push(Suspect { name: name.to_owned(), cause: Cause::Leftover });
        }
    }
    Ok(leftovers)
}

/// The names of the deleted sources without their endings, each with the time of its deletion.
fn deleted_stems<'w>(work: &'w Work<'_>) -> Result<BTreeMap<&'w OsStr, SystemTime>> {
    let mut stems = BTreeMap::new();
    for name in &work.changed {
        let file = work.place_of(name);
        if Stamp::of(&file).is_none() && is_source(&file) {
            stems.extend(name.file_stem().zip(edited_at(&file)));
        }
    }
    if !stems.is_empty() {
        // Output of that name may come from a file that is still there, as after a move.
        for file in Git::at(&work.repo.checkout).plain_files()?.keys() {
            stems.remove(file.file_stem().unwrap_or_default());
        }
    }
    Ok(stems)
}
