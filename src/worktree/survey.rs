//! What is going on in each worktree: what `worktree list` shows.

use std::collections::BTreeMap;

use serde::Serialize;

use super::base;
use super::ownership::is_in_use;
use super::preconditions::require_folder;
use super::reclaim::reclaim;
use crate::error::Result;
use crate::git::Git;
use crate::model::{TaskId, TaskStatus, Worktree, WorktreeName};
use crate::project::Project;
use crate::session;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Surveyed {
    #[serde(flatten)]
    pub worktree: Worktree,
    /// Of its owner.
    pub last_activity: Option<jiff::Timestamp>,
    pub active: bool,
    pub tasks: Vec<TaskLine>,
    #[serde(flatten)]
    pub work: Option<WorkSummary>,
    /// Why git could not describe its work.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct TaskLine {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WorkSummary {
    /// How many paths differ from its HEAD.
    pub uncommitted: usize,
    pub ahead: usize,
    pub behind: usize,
    /// What differs from its base, committed or not.
    pub changed_paths: Vec<String>,
}

/// A file that several worktrees change.
#[derive(Debug, Serialize)]
pub(crate) struct Overlap {
    pub path: String,
    pub worktrees: Vec<WorktreeName>,
}

pub(crate) fn survey(project: &Project) -> Result<Vec<Surveyed>> {
    reclaim(project)?;
    project.store()?.worktrees()?.into_iter().map(|worktree| survey_one(project, worktree)).collect()
}

fn survey_one(project: &Project, worktree: Worktree) -> Result<Surveyed> {
    let tasks = project.store()?.live_worktree_tasks(&worktree.name)?.into_iter();
    let last_activity = worktree.session_id.as_ref().and_then(|session| session::last_activity(project, session));
    let work = work(project, &worktree);
    Ok(Surveyed {
        last_activity: last_activity.and_then(|time| time.try_into().ok()),
        active: is_in_use(project, &worktree)?,
        tasks: tasks
            .map(|record| TaskLine { id: record.task.id, title: record.task.title, status: record.status })
            .collect(),
        problem: work.as_ref().err().map(|error| error.message.clone()),
        work: work.ok(),
        worktree,
    })
}

fn work(project: &Project, worktree: &Worktree) -> Result<WorkSummary> {
    require_folder(project, worktree)?;
    let git = Git::at(&worktree.path);
    let content = project.fingerprint(&worktree.path)?;
    let tip = base::target_tip(project, worktree)?;
    let counts = git.text(&["rev-list", "--left-right", "--count", &format!("HEAD...{tip}")])?;
    let (ahead, behind) = counts.split_once('\t').unwrap_or_default();
    let uncommitted = project.changed_paths(&git.head_tree()?, &content)?;
    let changed = project.changed_paths(&git.tree_of(Some(&worktree.base))?, &content)?;
    Ok(WorkSummary {
        uncommitted: uncommitted.len(),
        ahead: ahead.parse().unwrap_or(0),
        behind: behind.parse().unwrap_or(0),
        changed_paths: changed.iter().map(|path| path.display().to_string()).collect(),
    })
}

pub(crate) fn overlaps(surveyed: &[Surveyed]) -> Vec<Overlap> {
    let mut changers = BTreeMap::<&String, Vec<WorktreeName>>::new();
    for Surveyed { worktree, work, .. } in surveyed {
        for path in work.iter().flat_map(|work| &work.changed_paths) {
            changers.entry(path).or_default().push(worktree.name.clone());
        }
    }
    let shared = changers.into_iter().filter(|(_, worktrees)| worktrees.len() > 1);
    shared.map(|(path, worktrees)| Overlap { path: path.clone(), worktrees }).collect()
}
