//! Shows what sessions have destroyed, until it is undone or a day old.

use super::model::{Need, NeedKind, Occupant, Room, command_in};
use super::reason::Reason;
use super::recent_sessions::short_name;
use crate::history::{History, Loss};
use crate::project::Project;
use crate::text;

pub(super) fn open_losses(project: &Project) -> Vec<Loss> {
    History::of(Some(&project.repo), &project.config).map(|history| history.open_losses()).unwrap_or_default()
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
