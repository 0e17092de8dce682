//! Reads both versions of each changed file, and makes a snapshot that differs from another in some files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::index::PrivateIndex;
use super::objects::Snapshots;
use crate::error::Result;
use crate::git::{EntryChange, TreeEntry};
use crate::model::Fingerprint;

/// One path that differs between two snapshots. A version is `None` where the snapshot lacks the path.
#[derive(Debug)]
pub(crate) struct FileVersions {
    pub path: PathBuf,
    pub old: Option<FileVersion>,
    pub new: Option<FileVersion>,
}

#[derive(Debug)]
pub(crate) struct FileVersion {
    pub entry: TreeEntry,
    /// `None` unless it was asked for, and is a file of text that is not large.
    pub text: Option<String>,
}

/// What a path is to hold in a new snapshot.
#[derive(Clone, Debug)]
pub(crate) enum Replacement {
    Absent,
    Entry(TreeEntry),
    Text { text: String, mode: String },
}

impl FileVersions {
    /// Empty if it is absent or was not read.
    pub(crate) fn old_text(&self) -> &str {
        text_of(self.old.as_ref())
    }

    pub(crate) fn new_text(&self) -> &str {
        text_of(self.new.as_ref())
    }
}

fn text_of(version: Option<&FileVersion>) -> &str {
    version.and_then(|version| version.text.as_deref()).unwrap_or_default()
}

impl Snapshots<'_> {
    /// Each path that differs from a commit's tree to a snapshot. Only the `wanted` ones are read.
    pub(crate) fn versions(
        &self,
        old: &Fingerprint,
        new: &Fingerprint,
        wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<FileVersions>> {
        let changes = self.git()?.entry_changes(&old.tree(), &new.tree())?;
        let mut to_read = changes.clone();
        to_read.retain(|path, _| wanted(path));
        let unreadable = self.make_readable(to_read.clone(), wanted)?;
        to_read.retain(|path, _| !unreadable.contains(path));
        let entries = to_read.values().flat_map(EntryChange::sides).filter(|entry| !entry.is_gitlink());
        let texts = self.texts(entries)?;

        let version = |entry: TreeEntry| FileVersion { text: texts.get(&entry.id).cloned(), entry };
        let files = changes.into_iter().map(|(path, change)| FileVersions {
            path,
            old: change.old.map(version),
            new: change.new.map(version),
        });
        Ok(files.collect())
    }

    /// By object id. What holds a NUL is no text.
    fn texts<'e>(&self, entries: impl Iterator<Item = &'e TreeEntry>) -> Result<HashMap<String, String>> {
        let question: String = entries.map(|entry| entry.id.clone() + "\n").collect();
        let mut texts = HashMap::new();
        if question.is_empty() {
            return Ok(texts);
        }
        let batch = ["cat-file", "--buffer", "--batch=%(objectname) %(objectsize)"];
        let answer = self.git()?.bytes_from(&batch, question.as_bytes())?;
        let mut rest = answer.as_slice();
        while let Some((id, bytes)) = take_object(&mut rest) {
            if !bytes.contains(&0) {
                texts.insert(id.to_owned(), String::from_utf8_lossy(bytes).into_owned());
            }
        }
        Ok(texts)
    }

    /// The snapshot that differs from `content` in these paths alone.
    pub(crate) fn with_replaced(&self, content: &Fingerprint, paths: &[(&Path, &Replacement)]) -> Result<Fingerprint> {
        let mut absent = Vec::new();
        let mut entries = Vec::new();
        for &(path, replacement) in paths {
            match replacement {
                Replacement::Absent => absent.push(path.to_owned()),
                Replacement::Entry(entry) => entries.push((path.to_owned(), entry.clone())),
                Replacement::Text { text, mode } => {
                    entries.push((path.to_owned(), TreeEntry { mode: mode.clone(), id: self.store_text(text)? }));
                }
            }
        }
        let index = PrivateIndex::copy_of(self)?;
        index.git.bytes(&["read-tree", &content.tree()])?;
        index.remove(&absent)?;
        index.set(&entries)?;
        Ok(content.with_tree(&index.write_tree()?))
    }

    fn store_text(&self, text: &str) -> Result<String> {
        let id = self.git()?.bytes_from(&["hash-object", "-w", "--no-filters", "--stdin"], text.as_bytes())?;
        Ok(String::from_utf8_lossy(&id).trim_end().to_owned())
    }
}

/// Reads a line `ID SIZE`, that many bytes and a newline. Git prints a word for the size of an object that is missing.
fn take_object<'a>(rest: &mut &'a [u8]) -> Option<(&'a str, &'a [u8])> {
    loop {
        let (header, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
        *rest = after;
        let (id, size) = str::from_utf8(header).ok()?.trim_end().split_once(' ')?;
        if let Ok(size) = size.parse::<usize>() {
            *rest = after.get(size + 1..)?;
            return Some((id, &after[..size]));
        }
    }
}
