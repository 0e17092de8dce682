//! Makes the files of a snapshot readable, by copying from the checkout those that git has no object for.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::index::{PrivateIndex, Staging};
use super::objects::{Difference, Entry, GITLINK, Snapshots};
use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::model::{Fingerprint, TreeId};

/// A larger file is known by its hash alone.
const MAX_COPIED_BYTES: u64 = 16 * fs::MIB;

/// Two trees of which every difference can be read.
pub(super) struct Readable {
    pub old: TreeId,
    pub new: TreeId,
    /// The changed paths that were taken out of both: large, unreadable, unwanted, or changed since the snapshot.
    pub left_out: Vec<PathBuf>,
}

impl Snapshots<'_> {
    /// `old` is the tree of a commit. A file that has no object yet is copied only if it is `wanted`.
    pub(super) fn readable(
        &self,
        old: &Fingerprint,
        new: &Fingerprint,
        wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Readable> {
        let differences = self.differences(&old.tree(), &new.tree())?;
        let mut sizes = self.sizes(&differences)?;
        let missing =
            differences.iter().filter(|each| blob(each.new.as_ref()).is_some_and(|new| !sizes.contains_key(&new.id)));
        let to_copy: Vec<_> = missing.filter(|each| wanted(&each.path) && self.can_copy(&each.path)).collect();
        if !to_copy.is_empty() {
            self.copy(&to_copy)?;
            sizes = self.sizes(&differences)?;
        }

        let is_large = |entry: &Entry| sizes.get(&entry.id).is_some_and(|&size| size > MAX_COPIED_BYTES);
        let cannot_be_read = |each: &Difference| {
            blob(each.old.as_ref()).is_some_and(is_large)
                || blob(each.new.as_ref()).is_some_and(|new| is_large(new) || !sizes.contains_key(&new.id))
        };
        let left_out: Vec<_> = differences.into_iter().filter(cannot_be_read).map(|each| each.path).collect();
        Ok(Readable { old: self.without(old, &left_out)?, new: self.without(new, &left_out)?, left_out })
    }

    /// The size of each object that is here, by its id.
    fn sizes(&self, differences: &[Difference]) -> Result<HashMap<String, u64>> {
        let entries = differences.iter().flat_map(|each| [each.old.as_ref(), each.new.as_ref()]).filter_map(blob);
        let ids: HashSet<_> = entries.map(|entry| format!("{}\n", entry.id)).collect();
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        // A partial clone would ask its remote for each missing one. Older releases of git know only the second variable.
        let git = self.git()?.with("GIT_NO_LAZY_FETCH", "1").with("GIT_ALLOW_PROTOCOL", "none");
        let question = ["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"];
        let answer = git.bytes_from(&question, ids.into_iter().collect::<String>().as_bytes())?;
        let answer = String::from_utf8_lossy(&answer);
        let rows = answer.lines().filter_map(|line| line.split_once(' '));
        Ok(rows.filter_map(|(id, size)| Some((id.to_owned(), size.parse().ok()?))).collect())
    }

    fn can_copy(&self, path: &Path) -> bool {
        let file = self.repo.checkout.join(path);
        Stamp::of(&file).is_some_and(|stamp| {
            stamp.is_symlink() || (stamp.is_file() && stamp.size() <= MAX_COPIED_BYTES && fs::is_readable(&file))
        })
    }

    fn copy(&self, files: &[&Difference]) -> Result<()> {
        let index = PrivateIndex::copy_of(self)?;
        // The old entries clear any flag. They also show git which files have always had carriage returns.
        let old: Vec<_> = files.iter().filter_map(|each| Some((each.path.clone(), each.old.clone()?))).collect();
        index.set(&old)?;
        index.stage(&files.iter().map(|each| each.path.clone()).collect::<Vec<_>>(), Staging::Copy)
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

fn blob(entry: Option<&Entry>) -> Option<&Entry> {
    entry.filter(|entry| entry.mode != GITLINK)
}
