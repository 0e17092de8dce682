//! Decides which changes are this session's to answer for.
//!
//! In one of its worktrees, that is all since the base. Any other checkout is shared with people, so it is measured
//! against a baseline, which moves on whenever a change turns out to be someone else's.

use super::commits;
use crate::error::Result;
use crate::facts::{self, Work};
use crate::git::{Git, Repo, worktree_record};
use crate::model::{Baseline, CommitId, Fingerprint, HeadMove, ReflogMark, Session, TaskStatus, Watched, Worktree};
use crate::project::Project;
use crate::proof::{self, LeftCommit, Purpose};
use crate::{session, text};

pub(super) const UNEXPLAINED: &str =
    "The main checkout changed during this turn, and no landing explains it. That change is unverified.";

/// All that a session has done since its baselines.
#[derive(Default)]
pub(super) struct Doings {
    pub changes: Vec<ChangedCheckout>,
    pub left_commits: Vec<LeftCommit>,
    /// What the user should know, although nobody is sent back for it.
    pub remarks: Vec<String>,
    /// The main checkout has changed, although it is closed to agents.
    pub has_main_changed: bool,
    /// The checkouts whose change is someone else's, each with the content that is to be its baseline.
    moved_on: Vec<(Watched, Fingerprint)>,
}

pub(super) struct ChangedCheckout {
    pub work: Work,
    /// The commit that the change is measured from where there is no task.
    pub base: Option<CommitId>,
}

/// For a stop: as [`doings`], and it moves each baseline past the changes that are someone else's.
pub(super) fn doings_at_stop(project: &Project, session: &Session) -> Result<Doings> {
    let mut doings = doings(project, session)?;
    for (watched, content) in std::mem::take(&mut doings.moved_on) {
        move_baseline(project, session, watched, content)?;
    }
    Ok(doings)
}

/// It moves no baseline, so anyone may ask.
pub(super) fn doings(project: &Project, session: &Session) -> Result<Doings> {
    let worktrees = project.store()?.session_worktrees(&session.id)?;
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
    let began_in_ours = worktree_record::at(&session.checkout)
        .is_some_and(|worktree| project.config.isolates() || worktree.session_id.as_ref() == Some(&session.id));
    let mut all = project.store()?.visits(&session.id)?;
    if let Some(baseline) = session.baseline.clone().filter(|_| !began_in_ours) {
        all.insert(0, Watched { checkout: session.checkout.clone(), baseline });
    }
    all.retain(|watched| Repo::at(&watched.checkout).is_some());
    Ok(all)
}

impl Doings {
    fn add_worktree(&mut self, project: &Project, worktree: &Worktree, content: Fingerprint) -> Result<()> {
        let git = Git::at(&worktree.path);
        let mut own_commits = Vec::new();
        commits::note_own(&mut own_commits, &git.head_moves_since(&ReflogMark::default())?);
        for commit in commits::left_behind(&worktree.path, &own_commits)? {
            let work = Work::in_worktree(project, worktree, git.tree_of(Some(&commit.id))?)?;
            if !project.store()?.was_completed(&work.content)? && !has_no_gap(project, &work)? {
                self.left_commits.push(commit);
            }
        }
        if content != git.tree_of(Some(&worktree.base))? {
            let work = Work::in_worktree(project, worktree, content)?;
            self.changes.push(ChangedCheckout { work, base: Some(worktree.base.clone()) });
        }
        Ok(())
    }

    fn add_watched(
        &mut self,
        project: &Project,
        session: &Session,
        mut watched: Watched,
        content: Fingerprint,
    ) -> Result<()> {
        let store = project.store()?;
        let moves = Git::at(&watched.checkout).head_moves_since(&watched.baseline.reflog)?;
        if commits::note_own(&mut watched.baseline.own_commits, &moves) {
            store.set_baseline(&session.id, &watched)?;
        }
        let is_closed_to_agents = project.config.isolates() && Some(&watched.checkout) == project.repo.main.as_ref();
        if !is_closed_to_agents {
            for commit in commits::left_behind(&watched.checkout, &watched.baseline.own_commits)? {
                if !commits::was_proven(project, session, &content, &commit)? {
                    self.left_commits.push(commit);
                }
            }
        }
        if content == watched.baseline.content {
            return Ok(());
        }
        // A baseline whose objects are gone explains nothing.
        if only_head_moved(project, &watched, &moves, &content).unwrap_or(false) {
            self.moved_on.push((watched, content));
            return Ok(());
        }
        if is_closed_to_agents {
            self.has_main_changed = true;
            self.remarks.push(UNEXPLAINED.into());
            self.moved_on.push((watched, content));
            return Ok(());
        }
        let mut tasks = store.session_tasks(&session.id)?;
        tasks.retain(|record| record.checkout == watched.checkout && record.status.is_live());
        if tasks.is_empty() && store.was_completed(&content)? {
            // Another session in this checkout has proven exactly this.
            self.moved_on.push((watched, content));
            return Ok(());
        }
        let base =
            if watched.checkout == session.checkout { session.start_head.clone() } else { watched.baseline.head };
        self.changes.push(ChangedCheckout { work: Work { checkout: watched.checkout, content, tasks }, base });
        Ok(())
    }
}

fn has_no_gap(project: &Project, work: &Work) -> Result<bool> {
    Ok(proof::assess(&facts::gather(project, work)?, Purpose::Stop).gap().is_none())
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
    let Some(open) = tasks.iter().find(|record| record.status == TaskStatus::Active) else { return Ok(None) };
    let task = &open.task.id;
    Ok(Some(format!(
        "The worktree `{name}` was removed before {task} was proven, so whatever was merged from it is unverified. \
         `agent-ops worktree add {name}` restores it; `agent-ops task archive --task {task}` sets the task aside."
    )))
}

/// Makes `content` the new baseline.
pub(super) fn move_baseline(
    project: &Project,
    session: &Session,
    watched: Watched,
    content: Fingerprint,
) -> Result<()> {
    let own_commits = watched.baseline.own_commits;
    let baseline = Baseline { own_commits, ..session::baseline(&watched.checkout, content)? };
    project.store()?.set_baseline(&session.id, &Watched { checkout: watched.checkout, baseline })
}

/// A pull, a branch switch or a landing brings commits that were made elsewhere, and leaves uncommitted work as it was.
fn only_head_moved(project: &Project, watched: &Watched, moves: &[HeadMove], content: &Fingerprint) -> Result<bool> {
    let Watched { checkout, baseline } = watched;
    let git = Git::at(checkout);
    if !commits::only_import(moves) {
        return Ok(false);
    }
    let old_head: Vec<_> = baseline.head.as_deref().into_iter().collect();
    let made_since = commits::outside(&git, &baseline.own_commits, &old_head)?;
    let is_on_own_commit = commits::outside(&git, &made_since, &["HEAD"])?.len() < made_since.len();
    if is_on_own_commit {
        return Ok(false);
    }
    let old_tree = git.tree_of(baseline.head.as_ref())?;
    let new_tree = git.head_tree()?;
    let mut uncommitted_before = project.changed_paths(&old_tree, &baseline.content)?;
    let uncommitted_now = project.changed_paths(&new_tree, content)?;
    if uncommitted_before != uncommitted_now {
        // A landing replaces the uncommitted files that its work began with.
        let brought = project.changed_paths(&old_tree, &new_tree)?;
        uncommitted_before.retain(|path| uncommitted_now.contains(path) || !brought.contains(path));
    }
    let changed = project.changed_paths(&baseline.content, content)?;
    Ok(uncommitted_before == uncommitted_now && changed.iter().all(|path| !uncommitted_now.contains(path)))
}
