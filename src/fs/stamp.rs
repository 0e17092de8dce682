//! Tells whether a file has changed, without reading it.

use std::fmt;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

/// What a write to a file cannot leave as it was. No program can set the time of change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StampNumbers", into = "StampNumbers")]
pub(crate) struct Stamp {
    inode: u64,
    mode: u32,
    size: u64,
    /// Since the epoch.
    changed: Duration,
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec().try_into().unwrap_or(0));
        Self { inode: file.ino(), mode: file.mode(), size: file.len(), changed }
    }
}

/// The inode, the mode, the size, and the seconds and nanoseconds of the change. A record may hold thousands.
type StampNumbers = (u64, u32, u64, u64, u32);

impl From<StampNumbers> for Stamp {
    fn from((inode, mode, size, seconds, nanoseconds): StampNumbers) -> Self {
        Self { inode, mode, size, changed: Duration::new(seconds, nanoseconds) }
    }
}

impl From<Stamp> for StampNumbers {
    fn from(Stamp { inode, mode, size, changed }: Stamp) -> Self {
        (inode, mode, size, changed.as_secs(), changed.subsec_nanos())
    }
}

impl Stamp {
    /// How far the file system's clock may lag behind the real one.
    pub(crate) const TICK: Duration = Duration::from_millis(20);

    /// Of a link itself. `None` if nothing can be found there.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|file| Self::from(&file))
    }

    /// Whether any write from `moment` on gives another stamp. Within one tick of the file system's clock, it may not.
    pub(crate) fn was_settled_at(self, moment: SystemTime) -> bool {
        let has_whole_seconds = self.changed.subsec_nanos() == 0;
        let tick = if has_whole_seconds { Duration::from_secs(2) } else { Self::TICK };
        self.changed_at() + tick < moment
    }

    pub(crate) fn changed_at(self) -> SystemTime {
        UNIX_EPOCH + self.changed
    }

    pub(crate) fn size(self) -> u64 {
        self.size
    }

    pub(crate) fn inode(self) -> u64 {
        self.inode
    }

    pub(crate) fn permissions(self) -> u32 {
        self.mode & 0o7777
    }

    /// True of a file before and after a move.
    pub(crate) fn is_same_file_as(self, other: Self) -> bool {
        self.inode == other.inode && self.size == other.size
    }

    pub(crate) fn is_file(self) -> bool {
        self.kind() == FileType::RegularFile
    }

    pub(crate) fn is_dir(self) -> bool {
        self.kind() == FileType::Directory
    }

    pub(crate) fn is_symlink(self) -> bool {
        self.kind() == FileType::Symlink
    }

    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    fn kind(self) -> FileType {
        self.mode.try_into().map_or(FileType::Unknown, FileType::from_raw_mode)
    }

    pub(crate) fn to_bytes(self) -> [u8; 32] {
        let nanoseconds = self.changed.as_secs().wrapping_mul(1_000_000_000) + u64::from(self.changed.subsec_nanos());
        let numbers = [self.inode, self.mode.into(), self.size, nanoseconds].map(u64::to_le_bytes);
        std::array::from_fn(|at| numbers[at / 8][at % 8])
    }
}

/// One word.
impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:o}:{}:{}", self.inode, self.mode, self.size, self.changed.as_nanos())
    }
}
