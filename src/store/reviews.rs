use rusqlite::{Row, params};

use super::{Store, json_column, json_text, now};
use crate::error::Result;
use crate::model::{Fingerprint, Review, ReviewStatus, TaskId};

fn read(row: &Row<'_>) -> rusqlite::Result<Review> {
    json_column(row, "review")
}

impl Store {
    pub(crate) fn record_review(&self, review: &Review) -> Result<()> {
        let Review { task_id, fingerprint, status, .. } = review;
        self.transaction(|| {
            if *status == ReviewStatus::Fail {
                self.void_reviews(task_id, fingerprint)?;
                // It may have been archived while the review ran.
                self.execute("UPDATE tasks SET failed_review = 1 WHERE id = ? AND status = 'archived'", [task_id])?;
            }
            self.execute("DELETE FROM reviews WHERE task_id = ? AND status = 'NOT_RUN'", [task_id])?;
            self.execute(
                "INSERT INTO reviews (task_id, fingerprint, status, review, recorded_at) VALUES (?, ?, ?, ?, ?)",
                params![task_id, fingerprint.as_str(), status.as_str(), json_text(review), now()],
            )
            .map(drop)
        })
    }

    pub(crate) fn void_reviews(&self, task: &TaskId, content: &Fingerprint) -> Result<()> {
        let sql = "UPDATE reviews SET voided = 1 WHERE task_id = ? AND fingerprint = ? AND status = 'PASS'";
        self.execute(sql, params![task, content.as_str()]).map(drop)
    }

    /// A task's reviews that stand, newest first.
    pub(crate) fn reviews(&self, task: &TaskId) -> Result<Vec<Review>> {
        self.all("SELECT review FROM reviews WHERE task_id = ? AND NOT voided ORDER BY rowid DESC", [task], read)
    }

    /// The passed reviews of one content, for any task that is not archived, newest first.
    pub(crate) fn passed_reviews(&self, content: &Fingerprint) -> Result<Vec<Review>> {
        let sql = "SELECT review FROM reviews JOIN tasks ON tasks.id = task_id
            WHERE fingerprint = ? AND reviews.status = 'PASS' AND NOT voided AND tasks.status != 'archived'
            ORDER BY reviews.rowid DESC";
        self.all(sql, [content.as_str()], read)
    }

    /// Forgets the old reviews of tasks that are over. Returns those that are left.
    pub(crate) fn prune_reviews(&self, before: i64) -> Result<Vec<Review>> {
        let sql = "DELETE FROM reviews WHERE recorded_at < ?
            AND task_id NOT IN (SELECT id FROM tasks WHERE status = 'active' OR worktree IS NOT NULL)";
        self.execute(sql, [before])?;
        self.all("SELECT review FROM reviews", [], read)
    }
}
