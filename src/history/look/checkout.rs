//! Finds what a checkout holds that git could not give back, and notes its index and its refs.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::area::{Area, GitState, IndexFacts};
use super::refs::Refs;
use super::saver::Saver;
use super::status::{Listed, Status};
use super::walk::Walk;
use crate::error::Result;
use crate::fs::Stamp;
use crate::git::{Git, Repo, records, split_record};
use crate::history::name::Name;
use crate::history::version::Seen;

/// In a checkout's git directory while a merge, a rebase or the like has stopped half-way.
const UNFINISHED_COMMANDS: [&str; 8] = [
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

/// A filter may keep less than the file holds, as one for notebooks does. Those of LFS and git-crypt keep all.
const LIST_FILTERED: [&str; 7] = [
    "ls-files",
    "-z",
    "--",
    ":(exclude,attr:!filter)",
    ":(exclude,attr:-filter)",
    ":(exclude,attr:filter=lfs)",
    ":(exclude,attr:filter=git-crypt)",
];

impl Walk<'_> {
    /// Finds the files of a checkout, and returns git's part of it.
    pub(super) fn checkout(&mut self, repo: &Repo) -> Result<GitState> {
        let top = self.area.place.root.clone();
        let index = self.index_facts(repo)?;
        let refs = self.refs(repo)?;
        let left_out: Vec<Name> = self.area.set_aside.keys().cloned().collect();
        let status = Status::of(&repo.checkout, left_out.iter().map(|folder| folder.inside(&top)))?;
        let head = status.head();

        let listed: BTreeMap<Name, Listed> =
            status.tracked.into_iter().map(|(path, facts)| (top.join(path), facts)).collect();
        for name in listed.keys().chain(&index.hidden).filter(|name| !index.submodules.contains(name)) {
            self.tracked(name);
        }
        self.ignored = status.ignored.iter().map(|path| top.join(path)).collect();
        self.others(&top, [status.untracked, status.ignored].concat());
        let git_dir = self.history.name(&repo.git_dir);
        for name in UNFINISHED_COMMANDS {
            self.tree(git_dir.join(name));
        }
        if repo.git_dir.parent() != Some(&repo.checkout) {
            self.entry(top.join(".git"));
        }
        Ok(GitState { git_dir, head, commit: status.commit, listed, index, refs })
    }

    fn tracked(&mut self, name: &Name) {
        if self.history.is_behind_link(name, &self.area.place.root) {
            self.area.files.insert(name.clone(), Seen::ABSENT);
        } else {
            // Git does not list a folder that has taken a tracked file's place.
            self.named_tree(name.clone());
        }
    }

    fn others(&mut self, top: &Name, mut paths: Vec<PathBuf>) {
        paths.sort();
        // Git names the ignored files in an untracked folder too.
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        // A pattern such as `target/*` ignores each entry, and not the folder.
        let mut remade_parents: HashMap<Name, bool> = HashMap::new();
        for name in paths.iter().map(|path| top.join(path)) {
            let parent = name.parents().next().unwrap_or_default();
            let is_known = self.known.is_some_and(|known| known.files.contains_key(&name));
            if !is_known
                && self.ignored.contains(&name)
                && *remade_parents.entry(parent).or_insert_with_key(|parent| self.history.is_within_remade(parent))
            {
                self.area.unwatched.insert(name);
            } else {
                self.tree(name);
            }
        }
    }

    fn refs(&self, repo: &Repo) -> Result<Refs> {
        if let Some(known @ Area { git: Some(git), .. }) = self.known
            && git.refs.stamps == Refs::stamps_of(repo)
            && git.refs.stamps.iter().all(|stamp| known.trusts(*stamp))
        {
            return Ok(git.refs.clone());
        }
        Refs::read(repo)
    }

    /// It also keeps aside the folders that were, unless git has begun to track files in one.
    fn index_facts(&mut self, repo: &Repo) -> Result<IndexFacts> {
        let stamp = Stamp::of(&repo.git_dir.join("index"));
        if let Some(known @ Area { git: Some(git), .. }) = self.known
            && git.index.stamp == stamp
            && stamp.is_none_or(|stamp| known.trusts(stamp))
        {
            self.keep_aside(|_| true);
            return Ok(git.index.clone());
        }
        let top = self.area.place.root.clone();
        let listing = Git::at(&repo.checkout).bytes(&["ls-files", "--stage", "-v", "-z"])?;
        let entries: Vec<_> = records(&listing).filter_map(split_record).collect();
        self.keep_aside(|folder| !entries.iter().any(|(_, path)| path.starts_with(folder.inside(&top))));

        let mut facts = IndexFacts { stamp, ..IndexFacts::default() };
        for (state, path) in entries {
            let is_overlooked = state.starts_with(|tag: char| tag == 'S' || tag.is_ascii_lowercase());
            if state.get(2..8) == Some("160000") {
                facts.submodules.insert(top.join(path));
            } else if is_overlooked && repo.checkout.join(path).symlink_metadata().is_ok() {
                facts.hidden.insert(top.join(path));
            }
        }
        let filtered = Git::at(&repo.checkout).paths(&LIST_FILTERED)?;
        let present = filtered.iter().filter(|path| repo.checkout.join(path).symlink_metadata().is_ok());
        facts.hidden.extend(present.map(|path| top.join(path)));
        Ok(facts)
    }

    fn keep_aside(&mut self, is_untracked: impl Fn(&Name) -> bool) {
        for (folder, finding) in self.known.into_iter().flat_map(|known| &known.set_aside) {
            if let Some(stamp) = Stamp::of(&self.history.path(folder))
                && finding.still_holds(stamp, self.history)
                && is_untracked(folder)
            {
                self.set_aside(folder.clone(), stamp, finding.clone());
            }
        }
    }
}

impl Saver<'_> {
    /// Gives each staged version a copy. Where the file is the same, that is the file's.
    pub(super) fn save_staged(
        &mut self,
        repo: &Repo,
        git: &mut GitState,
        files: &BTreeMap<Name, Seen>,
        known: Option<&Area>,
    ) {
        for (name, listed) in &mut git.listed {
            let [entry] = &mut listed.index[..] else { continue };
            if listed.committed.as_ref() == Some(&entry.blob) || entry.blob.is_submodule() {
                continue;
            }
            let earlier = known.and_then(|known| known.git.as_ref()?.listed.get(name)?.index.first());
            entry.copy = earlier.filter(|earlier| *earlier == entry).and_then(|earlier| earlier.copy.clone());
            if entry.copy.is_none() && !listed.is_modified {
                entry.copy = files.get(name).and_then(|seen| seen.version.content().cloned());
            }
            let size = files.get(name).and_then(|seen| seen.stamp).map_or(0, Stamp::size);
            if entry.copy.is_none() && self.admit(size).is_ok() {
                let bytes = Git::at(&repo.checkout).bytes(&["cat-file", "blob", &entry.blob.id]);
                entry.copy = bytes.ok().and_then(|bytes| self.save_bytes(&bytes));
            }
        }
    }
}
