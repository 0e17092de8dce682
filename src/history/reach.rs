//! Which places a tool call can touch, and so what it costs to look at them.
//!
//! A call that names all that it changes is looked at path by path, with no child. Any other may change anything in the
//! checkouts where it runs. Outside those, only what it names is looked at.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::look::{Extent, Place};
use super::name::Name;
use super::step::Author;
use super::storage::{History, files_in};
use crate::env;
use crate::fs::{self, path};
use crate::git::{Repo, worktree_record};
use crate::shell::{self, Access, Action, Analysis, Effect, FileTarget, Word};
use crate::text::secret_files::is_secret;

/// A line that names more is looked at by its checkouts, and by this many of the paths outside them.
const MAX_NAMED_PATHS: usize = 2000;

/// A tool call that is about to run.
pub(crate) struct Attempt<'a> {
    pub author: Author,
    /// Tells its post-tool event from another call's.
    pub id: &'a str,
    /// The command line, or the tool's effects in words. It is not redacted yet.
    pub text: &'a str,
    pub cwd: &'a Path,
    pub analysis: &'a Analysis,
    pub technique: Technique,
    /// Whether it goes on after the tool has answered.
    pub is_background: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Technique {
    Command,
    /// A tool that changes a part of a file.
    Edit,
    /// A tool that replaces all of a file.
    Overwrite,
}

/// A path that a call visibly changes.
pub(super) struct Target<'a> {
    pub place: Place,
    pub access: Access,
    pub effect: &'a Effect,
}

impl History {
    /// The places to look at. Single files come first, since they are the likeliest to be lost.
    pub(super) fn reach(&self, attempt: &Attempt<'_>, targets: &[Target<'_>]) -> Vec<Place> {
        let is_crowded = targets.len() > MAX_NAMED_PATHS;
        let mut checkouts = BTreeSet::new();
        if is_crowded || !attempt.analysis.names_all_it_changes() {
            checkouts = self.working_checkouts(attempt);
        }
        let mut named = Vec::new();
        for Target { place, .. } in targets {
            let checkout = self.checkout_in_place_of(place, is_crowded);
            if checkout.is_none() {
                named.push(place);
            }
            checkouts.extend(checkout);
        }

        let mut places = BTreeSet::new();
        for place in named.into_iter().take(MAX_NAMED_PATHS) {
            places.insert(place.clone());
            places.extend(self.missing_parents(&place.root));
        }
        let mut mentioned = mentioned_files(attempt.analysis);
        mentioned.retain(|file| !checkouts.iter().any(|top| file.starts_with(top)));
        places.extend(mentioned.iter().map(|file| Place { root: self.name(file), extent: Extent::Entry }));
        let checkouts = checkouts.iter().map(|top| Place { root: self.name(top), extent: Extent::Checkout });
        places.into_iter().chain(checkouts).collect()
    }

    /// A whole folder is looked at by its checkout, since git knows which of its files need no copy. So are many files.
    fn checkout_in_place_of(&self, place: &Place, is_one_of_many: bool) -> Option<PathBuf> {
        let path = self.path(&place.root);
        let is_whole_folder = place.extent != Extent::Entry && path.is_dir();
        if is_whole_folder || is_one_of_many { self.own_checkout_around(&path) } else { None }
    }

    /// The call may make these, and an undo then removes them.
    fn missing_parents(&self, name: &Name) -> impl Iterator<Item = Place> {
        let missing = name.parents().take_while(|parent| self.path(parent).symlink_metadata().is_err());
        missing.map(|root| Place { root, extent: Extent::Entry })
    }

    /// `None` in another repository, and in git's own folder, which git does not list.
    fn own_checkout_around(&self, path: &Path) -> Option<PathBuf> {
        let own = self.repo.as_ref()?;
        let found = Repo::discover(path).filter(|found| found.common_dir == own.common_dir && !found.is_bare())?;
        (!path.starts_with(&found.common_dir)).then_some(found.checkout)
    }

    fn working_checkouts(&self, attempt: &Attempt<'_>) -> BTreeSet<PathBuf> {
        let dirs = attempt.analysis.opaque_calls().map(|(_, dir)| dir.unwrap_or(attempt.cwd));
        let mut dirs: BTreeSet<&Path> = dirs.collect();
        if dirs.is_empty() || attempt.analysis.limit.is_some() {
            dirs.insert(attempt.cwd);
        }

        let mut checkouts: BTreeSet<PathBuf> = BTreeSet::new();
        for dir in dirs {
            checkouts.extend(Repo::discover(dir).filter(|repo| !repo.is_bare()).map(|repo| repo.checkout));
        }
        // A script that is started from elsewhere may well work on the session's project.
        if checkouts.iter().all(|top| self.own_checkout_around(top).is_none()) {
            checkouts.extend(self.repo.as_ref().filter(|repo| !repo.is_bare()).map(|repo| repo.checkout.clone()));
        }
        checkouts.extend(removed_worktrees(attempt.analysis).filter_map(|top| self.own_checkout_around(&top)));
        // Some harnesses do not say which folder a command runs in.
        let stands_in_worktree = checkouts.iter().any(|top| worktree_record::at(top).is_some());
        if self.isolates && !stands_in_worktree && !attempt.analysis.runs_only_ourselves() {
            checkouts.extend(self.worktrees_of(&attempt.author));
        }
        checkouts
    }

    fn worktrees_of(&self, author: &Author) -> Vec<PathBuf> {
        let Some(repo) = &self.repo else { return Vec::new() };
        let git_dirs = files_in(&repo.common_dir.join("worktrees"));
        let records = git_dirs.iter().filter_map(|git_dir| worktree_record::in_git_dir(git_dir));
        let of_session = records.filter(|record| record.session_id.as_ref() == Some(&author.session));
        let own = of_session.filter(|record| record.agent_id.is_none() || record.agent_id == author.subagent);
        own.map(|record| record.path).filter(|top| Repo::at(top).is_some()).collect()
    }

    /// The paths that a call names and changes, on this machine.
    pub(super) fn targets<'a>(&self, analysis: &'a Analysis) -> Vec<Target<'a>> {
        let mut targets = Vec::new();
        for effect in analysis.effects.iter().filter(|effect| !effect.remote) {
            let (access, file) = match &effect.action {
                Action::File(access, file) if access.changes_path() => (*access, file),
                Action::Query { file: Some(file), .. } => (Access::Update, file),
                _ => continue,
            };
            if effect.place.is_some() && self.is_new_in_checkout(&file.path) {
                continue;
            }
            let places = self.places_of(access, file).into_iter();
            targets.extend(places.map(|place| Target { place, access, effect }));
        }
        targets
    }

    /// A script's checkout is looked at whole, so a file that it is yet to make there needs no look of its own.
    fn is_new_in_checkout(&self, word: &Word) -> bool {
        let path = path::normalise(Path::new(&word.text));
        let is_inside = self.repo.as_ref().is_some_and(|repo| path.starts_with(&repo.checkout));
        is_inside && !word.glob && Path::new(&word.text).symlink_metadata().is_err()
    }

    fn places_of(&self, access: Access, FileTarget { path: word, recursive }: &FileTarget) -> Vec<Place> {
        let written = Path::new(&word.text);
        if !written.is_absolute() || !shell::is_known(&word.text) || is_of_the_kernel(written) {
            return Vec::new();
        }
        // Brackets in names such as `app/[id]` look like a pattern.
        if word.leaves_open(&word.text) && written.symlink_metadata().is_err() {
            return vec![self.matches_of(word)];
        }
        // A tool that merely works in a folder does not name what is in it.
        let takes_contents = *recursive || matches!(access, Access::Write | Access::Revert);
        let extent = if takes_contents { Extent::Tree } else { Extent::Entry };
        let mut places = vec![Place { root: self.name_of_entry(written), extent: extent.clone() }];
        let takes_link_itself = matches!(access, Access::Delete | Access::Move) && !word.text.ends_with(['/', '.']);
        if !takes_link_itself && self.path(&places[0].root).is_symlink() {
            places.push(Place { root: self.name(&path::real(written)), extent });
        }
        places
    }

    fn matches_of(&self, word: &Word) -> Place {
        let whole = path::normalise(Path::new(&word.text));
        let mut folder = PathBuf::new();
        for name in &whole {
            if word.leaves_open(&name.to_string_lossy()) && !folder.join(name).is_dir() {
                break;
            }
            folder.push(name);
        }
        Place { root: self.name(&path::real(&folder)), extent: Extent::Matching(path::shown(&whole, &folder)) }
    }
}

/// The files that are given to programs which may do anything. A key that is merely used is better left uncopied.
fn mentioned_files(analysis: &Analysis) -> Vec<PathBuf> {
    let home = env::home().unwrap_or_default();
    let mut files = Vec::new();
    for (call, dir) in analysis.opaque_calls() {
        let values = call.arguments.iter().filter_map(|word| word.text.rsplit('=').next());
        files.extend(values.filter_map(|value| Some(dir?.join(value))));
    }
    files.truncate(MAX_NAMED_PATHS);
    files.retain(|file| file.is_file() && fs::is_writable(file) && !is_secret(file, &home, false));
    files.iter().map(|file| path::real(file)).filter(|file| !is_of_the_kernel(file)).collect()
}

/// Git deletes a worktree's ignored files with it, and does not ask.
fn removed_worktrees(analysis: &Analysis) -> impl Iterator<Item = PathBuf> {
    analysis.opaque_calls().filter_map(|(call, dir)| match call.operand_texts().collect::<Vec<_>>()[..] {
        ["worktree", "remove", folder] if call.program == "git" => Some(path::real(&dir?.join(folder))),
        _ => None,
    })
}

fn is_of_the_kernel(path: &Path) -> bool {
    path.starts_with("/proc") || path.starts_with("/sys")
}
