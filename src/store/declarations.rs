//! Declarations of changed tests, and the notes on tests that a person has yet to hear.

use std::path::Path;

use rusqlite::params;

use super::{Store, json_column, json_text, path_bytes};
use crate::error::Result;
use crate::model::{CommitId, Declaration, SessionId, TaskId, TestNotes};

impl Store {
    pub(crate) fn declare(&self, task: &TaskId, declaration: &Declaration) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO declarations (task_id, tests, declaration) VALUES (?, ?, ?)";
        self.execute(sql, params![task, json_text(&declaration.tests), json_text(declaration)]).map(drop)
    }

    /// Those that may speak for a change in a checkout, oldest first: of its tasks, and of their subtasks, whose work
    /// lands in it. A task that was completed on another base has no part in the change.
    pub(crate) fn declarations(&self, checkout: &Path, base: Option<&CommitId>) -> Result<Vec<Declaration>> {
        let sql = "SELECT declaration FROM declarations
            CROSS JOIN tasks AS own ON own.id = task_id
            CROSS JOIN tasks AS here ON here.id IN (own.id, own.parent_id)
            WHERE own.status IN ('active', 'complete') AND here.checkout = ?1
                AND (here.status = 'active' OR (here.status = 'complete' AND here.base IS ?2))
            GROUP BY declarations.rowid ORDER BY declarations.rowid";
        self.all(sql, params![path_bytes(checkout), base], |row| json_column(row, "declaration"))
    }

    /// The notes of the tasks that a session has completed since it last asked.
    pub(crate) fn take_untold_notes(&self, session: &SessionId) -> Result<Vec<TestNotes>> {
        let untold = "has_untold_notes AND id IN (SELECT task_id FROM attachments WHERE session_id = ?)";
        let sql = format!("SELECT test_notes FROM tasks WHERE {untold} ORDER BY rowid");
        let notes: Vec<TestNotes> = self.all(&sql, [session], |row| json_column(row, "test_notes"))?;
        if !notes.is_empty() {
            self.execute(&format!("UPDATE tasks SET has_untold_notes = 0 WHERE {untold}"), [session])?;
        }
        Ok(notes)
    }
}
