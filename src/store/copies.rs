//! Copies a store while others use it, and finds out whether a file is still a store.

use std::path::Path;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::{BUSY_TIMEOUT, Store, unavailable};
use crate::error::Result;

impl Store {
    /// Whether SQLite finds a file broken. One that is busy or out of reach is not known to be.
    pub(crate) fn is_damaged(file: &Path) -> bool {
        let verdict = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE).and_then(|connection| {
            connection.busy_timeout(BUSY_TIMEOUT)?;
            connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))
        });
        match verdict {
            Ok(verdict) => verdict != "ok",
            Err(cause) => {
                matches!(cause.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            }
        }
    }

    /// The same in each copy of this store, and in no other store.
    pub(crate) fn identity(&self) -> Result<String> {
        Ok(self.one("SELECT id FROM identity", [], |row| row.get(0))?.unwrap_or_default())
    }

    pub(crate) fn was_written(&self) -> bool {
        self.connection.total_changes() > 0
    }

    /// Replaces the database in `file` with this one, in one transaction.
    pub(crate) fn copy_to(&self, file: &Path) -> Result<()> {
        self.try_copy_to(file).map_err(|cause| unavailable(file, &cause))
    }

    fn try_copy_to(&self, file: &Path) -> rusqlite::Result<()> {
        const ALL_PAGES: i32 = -1;
        let mut copy = Connection::open(file)?;
        // The journal protects it from a kill. After a power cut there is still the store itself.
        copy.execute_batch("PRAGMA synchronous = OFF")?;
        match Backup::new(&self.connection, &mut copy)?.step(ALL_PAGES)? {
            StepResult::Done => Ok(()),
            _ => Err(rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY), None)),
        }
    }
}
