//! Decides which changes are this session's to answer for.

use super::commits::{self, LeftCommit};
use super::gaps::Work;
use crate::error::Result;
use crate::git::{Git, Repo, worktree_record};
use crate::model::{Baseline, Fingerprint, ReflogMark, Session, TaskStatus, Watched, Worktree};
use crate::project::Project;
use crate::session;
use crate::text;

/// All that a session has done since its baselines.
#[derive(Default)]
pub(super) struct Doings<'a> {
    /// Each checkout in which it has changed something.
    pub works: Vec<Work<'a>>,
    pub left_commits: Vec<LeftCommit>,
    /// What the user should know, although nobody is sent back for it.
    pub remarks: Vec<String>,
}

pub(super) fn doings<'a>(project: &'a Project, session: &Session, worktrees: &[Worktree]) -> Result<Doings<'a>> {
    let (present, absent): (Vec<_>, Vec<_>) = worktrees.iter().partition(|worktree| Repo::at(&worktree.path).is_some());
    let watched = watched_checkouts(project, session)?;
    let checkouts = present.iter().map(|worktree| &*worktree.path).chain(watched.iter().map(|each| &*each.checkout));
    let mut contents = project.fingerprints(&checkouts.collect::<Vec<_>>())?.into_iter();

    let mut doings = Doings::default();
    for (worktree, content) in present.into_iter().zip(&mut contents) {
        doings.add_worktree(project, worktree, content)?;
    }
    for worktree in absent {
        doings.remarks.extend(absence(project, worktree)?);
    }
    for (watched, content) in watched.into_iter().zip(contents) {
        doings.add_watched(project, session, watched, content)?;
    }
    Ok(doings)
}

/// The checkouts that are measured against a baseline: where the session started, and others that are not ours.
pub(super) fn watched_checkouts(project: &Project, session: &Session) -> Result<Vec<Watched>> {
    // In worktree mode, a session that started in one of ours can change it only as its owner.
    let is_ours = worktree_record::at(&session.checkout)
        .is_some_and(|own| project.config.isolates() || own.session_id.as_ref() == Some(&session.id));
    let start = session.baseline.clone().filter(|_| !is_ours);
    let start = start.map(|baseline| Watched { checkout: session.checkout.clone(), baseline });
    let mut all: Vec<_> = start.into_iter().chain(project.store()?.visits(&session.id)?).collect();
    all.retain(|watched| Repo::at(&watched.checkout).is_some());
    Ok(all)
}

impl<'a> Doings<'a> {
    fn add_worktree(&mut self, project: &'a Project, worktree: &Worktree, content: Fingerprint) -> Result<()> {
        let git = Git::at(&worktree.path);
        let tasks = project.store()?.live_worktree_tasks(&worktree.name)?;
        let made = commits::made_in(&git.head_moves_since(&ReflogMark::default())?, false);
        let base = Some(worktree.base.clone());
        for commit in commits::left_behind(&worktree.path, &made)? {
            let content = git.tree_of(Some(&commit.id))?;
            let work =
                Work { project, checkout: worktree.path.clone(), base: base.clone(), content, tasks: tasks.clone() };
            if !project.store()?.was_completed(&work.content)? && work.find_gap()?.is_some() {
                self.left_commits.push(commit);
            }
        }
        if content != git.tree_of(base.as_ref())? {
            self.works.push(Work { project, checkout: worktree.path.clone(), base, content, tasks });
        }
        Ok(())
    }

    fn add_watched(
        &mut self,
        project: &'a Project,
        session: &Session,
        mut watched: Watched,
        content: Fingerprint,
    ) -> Result<()> {
        let store = project.store()?;
        let moves = Git::at(&watched.checkout).head_moves_since(&watched.baseline.reflog)?;
        if commits::note_own(&mut watched.baseline, &moves) {
            store.set_baseline(&session.id, &watched)?;
        }
        let is_closed = project.config.isolates() && Some(&watched.checkout) == project.repo.main.as_ref();
        if !is_closed {
            for commit in commits::left_behind(&watched.checkout, &watched.baseline.own_commits)? {
                if !commits::was_proven(project, session, &watched, &content, &commit)? {
                    self.left_commits.push(commit);
                }
            }
        }
        if content == watched.baseline.content {
            return Ok(());
        }
        // A baseline whose objects are gone explains nothing.
        if commits::only_import(&moves) && only_head_moved(project, &watched, &content).unwrap_or(false) {
            return accept(project, session, watched, content);
        }
        if is_closed {
            self.remarks.push(
                "The main checkout changed during this turn, and no landing explains it. That change is unverified."
                    .into(),
            );
            return accept(project, session, watched, content);
        }
        let mut tasks = store.session_tasks(&session.id)?;
        tasks.retain(|record| record.checkout == watched.checkout && record.status.is_live());
        if tasks.is_empty() && store.was_completed(&content)? {
            // Another session in this checkout has proven exactly this.
            return accept(project, session, watched, content);
        }
        let base =
            if watched.checkout == session.checkout { session.start_head.clone() } else { watched.baseline.head };
        self.works.push(Work { project, checkout: watched.checkout, base, content, tasks });
        Ok(())
    }
}

/// What to tell the user about a worktree that cannot be looked into.
fn absence(project: &Project, Worktree { name, path, .. }: &Worktree) -> Result<Option<String>> {
    if path.exists() {
        return Ok(Some(format!(
            "Git no longer knows {} as a worktree, so its work could not be judged and is unverified. \
             `agent-ops worktree resume {name}` mends that.",
            text::quote_path(path)
        )));
    }
    let tasks = project.store()?.worktree_tasks(name)?;
    Ok(tasks.iter().find(|record| record.status == TaskStatus::Active).map(|open| {
        format!(
            "The worktree `{name}` was removed before {0} was proven, so whatever was merged from it is unverified. \
             `agent-ops worktree add {name}` restores it; `agent-ops task archive --task {0}` sets the task aside.",
            open.task.id
        )
    }))
}

/// Makes `content` the new baseline.
pub(super) fn accept(project: &Project, session: &Session, watched: Watched, content: Fingerprint) -> Result<()> {
    let own_commits = watched.baseline.own_commits;
    let baseline = Baseline { own_commits, ..session::baseline(&watched.checkout, content)? };
    project.store()?.set_baseline(&session.id, &Watched { checkout: watched.checkout, baseline })
}

/// A pull, a branch switch or a landing brings commits that were made elsewhere, and leaves uncommitted work as it was.
fn only_head_moved(project: &Project, Watched { checkout, baseline }: &Watched, content: &Fingerprint) -> Result<bool> {
    let git = Git::at(checkout);
    for commit in &baseline.own_commits {
        let was_there = baseline.head.as_ref().map_or(Ok(false), |head| git.is_ancestor(commit, head))?;
        if !was_there && git.is_ancestor(commit, "HEAD")? {
            return Ok(false);
        }
    }
    let before = project.changed_paths(&git.tree_of(baseline.head.as_ref())?, &baseline.content)?;
    let after = project.changed_paths(&git.head_tree()?, content)?;
    let changed = project.changed_paths(&baseline.content, content)?;
    Ok(before == after && changed.iter().all(|path| !after.contains(path)))
}
