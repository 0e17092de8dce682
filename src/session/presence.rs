//! What each session was last seen doing. Each sign is a small file whose time is the news, so a hook opens no store.
//!
//! Nothing is proven by these, so failing to leave one is no error.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::harness_process::HarnessProcess;
use crate::fs::{self, Mode};
use crate::harness::Harness;
use crate::model::{SessionId, WorktreeName};
use crate::project::Project;
use crate::text::{self, json};

/// A session that has made no call for this long is taken to be gone.
pub(crate) const GONE_AFTER: Duration = Duration::from_mins(30);

#[derive(Clone, Copy)]
pub(crate) enum Sign {
    /// Any call.
    Seen,
    /// It started, and waits for a prompt.
    Started,
    /// It ended a turn.
    Stopped,
    /// The harness said that it is over.
    Ended,
    /// Its last worktree landed.
    Closed,
    /// It paused, with the question that the file holds.
    Asked,
    /// The file says which process its harness is.
    Process,
    /// A worktree of its own was removed with work in it. The file lists each such [`Discard`].
    Discarded,
    /// Its user was told that the repository is not trusted.
    ToldOfTrust,
}

/// Where the work of a removed worktree was saved.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Discard {
    pub worktree: WorktreeName,
    pub rescue_ref: Option<String>,
    /// With the files that git does not keep.
    pub folder: Option<String>,
}

pub(crate) struct Presence<'a> {
    project: &'a Project,
    stem: String,
}

impl<'a> Presence<'a> {
    pub(crate) fn of(project: &'a Project, id: &SessionId) -> Self {
        Self { project, stem: text::short_hash(id.as_str(), 32) }
    }

    fn file(&self, sign: Sign) -> PathBuf {
        let name = match sign {
            Sign::Seen => "seen",
            Sign::Started => "started",
            Sign::Stopped => "stopped",
            Sign::Ended => "ended",
            Sign::Closed => "closed",
            Sign::Asked => "asked",
            Sign::Process => "process",
            Sign::Discarded => "discarded",
            Sign::ToldOfTrust => "untrusted",
        };
        self.project.state_dir().join("sessions").join(format!("{}-{name}", self.stem))
    }

    /// One system call, but for the first time.
    pub(crate) fn note(&self, sign: Sign) {
        if !fs::touch(&self.file(sign)) {
            self.leave(sign, "");
        }
    }

    pub(crate) fn leave(&self, sign: Sign, words: &str) {
        let _ =
            self.project.create_state_dir().and_then(|_| fs::write(&self.file(sign), words.as_bytes(), Mode::Private));
    }

    pub(crate) fn clear(&self, sign: Sign) {
        let _ = fs::remove(&self.file(sign));
    }

    pub(crate) fn time(&self, sign: Sign) -> Option<SystemTime> {
        self.file(sign).metadata().ok()?.modified().ok()
    }

    pub(crate) fn words(&self, sign: Sign) -> Option<String> {
        fs::read_text(&self.file(sign), fs::MIB).ok()?
    }

    fn record<T: DeserializeOwned>(&self, sign: Sign) -> Option<T> {
        serde_json::from_str(&self.words(sign)?).ok()
    }

    /// Whether a call is the last that was heard of it, and not a start, a stop or an end.
    pub(crate) fn is_in_turn(&self) -> bool {
        self.time(Sign::Seen) > self.time(Sign::Stopped).max(self.time(Sign::Started))
    }

    /// For a hook, whose ancestor the harness is.
    pub(crate) fn note_process(&self, harness: &Harness) {
        let earlier = self.record(Sign::Process);
        match HarnessProcess::above_us(harness.id, earlier.as_ref()) {
            found if found == earlier => {}
            Some(found) => self.leave(Sign::Process, &json::pretty(&found)),
            None => self.clear(Sign::Process),
        }
    }

    /// For a tool call, which must be quick. Not every harness announces that a new process has resumed a session.
    pub(crate) fn note_process_if_replaced(&self, harness: &Harness) {
        if self.record::<HarnessProcess>(Sign::Process).is_some_and(|known| !known.seems_to_run()) {
            self.note_process(harness);
        }
    }

    /// False wherever that cannot be known.
    pub(crate) fn has_process_ended(&self) -> bool {
        self.record::<HarnessProcess>(Sign::Process).is_some_and(|known| known.has_ended())
    }

    pub(crate) fn discards(&self) -> Vec<Discard> {
        self.record(Sign::Discarded).unwrap_or_default()
    }

    pub(crate) fn note_discard(&self, discard: Discard) {
        let mut all = self.discards();
        all.push(discard);
        self.leave(Sign::Discarded, &json::pretty(&all));
    }

    /// Until when a session that began at `start` was there, or is taken to be.
    pub(crate) fn present_until(&self, start: SystemTime) -> SystemTime {
        match (self.time(Sign::Seen), fs::Stamp::of(&self.file(Sign::Ended))) {
            (Some(seen), _) => seen + GONE_AFTER,
            // That sign is the last call's, renamed.
            (None, Some(ended)) => ended.changed_at(),
            (None, None) => start + GONE_AFTER,
        }
    }

    pub(crate) fn was_seen_within(&self, span: Duration) -> bool {
        self.time(Sign::Seen).is_some_and(|seen| seen.elapsed().unwrap_or_default() < span)
    }

    /// For a session that takes a task.
    pub(crate) fn reopen(&self) {
        self.clear(Sign::Closed);
        self.note(Sign::Seen);
    }
}

pub(crate) fn note_activity(project: &Project, id: &SessionId) {
    Presence::of(project, id).note(Sign::Seen);
}

pub(crate) fn note_end(project: &Project, id: &SessionId) {
    let presence = Presence::of(project, id);
    // A session that was never seen has nothing to end.
    let _ = std::fs::rename(presence.file(Sign::Seen), presence.file(Sign::Ended));
}

pub(crate) fn last_activity(project: &Project, id: &SessionId) -> Option<SystemTime> {
    let presence = Presence::of(project, id);
    presence.time(Sign::Seen).or_else(|| presence.time(Sign::Ended))
}

pub(crate) fn is_active(project: &Project, id: &SessionId) -> bool {
    let presence = Presence::of(project, id);
    presence.was_seen_within(GONE_AFTER) && !presence.has_process_ended()
}

/// Whether it is there, and in the middle of a turn.
pub(crate) fn is_at_work(project: &Project, id: &SessionId) -> bool {
    Presence::of(project, id).is_in_turn() && is_active(project, id)
}
