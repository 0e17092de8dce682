//! Assay jobs, their pairs, the baselines that they leave, and the texts that those stand on.

mod baselines;
mod commonplace;
mod jobs;

use rusqlite::params;

pub(crate) use self::baselines::{Baseline, Key};
pub(crate) use self::commonplace::read_commonplace;
pub(crate) use self::jobs::{Job, Pair, Provenance};
use super::Store;
use crate::error::Result;
use crate::model::word_type;
use crate::text;

word_type! {
    /// A verdict has an outcome, and a report has none.
    #[derive(clap::ValueEnum)] Kind { Verdict = "verdict", Report = "report" }
}
word_type! { #[derive(clap::ValueEnum)] Outcome { Pass = "pass", Warn = "warn", Fail = "fail" } }
word_type! { #[derive(clap::ValueEnum)] Status { Queued = "queued", Completed = "completed", Failed = "failed" } }
word_type! { #[derive(clap::ValueEnum)] Grouping { Note = "note", Criterion = "criterion" } }

impl Store {
    pub(crate) fn save_assay_text(&self, path: &str, hash: &str, text: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO assay_texts (path, hash, text) VALUES (?, ?, ?)", [path, hash, text])
            .map(drop)
    }

    /// Its number and its text.
    pub(crate) fn assay_text(&self, path: &str, hash: &str) -> Result<Option<(i64, String)>> {
        self.one("SELECT id, text FROM assay_texts WHERE path = ? AND hash = ?", [path, hash], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }

    fn drop_text_if_unused(&self, path: &str, hash: &str) -> Result<()> {
        let sql = "DELETE FROM assay_texts WHERE path = ?1 AND hash = ?2
            AND NOT EXISTS (SELECT 1 FROM assay_pairs WHERE note_path = ?1 AND note_hash = ?2)
            AND NOT EXISTS (SELECT 1 FROM assay_pairs WHERE criterion_path = ?1 AND criterion_hash = ?2)
            AND NOT EXISTS (SELECT 1 FROM assay_baselines WHERE note_path = ?1 AND note_hash = ?2)
            AND NOT EXISTS (SELECT 1 FROM assay_baselines WHERE criterion_path = ?1 AND criterion_hash = ?2)";
        self.execute(sql, params![path, hash]).map(drop)
    }

    /// The first thing that is wrong with the assay records.
    pub(crate) fn assay_fault(&self) -> Result<Option<String>> {
        let damaged = self.all("SELECT path, hash, text FROM assay_texts", [], |row| {
            let is_sound = text::sha256(row.get::<_, String>(2)?) == row.get::<_, String>(1)?;
            (!is_sound).then(|| row.get::<_, String>(0)).transpose()
        })?;
        if let Some(path) = damaged.into_iter().flatten().next() {
            return Ok(Some(format!("the snapshot of {path} does not match its hash")));
        }
        let unfounded = "SELECT note_path || ' :: ' || criterion_path FROM assay_baselines AS b WHERE pair_id IS NOT NULL AND (
            NOT EXISTS (SELECT 1 FROM assay_pairs AS p JOIN assay_jobs AS j ON j.id = job_id WHERE p.id = pair_id AND status = 'completed')
            OR NOT EXISTS (SELECT 1 FROM assay_texts WHERE path = b.note_path AND hash = b.note_hash)
            OR NOT EXISTS (SELECT 1 FROM assay_texts WHERE path = b.criterion_path AND hash = b.criterion_hash)) LIMIT 1";
        let key = self.one(unfounded, [], |row| row.get::<_, String>(0))?;
        Ok(key.map(|key| format!("the baseline of {key} lacks its completed evidence or a snapshot")))
    }
}
