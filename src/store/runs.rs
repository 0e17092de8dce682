//! Runs and their events.

use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, json_column, json_text, now};
use crate::error::Result;
use crate::model::{RunEvent, RunId, RunRow, SessionId};

fn read<C: DeserializeOwned, M: DeserializeOwned>(row: &Row<'_>) -> rusqlite::Result<RunRow<C, M>> {
    Ok(RunRow {
        id: row.get("id")?,
        session_id: row.get("session_id")?,
        charter: json_column(row, "charter")?,
        machine: json_column(row, "machine")?,
        updated_at: row.get("updated_at")?,
    })
}

impl Store {
    /// Gives it the next id that `is_free` accepts. Call it in a transaction.
    pub(crate) fn insert_run(
        &self,
        session: Option<&SessionId>,
        charter: &impl Serialize,
        machine: &impl Serialize,
        is_free: impl Fn(&RunId) -> bool,
    ) -> Result<RunId> {
        let last = self.one("SELECT coalesce(max(number), 0) FROM runs", [], |row| row.get::<_, i64>(0))?.unwrap_or(0);
        let id = |number: i64| RunId::from(format!("run-{number}"));
        let number = (last + 1..i64::MAX).find(|&number| is_free(&id(number))).unwrap_or(last);
        self.execute(
            "INSERT INTO runs (number, id, session_id, charter, machine, updated_at) VALUES (?, ?, ?, ?, ?, ?)",
            params![number, id(number), session, json_text(charter), json_text(machine), now()],
        )
        .map(|_| id(number))
    }

    pub(crate) fn run<C: DeserializeOwned, M: DeserializeOwned>(&self, id: &RunId) -> Result<Option<RunRow<C, M>>> {
        self.one("SELECT * FROM runs WHERE id = ?", [id], read)
    }

    pub(crate) fn run_machine<M: DeserializeOwned>(&self, id: &RunId) -> Result<Option<M>> {
        self.one("SELECT machine FROM runs WHERE id = ?", [id], |row| json_column(row, "machine"))
    }

    /// Those that can go on, and those that ended since a time. Oldest first.
    pub(crate) fn run_ids(&self, since: i64) -> Result<Vec<RunId>> {
        self.all("SELECT id FROM runs WHERE NOT ended OR updated_at >= ? ORDER BY number", [since], |row| row.get(0))
    }

    pub(crate) fn open_runs_of(&self, session: &SessionId) -> Result<Vec<RunId>> {
        self.all("SELECT id FROM runs WHERE session_id = ? AND NOT ended", [session], |row| row.get(0))
    }

    /// Whether the session is a worker of a run that can go on.
    pub(crate) fn works_for_open_run(&self, session: &SessionId) -> Result<bool> {
        let id = session.as_str().split('/').next();
        Ok(self.one("SELECT 1 FROM runs WHERE id = ? AND NOT ended", [id], |_| Ok(()))?.is_some())
    }

    pub(crate) fn set_run_machine(&self, id: &RunId, machine: &impl Serialize, ended: bool) -> Result<()> {
        let sql = "UPDATE runs SET machine = ?, ended = ?, updated_at = ? WHERE id = ?";
        self.execute(sql, params![json_text(machine), ended, now(), id]).map(drop)
    }

    pub(crate) fn set_run_charter(&self, id: &RunId, charter: &impl Serialize) -> Result<()> {
        self.execute("UPDATE runs SET charter = ? WHERE id = ?", params![json_text(charter), id]).map(drop)
    }

    pub(crate) fn delete_run(&self, id: &RunId) -> Result<()> {
        self.execute("DELETE FROM run_events WHERE run_id = ?", [id])?;
        self.execute("DELETE FROM runs WHERE id = ?", [id]).map(drop)
    }

    pub(crate) fn add_run_event(&self, id: &RunId, text: &str) -> Result<()> {
        self.execute("INSERT INTO run_events (run_id, time, text) VALUES (?, ?, ?)", params![id, now(), text]).map(drop)
    }

    /// The events after the one with this number.
    pub(crate) fn run_events(&self, id: &RunId, after: i64) -> Result<Vec<RunEvent>> {
        let sql = "SELECT number, time, text FROM run_events WHERE run_id = ? AND number > ? ORDER BY number";
        self.all(sql, params![id, after], |row| {
            Ok(RunEvent { number: row.get(0)?, time: row.get(1)?, text: row.get(2)? })
        })
    }

    /// The newest stays, so that its id is not given again.
    pub(super) fn prune_runs(&self, before: i64) -> Result<()> {
        let sql = "SELECT id FROM runs WHERE ended AND updated_at < ? AND number < (SELECT max(number) FROM runs)";
        self.all(sql, [before], |row| row.get(0))?.iter().try_for_each(|id| self.delete_run(id))
    }
}
