//! Finds the files in a folder that are worth saving, and sets aside a folder that has too many.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};

use super::area::{Area, SetAside};
use crate::env::{self, FOLDER};
use crate::fs::{self, Stamp, path};
use crate::git::Repo;
use crate::history::name::Name;
use crate::history::storage::History;
use crate::history::version::{Obstacle, Seen};
use crate::ignored::Remade;
use crate::text::wildcard;

/// Each call would have to `stat` them all.
const MAX_FILES_IN_FOLDER: usize = 20_000;
/// How long a folder stays set aside once it has changed. It may have become small.
const SET_ASIDE_FOR: SignedDuration = SignedDuration::from_hours(1);
/// What we write in our folder of a checkout.
const OWN_STATE: [&str; 3] = ["state", "out", "reviews"];

/// Fills an area's lists of what is left out, and gathers what is to be saved.
pub(super) struct Walk<'a> {
    pub history: &'a History,
    pub known: Option<&'a Area>,
    pub area: &'a mut Area,
    pub deadline: Instant,
    pub found: Vec<(Name, Stamp)>,
    /// The files and whole folders that git ignores. Empty outside a checkout.
    pub ignored: HashSet<Name>,
    /// `~/.agent-ops`, which may lie in a checkout.
    user_dir: Option<PathBuf>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(history: &'a History, known: Option<&'a Area>, area: &'a mut Area, deadline: Instant) -> Self {
        Self {
            history,
            known,
            area,
            deadline,
            found: Vec::new(),
            ignored: HashSet::new(),
            user_dir: env::user_dir().ok(),
        }
    }

    /// The path alone. It is saved even in a folder that a build remakes.
    pub(super) fn entry(&mut self, name: Name) {
        let path = self.history.path(&name);
        match Stamp::of(&path) {
            _ if self.is_own_state(&path) => drop(self.area.unwatched.insert(name)),
            Some(stamp) => self.found.push((name, stamp)),
            None => drop(self.area.files.insert(name, Seen::ABSENT)),
        }
    }

    /// A path that was named, with all that is beneath it.
    pub(super) fn named_tree(&mut self, name: Name) {
        if Stamp::of(&self.history.path(&name)).is_some_and(Stamp::is_dir) {
            self.tree(name);
        } else {
            self.entry(name);
        }
    }

    /// A path and all beneath it, without what is ours, another checkout's, or remade.
    pub(super) fn tree(&mut self, name: Name) {
        let path = self.history.path(&name);
        let Some(stamp) = Stamp::of(&path) else { return };
        let is_known_file = !stamp.is_dir() && self.known.is_some_and(|known| known.files.contains_key(&name));
        if !is_known_file && self.is_left_out(&name, &path, stamp) {
            self.area.unwatched.insert(name);
        } else if stamp.is_dir() {
            self.folder(name, &path, stamp);
        } else {
            self.found.push((name, stamp));
        }
    }

    /// What a shell pattern matches below a folder.
    pub(super) fn matches(&mut self, folder: &Name, pattern: &[&str]) {
        let [first, rest @ ..] = pattern else { return self.tree(folder.clone()) };
        if Instant::now() > self.deadline {
            self.area.unwatched.insert(folder.clone());
            return;
        }
        if *first == "**" {
            self.matches(folder, rest);
        }
        for item in self.history.path(folder).read_dir().into_iter().flatten().flatten() {
            let name = folder.join(item.file_name());
            let is_folder = item.file_type().is_ok_and(|kind| kind.is_dir());
            if *first == "**" {
                if is_folder && !rest.is_empty() && !self.history.is_remade(&name) {
                    self.matches(&name, pattern);
                }
            } else if wildcard::matches(first, &item.file_name().to_string_lossy()) && (is_folder || rest.is_empty()) {
                self.matches(&name, rest);
            }
        }
    }

    fn folder(&mut self, name: Name, path: &Path, stamp: Stamp) {
        if let Some(earlier) = self.known.and_then(|known| known.set_aside.get(&name))
            && earlier.still_holds(stamp, self.history)
        {
            return self.set_aside(name, stamp, earlier.clone());
        }
        if Instant::now() > self.deadline {
            return self.leave_unsaved(name, stamp, Obstacle::NoTime);
        }
        let Ok(items) = path.read_dir() else { return self.leave_unsaved(name, stamp, Obstacle::Unreadable) };
        let start = self.found.len();
        for item in items.flatten() {
            self.tree(name.join(item.file_name()));
            if self.found.len() - start > MAX_FILES_IN_FOLDER {
                break;
            }
        }
        if self.is_too_much(&self.found[start..]) {
            self.found.truncate(start);
            self.area.files.retain(|inner, _| !name.contains(inner));
            let max_bytes = self.history.settings.max_bytes;
            return self.set_aside(name, stamp, SetAside { stamp, at: Timestamp::now(), max_bytes });
        }
        self.found.push((name, stamp));
    }

    /// A few large files do not cost the small ones beside them their copies.
    fn is_too_much(&self, files: &[(Name, Stamp)]) -> bool {
        const FEW: usize = 1000;
        let settings = &self.history.settings;
        let sizes = files.iter().filter(|(_, stamp)| stamp.is_file()).map(|(_, stamp)| stamp.size());
        let savable = sizes.filter(|size| *size <= settings.max_file_bytes);
        files.len() > MAX_FILES_IN_FOLDER || (files.len() > FEW && savable.sum::<u64>() > settings.max_bytes)
    }

    pub(super) fn set_aside(&mut self, name: Name, stamp: Stamp, finding: SetAside) {
        self.area.set_aside.insert(name.clone(), finding);
        self.leave_unsaved(name, stamp, Obstacle::LargeFolder);
    }

    fn leave_unsaved(&mut self, folder: Name, stamp: Stamp, obstacle: Obstacle) {
        self.area.files.insert(folder.clone(), Seen::unsaved(stamp, obstacle));
        self.area.unwatched.insert(folder);
    }

    fn is_left_out(&self, name: &Name, path: &Path, stamp: Stamp) -> bool {
        self.is_own_state(path) || (stamp.is_dir() && is_for_worktrees(path)) || self.comes_back(name, path)
    }

    /// Names such as `dist` and `build` count only where git ignores them.
    fn comes_back(&self, name: &Name, path: &Path) -> bool {
        self.history.is_listed_as_remade(path)
            || match Remade::of(path) {
                Some(Remade::Built) => {
                    self.ignored.contains(name) || name.parents().any(|parent| self.ignored.contains(&parent))
                }
                other => other.is_some(),
            }
    }

    fn is_own_state(&self, path: &Path) -> bool {
        let mut names = path.iter().skip_while(|name| *name != FOLDER).skip(1);
        let is_in_our_folder = names.next().is_some_and(|name| OWN_STATE.iter().any(|own| name == *own));
        let is_unfinished = path.file_name().is_some_and(fs::is_unfinished);
        let hides_worktrees = path.ends_with(".worktrees/.gitignore")
            || (path.ends_with(".gitignore") && path.parent() == self.history.worktrees_root.as_deref());
        is_in_our_folder
            || is_unfinished
            || hides_worktrees
            || self.user_dir.as_ref().is_some_and(|own| is_users_state(path, own))
    }
}

/// Worktrees may be kept in the user's folder too.
fn is_users_state(path: &Path, user_dir: &Path) -> bool {
    const STATE: [&str; 6] = ["history", "repositories", "trust", "permits", "installs", "state"];
    if !path.iter().any(|name| name == FOLDER) {
        return false;
    }
    let real = path::real(user_dir);
    STATE.iter().any(|name| path.starts_with(real.join(name)))
}

/// A linked worktree is a place of its own. So is the folder that we keep them in.
fn is_for_worktrees(folder: &Path) -> bool {
    folder.ends_with(".worktrees") || Repo::at(folder).is_some_and(|repo| repo.is_linked())
}

impl SetAside {
    pub(super) fn still_holds(&self, stamp: Stamp, history: &History) -> bool {
        let is_recent = Timestamp::now().duration_since(self.at) < SET_ASIDE_FOR;
        let is_alike = stamp == self.stamp || (is_recent && stamp.inode() == self.stamp.inode());
        is_alike && stamp.is_dir() && self.max_bytes == history.settings.max_bytes
    }
}

impl History {
    /// Whether a build or an install makes this very path again.
    pub(in crate::history) fn is_remade(&self, name: &Name) -> bool {
        let path = self.path(name);
        self.is_listed_as_remade(&path) || Remade::of(&path).is_some()
    }

    fn is_listed_as_remade(&self, path: &Path) -> bool {
        self.settings.remade.iter().any(|pattern| is_described_by(pattern, path))
    }

    /// As [`Self::is_remade`], for the path or any folder above it, up to the top of its checkout.
    pub(in crate::history) fn is_within_remade(&self, name: &Name) -> bool {
        let names = std::iter::once(name.clone()).chain(name.parents());
        names.take_while(|name| !self.path(name).join(".git").exists()).any(|name| self.is_remade(&name))
    }
}

/// As in `.gitignore`: a pattern with a slash before its end starts at the top of a checkout, and any other anywhere.
fn is_described_by(pattern: &str, path: &Path) -> bool {
    let pattern = pattern.trim_end_matches('/');
    if !pattern.contains('/') {
        return path.file_name().is_some_and(|name| wildcard::matches(pattern, &name.to_string_lossy()));
    }
    let Some(top) = path.ancestors().skip(1).find(|folder| folder.join(".git").exists()) else { return false };
    wildcard::covers(pattern.trim_start_matches("./"), &path::shown(path, top))
}
