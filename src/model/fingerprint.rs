//! The identity of a checkout's content.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::TreeId;

/// The git tree id of tracked and untracked files. Dirty nested checkouts append `+` and a hash of their own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Fingerprint(String);

impl Fingerprint {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn has_dirty_nested_repository(&self) -> bool {
        self.0.contains('+')
    }

    /// Other files, beside the same nested checkouts.
    pub(crate) fn with_tree(&self, tree: &TreeId) -> Self {
        Self(self.0.replacen(self.tree().as_str(), tree, 1))
    }

    pub(crate) fn tree(&self) -> TreeId {
        self.0.split_once('+').map_or(self.as_str(), |(tree, _)| tree).into()
    }
}

impl From<String> for Fingerprint {
    fn from(id: String) -> Self {
        Self(id)
    }
}

impl From<TreeId> for Fingerprint {
    fn from(tree: TreeId) -> Self {
        Self(tree.to_string())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
