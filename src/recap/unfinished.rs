//! Finds the work that came to rest without being delivered.

use std::collections::HashMap;

use jiff::Timestamp;

use super::model::{Ending, Unfinished};
use crate::error::Result;
use crate::model::{Event, JournalEntry, SessionId, TaskId, TaskStatus, TaskTitle};
use crate::project::Project;
use crate::run::{RunState, RunView};
use crate::session::{self, Presence, Sign};
use crate::status::{Room, command_in};
use crate::worktree;

/// Oldest first.
pub(super) fn all(project: &Project, journal: &[JournalEntry], rooms: &[Room], since: i64) -> Result<Vec<Unfinished>> {
    let search = Search { project, journal, rooms, since };
    let sessions = search.sessions()?;
    let mut found = Vec::new();
    for n in 0..journal.len() {
        found.extend(search.in_journal(n)?);
    }
    found.extend(search.runs()?);
    found.extend(search.broken_off(&sessions)?);
    found.extend(search.left_open(&sessions)?);
    found.sort_by_key(|each| each.time);
    Ok(found)
}

struct Search<'a> {
    project: &'a Project,
    journal: &'a [JournalEntry],
    rooms: &'a [Room],
    since: i64,
}

struct SeenSession {
    id: SessionId,
    last_activity: i64,
}

impl Search<'_> {
    fn found(&self, time: i64, ending: Ending, line: Option<String>) -> Unfinished {
        Unfinished { time, ending, command: line.map(|line| command_in(self.project.repo.root(), &line)) }
    }

    fn in_journal(&self, n: usize) -> Result<Option<Unfinished>> {
        let JournalEntry { time, event } = self.journal[n].clone();
        let later = &self.journal[n + 1..];
        Ok(Some(match event {
            Event::Unverified { .. } if later.iter().any(|each| is_same_ending(&each.event, &event)) => {
                return Ok(None);
            }
            Event::Unverified { session_id, tasks, reason, .. } => {
                let was_accepted_later = is_accepted(&tasks, later) || self.got_a_task(&session_id, &tasks, later)?;
                let line = tasks.last().filter(|_| !was_accepted_later).map(|task| show_task(&task.id));
                self.found(time, Ending::Unverified { session_id, tasks, reason, was_accepted_later }, line)
            }
            Event::Rejected { worktree, tasks, reason } => {
                let was_accepted_later = is_accepted(&tasks, later);
                self.found(time, Ending::Rejected { worktree, tasks, reason, was_accepted_later }, None)
            }
            Event::Question { session_id, text } if self.is_given_up(&session_id, &text) => {
                self.found(time, Ending::Unanswered { session_id, text }, None)
            }
            Event::Discarded { worktree, tasks, rescue_ref } => {
                let line = rescue_ref.as_deref().map(worktree::restore_command);
                self.found(time, Ending::Discarded { worktree, tasks, rescue_ref }, line)
            }
            Event::Archived { task } => self.found(time, Ending::Archived { task }, None),
            _ => return Ok(None),
        }))
    }

    /// Whether work that had no task was accepted with the next one of its session, which has no other work open.
    fn got_a_task(&self, session: &SessionId, tasks: &[TaskTitle], later: &[JournalEntry]) -> Result<bool> {
        let store = self.project.store()?;
        let is_settled = store.session(session)?.is_some_and(|record| !record.gate.unsettled);
        let own = store.session_tasks(session)?;
        let has_accepted_task = own.iter().any(|record| is_accepted(&[TaskTitle::of(record)], later));
        Ok(tasks.is_empty() && is_settled && has_accepted_task)
    }

    /// Whether a question is still the session's last word, although no room shows it.
    fn is_given_up(&self, session: &SessionId, question: &str) -> bool {
        let Some(asked) = Presence::of(self.project, session).words(Sign::Asked) else { return false };
        let is_shown = self.rooms.iter().flat_map(|room| &room.needs).any(|need| need.text == asked);
        crate::journal::excerpt(&asked) == question && !is_shown && !session::is_active(self.project, session)
    }

    /// A blocked run is among the needs, and a completed one has landed or proposed its work.
    fn runs(&self) -> Result<Vec<Unfinished>> {
        let mut found = Vec::new();
        for RunView { id, state, message: text, updated_at, .. } in RunView::all(self.project, self.since)? {
            let line = format!("agent-ops run logs {id}");
            let ending = match state {
                _ if updated_at < self.since => continue,
                RunState::Failed => Ending::RunFailed { run_id: id, text },
                RunState::Stopped => Ending::RunStopped { run_id: id, text },
                _ => continue,
            };
            found.push(self.found(updated_at, ending, Some(line)));
        }
        Ok(found)
    }

    /// Those that made a call in the time.
    fn sessions(&self) -> Result<Vec<SeenSession>> {
        let known = self.project.store()?.sessions_but_workers()?;
        let seen = known.into_iter().filter_map(|(id, _)| {
            let last_activity = Timestamp::try_from(session::last_activity(self.project, &id)?).ok()?.as_second();
            Some(SeenSession { id, last_activity })
        });
        Ok(seen.filter(|session| session.last_activity >= self.since).collect())
    }

    fn broken_off(&self, sessions: &[SeenSession]) -> Result<Vec<Unfinished>> {
        let mut found = Vec::new();
        for SeenSession { id, last_activity } in sessions.iter().filter(|_| self.project.config.gates()) {
            let is_unsettled = self.project.store()?.session(id)?.is_some_and(|record| record.gate.unsettled);
            if is_unsettled && !session::is_active(self.project, id) && !self.has_ended_unverified(id) {
                found.push(self.found(*last_activity, Ending::BrokenOff { session_id: id.clone() }, None));
            }
        }
        Ok(found)
    }

    fn has_ended_unverified(&self, id: &SessionId) -> bool {
        self.journal
            .iter()
            .any(|entry| matches!(&entry.event, Event::Unverified { session_id, .. } if session_id == id))
    }

    /// The active tasks that were made or worked on in the time, and that nothing else tells of.
    fn left_open(&self, sessions: &[SeenSession]) -> Result<Vec<Unfinished>> {
        let store = self.project.store()?;
        let mut worked_on = HashMap::new();
        for session in sessions {
            let tasks = store.session_tasks(&session.id)?;
            worked_on.extend(tasks.into_iter().map(|record| (record.task.id, session.last_activity)));
        }
        let mut found = Vec::new();
        for record in store.tasks()? {
            let id = &record.task.id;
            let time = worked_on.get(id).copied().unwrap_or(record.created_at);
            let is_open = record.status == TaskStatus::Active && record.task.parent_task_id.is_none();
            if is_open && time >= self.since && !self.is_told_of(id) {
                found.push(self.found(time, Ending::LeftOpen { task: TaskTitle::of(&record) }, Some(show_task(id))));
            }
        }
        Ok(found)
    }

    fn is_told_of(&self, id: &TaskId) -> bool {
        let mut in_journal = self.journal.iter().flat_map(|entry| match &entry.event {
            Event::Unverified { tasks, .. } => &tasks[..],
            other => other.accepted_work().map_or(&[][..], |work| &work.tasks),
        });
        // A closed room with no need would not show in the report at all.
        let open_rooms = self.rooms.iter().filter(|room| room.closed_at.is_none());
        in_journal.any(|task| task.id == *id) || open_rooms.flat_map(|room| &room.tasks).any(|task| task.id == *id)
    }
}

fn is_accepted(tasks: &[TaskTitle], entries: &[JournalEntry]) -> bool {
    entries.iter().filter_map(|entry| entry.event.accepted_work()).any(|work| work.covers(tasks))
}

/// Two turns that would read the same.
fn is_same_ending(one: &Event, other: &Event) -> bool {
    match (one, other) {
        (
            Event::Unverified { session_id, tasks, reason, .. },
            Event::Unverified { session_id: other_id, tasks: other_tasks, reason: other_reason, .. },
        ) => session_id == other_id && tasks == other_tasks && reason == other_reason,
        _ => false,
    }
}

fn show_task(id: &TaskId) -> String {
    format!("agent-ops task status --task {id}")
}
