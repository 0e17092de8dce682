//! A throwaway, redacted copy of the reviewed content, and the check that it was only read.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Agent, OrOutage, redaction};
use crate::error::Result;
use crate::fs::{self, path};
use crate::model::{CommitId, Fingerprint, OutageReason};
use crate::snapshot::Snapshots;

/// What no write to a file can keep as it was.
#[derive(PartialEq, Eq)]
struct WriteStamp {
    inode: u64,
    bytes: u64,
    changed_second: i64,
    changed_nanosecond: i64,
}

pub(crate) struct RedactedCopy {
    folder: tempfile::TempDir,
    stamps: BTreeMap<PathBuf, WriteStamp>,
}

impl RedactedCopy {
    pub(crate) fn new(snapshots: &Snapshots<'_>, content: &Fingerprint, base: Option<&CommitId>) -> Result<Self> {
        let folder = fs::scratch_dir("review")?;
        snapshots.lay_out(content, base, folder.path())?;
        redaction::redact_copy(folder.path())?;
        Ok(Self { stamps: stamps(folder.path()), folder })
    }

    pub(crate) fn dir(&self) -> &Path {
        self.folder.path()
    }

    /// Any path that was made, changed or removed counts, whether or not git ignores it.
    pub(crate) fn require_unchanged(&self, reader: &Agent) -> OrOutage<()> {
        let now = stamps(self.dir());
        let changed = now.keys().chain(self.stamps.keys()).find(|file| now.get(*file) != self.stamps.get(*file));
        let Some(file) = changed else { return Ok(()) };
        let complaint = format!("it changed {}, which voids its review", path::shown(file, self.dir()));
        Err(reader.outage(OutageReason::SnapshotChanged, &complaint))
    }
}

fn stamps(top: &Path) -> BTreeMap<PathBuf, WriteStamp> {
    // Reading with git refreshes its index, and harnesses keep notes there.
    let entries = WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let files = entries.flatten().filter(|entry| !entry.file_type().is_dir());
    files.filter_map(|file| Some((file.path().to_owned(), stamp(file.path())?))).collect()
}

fn stamp(file: &Path) -> Option<WriteStamp> {
    let found = file.symlink_metadata().ok()?;
    Some(WriteStamp {
        inode: found.ino(),
        bytes: found.len(),
        changed_second: found.ctime(),
        changed_nanosecond: found.ctime_nsec(),
    })
}
