//! Finds the files that a run wrote at a verifier's `evidence.path`, which is a file, a folder or a glob.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::{DirEntry, WalkDir};

use super::summary::TestSummary;
use super::{counts, junit};
use crate::fs::{self, Stamp, path};
use crate::git::Repo;
use crate::text;

/// The files at a path before a run, so that what an earlier run left there proves nothing.
pub(super) struct Reports<'a> {
    dir: &'a Path,
    pattern: &'a str,
    before: BTreeMap<PathBuf, Stamp>,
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
    pub(super) fn summary(&self) -> Result<TestSummary, String> {
        let mut files = self.written();
        // Maven writes each report again as text, and Gradle keeps its own data beside them.
        if files.iter().any(|file| is_xml(file)) {
            files.retain(|file| is_xml(file));
        }
        files.iter().try_fold(TestSummary::default(), |sum, file| Ok(sum.plus(self.read(file)?)))
    }

    pub(super) fn failed_cases(&self) -> Vec<String> {
        let reports = self.written().into_iter().filter(|file| is_xml(file));
        let texts = reports.filter_map(|file| fs::read_text(&file, 256 * fs::MIB).ok()?);
        texts.flat_map(|report| junit::failed_cases(&report)).collect()
    }

    fn read(&self, file: &Path) -> Result<TestSummary, String> {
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
    let mut stamps = BTreeMap::new();
    for file in files_at(dir, pattern) {
        if let Ok(found) = file.metadata()
            && found.is_file()
        {
            stamps.insert(file, Stamp::from(&found));
        }
    }
    stamps
}

/// What the pattern names, and all that lies below that.
fn files_at(dir: &Path, pattern: &str) -> Vec<PathBuf> {
    let literal = dir.join(pattern);
    let names: Vec<_> = pattern.split('/').collect();
    let Some(first_glob) = names.iter().position(|name| name.contains(['*', '?', '[', '{'])) else {
        return walk(&literal).collect();
    };
    let (fixed, rest) = names.split_at(first_glob);
    let glob = GlobBuilder::new(rest.join("/").trim_end_matches('/')).literal_separator(true).build();
    match glob {
        Ok(glob) if !literal.exists() => matching(&dir.join(fixed.join("/")), &glob.compile_matcher()),
        _ => walk(&literal).collect(),
    }
}

fn matching(start: &Path, glob: &GlobMatcher) -> Vec<PathBuf> {
    let mut files: Vec<_> = walk(start).collect();
    files.retain(|file| file.strip_prefix(start).is_ok_and(|below| below.ancestors().any(|part| glob.is_match(part))));
    files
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
