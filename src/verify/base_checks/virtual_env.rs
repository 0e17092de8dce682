//! Lends a Python environment as real folders of links.
//!
//! A verifier may install into its environment, as `pip install -e .` does. Through one link to the whole, that would
//! point the checkout's own environment at the copy. Here an installer removes and replaces only our links.

use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, Result};
use crate::fs::{self, Mode, Stamp};
use crate::verify::isolation::LENT_MARK;
use crate::verify::lending::link;

const MAX_SCRIPT_BYTES: u64 = 64 * 1024;

pub(super) fn lend(source: &Path, place: &Path) -> Result<()> {
    // It says how both stood when this one was made.
    let record = place.join(LENT_MARK);
    if fs::read_text(&record, fs::MIB)? != Some(state_of(source, place)) {
        fs::remove_any(place)?;
        let entries = WalkDir::new(source).into_iter().filter_entry(|entry| entry.file_name() != "__pycache__");
        for entry in entries.flatten() {
            lend_entry(&entry, source, place)?;
        }
        fs::write_cache(&record, state_of(source, place).as_bytes());
    }
    // A Makefile may compare it with the list of requirements.
    fs::touch(place);
    Ok(())
}

/// It changes when a package comes or goes in either.
fn state_of(source: &Path, place: &Path) -> String {
    let mut state = source.display().to_string();
    for environment in [source, place] {
        let entries = WalkDir::new(environment.join("lib")).min_depth(3).max_depth(3).sort_by_file_name();
        for entry in entries.into_iter().flatten().filter(|entry| entry.file_name() != "__pycache__") {
            let inode = Stamp::of(entry.path()).map(Stamp::inode);
            state += &format!("\n{} {inode:?}", entry.file_name().display());
        }
    }
    state
}

fn lend_entry(entry: &DirEntry, source: &Path, place: &Path) -> Result<()> {
    let inside = entry.path().strip_prefix(source).unwrap_or(entry.path());
    let lent = place.join(inside);
    if entry.file_type().is_dir() {
        return fs::create_dirs(&lent, Mode::Shared);
    }
    // Installers write these in place.
    let is_rewritten = entry.depth() == 1 || inside.extension().is_some_and(|kind| kind == "pth");
    if entry.path_is_symlink() || is_rewritten {
        return fs::copy_tree(entry.path(), &lent);
    }
    let script = if inside.starts_with("bin") { fs::read_text(entry.path(), MAX_SCRIPT_BYTES).ok() } else { None };
    let Some(script) = script.flatten() else { return link(entry.path(), &lent) };
    // A script names the interpreter of its environment.
    fs::copy_tree(entry.path(), &lent)?;
    let own = script.replace(&*source.to_string_lossy(), &place.to_string_lossy());
    std::fs::write(&lent, own).map_err(Error::io("write", &lent))
}
