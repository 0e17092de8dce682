//! The content that records refer to, and that must therefore not be collected.

use super::Store;
use crate::error::Result;
use crate::model::Fingerprint;

/// A line for each place in which a record holds a fingerprint.
const FINGERPRINTS: &str = "SELECT content FROM (
    SELECT json_extract(baseline, '$.content') AS content FROM sessions
    UNION SELECT json_extract(gate, '$.released') FROM sessions
    UNION SELECT json_extract(baseline, '$.content') FROM visits
    UNION SELECT fingerprint FROM evidence
    UNION SELECT fingerprint FROM reviews
    UNION SELECT json_extract(review, '$.baseTree') FROM reviews
    UNION SELECT json_extract(review, '$.carriedFrom') FROM reviews
    UNION SELECT json_extract(waiver, '$.fingerprint') FROM tasks
    UNION SELECT completed_on FROM tasks
) WHERE content IS NOT NULL";

impl Store {
    /// Every fingerprint that any record holds.
    pub(crate) fn referenced_contents(&self) -> Result<Vec<Fingerprint>> {
        self.all(FINGERPRINTS, [], |row| row.get::<_, String>(0).map(Fingerprint::from))
    }
}
