//! Who is doing what, what is proven, and who waits for a person: the one snapshot that `status` and the Office show.
//!
//! It is made from our own state and from paths. No transcript, prompt or file's content is read.

mod checkouts;
mod desk;
mod model;
mod runs;
mod sessions;
mod standing;
mod stay;

use std::path::Path;
use std::time::SystemTime;

pub(crate) use self::checkouts::Checkouts;
pub(crate) use self::model::*;
use crate::error::Result;
use crate::project::Project;
use crate::text;

/// What a repository holds, as far as that shows without git.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Glance {
    pub has_rooms: bool,
    pub last_activity: i64,
}

impl Repository {
    pub(crate) fn at(root: &Path) -> Self {
        Self {
            id: text::short_hash(root.as_os_str().as_encoded_bytes(), 12),
            name: root.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            path: root.display().to_string(),
            problem: None,
            own_worktrees: Vec::new(),
        }
    }
}

impl Snapshot {
    pub(crate) fn at(now: i64) -> Self {
        Self { generated_at: now, ..Self::default() }
    }

    pub(crate) fn add(&mut self, project: &Project, checkouts: &mut Checkouts) -> Result<()> {
        let (mut repository, now) = (Repository::at(project.repo.root()), self.generated_at);
        let mut rooms = Vec::new();
        if project.has_store() {
            rooms = runs::rooms(project, checkouts, now)?;
            rooms.extend(sessions::rooms(project, checkouts, now)?);
            let unowned = project.store()?.worktrees()?.into_iter().filter(|worktree| worktree.session_id.is_none());
            repository.own_worktrees = unowned.map(|worktree| worktree.name).collect();
        }
        for mut room in rooms {
            room.id = format!("{}-{}", repository.id, room.id);
            (room.repository_id, room.repository) = (repository.id.clone(), repository.name.clone());
            self.rooms.push(room);
        }
        self.repositories.push(repository);
        Ok(())
    }
}

pub(crate) fn glance(project: &Project, now: i64) -> Result<Glance> {
    if !project.has_store() {
        return Ok(Glance::default());
    }
    let sessions = sessions::candidates(project, now)?.into_iter().map(|session| session.times.last_activity);
    let times: Vec<_> = sessions.chain(runs::shown(project, now)?.iter().map(|(run, _)| run.updated_at)).collect();
    Ok(Glance { has_rooms: !times.is_empty(), last_activity: times.into_iter().max().unwrap_or_default() })
}

fn seconds(time: SystemTime) -> i64 {
    jiff::Timestamp::try_from(time).unwrap_or_default().as_second()
}

/// A command of ours that works from anywhere, since one page shows many repositories.
fn command(project: &Project, line: &str) -> String {
    format!("cd {} && {line}", text::quote_path(project.repo.root()))
}
