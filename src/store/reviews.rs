use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::{Store, TaskId, json_column, json_text, now, word_type};
use crate::agent::{Outage, Usage};
use crate::error::Result;
use crate::git::Fingerprint;

word_type! { ReviewStatus { Pass = "PASS", Fail = "FAIL", NotRun = "NOT_RUN" } }

/// One review of a task's change from `base` to `fingerprint`. One that passed is an attestation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub task_id: TaskId,
    pub fingerprint: Fingerprint,
    pub base: Option<String>,
    pub base_tree: Fingerprint,
    pub status: ReviewStatus,
    /// Those that gave a verdict.
    pub sessions: Vec<ReviewSession>,
    /// Why it did not run to its end.
    pub outage: Option<Outage>,
    /// Changed paths that no reviewer could read: binary files and nested repositories.
    pub not_inspected: Vec<String>,
    /// The content that was reviewed, where a clean rebase has since moved it.
    pub carried_from: Option<Fingerprint>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewSession {
    pub target: String,
    pub session_id: Option<String>,
    pub usage: Usage,
    /// The report's name in the reviews folder.
    pub report: String,
    /// The SHA-256 of that file.
    pub digest: String,
}

fn read(row: &Row<'_>) -> rusqlite::Result<Review> {
    json_column(row, "review")
}

impl Store {
    pub fn record_review(&self, review: &Review) -> Result<()> {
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

    pub fn void_reviews(&self, task: &TaskId, content: &Fingerprint) -> Result<()> {
        let sql = "UPDATE reviews SET voided = 1 WHERE task_id = ? AND fingerprint = ? AND status = 'PASS'";
        self.execute(sql, params![task, content.as_str()]).map(drop)
    }

    /// A task's reviews that stand, newest first.
    pub fn reviews(&self, task: &TaskId) -> Result<Vec<Review>> {
        self.all("SELECT review FROM reviews WHERE task_id = ? AND NOT voided ORDER BY rowid DESC", [task], read)
    }

    /// The passed reviews of one content, for any task that is not archived, newest first.
    pub fn passed_reviews(&self, content: &Fingerprint) -> Result<Vec<Review>> {
        let sql = "SELECT review FROM reviews JOIN tasks ON tasks.id = task_id
            WHERE fingerprint = ? AND reviews.status = 'PASS' AND NOT voided AND tasks.status != 'archived'
            ORDER BY reviews.rowid DESC";
        self.all(sql, [content.as_str()], read)
    }

    /// Forgets the old reviews of tasks that are over. Returns those that are left.
    pub fn prune_reviews(&self, before: i64) -> Result<Vec<Review>> {
        let sql = "DELETE FROM reviews WHERE recorded_at < ?
            AND task_id NOT IN (SELECT id FROM tasks WHERE status = 'active' OR worktree IS NOT NULL)";
        self.execute(sql, [before])?;
        self.all("SELECT review FROM reviews", [], read)
    }
}
