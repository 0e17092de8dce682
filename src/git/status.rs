//! What `git status` says about a checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::command::Git;
use super::records::records;
use crate::error::Result;
use crate::model::CommitId;

pub(crate) struct GitStatus {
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
    pub(crate) fn status(&self) -> Result<GitStatus> {
        self.status_with("--untracked-files=all", "--ignore-submodules=none")
    }

    /// For a caller that looks into each submodule by itself.
    pub(crate) fn status_without_submodule_files(&self) -> Result<GitStatus> {
        self.status_with("--untracked-files=all", "--ignore-submodules=dirty")
    }

    /// Whether anything is modified, staged or untracked.
    pub(crate) fn is_dirty(&self) -> Result<bool> {
        let (_, is_dirty) = self.head_and_dirt()?;
        Ok(is_dirty)
    }

    /// The commit of HEAD and [`Self::is_dirty`], from one call.
    pub(crate) fn head_and_dirt(&self) -> Result<(Option<CommitId>, bool)> {
        let status = self.status_with("--untracked-files=normal", "--ignore-submodules=none")?;
        Ok((status.head, !status.uncommitted.is_empty()))
    }

    fn status_with(&self, untracked: &str, submodules: &str) -> Result<GitStatus> {
        let format = ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z"];
        self.bytes_retried(&[&format[..], &[untracked, submodules]].concat()).map(GitStatus::parse)
    }
}

impl GitStatus {
    fn parse(report: Vec<u8>) -> Self {
        let mut status = Self { report: Vec::new(), head: None, uncommitted: Vec::new(), unstaged: Vec::new() };
        for record in records(&report) {
            status.read(record);
        }
        Self { report, ..status }
    }

    fn read(&mut self, record: &[u8]) {
        match record {
            [b'?', ..] => self.add_unstaged(path_after(1, record)),
            [b'u', ..] => self.add_unstaged(path_after(10, record)),
            [b'1', b' ', _staged, b'.', ..] => self.uncommitted.push(path_after(8, record)),
            [b'1', ..] => self.add_unstaged(path_after(8, record)),
            _ => {
                if let Some(commit) = record.strip_prefix(b"# branch.oid ")
                    && commit != b"(initial)"
                {
                    self.head = Some(String::from_utf8_lossy(commit).as_ref().into());
                }
            }
        }
    }

    fn add_unstaged(&mut self, path: PathBuf) {
        self.unstaged.push(path.clone());
        self.uncommitted.push(path);
    }
}

/// The path that ends a record, after so many fields.
fn path_after(fields: usize, record: &[u8]) -> PathBuf {
    let path = record.splitn(fields + 1, |&byte| byte == b' ').last().unwrap_or_default();
    OsStr::from_bytes(path).into()
}
