use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::{Grouping, Key, Kind, Outcome, Status};
use crate::error::Result;
use crate::store::{Store, json_column, json_text};

#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub id: i64,
    pub partition: String,
    pub grouping: Grouping,
    pub status: Status,
    /// Whether `assay run` made it.
    pub automatic: bool,
    pub provenance: Provenance,
    pub failure_reason: Option<String>,
    pub created_at: i64,
    pub completed_at: Option<i64>,
    pub pairs: Vec<Pair>,
}

/// Who did a job, as far as that was reported.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Provenance {
    pub runner: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub telemetry: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Pair {
    pub id: i64,
    pub ordinal: i64,
    pub note_path: String,
    pub note_hash: String,
    pub criterion_path: String,
    pub criterion_hash: String,
    pub criterion_id: String,
    pub kind: Kind,
    /// What [`Store::assay_revision`] gave when the job was made.
    pub expected: i64,
    pub outcome: Option<Outcome>,
}

impl Pair {
    pub(crate) fn key(&self, partition: &str) -> Key {
        Key {
            note_path: self.note_path.clone(),
            criterion_path: self.criterion_path.clone(),
            model_partition: partition.to_owned(),
        }
    }
}

fn read_job(row: &Row<'_>) -> rusqlite::Result<Job> {
    Ok(Job {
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

fn read_pair(row: &Row<'_>) -> rusqlite::Result<Pair> {
    Ok(Pair {
        id: row.get("id")?,
        ordinal: row.get("ordinal")?,
        note_path: row.get("note_path")?,
        note_hash: row.get("note_hash")?,
        criterion_path: row.get("criterion_path")?,
        criterion_hash: row.get("criterion_hash")?,
        criterion_id: row.get("criterion_id")?,
        kind: row.get("kind")?,
        expected: row.get("expected")?,
        outcome: row.get("outcome")?,
    })
}

impl Store {
    /// The highest id that a job has ever had here.
    pub(crate) fn last_job_id(&self) -> Result<i64> {
        Ok(self.one("SELECT seq FROM sqlite_sequence WHERE name = 'assay_jobs'", [], |row| row.get(0))?.unwrap_or(0))
    }

    /// Gives each pair its id.
    pub(crate) fn insert_job(&self, job: &mut Job) -> Result<()> {
        self.execute(
            "INSERT INTO assay_jobs (id, partition, grouping, status, automatic, provenance, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![job.id, job.partition, job.grouping.as_str(), job.status.as_str(), job.automatic, json_text(&job.provenance), job.created_at],
        )?;
        for pair in &mut job.pairs {
            let Pair {
                ordinal,
                note_path,
                note_hash,
                criterion_path,
                criterion_hash,
                criterion_id,
                kind,
                expected,
                ..
            } = &*pair;
            self.execute(
                "INSERT INTO assay_pairs (job_id, ordinal, note_path, note_hash, criterion_path, criterion_hash, criterion_id, kind, expected)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![job.id, ordinal, note_path, note_hash, criterion_path, criterion_hash, criterion_id, kind.as_str(), expected],
            )?;
            pair.id = self.connection.last_insert_rowid();
        }
        Ok(())
    }

    /// Saves what can change about a job and its pairs.
    pub(crate) fn update_job(&self, job: &Job) -> Result<()> {
        self.execute(
            "UPDATE assay_jobs SET status = ?, provenance = ?, failure_reason = ?, completed_at = ? WHERE id = ?",
            params![job.status.as_str(), json_text(&job.provenance), job.failure_reason, job.completed_at, job.id],
        )?;
        let save = |pair: &Pair| {
            self.execute(
                "UPDATE assay_pairs SET outcome = ? WHERE id = ?",
                params![pair.outcome.map(Outcome::as_str), pair.id],
            )
        };
        job.pairs.iter().try_for_each(|pair| save(pair).map(drop))
    }

    pub(crate) fn job(&self, id: i64) -> Result<Option<Job>> {
        self.one("SELECT * FROM assay_jobs WHERE id = ?", [id], read_job)?.map(|job| self.with_pairs(job)).transpose()
    }

    /// Oldest first.
    pub(crate) fn jobs(&self, status: Option<Status>) -> Result<Vec<Job>> {
        let jobs = self.all(
            "SELECT * FROM assay_jobs WHERE coalesce(status = ?, true) ORDER BY id",
            [status.map(Status::as_str)],
            read_job,
        )?;
        jobs.into_iter().map(|job| self.with_pairs(job)).collect()
    }

    /// The job of a pair, and when it ended.
    pub(crate) fn job_of_pair(&self, pair: i64) -> Result<Option<(i64, Option<i64>)>> {
        let sql =
            "SELECT job_id, completed_at FROM assay_pairs AS p JOIN assay_jobs AS j ON j.id = job_id WHERE p.id = ?";
        self.one(sql, [pair], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    fn with_pairs(&self, job: Job) -> Result<Job> {
        Ok(Job {
            pairs: self.all("SELECT * FROM assay_pairs WHERE job_id = ? ORDER BY ordinal", [job.id], read_pair)?,
            ..job
        })
    }
}
