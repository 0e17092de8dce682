//! Decides whether a checkout's change since the baseline is this session's to answer for.

use super::gaps::Work;
use crate::error::Result;
use crate::git::{Fingerprint, Git, Repo};
use crate::project::Project;
use crate::session;
use crate::store::{Baseline, Session, TaskStatus, Worktree};

const MAX_OWN_COMMITS: usize = 20;

/// Each checkout in which the session has changed something.
pub(super) fn changed_work<'a>(
    project: &'a Project,
    session: &'a Session,
    worktrees: &'a [Worktree],
    remarks: &mut Vec<String>,
) -> Result<Vec<Work<'a>>> {
    let store = project.store()?;
    let mut works = Vec::new();
    let present: Vec<_> = worktrees.iter().filter(|worktree| worktree.path.exists()).collect();
    // In worktree mode, a session that started in one of ours can change it only as its owner.
    let watches_start = session.baseline.is_some()
        && Repo::at(&session.checkout).is_some()
        && Worktree::at(&session.checkout)
            .is_none_or(|own| !project.config.isolates() && own.session_id.as_ref() != Some(&session.id));
    let checkouts: Vec<_> =
        present.iter().map(|worktree| &*worktree.path).chain(watches_start.then_some(&*session.checkout)).collect();
    let mut contents = project.fingerprints(&checkouts)?.into_iter();
    for (worktree, content) in present.into_iter().zip(&mut contents) {
        if content != Git::at(&worktree.path).tree_of(Some(&worktree.base))? {
            let tasks = store.live_worktree_tasks(&worktree.name)?;
            works.push(Work { project, checkout: &worktree.path, content, tasks });
        }
    }
    for Worktree { name, .. } in worktrees.iter().filter(|worktree| !worktree.path.exists()) {
        if let Some(open) = store.worktree_tasks(name)?.iter().find(|record| record.status == TaskStatus::Active) {
            remarks.push(format!(
                "The worktree `{name}` was removed before {0} was proven, so whatever was merged from it is unverified. \
                 `agent-ops worktree add {name}` restores it; `agent-ops task archive --task {0}` sets the task aside.",
                open.task.id
            ));
        }
    }
    if let Some(content) = contents.next().map(|content| own_change(project, session, content)).transpose()?.flatten() {
        let mut tasks = store.session_tasks(&session.id)?;
        tasks.retain(|record| record.checkout == session.checkout && record.status != TaskStatus::Archived);
        if project.config.isolates() && Some(&session.checkout) == project.repo.main.as_ref() {
            accept(project, session, content)?;
            remarks.push(
                "The main checkout changed during this turn, and no landing explains it. That change is unverified."
                    .into(),
            );
        } else if tasks.is_empty() && store.was_completed(&content)? {
            // Another session in this checkout has proven exactly this.
            accept(project, session, content)?;
        } else {
            works.push(Work { project, checkout: &session.checkout, content, tasks });
        }
    }

    Ok(works)
}

/// `content`, which the session's checkout has now, if it changed and nothing else explains that.
fn own_change(project: &Project, session: &Session, content: Fingerprint) -> Result<Option<Fingerprint>> {
    let (Some(baseline), Some(repo)) = (&session.baseline, Repo::at(&session.checkout)) else { return Ok(None) };
    let mut baseline = baseline.clone();
    let moves = repo.head_moves_since(baseline.reflog_length);
    let made =
        moves.iter().filter(|(commit, reason)| reason.starts_with("commit") && !baseline.own_commits.contains(commit));
    let made: Vec<_> = made.map(|(commit, _)| commit.clone()).collect();
    if !made.is_empty() {
        baseline.own_commits.extend(made);
        baseline.own_commits.drain(..baseline.own_commits.len().saturating_sub(MAX_OWN_COMMITS));
        project.store()?.set_baseline(&session.id, &baseline)?;
    }
    if content == baseline.content {
        return Ok(None);
    }
    // A baseline whose objects were pruned explains nothing.
    if !moves.is_empty()
        && moves.iter().all(|(_, reason)| imports(reason))
        && only_head_moved(project, &repo, &baseline, &content).unwrap_or(false)
    {
        accept(project, session, content)?;
        return Ok(None);
    }
    Ok(Some(content))
}

/// Makes `content` the new baseline.
pub(super) fn accept(project: &Project, session: &Session, content: Fingerprint) -> Result<()> {
    let own_commits = session.baseline.as_ref().map(|old| old.own_commits.clone()).unwrap_or_default();
    project
        .store()?
        .set_baseline(&session.id, &Baseline { own_commits, ..session::baseline(&session.checkout, content)? })
}

fn imports(reason: &str) -> bool {
    reason.starts_with("pull")
        || reason.starts_with("checkout: ")
        || (reason.starts_with("merge ") && reason.ends_with("Fast-forward"))
}

/// A pull, a branch switch or a landing brings commits that were made elsewhere, and leaves uncommitted work as it was.
fn only_head_moved(project: &Project, repo: &Repo, baseline: &Baseline, content: &Fingerprint) -> Result<bool> {
    let git = Git::at(&repo.checkout);
    for commit in &baseline.own_commits {
        if git.is_ancestor(commit, "HEAD")?
            && !baseline.head.as_ref().map_or(Ok(false), |head| git.is_ancestor(commit, head))?
        {
            return Ok(false);
        }
    }
    let before = project.changed_paths(&git.tree_of(baseline.head.as_deref())?, &baseline.content)?;
    let after = project.changed_paths(&git.tree_of(git.commit("HEAD")?.as_deref())?, content)?;
    let changed = project.changed_paths(&baseline.content, content)?;
    Ok(before == after && changed.iter().all(|path| !after.contains(path)))
}
