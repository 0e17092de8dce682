use rusqlite::{Row, params};

use super::{Store, json_column, json_text, path_bytes, path_column};
use crate::error::Result;
use crate::model::{CommitId, Fingerprint, SessionId, Task, TaskId, TaskRecord, Worktree, WorktreeName};

fn read(row: &Row<'_>) -> rusqlite::Result<TaskRecord> {
    Ok(TaskRecord {
        task: Task {
            id: row.get("id")?,
            title: row.get("title")?,
            criteria: json_column(row, "criteria")?,
            parent_task_id: row.get("parent_id")?,
        },
        status: row.get("status")?,
        base: row.get("base")?,
        checkout: path_column(row, "checkout")?,
        worktree: row.get("worktree")?,
        waiver: json_column(row, "waiver")?,
        failed_review: row.get("failed_review")?,
        notes: json_column(row, "notes")?,
        test_notes: json_column(row, "test_notes")?,
        created_at: row.get("created_at")?,
    })
}

impl Store {
    pub(crate) fn insert_task(&self, record: &TaskRecord) -> Result<()> {
        let TaskRecord { task, status, base, checkout, worktree, created_at, .. } = record;
        self.execute(
            "INSERT INTO tasks (id, title, criteria, parent_id, status, base, checkout, worktree, created_at, created_nanoseconds)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                task.id,
                task.title,
                json_text(&task.criteria),
                task.parent_task_id,
                status.as_str(),
                base,
                path_bytes(checkout),
                worktree,
                created_at,
                super::nanoseconds()
            ],
        )
        .map(drop)
    }

    /// An id that no task has. Call it in the transaction that inserts the task.
    pub(crate) fn next_task_id(&self) -> Result<TaskId> {
        let last = self.one("SELECT coalesce(max(rowid), 0) FROM tasks", [], |row| row.get::<_, i64>(0))?;
        Ok(format!("task-{}", last.unwrap_or(0) + 1).into())
    }

    pub(crate) fn task(&self, id: &TaskId) -> Result<Option<TaskRecord>> {
        self.one("SELECT * FROM tasks WHERE id = ?", [id], read)
    }

    /// Every task, oldest first.
    pub(crate) fn tasks(&self) -> Result<Vec<TaskRecord>> {
        self.all("SELECT * FROM tasks ORDER BY rowid", [], read)
    }

    pub(crate) fn subtasks(&self, parent: &TaskId) -> Result<Vec<TaskRecord>> {
        self.all("SELECT * FROM tasks WHERE parent_id = ? ORDER BY rowid", [parent], read)
    }

    pub(crate) fn worktree_tasks(&self, name: &WorktreeName) -> Result<Vec<TaskRecord>> {
        self.all("SELECT * FROM tasks WHERE worktree = ? ORDER BY rowid", [name], read)
    }

    /// Without those that were set aside.
    pub(crate) fn live_worktree_tasks(&self, name: &WorktreeName) -> Result<Vec<TaskRecord>> {
        Ok(self.worktree_tasks(name)?.into_iter().filter(|record| record.status.is_live()).collect())
    }

    /// The tasks that a session made or attached; the last is the attached one.
    pub(crate) fn session_tasks(&self, session: &SessionId) -> Result<Vec<TaskRecord>> {
        let sql = "SELECT tasks.* FROM attachments JOIN tasks ON tasks.id = task_id WHERE session_id = ? ORDER BY attachments.rowid";
        self.all(sql, [session], read)
    }

    pub(crate) fn attach_task(&self, session: &SessionId, task: &TaskId) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO attachments (session_id, task_id) VALUES (?, ?)", params![session, task])
            .map(drop)
    }

    /// Saves what can change about a task. `completed_on` is the content that was proven, if any.
    pub(crate) fn update_task(&self, record: &TaskRecord, completed_on: Option<&Fingerprint>) -> Result<()> {
        let TaskRecord { task, status, waiver, notes, failed_review, test_notes, .. } = record;
        let values = params![
            status.as_str(),
            json_text(waiver),
            json_text(notes),
            completed_on.map(Fingerprint::as_str),
            failed_review,
            json_text(test_notes),
            completed_on.is_some() && !test_notes.is_empty(),
            task.id
        ];
        self.execute(
            "UPDATE tasks SET status = ?, waiver = ?, notes = ?, completed_on = ?, failed_review = ?,
                test_notes = ?, has_untold_notes = ? OR has_untold_notes WHERE id = ?",
            values,
        )
        .map(drop)
    }

    /// The newest tasks that were archived after a failed review, and whose work may live on in this task's.
    pub(crate) fn abandoned_tasks(&self, near: &TaskRecord) -> Result<Vec<TaskRecord>> {
        let sql = "SELECT * FROM tasks INDEXED BY tasks_that_failed_review WHERE failed_review AND id != ?1
            AND (worktree = ?2 OR parent_id IN (?1, ?3) OR (base IS ?4 AND checkout = ?5) OR id IN (
                SELECT task_id FROM attachments WHERE session_id IN (SELECT session_id FROM attachments WHERE task_id = ?1)))
            ORDER BY rowid DESC LIMIT 5";
        let TaskRecord { task, worktree, base, checkout, .. } = near;
        self.all(sql, params![task.id, worktree, task.parent_task_id, base, path_bytes(checkout)], read)
    }

    pub(crate) fn was_completed(&self, content: &Fingerprint) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM tasks WHERE completed_on = ? LIMIT 1", [content.as_str()], |_| Ok(()))?.is_some())
    }

    /// The contents on which a session's tasks were completed or waived.
    pub(crate) fn accepted_contents(&self, session: &SessionId) -> Result<Vec<Fingerprint>> {
        let sql = "SELECT coalesce(completed_on, json_extract(waiver, '$.fingerprint')) AS content
            FROM attachments JOIN tasks ON tasks.id = task_id WHERE session_id = ? AND content IS NOT NULL";
        self.all(sql, [session], |row| row.get::<_, String>(0).map(Fingerprint::from))
    }

    /// How many tasks are active, and the newest few.
    pub(crate) fn active_tasks(&self, limit: u16) -> Result<(i64, Vec<TaskRecord>)> {
        let count = self.one("SELECT count(*) FROM tasks WHERE status = 'active'", [], |row| row.get(0))?;
        Ok((
            count.unwrap_or(0),
            self.all("SELECT * FROM tasks WHERE status = 'active' ORDER BY rowid DESC LIMIT ?", [limit], read)?,
        ))
    }

    pub(crate) fn set_task_base(&self, id: &TaskId, base: &CommitId) -> Result<()> {
        self.execute("UPDATE tasks SET base = ? WHERE id = ?", params![base, id]).map(drop)
    }

    /// Makes a worktree the place of a task's work.
    pub(crate) fn move_task(&self, id: &TaskId, worktree: &Worktree) -> Result<()> {
        let values = params![worktree.name, path_bytes(&worktree.path), worktree.base, id];
        self.execute("UPDATE tasks SET worktree = ?, checkout = ?, base = ? WHERE id = ?", values).map(drop)
    }
}
