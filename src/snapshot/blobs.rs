//! Makes the files of a snapshot readable, by copying from the checkout those that git has no object for.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::index::{PrivateIndex, Staging};
use super::objects::Snapshots;
use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::{EntryChange, TreeEntry};
use crate::model::{Fingerprint, TreeId};

/// A larger file is known by its hash alone.
const MAX_COPIED_BYTES: u64 = 16 * fs::MIB;

type EntryChanges = BTreeMap<PathBuf, EntryChange>;

/// Two trees of which every difference can be read.
pub(super) struct Readable {
    pub old: TreeId,
    pub new: TreeId,
    /// The changed paths that were taken out of both: large, unreadable, unwanted, or changed since the snapshot.
    pub left_out: Vec<PathBuf>,
}

/// The size of each object that is here, by its id.
struct BlobSizes(HashMap<String, u64>);

impl BlobSizes {
    /// Only the new side can be missing for good: a partial clone fetches the files of a commit.
    fn lacks_new_side(&self, change: &EntryChange) -> bool {
        change.new.as_ref().is_some_and(|new| !new.is_gitlink() && !self.0.contains_key(&new.id))
    }

    fn is_large(&self, entry: &TreeEntry) -> bool {
        self.0.get(&entry.id).is_some_and(|&size| size > MAX_COPIED_BYTES)
    }

    fn can_show(&self, change: &EntryChange) -> bool {
        !self.lacks_new_side(change) && !change.sides().any(|entry| self.is_large(entry))
    }
}

impl Snapshots<'_> {
    /// `old` is the tree of a commit. A file that has no object yet is copied only if it is `wanted`.
    pub(super) fn readable(
        &self,
        old: &Fingerprint,
        new: &Fingerprint,
        wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Readable> {
        let left_out = self.make_readable(self.git()?.entry_changes(&old.tree(), &new.tree())?, wanted)?;
        Ok(Readable { old: self.without(old, &left_out)?, new: self.without(new, &left_out)?, left_out })
    }

    /// Returns the paths that stay unreadable.
    pub(super) fn make_readable(
        &self,
        mut changes: EntryChanges,
        wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let mut sizes = self.sizes(&changes)?;
        let mut to_copy = changes.clone();
        to_copy.retain(|path, change| sizes.lacks_new_side(change) && wanted(path) && self.can_copy(path));
        if !to_copy.is_empty() {
            self.copy(to_copy)?;
            sizes = self.sizes(&changes)?;
        }

        changes.retain(|_, change| !sizes.can_show(change));
        Ok(changes.into_keys().collect())
    }

    fn sizes(&self, changes: &EntryChanges) -> Result<BlobSizes> {
        let blobs = changes.values().flat_map(EntryChange::sides).filter(|entry| !entry.is_gitlink());
        let ids: HashSet<_> = blobs.map(|entry| format!("{}\n", entry.id)).collect();
        if ids.is_empty() {
            return Ok(BlobSizes(HashMap::new()));
        }
        let question = ["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"];
        let answer = self.git_offline()?.bytes_from(&question, ids.into_iter().collect::<String>().as_bytes())?;
        Ok(BlobSizes(String::from_utf8_lossy(&answer).lines().filter_map(parse_size).collect()))
    }

    fn can_copy(&self, path: &Path) -> bool {
        let file = self.repo.checkout.join(path);
        let Some(stamp) = Stamp::of(&file) else { return false };
        stamp.is_symlink() || (stamp.is_file() && stamp.size() <= MAX_COPIED_BYTES && fs::is_readable(&file))
    }

    fn copy(&self, files: EntryChanges) -> Result<()> {
        let index = PrivateIndex::copy_of(self)?;
        let paths: Vec<_> = files.keys().cloned().collect();
        // The old entries clear any flag. They also show git which files have always had carriage returns.
        let old_entries: Vec<_> = files.into_iter().filter_map(|(path, change)| Some((path, change.old?))).collect();
        index.set(&old_entries)?;
        index.stage(&paths, Staging::Copy)
    }

    fn without(&self, content: &Fingerprint, paths: &[PathBuf]) -> Result<TreeId> {
        if paths.is_empty() {
            return Ok(content.tree());
        }
        let index = PrivateIndex::copy_of(self)?;
        index.git.bytes(&["read-tree", &content.tree()])?;
        index.remove(paths)?;
        index.write_tree()
    }
}

/// Reads `ID SIZE`. For an object that is not here, git writes a word in place of the size.
fn parse_size(line: &str) -> Option<(String, u64)> {
    let (id, size) = line.split_once(' ')?;
    Some((id.to_owned(), size.parse().ok()?))
}
