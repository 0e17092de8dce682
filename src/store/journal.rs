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

    /// Oldest first.
    pub(crate) fn journal_since(&self, time: i64) -> Result<Vec<JournalEntry>> {
        self.all("SELECT * FROM journal WHERE time >= ? ORDER BY rowid", [time], read)
    }
}
