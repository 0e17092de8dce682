//! Puts the recap of one repository together.

use std::path::Path;

use jiff::Timestamp;

use super::model::{NotedTests, OpenLoss, OpenNeed, Recap, RepositoryRecap, UnreadRepository};
use super::{refusals, repositories, unfinished};
use crate::error::Result;
use crate::installation::Installation;
use crate::model::{Event, JournalEntry, TaskStatus, TaskTitle, TestNotes};
use crate::project::{self, Project};
use crate::status::{self, CheckoutCache, Room, StatusView, command_in};
use crate::store;

impl Recap {
    pub(crate) fn of_current_repository(since: Timestamp) -> Result<Self> {
        let installation = Installation::current()?;
        let repo = installation.repo.clone().map_or_else(project::current_repo, Ok)?;
        let recap = gather(&installation, &Project::new(repo, installation.config.clone()), since)?;
        Ok(Self { since: since.as_second(), repositories: vec![recap], unread: Vec::new() })
    }

    /// One that cannot be read is named, and keeps no other from being read.
    pub(crate) fn of_all_repositories(since: Timestamp) -> Self {
        let mut recap = Self { since: since.as_second(), repositories: Vec::new(), unread: Vec::new() };
        for place in repositories::known(since) {
            match gather_at(&place, since) {
                Ok(found) => recap.repositories.push(found),
                Err(problem) => recap.unread.push(UnreadRepository { path: place.display().to_string(), problem }),
            }
        }
        recap
    }
}

/// The error says why there is none.
fn gather_at(root: &Path, since: Timestamp) -> std::result::Result<RepositoryRecap, String> {
    if !root.exists() {
        return Err("It is gone.".into());
    }
    let installation = Installation::find(root).map_err(|error| error.message)?;
    let installation = installation.ok_or("agent-ops is not installed there.")?;
    let project = installation.project().filter(|project| project.repo.root() == root);
    let project = project.ok_or("It is no repository with an installation of its own.")?;
    gather(&installation, &project, since).map_err(|error| error.message)
}

fn gather(installation: &Installation, project: &Project, since: Timestamp) -> Result<RepositoryRecap> {
    let mut status = StatusView::at(store::now());
    status.add(project, &mut CheckoutCache::default())?;
    let losses = losses(project, since)?;
    let mut recap = RepositoryRecap {
        path: project.repo.root().display().to_string(),
        needs: needs(&status.rooms, &losses),
        losses,
        refusals: refusals::grouped(installation, project, since)?,
        ..RepositoryRecap::default()
    };
    if project.has_store() {
        let journal = project.store()?.journal_since(since.as_second())?;
        recap.delivered = delivered(&journal);
        recap.unfinished = unfinished::all(project, &journal, &status.rooms, since.as_second())?;
        recap.tests = noted_tests(&recap.delivered, &status.rooms);
    }
    Ok(recap)
}

/// Without the losses, which have a list of their own.
fn needs(rooms: &[Room], losses: &[OpenLoss]) -> Vec<OpenNeed> {
    let mut all: Vec<_> = rooms.iter().flat_map(|room| room.needs.iter().map(move |need| (room, need))).collect();
    all.retain(|(_, need)| losses.iter().all(|loss| loss.text != need.text));
    all.sort_by_key(|(_, need)| need.kind);
    let open = all.into_iter().map(|(room, need)| OpenNeed {
        who: room.name.clone(),
        kind: crate::text::json::word(&need.kind),
        text: need.text.clone(),
        command: need.command.clone(),
    });
    open.collect()
}

fn losses(project: &Project, since: Timestamp) -> Result<Vec<OpenLoss>> {
    let open = status::open_losses_back_to(project, since)?.into_iter().map(|loss| OpenLoss {
        time: loss.at.as_second(),
        session_id: loss.session,
        text: loss.text,
        command: loss.command.map(|line| command_in(project.repo.root(), &line)),
    });
    Ok(open.collect())
}

fn delivered(journal: &[JournalEntry]) -> Vec<JournalEntry> {
    let mut entries = Vec::new();
    for (n, entry) in journal.iter().enumerate() {
        let is_outdated = journal[n + 1..].iter().any(|later| outdates(&later.event, &entry.event));
        if entry.event.accepted_work().is_some() && !is_outdated {
            entries.push(entry.clone());
        }
    }
    entries
}

/// Work that was proposed stands once, as it is now. Each landing and each completion is a change of its own.
fn outdates(later: &Event, earlier: &Event) -> bool {
    match earlier {
        Event::Approval { worktree, .. } if later.withdrawn_worktree() == Some(worktree) => true,
        Event::Approval { work, .. } | Event::Pushed { work, .. } => {
            later.accepted_work().is_some_and(|later| later.covers(&work.tasks))
        }
        _ => false,
    }
}

/// Of delivered work, and of the work that is under way.
fn noted_tests(delivered: &[JournalEntry], rooms: &[Room]) -> Vec<NotedTests> {
    let mut all = Vec::new();
    for work in delivered.iter().rev().filter_map(|entry| entry.event.accepted_work()) {
        all.push(NotedTests { tasks: work.tasks.clone(), notes: work.test_notes.clone() });
    }
    for room in rooms {
        let open: Vec<_> = room
            .tasks
            .iter()
            .filter(|task| task.status == TaskStatus::Active || (room.worktree.is_some() && task.status.is_live()))
            .filter(|task| all.iter().flat_map(|noted| &noted.tasks).all(|told| told.id != task.id))
            .collect();
        all.push(NotedTests {
            tasks: open.iter().map(|task| TaskTitle { id: task.id.clone(), title: task.title.clone() }).collect(),
            notes: TestNotes::merged(open.iter().map(|task| &task.progress.test_notes)),
        });
    }
    all.retain(|noted| !noted.notes.is_empty());
    all
}
