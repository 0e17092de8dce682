//! A room for each session.

use std::time::{Duration, SystemTime};

use super::checkouts::Place;
use super::standing::on_record;
use super::stay::{Hold, Times};
use super::{Agent, Changes, Checkouts, Need, NeedKind, Phase, Role, Room, Status, TaskLine, command, seconds};
use crate::error::Result;
use crate::harness::Harness;
use crate::project::Project;
use crate::session::{Presence, Sign};
use crate::store::{Session, SessionId, TaskRecord, TaskStatus, Worktree};
use crate::{review, text, verify, worktree};

const MAX_TASKS: usize = 30;

/// A session that may have a room, as far as that shows without git.
pub(super) struct Candidate {
    id: SessionId,
    pub times: Times,
    seen: Option<SystemTime>,
    is_working: bool,
    question: Option<String>,
    worktrees: Vec<Worktree>,
}

pub(super) fn candidates(project: &Project, now: i64) -> Result<Vec<Candidate>> {
    let (store, mut found) = (project.store()?, Vec::new());
    let worktrees = store.worktrees()?;
    for (id, unsettled) in store.sessions_but_workers()? {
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
        let is_working = times.is_present(now) && presence.time(Sign::Stopped) < seen;
        let question = presence.words(Sign::Asked);
        if !worktrees.is_empty() || unsettled || question.is_some() || times.is_shown(Hold::Nothing, now) {
            found.push(Candidate { id, times, seen, is_working, question, worktrees });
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

struct Survey<'a> {
    project: &'a Project,
    candidate: &'a Candidate,
    /// Absent if none of its hooks has run.
    session: Option<&'a Session>,
    now: i64,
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
            .filter(|_| id.as_str().len() <= 200);
        let reply = self.session.zip(reply).map(|(session, start)| {
            format!("cd {} && {start} {}", text::quote_path(&session.checkout), text::quote(id.as_str()))
        });
        room.needs.extend(self.candidate.question.clone().map(|text| Need {
            kind: NeedKind::Question,
            text,
            command: reply.clone(),
        }));
        room.commands.extend(reply);

        let mut tasks = self.project.store()?.session_tasks(id)?;
        tasks.retain(|record| record.status != TaskStatus::Archived);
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
        for desk in desks {
            self.seat(&mut room, desk, &tasks, checkouts)?;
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

    /// Adds whoever works in one worktree or, without one, in the session's own checkout.
    fn seat(
        &self,
        room: &mut Room,
        desk: Option<&Worktree>,
        tasks: &[TaskRecord],
        checkouts: &mut Checkouts,
    ) -> Result<()> {
        let project = self.project;
        let here: Vec<_> = tasks
            .iter()
            .filter(|record| {
                record.status == TaskStatus::Active && record.worktree.as_ref() == desk.map(|desk| &desk.name)
            })
            .collect();
        let place = self.place(desk, here.last().copied());
        let (content, changes) = place.as_ref().and_then(|place| checkouts.look(project, place)).unzip();
        let changes: Changes = changes.unwrap_or_default();
        let has_changes = changes.changed_count > 0;

        let is_reviewed = |record: &TaskRecord| review::in_flight(project, &record.task.id);
        let busy = [
            (desk.is_some_and(|desk| worktree::is_landing(project, &desk.name)), Phase::Integrating),
            (here.iter().any(|record| is_reviewed(record)), Phase::Reviewing),
            (place.as_ref().is_some_and(|place| verify::in_flight(project, place.checkout)), Phase::Verifying),
        ];
        let busy = busy.into_iter().find(|(holds, _)| *holds).map(|(_, phase)| phase);
        let settled = if tasks.last().is_some_and(|last| last.status == TaskStatus::Complete) {
            Phase::Integrating
        } else {
            Phase::Unknown
        };
        let is_unsettled = desk.is_some()
            || settled == Phase::Unknown
            || self.session.is_some_and(|session| session.gate.released.is_some());
        let mut phase = busy.unwrap_or(if has_changes && is_unsettled { Phase::Implementing } else { settled });
        let mut gap =
            (here.is_empty() && is_unsettled).then(|| ("no task speaks for it".to_owned(), Self::inspect(desk)));
        for (record, content) in here.iter().zip(content.iter().cycle()) {
            let mut judged = checkouts.standings.of(project, record, content)?;
            phase = busy.unwrap_or(if has_changes { judged.progress.phase } else { Phase::Planning });
            judged.progress.phase = phase;
            room.tasks
                .iter_mut()
                .filter(|line| line.id == record.task.id)
                .for_each(|line| line.progress = judged.progress);
            gap = judged.gap.or(gap);
        }
        if has_changes && busy.is_none() && !self.candidate.is_working && self.candidate.question.is_none() {
            room.needs.extend(self.need(desk, gap, !here.is_empty()));
        }

        let subagent = desk.and_then(|desk| desk.agent_id.as_ref());
        let agent = |id: String, name: String| Agent {
            id,
            name,
            phase,
            worktree: desk.map(|desk| desk.name.clone()),
            ..Agent::default()
        };
        let is_first = room.agents.is_empty();
        room.agents.push(Agent {
            harness: room.harness.clone(),
            task_id: here.last().map(|record| record.task.id.clone()),
            changes,
            commands: desk
                .iter()
                .map(|desk| format!("cd {}", text::quote_path(&desk.path)))
                .chain(room.commands.clone())
                .collect(),
            ..agent(
                if is_first { room.id.clone() } else { format!("{}-{}", room.id, desk.map_or("", |desk| &desk.name)) },
                subagent.map_or_else(|| room.name.clone(), |id| short_name(&id.clone().into())),
            )
        });
        for id in here.iter().filter(|record| is_reviewed(record)).map(|record| &record.task.id) {
            let reviewer = agent(format!("{}-review-{id}", room.id), id.to_string());
            room.agents.push(Agent {
                role: Role::Reviewer,
                status: Status::Working,
                task_id: Some(id.clone()),
                ..reviewer
            });
        }
        Ok(())
    }

    /// In worktree mode, what changes in the main checkout is no session's doing.
    fn place<'p>(&'p self, desk: Option<&'p Worktree>, task: Option<&'p TaskRecord>) -> Option<Place<'p>> {
        let (checkout, base, since) = match (desk, task, self.session) {
            (Some(desk), ..) => (&desk.path, Some(&desk.base), None),
            (None, Some(task), _) => (&task.checkout, task.base.as_ref(), None),
            (None, None, Some(session)) if !self.project.config.isolates() => {
                let started = SystemTime::UNIX_EPOCH + Duration::from_secs(session.started_at.unsigned_abs());
                (&session.checkout, None, Some(started))
            }
            _ => return None,
        };
        Some(Place { checkout, base: base.map(String::as_str), activity: self.candidate.seen, since })
    }

    fn inspect(desk: Option<&Worktree>) -> String {
        desk.map_or("git status".into(), |desk| format!("git -C {} diff {}", text::quote_path(&desk.path), desk.base))
    }

    /// For changed work that its session has left alone.
    fn need(&self, desk: Option<&Worktree>, gap: Option<(String, String)>, has_task: bool) -> Option<Need> {
        let need =
            |kind, text: String, line: &str| Some(Need { kind, text, command: Some(command(self.project, line)) });
        // With neither a task nor a worktree, only the gate knows whose change it is.
        let is_answerable =
            has_task || desk.is_some() || self.session.is_some_and(|session| session.gate.released.is_some());
        let is_gone = self.candidate.seen.is_none() || !self.candidate.times.is_present(self.now);
        match (gap, desk) {
            (Some((gap, next)), _) if is_answerable => {
                need(NeedKind::Unverified, format!("Work stopped unverified: {gap}."), &next)
            }
            (None, Some(Worktree { name, .. })) if is_gone => need(
                NeedKind::Blocked,
                "Proven work has not landed, and its session is gone.".into(),
                &format!("agent-ops worktree finish {}", text::quote(name)),
            ),
            _ => None,
        }
    }
}

/// The end of an id, because ids that start with a timestamp share a long prefix.
fn short_name(id: &SessionId) -> String {
    let letters: Vec<_> = id.as_str().chars().rev().take(13).collect();
    letters[..if letters.len() > 12 { 6 } else { letters.len() }].iter().rev().collect()
}
