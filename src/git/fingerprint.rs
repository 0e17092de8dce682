//! The identity of a checkout's content.
//!
//! A private copy of the index is brought up to date and written as a tree. New objects go to a
//! folder in our state, so the user's index is untouched and `.git` may be read-only.

use std::fmt;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{FileDiff, Git, Repo, diff};
use crate::error::{Error, Result};
use crate::fs::{self, Mode};
use crate::text;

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

/// Takes and compares fingerprints of one checkout.
pub struct Snapshots<'a> {
    pub(super) repo: &'a Repo,
    pub(super) state: &'a Path,
}

impl<'a> Snapshots<'a> {
    pub fn new(repo: &'a Repo, state: &'a Path) -> Self {
        Self { repo, state }
    }

    pub fn take(&self) -> Result<Fingerprint> {
        let git = self.git()?;
        let scratch = tempfile::Builder::new()
            .prefix("index-")
            .tempdir_in(self.state)
            .map_err(Error::io("write in", self.state))?;
        let (index, copy) = (self.repo.git_dir.join("index"), scratch.path().join("index"));
        copy_index(&index, &copy).map_err(Error::io("copy", &index))?;
        let git = git.with("GIT_INDEX_FILE", &copy);

        let mut nested = self.stage_everything(&git)?;
        if may_hold_gitlink(&copy) {
            nested.extend(git.gitlinks()?);
        }
        let tree = git.text(&[&PRIVATE_INDEX[..], &["write-tree"]].concat())?;
        let mut dirty = String::new();
        for repo in nested.iter().filter_map(|path| Repo::at(&self.repo.checkout.join(path))) {
            let (own, git) = (Snapshots::new(&repo, self.state).take()?, Git::at(&repo.checkout));
            if own != git.tree_of(git.commit("HEAD")?.as_deref())? {
                dirty += &format!("{} {own}\n", fs::path::shown(&repo.checkout, &self.repo.checkout));
            }
        }
        Ok(Fingerprint(if dirty.is_empty() { tree } else { format!("{tree}+{}", text::short_hash(dirty, 40)) }))
    }

    /// The paths whose content differs between two fingerprints.
    pub fn changed(&self, old: &Fingerprint, new: &Fingerprint) -> Result<Vec<PathBuf>> {
        self.git()?.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", old.tree(), new.tree()])
    }

    /// The changed lines between two fingerprints. A file that was only renamed has none.
    pub fn diff(&self, old: &Fingerprint, new: &Fingerprint) -> Result<Vec<FileDiff>> {
        let arguments = [
            "-c",
            "core.quotePath=false",
            "diff-tree",
            "-r",
            "--patch",
            "--unified=0",
            "--find-renames",
            old.tree(),
            new.tree(),
        ];
        Ok(diff::parse(&self.git()?.text(&arguments)?))
    }

    /// A file as it is in one fingerprint.
    pub fn file(&self, content: &Fingerprint, path: &str) -> Result<Option<String>> {
        let shown = self.git()?.attempt(&["cat-file", "blob", &format!("{}:{path}", content.tree())])?;
        Ok(shown.success().then(|| String::from_utf8_lossy(&shown.stdout).into_owned()))
    }

    /// Stages all content, and returns the nested repositories that could not be staged.
    fn stage_everything(&self, git: &Git) -> Result<Vec<PathBuf>> {
        let add = [&PRIVATE_INDEX[..], &["add", "--all", "--sparse", "--", "."]].concat();
        let mut nested = Vec::new();
        if !git.attempt(&add)?.success() {
            // Git refuses a nested repository that has no commit yet, and the devices that a sandbox
            // mounts over files that it protects. Any other failure comes again.
            let mut refused = git.paths(&["ls-files", "-z", "--others", "--modified", "--exclude-standard"])?;
            let is_device = |path: &PathBuf| {
                self.repo.checkout.join(path).symlink_metadata().is_ok_and(|found| found.file_type().is_char_device())
            };
            nested = Git::at(&self.repo.checkout).unborn_repositories()?;
            refused.retain(|path| nested.contains(path) || is_device(path));
            let excluded = refused.iter().map(|path| super::excluding(path));
            git.bytes(&add.iter().map(Into::into).chain(excluded).collect::<Vec<_>>())?;
        }
        Ok(nested)
    }

    pub(super) fn git(&self) -> Result<Git> {
        let objects = self.state.join("objects");
        fs::create_dirs(&objects, Mode::Private)?;
        Ok(Git::at(&self.repo.checkout)
            .with("GIT_OBJECT_DIRECTORY", objects)
            .with("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(&self.repo.common_dir.join("objects"))))
    }
}

/// For a list of alternates, which a colon or a newline in the path would split.
pub(super) fn quoted(path: &Path) -> String {
    let spell = |&byte: &u8| match byte {
        b'"' | b'\\' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        plain => char::from(plain).into(),
    };
    format!("\"{}\"", path.as_os_str().as_encoded_bytes().iter().map(spell).collect::<String>())
}

/// Settings under which writing an index neither touches `.git`, runs a hook nor fails on line
/// endings, and spends no time on a checksum that nobody will read.
pub(super) const PRIVATE_INDEX: [&str; 8] = [
    "-c",
    "core.splitIndex=false",
    "-c",
    "core.safecrlf=false",
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "index.skipHash=true",
];

/// Listing a large index is slow, and a gitlink's mode is easy to spot in its bytes.
fn may_hold_gitlink(index: &Path) -> bool {
    let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, &0o160_000_u32.to_be_bytes()).is_some();
    std::fs::read(index).is_ok_and(holds)
}

fn copy_index(index: &Path, copy: &Path) -> io::Result<()> {
    let mut source = match File::open(index) {
        Err(error) if fs::is_absent(&error) => return Ok(()),
        other => other?,
    };
    let mut target = File::create(copy)?;
    io::copy(&mut source, &mut target)?;
    // Git rereads files that are as new as the index. A fresh time would hide an edit made in the same instant.
    target.set_modified(source.metadata()?.modified()?)
}
