//! The texts that were reviewed. Each is kept while a pair or a baseline refers to it.

use rusqlite::Row;

use crate::error::Result;
use crate::model::TextVersion;
use crate::store::Store;
use crate::text;

pub(crate) struct SavedText {
    pub id: i64,
    pub text: String,
}

impl Store {
    pub(crate) fn save_assay_text(&self, version: TextVersion<'_>, text: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO assay_texts (path, hash, text) VALUES (?, ?, ?)";
        self.execute(sql, [version.path, version.hash, text]).map(drop)
    }

    pub(crate) fn assay_text(&self, version: TextVersion<'_>) -> Result<Option<SavedText>> {
        let sql = "SELECT id, text FROM assay_texts WHERE path = ? AND hash = ?";
        self.one(sql, [version.path, version.hash], |row| Ok(SavedText { id: row.get("id")?, text: row.get("text")? }))
    }

    pub(super) fn drop_text_if_unused(&self, version: TextVersion<'_>) -> Result<()> {
        let sql = "DELETE FROM assay_texts WHERE path = ?1 AND hash = ?2
            AND NOT EXISTS (SELECT 1 FROM assay_pairs WHERE note_path = ?1 AND note_hash = ?2)
            AND NOT EXISTS (SELECT 1 FROM assay_pairs WHERE criterion_path = ?1 AND criterion_hash = ?2)
            AND NOT EXISTS (SELECT 1 FROM assay_baselines WHERE note_path = ?1 AND note_hash = ?2)
            AND NOT EXISTS (SELECT 1 FROM assay_baselines WHERE criterion_path = ?1 AND criterion_hash = ?2)";
        self.execute(sql, [version.path, version.hash]).map(drop)
    }

    /// The path of the first text that does not match its hash.
    pub(crate) fn damaged_assay_text(&self) -> Result<Option<String>> {
        let paths = self.all("SELECT path, hash, text FROM assay_texts", [], path_if_damaged)?;
        Ok(paths.into_iter().flatten().next())
    }
}

fn path_if_damaged(row: &Row<'_>) -> rusqlite::Result<Option<String>> {
    let saved: String = row.get("text")?;
    let hash: String = row.get("hash")?;
    if text::sha256(saved) == hash { Ok(None) } else { row.get("path").map(Some) }
}
