//! A room for each session.

use std::time::SystemTime;

use super::desk::Desk;
use super::standing::on_record;
use super::stay::{Hold, Times};
use super::{Checkouts, Need, NeedKind, Role, Room, Status, TaskLine, command, seconds};
use crate::error::Result;
use crate::harness::Harness;
use crate::model::{Session, SessionId, TaskStatus, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::{Presence, Sign};
use crate::text;

const MAX_TASKS: usize = 30;
/// Where no hook announces the end of a turn, a session is taken to be at work for this many seconds after a call.
const WORKING_FOR: i64 = 5 * 60;

/// A session that may have a room, as far as that shows without git.
pub(super) struct Candidate {
    pub id: SessionId,
    pub times: Times,
    pub seen: Option<SystemTime>,
    pub is_working: bool,
    /// The end of a turn is the last that was heard of it.
    pub has_stopped: bool,
    pub question: Option<String>,
    worktrees: Vec<Worktree>,
}

pub(super) fn candidates(project: &Project, now: i64) -> Result<Vec<Candidate>> {
    let (store, mut found) = (project.store()?, Vec::new());
    let worktrees = store.worktrees()?;
    for (id, was_released) in store.sessions_but_workers()? {
        let presence = Presence::of(project, &id);
        let seen = presence.time(Sign::Seen);
        let ended = seen.is_none().then(|| presence.time(Sign::Ended)).flatten();
        let worktrees: Vec<_> =
            worktrees.iter().filter(|each| each.session_id.as_ref() == Some(&id)).cloned().collect();
        let mut times = Times { last_activity: seen.or(ended).map_or(0, seconds), closed_at: None };
        if worktrees.is_empty() && !times.is_shown(Hold::Need, now) {
            continue;
        }
        times.closed_at = presence.time(Sign::Closed).or(ended).map(seconds);
        let has_stopped = presence.time(Sign::Stopped).is_some_and(|stopped| Some(stopped) >= seen);
        let is_working = times.is_present(now)
            && seen.is_some()
            && !has_stopped
            && (project.config.hears_stops() || now - times.last_activity < WORKING_FOR);
        let question = presence.words(Sign::Asked);
        if !worktrees.is_empty() || was_released || question.is_some() || times.is_shown(Hold::Nothing, now) {
            found.push(Candidate { id, times, seen, is_working, has_stopped, question, worktrees });
        }
    }
    Ok(found)
}

pub(super) fn rooms(project: &Project, checkouts: &mut Checkouts, now: i64) -> Result<Vec<Room>> {
    let mut rooms = Vec::new();
    for candidate in candidates(project, now)? {
        let session = project.store()?.session(&candidate.id)?;
        let room = Survey { project, candidate: &candidate, session: session.as_ref(), now }.room(checkouts)?;
        let hold = match (room.needs.is_empty(), candidate.worktrees.is_empty()) {
            (true, _) => Hold::Nothing,
            (false, true) => Hold::Need,
            (false, false) => Hold::Work,
        };
        rooms.extend(candidate.times.is_shown(hold, now).then_some(room));
    }
    Ok(rooms)
}

pub(super) struct Survey<'a> {
    pub project: &'a Project,
    pub candidate: &'a Candidate,
    /// Absent if none of its hooks has run.
    pub session: Option<&'a Session>,
    pub now: i64,
}

impl Survey<'_> {
    fn room(&self, checkouts: &mut Checkouts) -> Result<Room> {
        let Candidate { id, times, worktrees, .. } = self.candidate;
        let mut room = Room {
            id: text::short_hash(id.as_str(), 12),
            name: short_name(id),
            harness: self.session.map_or("unknown", |session| &session.harness).to_owned(),
            last_activity: times.last_activity,
            ..Room::default()
        };
        let reply = Harness::find(&room.harness)
            .and_then(|harness| harness.resume.as_ref())
            .filter(|_| id.as_str().len() <= 200 && !id.as_str().starts_with('-'));
        let reply = self.session.zip(reply).map(|(session, start)| {
            format!("cd {} && {start} {}", text::quote_path(&session.checkout), text::quote(id.as_str()))
        });
        room.needs.extend(self.candidate.question.clone().map(|text| Need {
            kind: NeedKind::Question,
            text,
            command: reply.clone(),
        }));
        room.commands.extend(reply);

        let store = self.project.store()?;
        let is_handed_over = |name: &WorktreeName| {
            worktrees.iter().all(|own| own.name != *name) && store.worktree(name).is_ok_and(|found| found.is_some())
        };
        let mut tasks = store.session_tasks(id)?;
        tasks.retain(|record| {
            record.status != TaskStatus::Archived && !record.worktree.as_ref().is_some_and(is_handed_over)
        });
        tasks.drain(..tasks.len().saturating_sub(MAX_TASKS));
        for record in &tasks {
            room.tasks.push(TaskLine {
                id: record.task.id.clone(),
                title: record.task.title.clone(),
                status: record.status,
                progress: on_record(self.project, record)?,
                commands: vec![command(self.project, &format!("agent-ops task status --task {}", record.task.id))],
            });
        }
        let desks: Vec<_> = if worktrees.is_empty() { vec![None] } else { worktrees.iter().map(Some).collect() };
        for worktree in desks {
            Desk { survey: self, worktree, tasks: &tasks }.seat(&mut room, checkouts)?;
        }

        if let Some(attached) = room.tasks.iter().max_by_key(|line| line.status == TaskStatus::Active) {
            (room.title, room.task_id) = (Some(attached.title.clone()), Some(attached.id.clone()));
            room.progress = attached.progress;
        }
        let lead = room
            .agents
            .iter()
            .filter(|agent| agent.role == Role::Agent)
            .max_by_key(|agent| agent.task_id == room.task_id);
        (room.worktree, room.progress.phase) = lead.map(|lead| (lead.worktree.clone(), lead.phase)).unwrap_or_default();
        room.closed_at = times.closed_at.filter(|_| room.needs.is_empty());
        room.status = match room.needs.first() {
            Some(need) => need.kind.status(),
            None if room.closed_at.is_some() => Status::Done,
            None if self.candidate.is_working => Status::Working,
            None => Status::Idle,
        };
        room.agents.iter_mut().filter(|agent| agent.role == Role::Agent).for_each(|agent| agent.status = room.status);
        Ok(room)
    }
}

/// The end of an id, because ids that start with a timestamp share a long prefix.
pub(super) fn short_name(id: &SessionId) -> String {
    let letters: Vec<_> = id.as_str().chars().rev().take(13).collect();
    letters[..if letters.len() > 12 { 6 } else { letters.len() }].iter().rev().collect()
}
