//! Puts the rooms of one or more repositories together.

use std::path::{Path, PathBuf};

use super::checkouts::CheckoutCache;
use super::model::{Repository, StatusView};
use super::{approvals, losses, recent_sessions, run_rooms, session_rooms};
use crate::error::Result;
use crate::model::Worktree;
use crate::project::Project;

impl StatusView {
    pub(crate) fn at(now: i64) -> Self {
        Self { generated_at: now, ..Self::default() }
    }

    pub(crate) fn add(&mut self, project: &Project, checkouts: &mut CheckoutCache) -> Result<()> {
        let mut repository = Repository::at(project.repo.root());
        let mut rooms = Vec::new();
        if project.has_store() {
            rooms.extend(run_rooms::rooms(project, checkouts, self.generated_at)?);
            rooms.extend(session_rooms::rooms(project, checkouts, self.generated_at)?);
            let unowned = unowned_worktrees(project)?;
            rooms.extend(unowned.iter().filter_map(|worktree| approvals::room_of_unowned(project, worktree)));
            repository.own_worktrees = unowned.into_iter().map(|worktree| worktree.name).collect();
        }
        losses::add_to(&mut rooms, project);
        for mut room in rooms {
            room.id = format!("{}-{}", repository.id, room.id);
            room.repository_id.clone_from(&repository.id);
            room.repository.clone_from(&repository.name);
            self.rooms.push(room);
        }
        self.repositories.push(repository);
        Ok(())
    }

    /// For a view of several repositories, once all are added.
    pub(crate) fn tell_repositories_apart(&mut self) {
        let paths: Vec<_> = self.repositories.iter().map(|each| PathBuf::from(&each.path)).collect();
        for (repository, path) in self.repositories.iter_mut().zip(&paths) {
            repository.name = shortest_unique_ending(path, &paths).display().to_string();
            for room in self.rooms.iter_mut().filter(|room| room.repository_id == repository.id) {
                room.repository.clone_from(&repository.name);
            }
        }
    }
}

fn shortest_unique_ending<'p>(path: &'p Path, all: &[PathBuf]) -> &'p Path {
    let mut endings = path.ancestors().skip(1).filter_map(|above| path.strip_prefix(above).ok());
    endings.find(|ending| all.iter().all(|other| other == path || !other.ends_with(ending))).unwrap_or(path)
}

fn unowned_worktrees(project: &Project) -> Result<Vec<Worktree>> {
    Ok(project.store()?.worktrees()?.into_iter().filter(|worktree| worktree.session_id.is_none()).collect())
}

/// What a repository holds, as far as that shows without git.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Glance {
    pub has_rooms: bool,
    pub last_activity: i64,
}

pub(crate) fn glance(project: &Project, now: i64) -> Result<Glance> {
    let mut times: Vec<i64> = losses::open_losses(project).iter().map(|loss| loss.at.as_second()).collect();
    if project.has_store() {
        times.extend(recent_sessions::all(project, now)?.into_iter().map(|session| session.times.last_activity));
        times.extend(run_rooms::shown(project, now)?.into_iter().map(|run| run.updated_at));
        let waiting = unowned_worktrees(project)?.into_iter().filter(|worktree| worktree.delivery.awaited().is_some());
        times.extend(waiting.map(|worktree| worktree.created_at));
    }
    let latest = times.into_iter().max();
    Ok(Glance { has_rooms: latest.is_some(), last_activity: latest.unwrap_or_default() })
}
