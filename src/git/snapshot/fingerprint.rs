//! The identity of a checkout's content.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The git tree id of tracked and untracked files. Dirty nested checkouts append `+` and a hash of their own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn has_dirty_nested_repository(&self) -> bool {
        self.0.contains('+')
    }

    pub(super) fn tree(&self) -> &str {
        self.0.split_once('+').map_or(&self.0, |(tree, _)| tree)
    }
}

impl From<String> for Fingerprint {
    fn from(id: String) -> Self {
        Self(id)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
