//! What is remembered about a checkout between snapshots. Losing any of it costs only time.

use std::path::PathBuf;
use std::time::Duration;

use super::objects::{CACHES, Snapshots};
use crate::fs;
use crate::text;

/// One remembered answer, which holds for one key.
pub(super) struct Cache {
    file: PathBuf,
    key: String,
}

impl Cache {
    /// `key` is all that the answer depends on.
    pub(super) fn new(snapshots: &Snapshots<'_>, name: &str, key: impl AsRef<[u8]>) -> Self {
        let checkout = text::short_hash(snapshots.repo.checkout.as_os_str().as_encoded_bytes(), 16);
        Self { file: snapshots.state.join(CACHES).join(format!("{checkout}-{name}")), key: text::sha256(key) }
    }

    pub(super) fn read(&self) -> Option<Vec<u8>> {
        let bytes = fs::read(&self.file, 1024 * fs::MIB).ok()??;
        // The key stands at both ends, so that a file which a crash cut short is no answer.
        Some(bytes.strip_prefix(self.key.as_bytes())?.strip_suffix(self.key.as_bytes())?.to_vec())
    }

    /// As [`Self::read`], for an answer that holds only for a while.
    pub(super) fn read_within(&self, span: Duration) -> Option<Vec<u8>> {
        let age = self.file.metadata().ok()?.modified().ok()?.elapsed().ok()?;
        if age < span { self.read() } else { None }
    }

    pub(super) fn write(&self, answer: &[u8]) {
        fs::write_cache(&self.file, &[self.key.as_bytes(), answer, self.key.as_bytes()].concat());
    }
}
