//! The one diff: which entries differ between two trees, and the patch of each.
//!
//! Names come from git's raw records and never from a patch's headers, so any bytes may be in them. No attribute and
//! no setting for submodules hides a change.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::command::Git;
use super::tree_entry::TreeEntry;
use crate::error::Result;

const RAW_DIFF: [&str; 5] = ["diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none"];
/// Without `--text`, an attribute could hide a file's lines.
const WITH_PATCHES: [&str; 4] = ["--patch", "--text", "--find-renames", "--submodule=short"];
const PATCH_HEADER: &str = "diff --git ";

/// One path in two trees. `None` is a path that the tree lacks.
#[derive(Clone, Debug)]
pub(crate) struct EntryChange {
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

/// One changed file with its patch.
#[derive(Debug)]
pub(crate) struct FilePatch {
    /// After a rename, the new name.
    pub path: PathBuf,
    pub entries: EntryChange,
    pub text: Vec<u8>,
}

impl Git {
    /// Each path that differs between two commits or trees. A rename is a deletion and a creation.
    pub(crate) fn entry_changes(&self, old: &str, new: &str) -> Result<BTreeMap<PathBuf, EntryChange>> {
        let output = self.bytes(&[&RAW_DIFF[..], &["--no-renames", old, new]].concat())?;
        Ok(DiffOutput(&output).take_entries().into_iter().collect())
    }

    /// The patch of each file that differs between two trees. The headers name the files as if they lay in `folder`.
    pub(crate) fn patches(&self, old: &str, new: &str, folder: &Path) -> Result<Vec<FilePatch>> {
        let old_prefix = format!("--src-prefix={}", Path::new("a").join(folder).join("").display());
        let new_prefix = format!("--dst-prefix={}", Path::new("b").join(folder).join("").display());
        let output = self.bytes(&[&RAW_DIFF[..], &WITH_PATCHES, &[&old_prefix, &new_prefix, old, new]].concat())?;
        Ok(DiffOutput(&output).into_patches())
    }
}

impl EntryChange {
    /// The entries that are there, the old one first.
    pub(crate) fn sides(&self) -> impl Iterator<Item = &TreeEntry> {
        self.old.iter().chain(&self.new)
    }

    /// Git shows a change of type, as from a file to a link, as a deletion and a creation.
    fn patch_count(&self) -> usize {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) if !old.has_type_of(new) => 2,
            _ => 1,
        }
    }
}

impl FilePatch {
    /// The lines of all hunks, each with its leading `+`, `-` or space.
    pub(crate) fn hunk_lines(&self) -> Vec<&[u8]> {
        let mut lines = Vec::new();
        let mut is_in_hunk = false;
        for line in self.text.split_inclusive(|&byte| byte == b'\n') {
            if line.starts_with(PATCH_HEADER.as_bytes()) {
                is_in_hunk = false;
            } else if line.starts_with(b"@@") {
                is_in_hunk = true;
            } else if is_in_hunk {
                lines.push(line);
            }
        }
        lines
    }
}

/// What is still unread of a diff: first a raw record for each path, then a NUL and the patches in the same order.
struct DiffOutput<'a>(&'a [u8]);

impl<'a> DiffOutput<'a> {
    fn take_entries(&mut self) -> Vec<(PathBuf, EntryChange)> {
        std::iter::from_fn(|| self.take_entry()).collect()
    }

    /// Reads `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS` and a path.
    fn take_entry(&mut self) -> Option<(PathBuf, EntryChange)> {
        let facts = str::from_utf8(self.take_field()?).ok()?;
        let words: Vec<_> = facts.strip_prefix(':')?.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else { return None };
        if status.starts_with('R') {
            // A rename names the old path first.
            self.take_field()?;
        }
        let path = OsStr::from_bytes(self.take_field()?).into();
        Some((path, EntryChange { old: TreeEntry::new(old_mode, old_id), new: TreeEntry::new(new_mode, new_id) }))
    }

    fn take_field(&mut self) -> Option<&'a [u8]> {
        let end = memchr::memchr(0, self.0)?;
        let field = &self.0[..end];
        self.0 = &self.0[end + 1..];
        Some(field)
    }

    fn into_patches(mut self) -> Vec<FilePatch> {
        let mut patches = Vec::new();
        for (path, entries) in self.take_entries() {
            let mut text = Vec::new();
            for _ in 0..entries.patch_count() {
                text.extend_from_slice(self.take_patch());
            }
            patches.push(FilePatch { path, entries, text });
        }
        patches
    }

    fn take_patch(&mut self) -> &'a [u8] {
        let next_header = memchr::memmem::find(self.0, format!("\n{PATCH_HEADER}").as_bytes());
        let (patch, rest) = self.0.split_at(next_header.map_or(self.0.len(), |newline| newline + 1));
        self.0 = rest;
        patch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_patch_goes_to_its_record_whatever_the_names_and_the_lines_look_like() {
        let output = concat!(
            ":100644 120000 a b T\0plan b/x\0",
            ":100644 100644 c c R100\0old\0:new\0",
            ":000000 100644 0 d A\0z\0\0",
            "diff --git a/plan b/x b/plan b/x\n--- a/plan b/x\n@@ -1 +0,0 @@\n-text\n",
            "diff --git a/plan b/x b/plan b/x\n+++ b/plan b/x\n@@ -0,0 +1 @@\n+target\n",
            "diff --git a/old b/:new\nrename from old\n",
            "diff --git a/z b/z\n@@ -0,0 +1 @@\n+diff --git \0\n",
        );
        let patches = DiffOutput(output.as_bytes()).into_patches();
        let paths: Vec<_> = patches.iter().map(|patch| patch.path.to_str().unwrap()).collect();
        assert_eq!(paths, ["plan b/x", ":new", "z"]);
        let lines: Vec<_> = patches.iter().map(|patch| patch.hunk_lines().concat()).collect();
        assert_eq!(lines, [&b"-text\n+target\n"[..], b"", b"+diff --git \0\n"]);
    }
}
