//! Begins and ends steps.
//!
//! A writer has at most one open step. Its post-tool event ends it, and failing that the writer's next call or the stop.
//! The call may then still be running, since harnesses run some side by side. So the look that ended it is kept as a
//! *tail*: if the event does come, what has changed since is one more step. A background command's tail lasts until the
//! stop, and then records what has been deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::endangered::Endangered;
use super::look::{Area, Extent, Place, Viewer};
use super::name::Name;
use super::open_step::{self, Lifetime, OpenCall, OpenStep};
use super::reach::{Attempt, Target, Technique};
use super::step::{Author, Changes, Doubt, Origin, Step};
use super::storage::History;
use super::version::Version;
use crate::debug_log::debug;
use crate::error::Result;
use crate::git::worktree_record;
use crate::model::SessionId;
use crate::text::{secret_files, secrets};
use crate::{env, fs};

/// After so long without an event, a person may have been at work too.
const UNSEEN_AFTER: SignedDuration = SignedDuration::from_mins(10);
/// After so long, another session ends a step, which would otherwise overlap all of theirs.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_hours(1);
const MAX_COMMAND_BYTES: usize = 500;

/// How a session's open steps come to their end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// By its stop.
    Seen,
    /// By a new prompt or a new start, after a turn that was broken off.
    Unseen,
}

impl Ending {
    fn unless_overdue(self, call: &OpenCall) -> Self {
        if age_of(call) > UNSEEN_AFTER { Self::Unseen } else { self }
    }
}

/// A step that is open, so that its call may run.
pub(crate) struct Begun {
    /// What the call visibly destroys, although there is no copy of it.
    pub endangered: Vec<Endangered>,
    /// The first fault that left something unsaved.
    pub saving: Result<()>,
}

impl History {
    /// Saves what a call could destroy. It first ends the writer's open step.
    pub(crate) fn begin(&self, attempt: &Attempt<'_>) -> Result<Begun> {
        let _saving = self.lock_for_saving()?;
        let _turn = self.lock_session(&attempt.author.session)?;
        self.end_abandoned_steps(&attempt.author.session);
        let file = self.open_file(&attempt.author);
        let ended = self.end_early(&file);

        let tally = self.tally();
        let started_at = Timestamp::now();
        let targets = self.targets(attempt.analysis);
        let mut viewer = Viewer::for_call(self, tally.reserved);
        let areas = self.first_look(&mut viewer, attempt, &targets);
        let endangered = self.endangered(attempt, &targets, &areas);
        if !areas.is_empty() {
            let call = OpenCall {
                origin: Origin {
                    author: Some(attempt.author.clone()),
                    command: self.shown_command(attempt, &targets),
                    is_edit: attempt.technique == Technique::Edit,
                    from: self.place_of(attempt.cwd),
                    started_at,
                    links: links_in(&areas),
                },
                key: open_step::key_of(attempt.id),
                lifetime: if attempt.is_background { Lifetime::Background } else { Lifetime::Foreground },
                is_caught_up: false,
                manages_worktrees: attempt.analysis.own_subcommands().any(|name| matches!(name, "worktree" | "done")),
                places: areas.iter().map(|area| area.place.clone()).collect(),
                last_step: tally.last_step,
            };
            OpenStep { call, areas }.write(&file)?;
        }
        Ok(Begun { endangered, saving: viewer.finish().and(ended) })
    }

    fn first_look(&self, viewer: &mut Viewer<'_>, attempt: &Attempt<'_>, targets: &[Target<'_>]) -> Vec<Area> {
        let mut areas = Vec::new();
        for place in self.reach(attempt, targets) {
            viewer.look(place, &mut areas);
        }
        // A part of a folder that was set aside may be small enough.
        for Target { place, .. } in targets {
            if areas.iter().flat_map(|area| area.set_aside.keys()).any(|folder| is_part_of(place, folder)) {
                viewer.look(place.clone(), &mut areas);
            }
        }
        areas
    }

    /// A command that writes a secret file is likely to spell out what it puts there.
    fn shown_command(&self, attempt: &Attempt<'_>, targets: &[Target<'_>]) -> String {
        let carries_text = attempt.analysis.writes_text();
        let home = env::home().unwrap_or_default();
        let mut paths = targets.iter().map(|target| self.path(&target.place.root));
        match paths.find(|path| carries_text && secret_files::is_secret(path, &home, false)) {
            Some(secret) if attempt.technique == Technique::Command => {
                format!("(a command that writes {})", fs::path::shown(&secret, attempt.cwd))
            }
            _ => secrets::excerpt(attempt.text, MAX_COMMAND_BYTES),
        }
    }

    /// Drops the step of a call that was refused after all.
    pub(crate) fn cancel(&self, author: &Author) -> Result<()> {
        fs::remove(&self.open_file(author))
    }

    /// For a call that changes nothing: it only shows that the writer's last one is over.
    pub(crate) fn pass(&self, author: &Author) -> Result<()> {
        let file = self.open_file(author);
        if !file.exists() {
            return Ok(());
        }
        let _saving = self.lock_for_saving()?;
        let _turn = self.lock_session(&author.session)?;
        self.end_early(&file)
    }

    /// The harness says that a call is over.
    pub(crate) fn end(&self, author: &Author, call_id: &str) -> Result<()> {
        let key = open_step::key_of(call_id);
        let candidates = [self.open_file(author), self.tail_file(author, &key)];
        if !candidates.iter().any(|file| file.exists()) {
            return Ok(());
        }
        let ended = self.end_call(&author.session, &candidates, &key);
        self.collect_if_due().and(ended)
    }

    fn end_call(&self, session: &SessionId, candidates: &[PathBuf], key: &str) -> Result<()> {
        let _saving = self.lock_for_saving()?;
        let _turn = self.lock_session(session)?;
        for file in candidates {
            if let Some(step) =
                OpenStep::read(file)?.filter(|step| step.call.key == key && step.call.lifetime == Lifetime::Foreground)
            {
                let closed = self.close(&step, file, Ending::Seen)?;
                return fs::remove(file).and(closed.saving);
            }
        }
        Ok(())
    }

    /// Notes that a session has begun, and ends what it left open.
    pub(crate) fn end_turn(&self, session: &SessionId, ending: Ending) -> Result<()> {
        let ended = self.end_steps_of(session, ending);
        self.collect_if_due().and(ended)
    }

    /// As [`Self::end_turn`], but it collects nothing, which takes the repository's own settings.
    pub(crate) fn end_steps_of(&self, session: &SessionId, ending: Ending) -> Result<()> {
        let _saving = self.lock_for_saving()?;
        let _turn = self.lock_session(session)?;
        let tails = self.tail_files();
        let mut ended = Ok(());
        for file in self.open_files().iter().filter(|file| open_step::is_of_session(file, session)) {
            ended = ended.and(self.end_for_good(file, ending));
        }
        for tail in tails.iter().filter(|file| open_step::is_of_session(file, session)) {
            if ending == Ending::Seen && OpenCall::read(tail).is_some_and(|call| call.lifetime == Lifetime::Lingering) {
                ended = ended.and(self.end_for_good(tail, Ending::Unseen));
            }
            // An event that came in a later turn would bring a person's edits with it.
            fs::remove(tail)?;
        }
        ended
    }

    fn end_for_good(&self, file: &Path, ending: Ending) -> Result<()> {
        let Some(step) = OpenStep::read(file)? else { return Ok(()) };
        let closed = self.close(&step, file, ending.unless_overdue(&step.call))?;
        fs::remove(file).and(closed.saving)
    }

    /// Their faults are for their own sessions to meet.
    fn end_abandoned_steps(&self, own: &SessionId) {
        for file in self.open_files().iter().filter(|file| !open_step::is_of_session(file, own)) {
            if let Some(call) = OpenCall::read(file).filter(|call| age_of(call) > ABANDONED_AFTER)
                && let Some(_turn) = call.origin.session().and_then(|session| self.try_lock_session(session))
            {
                let _ = self.end_for_good(file, Ending::Unseen);
            }
        }
    }

    /// Ends a step whose post-tool event has not come.
    fn end_early(&self, file: &Path) -> Result<()> {
        let Some(step) = OpenStep::read(file)? else { return Ok(()) };
        let ending = Ending::Seen.unless_overdue(&step.call);
        let closed = self.close(&step, file, ending)?;
        if ending == Ending::Seen {
            self.keep_as_tail(closed.rest)?;
        }
        fs::remove(file).and(closed.saving)
    }

    fn keep_as_tail(&self, mut rest: OpenStep) -> Result<()> {
        if rest.call.lifetime == Lifetime::Background {
            rest.call.lifetime = Lifetime::Lingering;
        }
        rest.call.origin.author.as_ref().map_or(Ok(()), |author| rest.write(&self.tail_file(author, &rest.call.key)))
    }

    /// Records what each open step has changed so far, so that a command can show it or undo it. The steps stay open.
    pub(crate) fn catch_up(&self) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let _saving = self.lock_for_saving()?;
        for file in self.open_files() {
            let Some(session) = OpenCall::read(&file).and_then(|call| call.origin.session().cloned()) else { continue };
            let _turn = self.lock_session(&session)?;
            let Ok(Some(step)) = OpenStep::read(&file) else { continue };
            let mut closed = self.close(&step, &file, Ending::Unseen)?;
            if closed.has_changes {
                closed.rest.call.is_caught_up = true;
                closed.rest.write(&file)?;
            }
        }
        Ok(())
    }

    /// After an undo, the person is at work. Their edits must not pile up in a step whose harness has gone.
    pub(super) fn retire_caught_up_steps(&self) -> Result<()> {
        for file in self.open_files() {
            if let Some(step) = OpenStep::read(&file).ok().flatten().filter(|step| step.call.is_caught_up) {
                self.keep_as_tail(step)?;
                fs::remove(&file)?;
            }
        }
        Ok(())
    }

    /// Takes the second look, and records the difference if there is one.
    fn close(&self, open: &OpenStep, file: &Path, ending: Ending) -> Result<Closed> {
        let tally = self.tally();
        let ended_at = Timestamp::now();
        let mut viewer = Viewer::for_call(self, tally.reserved);
        let areas: Vec<Area> =
            open.areas.iter().map(|area| viewer.look_again(area.place.clone(), Some(area))).collect();
        let mut changes = self.changes(&mut viewer, &open.areas, &areas);
        self.leave_out_removed_worktrees(open, &mut changes);
        let step = self.own_part_of(changes, open, file, &mut viewer);
        let saving = viewer.finish();

        let has_changes = step.is_some();
        let mut last_step = tally.last_step;
        if let Some(mut step) = step {
            step.doubts.extend((ending == Ending::Unseen).then_some(Doubt::EndUnseen));
            step.doubts.extend(self.is_landing(&step, &open.areas, &areas).then_some(Doubt::Landing));
            self.add_step(&mut step)?;
            debug!("history: step {} changed {} paths", step.id, step.changes.files.len());
            last_step = step.id;
        }
        let origin = Origin { started_at: ended_at, ..open.call.origin.clone() };
        let rest = OpenStep { call: OpenCall { origin, last_step, ..open.call.clone() }, areas };
        Ok(Closed { rest, has_changes, saving })
    }

    /// The step that is left once other writers' changes are taken out, if any is.
    fn own_part_of(&self, mut changes: Changes, open: &OpenStep, file: &Path, viewer: &mut Viewer<'_>) -> Option<Step> {
        if changes.is_empty() {
            return None;
        }
        let meanwhile = self.meanwhile(&open.call, file);
        meanwhile.subtract_from(&mut changes, open.call.origin.started_at, viewer);
        if open.call.lifetime == Lifetime::Lingering {
            changes.files.retain(|change| change.after.is_absent());
            changes.git.clear();
        }
        if changes.is_empty() {
            return None;
        }
        let mut step = self.new_step(open.call.origin.clone(), changes);
        step.doubts.extend(self.overlaps(&step, &meanwhile).then_some(Doubt::Overlap));
        Some(step)
    }

    /// A worktree that git has forgotten cannot come back. Its files can, unless we have rescued them already.
    fn leave_out_removed_worktrees(&self, open: &OpenStep, changes: &mut Changes) {
        for area in &open.areas {
            let Some(git) = area.git.as_ref().filter(|git| !self.path(&git.git_dir).exists()) else { continue };
            let top = &area.place.root;
            let gone = if open.call.manages_worktrees { top.clone() } else { top.join(".git") };
            changes.files.retain(|change| !gone.contains(&change.path) && !git.git_dir.contains(&change.path));
        }
    }

    pub(super) fn new_step(&self, origin: Origin, changes: Changes) -> Step {
        let places = self.places_changed(&changes);
        Step { id: 0, origin, ended_at: Timestamp::now(), places, doubts: BTreeSet::new(), undoes: None, changes }
    }

    /// A worktree's own commit is no landing, although another session may have landed meanwhile.
    fn is_landing(&self, step: &Step, before: &[Area], after: &[Area]) -> bool {
        let mut states = before.iter().zip(after).filter_map(|(old, new)| old.git.as_ref().zip(new.git.as_ref()));
        let has_landed = states.any(|(old, new)| old.refs.landing_notes != new.refs.landing_notes);
        let mut moved = step.changes.git.iter().filter(|git| git.moves_refs());
        has_landed && moved.any(|git| worktree_record::at(&self.path(&git.checkout)).is_none())
    }
}

struct Closed {
    /// The same call from this moment on, should it still be running.
    rest: OpenStep,
    has_changes: bool,
    saving: Result<()>,
}

/// The links among the paths that a call names.
fn links_in(areas: &[Area]) -> BTreeMap<Name, Name> {
    let named = areas.iter().filter_map(|area| area.files.get_key_value(&area.place.root));
    let links = named.filter_map(|(name, seen)| match &seen.version {
        Version::Link { target } => Some((name.clone(), target.clone())),
        _ => None,
    });
    links.collect()
}

fn age_of(call: &OpenCall) -> SignedDuration {
    Timestamp::now().duration_since(call.origin.started_at)
}

fn is_part_of(place: &Place, folder: &Name) -> bool {
    folder.contains(&place.root) && (place.root != *folder || matches!(place.extent, Extent::Matching(_)))
}
