//! Decides whether a checkout's change since the baseline is this session's to answer for.

use crate::error::Result;
use crate::git::{Fingerprint, Git, Repo};
use crate::project::Project;
use crate::session;
use crate::store::{Baseline, Session};

/// The content of the session's checkout, if it changed and nothing else explains that.
pub(super) fn own_change(project: &Project, session: &Session) -> Result<Option<Fingerprint>> {
    let (Some(baseline), Some(repo)) = (&session.baseline, Repo::at(&session.checkout)) else { return Ok(None) };
    let content = project.fingerprint(&session.checkout)?;
    if content == baseline.content {
        return Ok(None);
    }
    // A baseline whose objects were pruned explains nothing.
    if only_head_moved(project, &repo, baseline, &content).unwrap_or(false) {
        accept(project, session, content)?;
        return Ok(None);
    }
    Ok(Some(content))
}

/// Makes `content` the new baseline.
pub(super) fn accept(project: &Project, session: &Session, content: Fingerprint) -> Result<()> {
    project.store()?.set_baseline(&session.id, &session::baseline(&session.checkout, content)?)
}

/// A pull, a branch switch or a landing brings commits that were made elsewhere, and leaves uncommitted work as it was.
fn only_head_moved(project: &Project, repo: &Repo, baseline: &Baseline, content: &Fingerprint) -> Result<bool> {
    let imports = |reason: &String| {
        reason.starts_with("pull")
            || reason.starts_with("checkout: ")
            || (reason.starts_with("merge ") && reason.ends_with("Fast-forward"))
    };
    let moves = repo.head_moves_since(baseline.reflog_length);
    if moves.is_empty() || !moves.iter().all(imports) {
        return Ok(false);
    }
    let git = Git::at(&repo.checkout);
    let before = project.changed_paths(&git.tree_of(baseline.head.as_deref())?, &baseline.content)?;
    let after = project.changed_paths(&git.tree_of(git.commit("HEAD")?.as_deref())?, content)?;
    let changed = project.changed_paths(&baseline.content, content)?;
    Ok(before == after && changed.iter().all(|path| !after.contains(path)))
}
