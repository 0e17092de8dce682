//! What a path held at one moment.

use serde::{Deserialize, Serialize};

use super::name::Name;
use crate::fs::Stamp;

/// The SHA-256 of some bytes, under which their copy is stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct ContentId(pub(super) String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Version {
    Absent,
    File {
        content: ContentId,
        mode: u32,
        size: u64,
    },
    Link {
        target: Name,
    },
    Folder {
        mode: u32,
    },
    /// A tracked file without changes. Git gives it back, so we keep no copy.
    InGit(Blob),
    Unsaved {
        stamp: Stamp,
        obstacle: Obstacle,
    },
}

/// An entry of a git tree, in git's own words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub mode: String,
    pub id: String,
}

/// Why there is no copy of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Obstacle {
    LargeFile,
    LargeFolder,
    NoTime,
    NoRoom,
    Unreadable,
    WriteFailed,
}

impl ContentId {
    pub(super) fn is_of_nothing(&self) -> bool {
        self.0 == crate::text::sha256("")
    }
}

impl Obstacle {
    /// Whether it is one of the configured bounds, and no fault.
    pub(super) fn is_a_bound(self) -> bool {
        !matches!(self, Self::Unreadable | Self::WriteFailed)
    }

    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::LargeFile => "it is larger than `features.history.maxFileBytes`",
            Self::LargeFolder => "the folder is too large, and was set aside",
            Self::NoTime => "the call's time ran out, and later calls carry on",
            Self::NoRoom => "it does not fit in `features.history.maxBytes`",
            Self::Unreadable => "it cannot be read",
            Self::WriteFailed => "its copy could not be written",
        }
    }
}

impl Version {
    pub(super) fn content(&self) -> Option<&ContentId> {
        match self {
            Self::File { content, .. } => Some(content),
            _ => None,
        }
    }

    pub(super) fn is_absent(&self) -> bool {
        *self == Self::Absent
    }

    pub(super) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub(super) fn obstacle(&self) -> Option<Obstacle> {
        match self {
            Self::Unsaved { obstacle, .. } => Some(*obstacle),
            _ => None,
        }
    }

    /// Whether both are known to stand for the same bytes, whatever their modes.
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { content, .. }, _) => other.content() == Some(content),
            (Self::Unsaved { stamp, .. }, Self::Unsaved { stamp: moved, .. }) => stamp.is_same_file_as(*moved),
            _ => self == other,
        }
    }
}

impl Blob {
    /// `None` for git's way to say that there is no entry.
    pub(super) fn new(mode: &str, id: &str) -> Option<Self> {
        (mode != "000000").then(|| Self { mode: mode.to_owned(), id: id.to_owned() })
    }

    pub(super) fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// A version, with the stamp that the path had then. An absent path has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seen {
    pub stamp: Option<Stamp>,
    pub version: Version,
}

impl Seen {
    pub(super) const ABSENT: Self = Self { stamp: None, version: Version::Absent };

    pub(super) fn unsaved(stamp: Stamp, obstacle: Obstacle) -> Self {
        Self { stamp: Some(stamp), version: Version::Unsaved { stamp, obstacle } }
    }
}
