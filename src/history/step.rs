//! The record of what one tool call, or one undo, changed. Its JSON is a released format.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::name::Name;
use super::version::{Blob, ContentId, Seen, Version};
use crate::model::{CommitId, SessionId};

/// Steps are numbered in the order in which they end.
pub(crate) type StepId = u64;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Step {
    /// The name of its file.
    #[serde(skip)]
    pub id: StepId,
    #[serde(flatten)]
    pub origin: Origin,
    pub ended_at: Timestamp,
    /// The checkouts in which it changed something. A path that is in none stands for itself.
    pub(super) places: BTreeSet<Name>,
    /// Why it takes a person to undo it.
    pub doubts: BTreeSet<Doubt>,
    pub(super) undoes: Option<Undone>,
    pub(super) changes: Changes,
}

/// Who made a step, from where, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Origin {
    /// `None` is a person.
    pub author: Option<Author>,
    /// Redacted.
    pub command: String,
    /// Whether a tool made it that changes only a part of a file.
    pub(super) is_edit: bool,
    /// The checkout that it was made from, or the folder where there is none.
    pub from: Name,
    pub started_at: Timestamp,
    /// Each link that it names, with the link's text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) links: BTreeMap<Name, Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Author {
    pub session: SessionId,
    pub subagent: Option<String>,
    pub harness: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Doubt {
    Landing,
    Overlap,
    EndUnseen,
}

impl Doubt {
    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::Landing => "it landed work",
            Self::Overlap => "another session was at work in the same place",
            Self::EndUnseen => "its end was never seen, so it may hold a person's changes",
        }
    }
}

/// What an undo took back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Undone {
    pub steps: Vec<StepId>,
    /// An undo is recorded before it writes. Until this is set, only some of its changes may have been made.
    pub is_finished: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Changes {
    pub files: Vec<FileChange>,
    pub git: Vec<GitChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FileChange {
    pub path: Name,
    pub before: Version,
    pub after: Version,
    /// Since when the path had held `before`, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_since: Option<Timestamp>,
    /// The checkout whose git has an [`Version::InGit`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Name>,
    /// Whether uncommitted changes gave way to a version that git had. The file may look much the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reverted: bool,
}

impl FileChange {
    pub(super) fn new(path: Name, before: Seen, after: Version) -> Self {
        let held_since = before.stamp.and_then(|stamp| Timestamp::try_from(stamp.changed_at()).ok());
        Self { path, before: before.version, after, held_since, checkout: None, is_reverted: false }
    }
}

/// What changed in git's own records, as one checkout sees them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct GitChange {
    pub checkout: Name,
    pub git_dir: Name,
    pub head: Option<Move<Head>>,
    /// The commit that was checked out afterwards, if it is another than before. The index changes go with it.
    pub commit: Option<Move<Option<CommitId>>>,
    pub branches: Vec<(String, Move<Option<CommitId>>)>,
    pub stash: Option<Move<Vec<StashEntry>>>,
    pub staged: Vec<(Name, Move<Vec<IndexEntry>>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Move<T> {
    pub before: T,
    pub after: T,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Head {
    Branch(String),
    Detached(CommitId),
}

/// Lists of these are oldest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StashEntry {
    pub commit: CommitId,
    pub message: String,
}

/// A path has one of these, or up to three in a conflict.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub(super) struct IndexEntry {
    pub blob: Blob,
    pub stage: u8,
    /// Git throws away a staged version that nothing refers to any more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<ContentId>,
}

impl PartialEq for IndexEntry {
    fn eq(&self, other: &Self) -> bool {
        self.blob == other.blob && self.stage == other.stage
    }
}

impl IndexEntry {
    /// The entries of a path that is in no conflict.
    pub(super) fn merged(blob: Option<Blob>) -> Vec<Self> {
        blob.into_iter().map(|blob| Self { blob, stage: 0, copy: None }).collect()
    }
}

impl<T: PartialEq> Move<T> {
    /// `None` if the two are the same.
    pub(super) fn between(before: T, after: T) -> Option<Self> {
        (before != after).then_some(Self { before, after })
    }
}

impl<T: Clone + PartialEq> Move<T> {
    /// Takes out the part that another move accounts for, at either end.
    pub(super) fn subtract(&mut self, other: &Self) {
        if other.before == self.before {
            self.before = other.after.clone();
        } else if other.after == self.after {
            self.after = other.before.clone();
        }
    }
}

impl<T> Move<T> {
    pub(super) fn reverse(&mut self) {
        std::mem::swap(&mut self.before, &mut self.after);
    }
}

impl GitChange {
    pub(super) fn moves_refs(&self) -> bool {
        self.head.is_some() || !self.branches.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.moves_refs() && self.stash.is_none() && self.staged.is_empty()
    }
}

impl Changes {
    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.git.is_empty()
    }

    /// The copies of staged versions, each with its path.
    pub(super) fn staged_copies(&self) -> impl Iterator<Item = (&Name, &ContentId)> {
        self.git.iter().flat_map(|git| &git.staged).flat_map(|(path, entries)| {
            let both = entries.before.iter().chain(&entries.after);
            both.filter_map(move |entry| Some((path, entry.copy.as_ref()?)))
        })
    }

    /// Every copy that these changes refer to, each with its path.
    pub(super) fn copies(&self) -> impl Iterator<Item = (&Name, &ContentId)> {
        let of_files = self.files.iter().flat_map(|change| {
            [&change.before, &change.after].into_iter().filter_map(|version| Some((&change.path, version.content()?)))
        });
        of_files.chain(self.staged_copies())
    }

    /// The changes that lead back from `after` to `before`.
    pub(super) fn reversed(mut self) -> Self {
        for change in &mut self.files {
            std::mem::swap(&mut change.before, &mut change.after);
        }
        for git in &mut self.git {
            git.head.iter_mut().for_each(Move::reverse);
            git.commit.iter_mut().for_each(Move::reverse);
            git.stash.iter_mut().for_each(Move::reverse);
            git.branches.iter_mut().for_each(|(_, tip)| tip.reverse());
            git.staged.iter_mut().for_each(|(_, entries)| entries.reverse());
        }
        self
    }
}

impl Origin {
    pub(crate) fn session(&self) -> Option<&SessionId> {
        self.author.as_ref().map(|author| &author.session)
    }
}

impl Step {
    /// Whether it changed this path, or anything beneath it.
    pub(crate) fn touches(&self, path: &Name) -> bool {
        let files = self.changes.files.iter().map(|change| &change.path);
        let staged = self.changes.git.iter().flat_map(|git| &git.staged).map(|(path, _)| path);
        files.chain(staged).any(|changed| path.contains(changed))
    }

    /// The steps that it took back, if it is an undo.
    pub(crate) fn undone_steps(&self) -> &[StepId] {
        self.undoes.as_ref().map_or(&[], |undone| &undone.steps)
    }

    pub(crate) fn is_unfinished_undo(&self) -> bool {
        self.undoes.as_ref().is_some_and(|undone| !undone.is_finished)
    }
}
