//! Finds the files that a run wrote at a verifier's `evidence.path`, which is a file, a folder or a glob.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use walkdir::{DirEntry, WalkDir};

use super::summary::Summary;
use super::{counts, junit};
use crate::fs::{self, path};
use crate::git::Repo;
use crate::text;

/// The files at a path before a run, so that what an earlier run left there proves nothing.
pub(super) struct Reports<'a> {
    dir: &'a Path,
    pattern: &'a str,
    before: BTreeMap<PathBuf, Stamp>,
}

/// Changes with any write, even one that keeps the time of modification.
#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    changed: (i64, i64),
}

impl<'a> Reports<'a> {
    pub(super) fn watch(dir: &'a Path, pattern: &'a str) -> Self {
        Self { dir, pattern, before: stamps(dir, pattern) }
    }

    pub(super) fn written(&self) -> Vec<PathBuf> {
        let now = stamps(self.dir, self.pattern).into_iter();
        now.filter(|(file, stamp)| self.before.get(file) != Some(stamp)).map(|(file, _)| file).collect()
    }

    /// The sum of the reports that were written. The error names one that cannot be read.
    pub(super) fn summary(&self) -> Result<Summary, String> {
        let mut files = self.written();
        // Maven writes each report again as text, and Gradle keeps its own data beside them.
        if files.iter().any(|file| is_xml(file)) {
            files.retain(|file| is_xml(file));
        }
        files.iter().try_fold(Summary::default(), |sum, file| Ok(sum.plus(self.read(file)?)))
    }

    fn read(&self, file: &Path) -> Result<Summary, String> {
        let bytes = fs::read(file, 256 * fs::MIB).map_err(|error| error.message)?.unwrap_or_default();
        let whole = String::from_utf8_lossy(&bytes);
        let report = text::without_bom(&whole).trim_start();
        if !is_xml(file) && !report.starts_with('<') {
            return Ok(counts::read(report, self.dir));
        }
        junit::read(report, self.dir)
            .map_err(|fault| format!("wrote {}, which is not well-formed XML: {fault}", path::shown(file, self.dir)))
    }
}

fn is_xml(file: &Path) -> bool {
    file.extension().is_some_and(|kind| kind == "xml")
}

fn stamps(dir: &Path, pattern: &str) -> BTreeMap<PathBuf, Stamp> {
    let stamped = files_at(dir, pattern).into_iter().filter_map(|file| {
        let found = file.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some((file, Stamp { inode: found.ino(), changed: (found.ctime(), found.ctime_nsec()) }))
    });
    stamped.collect()
}

/// What the pattern names, and all that lies below that.
fn files_at(dir: &Path, pattern: &str) -> Vec<PathBuf> {
    let literal = dir.join(pattern);
    let names = Path::new(pattern).iter();
    let fixed: PathBuf =
        names.clone().take_while(|name| !name.to_string_lossy().contains(['*', '?', '[', '{'])).collect();
    let rest: PathBuf = names.skip(fixed.iter().count()).collect();
    let glob = GlobBuilder::new(&rest.to_string_lossy()).literal_separator(true).build();
    let Some(glob) = glob.ok().filter(|_| !rest.as_os_str().is_empty() && !literal.exists()) else {
        return walk(&literal).collect();
    };
    let matcher = glob.compile_matcher();
    let start = dir.join(fixed);
    walk(&start)
        .filter(|file| {
            file.strip_prefix(&start).is_ok_and(|below| below.ancestors().any(|part| matcher.is_match(part)))
        })
        .collect()
}

fn walk(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(start).into_iter().filter_entry(|entry| entry.depth() == 0 || !is_foreign(entry));
    entries.flatten().map(DirEntry::into_path)
}

/// A worktree inside the main checkout may be writing reports of its own just now.
fn is_foreign(entry: &DirEntry) -> bool {
    entry.file_type().is_dir()
        && ([".git", "node_modules"].iter().any(|name| entry.file_name() == *name)
            || Repo::at(entry.path()).is_some_and(|repo| repo.is_linked()))
}
