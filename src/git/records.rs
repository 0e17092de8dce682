//! The lists that git reads and writes under `-z`: records that each end with a NUL.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) fn records(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

pub(crate) fn paths_in(list: &[u8]) -> Vec<PathBuf> {
    records(list).map(|record| OsStr::from_bytes(record).into()).collect()
}

/// The input of a command that was given `-z --stdin`.
pub(crate) fn path_list(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

/// Splits a record of the form `FACTS<tab>PATH`.
pub(crate) fn split_record(record: &[u8]) -> Option<(&str, &Path)> {
    let tab = memchr::memchr(b'\t', record)?;
    let facts = str::from_utf8(&record[..tab]).ok()?;
    Some((facts, Path::new(OsStr::from_bytes(&record[tab + 1..]))))
}

/// The reverse of [`split_record`], ended by a NUL.
pub(crate) fn join_record(facts: &str, path: &Path) -> Vec<u8> {
    [facts.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat()
}

/// The submodules and nested repositories in a listing of the index or of a tree.
pub(crate) fn gitlinks_in(listing: &[u8]) -> Vec<PathBuf> {
    let gitlinks = records(listing).filter(|record| record.starts_with(b"160000 "));
    gitlinks.filter_map(split_record).map(|(_, path)| path.to_owned()).collect()
}
