//! Who worked in a checkout, and when.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{Store, path_bytes};
use crate::error::Result;
use crate::model::{SessionId, TaskId};

impl Store {
    /// When each session started that began in a checkout, or has visited it.
    pub(crate) fn session_starts(&self, checkout: &Path) -> Result<Vec<(SessionId, SystemTime)>> {
        let sql = "SELECT id, started_at * 1000000000 + started_nanoseconds FROM sessions
            WHERE checkout = ?1 OR id IN (SELECT session_id FROM visits WHERE checkout = ?1)";
        self.all(sql, [path_bytes(checkout)], |row| {
            Ok((row.get(0)?, UNIX_EPOCH + Duration::from_nanos(row.get::<_, i64>(1)?.unsigned_abs())))
        })
    }

    pub(crate) fn active_task_ids(&self, checkout: &Path) -> Result<Vec<TaskId>> {
        let sql = "SELECT id FROM tasks WHERE status = 'active' AND checkout = ?";
        self.all(sql, [path_bytes(checkout)], |row| row.get(0))
    }

    /// When a verifier last ran in a checkout on content that a task was then completed on.
    pub(crate) fn last_proven_at(&self, checkout: &Path) -> Result<Option<SystemTime>> {
        let sql = "SELECT max(recorded_at) FROM evidence JOIN tasks ON completed_on = fingerprint
            WHERE evidence.checkout = ?";
        let seconds = self.one(sql, [path_bytes(checkout)], |row| row.get::<_, Option<i64>>(0))?.flatten();
        Ok(seconds.map(|seconds| UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs())))
    }
}
