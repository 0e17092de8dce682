//! What each session was last seen doing. Each sign is a small file whose time is the news, so a hook opens no store.
//!
//! Nothing is proven by these, so failing to leave one is no error.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::fs::{self, Mode};
use crate::model::SessionId;
use crate::project::Project;
use crate::text;

/// A session that has made no call for this long is taken to be gone.
pub(crate) const GONE_AFTER: Duration = Duration::from_mins(30);

#[derive(Clone, Copy)]
pub(crate) enum Sign {
    /// Any call.
    Seen,
    /// It ended a turn.
    Stopped,
    /// The harness said that it is over.
    Ended,
    /// Its last worktree landed.
    Closed,
    /// It paused, with the question that the file holds.
    Asked,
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
            Sign::Stopped => "stopped",
            Sign::Ended => "ended",
            Sign::Closed => "closed",
            Sign::Asked => "asked",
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
    Presence::of(project, id).was_seen_within(GONE_AFTER)
}
