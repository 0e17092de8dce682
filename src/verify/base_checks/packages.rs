//! Keeps a copy of a folder of installed packages in step with the original.
//!
//! A link would be cheaper. But a verifier may generate code among its packages, as `prisma generate` does, and the
//! run on the base would then overwrite the checkout's.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use crate::error::Result;
use crate::fs::{self, Mode, path};
use crate::verify::lending::{is_cache, link, link_installed};

/// A larger folder is linked.
const MAX_COPIED_BYTES: u64 = 2048 * fs::MIB;

/// `checkout` and `copy` are the folders that `source` and `place` belong to.
pub(super) fn lend(source: &Path, place: &Path, checkout: &Path, copy: &Path) -> Result<()> {
    let originals: Vec<_> =
        entries(source).filter_map(|entry| Some((entry.path().symlink_metadata().ok()?, entry.into_path()))).collect();
    let bytes: u64 = originals.iter().map(|(facts, _)| facts.len()).sum();
    if bytes > MAX_COPIED_BYTES || source.is_symlink() {
        fs::remove_any(place)?;
        return link_installed(source, place, checkout, copy);
    }
    let mut wanted = HashSet::new();
    for (facts, original) in &originals {
        let lent: PathBuf = place.iter().chain(original.iter().skip(source.iter().count())).collect();
        if let Ok(target) = original.read_link() {
            lend_link(&own_target(original, target, checkout, copy), &lent)?;
        } else if facts.is_dir() {
            lend_folder(&lent)?;
        } else if facts.is_file() {
            lend_file(original, facts, &lent)?;
        }
        wanted.insert(lent);
    }
    let others: Vec<_> = entries(place).map(DirEntry::into_path).filter(|lent| !wanted.contains(lent)).collect();
    others.iter().try_for_each(|other| fs::remove_any(other))?;
    // A Makefile may compare it with the manifest.
    fs::touch(place);
    Ok(())
}

fn entries(top: &Path) -> impl Iterator<Item = DirEntry> {
    let all = WalkDir::new(top).follow_root_links(false).into_iter();
    all.filter_entry(|entry| entry.depth() != 1 || !is_cache(entry.file_name())).flatten()
}

/// What leads into the checkout must lead into the copy, and what leads elsewhere must still get there.
fn own_target(link: &Path, target: PathBuf, checkout: &Path, copy: &Path) -> PathBuf {
    let whole = path::normalise(&link.with_file_name(&target));
    match whole.strip_prefix(checkout) {
        Ok(inside) if target.is_absolute() => copy.join(inside),
        Ok(_) => target,
        Err(_) => whole,
    }
}

fn lend_link(target: &Path, lent: &Path) -> Result<()> {
    if lent.read_link().is_ok_and(|present| present == target) {
        return Ok(());
    }
    fs::remove_any(lent)?;
    link(target, lent)
}

fn lend_folder(lent: &Path) -> Result<()> {
    if lent.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Ok(());
    }
    fs::remove(lent)?;
    fs::create_dirs(lent, Mode::Shared)
}

/// A copy keeps its original's time, by which the next run sees that it is still the same. Returns whether it was not.
pub(super) fn lend_file(original: &Path, facts: &Metadata, lent: &Path) -> Result<bool> {
    let time = facts.modified().ok();
    if lent.symlink_metadata().is_ok_and(|copy| copy.len() == facts.len() && copy.modified().ok() == time) {
        return Ok(false);
    }
    fs::remove_any(lent)?;
    fs::copy_tree(original, lent)?;
    if let Some(time) = time {
        set_modified(lent, time);
    }
    Ok(true)
}

/// A file that is absent has no time to set.
pub(super) fn set_modified(file: &Path, time: SystemTime) {
    if !file.is_symlink() {
        let _ = File::open(file).and_then(|file| file.set_modified(time));
    }
}
