//! Shows what sessions have destroyed, until it is undone or a day old.

use super::model::{Need, NeedKind, Occupant, Room, command_in};
use super::reason::Reason;
use super::recent_sessions::short_name;
use crate::error::Result;
use crate::history::{History, Loss};
use crate::project::Project;
use crate::session::{self, Presence, Sign};
use crate::text;

pub(super) fn open_losses(project: &Project) -> Vec<Loss> {
    let Ok(history) = History::of(Some(&project.repo), &project.config) else { return Vec::new() };
    // In a sandbox, or with a damaged store, the losses that stops have noted are still shown.
    let _ = note_those_of_the_departed(project, &history);
    history.open_losses()
}

/// A stop notes what its turn has destroyed. A session that is killed or closed in a turn has none.
fn note_those_of_the_departed(project: &Project, history: &History) -> Result<()> {
    if !project.has_store() {
        return Ok(());
    }
    for (id, _) in project.store()?.sessions_but_workers()? {
        let Some(last_call) = session::last_activity(project, &id) else { continue };
        let has_stopped = Presence::of(project, &id).time(Sign::Stopped) >= Some(last_call);
        if !has_stopped && !session::is_active(project, &id) {
            history.note_losses(&id, last_call)?;
        }
    }
    Ok(())
}

/// A session that has no room, or no longer has one, gets one for this.
pub(super) fn add_to(rooms: &mut Vec<Room>, project: &Project) {
    for loss in open_losses(project) {
        let id = text::short_hash(loss.session.as_str(), 12);
        let at = rooms.iter().position(|room| room.id == id).unwrap_or_else(|| {
            rooms.push(room_for(&loss, id));
            rooms.len() - 1
        });
        let room = &mut rooms[at];
        if room.closed_at.take().is_some() {
            room.status = NeedKind::Loss.status();
        }
        let command = loss.command.map(|line| command_in(project.repo.root(), &line));
        let reason = Reason::Destroyed { files: loss.files, has_copy: command.is_some() };
        room.needs.push(Need { kind: NeedKind::Loss, text: loss.text, reason, command });
    }
}

fn room_for(loss: &Loss, id: String) -> Room {
    let name = short_name(&loss.session);
    let harness = loss.harness.clone().unwrap_or_else(|| "unknown".to_owned());
    let status = NeedKind::Loss.status();
    let agent =
        Occupant { id: id.clone(), name: name.clone(), harness: harness.clone(), status, ..Occupant::default() };
    Room { id, name, harness, status, last_activity: loss.at.as_second(), agents: vec![agent], ..Room::default() }
}
