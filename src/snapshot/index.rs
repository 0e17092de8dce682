//! A private copy of a checkout's index, to build trees in.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::objects::Snapshots;
use crate::error::{Error, Result};
use crate::fs::{self, Stamp};
use crate::git::{Git, TreeEntry, join_record, path_list};
use crate::model::TreeId;

pub(super) struct PrivateIndex {
    /// Git, working on this index.
    pub git: Git,
    /// Of the index that this is a copy of. A repository in which nothing was ever staged has none.
    pub source: Option<Stamp>,
    _folder: tempfile::TempDir,
}

/// What staging a file does with its content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Staging {
    Hash,
    Copy,
}

impl PrivateIndex {
    pub(super) fn copy_of(snapshots: &Snapshots<'_>) -> Result<Self> {
        let state = snapshots.state;
        let folder =
            tempfile::Builder::new().prefix("index-").tempdir_in(state).map_err(Error::io("write in", state))?;
        let original = snapshots.repo.git_dir.join("index");
        let copy = folder.path().join("index");
        let source = copy_index(&original, &copy).map_err(Error::io("copy", &original))?;
        Ok(Self { git: snapshots.git()?.with("GIT_INDEX_FILE", copy), source, _folder: folder })
    }

    /// Puts entries in. That also clears their flags, and what git remembered of their files.
    pub(super) fn set(&self, entries: &[(PathBuf, TreeEntry)]) -> Result<()> {
        let mut records = Vec::new();
        for (path, TreeEntry { mode, id }) in entries {
            records.extend(join_record(&format!("{mode} {id}"), path));
        }
        self.update(&["--index-info"], &records)
    }

    pub(super) fn remove(&self, paths: &[PathBuf]) -> Result<()> {
        self.update(&["--force-remove", "--stdin"], &path_list(paths))
    }

    /// Stages files as `git add` would. One that has gone meanwhile is removed.
    pub(super) fn stage(&self, paths: &[PathBuf], staging: Staging) -> Result<()> {
        let mut options = vec!["--add", "--remove", "--replace"];
        if staging == Staging::Hash {
            options.push("--info-only");
        }
        options.push("--stdin");
        self.update(&options, &path_list(paths))
    }

    fn update(&self, options: &[&str], input: &[u8]) -> Result<()> {
        if !input.is_empty() {
            self.git.bytes_from(&[&["update-index", "-z"], options].concat(), input)?;
        }
        Ok(())
    }

    pub(super) fn write_tree(&self) -> Result<TreeId> {
        self.git.text(&["write-tree", "--missing-ok"]).map(TreeId::from)
    }
}

fn copy_index(index: &Path, copy: &Path) -> io::Result<Option<Stamp>> {
    let mut source = match File::open(index) {
        Err(error) if fs::is_absent(&error) => return Ok(None),
        other => other?,
    };
    let facts = source.metadata()?;
    let mut target = File::create(copy)?;
    io::copy(&mut source, &mut target)?;
    // Git rereads files that are as new as the index. A fresh time would hide an edit made in the same instant.
    target.set_modified(facts.modified()?)?;
    Ok(Some(Stamp::from(&facts)))
}
