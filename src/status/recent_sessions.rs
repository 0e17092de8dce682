//! The sessions that may have a room, as far as that shows without git.

use std::time::SystemTime;

use super::retention::{Hold, Times};
use crate::error::Result;
use crate::model::{Session, SessionId, Worktree};
use crate::project::Project;
use crate::session::{Presence, Sign};

/// Where no hook announces the end of a turn, a session is taken to be at work for this many seconds after a call.
const WORKING_FOR: i64 = 5 * 60;

pub(super) struct RecentSession {
    pub id: SessionId,
    /// Absent if none of its hooks has run.
    pub record: Option<Session>,
    pub times: Times,
    /// Its last call, unless it has ended.
    pub seen: Option<SystemTime>,
    pub is_working: bool,
    /// The end of a turn is the last that was heard of it.
    pub has_stopped: bool,
    pub question: Option<String>,
    pub worktrees: Vec<Worktree>,
}

pub(super) fn all(project: &Project, now: i64) -> Result<Vec<RecentSession>> {
    let store = project.store()?;
    let all_worktrees = store.worktrees()?;
    let mut found = Vec::new();
    for (id, was_released) in store.sessions_but_workers()? {
        let worktrees: Vec<_> =
            all_worktrees.iter().filter(|each| each.session_id.as_ref() == Some(&id)).cloned().collect();
        let presence = Presence::of(project, &id);
        let seen = presence.time(Sign::Seen);
        let ended = if seen.is_none() { presence.time(Sign::Ended) } else { None };
        let mut times = Times { last_activity: seen.or(ended).map_or(0, seconds), closed_at: None };
        // Most sessions are long over, and cost no more than this.
        if worktrees.is_empty() && !times.is_shown(Hold::Need, now) {
            continue;
        }
        times.closed_at = presence.time(Sign::Closed).or(ended).map(seconds);
        let question = presence.words(Sign::Asked);
        let may_need_someone = !worktrees.is_empty() || was_released || question.is_some();
        if !may_need_someone && !times.is_shown(Hold::Nothing, now) {
            continue;
        }
        let has_stopped = presence.time(Sign::Stopped).is_some_and(|stopped| Some(stopped) >= seen);
        let is_in_turn = !has_stopped && (project.config.hears_stops() || now - times.last_activity < WORKING_FOR);
        let is_working = seen.is_some() && times.is_present(now) && is_in_turn;
        let record = store.session(&id)?;
        found.push(RecentSession { id, record, times, seen, is_working, has_stopped, question, worktrees });
    }
    Ok(found)
}

fn seconds(time: SystemTime) -> i64 {
    jiff::Timestamp::try_from(time).unwrap_or_default().as_second()
}

/// A long id goes by its end, because ids that start with a timestamp share a long prefix.
pub(super) fn short_name(id: &str) -> String {
    const LONGEST_WHOLE: usize = 12;
    const KEPT: usize = 6;
    let length = id.chars().count();
    id.chars().skip(if length > LONGEST_WHOLE { length - KEPT } else { 0 }).collect()
}
