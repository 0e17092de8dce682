//! What a tree holds at one path.

use std::ffi::OsStr;
use std::path::Path;

use super::command::Git;
use crate::error::Result;
use crate::model::CommitId;

const ABSENT: &str = "000000";
const PLAIN_FILE: &str = "100644";
const GITLINK: &str = "160000";

/// The mode and the object id of a file, a link or a gitlink, as git writes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TreeEntry {
    pub mode: String,
    pub id: String,
}

impl TreeEntry {
    /// `None` for the mode that git gives to a path which is absent.
    pub(super) fn new(mode: &str, id: &str) -> Option<Self> {
        (mode != ABSENT).then(|| Self { mode: mode.to_owned(), id: id.to_owned() })
    }

    /// Reads `MODE ID`, and ignores what follows.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        Self::new(words.next()?, words.next()?)
    }

    pub(crate) fn plain_file(id: String) -> Self {
        Self { mode: PLAIN_FILE.into(), id }
    }

    /// A submodule or a nested repository that stands at this commit.
    pub(crate) fn gitlink(commit: &CommitId) -> Self {
        Self { mode: GITLINK.into(), id: commit.to_string() }
    }

    pub(crate) fn is_gitlink(&self) -> bool {
        self.mode == GITLINK
    }

    pub(super) fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    /// Whether both are files, both links or both gitlinks.
    pub(super) fn has_type_of(&self, other: &Self) -> bool {
        self.mode == other.mode || (self.is_file() && other.is_file())
    }
}

impl Git {
    /// `None` if the commit has nothing there, or a folder.
    pub(crate) fn entry(&self, commit: &str, path: &Path) -> Result<Option<TreeEntry>> {
        let command = ["--literal-pathspecs", "ls-tree", "-z", commit, "--"].map(OsStr::new);
        let line = self.text(&[&command[..], &[path.as_os_str()]].concat())?;
        let words: Vec<_> = line.split([' ', '\t']).collect();
        Ok(match words[..] {
            [mode, kind, id, ..] if kind != "tree" => TreeEntry::new(mode, id),
            _ => None,
        })
    }

    /// The bytes that a checkout of `commit` has at `path`.
    pub(crate) fn checked_out_bytes(&self, commit: &str, path: &Path) -> Result<Option<Vec<u8>>> {
        let object = [OsStr::new(commit), path.as_os_str()].join(OsStr::new(":"));
        let shown = self.attempt(&["cat-file".as_ref(), "--filters".as_ref(), object.as_os_str()])?;
        Ok(shown.success().then_some(shown.stdout))
    }
}
