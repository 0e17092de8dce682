//! Reads the one `git status` that tells what a checkout has beyond its last commit.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::{Git, records};
use crate::history::step::{Head, IndexEntry};
use crate::history::version::Blob;
use crate::model::CommitId;

/// Whole folders are named once, whether untracked or ignored, so that git spends nothing on `node_modules/`.
const COMMAND: &str = "status --porcelain=v2 --branch --no-ahead-behind --no-renames -z --untracked-files=normal \
    --ignored=matching --ignore-submodules=dirty --";

/// A tracked path that differs from the last commit, in the index or on disk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::history) struct Listed {
    pub committed: Option<Blob>,
    pub index: Vec<IndexEntry>,
    /// Whether the file differs from the index.
    pub is_modified: bool,
}

/// Its paths are relative to the checkout.
#[derive(Default)]
pub(in crate::history) struct Status {
    pub commit: Option<CommitId>,
    branch: Option<String>,
    pub tracked: Vec<(PathBuf, Listed)>,
    /// Files and whole folders.
    pub untracked: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
}

impl Status {
    /// Git does not look into the folders that are `left_out`.
    pub(in crate::history) fn of<'a>(checkout: &Path, left_out: impl Iterator<Item = &'a Path>) -> Result<Self> {
        let mut arguments: Vec<OsString> = COMMAND.split_whitespace().map(Into::into).collect();
        for folder in left_out {
            arguments.push([OsStr::new(":(exclude,literal)"), folder.as_os_str()].into_iter().collect());
        }
        let report = Git::at(checkout).bytes_retried(&arguments)?;
        let mut status = Self::default();
        for record in records(&report) {
            status.read(record);
        }
        Ok(status)
    }

    pub(in crate::history) fn head(&self) -> Head {
        match &self.branch {
            Some(branch) => Head::Branch(branch.clone()),
            None => Head::Detached(self.commit.clone().unwrap_or_default()),
        }
    }

    fn read(&mut self, record: &[u8]) {
        let field_count = match record[0] {
            b'1' => 8,
            b'u' => 10,
            b'#' => 2,
            _ => 1,
        };
        let mut parts: Vec<&[u8]> = record.splitn(field_count + 1, |&byte| byte == b' ').collect();
        let last = parts.pop().unwrap_or_default();
        let fields: Vec<&str> = parts.iter().map(|field| str::from_utf8(field).unwrap_or_default()).collect();
        // Collecting drops the slash that ends a folder.
        let path: PathBuf = Path::new(OsStr::from_bytes(last)).components().collect();
        match fields[..] {
            ["#", "branch.oid"] if last != b"(initial)" => {
                self.commit = Some(String::from_utf8_lossy(last).as_ref().into())
            }
            ["#", "branch.head"] if last != b"(detached)" => self.branch = Some(String::from_utf8_lossy(last).into()),
            ["?"] => self.untracked.push(path),
            ["!"] => self.ignored.push(path),
            ["1", state, _, committed_mode, staged_mode, _, committed_id, staged_id] => {
                let committed = Blob::new(committed_mode, committed_id);
                let index = IndexEntry::merged(Blob::new(staged_mode, staged_id));
                self.tracked.push((path, Listed { committed, index, is_modified: !state.ends_with('.') }));
            }
            ["u", _, _, base_mode, our_mode, their_mode, _, base_id, our_id, their_id] => {
                let ours = Blob::new(our_mode, our_id);
                let stages = [Blob::new(base_mode, base_id), ours.clone(), Blob::new(their_mode, their_id)];
                let index =
                    (1..).zip(stages).filter_map(|(stage, blob)| Some(IndexEntry { blob: blob?, stage, copy: None }));
                self.tracked.push((path, Listed { committed: ours, index: index.collect(), is_modified: true }));
            }
            _ => {}
        }
    }
}
