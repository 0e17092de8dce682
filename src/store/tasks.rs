use std::collections::BTreeMap;
use std::path::PathBuf;

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::{SessionId, Store, Worktree, id_type, json_column, json_text, path_bytes, path_column};
use crate::error::Result;
use crate::git::Fingerprint;

id_type! {
    /// Names a task within one repository.
    TaskId
}

/// What was promised. It never changes.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub criteria: Vec<Criterion>,
    pub parent_task_id: Option<TaskId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Criterion {
    pub id: String,
    pub description: String,
    /// Empty means the verifiers that the changed paths select.
    #[serde(default)]
    pub verifier_ids: Vec<String>,
    /// Its verifiers must also fail on the base, with the change's test files laid over it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_fail_on_base: bool,
}

impl Criterion {
    pub fn names_its_proof(&self) -> bool {
        !self.verifier_ids.is_empty() || self.must_fail_on_base
    }
}

super::word_type! {
    /// A task is discarded when its worktree is removed and its work has not landed.
    TaskStatus { Active = "active", Complete = "complete", Archived = "archived", Discarded = "discarded" }
}

impl TaskStatus {
    /// Whether it speaks for what is in its checkout.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Active | Self::Complete)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskRecord {
    pub task: Task,
    pub status: TaskStatus,
    /// The commit that the change is measured from; absent in a repository with no commit.
    pub base: Option<String>,
    #[serde(skip)]
    pub checkout: PathBuf,
    /// The managed worktree that holds the work, until it lands.
    pub worktree: Option<String>,
    pub waiver: Option<Waiver>,
    /// Whether it was archived with a failed review as its last verdict.
    pub failed_review: bool,
    /// What the agent cited for each criterion. It proves nothing.
    pub notes: BTreeMap<String, String>,
    #[serde(skip)]
    pub created_at: i64,
}

/// A person's acceptance of one content, without proof.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiver {
    pub reason: String,
    pub fingerprint: Fingerprint,
}

impl TaskRecord {
    pub fn is_waived_for(&self, content: &Fingerprint) -> bool {
        self.waiver.as_ref().is_some_and(|waiver| waiver.fingerprint == *content)
    }
}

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
        created_at: row.get("created_at")?,
    })
}

impl Store {
    pub fn insert_task(&self, record: &TaskRecord) -> Result<()> {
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
    pub fn next_task_id(&self) -> Result<TaskId> {
        let last = self.one("SELECT coalesce(max(rowid), 0) FROM tasks", [], |row| row.get::<_, i64>(0))?;
        Ok(TaskId(format!("task-{}", last.unwrap_or(0) + 1)))
    }

    pub fn task(&self, id: &TaskId) -> Result<Option<TaskRecord>> {
        self.one("SELECT * FROM tasks WHERE id = ?", [id], read)
    }

    /// Every task, oldest first.
    pub fn tasks(&self) -> Result<Vec<TaskRecord>> {
        self.all("SELECT * FROM tasks ORDER BY rowid", [], read)
    }

    pub fn subtasks(&self, parent: &TaskId) -> Result<Vec<TaskRecord>> {
        self.all("SELECT * FROM tasks WHERE parent_id = ? ORDER BY rowid", [parent], read)
    }

    pub fn worktree_tasks(&self, name: &str) -> Result<Vec<TaskRecord>> {
        self.all("SELECT * FROM tasks WHERE worktree = ? ORDER BY rowid", [name], read)
    }

    /// Without those that were set aside.
    pub fn live_worktree_tasks(&self, name: &str) -> Result<Vec<TaskRecord>> {
        Ok(self.worktree_tasks(name)?.into_iter().filter(|record| record.status.is_live()).collect())
    }

    /// The tasks that a session made or attached; the last is the attached one.
    pub fn session_tasks(&self, session: &SessionId) -> Result<Vec<TaskRecord>> {
        let sql = "SELECT tasks.* FROM attachments JOIN tasks ON tasks.id = task_id WHERE session_id = ? ORDER BY attachments.rowid";
        self.all(sql, [session], read)
    }

    pub fn attach_task(&self, session: &SessionId, task: &TaskId) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO attachments (session_id, task_id) VALUES (?, ?)", params![session, task])
            .map(drop)
    }

    /// Saves what can change about a task. `completed_on` is the content that was proven, if any.
    pub fn update_task(&self, record: &TaskRecord, completed_on: Option<&Fingerprint>) -> Result<()> {
        let TaskRecord { task, status, waiver, notes, failed_review, .. } = record;
        let values = params![
            status.as_str(),
            json_text(waiver),
            json_text(notes),
            completed_on.map(Fingerprint::as_str),
            failed_review,
            task.id
        ];
        self.execute(
            "UPDATE tasks SET status = ?, waiver = ?, notes = ?, completed_on = ?, failed_review = ? WHERE id = ?",
            values,
        )
        .map(drop)
    }

    /// The newest tasks that were archived after a failed review, and whose work may live on in this task's.
    pub fn abandoned_tasks(&self, near: &TaskRecord) -> Result<Vec<TaskRecord>> {
        let sql = "SELECT * FROM tasks INDEXED BY tasks_that_failed_review WHERE failed_review AND id != ?1
            AND (worktree = ?2 OR parent_id IN (?1, ?3) OR (base IS ?4 AND checkout = ?5) OR id IN (
                SELECT task_id FROM attachments WHERE session_id IN (SELECT session_id FROM attachments WHERE task_id = ?1)))
            ORDER BY rowid DESC LIMIT 5";
        let TaskRecord { task, worktree, base, checkout, .. } = near;
        self.all(sql, params![task.id, worktree, task.parent_task_id, base, path_bytes(checkout)], read)
    }

    pub fn was_completed(&self, content: &Fingerprint) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM tasks WHERE completed_on = ? LIMIT 1", [content.as_str()], |_| Ok(()))?.is_some())
    }

    /// The contents on which a session's tasks were completed or waived.
    pub fn accepted_contents(&self, session: &SessionId) -> Result<Vec<Fingerprint>> {
        let sql = "SELECT coalesce(completed_on, json_extract(waiver, '$.fingerprint')) AS content
            FROM attachments JOIN tasks ON tasks.id = task_id WHERE session_id = ? AND content IS NOT NULL";
        self.all(sql, [session], |row| row.get::<_, String>(0).map(Fingerprint::from))
    }

    /// How many tasks are active, and the newest few.
    pub fn active_tasks(&self, limit: u16) -> Result<(i64, Vec<TaskRecord>)> {
        let count = self.one("SELECT count(*) FROM tasks WHERE status = 'active'", [], |row| row.get(0))?;
        Ok((
            count.unwrap_or(0),
            self.all("SELECT * FROM tasks WHERE status = 'active' ORDER BY rowid DESC LIMIT ?", [limit], read)?,
        ))
    }

    pub fn set_task_base(&self, id: &TaskId, base: &str) -> Result<()> {
        self.execute("UPDATE tasks SET base = ? WHERE id = ?", params![base, id]).map(drop)
    }

    /// Makes a worktree the place of a task's work.
    pub fn move_task(&self, id: &TaskId, worktree: &Worktree) -> Result<()> {
        let values = params![worktree.name, path_bytes(&worktree.path), worktree.base, id];
        self.execute("UPDATE tasks SET worktree = ?, checkout = ?, base = ? WHERE id = ?", values).map(drop)
    }
}
