//! Keeps out of a step what other writers did while it was open.
//!
//! Two looks show only that something changed, not who changed it. Of two steps that both see a change, the one that names
//! the path gets it, or else the one that ends first. Where either could be wrong, only a person may undo them.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use jiff::Timestamp;

use super::look::{Extent, Place, Viewer};
use super::name::Name;
use super::open_step::{OpenCall, OpenStep};
use super::step::{Changes, FileChange, GitChange, Step};
use super::storage::History;
use super::version::Version;
use crate::git::Repo;

/// What else went on while a step was open.
pub(super) struct Meanwhile {
    /// Oldest first.
    ended: Vec<Step>,
    running: Vec<OpenCall>,
    /// What running calls found at the paths that they name. Their `after` is not known yet.
    claimed: Vec<FileChange>,
}

impl History {
    /// `own_file` holds the step in question.
    pub(super) fn meanwhile(&self, call: &OpenCall, own_file: &Path) -> Meanwhile {
        let mut meanwhile =
            Meanwhile { ended: self.steps_after(call.last_step), running: Vec::new(), claimed: Vec::new() };
        for file in self.open_files().iter().filter(|file| *file != own_file) {
            let Some(other) = OpenCall::read(file) else { continue };
            if !has_checkouts(&other.places) && has_checkouts(&call.places) {
                meanwhile.claimed.extend(OpenStep::read(file).ok().flatten().map(claims).unwrap_or_default());
            }
            meanwhile.running.push(other);
        }
        meanwhile
    }

    /// The checkouts in which something changed. A path that is in none stands for itself.
    pub(super) fn places_changed(&self, changes: &Changes) -> BTreeSet<Name> {
        let mut places: BTreeSet<Name> = changes.git.iter().map(|git| git.checkout.clone()).collect();
        let mut checkouts: HashMap<Name, Option<Name>> = HashMap::new();
        for FileChange { path, .. } in &changes.files {
            let folder = path.parents().next().unwrap_or_default();
            let checkout = checkouts.entry(folder).or_insert_with_key(|folder| self.checkout_around(folder));
            places.insert(checkout.clone().unwrap_or_else(|| path.clone()));
        }
        places
    }

    fn checkout_around(&self, name: &Name) -> Option<Name> {
        self.path(name).ancestors().find_map(Repo::at).map(|repo| self.name(&repo.checkout))
    }

    /// Whether another session was at work where this step changed something.
    pub(super) fn overlaps(&self, step: &Step, meanwhile: &Meanwhile) -> bool {
        let own = step.origin.session();
        let mut ended = meanwhile.ended.iter().filter(|other| other.origin.session() != own);
        let running = meanwhile.running.iter().filter(|other| other.origin.session() != own);
        ended.any(|other| !other.places.is_disjoint(&step.places))
            || running.flat_map(|other| &other.places).any(|place| self.is_shared(place, step))
    }

    fn is_shared(&self, place: &Place, step: &Step) -> bool {
        match self.checkout_around(&place.root) {
            Some(checkout) => step.places.contains(&checkout),
            None => step.places.iter().any(|changed| place.includes(changed)),
        }
    }
}

fn has_checkouts(places: &[Place]) -> bool {
    places.iter().any(|place| place.extent == Extent::Checkout)
}

fn claims(step: OpenStep) -> Vec<FileChange> {
    let files = step.areas.into_iter().flat_map(|area| area.files);
    files.map(|(path, seen)| FileChange::new(path, seen.clone(), seen.version)).collect()
}

impl Meanwhile {
    /// Removes from `changes` what the others have recorded, or are about to.
    pub(super) fn subtract_from(&self, changes: &mut Changes, started_at: Timestamp, viewer: &mut Viewer<'_>) {
        for theirs in self.ended.iter().map(|step| &step.changes) {
            subtract_files(&mut changes.files, &theirs.files, started_at, viewer);
            for git in &theirs.git {
                changes.git.iter_mut().for_each(|ours| subtract_git(ours, git));
            }
        }
        for claim in &self.claimed {
            let Some(ours) = change_of(&mut changes.files, &claim.path) else { continue };
            ours.after = if came_first(claim, ours, started_at) { ours.before.clone() } else { claim.before.clone() };
        }
        changes.files.retain(|change| change.before != change.after);
        changes.git.retain(|change| !change.is_empty());
    }
}

/// `changes` is sorted by path.
fn change_of<'a>(changes: &'a mut [FileChange], path: &Name) -> Option<&'a mut FileChange> {
    let at = changes.binary_search_by(|change| change.path.cmp(path)).ok()?;
    Some(&mut changes[at])
}

/// Whether the other writer found the path as it was when our step began.
fn came_first(theirs: &FileChange, ours: &FileChange, started_at: Timestamp) -> bool {
    theirs.before == ours.before
        || theirs.held_since.is_some_and(|since| since <= started_at && ours.held_since.is_none())
}

fn subtract_files(ours: &mut [FileChange], theirs: &[FileChange], started_at: Timestamp, viewer: &mut Viewer<'_>) {
    for theirs in theirs {
        let Some(ours) = change_of(ours, &theirs.path) else { continue };
        // Git's name for a content cannot be compared with ours.
        if let (Version::InGit(_), Some(checkout)) = (&ours.after, &ours.checkout)
            && !matches!(theirs.after, Version::InGit(_))
        {
            ours.after = viewer.see(&ours.path, checkout, None).version;
        }
        if came_first(theirs, ours, started_at) {
            ours.before = theirs.after.clone();
            ours.held_since = None;
        } else if theirs.after == ours.after {
            ours.after = theirs.before.clone();
        } else {
            continue;
        }
        ours.checkout = ours.checkout.take().or_else(|| theirs.checkout.clone());
    }
}

/// Branches and the stash are the same in every checkout. HEAD and the index are one checkout's.
fn subtract_git(ours: &mut GitChange, theirs: &GitChange) {
    for (name, tip) in &mut ours.branches {
        if let Some((_, moved)) = theirs.branches.iter().find(|(other, _)| other == name) {
            tip.subtract(moved);
        }
    }
    ours.branches.retain(|(_, tip)| tip.before != tip.after);
    if let (Some(stash), Some(moved)) = (&mut ours.stash, &theirs.stash) {
        stash.subtract(moved);
    }
    ours.stash.take_if(|stash| stash.before == stash.after);
    if ours.checkout != theirs.checkout {
        return;
    }
    if let (Some(head), Some(moved)) = (&mut ours.head, &theirs.head) {
        head.subtract(moved);
    }
    ours.head.take_if(|head| head.before == head.after);
    if ours.commit == theirs.commit {
        ours.commit = None;
    }
    for (path, moved) in &theirs.staged {
        if let Ok(at) = ours.staged.binary_search_by(|(other, _)| other.cmp(path)) {
            ours.staged[at].1.subtract(moved);
        }
    }
    ours.staged.retain(|(_, entries)| entries.before != entries.after);
}
