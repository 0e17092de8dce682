//! The sessions that may have a room, as far as that shows without git.

use std::time::SystemTime;

use super::retention::{CLOSED_FOR, Hold, Times};
use crate::error::Result;
use crate::model::{Session, SessionId, Worktree};
use crate::project::Project;
use crate::session::{Discard, Presence, Sign};

/// Where no hook announces the end of a turn, a session is taken to be at work for this many seconds after a call.
const WORKING_FOR: i64 = 5 * 60;

/// How a session is known to be over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Departure {
    /// Its harness said so.
    Announced,
    /// Its process ended between two turns.
    Quit,
    /// Its process ended in the middle of a turn.
    Killed,
}

pub(super) struct RecentSession {
    pub id: SessionId,
    /// Absent if none of its hooks has run.
    pub record: Option<Session>,
    pub times: Times,
    /// Its last call, unless it has ended.
    pub seen: Option<SystemTime>,
    pub is_working: bool,
    pub departure: Option<Departure>,
    /// It is over, or has been silent for long.
    pub is_gone: bool,
    /// The end of a turn is the last that was heard of it.
    pub has_stopped: bool,
    pub question: Option<String>,
    pub worktrees: Vec<Worktree>,
    pub discards: Vec<Discard>,
    /// When a worktree of its own was last discarded, unless another has landed since.
    pub discarded: Option<SystemTime>,
}

pub(super) fn all(project: &Project, now: i64) -> Result<Vec<RecentSession>> {
    let store = project.store()?;
    let all_worktrees = store.worktrees()?;
    let mut found = Vec::new();
    for (id, may_have_left_work) in store.sessions_but_workers()? {
        let worktrees: Vec<_> =
            all_worktrees.iter().filter(|each| each.session_id.as_ref() == Some(&id)).cloned().collect();
        let presence = Presence::of(project, &id);
        let seen = presence.time(Sign::Seen);
        let ended = if seen.is_none() { presence.time(Sign::Ended) } else { None };
        let discarded = presence.time(Sign::Discarded);
        let last_activity = seen.or(ended).map_or(0, seconds);
        let is_newly_discarded = discarded.is_some_and(|time| now - seconds(time) < CLOSED_FOR);
        let mut times = Times { last_activity, closed_at: None };
        // Most sessions are long over, and cost no more than this.
        if worktrees.is_empty() && !is_newly_discarded && !times.is_shown(Hold::Need, now) {
            continue;
        }
        let departure = if ended.is_some() { Some(Departure::Announced) } else { silent_departure(&presence) };
        let landed = presence.time(Sign::Closed);
        times.closed_at = landed.map(seconds).max(departure.map(|_| last_activity));
        let question = presence.words(Sign::Asked);
        let may_need_someone = !worktrees.is_empty() || may_have_left_work || question.is_some();
        if !may_need_someone && !is_newly_discarded && !times.is_shown(Hold::Nothing, now) {
            continue;
        }
        let is_gone = seen.is_none() || departure.is_some() || !times.is_present(now);
        let is_in_turn = presence.is_in_turn() && (project.config.hears_stops() || now - last_activity < WORKING_FOR);
        found.push(RecentSession {
            record: store.session(&id)?,
            times,
            seen,
            is_working: !is_gone && is_in_turn,
            departure,
            is_gone,
            has_stopped: presence.time(Sign::Stopped).is_some_and(|stopped| Some(stopped) >= seen),
            question,
            worktrees,
            discards: presence.discards(),
            discarded: discarded.filter(|time| Some(*time) > landed),
            id,
        });
    }
    Ok(found)
}

fn silent_departure(presence: &Presence) -> Option<Departure> {
    presence.has_process_ended().then(|| if presence.is_in_turn() { Departure::Killed } else { Departure::Quit })
}

pub(super) fn seconds(time: SystemTime) -> i64 {
    jiff::Timestamp::try_from(time).unwrap_or_default().as_second()
}

/// A long id goes by its end, because ids that start with a timestamp share a long prefix.
pub(super) fn short_name(id: &str) -> String {
    const LONGEST_WHOLE: usize = 12;
    const KEPT: usize = 6;
    let length = id.chars().count();
    id.chars().skip(if length > LONGEST_WHOLE { length - KEPT } else { 0 }).collect()
}
