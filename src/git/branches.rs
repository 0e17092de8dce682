//! Local branches, by their short names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::command::Git;
use crate::error::Result;
use crate::model::CommitId;

const HEADS: &str = "refs/heads/";

impl Git {
    /// The checked-out branch; `None` when HEAD is detached.
    pub(crate) fn branch(&self) -> Result<Option<String>> {
        let full = self.query(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(full.and_then(|name| name.strip_prefix(HEADS).map(str::to_owned)))
    }

    /// The branches with exactly this name, or with a name below it.
    pub(crate) fn branches_at(&self, name: &str) -> Result<Vec<String>> {
        let names = self.text(&["for-each-ref", "--format=%(refname:lstrip=2)", &format!("{HEADS}{name}")])?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    pub(crate) fn branch_tip(&self, name: &str) -> Result<Option<CommitId>> {
        self.commit(&format!("{HEADS}{name}"))
    }

    /// The branch that once had this name. A rename takes the branch's reflog along, and adds a line to it.
    pub(crate) fn renamed_branch(&self, old: &str) -> Result<Option<String>> {
        let line = format!("--grep-reflog=renamed {HEADS}{old} to ");
        let options = ["--walk-reflogs", "--fixed-strings", "--no-show-signature", "--format=%gD", "--branches"];
        let found = self.text(&[&["log", "-1", &line][..], &options].concat())?;
        Ok(found.rsplit_once("@{").map(|(name, _)| name.strip_prefix(HEADS).unwrap_or(name).to_owned()))
    }

    /// Where git believes that a branch is checked out.
    pub(crate) fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let listing = self.bytes_retried(&["for-each-ref", "--format=%(worktreepath)", &format!("{HEADS}{branch}")])?;
        let path = listing.strip_suffix(b"\n").filter(|path| !path.is_empty());
        Ok(path.map(|path| OsStr::from_bytes(path).into()))
    }
}
