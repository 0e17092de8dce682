use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::{Row, params};

use super::{Store, json_column, json_text, path_bytes, path_column};
use crate::error::Result;
use crate::model::{GateMemory, Session, SessionId, TaskId, Watched};

fn read(row: &Row<'_>) -> rusqlite::Result<Session> {
    Ok(Session {
        id: row.get("id")?,
        harness: row.get("harness")?,
        checkout: path_column(row, "checkout")?,
        started_at: row.get("started_at")?,
        start_head: row.get("start_head")?,
        baseline: json_column(row, "baseline")?,
        gate: json_column(row, "gate")?,
    })
}

impl Store {
    /// Records a session once: resuming it, or a racing hook, keeps the first start.
    pub(crate) fn insert_session(&self, session: &Session) -> Result<()> {
        let Session { id, harness, checkout, started_at, start_head, baseline, gate } = session;
        self.execute(
            "INSERT INTO sessions (id, harness, checkout, started_at, start_head, baseline, gate, started_nanoseconds)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT (id) DO UPDATE SET baseline = excluded.baseline WHERE baseline = 'null'",
            params![
                id,
                harness,
                path_bytes(checkout),
                started_at,
                start_head,
                json_text(baseline),
                json_text(gate),
                super::nanoseconds()
            ],
        )
        .map(drop)
    }

    pub(crate) fn session(&self, id: &SessionId) -> Result<Option<Session>> {
        self.one("SELECT * FROM sessions WHERE id = ?", [id], read)
    }

    /// The two sessions that last started in a checkout, newest first.
    pub(crate) fn latest_sessions(&self, checkout: &Path) -> Result<Vec<Session>> {
        self.all(
            "SELECT * FROM sessions WHERE checkout = ? ORDER BY started_at DESC LIMIT 2",
            [path_bytes(checkout)],
            read,
        )
    }

    /// Each session that a hook, a task or a worktree knows, but for the workers of runs, in a lasting order.
    /// With each, whether it may have left unproven work: the gate has not let its last turn pass, or it has an active task.
    pub(crate) fn sessions_but_workers(&self) -> Result<Vec<(SessionId, bool)>> {
        let sql = "WITH
            busy (id) AS (SELECT session_id FROM tasks JOIN attachments ON task_id = tasks.id WHERE status = 'active'),
            known (id) AS (
                SELECT id FROM sessions UNION SELECT session_id FROM worktrees WHERE session_id IS NOT NULL
                UNION SELECT id FROM busy)
            SELECT id, coalesce(json_extract(gate, '$.unsettled'), 0) OR id IN busy FROM known LEFT JOIN sessions USING (id)
            WHERE substr(id, 1, instr(id || '/', '/') - 1) NOT IN (SELECT id FROM runs) ORDER BY started_at, id";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The other checkouts in which a session has worked, apart from our worktrees.
    pub(crate) fn visits(&self, id: &SessionId) -> Result<Vec<Watched>> {
        self.all("SELECT * FROM visits WHERE session_id = ?", [id], |row| {
            Ok(Watched { checkout: path_column(row, "checkout")?, baseline: json_column(row, "baseline")? })
        })
    }

    pub(crate) fn set_baseline(&self, id: &SessionId, Watched { checkout, baseline }: &Watched) -> Result<()> {
        let values = params![json_text(baseline), id, path_bytes(checkout)];
        if self.execute("UPDATE sessions SET baseline = ? WHERE id = ? AND checkout = ?", values)? == 0 {
            self.execute("INSERT OR REPLACE INTO visits (baseline, session_id, checkout) VALUES (?, ?, ?)", values)?;
        }
        Ok(())
    }

    /// When the work on a task began: at its creation, or at the start of a session that took it.
    /// With no task, when the latest session in the checkout started.
    pub(crate) fn work_began(&self, task: Option<&TaskId>, checkout: &Path) -> Result<Option<SystemTime>> {
        let sql =
            "WITH starts AS (SELECT id, checkout, started_at * 1000000000 + started_nanoseconds AS time FROM sessions)
            SELECT min(time) FROM (
                SELECT created_at * 1000000000 + created_nanoseconds AS time FROM tasks WHERE id = ?1
                UNION ALL SELECT time FROM starts JOIN attachments ON session_id = id WHERE task_id = ?1
                UNION ALL SELECT max(time) FROM starts WHERE ?1 IS NULL AND checkout = ?2)";
        let time = self.one(sql, params![task, path_bytes(checkout)], |row| row.get::<_, Option<i64>>(0))?.flatten();
        Ok(time.map(|nanoseconds| UNIX_EPOCH + Duration::from_nanos(nanoseconds.unsigned_abs())))
    }

    pub(crate) fn set_gate_memory(&self, id: &SessionId, memory: &GateMemory) -> Result<()> {
        self.execute("UPDATE sessions SET gate = ? WHERE id = ?", params![json_text(memory), id]).map(drop)
    }
}
