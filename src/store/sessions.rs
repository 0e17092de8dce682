use std::path::{Path, PathBuf};

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::{Store, id_type, json_column, json_text, path_bytes, path_column};
use crate::error::Result;
use crate::git::Fingerprint;

id_type! {
    /// The harness's own id for one conversation.
    SessionId
}

#[derive(Clone, Debug)]
pub struct Session {
    pub id: SessionId,
    pub harness: String,
    pub checkout: PathBuf,
    pub started_at: i64,
    pub start_head: Option<String>,
    /// Absent while nothing watches stops.
    pub baseline: Option<Baseline>,
    pub gate: GateMemory,
}

/// The state of a checkout that is not the session's doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    pub content: Fingerprint,
    pub head: Option<String>,
    /// Where the log of HEAD ended, in bytes.
    pub reflog_length: u64,
    /// The commits that the session made. Leaving their branch and coming back does not make them someone else's.
    #[serde(default)]
    pub own_commits: Vec<String>,
}

/// Why one stop may pass without proof.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Excuse {
    /// The agent has a question.
    Pause(String),
    /// A person said so.
    Permit,
}

/// What the gate remembers between stops: harnesses do not count its blocks reliably.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GateMemory {
    /// From the start of a turn until a stop passes: the session may have changes to answer for.
    pub unsettled: bool,
    /// A digest of content, tasks and evidence at the last block.
    pub progress: String,
    pub blocks_without_progress: u32,
    pub blocks_this_turn: u32,
    /// The content on which the gate let go.
    pub released: Option<String>,
    pub excuse: Option<Excuse>,
}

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
    pub fn insert_session(&self, session: &Session) -> Result<()> {
        let Session { id, harness, checkout, started_at, start_head, baseline, gate } = session;
        self.execute(
            "INSERT INTO sessions (id, harness, checkout, started_at, start_head, baseline, gate) VALUES (?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT (id) DO UPDATE SET baseline = excluded.baseline WHERE baseline = 'null'",
            params![id, harness, path_bytes(checkout), started_at, start_head, json_text(baseline), json_text(gate)],
        )
        .map(drop)
    }

    pub fn session(&self, id: &SessionId) -> Result<Option<Session>> {
        self.one("SELECT * FROM sessions WHERE id = ?", [id], read)
    }

    /// The two sessions that last started in a checkout, newest first.
    pub fn latest_sessions(&self, checkout: &Path) -> Result<Vec<Session>> {
        self.all(
            "SELECT * FROM sessions WHERE checkout = ? ORDER BY started_at DESC LIMIT 2",
            [path_bytes(checkout)],
            read,
        )
    }

    /// Each session that a hook, a task or a worktree knows, but for the workers of runs, in a lasting order.
    /// With each, whether the gate let it go unverified.
    pub fn sessions_but_workers(&self) -> Result<Vec<(SessionId, bool)>> {
        let sql = "WITH known (id) AS (
                SELECT id FROM sessions UNION SELECT session_id FROM worktrees WHERE session_id IS NOT NULL
                UNION SELECT session_id FROM tasks JOIN attachments ON task_id = tasks.id WHERE status = 'active')
            SELECT id, json_extract(gate, '$.released') IS NOT NULL FROM known LEFT JOIN sessions USING (id)
            WHERE substr(id, 1, instr(id || '/', '/') - 1) NOT IN (SELECT id FROM runs) ORDER BY started_at, id";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn set_baseline(&self, id: &SessionId, baseline: &Baseline) -> Result<()> {
        self.execute("UPDATE sessions SET baseline = ? WHERE id = ?", params![json_text(baseline), id]).map(drop)
    }

    pub fn set_gate_memory(&self, id: &SessionId, memory: &GateMemory) -> Result<()> {
        self.execute("UPDATE sessions SET gate = ? WHERE id = ?", params![json_text(memory), id]).map(drop)
    }
}
