//! The submodules and nested repositories of a snapshot. Its tree holds only their commits, so they are read as they are now.

use std::path::PathBuf;

use super::objects::Snapshots;
use crate::error::Result;
use crate::git::{Repo, gitlinks_in};
use crate::model::Fingerprint;

/// A checked-out submodule or nested repository.
pub(super) struct NestedCheckout {
    /// Relative to the checkout around it.
    pub path: PathBuf,
    pub repo: Repo,
    pub content: Fingerprint,
}

impl Snapshots<'_> {
    pub(super) fn nested(&self, content: &Fingerprint) -> Result<Vec<NestedCheckout>> {
        let listing = self.git()?.bytes(&["ls-tree", "-r", "-d", "-z", &content.tree()])?;
        let mut nested = Vec::new();
        for path in gitlinks_in(&listing) {
            if let Some(repo) = Repo::at(&self.repo.checkout.join(&path)) {
                let content = Snapshots::new(&repo, self.state).take()?;
                nested.push(NestedCheckout { path, repo, content });
            }
        }
        Ok(nested)
    }
}
