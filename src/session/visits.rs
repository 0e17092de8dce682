//! The other checkouts that a session works in, such as a worktree that was made by hand. The gate watches those too.

use std::collections::BTreeSet;
use std::path::Path;

use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::{Git, Repo, worktree_record};
use crate::model::{Baseline, ReflogMark, Session, SessionId, Watched};
use crate::project::Project;
use crate::text;

/// One line can name thousands.
const MAX_PLACES: usize = 64;

/// Takes a baseline of each checkout of this repository that a call is the first to touch.
pub(crate) fn note_visits<'p>(
    project: &Project,
    id: &SessionId,
    places: impl FnOnce() -> BTreeSet<&'p Path>,
) -> Result<()> {
    if !project.repo.common_dir.join("worktrees").exists() {
        return Ok(());
    }
    for repo in places().into_iter().take(MAX_PLACES).filter_map(Repo::discover) {
        let is_other = repo.common_dir == project.repo.common_dir && repo.checkout != project.repo.checkout;
        let is_managed = repo.git_dir.join(worktree_record::FILE).exists();
        if is_other && !is_managed && !repo.is_bare() {
            note_visit(project, id, &repo)?;
        }
    }
    Ok(())
}

fn note_visit(project: &Project, id: &SessionId, repo: &Repo) -> Result<()> {
    let name = text::short_hash([id.as_str().as_bytes(), repo.checkout.as_os_str().as_encoded_bytes()].concat(), 32);
    let marker = project.state_dir().join("sessions").join(format!("{name}-visit"));
    if marker.exists() {
        return Ok(());
    }
    let store = project.store()?;
    let is_known = store.visits(id)?.iter().any(|visit| visit.checkout == repo.checkout);
    if let Some(session) = store.session(id)?.filter(|session| !is_known && session.checkout != repo.checkout) {
        let baseline = baseline_for(project, &session, repo)?;
        store.set_baseline(id, &Watched { checkout: repo.checkout.clone(), baseline })?;
    }
    fs::write(&marker, b"", Mode::Private)
}

/// The line that made a worktree may have worked in it too, before any hook could see it. So one that is younger than
/// the session is measured from its first commit.
fn baseline_for(project: &Project, session: &Session, repo: &Repo) -> Result<Baseline> {
    let git = Git::at(&repo.checkout);
    let first_move = git.head_moves_since(&ReflogMark::default())?.into_iter().next();
    match first_move.filter(|_| repo.is_linked() && is_younger(repo, project, session)) {
        Some(first) => Ok(Baseline {
            content: git.tree_of(Some(&first.commit))?,
            head: Some(first.commit),
            reflog: ReflogMark::default(),
            own_commits: Vec::new(),
        }),
        None => super::start::baseline(&repo.checkout, project.fingerprint(&repo.checkout)?),
    }
}

fn is_younger(repo: &Repo, project: &Project, session: &Session) -> bool {
    // Git writes this file once, when it makes the worktree.
    let made = repo.git_dir.join("commondir").metadata().and_then(|file| file.modified());
    let began = super::start::start_marker(project, &session.id).metadata().and_then(|file| file.modified());
    matches!((made, began), (Ok(made), Ok(began)) if made > began)
}
