//! Addresses for a browser's command line, which every user of the machine can read: each works once, and briefly.
//!
//! A ticket is an empty file in our private folder, so any of our commands can issue one, and removing it spends it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::records::OfficeFolder;
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::text;

/// Enough for a browser to start.
const VALID_FOR: Duration = Duration::from_mins(2);

pub(super) struct Tickets {
    dir: PathBuf,
}

impl Tickets {
    pub(super) fn of(folder: &OfficeFolder) -> Self {
        Self { dir: folder.path.join("tickets") }
    }

    pub(super) fn issue(&self) -> Result<String> {
        let issued = fs::items_of(&self.dir);
        for expired in issued.filter(|file| !is_valid(file)) {
            fs::remove(&expired)?;
        }
        let ticket = text::token()?;
        fs::write(&self.file(&ticket), b"", Mode::Private)?;
        Ok(ticket)
    }

    /// Of two requests with the same ticket, only one removes its file.
    pub(super) fn redeem(&self, ticket: &str) -> bool {
        let file = self.file(ticket);
        is_valid(&file) && std::fs::remove_file(&file).is_ok()
    }

    /// By its digest, so that a request never names a path.
    fn file(&self, ticket: &str) -> PathBuf {
        self.dir.join(text::sha256(ticket))
    }
}

fn is_valid(file: &Path) -> bool {
    let issued = file.metadata().and_then(|found| found.modified());
    issued.is_ok_and(|time| time.elapsed().unwrap_or_default() < VALID_FOR)
}
