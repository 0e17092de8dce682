use std::path::{Path, PathBuf};

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize, Serializer};

use super::{SessionId, Store, TaskId, json_column, json_text, path_bytes, path_column};
use crate::error::Result;
use crate::fs;
use crate::git::Repo;

/// A worktree that we made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The subagent of that session for which it was made.
    pub agent_id: Option<String>,
    /// A small number that no other worktree has, for ports and database names. 0 until one is leased.
    #[serde(default)]
    pub slot: u32,
    pub conflict: Option<Conflict>,
    /// The commit that our last rebase or merge made. `finish` verifies that one itself.
    pub moved_to: Option<String>,
    /// The commit that `finish` put on the target, while the worktree is still to be cleared away.
    pub landed: Option<String>,
    /// Whether its setup commands have succeeded.
    pub ready: bool,
    #[serde(skip)]
    pub created_at: i64,
}

/// A conflict with the target. Once the worktree's base has moved on from `base`, it has been resolved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Conflict {
    pub base: String,
    /// The resolution needs a task that is not among these.
    pub earlier_tasks: Vec<TaskId>,
    /// Whether the agent has had its one attempt.
    pub attempted: bool,
}

impl Worktree {
    /// A copy of the record, in the worktree's own git directory.
    pub const COPY: &str = "agent-ops.json";

    pub fn in_git_dir(git_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(&git_dir.join(Self::COPY), fs::MIB).ok()??).ok()
    }

    /// The copy for the checkout with this top.
    pub fn at(top: &Path) -> Option<Self> {
        Some(Self { path: top.to_owned(), ..Self::in_git_dir(&Repo::at(top)?.git_dir)? })
    }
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
        agent_id: row.get("agent_id")?,
        slot: row.get("slot")?,
        conflict: json_column(row, "conflict")?,
        moved_to: row.get("moved_to")?,
        landed: row.get("landed")?,
        ready: row.get("ready")?,
        created_at: row.get("created_at")?,
    })
}

impl Store {
    pub fn save_worktree(&self, worktree: &Worktree) -> Result<()> {
        let Worktree {
            name,
            path,
            branch,
            target,
            base,
            session_id,
            agent_id,
            slot,
            conflict,
            moved_to,
            landed,
            ready,
            created_at,
        } = worktree;
        self.execute(
            "INSERT INTO worktrees (name, path, branch, target, base, session_id, ready, created_at, agent_id, slot, conflict, landed, moved_to)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
             ON CONFLICT (name) DO UPDATE SET path = ?2, branch = ?3, target = ?4, base = ?5, session_id = ?6, ready = ?7,
                agent_id = ?9, slot = ?10, conflict = ?11, landed = ?12, moved_to = ?13",
            params![name, path_bytes(path), branch, target, base, session_id, ready, created_at, agent_id, slot, json_text(conflict), landed, moved_to],
        )
        .map(drop)
    }

    /// The lowest slot that no worktree has. Save it before another process can ask.
    pub fn free_slot(&self) -> Result<u32> {
        let taken = self.all("SELECT slot FROM worktrees", [], |row| row.get::<_, u32>(0))?;
        Ok((1..u32::MAX).find(|slot| !taken.contains(slot)).unwrap_or_default())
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

    /// For a worktree whose work is set aside: what was complete in it has not reached the target.
    pub fn discard_complete_tasks(&self, name: &str) -> Result<()> {
        self.execute("UPDATE tasks SET status = 'discarded' WHERE worktree = ? AND status = 'complete'", [name])
            .map(drop)
    }

    /// Forgets a worktree. Its tasks stay, and belong to `checkout` from now on. Those still active are discarded.
    pub fn delete_worktree(&self, name: &str, checkout: &Path) -> Result<()> {
        self.execute("UPDATE tasks SET status = 'discarded' WHERE worktree = ? AND status = 'active'", [name])?;
        self.execute(
            "UPDATE tasks SET worktree = NULL, checkout = ? WHERE worktree = ?",
            params![path_bytes(checkout), name],
        )?;
        self.execute("DELETE FROM worktrees WHERE name = ?", [name]).map(drop)
    }
}
