//! Finds build output that may have outlived its source, as `dist/cart.js` does after `rm src/cart.ts`. Most builds leave
//! it in place, and tests then pass on code that no fresh clone has.
//!
//! A find refuses nothing by itself. It costs a run in a copy that lacks the output, and that run decides.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::uncarried::{Work, files_in, is_deleted_source, is_source};
use crate::error::Result;
use crate::fs;
use crate::git::Git;

/// It is made before a verifier runs, and asked afterwards, since some builds clear their old output away.
pub(super) struct LeftoverWatch<'a> {
    work: &'a Work<'a>,
    /// When the work last deleted a source file of the base, at the latest.
    last_deletion: Option<SystemTime>,
    run_began: SystemTime,
}

impl<'a> LeftoverWatch<'a> {
    pub(super) fn begin(work: &'a Work<'a>) -> Self {
        let deleted = work.changed.iter().map(|name| work.place_of(name)).filter(|file| is_deleted_source(file));
        // A deletion writes the nearest folder that is still there.
        let last_deletion = deleted.filter_map(|file| file.ancestors().find_map(fs::written_at)).max();
        Self { work, last_deletion, run_began: SystemTime::now() }
    }

    /// Those of some built paths that may hold such output.
    pub(super) fn holders_among(&self, built: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut holders = Vec::new();
        for name in built {
            let files: Vec<_> = files_in(&self.work.place_of(name)).collect();
            if files.iter().any(|file| self.predates_deletion(file)) || self.has_orphan(&files)? {
                holders.push(name.clone());
            }
        }
        Ok(holders)
    }

    fn predates_deletion(&self, file: &Path) -> bool {
        self.last_deletion.zip(fs::written_at(file)).is_some_and(|(deletion, written)| written <= deletion)
    }

    /// No diff shows a source that the work added and took away again. Its sign is code that was built during the work,
    /// that the run's own build has passed over, and that no file of the project is named for.
    fn has_orphan(&self, files: &[PathBuf]) -> Result<bool> {
        let (rebuilt, mut passed_over): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| fs::written_at(file) > Some(self.run_began));
        passed_over.retain(|file| is_source(file) && self.work.made(file));
        if rebuilt.is_empty() || passed_over.is_empty() {
            return Ok(false);
        }
        let own_files = Git::at(&self.work.repo.checkout).plain_files()?;
        let sources = own_files.keys().filter(|file| is_source(file));
        let names: BTreeSet<_> = sources.filter_map(|file| stem_of(file)).collect();
        Ok(passed_over.iter().filter_map(|file| stem_of(file)).any(|name| !names.contains(name)))
    }
}

/// `cart` for `cart.js` and for `cart.d.ts`, but `cart.test` for `cart.test.js`.
fn stem_of(file: &Path) -> Option<&str> {
    let stem = file.file_stem()?.to_str()?;
    Some(stem.strip_suffix(".d").unwrap_or(stem))
}
