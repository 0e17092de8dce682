//! Finds a branch's change in another branch, also where a squash or a rebase has left none of its commits.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::command::Git;
use super::diff::EntryChange;
use super::tree_entry::TreeEntry;
use crate::error::Result;
use crate::model::CommitId;

/// Of the commits that touch the change's files, so many of the oldest and of the newest are looked at.
const MAX_FROM_EACH_END: usize = 20;
const MAX_PATHS_NAMED: usize = 200;

type Changes = BTreeMap<PathBuf, EntryChange>;

impl Git {
    /// A commit of `tip` that has all that `work` changed since the two parted. Later commits may have changed it again.
    pub(crate) fn merged_as(&self, work: &CommitId, tip: &CommitId) -> Result<Option<CommitId>> {
        let Some(fork) = self.merge_base(work, tip)? else { return Ok(None) };
        if fork == *work {
            return Ok(Some(fork));
        }
        if fork == *tip {
            return Ok(None);
        }
        let changes = self.entry_changes(&fork, work)?;
        if changes.is_empty() {
            return Ok(None);
        }
        let range = format!("{fork}..{tip}");
        let list = ["--literal-pathspecs", "rev-list", "--first-parent", "--reverse", &range, "--"].map(PathBuf::from);
        let command: Vec<_> = list.into_iter().chain(changes.keys().take(MAX_PATHS_NAMED).cloned()).collect();
        let listing = self.text(&command)?;
        let mut commits: Vec<_> = listing.lines().collect();
        if commits.len() > 2 * MAX_FROM_EACH_END {
            commits.drain(MAX_FROM_EACH_END..commits.len() - MAX_FROM_EACH_END);
        }
        for commit in commits {
            if self.holds_all(&self.entry_changes(&fork, commit)?, &changes)? {
                return Ok(Some(commit.into()));
            }
        }
        Ok(None)
    }

    /// Both are measured from the same commit.
    fn holds_all(&self, theirs: &Changes, ours: &Changes) -> Result<bool> {
        if !ours.keys().all(|path| theirs.contains_key(path)) {
            return Ok(false);
        }
        for (path, change) in ours {
            let version = theirs[path].new.as_ref();
            let new_mode = mode(change.new.as_ref());
            let has_mode = mode(change.old.as_ref()) == new_mode || mode(version) == new_mode;
            if !has_mode || self.holds_change(version, change)? != Some(true) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn mode(entry: Option<&TreeEntry>) -> Option<&str> {
    entry.map(|entry| entry.mode.as_str())
}
