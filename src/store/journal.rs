//! The journal's entries.

use rusqlite::{Row, params};

use super::{Store, json_column, json_text, now};
use crate::error::Result;
use crate::model::{Event, JournalEntry};

fn read(row: &Row<'_>) -> rusqlite::Result<JournalEntry> {
    Ok(JournalEntry { time: row.get("time")?, event: json_column(row, "event")? })
}

impl Store {
    /// Returns whether it is new. An event whose occasion is on record already is not.
    pub(crate) fn add_to_journal(&self, event: &Event, occasion: Option<&str>) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO journal (time, occasion, event) VALUES (?, ?, ?)";
        Ok(self.execute(sql, params![now(), occasion, json_text(event)])? > 0)
    }

    /// Call it in the transaction that added the entry.
    pub(crate) fn mark_last_entry_unsent(&self) -> Result<()> {
        self.execute("UPDATE journal SET is_unsent = 1 WHERE rowid = (SELECT max(rowid) FROM journal)", []).map(drop)
    }

    /// Each entry is given to one caller only. Oldest first.
    pub(crate) fn take_unsent_entries(&self) -> Result<Vec<JournalEntry>> {
        self.transaction(|| {
            let entries = self.all("SELECT * FROM journal WHERE is_unsent ORDER BY rowid", [], read)?;
            self.execute("UPDATE journal SET is_unsent = 0 WHERE is_unsent", [])?;
            Ok(entries)
        })
    }

    /// Oldest first.
    pub(crate) fn journal_since(&self, time: i64) -> Result<Vec<JournalEntry>> {
        self.all("SELECT * FROM journal WHERE time >= ? ORDER BY rowid", [time], read)
    }
}
