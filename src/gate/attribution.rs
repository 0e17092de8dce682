//! Decides whether a checkout's change since the baseline is this session's to answer for.

use crate::error::Result;
use crate::git::{Fingerprint, Git, Repo};
use crate::project::Project;
use crate::session;
use crate::store::{Baseline, Session};

const MAX_OWN_COMMITS: usize = 20;

/// `content`, which the session's checkout has now, if it changed and nothing else explains that.
pub(super) fn own_change(project: &Project, session: &Session, content: Fingerprint) -> Result<Option<Fingerprint>> {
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
