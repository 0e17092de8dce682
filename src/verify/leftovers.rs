//! Finds build output that may have outlived its source, as `dist/cart.js` does after `rm src/cart.ts`. Most builds leave
//! it in place, and tests then pass on code that no fresh clone has.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::checks::{is_test_path, stem_of};
use super::uncarried::{Work, files_in, is_source};
use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::Git;

/// The files of the base that the work has deleted or moved.
pub(super) struct Deletions<'a> {
    checkout: &'a Path,
    names: Vec<PathBuf>,
    /// The last of them happened no later than this.
    latest: Option<SystemTime>,
}

impl<'a> Deletions<'a> {
    pub(super) fn among(checkout: &'a Path, changed: &[PathBuf]) -> Self {
        let is_gone = |name: &&PathBuf| Stamp::of(&checkout.join(name)).is_none();
        let names: Vec<_> = changed.iter().filter(is_gone).cloned().collect();
        // A deletion writes the nearest folder that is still there.
        let latest = names.iter().filter_map(|name| checkout.join(name).ancestors().find_map(fs::written_at)).max();
        Self { checkout, names, latest }
    }

    /// The files in some built paths that are named for a deleted source, and for no file that is still there.
    pub(super) fn output_among(&self, built: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let sources = self.names.iter().filter(|name| is_source(name) && !is_test_path(name));
        let mut stems: BTreeSet<_> = sources.map(|name| stem_of(name)).collect();
        if stems.is_empty() || built.is_empty() {
            return Ok(Vec::new());
        }
        for file in Git::at(self.checkout).plain_files()?.keys() {
            if !is_test_path(self.name_of(file)) {
                stems.remove(&stem_of(file));
            }
        }
        let files = built.iter().flat_map(|name| files_in(&self.checkout.join(name)));
        let old = files.filter(|file| stems.contains(&stem_of(file)) && self.may_be_later_than(file));
        Ok(old.map(|file| self.name_of(&file).to_owned()).filter(|name| !is_test_path(name)).collect())
    }

    /// Whether a file may have been written before the last deletion.
    fn may_be_later_than(&self, file: &Path) -> bool {
        self.latest.zip(fs::written_at(file)).is_some_and(|(deletion, written)| written <= deletion)
    }

    fn name_of<'f>(&self, file: &'f Path) -> &'f Path {
        file.strip_prefix(self.checkout).unwrap_or(file)
    }
}

/// It is made before a verifier runs, and asked afterwards, since some builds clear their old output away.
pub(super) struct LeftoverWatch<'a> {
    work: &'a Work<'a>,
    deletions: Deletions<'a>,
    run_began: SystemTime,
}

impl<'a> LeftoverWatch<'a> {
    pub(super) fn begin(work: &'a Work<'a>) -> Self {
        Self { work, deletions: Deletions::among(&work.repo.checkout, &work.changed), run_began: SystemTime::now() }
    }

    /// Whether some built paths may hold a leftover. That refuses nothing: it costs a run without them, which decides.
    pub(super) fn finds_sign_in(&self, built: &[PathBuf]) -> Result<bool> {
        for name in built {
            let files: Vec<_> = files_in(&self.work.place_of(name)).collect();
            if files.iter().any(|file| self.deletions.may_be_later_than(file)) || self.has_orphan(&files)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// No diff shows a source that the work added and took away again. Its sign is code that was built during the work,
    /// that the run's own build has passed over, and that no source file is named for.
    fn has_orphan(&self, files: &[PathBuf]) -> Result<bool> {
        let (rebuilt, mut passed_over): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| fs::written_at(file) > Some(self.run_began));
        passed_over.retain(|file| is_source(file) && self.work.made(file));
        if rebuilt.is_empty() || passed_over.is_empty() {
            return Ok(false);
        }
        let own_files = Git::at(&self.work.repo.checkout).plain_files()?;
        let sources = own_files.keys().filter(|file| is_source(file));
        let names: BTreeSet<_> = sources.filter_map(|file| without_ending(file)).collect();
        Ok(passed_over.iter().filter_map(|file| without_ending(file)).any(|name| !names.contains(name)))
    }
}

/// `cart` for `cart.js` and for `cart.d.ts`, but `cart.test` for `cart.test.js`.
fn without_ending(file: &Path) -> Option<&str> {
    let stem = file.file_stem()?.to_str()?;
    Some(stem.strip_suffix(".d").unwrap_or(stem))
}
