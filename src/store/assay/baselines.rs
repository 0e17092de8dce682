//! Baselines. A key's revision only ever rises, even across a retirement, so a job can tell that it has come too late.

use rusqlite::{Row, params};

use crate::error::Result;
use crate::model::{PairBaseline, PairKey, PairOutcome};
use crate::store::Store;

const HAS_KEY: &str = "note_path = ? AND criterion_path = ? AND partition = ?";

fn key_params(key: &PairKey) -> [&str; 3] {
    [&key.note_path, &key.criterion_path, &key.model_partition]
}

/// By position, since a selection reads tens of thousands.
fn read(row: &Row<'_>) -> rusqlite::Result<PairBaseline> {
    Ok(PairBaseline {
        key: PairKey { note_path: row.get(0)?, criterion_path: row.get(1)?, model_partition: row.get(2)? },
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
    pub(crate) fn assay_baseline(&self, key: &PairKey) -> Result<Option<PairBaseline>> {
        self.one(&format!("SELECT * FROM assay_baselines WHERE {HAS_KEY}"), key_params(key), read)
    }

    /// Sorted by criterion, then by partition.
    pub(crate) fn note_baselines(&self, note: &str) -> Result<Vec<PairBaseline>> {
        self.all("SELECT * FROM assay_baselines WHERE note_path = ? ORDER BY criterion_path, partition", [note], read)
    }

    pub(crate) fn assay_baselines(&self) -> Result<Vec<PairBaseline>> {
        self.all("SELECT * FROM assay_baselines ORDER BY note_path, criterion_path, partition", [], read)
    }

    /// The first baseline whose job did not complete, or one of whose texts is gone.
    pub(crate) fn unfounded_assay_baseline(&self) -> Result<Option<PairBaseline>> {
        let sql = "SELECT * FROM assay_baselines AS b WHERE pair_id IS NOT NULL AND (
            NOT EXISTS (SELECT 1 FROM assay_pairs AS p JOIN assay_jobs AS j ON j.id = job_id WHERE p.id = pair_id AND status = 'completed')
            OR NOT EXISTS (SELECT 1 FROM assay_texts WHERE path = b.note_path AND hash = b.note_hash)
            OR NOT EXISTS (SELECT 1 FROM assay_texts WHERE path = b.criterion_path AND hash = b.criterion_hash)) LIMIT 1";
        self.one(sql, [], read)
    }

    /// The baseline's revision; the last one, negated, if it is retired; 0 if there never was one.
    pub(crate) fn assay_revision(&self, key: &PairKey) -> Result<i64> {
        match self.revision_in("assay_baselines", key)? {
            Some(revision) => Ok(revision),
            None => Ok(-self.revision_in("assay_retired", key)?.unwrap_or(0)),
        }
    }

    fn revision_in(&self, table: &str, key: &PairKey) -> Result<Option<i64>> {
        self.one(&format!("SELECT revision FROM {table} WHERE {HAS_KEY}"), key_params(key), |row| row.get(0))
    }

    /// Makes or replaces a baseline, and prunes what only the old one needed. Returns a job that this left empty.
    pub(crate) fn put_assay_baseline(&self, new: &PairBaseline) -> Result<Option<i64>> {
        let old = self.assay_baseline(&new.key)?;
        let revision = self.assay_revision(&new.key)?.abs() + 1;
        self.execute(
            "INSERT OR REPLACE INTO assay_baselines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                new.key.note_path,
                new.key.criterion_path,
                new.key.model_partition,
                new.note_hash,
                new.criterion_hash,
                revision,
                new.outcome.map(PairOutcome::as_str),
                new.pair_id,
                new.result_path,
                new.accepted_at
            ],
        )?;
        let Some(old) = old else { return Ok(None) };
        let emptied_job = match old.pair_id {
            Some(pair) if old.pair_id != new.pair_id => self.delete_assay_pair(pair)?,
            _ => None,
        };
        self.drop_text_if_unused(old.note())?;
        self.drop_text_if_unused(old.criterion())?;
        Ok(emptied_job)
    }

    /// Whether there was one. Its evidence stays.
    pub(crate) fn retire_assay_baseline(&self, key: &PairKey) -> Result<bool> {
        let keep_revision = format!(
            "INSERT OR REPLACE INTO assay_retired
             SELECT note_path, criterion_path, partition, revision FROM assay_baselines WHERE {HAS_KEY}"
        );
        self.transaction(|| {
            self.execute(&keep_revision, key_params(key))?;
            let deleted = self.execute(&format!("DELETE FROM assay_baselines WHERE {HAS_KEY}"), key_params(key))?;
            Ok(deleted > 0)
        })
    }
}
