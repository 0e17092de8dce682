//! Shows what sessions have destroyed, until it is undone or a day old.

use jiff::{SignedDuration, Timestamp};

use super::model::{Need, NeedKind, Occupant, Room, command_in};
use super::reason::Reason;
use super::recent_sessions::{seconds, short_name};
use crate::error::Result;
use crate::history::{Ending, History, Loss};
use crate::project::Project;
use crate::session::{self, Presence, Sign};
use crate::text;

/// How long `status` goes on showing a loss that nobody has undone. It may well have been meant.
const SHOWN_FOR: SignedDuration = SignedDuration::from_hours(24);

pub(super) fn open_losses(project: &Project) -> Vec<Loss> {
    open_losses_back_to(project, Timestamp::MAX).unwrap_or_default()
}

/// Those that `status` shows, and any older ones from a time on.
pub(crate) fn open_losses_back_to(project: &Project, time: Timestamp) -> Result<Vec<Loss>> {
    let history = History::of(Some(&project.repo), &project.config)?;
    let since = time.min(Timestamp::now() - SHOWN_FOR);
    // In a sandbox, or with a damaged store, the losses that stops have noted are still shown.
    let _ = note_those_of_the_departed(project, &history, since);
    Ok(history.open_losses(since))
}

/// A stop notes what its turn has destroyed. A session that is killed or closed in a turn has none.
fn note_those_of_the_departed(project: &Project, history: &History, since: Timestamp) -> Result<()> {
    if !project.has_store() || !history.exists() {
        return Ok(());
    }
    for (id, _) in project.store()?.sessions_but_workers()? {
        let Some(last_call) = session::last_activity(project, &id).filter(|time| seconds(*time) >= since.as_second())
        else {
            continue;
        };
        let presence = Presence::of(project, &id);
        if presence.time(Sign::Stopped) >= Some(last_call) || session::is_active(project, &id) {
            continue;
        }
        // A session that is only silent may still be in a long command.
        if presence.has_process_ended() {
            history.end_steps_of(&id, Ending::Unseen)?;
        }
        history.note_losses(&id)?;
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
