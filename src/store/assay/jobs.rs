//! Jobs and their pairs.

use rusqlite::{Row, params};

use crate::error::Result;
use crate::model::{AssayJob, AssayPair, JobStatus, PairOutcome, TextVersion};
use crate::store::{Store, json_column, json_text};

/// Without its pairs.
fn read_job(row: &Row<'_>) -> rusqlite::Result<AssayJob> {
    Ok(AssayJob {
        id: row.get("id")?,
        partition: row.get("partition")?,
        grouping: row.get("grouping")?,
        status: row.get("status")?,
        automatic: row.get("automatic")?,
        provenance: json_column(row, "provenance")?,
        failure_reason: row.get("failure_reason")?,
        created_at: row.get("created_at")?,
        completed_at: row.get("completed_at")?,
        pairs: Vec::new(),
    })
}

fn read_pair(row: &Row<'_>) -> rusqlite::Result<AssayPair> {
    Ok(AssayPair {
        id: row.get("id")?,
        ordinal: row.get("ordinal")?,
        note_path: row.get("note_path")?,
        note_hash: row.get("note_hash")?,
        criterion_path: row.get("criterion_path")?,
        criterion_hash: row.get("criterion_hash")?,
        criterion_id: row.get("criterion_id")?,
        kind: row.get("kind")?,
        expected_revision: row.get("expected")?,
        outcome: row.get("outcome")?,
    })
}

/// The job that a pair belongs to.
#[derive(Clone, Copy)]
pub(crate) struct JobOfPair {
    pub id: i64,
    pub completed_at: Option<i64>,
}

impl Store {
    /// The highest id that a job has ever had here.
    pub(crate) fn last_assay_job_id(&self) -> Result<i64> {
        let last = self.one("SELECT seq FROM sqlite_sequence WHERE name = 'assay_jobs'", [], |row| row.get(0))?;
        Ok(last.unwrap_or(0))
    }

    /// Gives each pair its id.
    pub(crate) fn insert_assay_job(&self, job: &mut AssayJob) -> Result<()> {
        self.execute(
            "INSERT INTO assay_jobs (id, partition, grouping, status, automatic, provenance, created_at)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![
                job.id,
                job.partition,
                job.grouping.as_str(),
                job.status.as_str(),
                job.automatic,
                json_text(&job.provenance),
                job.created_at
            ],
        )?;
        for pair in &mut job.pairs {
            pair.id = self.insert_assay_pair(job.id, pair)?;
        }
        Ok(())
    }

    fn insert_assay_pair(&self, job: i64, pair: &AssayPair) -> Result<i64> {
        self.execute(
            "INSERT INTO assay_pairs
             (job_id, ordinal, note_path, note_hash, criterion_path, criterion_hash, criterion_id, kind, expected)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                job,
                pair.ordinal,
                pair.note_path,
                pair.note_hash,
                pair.criterion_path,
                pair.criterion_hash,
                pair.criterion_id,
                pair.kind.as_str(),
                pair.expected_revision
            ],
        )?;
        Ok(self.connection.last_insert_rowid())
    }

    /// Saves what can change about a job and its pairs.
    pub(crate) fn update_assay_job(&self, job: &AssayJob) -> Result<()> {
        self.execute(
            "UPDATE assay_jobs SET status = ?, provenance = ?, failure_reason = ?, completed_at = ? WHERE id = ?",
            params![job.status.as_str(), json_text(&job.provenance), job.failure_reason, job.completed_at, job.id],
        )?;
        for pair in &job.pairs {
            let outcome = pair.outcome.map(PairOutcome::as_str);
            self.execute("UPDATE assay_pairs SET outcome = ? WHERE id = ?", params![outcome, pair.id])?;
        }
        Ok(())
    }

    pub(crate) fn assay_job(&self, id: i64) -> Result<Option<AssayJob>> {
        let job = self.one("SELECT * FROM assay_jobs WHERE id = ?", [id], read_job)?;
        job.map(|job| self.with_pairs(job)).transpose()
    }

    /// Oldest first.
    pub(crate) fn assay_jobs(&self, status: Option<JobStatus>) -> Result<Vec<AssayJob>> {
        let sql = "SELECT * FROM assay_jobs WHERE coalesce(status = ?, true) ORDER BY id";
        let jobs = self.all(sql, [status.map(JobStatus::as_str)], read_job)?;
        jobs.into_iter().map(|job| self.with_pairs(job)).collect()
    }

    fn with_pairs(&self, job: AssayJob) -> Result<AssayJob> {
        let pairs = self.all("SELECT * FROM assay_pairs WHERE job_id = ? ORDER BY ordinal", [job.id], read_pair)?;
        Ok(AssayJob { pairs, ..job })
    }

    pub(crate) fn job_of_pair(&self, pair: i64) -> Result<Option<JobOfPair>> {
        let sql =
            "SELECT job_id, completed_at FROM assay_pairs AS p JOIN assay_jobs AS j ON j.id = job_id WHERE p.id = ?";
        self.one(sql, [pair], |row| Ok(JobOfPair { id: row.get("job_id")?, completed_at: row.get("completed_at")? }))
    }

    /// Also deletes the texts that only it needed. If it was the last of its job, that goes too, and is returned.
    pub(super) fn delete_assay_pair(&self, id: i64) -> Result<Option<i64>> {
        let sql = "DELETE FROM assay_pairs WHERE id = ? RETURNING *";
        let deleted = self.one(sql, [id], |row| Ok((row.get::<_, i64>("job_id")?, read_pair(row)?)))?;
        let Some((job, pair)) = deleted else { return Ok(None) };
        self.drop_text_if_unused(TextVersion { path: &pair.note_path, hash: &pair.note_hash })?;
        self.drop_text_if_unused(TextVersion { path: &pair.criterion_path, hash: &pair.criterion_hash })?;

        let sql = "DELETE FROM assay_jobs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM assay_pairs WHERE job_id = ?1)";
        let was_last = self.execute(sql, [job])? > 0;
        Ok(was_last.then_some(job))
    }
}
