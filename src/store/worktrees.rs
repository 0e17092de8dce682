use std::path::{Path, PathBuf};

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize, Serializer};

use super::{SessionId, Store, path_bytes, path_column};
use crate::error::Result;

/// A worktree that we made.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    pub name: String,
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub branch: String,
    /// The branch that the work lands on.
    pub target: String,
    /// The commit that its work is measured from.
    pub base: String,
    /// The owner; absent when a person made it.
    pub session_id: Option<SessionId>,
    /// Whether its setup commands have succeeded.
    pub ready: bool,
    #[serde(skip)]
    pub created_at: i64,
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

fn read(row: &Row<'_>) -> rusqlite::Result<Worktree> {
    Ok(Worktree {
        name: row.get("name")?,
        path: path_column(row, "path")?,
        branch: row.get("branch")?,
        target: row.get("target")?,
        base: row.get("base")?,
        session_id: row.get("session_id")?,
        ready: row.get("ready")?,
        created_at: row.get("created_at")?,
    })
}

impl Store {
    pub fn save_worktree(&self, worktree: &Worktree) -> Result<()> {
        let Worktree { name, path, branch, target, base, session_id, ready, created_at } = worktree;
        self.execute(
            "INSERT INTO worktrees (name, path, branch, target, base, session_id, ready, created_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT (name) DO UPDATE SET path = ?2, branch = ?3, target = ?4, base = ?5, session_id = ?6, ready = ?7",
            params![name, path_bytes(path), branch, target, base, session_id, ready, created_at],
        )
        .map(drop)
    }

    pub fn worktree(&self, name: &str) -> Result<Option<Worktree>> {
        self.one("SELECT * FROM worktrees WHERE name = ?", [name], read)
    }

    /// Every managed worktree, oldest first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        self.all("SELECT * FROM worktrees ORDER BY rowid", [], read)
    }

    pub fn session_worktrees(&self, session: &SessionId) -> Result<Vec<Worktree>> {
        self.all("SELECT * FROM worktrees WHERE session_id = ? ORDER BY rowid", [session], read)
    }

    /// Forgets a worktree. Its tasks stay, and belong to `checkout` from now on.
    pub fn delete_worktree(&self, name: &str, checkout: &Path) -> Result<()> {
        self.execute(
            "UPDATE tasks SET worktree = NULL, checkout = ? WHERE worktree = ?",
            params![path_bytes(checkout), name],
        )?;
        self.execute("DELETE FROM worktrees WHERE name = ?", [name]).map(drop)
    }
}
