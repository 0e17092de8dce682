//! The difference between two looks at one place.
//!
//! A look lists only what git could not give back. So a path that one look has and the other lacks was, at the other,
//! either absent or just as in the last commit, and git says which.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::look::{Area, Extent, GitState, Viewer};
use super::name::Name;
use super::step::{Changes, FileChange, GitChange, IndexEntry, Move, StashEntry};
use super::storage::History;
use super::version::{Blob, Seen, Version};
use crate::fs::Stamp;
use crate::git::{Git, records};
use crate::model::CommitId;

/// For each path that differs between two commits, its entry in each.
type CommittedChanges = BTreeMap<Name, Move<Option<Blob>>>;

struct Comparison<'a> {
    history: &'a History,
    before: &'a Area,
    after: &'a Area,
    committed: CommittedChanges,
}

impl History {
    /// What changed between two looks at the same places. Where places overlap, the first to see a change reports it.
    pub(super) fn changes(&self, viewer: &mut Viewer<'_>, before: &[Area], after: &[Area]) -> Changes {
        let mut files: BTreeMap<Name, FileChange> = BTreeMap::new();
        let mut git = Vec::new();
        let git_dirs: Vec<_> =
            after.iter().filter_map(|area| Some((&area.place, &area.git.as_ref()?.git_dir))).collect();
        for (before, after) in before.iter().zip(after) {
            let comparison =
                Comparison { history: self, before, after, committed: self.committed_changes(before, after) };
            for change in comparison.files(viewer) {
                // A nested repository is a mere folder to the one around it, but its own look knows better.
                let is_told_by_git =
                    git_dirs.iter().any(|(place, dir)| **place != after.place && dir.contains(&change.path));
                if !is_told_by_git || before.place.extent != Extent::Checkout || comparison.is_in_git_dir(&change.path)
                {
                    let is_reverted = change.is_reverted;
                    files.entry(change.path.clone()).or_insert(change).is_reverted |= is_reverted;
                }
            }
            git.extend(comparison.git());
        }
        drop_repeated_refs(&mut git);
        git.retain(|change| !change.is_empty());
        Changes { files: files.into_values().collect(), git }
    }

    fn committed_changes(&self, before: &Area, after: &Area) -> CommittedChanges {
        let Some(old) = &before.git else { return CommittedChanges::new() };
        let new_commit = match &after.git {
            Some(new) if new.commit == old.commit => return CommittedChanges::new(),
            Some(new) => new.commit.as_ref(),
            // The checkout has lost its `.git`, as a submodule does that is deleted. Its files may have gone too.
            None => None,
        };
        let git = Git::at(Path::new("/")).with("GIT_DIR", self.path(&old.git_dir));
        diff_commits(&git, &before.place.root, old.commit.as_ref(), new_commit).unwrap_or_default()
    }
}

fn diff_commits(git: &Git, top: &Name, old: Option<&CommitId>, new: Option<&CommitId>) -> Option<CommittedChanges> {
    let mut sides = Vec::new();
    for commit in [old, new] {
        sides.push(
            commit.map_or_else(|| git.tree_of(None).ok().map(|empty| empty.to_string()), |id| Some(id.to_string()))?,
        );
    }
    let options = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];
    let listing = git.bytes(&[&options[..], &[&sides[0], &sides[1]]].concat()).ok()?;
    let fields: Vec<&[u8]> = records(&listing).collect();
    let mut changes = CommittedChanges::new();
    for &[facts, path] in fields.as_chunks().0 {
        let facts: Vec<&str> = str::from_utf8(facts).ok()?.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, _] = facts[..] else { return None };
        let entries = Move { before: Blob::new(old_mode, old_id), after: Blob::new(new_mode, new_id) };
        changes.insert(top.join(OsStr::from_bytes(path)), entries);
    }
    Some(changes)
}

/// The checkouts of one repository all see the same branches and the same stash.
fn drop_repeated_refs(changes: &mut [GitChange]) {
    let mut branches = Vec::new();
    let mut stashes = Vec::new();
    for change in changes {
        change.branches.retain(|branch| !branches.contains(branch));
        change.stash.take_if(|stash| stashes.contains(stash));
        branches.extend(change.branches.clone());
        stashes.extend(change.stash.clone());
    }
}

impl Comparison<'_> {
    fn top(&self) -> &Name {
        &self.before.place.root
    }

    fn is_in_git_dir(&self, path: &Name) -> bool {
        self.before.git.as_ref().is_some_and(|git| git.git_dir.contains(path))
    }

    fn files(&self, viewer: &mut Viewer<'_>) -> Vec<FileChange> {
        let paths: BTreeSet<&Name> =
            self.before.files.keys().chain(self.after.files.keys()).chain(self.committed.keys()).collect();
        let mut changes: Vec<FileChange> = paths.into_iter().filter_map(|path| self.file(path, viewer)).collect();
        let old_folders: Vec<Name> = changes
            .iter()
            .filter(|change| self.is_old_folder(change, &changes))
            .map(|change| change.path.clone())
            .collect();
        changes.retain(|change| !old_folders.contains(&change.path));
        changes
    }

    fn file(&self, path: &Name, viewer: &mut Viewer<'_>) -> Option<FileChange> {
        let before = self.seen_before(path)?;
        let after = self.seen_after(path, viewer)?;
        if is_unchanged(&before, &after) || self.has_only_left_git(path, &before, &after) {
            return None;
        }
        let is_in_git = [&before, &after].iter().any(|seen| matches!(seen.version, Version::InGit(_)));
        Some(FileChange {
            checkout: is_in_git.then(|| self.top().clone()),
            is_reverted: self.is_reverted(path),
            ..FileChange::new(path.clone(), before, after.version)
        })
    }

    /// Whether a file that had changes is now as the index or the commit had it before.
    fn is_reverted(&self, path: &Name) -> bool {
        let Some(old) = self.before.git.as_ref().and_then(|git| git.listed.get(path)) else { return false };
        let Some(git) = &self.after.git else { return false };
        let staged = self.staged_after(git, path);
        let is_as_staged = git.listed.get(path).is_none_or(|listed| !listed.is_modified);
        is_as_staged && (staged == old.index || staged == IndexEntry::merged(old.committed.clone()))
    }

    /// `None` where nothing is known.
    fn seen_before(&self, path: &Name) -> Option<Seen> {
        if let Some(seen) = self.before.files.get(path) {
            return Some(seen.clone());
        }
        let is_hidden = self.after.git.as_ref().is_some_and(|git| git.index.hidden.contains(path));
        let is_added =
            self.committed.contains_key(path) || self.after.git.iter().any(|git| git.listed.contains_key(path));
        let is_newly_hidden = is_hidden && !is_added;
        match self.committed_before(path) {
            Some(blob) => in_git(blob),
            None => (self.before.watches(path) && !is_newly_hidden).then_some(Seen::ABSENT),
        }
    }

    fn seen_after(&self, path: &Name, viewer: &mut Viewer<'_>) -> Option<Seen> {
        if let Some(seen) = self.after.files.get(path) {
            return Some(seen.clone());
        }
        if self.before.files.contains_key(path) {
            return Some(viewer.see(path, self.top(), Some(self.before)));
        }
        if self.after.git.is_none() {
            return Stamp::of(&self.history.path(path)).is_none().then_some(Seen::ABSENT);
        }
        self.committed.get(path)?.after.as_ref().map_or(Some(Seen::ABSENT), in_git)
    }

    /// The path's entry in the commit that was checked out at the first look.
    fn committed_before(&self, path: &Name) -> Option<&Blob> {
        if let Some(listed) = self.before.git.as_ref()?.listed.get(path) {
            return listed.committed.as_ref();
        }
        match self.committed.get(path) {
            Some(entries) => entries.before.as_ref(),
            None => self.after.git.as_ref()?.listed.get(path)?.committed.as_ref(),
        }
    }

    /// `git reset` and `git rm --cached` make git list a file that nobody has touched.
    fn has_only_left_git(&self, path: &Name, before: &Seen, after: &Seen) -> bool {
        let Version::InGit(blob) = &before.version else { return false };
        let Some(git) = &self.after.git else { return false };
        let is_untouched = after.stamp.is_some_and(|stamp| stamp.was_settled_at(self.before.at));
        let is_another_staged = self.staged_after(git, path) != IndexEntry::merged(Some(blob.clone()));
        let is_as_staged = git.listed.get(path).is_some_and(|listed| !listed.is_modified) && !is_another_staged;
        is_as_staged || (is_untouched && is_another_staged)
    }

    /// Git lists neither a folder that is empty nor one with tracked files, so such a folder can seem to be new.
    fn is_old_folder(&self, folder: &FileChange, all: &[FileChange]) -> bool {
        if !folder.before.is_absent() || !folder.after.is_folder() || self.before.git.is_none() {
            return false;
        }
        let born = self.history.path(&folder.path).symlink_metadata().and_then(|found| found.created());
        let is_older = born.is_ok_and(|born| born + Stamp::TICK < self.before.at);
        let is_listed_parent =
            folder.path.parents().next().is_some_and(|parent| self.before.files.contains_key(&parent));
        if !is_older || is_listed_parent {
            return false;
        }
        // One that was moved here is old too, but so are the new files in it.
        let start = all.partition_point(|change| change.path <= folder.path);
        let mut inside = all[start..].iter().take_while(|change| folder.path.contains(&change.path));
        !inside.any(|change| change.before.is_absent() && self.is_old_file(&change.path))
    }

    fn is_old_file(&self, path: &Name) -> bool {
        let stamp = self.after.files.get(path).and_then(|seen| seen.stamp);
        stamp.is_some_and(|stamp| !stamp.is_dir() && stamp.was_settled_at(self.before.at))
    }

    fn git(&self) -> Option<GitChange> {
        let before = self.before.git.as_ref()?;
        let after = self.after.git.as_ref()?;
        let paths: BTreeSet<&Name> =
            before.listed.keys().chain(after.listed.keys()).chain(self.committed.keys()).collect();
        let staged = paths.into_iter().filter_map(|path| {
            let entries = Move::between(self.staged_before(before, path), self.staged_after(after, path))?;
            Some((path.clone(), entries))
        });
        Some(GitChange {
            checkout: self.top().clone(),
            git_dir: after.git_dir.clone(),
            head: Move::between(before.head.clone(), after.head.clone()),
            commit: Move::between(before.commit.clone(), after.commit.clone()),
            branches: moved_branches(before, after),
            stash: Move::between(before.refs.stash.clone(), own_stash(before, after)),
            staged: staged.collect(),
        })
    }

    fn staged_before(&self, git: &GitState, path: &Name) -> Vec<IndexEntry> {
        match git.listed.get(path) {
            Some(listed) => listed.index.clone(),
            None => IndexEntry::merged(self.committed_before(path).cloned()),
        }
    }

    fn staged_after(&self, git: &GitState, path: &Name) -> Vec<IndexEntry> {
        match (git.listed.get(path), self.committed.get(path)) {
            (Some(listed), _) => listed.index.clone(),
            (None, Some(entries)) => IndexEntry::merged(entries.after.clone()),
            (None, None) => IndexEntry::merged(self.committed_before(path).cloned()),
        }
    }
}

/// `None` for a submodule, whose files are a place of their own.
fn in_git(blob: &Blob) -> Option<Seen> {
    (!blob.is_submodule()).then(|| Seen { stamp: None, version: Version::InGit(blob.clone()) })
}

fn is_unchanged(before: &Seen, after: &Seen) -> bool {
    let lacks_a_copy = before.version.obstacle().is_some() || after.version.obstacle().is_some();
    if !lacks_a_copy {
        return before.version == after.version;
    }
    // Of a folder that was left out, it is only known whether it is still there.
    let are_folders = before.stamp.is_some_and(Stamp::is_dir) && after.stamp.is_some_and(Stamp::is_dir);
    are_folders || before.stamp == after.stamp
}

/// All checkouts share the stash. An entry names the branch that it was made on.
fn own_stash(before: &GitState, after: &GitState) -> Vec<StashEntry> {
    let mut stash = after.refs.stash.clone();
    stash.retain(|entry| {
        let branch = entry.message.split(':').next().and_then(|start| start.rsplit(' ').next());
        before.refs.stash.contains(entry) || !branch.is_some_and(|branch| after.refs.is_elsewhere(branch))
    });
    stash
}

/// A branch that another checkout has, or had, is that checkout's to move.
fn moved_branches(before: &GitState, after: &GitState) -> Vec<(String, Move<Option<CommitId>>)> {
    let names: BTreeSet<&String> = before.refs.branches.keys().chain(after.refs.branches.keys()).collect();
    let own = names.into_iter().filter(|name| !before.refs.is_elsewhere(name) && !after.refs.is_elsewhere(name));
    own.filter_map(|name| Some((name.clone(), Move::between(before.refs.tip(name), after.refs.tip(name))?))).collect()
}
