//! A file that we could manage, and our part of it.

use std::path::{Path, PathBuf};

use super::block::{Comments, MarkedBlock};
use super::settings::SettingsEntry;
use crate::fs;

pub(super) const MAX_FILE_BYTES: u64 = 16 * fs::MIB;

pub(super) struct ManagedFile {
    /// Its key in the records.
    pub name: String,
    pub path: PathBuf,
    pub audience: Audience,
    pub content: Content,
}

/// Whom a file serves, which decides where it is recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Audience {
    /// It is recorded in the manifest.
    Team,
    /// It is recorded in the home folder.
    Person,
}

/// Our part of a file. It is empty where nothing wants it.
pub(super) enum Content {
    /// Elements of lists in a JSON settings file, and the `version` that the harness requires beside them.
    Entries(Vec<SettingsEntry>, Option<u8>),
    Block(Comments, Option<MarkedBlock>),
    Whole(Option<String>),
    /// A file for the user to fill. We remove it only while it is still this text.
    Seed {
        text: String,
        wanted: bool,
    },
}

impl Content {
    pub(super) fn is_wanted(&self) -> bool {
        match self {
            Self::Entries(entries, _) => !entries.is_empty(),
            Self::Block(_, block) => block.is_some(),
            Self::Whole(text) => text.is_some(),
            Self::Seed { wanted, .. } => *wanted,
        }
    }

    /// The same kind of part, to be taken out.
    pub(super) fn unwanted(self) -> Self {
        match self {
            Self::Entries(..) => Self::Entries(Vec::new(), None),
            Self::Block(comments, _) => Self::Block(comments, None),
            Self::Whole(_) => Self::Whole(None),
            Self::Seed { text, .. } => Self::Seed { text, wanted: false },
        }
    }
}

/// For a file that is only looked at: one that is absent or cannot be read says nothing.
pub(super) fn read_or_empty(file: &Path) -> String {
    fs::read_text(file, MAX_FILE_BYTES).ok().flatten().unwrap_or_default()
}
