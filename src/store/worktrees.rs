use std::path::Path;

use rusqlite::{Row, params};

use super::{Store, json_column, json_text, path_bytes, path_column};
use crate::error::Result;
use crate::model::{SessionId, Worktree, WorktreeName};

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
        delivery: json_column(row, "delivery")?,
        created_at: row.get("created_at")?,
    })
}

impl Store {
    pub(crate) fn save_worktree(&self, worktree: &Worktree) -> Result<()> {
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
            delivery,
            created_at,
        } = worktree;
        self.execute(
            "INSERT INTO worktrees (name, path, branch, target, base, session_id, ready, created_at, agent_id, slot, conflict, landed, moved_to, delivery)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
             ON CONFLICT (name) DO UPDATE SET path = ?2, branch = ?3, target = ?4, base = ?5, session_id = ?6, ready = ?7,
                agent_id = ?9, slot = ?10, conflict = ?11, landed = ?12, moved_to = ?13, delivery = ?14",
            params![name, path_bytes(path), branch, target, base, session_id, ready, created_at, agent_id, slot, json_text(conflict), landed, moved_to, json_text(delivery)],
        )
        .map(drop)
    }

    /// The lowest slot that no worktree has. Save it before another process can ask.
    pub(crate) fn free_slot(&self) -> Result<u32> {
        let taken = self.all("SELECT slot FROM worktrees", [], |row| row.get::<_, u32>(0))?;
        Ok((1..u32::MAX).find(|slot| !taken.contains(slot)).unwrap_or_default())
    }

    pub(crate) fn worktree(&self, name: &WorktreeName) -> Result<Option<Worktree>> {
        self.one("SELECT * FROM worktrees WHERE name = ?", [name], read)
    }

    /// Every managed worktree, oldest first.
    pub(crate) fn worktrees(&self) -> Result<Vec<Worktree>> {
        self.all("SELECT * FROM worktrees ORDER BY rowid", [], read)
    }

    pub(crate) fn session_worktrees(&self, session: &SessionId) -> Result<Vec<Worktree>> {
        self.all("SELECT * FROM worktrees WHERE session_id = ? ORDER BY rowid", [session], read)
    }

    /// For a worktree whose work is set aside: what was complete in it has not reached the target.
    pub(crate) fn discard_complete_tasks(&self, name: &WorktreeName) -> Result<()> {
        self.execute("UPDATE tasks SET status = 'discarded' WHERE worktree = ? AND status = 'complete'", [name])
            .map(drop)
    }

    /// Forgets a worktree. Its tasks stay, and belong to `checkout` from now on. Those still active are discarded.
    pub(crate) fn delete_worktree(&self, name: &WorktreeName, checkout: &Path) -> Result<()> {
        self.execute("UPDATE tasks SET status = 'discarded' WHERE worktree = ? AND status = 'active'", [name])?;
        self.execute(
            "UPDATE tasks SET worktree = NULL, checkout = ? WHERE worktree = ?",
            params![path_bytes(checkout), name],
        )?;
        self.execute("DELETE FROM worktrees WHERE name = ?", [name]).map(drop)
    }
}
