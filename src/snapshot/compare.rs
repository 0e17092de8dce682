//! Compares two snapshots, at two depths: the paths that differ, and whole patches.

use std::path::{Path, PathBuf};

use super::nested::NestedCheckout;
use super::objects::Snapshots;
use crate::error::Result;
use crate::git::{FilePatch, Git, TreeEntry};
use crate::model::{CommitId, Fingerprint};

/// How much of a patch is looked at to tell text from other data.
const SAMPLE_BYTES: usize = 8000;

/// One changed path, as a reviewer gets it.
#[derive(Debug)]
pub(crate) struct Change {
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Empty unless it is text.
    pub patch: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeKind {
    Text,
    /// Or too large to show, or unreadable.
    Binary,
    /// A submodule or a nested repository that now stands at a commit from elsewhere.
    Gitlink,
}

/// The commit from which the work inside a nested checkout is measured.
struct NestedStart {
    commit: Option<CommitId>,
    /// It has moved to commits that upstream has: a new version of a dependency, and not the author's own work.
    is_new_version: bool,
}

impl Snapshots<'_> {
    /// The paths whose content differs between two fingerprints.
    pub(crate) fn changed(&self, old: &Fingerprint, new: &Fingerprint) -> Result<Vec<PathBuf>> {
        Ok(self.git()?.entry_changes(&old.tree(), &new.tree())?.into_keys().collect())
    }

    /// Each changed path with its patch, also inside submodules.
    pub(crate) fn changes(&self, old: &Fingerprint, new: &Fingerprint) -> Result<Vec<Change>> {
        self.changes_below(Path::new(""), old, new)
    }

    /// `folder` is where this checkout lies in the outermost one.
    fn changes_below(&self, folder: &Path, old: &Fingerprint, new: &Fingerprint) -> Result<Vec<Change>> {
        let readable = self.readable(old, new, &|_| true)?;
        let patches = self.git()?.patches(&readable.old, &readable.new, folder)?;
        let mut changes: Vec<_> = patches.iter().map(|patch| Change::of(patch, folder)).collect();
        changes.extend(readable.left_out.iter().map(|path| Change::unshown(folder.join(path), ChangeKind::Binary)));

        for nested in self.nested(new)? {
            let place = folder.join(&nested.path);
            let start = self.start_of(&nested, old)?;
            let start_tree = Git::at(&nested.repo.checkout).tree_of(start.commit.as_ref())?;
            let inside =
                Snapshots::new(&nested.repo, self.state).changes_below(&place, &start_tree, &nested.content)?;
            if !start.is_new_version && !inside.is_empty() {
                // The files say all that the gitlink would.
                changes.retain(|change| change.path != place);
            }
            changes.extend(inside);
        }
        Ok(changes)
    }

    fn start_of(&self, nested: &NestedCheckout, old: &Fingerprint) -> Result<NestedStart> {
        let git = Git::at(&nested.repo.checkout);
        let recorded = self.git()?.entry(&old.tree(), &nested.path)?;
        // A fresh clone of the nested repository may lack that commit.
        let before = recorded.and_then(|entry| git.commit(&entry.id).ok().flatten());
        let upstream = newest_published(&git)?;
        let is_new_version = match (&upstream, &before) {
            (None, _) => false,
            (Some(_), None) => true,
            (Some(upstream), Some(before)) => !git.is_ancestor(upstream, before)?,
        };
        Ok(NestedStart { commit: if is_new_version { upstream } else { before }, is_new_version })
    }
}

/// The newest commit on the way down from HEAD that a remote has.
fn newest_published(git: &Git) -> Result<Option<CommitId>> {
    let own = git.text(&["rev-list", "--first-parent", "HEAD", "--not", "--remotes"])?;
    match own.lines().last() {
        Some(oldest) => git.commit(&format!("{oldest}^")),
        None => git.commit("HEAD"),
    }
}

impl Change {
    fn of(file: &FilePatch, folder: &Path) -> Self {
        let path = folder.join(&file.path);
        if file.entries.sides().any(TreeEntry::is_gitlink) {
            Self::unshown(path, ChangeKind::Gitlink)
        } else if is_binary(file) {
            Self::unshown(path, ChangeKind::Binary)
        } else {
            Self { path, kind: ChangeKind::Text, patch: String::from_utf8_lossy(&file.text).into_owned() }
        }
    }

    fn unshown(path: PathBuf, kind: ChangeKind) -> Self {
        Self { path, kind, patch: String::new() }
    }
}

/// The content alone decides, since the change's own attributes could mark any file as binary. A stray NUL must not
/// hide source code from a reviewer either, so it takes more than git's test of one.
fn is_binary(patch: &FilePatch) -> bool {
    let sample: Vec<u8> = patch.hunk_lines().into_iter().flatten().copied().take(SAMPLE_BYTES).collect();
    let sample = String::from_utf8_lossy(&sample);
    let all = sample.chars().count();
    let odd = sample.chars().filter(|&letter| is_odd_in_text(letter)).count();
    if sample.contains('\0') { odd * 10 > all } else { odd * 4 > all }
}

fn is_odd_in_text(letter: char) -> bool {
    letter == char::REPLACEMENT_CHARACTER || (letter.is_control() && !letter.is_whitespace())
}
