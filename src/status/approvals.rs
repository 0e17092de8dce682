//! Shows the work that waits for a person's approval.

use super::model::{Need, NeedKind, Occupant, Room, command_in};
use super::reason::Reason;
use crate::advice;
use crate::model::{HandoverState, Worktree};
use crate::project::Project;
use crate::text;

/// For a worktree whose proven work is known to wait.
pub(super) fn need(project: &Project, Worktree { name, target, delivery, .. }: &Worktree) -> Need {
    let mut text =
        format!("Proven work for {target} waits for your approval. `agent-ops worktree diff {name}` shows it.");
    let concerns = match delivery.state() {
        Some(HandoverState::AwaitsApproval { concerns }) => concerns.clone(),
        _ => Vec::new(),
    };
    text.extend(concerns.iter().map(|concern| format!(" {}", advice::concern(concern))));
    Need {
        kind: NeedKind::Approval,
        text,
        reason: Reason::AwaitsApproval { worktree: name.clone(), target: target.clone(), concerns },
        command: Some(command_in(project.repo.root(), &advice::approve(name))),
    }
}

/// A worktree that no session owns has a room only while it waits.
pub(super) fn room_of_unowned(project: &Project, worktree: &Worktree) -> Option<Room> {
    worktree.delivery.awaited()?;
    let id = text::short_hash(format!("worktree {}", worktree.name), 12);
    let name = worktree.name.to_string();
    let status = NeedKind::Approval.status();
    let agent = Occupant { id: id.clone(), name: name.clone(), status, ..Occupant::default() };
    Some(Room {
        id,
        name,
        harness: "none".into(),
        worktree: Some(worktree.name.clone()),
        status,
        needs: vec![need(project, worktree)],
        agents: vec![agent],
        ..Room::default()
    })
}
