//! Plans an undo's files.

use std::collections::{BTreeMap, HashSet};

use super::left_alone::{LeftAlone, Subject};
use super::select::UndoRequest;
use crate::error::Result;
use crate::fs;
use crate::history::look::Viewer;
use crate::history::name::Name;
use crate::history::step::{Changes, FileChange};
use crate::history::storage::{History, files_in};
use crate::history::version::{ContentId, Seen, Version};
use crate::ignored::Remade;

/// One of the changes to a path, with whether git supplied its result. Git knows of a mode only whether it is executable.
struct ChainedChange<'a> {
    change: &'a FileChange,
    is_after_from_git: bool,
}

/// `steps` is newest first. With `resumes`, a path may be missing because the killed undo had just removed it.
pub(super) fn plan(
    history: &History,
    request: &UndoRequest<'_>,
    steps: &mut [Changes],
    resumes: bool,
    left_alone: &mut Vec<LeftAlone>,
) -> Result<Vec<FileChange>> {
    let all = steps.iter_mut().flat_map(|changes| &mut changes.files);
    let mut changes: Vec<&mut FileChange> = all.filter(|change| is_wanted(change, request)).collect();
    let from_git: Vec<bool> = changes.iter().map(|change| matches!(change.after, Version::InGit(_))).collect();
    history.copy_from_git(&mut changes)?;
    let mut chains: BTreeMap<&Name, Vec<ChainedChange<'_>>> = BTreeMap::new();
    for (change, is_after_from_git) in changes.iter().zip(from_git) {
        chains.entry(&change.path).or_default().push(ChainedChange { change, is_after_from_git });
    }

    let mut planner = Planner { history, request, resumes, planned: BTreeMap::new(), left_alone };
    let mut viewer = Viewer::for_command(history);
    for (path, chain) in chains {
        let top = path.parents().last().unwrap_or_default();
        planner.plan_path(path, viewer.see(path, &top, None), &chain);
    }
    // A file that could not be saved is left alone, and named.
    let _ = viewer.finish();
    planner.spare_folders_in_use();
    planner.drop_what_is_blocked();
    planner.name_implied_folders();
    Ok(planner.planned.into_values().collect())
}

/// A named file brings the folders that it needs, with their modes.
fn is_wanted(change: &FileChange, request: &UndoRequest<'_>) -> bool {
    request.includes(&change.path)
        || (change.before.is_folder() && request.paths.iter().any(|path| change.path.contains(path)))
}

struct Planner<'a> {
    history: &'a History,
    request: &'a UndoRequest<'a>,
    resumes: bool,
    planned: BTreeMap<Name, FileChange>,
    left_alone: &'a mut Vec<LeftAlone>,
}

impl Planner<'_> {
    fn leave(&mut self, path: &Name, reason: &'static str) {
        self.planned.remove(path);
        self.left_alone.push(LeftAlone { subject: Subject::Path(self.history.path(path)), reason });
    }

    fn plan_path(&mut self, path: &Name, current: Seen, chain: &[ChainedChange<'_>]) {
        let wanted = match self.version_to_restore(&current.version, chain) {
            Ok(wanted) if wanted == current.version => return,
            Ok(wanted) => wanted,
            Err(reason) => return self.leave(path, reason),
        };
        if let Some(reason) = self.obstacle(path, &current.version, &wanted) {
            return self.leave(path, reason);
        }
        let checkout = chain.iter().find_map(|link| link.change.checkout.clone());
        self.planned.insert(path.clone(), FileChange { checkout, ..FileChange::new(path.clone(), current, wanted) });
    }

    /// What the path held before the oldest step, if nobody else has changed it since.
    fn version_to_restore(
        &self,
        current: &Version,
        chain: &[ChainedChange<'_>],
    ) -> std::result::Result<Version, &'static str> {
        let oldest = chain.last().map_or(current, |link| &link.change.before);
        if self.request.forces() || oldest == current || (self.resumes && current.is_absent()) {
            return Ok(oldest.clone());
        }
        let mut state = current;
        for (at, ChainedChange { change, is_after_from_git }) in chain.iter().enumerate() {
            let is_either_from_git = *is_after_from_git || (at > 0 && chain[at - 1].change.checkout.is_some());
            if is_same(state, &change.after, is_either_from_git) {
                state = &change.before;
            } else if !is_same(state, &change.before, change.checkout.is_some()) {
                return Err(LeftAlone::CHANGED_SINCE);
            }
        }
        Ok(state.clone())
    }

    fn obstacle(&self, path: &Name, current: &Version, wanted: &Version) -> Option<&'static str> {
        if let Some(objection) = self.request.objection_to(&self.history.path(path)) {
            return Some(objection);
        }
        match wanted {
            Version::Unsaved { .. } => return Some("there is no copy of what it held"),
            Version::InGit(_) => return Some("git no longer has what it held"),
            Version::File { content, .. } if !self.history.is_intact(content) => {
                return Some("its copy is no longer kept");
            }
            _ => {}
        }
        let is_saved =
            current.obstacle().is_none() && current.content().is_none_or(|content| self.is_safe(path, content));
        (!is_saved).then_some("what it holds now could not be saved")
    }

    /// A copy that was there already may be damaged. It is then made again.
    fn is_safe(&self, path: &Name, content: &ContentId) -> bool {
        if self.history.is_intact(content) {
            return true;
        }
        let _ = fs::remove(&self.history.object(content));
        self.history.store_file(&self.history.path(path), 0).is_ok_and(|stored| stored.content == *content)
    }

    /// A folder goes only with all that is in it.
    fn spare_folders_in_use(&mut self) {
        let emptied = self.planned.values().filter(|change| change.before.is_folder() && !change.after.is_folder());
        let deepest_first: Vec<Name> = emptied.rev().map(|change| change.path.clone()).collect();
        for folder in deepest_first {
            let inside = files_in(&self.history.path(&folder));
            let staying: Vec<_> = inside.iter().filter(|path| !self.is_removed(&self.history.name(path))).collect();
            if staying.is_empty() {
                continue;
            }
            let is_named_already = self.left_alone.iter().any(|left| match &left.subject {
                Subject::Path(path) => path.starts_with(self.history.path(&folder)),
                _ => false,
            });
            let is_clutter = staying.iter().all(|path| Remade::of(path).is_some());
            if self.planned[&folder].after.is_absent() && (is_named_already || is_clutter) {
                self.planned.remove(&folder);
            } else {
                self.leave(&folder, "other files are in it");
            }
        }
    }

    fn is_removed(&self, name: &Name) -> bool {
        self.planned.get(name).is_some_and(|change| change.after.is_absent())
    }

    /// Nothing is written through a link, or where a file stands in a folder's place.
    fn drop_what_is_blocked(&mut self) {
        let written = self.planned.values().filter(|change| !change.after.is_absent());
        let written: Vec<Name> = written.map(|change| change.path.clone()).collect();
        let mut clear: HashSet<Name> = HashSet::new();
        for path in written {
            let unchecked: Vec<Name> = path.parents().take_while(|parent| !clear.contains(parent)).collect();
            if unchecked.iter().any(|parent| self.stands_in_the_way(parent)) {
                self.leave(&path, "a file or a link stands where its folder was");
            } else {
                clear.extend(unchecked);
            }
        }
    }

    /// Git records no folders. So where a file took the place of tracked ones, the step knows only that it was absent.
    fn name_implied_folders(&mut self) {
        let written = self.planned.values().filter(|change| !change.after.is_absent());
        let folders: HashSet<Name> = written.flat_map(|change| change.path.parents()).collect();
        for change in self.planned.values_mut().filter(|change| change.after.is_absent()) {
            if folders.contains(&change.path) {
                change.after = Version::Folder { mode: 0o755 };
            }
        }
    }

    fn stands_in_the_way(&self, folder: &Name) -> bool {
        match self.planned.get(folder) {
            Some(change) => !change.after.is_folder() && !change.after.is_absent(),
            None => self.history.path(folder).symlink_metadata().is_ok_and(|found| !found.is_dir()),
        }
    }
}

/// With `by_git`, of a file's mode only the owner's right to execute counts.
fn is_same(one: &Version, other: &Version, by_git: bool) -> bool {
    match (one, other) {
        (Version::File { content, mode, .. }, Version::File { content: same, mode: other_mode, .. }) if by_git => {
            content == same && mode & 0o100 == other_mode & 0o100
        }
        _ => one == other,
    }
}
