//! A room for each session.

use super::checkouts::CheckoutCache;
use super::model::{Fate, Need, NeedKind, OccupantRole, Room, RoomState, RoomTask, command_in};
use super::progress;
use super::reason::Reason;
use super::recent_sessions::{self, Departure, RecentSession, seconds, short_name};
use super::retention::{Hold, Times};
use super::workplace::{Remainder, Workplace};
use crate::error::Result;
use crate::harness::Harness;
use crate::model::{TaskRecord, TaskStatus};
use crate::project::Project;
use crate::session::Discard;
use crate::text;
use crate::worktree::restore_command;

const MAX_TASKS: usize = 200;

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
        let times = Times { closed_at: room.closed_at, ..session.times };
        if times.is_shown(hold, now) {
            rooms.push(room);
        }
    }
    Ok(rooms)
}

fn room(project: &Project, checkouts: &mut CheckoutCache, session: &RecentSession, now: i64) -> Result<Room> {
    let tasks = shown_tasks(project, session)?;
    let resume = resume_command(session);
    let question = session.question.clone().map(|text| Need {
        kind: NeedKind::Question,
        text,
        reason: Reason::Asked,
        command: resume.clone(),
    });
    let mut room = Room {
        id: text::short_hash(session.id.as_str(), 12),
        name: short_name(&session.id),
        harness: session.record.as_ref().map_or("unknown", |record| &record.harness).to_owned(),
        last_activity: session.times.last_activity,
        needs: Vec::from_iter(question),
        fates: session.discards.iter().map(|discard| fate_of(project, discard)).collect(),
        commands: Vec::from_iter(resume),
        tasks: tasks.iter().map(|record| room_task(project, record)).collect::<Result<_>>()?,
        ..Room::default()
    };
    let own_checkout = session.worktrees.is_empty().then_some(None);
    let mut remainder = Remainder::Nothing;
    for worktree in session.worktrees.iter().map(Some).chain(own_checkout) {
        let workplace = Workplace { project, session, worktree, tasks: &tasks, now };
        remainder = remainder.max(workplace.add_to(&mut room, checkouts)?);
    }
    let discarded_at = discarded_at(session, &tasks).filter(|_| remainder == Remainder::Nothing);
    headline(&mut room, remainder == Remainder::Nothing && discarded_at.is_none());
    set_state(&mut room, session, remainder, discarded_at);
    Ok(room)
}

fn fate_of(project: &Project, Discard { worktree, rescue_ref, folder }: &Discard) -> Fate {
    let saved_in: Vec<_> = rescue_ref.iter().chain(folder).cloned().collect();
    let restore = rescue_ref.as_deref().map(|reference| command_in(project.repo.root(), &restore_command(reference)));
    Fate {
        text: format!("The work of `{worktree}` was discarded. It is saved in {}.", saved_in.join(" and ")),
        reason: Reason::Discarded { worktree: worktree.clone(), saved_in },
        command: restore,
    }
}

/// When its work was discarded, if it has begun no other since.
fn discarded_at(session: &RecentSession, tasks: &[TaskRecord]) -> Option<i64> {
    if tasks.iter().any(|record| record.status == TaskStatus::Active) {
        return None;
    }
    let time = session.discarded.map(seconds);
    match tasks.last() {
        // A worktree that held nothing leaves no sign.
        Some(last) if last.status == TaskStatus::Discarded => time.or(Some(session.times.last_activity)),
        Some(last) => time.filter(|time| *time >= last.created_at),
        None => time,
    }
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
/// A task whose work has landed speaks for the room only while there is no later work.
fn headline(room: &mut Room, is_all_landed: bool) {
    let current = room.tasks.iter().filter(|task| match task.status {
        TaskStatus::Complete => is_all_landed || room.agents.iter().any(|each| each.task_id.as_ref() == Some(&task.id)),
        TaskStatus::Discarded => room.agents.iter().all(|each| each.worktree.is_none() && each.task_id.is_none()),
        TaskStatus::Active | TaskStatus::Archived => true,
    });
    if let Some(attached) = current.max_by_key(|task| task.status == TaskStatus::Active) {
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

fn set_state(room: &mut Room, session: &RecentSession, remainder: Remainder, discarded_at: Option<i64>) {
    let has_open_work =
        remainder == Remainder::Changes || room.tasks.iter().any(|task| task.status == TaskStatus::Active);
    let is_settled = !has_open_work && remainder == Remainder::Nothing;
    let has_completed = room.tasks.iter().any(|task| task.status == TaskStatus::Complete);
    let is_with_others = !room.handovers.is_empty() && has_open_work;
    let works_since_discard = session.is_working && session.seen > session.discarded;

    let closed_at = session.times.closed_at;
    (room.status, room.closed_at) = match (room.needs.first(), session.departure) {
        (Some(need), _) => (need.kind.status(), None),
        _ if discarded_at.is_some() && works_since_discard => (RoomState::Working, None),
        _ if discarded_at.is_some() => (RoomState::Discarded, discarded_at.max(Some(session.times.last_activity))),
        (None, Some(_)) if is_with_others => (RoomState::Ended, None),
        (None, Some(departure)) => (after(departure, has_open_work, has_completed), closed_at),
        (None, None) if is_settled && closed_at.is_some() => (RoomState::Done, closed_at),
        (None, None) if session.is_working => (RoomState::Working, None),
        (None, None) if is_settled && !room.handovers.is_empty() => (RoomState::Done, None),
        (None, None) => (RoomState::Idle, None),
    };
    for writer in room.agents.iter_mut().filter(|occupant| occupant.role == OccupantRole::Agent) {
        writer.status = room.status;
    }
}

/// The state of a session that is over, and needs nobody.
fn after(departure: Departure, has_open_work: bool, has_completed: bool) -> RoomState {
    match departure {
        Departure::Announced | Departure::Quit if has_open_work => RoomState::Unfinished,
        _ if has_completed && !has_open_work => RoomState::Done,
        Departure::Announced => RoomState::Ended,
        Departure::Quit | Departure::Killed => RoomState::Gone,
    }
}
