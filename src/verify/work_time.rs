//! When a checkout was worked in. An ignored file from those times is the work's, and any other is the person's.
//!
//! Evidence belongs to a content, whoever asked for it. So the answer must not be kinder to a caller who names no task,
//! or a new one: it includes every session that was there since work in the checkout was last proven.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::SystemTime;

use crate::error::Result;
use crate::git::worktree_record;
use crate::model::TaskRecord;
use crate::project::Project;
use crate::session::Presence;

pub(super) struct WorkTime {
    /// When the present work began.
    pub began: SystemTime,
    /// When other sessions were there, whose work may live on in it.
    sessions: Vec<RangeInclusive<SystemTime>>,
}

impl WorkTime {
    /// `None` where no session and no task has begun any.
    pub(super) fn of(project: &Project, checkout: &Path, tasks: &[&TaskRecord]) -> Result<Option<Self>> {
        if worktree_record::at(checkout).is_some() {
            return Ok(Some(Self { began: SystemTime::UNIX_EPOCH, sessions: Vec::new() }));
        }
        let Some(began) = beginning(project, checkout, tasks)? else { return Ok(None) };
        Ok(Some(Self { began, sessions: sessions_since_last_proof(project, checkout)? }))
    }

    /// In one of our worktrees, everything is the work's.
    pub(super) fn is_all_time(&self) -> bool {
        self.began == SystemTime::UNIX_EPOCH
    }

    pub(super) fn includes(&self, time: SystemTime) -> bool {
        time >= self.began || self.sessions.iter().any(|session| session.contains(&time))
    }
}

/// Without a task, the result may be reused by any that is active in the checkout, or that the latest session makes.
fn beginning(project: &Project, checkout: &Path, tasks: &[&TaskRecord]) -> Result<Option<SystemTime>> {
    let store = project.store()?;
    let mut ids: Vec<_> = tasks.iter().map(|record| record.task.id.clone()).collect();
    let mut starts = Vec::new();
    if ids.is_empty() {
        ids = store.active_task_ids(checkout)?;
        starts.extend(store.work_began(None, checkout)?);
    }
    for id in &ids {
        starts.extend(store.work_began(Some(id), checkout)?);
    }
    Ok(starts.into_iter().min())
}

fn sessions_since_last_proof(project: &Project, checkout: &Path) -> Result<Vec<RangeInclusive<SystemTime>>> {
    let store = project.store()?;
    let last_proof = store.last_proven_at(checkout)?;
    let mut sessions = Vec::new();
    for (id, start) in store.session_starts(checkout)? {
        let end = Presence::of(project, &id).present_until(start);
        if last_proof.is_none_or(|proof| end >= proof) {
            sessions.push(start..=end);
        }
    }
    Ok(sessions)
}
