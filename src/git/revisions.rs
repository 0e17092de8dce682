//! Commits, their trees and their ancestry.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::command::Git;
use super::repo::Repo;
use crate::error::{Result, bail};
use crate::model::{CommitId, Fingerprint};

impl Git {
    /// The commit that `name` stands for, if any.
    pub(crate) fn commit(&self, name: &str) -> Result<Option<CommitId>> {
        let revision = format!("{name}^{{commit}}");
        let id = self.query(&["rev-parse", "--quiet", "--verify", "--end-of-options", &revision])?;
        Ok(id.map(CommitId::from))
    }

    /// The commit of a checkout that is known to have one.
    pub(crate) fn head(&self) -> Result<CommitId> {
        self.text(&["rev-parse", "HEAD"]).map(CommitId::from)
    }

    /// The commit that the value of a flag names.
    pub(crate) fn require_commit(&self, name: &str, flag: &str) -> Result<CommitId> {
        match self.commit(name)? {
            Some(commit) => Ok(commit),
            None => bail!(Usage, "`{name}` is no commit here. Give `{flag}` a branch, a tag or a commit id."),
        }
    }

    pub(crate) fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.query(&["merge-base", "--is-ancestor", older, newer])?.is_some())
    }

    pub(crate) fn merge_base(&self, one: &str, other: &str) -> Result<Option<CommitId>> {
        Ok(self.query(&["merge-base", one, other])?.map(CommitId::from))
    }

    /// Whether a remote has any of the commits that these revisions select.
    pub(crate) fn is_any_published(&self, revisions: &[&str]) -> Result<bool> {
        let count = [&["rev-list", "--count"], revisions].concat();
        let all = self.text(&count)?;
        let unpublished = self.text(&[&count[..], &["--not", "--remotes"]].concat())?;
        Ok(all != unpublished)
    }

    pub(crate) fn head_tree(&self) -> Result<Fingerprint> {
        self.tree_of(self.commit("HEAD")?.as_ref())
    }

    /// The fingerprint that a checkout of `commit` has; without a commit, that of an empty one.
    pub(crate) fn tree_of(&self, commit: Option<&CommitId>) -> Result<Fingerprint> {
        let tree = match commit {
            Some(commit) => self.text(&["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")]),
            None => self.text(&["hash-object", "-t", "tree", "--stdin"]),
        };
        tree.map(Fingerprint::from)
    }

    /// Makes this empty folder a clone that borrows another repository's objects, and has no way to push to it.
    /// Unlike `git worktree add`, it leaves that `.git` alone, so it works in a sandbox.
    pub(crate) fn borrow_from(&self, repo: &Repo) -> Result<()> {
        // Git cannot borrow from a path with a newline, so that one is copied.
        let has_newline = repo.common_dir.as_os_str().as_bytes().contains(&b'\n');
        let way = if has_newline { "--no-hardlinks" } else { "--shared" };
        let clone = ["clone", "--quiet", way, "--no-checkout", "--template=", "--origin=origin", "--"].map(OsStr::new);
        self.bytes(&[&clone[..], &[repo.common_dir.as_os_str(), OsStr::new(".")]].concat())?;
        self.bytes(&["config", "--remove-section", "remote.origin"]).map(drop)
    }
}
