//! A room for each session.

use super::checkouts::CheckoutCache;
use super::model::{Need, NeedKind, OccupantRole, Room, RoomState, RoomTask, command_in};
use super::progress;
use super::recent_sessions::{self, RecentSession, short_name};
use super::retention::Hold;
use super::workplace::Workplace;
use crate::error::Result;
use crate::harness::Harness;
use crate::model::{TaskRecord, TaskStatus};
use crate::project::Project;
use crate::text;

const MAX_TASKS: usize = 30;

pub(super) fn rooms(project: &Project, checkouts: &mut CheckoutCache, now: i64) -> Result<Vec<Room>> {
    let mut rooms = Vec::new();
    for session in recent_sessions::all(project, now)? {
        let room = room(project, checkouts, &session, now)?;
        let hold = if room.needs.is_empty() && room.handovers.is_empty() {
            Hold::Nothing
        } else if session.worktrees.is_empty() {
            Hold::Need
        } else {
            Hold::Work
        };
        if session.times.is_shown(hold, now) {
            rooms.push(room);
        }
    }
    Ok(rooms)
}

fn room(project: &Project, checkouts: &mut CheckoutCache, session: &RecentSession, now: i64) -> Result<Room> {
    let tasks = shown_tasks(project, session)?;
    let resume = resume_command(session);
    let question =
        session.question.clone().map(|text| Need { kind: NeedKind::Question, text, command: resume.clone() });
    let mut room = Room {
        id: text::short_hash(session.id.as_str(), 12),
        name: short_name(&session.id),
        harness: session.record.as_ref().map_or("unknown", |record| &record.harness).to_owned(),
        last_activity: session.times.last_activity,
        needs: Vec::from_iter(question),
        commands: Vec::from_iter(resume),
        tasks: tasks.iter().map(|record| room_task(project, record)).collect::<Result<_>>()?,
        ..Room::default()
    };
    if session.worktrees.is_empty() {
        Workplace { project, session, worktree: None, tasks: &tasks, now }.add_to(&mut room, checkouts)?;
    }
    for worktree in &session.worktrees {
        Workplace { project, session, worktree: Some(worktree), tasks: &tasks, now }.add_to(&mut room, checkouts)?;
    }
    headline(&mut room);
    set_state(&mut room, session);
    Ok(room)
}

/// The command that takes a person back into the session.
fn resume_command(session: &RecentSession) -> Option<String> {
    let record = session.record.as_ref()?;
    let start = Harness::find(&record.harness)?.resume.as_ref()?;
    // The id comes from a payload, and must not pass for an option.
    let is_plain = session.id.len() <= 200 && !session.id.starts_with('-');
    is_plain.then(|| command_in(&record.checkout, &format!("{start} {}", text::quote(&session.id))))
}

/// The newest ones, without those that were set aside or whose worktree another session has taken over.
fn shown_tasks(project: &Project, session: &RecentSession) -> Result<Vec<TaskRecord>> {
    let mut tasks = project.store()?.session_tasks(&session.id)?;
    tasks.retain(|record| {
        let is_own = record.worktree.as_ref().is_none_or(|name| session.worktrees.iter().any(|own| own.name == *name));
        is_own && record.status != TaskStatus::Archived
    });
    Ok(tasks.split_off(tasks.len().saturating_sub(MAX_TASKS)))
}

fn room_task(project: &Project, record: &TaskRecord) -> Result<RoomTask> {
    let id = &record.task.id;
    Ok(RoomTask {
        id: id.clone(),
        title: record.task.title.clone(),
        status: record.status,
        progress: progress::on_record(project, record)?,
        commands: vec![command_in(project.repo.root(), &format!("agent-ops task status --task {id}"))],
    })
}

/// The room takes its title and its progress from the attached task, and its phase from whoever works on that.
fn headline(room: &mut Room) {
    if let Some(attached) = room.tasks.iter().max_by_key(|task| task.status == TaskStatus::Active) {
        room.title = Some(attached.title.clone());
        room.task_id = Some(attached.id.clone());
        room.progress = attached.progress.clone();
    }
    let writers = room.agents.iter().filter(|occupant| occupant.role == OccupantRole::Agent);
    if let Some(lead) = writers.max_by_key(|occupant| occupant.task_id == room.task_id) {
        room.worktree = lead.worktree.clone();
        room.progress.phase = lead.phase;
    }
}

fn set_state(room: &mut Room, session: &RecentSession) {
    let is_all_complete = room.tasks.iter().all(|task| task.status == TaskStatus::Complete);
    let has_landed = room.status == RoomState::Done && is_all_complete;
    room.closed_at =
        session.times.closed_at.filter(|_| room.needs.is_empty() && (room.handovers.is_empty() || has_landed));
    room.status = match room.needs.first() {
        Some(need) => need.kind.status(),
        None if room.closed_at.is_some() => RoomState::Done,
        None if session.is_working => RoomState::Working,
        None if has_landed => RoomState::Done,
        None => RoomState::Idle,
    };
    for writer in room.agents.iter_mut().filter(|occupant| occupant.role == OccupantRole::Agent) {
        writer.status = room.status;
    }
}
