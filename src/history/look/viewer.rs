//! Takes the looks of one hook call, and keeps the last look at each place.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::area::{Area, Extent, Place};
use super::saver::Saver;
use super::walk::Walk;
use crate::debug_log::debug;
use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::Repo;
use crate::history::name::Name;
use crate::history::storage::{self, History, files_in};
use crate::history::version::Seen;
use crate::text;

/// All of its looks share one call's time. The history's lock must be held.
pub(in crate::history) struct Viewer<'a> {
    history: &'a History,
    deadline: Instant,
    saver: Saver<'a>,
}

impl<'a> Viewer<'a> {
    /// `reserved` is the part of the cap that is not for files which still exist.
    pub(in crate::history) fn for_call(history: &'a History, reserved: u64) -> Self {
        let deadline = Instant::now() + Duration::from_millis(history.settings.max_call_ms);
        let room = history.settings.max_bytes.saturating_sub(reserved);
        Self { history, deadline, saver: Saver::new(history, Some(deadline), room) }
    }

    /// For a command that a person waits for. It takes the time that it needs.
    pub(in crate::history) fn for_command(history: &'a History) -> Self {
        let deadline = Instant::now() + Duration::from_hours(1);
        Self { history, deadline, saver: Saver::new(history, None, u64::MAX) }
    }

    /// Looks at a place for the first time in a step, and at the submodules that are in it.
    pub(in crate::history) fn look(&mut self, place: Place, areas: &mut Vec<Area>) {
        if areas.iter().any(|area| area.place == place) {
            return;
        }
        let last = self.history.last_look(&place);
        let area = self.look_again(place, last.as_ref());
        let submodules: Vec<Name> = area.git.iter().flat_map(|git| git.index.submodules.clone()).collect();
        areas.push(area);
        for root in submodules {
            if Repo::at(&self.history.path(&root)).is_some() {
                self.look(Place { root, extent: Extent::Checkout }, areas);
            }
        }
    }

    pub(in crate::history) fn look_again(&mut self, place: Place, known: Option<&Area>) -> Area {
        let mut area = Area::empty(place.clone());
        let mut walk = Walk::new(self.history, known, &mut area, self.deadline);
        let repo = (place.extent == Extent::Checkout).then(|| Repo::at(&self.history.path(&place.root))).flatten();
        let mut git = None;
        match (&place.extent, &repo) {
            (Extent::Entry, _) => walk.entry(place.root),
            (Extent::Tree, _) => walk.named_tree(place.root),
            (Extent::Matching(pattern), _) => walk.matches(&place.root, &pattern.split('/').collect::<Vec<_>>()),
            (Extent::Checkout, Some(repo)) => match walk.checkout(repo) {
                Ok(state) => git = Some(state),
                Err(fault) => {
                    self.saver.fault.get_or_insert(fault);
                    walk.area.unwatched.insert(place.root);
                }
            },
            (Extent::Checkout, None) => drop(walk.area.unwatched.insert(place.root)),
        }
        let found = walk.found;
        area.files.append(&mut self.saver.save_all(found, known));
        if let (Some(repo), Some(git)) = (&repo, &mut git) {
            self.saver.save_staged(repo, git, &area.files, known);
        }
        area.git = git;
        debug!("history: {} paths are watched at {:?}", area.files.len(), area.place);
        if is_worth_keeping(&area) && known.is_none_or(|known| !known.is_settled() || !known.is_same_as(&area)) {
            // It only saves time.
            let _ = storage::write(&self.history.look_file(&area.place), &storage::to_json(&area));
        }
        area
    }

    /// What one path holds now. `top` is a folder above it that is known to be no link.
    pub(in crate::history) fn see(&mut self, name: &Name, top: &Name, known: Option<&Area>) -> Seen {
        let stamp = Stamp::of(&self.history.path(name)).filter(|_| !self.history.is_behind_link(name, top));
        stamp.and_then(|stamp| self.saver.save(name, stamp, known)).unwrap_or(Seen::ABSENT)
    }

    /// Counts the new copies. The error is the first fault that left something unsaved.
    pub(in crate::history) fn finish(self) -> Result<()> {
        let added_bytes = self.saver.added_bytes;
        if added_bytes > 0 {
            self.history.update_tally(|tally| tally.bytes += added_bytes)?;
        }
        self.saver.fault.map_or(Ok(()), Err)
    }
}

/// One small file is read again as quickly as a record of it.
fn is_worth_keeping(area: &Area) -> bool {
    let is_large = area.files.values().any(|seen| seen.stamp.is_some_and(|stamp| stamp.size() > fs::MIB));
    area.git.is_some() || area.files.len() > 1 || !area.set_aside.is_empty() || is_large
}

impl History {
    pub(in crate::history) fn looks_dir(&self) -> PathBuf {
        self.dir.join("looks")
    }

    fn look_file(&self, place: &Place) -> PathBuf {
        self.looks_dir().join(text::short_hash(storage::to_json(place), 32))
    }

    fn last_look(&self, place: &Place) -> Option<Area> {
        storage::read_json(&self.look_file(place)).ok().flatten()
    }

    /// The last look at each place, with the file that holds it.
    pub(in crate::history) fn last_looks(&self) -> Vec<(PathBuf, Area)> {
        let files = files_in(&self.looks_dir()).into_iter();
        files.filter_map(|file| storage::read_json(&file).ok().flatten().map(|area| (file, area))).collect()
    }

    /// Whether a folder between `top` and a path has become a link, so that the path now leads somewhere else.
    pub(in crate::history) fn is_behind_link(&self, name: &Name, top: &Name) -> bool {
        let mut between = name.parents().take_while(|parent| parent != top && top.contains(parent));
        between.any(|parent| self.path(&parent).is_symlink())
    }
}
