//! What `git status` says about a checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::Git;
use crate::error::Result;
use crate::model::CommitId;

pub(crate) struct Status {
    /// Git's own words. They change with HEAD, the index and the set of uncommitted paths.
    pub report: Vec<u8>,
    /// Absent on a branch with no commit.
    pub head: Option<CommitId>,
    /// Every path that is staged, modified or untracked.
    pub uncommitted: Vec<PathBuf>,
    /// Those whose file differs from the index.
    pub unstaged: Vec<PathBuf>,
}

impl Git {
    pub(crate) fn status(&self) -> Result<Status> {
        self.status_with("--untracked-files=all", "--ignore-submodules=none")
    }

    /// For a caller that looks into each submodule by itself.
    pub(crate) fn status_without_submodule_files(&self) -> Result<Status> {
        self.status_with("--untracked-files=all", "--ignore-submodules=dirty")
    }

    /// Whether anything is modified, staged or untracked.
    pub(crate) fn is_dirty(&self) -> Result<bool> {
        Ok(self.head_and_dirt()?.1)
    }

    /// The commit of HEAD and [`Self::is_dirty`], from one call.
    pub(crate) fn head_and_dirt(&self) -> Result<(Option<CommitId>, bool)> {
        let status = self.status_with("--untracked-files=normal", "--ignore-submodules=none")?;
        Ok((status.head, !status.uncommitted.is_empty()))
    }

    fn status_with(&self, untracked: &str, submodules: &str) -> Result<Status> {
        let format = ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z"];
        self.bytes(&[&format[..], &[untracked, submodules]].concat()).map(Status::parse)
    }
}

impl Status {
    fn parse(report: Vec<u8>) -> Self {
        let mut status = Self { report: Vec::new(), head: None, uncommitted: Vec::new(), unstaged: Vec::new() };
        for record in report.split(|&byte| byte == 0) {
            if let Some(commit) = record.strip_prefix(b"# branch.oid ").filter(|&commit| commit != b"(initial)") {
                status.head = Some(String::from_utf8_lossy(commit).as_ref().into());
            }
            let (fields_before_path, is_unstaged) = match record {
                [b'?', ..] => (1, true),
                [b'1', b' ', _staged, in_checkout, ..] => (8, *in_checkout != b'.'),
                [b'u', ..] => (10, true),
                _ => continue,
            };
            let Some(path) = record.splitn(fields_before_path + 1, |&byte| byte == b' ').last() else { continue };
            let path = PathBuf::from(OsStr::from_bytes(path));
            status.unstaged.extend(is_unstaged.then(|| path.clone()));
            status.uncommitted.push(path);
        }
        Self { report, ..status }
    }
}
