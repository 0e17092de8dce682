use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::error::Result;
use crate::store::Store;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    pub note_path: String,
    pub criterion_path: String,
    pub model_partition: String,
}

impl Key {
    fn values(&self) -> [&str; 3] {
        [&self.note_path, &self.criterion_path, &self.model_partition]
    }
}

/// The versions of a note and a criterion that a partition's models have reviewed together. What is serialised is exported.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Baseline {
    #[serde(flatten)]
    pub key: Key,
    /// Absent for a report.
    pub outcome: Option<Outcome>,
    #[serde(rename = "note_sha256")]
    pub note_hash: String,
    #[serde(rename = "criterion_sha256")]
    pub criterion_hash: String,
    /// The store sets this.
    #[serde(skip)]
    pub revision: i64,
    #[serde(skip)]
    pub pair_id: Option<i64>,
    /// Relative to the main checkout.
    #[serde(skip)]
    pub result_path: Option<String>,
    #[serde(skip)]
    pub accepted_at: i64,
}

const KEY: &str = "note_path = ? AND criterion_path = ? AND partition = ?";

/// By position, since a selection reads tens of thousands.
fn read(row: &Row<'_>) -> rusqlite::Result<Baseline> {
    Ok(Baseline {
        key: Key { note_path: row.get(0)?, criterion_path: row.get(1)?, model_partition: row.get(2)? },
        note_hash: row.get(3)?,
        criterion_hash: row.get(4)?,
        revision: row.get(5)?,
        outcome: row.get(6)?,
        pair_id: row.get(7)?,
        result_path: row.get(8)?,
        accepted_at: row.get(9)?,
    })
}

impl Store {
    pub(crate) fn assay_baseline(&self, key: &Key) -> Result<Option<Baseline>> {
        self.one(&format!("SELECT * FROM assay_baselines WHERE {KEY}"), key.values(), read)
    }

    /// Sorted by criterion, then by partition.
    pub(crate) fn note_baselines(&self, note: &str) -> Result<Vec<Baseline>> {
        self.all("SELECT * FROM assay_baselines WHERE note_path = ? ORDER BY criterion_path, partition", [note], read)
    }

    pub(crate) fn assay_baselines(&self) -> Result<Vec<Baseline>> {
        self.all("SELECT * FROM assay_baselines ORDER BY note_path, criterion_path, partition", [], read)
    }

    /// The baseline's revision; the last one, negated, if it is retired; 0 if there never was one.
    pub(crate) fn assay_revision(&self, key: &Key) -> Result<i64> {
        let find = |table: &str| {
            self.one(&format!("SELECT revision FROM {table} WHERE {KEY}"), key.values(), |row| row.get::<_, i64>(0))
        };
        find("assay_baselines")?.map_or_else(|| Ok(-find("assay_retired")?.unwrap_or(0)), Ok)
    }

    /// Makes or replaces a baseline, and prunes what only the old one needed. Returns a job that this left empty.
    pub(crate) fn put_baseline(&self, new: &Baseline) -> Result<Option<i64>> {
        let (old, revision) = (self.assay_baseline(&new.key)?, self.assay_revision(&new.key)?.abs() + 1);
        let Baseline { key, outcome, note_hash, criterion_hash, pair_id, result_path, accepted_at, .. } = new;
        let [note, criterion, partition] = key.values();
        self.execute(
            "INSERT OR REPLACE INTO assay_baselines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                note,
                criterion,
                partition,
                note_hash,
                criterion_hash,
                revision,
                outcome.map(Outcome::as_str),
                pair_id,
                result_path,
                accepted_at
            ],
        )?;
        let Some(old) = old else { return Ok(None) };
        let emptied =
            old.pair_id.filter(|old| Some(*old) != *pair_id).map(|pair| self.delete_pair(pair)).transpose()?;
        self.drop_text_if_unused(note, &old.note_hash)?;
        self.drop_text_if_unused(criterion, &old.criterion_hash)?;
        Ok(emptied.flatten())
    }

    /// Whether there was one. Its evidence stays.
    pub(crate) fn retire_baseline(&self, key: &Key) -> Result<bool> {
        self.transaction(|| {
            let keep = format!("INSERT OR REPLACE INTO assay_retired SELECT note_path, criterion_path, partition, revision FROM assay_baselines WHERE {KEY}");
            self.execute(&keep, key.values())?;
            Ok(self.execute(&format!("DELETE FROM assay_baselines WHERE {KEY}"), key.values())? > 0)
        })
    }

    fn delete_pair(&self, id: i64) -> Result<Option<i64>> {
        let sql = "DELETE FROM assay_pairs WHERE id = ? RETURNING job_id, note_path, note_hash, criterion_path, criterion_hash";
        let read = |row: &Row<'_>| {
            Ok((
                row.get::<_, i64>(0)?,
                [(row.get::<_, String>(1)?, row.get::<_, String>(2)?), (row.get(3)?, row.get(4)?)],
            ))
        };
        let Some((job, texts)) = self.one(sql, [id], read)? else { return Ok(None) };
        texts.iter().try_for_each(|(path, hash)| self.drop_text_if_unused(path, hash))?;
        let empty = "DELETE FROM assay_jobs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM assay_pairs WHERE job_id = ?1)";
        Ok((self.execute(empty, [job])? > 0).then_some(job))
    }
}
