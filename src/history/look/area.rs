//! What a look found at one place.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::refs::Refs;
use super::status::Listed;
use crate::fs::Stamp;
use crate::history::name::Name;
use crate::history::step::Head;
use crate::history::version::{ContentId, Seen};
use crate::model::CommitId;
use crate::text::wildcard;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::history) struct Place {
    pub root: Name,
    pub extent: Extent,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::history) enum Extent {
    /// The path alone, even if it is a folder.
    Entry,
    /// The path, and all beneath it.
    Tree,
    /// What this pattern matches below the path, and all beneath that.
    Matching(String),
    /// What git has no copy of in a checkout, with its index and its refs.
    Checkout,
}

impl Place {
    pub(in crate::history) fn includes(&self, path: &Name) -> bool {
        match &self.extent {
            Extent::Entry => self.root == *path,
            Extent::Tree | Extent::Checkout => self.root.contains(path),
            Extent::Matching(pattern) => {
                self.root.contains(path) && wildcard::covers(pattern, &path.inside(&self.root).to_string_lossy())
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::history) struct Area {
    pub place: Place,
    /// When the look began.
    pub at: SystemTime,
    pub files: BTreeMap<Name, Seen>,
    /// Where it did not look, so that nothing is known of what is there.
    pub unwatched: BTreeSet<Name>,
    /// The folders that were too large, with when that was found.
    pub set_aside: BTreeMap<Name, SetAside>,
    /// `None` outside a checkout, and where git could not say.
    pub git: Option<GitState>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::history) struct SetAside {
    pub stamp: Stamp,
    pub at: Timestamp,
    /// The cap that it was measured against.
    pub max_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::history) struct GitState {
    pub git_dir: Name,
    pub head: Head,
    /// Absent on a branch with no commit.
    pub commit: Option<CommitId>,
    /// The tracked paths that differ from that commit. Every other is the same there, in the index and on disk.
    pub listed: BTreeMap<Name, Listed>,
    pub index: IndexFacts,
    pub refs: Refs,
}

/// What takes a listing of the whole index, and is therefore kept while the index is unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::history) struct IndexFacts {
    pub stamp: Option<Stamp>,
    /// Files whose changes git was told to overlook, by a flag or by a filter.
    pub hidden: BTreeSet<Name>,
    pub submodules: BTreeSet<Name>,
}

impl Area {
    pub(super) fn empty(place: Place) -> Self {
        Self {
            place,
            at: SystemTime::now(),
            files: BTreeMap::new(),
            unwatched: BTreeSet::new(),
            set_aside: BTreeMap::new(),
            git: None,
        }
    }

    /// Whether a path that is not among its files is known to have been absent, or unchanged in git.
    pub(in crate::history) fn watches(&self, path: &Name) -> bool {
        !self.unwatched.contains(path) && !path.parents().any(|parent| self.unwatched.contains(&parent))
    }

    /// Whether something with this stamp is known to be as it was at this look, if it had the same stamp then.
    pub(super) fn trusts(&self, stamp: Stamp) -> bool {
        stamp.was_settled_at(self.at)
    }

    /// Whether a later look can take all of it over.
    pub(super) fn is_settled(&self) -> bool {
        let of_files = self.files.values().filter_map(|seen| seen.stamp);
        let of_git = self.git.iter().flat_map(|git| git.refs.stamps.iter().chain(&git.index.stamp)).copied();
        of_files.chain(of_git).all(|stamp| self.trusts(stamp))
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.files == other.files && self.set_aside == other.set_aside && self.git == other.git
    }

    /// Every copy that it refers to, each with its path.
    pub(in crate::history) fn copies(&self) -> impl Iterator<Item = (&Name, &ContentId)> {
        let of_files = self.files.iter().filter_map(|(path, seen)| Some((path, seen.version.content()?)));
        let staged =
            self.git.iter().flat_map(|git| &git.listed).flat_map(|(path, listed)| {
                listed.index.iter().filter_map(move |entry| Some((path, entry.copy.as_ref()?)))
            });
        of_files.chain(staged)
    }
}
