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

/// Each file's inode, size and time of change, which no write can keep.
type Stamps = BTreeMap<PathBuf, (u64, u64, i64, i64)>;

pub(crate) struct RedactedCopy {
    folder: tempfile::TempDir,
    stamps: Stamps,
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
        changed.map_or(Ok(()), |file| {
            Err(reader.outage(
                OutageReason::SnapshotChanged,
                &format!("it changed {}, which voids its review", path::shown(file, self.dir())),
            ))
        })
    }
}

fn stamps(top: &Path) -> Stamps {
    // Reading with git refreshes its index, and harnesses keep notes there.
    let entries = WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let files = entries.flatten().filter(|entry| !entry.file_type().is_dir());
    let stamp = |entry: walkdir::DirEntry| {
        let found = entry.path().symlink_metadata().ok()?;
        Some((entry.into_path(), (found.ino(), found.len(), found.ctime(), found.ctime_nsec())))
    };
    files.filter_map(stamp).collect()
}
