//! Follows checks that moved together with the code that they test.
//!
//! Put back in their old place, they would not find that code. So each counts as one file, at its new path.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::names::{is_source, is_test_path};
use crate::snapshot::FileVersions;

/// `files` is sorted by path, and stays so.
pub(super) fn join_moved(files: Vec<FileVersions>) -> Vec<FileVersions> {
    let folders = moved_folders(&files);
    let mut by_path: BTreeMap<_, _> = files.into_iter().map(|file| (file.path.clone(), file)).collect();
    let gone = by_path.values().filter(|file| file.new.is_none() && !is_code(&file.path));
    let gone: Vec<_> = gone.map(|file| file.path.clone()).collect();
    for path in gone {
        let is_new = |place: &PathBuf| by_path.get(place).is_some_and(|file| file.old.is_none());
        let Some(place) = new_places(&path, &folders).find(is_new) else { continue };
        let old = by_path.remove(&path).and_then(|file| file.old);
        by_path.entry(place).and_modify(|file| file.old = old);
    }
    let differs = |file: &FileVersions| file.old.as_ref().map(|it| &it.entry) != file.new.as_ref().map(|it| &it.entry);
    by_path.into_values().filter(differs).collect()
}

fn is_code(path: &Path) -> bool {
    (is_source(path) || path.extension().is_some_and(|kind| kind == "sh")) && !is_test_path(path)
}

/// Each folder that lost a file of code or a manifest, with a folder that gained one of that name.
fn moved_folders(files: &[FileVersions]) -> BTreeSet<(PathBuf, PathBuf)> {
    let is_sign = |file: &&FileVersions| {
        !is_test_path(&file.path) && (is_source(&file.path) || file.path.ends_with("package.json"))
    };
    let mut added = BTreeMap::<_, Vec<_>>::new();
    for file in files.iter().filter(is_sign).filter(|file| file.old.is_none()) {
        added.entry(file.path.file_name()).or_default().push(file.path.with_file_name(""));
    }
    let mut folders = BTreeSet::new();
    for gone in files.iter().filter(is_sign).filter(|file| file.new.is_none()) {
        let targets = added.get(&gone.path.file_name()).into_iter().flatten();
        folders.extend(targets.map(|to| (gone.path.with_file_name(""), to.clone())));
    }
    folders
}

/// Code that left the top of the checkout says nothing of the folders there.
fn new_places(path: &Path, folders: &BTreeSet<(PathBuf, PathBuf)>) -> impl Iterator<Item = PathBuf> {
    let is_at_top = path.iter().count() == 1;
    let around = folders.iter().rev().filter(move |(from, _)| is_at_top || !from.as_os_str().is_empty());
    around.filter_map(move |(from, to)| Some(to.join(path.strip_prefix(from).ok()?)))
}
