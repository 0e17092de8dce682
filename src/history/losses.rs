//! Finds what a session destroyed that was there before it, and that git has no copy of.
//!
//! A file is followed through the session's steps: it stays the user's when it is edited or moved. It is lost when it is
//! deleted, wholly replaced or put back as git has it, unless its content still lies somewhere that a step wrote.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::name::Name;
use super::open_step::key_of;
use super::step::{FileChange, GitChange, Step, StepId};
use super::storage::{self, History, files_in};
use super::version::{ContentId, Version};
use crate::error::Result;
use crate::fs::{self, Lock, Stamp, path};
use crate::git::Repo;
use crate::model::SessionId;
use crate::text;

const MAX_NAMES_SHOWN: usize = 8;
const MAX_COMPARED_BYTES: u64 = 8 * fs::MIB;

/// What one step destroyed, in words for the user.
pub(crate) struct Loss {
    pub session: SessionId,
    pub harness: Option<String>,
    pub at: Timestamp,
    /// Names the files.
    pub text: String,
    /// Their names alone.
    pub files: String,
    /// The command that brings them back. `None` if there is no copy of any.
    pub command: Option<String>,
}

/// For each path that the session has changed, the version from before the session that it descends from, if any.
type Originals = BTreeMap<Name, Option<Version>>;

/// What is carried from one stop of a session to the next.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ledger {
    session: SessionId,
    harness: Option<String>,
    last_step: Option<StepId>,
    originals: Originals,
    lost: Vec<Lost>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Lost {
    step: StepId,
    at: Timestamp,
    change: FileChange,
    original: Version,
    /// It was noted without a stop, so the session's user has yet to hear of it.
    #[serde(default)]
    is_untold: bool,
}

impl Lost {
    /// Nothing of the user's is lost while either of these is left.
    fn contents(&self) -> impl Iterator<Item = &ContentId> {
        let original = self.original.content().filter(|content| self.change.before.content() != Some(content));
        self.change.before.content().into_iter().chain(original)
    }
}

impl History {
    /// What the session has destroyed since this was last asked.
    pub(crate) fn new_losses(&self, session: &SessionId) -> Result<Vec<Loss>> {
        let Some((_turn, mut ledger)) = self.current_ledger(session)? else { return Ok(Vec::new()) };
        let mut untold: Vec<_> = ledger.lost.iter().filter(|lost| lost.is_untold).cloned().collect();
        if !untold.is_empty() {
            ledger.lost.iter_mut().for_each(|lost| lost.is_untold = false);
            self.save_ledger(&ledger)?;
        }
        self.drop_undone(&mut untold);
        Ok(self.in_words(&ledger, &untold))
    }

    /// For a session whose turn ended with no stop.
    pub(crate) fn note_losses(&self, session: &SessionId) -> Result<()> {
        self.current_ledger(session).map(drop)
    }

    /// A session's ledger, brought up to its last step, with the lock that keeps it so.
    fn current_ledger(&self, session: &SessionId) -> Result<Option<(Lock, Ledger)>> {
        let Some(start) = self.session_start(session) else { return Ok(None) };
        let turn = self.lock_session(session)?;
        let mut ledger: Ledger = storage::read_json(&self.ledger_file(session)).ok().flatten().unwrap_or_default();
        if self.add_new_steps(&mut ledger, session, start) {
            self.save_ledger(&ledger)?;
        }
        Ok(Some((turn, ledger)))
    }

    fn save_ledger(&self, ledger: &Ledger) -> Result<()> {
        storage::write(&self.ledger_file(&ledger.session), &storage::to_json(ledger))
    }

    fn ledger_file(&self, session: &SessionId) -> PathBuf {
        self.dir.join("sessions").join(format!("{}.json", key_of(session)))
    }

    /// Returns whether there were any.
    fn add_new_steps(&self, ledger: &mut Ledger, session: &SessionId, start: Timestamp) -> bool {
        let mut steps = match ledger.last_step {
            Some(last) => self.steps_after(last),
            None => self.steps().take_while(|step| step.ended_at >= start).collect(),
        };
        steps.sort_by_key(|step| step.id);
        let Some(newest) = steps.last() else { return false };
        ledger.session = session.clone();
        ledger.last_step = Some(newest.id);
        steps.retain(|step| step.origin.session() == Some(session));

        let mut lost = Vec::new();
        for step in &steps {
            ledger.harness =
                step.origin.author.as_ref().and_then(|author| author.harness.clone()).or(ledger.harness.take());
            lost.extend(self.follow(step, &mut ledger.originals, start));
        }
        let survivors = self.survivors(&steps);
        lost.retain(|lost| !survivors.iter().any(|version| lost.change.before.has_content_of(version)));
        self.drop_what_comes_back(&mut lost);

        ledger.lost.retain(|lost| self.step_file(lost.step).exists());
        ledger.lost.extend(lost);
        true
    }

    fn drop_undone(&self, lost: &mut Vec<Lost>) {
        let Some(first) = lost.first() else { return };
        let undos: Vec<Step> = self.steps_after(first.step).into_iter().filter(|step| step.undoes.is_some()).collect();
        lost.retain(|lost| !undos.iter().any(|undo| brought_back(undo, lost)));
    }

    /// The losses of every session that have not been undone.
    pub(crate) fn open_losses(&self, since: Timestamp) -> Vec<Loss> {
        let files = files_in(&self.dir.join("sessions"));
        let ledgers = files.iter().filter(|file| file.extension().is_some() && is_written_since(file, since));
        let mut losses = Vec::new();
        for mut ledger in ledgers.filter_map(|file| storage::read_json::<Ledger>(file).ok().flatten()) {
            ledger.lost.retain(|lost| lost.at >= since && self.step_file(lost.step).exists());
            self.drop_undone(&mut ledger.lost);
            losses.extend(self.in_words(&ledger, &ledger.lost));
        }
        losses
    }

    /// Removes a path from what `status` shows.
    pub(super) fn forget_losses(&self, path: &Name) -> Result<()> {
        for file in files_in(&self.dir.join("sessions")).iter().filter(|file| file.extension().is_some()) {
            if let Ok(Some(mut ledger)) = storage::read_json::<Ledger>(file) {
                ledger.lost.retain(|lost| !path.contains(&lost.change.path));
                storage::write(file, &storage::to_json(&ledger))?;
            }
        }
        Ok(())
    }

    /// Updates what each path holds of the user's, and returns what the step destroyed of that.
    fn follow(&self, step: &Step, originals: &mut Originals, start: Timestamp) -> Vec<Lost> {
        let files = &step.changes.files;
        let held: Vec<Option<Version>> = files.iter().map(|change| original_in(change, originals, start)).collect();
        let by_content: HashMap<&ContentId, &Version> =
            files.iter().zip(&held).filter_map(|(change, held)| change.before.content().zip(held.as_ref())).collect();
        let arrived: HashSet<&ContentId> = files.iter().filter_map(|change| change.after.content()).collect();

        let mut lost = Vec::new();
        for (change, held) in files.iter().zip(&held) {
            if step.undoes.is_some() {
                originals.insert(change.path.clone(), change.after.content().map(|_| change.after.clone()));
                continue;
            }
            let is_destroyed = held.is_some() && self.is_destroyed(change, step);
            let is_moved = change.before.content().is_some_and(|content| arrived.contains(content));
            if let Some(original) = held.clone().filter(|_| is_destroyed && !is_moved) {
                lost.push(Lost { step: step.id, at: step.ended_at, change: change.clone(), original, is_untold: true });
            }
            let moved_in = change.after.content().and_then(|content| by_content.get(content).copied());
            let kept = held.as_ref().filter(|_| !is_destroyed);
            originals.insert(change.path.clone(), moved_in.or(kept).cloned());
        }
        lost
    }

    fn is_destroyed(&self, change: &FileChange, step: &Step) -> bool {
        match (&change.before, &change.after) {
            (Version::File { size: 0, .. }, _) => false,
            (Version::File { content: old, .. }, Version::File { content: new, .. }) => {
                old != new && !step.origin.is_edit && (change.is_reverted || self.is_wholly_replaced(old, new))
            }
            (Version::Unsaved { stamp, .. }, after @ (Version::File { .. } | Version::Unsaved { .. })) => {
                // Without a copy only the size can tell.
                size_of_version(after) < stamp.size() / 3
            }
            (Version::File { .. } | Version::Unsaved { .. }, _) => true,
            _ => false,
        }
    }

    fn is_wholly_replaced(&self, old: &ContentId, new: &ContentId) -> bool {
        let old_bytes = self.read_object(old, MAX_COMPARED_BYTES);
        let new_bytes = self.read_object(new, MAX_COMPARED_BYTES);
        if let (Some(old), Some(new)) = (old_bytes, new_bytes) {
            return little_survives(&old, &new);
        }
        let sizes = [old, new].map(|content| self.object(content).metadata().map(|copy| copy.len()));
        matches!(sizes, [Ok(old), Ok(new)] if new < old / 3)
    }

    /// What the paths that these steps changed hold in the end.
    fn survivors(&self, steps: &[Step]) -> Vec<Version> {
        let last: HashMap<&Name, &Version> =
            steps.iter().flat_map(|step| &step.changes.files).map(|change| (&change.path, &change.after)).collect();
        let present =
            last.into_iter().filter(|(name, version)| !version.is_absent() && Stamp::of(&self.path(name)).is_some());
        present.map(|(_, version)| version.clone()).collect()
    }

    /// Leaves out what git or a build gives back.
    fn drop_what_comes_back(&self, lost: &mut Vec<Lost>) {
        lost.retain(|lost| !self.is_within_remade(&lost.change.path) && !is_gits_own(&lost.change.path));
        lost.retain(|lost| !is_by_product(&lost.change.path));
        let mut by_checkout: BTreeMap<PathBuf, Vec<(PathBuf, ContentId)>> = BTreeMap::new();
        for lost in lost.iter() {
            let path = self.path(&lost.change.path);
            if let Some(repo) = path.ancestors().find_map(Repo::at) {
                let copies = lost.contents().map(|content| (path.clone(), content.clone()));
                by_checkout.entry(repo.checkout).or_default().extend(copies);
            }
        }
        let in_git: HashSet<ContentId> =
            by_checkout.iter().flat_map(|(top, copies)| self.also_in_git(top, copies)).collect();
        lost.retain(|lost| !lost.contents().any(|content| in_git.contains(content)));
    }

    fn in_words(&self, ledger: &Ledger, lost: &[Lost]) -> Vec<Loss> {
        let of_one_step = lost.chunk_by(|one, other| one.step == other.step);
        let losses = of_one_step.map(|lost| Loss {
            session: ledger.session.clone(),
            harness: ledger.harness.clone(),
            at: lost[0].at,
            text: self.describe(lost),
            files: self.names_of(&Vec::from_iter(lost)),
            command: self.command_to_restore(lost),
        });
        losses.collect()
    }

    fn describe(&self, lost: &[Lost]) -> String {
        let (deleted, replaced): (Vec<&Lost>, Vec<&Lost>) = lost.iter().partition(|lost| lost.change.after.is_absent());
        let deeds = [("deleted", deleted), ("replaced", replaced)].into_iter().filter(|(_, files)| !files.is_empty());
        let deeds: Vec<String> = deeds.map(|(verb, files)| format!("{verb} {}", self.names_of(&files))).collect();
        let unsaved: Vec<&Lost> = lost.iter().filter(|lost| lost.change.before.obstacle().is_some()).collect();
        let warning = if unsaved.is_empty() {
            String::new()
        } else {
            format!(" Nor has the history one of {}.", self.names_of(&unsaved))
        };
        format!("Step {} {}. Git has no copy.{warning}", lost[0].step, deeds.join(", and "))
    }

    fn names_of(&self, lost: &[&Lost]) -> String {
        let base = self.repository().unwrap_or("".as_ref());
        let shown = lost.iter().take(MAX_NAMES_SHOWN).map(|lost| path::shown(&self.path(&lost.change.path), base));
        let names = shown.collect::<Vec<_>>().join(", ");
        match lost.len().saturating_sub(MAX_NAMES_SHOWN) {
            0 => names,
            more => format!("{names} and {more} more"),
        }
    }

    /// It names the paths where one has changed since, and where the whole step would take commits with it.
    fn command_to_restore(&self, lost: &[Lost]) -> Option<String> {
        let saved: Vec<&FileChange> =
            lost.iter().map(|lost| &lost.change).filter(|change| change.before.content().is_some()).collect();
        if saved.is_empty() {
            return None;
        }
        let mut command = self.undo_command(lost[0].step);
        let moves_refs = self.step(lost[0].step).is_ok_and(|step| step.changes.git.iter().any(GitChange::moves_refs));
        if moves_refs || saved.iter().any(|change| self.has_changed_since(change)) {
            for name in few_paths_for(&saved) {
                command += &format!(" --path {}", text::quote_path(&self.path(&name)));
            }
        }
        Some(command)
    }

    fn has_changed_since(&self, change: &FileChange) -> bool {
        let path = self.path(&change.path);
        match change.after.content() {
            Some(content) => {
                fs::read(&path, MAX_COMPARED_BYTES).ok().flatten().is_none_or(|now| text::sha256(now) != content.0)
            }
            None => change.after.is_absent() && Stamp::of(&path).is_some(),
        }
    }
}

/// The changed paths or, if those are many, the folders that hold them.
fn few_paths_for(changes: &[&FileChange]) -> BTreeSet<Name> {
    let mut names: BTreeSet<Name> = changes.iter().map(|change| change.path.clone()).collect();
    while names.len() > MAX_NAMES_SHOWN {
        names = names.into_iter().map(|name| name.parents().next().unwrap_or(name.clone())).collect();
    }
    names
}

/// A program writes these afresh each time that it runs.
fn is_by_product(name: &Name) -> bool {
    name.as_path().extension().is_some_and(|kind| kind == "log" || kind == "pid")
}

/// What a path held of the user's before this change.
fn original_in(change: &FileChange, originals: &Originals, start: Timestamp) -> Option<Version> {
    if let Some(known) = originals.get(&change.path) {
        return known.clone();
    }
    let is_older = change.held_since.is_some_and(|since| since <= start);
    is_older.then(|| change.before.clone())
}

fn is_written_since(file: &Path, time: Timestamp) -> bool {
    let written = file.metadata().and_then(|found| found.modified()).ok();
    written.and_then(|written| Timestamp::try_from(written).ok()).is_none_or(|written| written >= time)
}

fn brought_back(undo: &Step, lost: &Lost) -> bool {
    undo.undone_steps().contains(&lost.step) && undo.touches(&lost.change.path)
}

fn is_gits_own(name: &Name) -> bool {
    name.as_path().iter().any(|part| part == ".git")
}

fn size_of_version(version: &Version) -> u64 {
    match version {
        Version::File { size, .. } => *size,
        Version::Unsaved { stamp, .. } => stamp.size(),
        _ => 0,
    }
}

/// Whether less than a third of the old words is left. By words, so that a formatter replaces nothing.
fn little_survives(old: &[u8], new: &[u8]) -> bool {
    let mut left: HashMap<&[u8], usize> = HashMap::new();
    for word in words(new) {
        *left.entry(word).or_default() += 1;
    }
    let mut total = 0;
    let mut survived = 0;
    for word in words(old) {
        total += 1;
        if let Some(count @ 1..) = left.get_mut(word) {
            *count -= 1;
            survived += 1;
        }
    }
    survived * 3 < total
}

fn words(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::little_survives;

    #[test]
    fn an_edit_or_a_new_layout_is_no_replacement() {
        let old = b"fn add(a: u8, b: u8) -> u8 { a + b }";
        assert!(!little_survives(old, b"fn add(\n    a: u8,\n    b: u8,\n) -> u8 {\n    a + b\n}\n"));
        assert!(!little_survives(old, b"fn sum(a: u8, b: u8) -> u8 { b + a }"));
        assert!(little_survives(old, b"# Summary\n"));
        assert!(little_survives(old, b""));
    }
}
