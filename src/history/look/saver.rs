//! Copies files into the history, smallest first, within the bounds of size and time.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use super::area::Area;
use crate::error::Error;
use crate::fs::{self, Stamp};
use crate::history::name::Name;
use crate::history::objects::Stored;
use crate::history::storage::History;
use crate::history::version::{ContentId, Obstacle, Seen, Version};

pub(in crate::history) struct Saver<'a> {
    history: &'a History,
    /// `None` for an undo, which a person waits for.
    deadline: Option<Instant>,
    has_begun_copying: bool,
    /// How many more bytes the files of this look may have.
    room: u64,
    pub added_bytes: u64,
    /// The first copy that could not be written.
    pub fault: Option<Error>,
}

impl<'a> Saver<'a> {
    pub(super) fn new(history: &'a History, deadline: Option<Instant>, room: u64) -> Self {
        Self { history, deadline, has_begun_copying: false, room, added_bytes: 0, fault: None }
    }

    pub(super) fn save_all(&mut self, mut found: Vec<(Name, Stamp)>, known: Option<&Area>) -> BTreeMap<Name, Seen> {
        found.sort_by_key(|(_, stamp)| stamp.size());
        let saved = found.into_iter().filter_map(|(name, stamp)| {
            let seen = self.save(&name, stamp, known)?;
            Some((name, seen))
        });
        saved.collect()
    }

    /// `None` for a device, a pipe or a socket.
    pub(in crate::history) fn save(&mut self, name: &Name, stamp: Stamp, known: Option<&Area>) -> Option<Seen> {
        let path = self.history.path(name);
        let version = if stamp.is_dir() {
            Version::Folder { mode: stamp.permissions() }
        } else if stamp.is_symlink() {
            Version::Link { target: Name::verbatim(path.read_link().ok()?) }
        } else if stamp.is_file() {
            let copy = self.known_copy(name, stamp, known).map_or_else(|| self.copy(&path, stamp), Ok);
            copy.unwrap_or_else(|obstacle| Version::Unsaved { stamp, obstacle })
        } else {
            return None;
        };
        if version.content().is_some() {
            self.room = self.room.saturating_sub(stamp.size());
        }
        Some(Seen { stamp: Some(stamp), version })
    }

    fn known_copy(&self, name: &Name, stamp: Stamp, known: Option<&Area>) -> Option<Version> {
        let seen = known.filter(|known| known.trusts(stamp))?.files.get(name)?;
        let is_current = seen.stamp == Some(stamp) && self.history.has_object(seen.version.content()?, stamp.size());
        is_current.then(|| seen.version.clone())
    }

    fn copy(&mut self, path: &Path, stamp: Stamp) -> Result<Version, Obstacle> {
        self.admit(stamp.size())?;
        match self.history.store_file(path, stamp.size()) {
            Ok(Stored { content, size, added_bytes }) => {
                self.added_bytes += added_bytes;
                Ok(Version::File { content, mode: stamp.permissions(), size })
            }
            Err(_) if !fs::is_readable(path) => Err(Obstacle::Unreadable),
            Err(fault) => {
                self.fault.get_or_insert(fault);
                Err(Obstacle::WriteFailed)
            }
        }
    }

    /// For a content that is no file.
    pub(super) fn save_bytes(&mut self, bytes: &[u8]) -> Option<ContentId> {
        self.admit(bytes.len() as u64).ok()?;
        let stored = self.history.store_bytes(bytes).ok()?;
        self.added_bytes += stored.added_bytes;
        Some(stored.content)
    }

    /// Whether the bounds allow one more copy of this size.
    pub(super) fn admit(&mut self, size: u64) -> Result<(), Obstacle> {
        if size > self.history.settings.max_file_bytes {
            return Err(Obstacle::LargeFile);
        }
        if size > self.room {
            return Err(Obstacle::NoRoom);
        }
        let Some(deadline) = &mut self.deadline else { return Ok(()) };
        if !self.has_begun_copying {
            // Where git alone takes all of a call's time, nothing would ever be saved.
            self.has_begun_copying = true;
            *deadline = (*deadline).max(Instant::now() + Duration::from_millis(self.history.settings.max_call_ms / 4));
            return Ok(());
        }
        if Instant::now() > *deadline { Err(Obstacle::NoTime) } else { Ok(()) }
    }
}
