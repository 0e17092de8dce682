//! Records where a session began, so that the gate can tell its changes from everyone else's.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::harness::Harness;
use crate::ignored::local_settings::SettingsSeen;
use crate::model::{Baseline, Fingerprint, GateMemory, Session, SessionId};
use crate::project::{self, Project};
use crate::{store, text, upkeep};

/// Whether a session's start is recorded. It costs two `stat`s.
pub(crate) fn has_begun(project: &Project, id: &SessionId) -> bool {
    let marker = start_marker(project, id).metadata();
    let store = project.state_dir().join(store::FILE).metadata();
    // A marker older than the store speaks of one that was replaced.
    matches!((marker, store), (Ok(marker), Ok(store)) if marker.created().ok() >= store.created().ok())
}

/// Records a session's start. If that is done already, the first record stays.
pub(crate) fn begin(project: &Project, harness: &Harness, id: &SessionId) -> Result<()> {
    let checkout = &project.repo.checkout;
    let gated = gated_marker(&project.repo, id).ok().filter(|_| project.config.gates());
    let lost_baseline = gated.as_ref().is_some_and(|marker| marker.exists());
    let baseline =
        if project.config.watches_stops() { Some(baseline(checkout, project.fingerprint(checkout)?)?) } else { None };
    project.store()?.insert_session(&Session {
        id: id.clone(),
        harness: harness.id.to_owned(),
        checkout: checkout.clone(),
        started_at: store::now(),
        start_head: Git::at(checkout).commit("HEAD")?,
        baseline,
        gate: GateMemory { lost_baseline, ..GateMemory::default() },
    })?;
    if let Some(marker) = &gated {
        fs::write_cache(marker, b"");
    }
    fs::write(&start_marker(project, id), b"", Mode::Private)?;
    SettingsSeen::note(&project.state_dir(), &project.repo.checkout);
    upkeep::prune_if_due(project)
}

/// Written when a session's start is recorded.
pub(super) fn start_marker(project: &Project, id: &SessionId) -> PathBuf {
    // The gate may be switched on in mid-session; the baseline is then still to be taken.
    let suffix = if project.config.watches_stops() { "-baseline" } else { "" };
    project.state_dir().join("sessions").join(text::short_hash(id.as_str(), 32) + suffix)
}

/// A file that says that the gate watches a session. It lies outside the checkout, so it outlives the config and the state.
pub(crate) fn gated_marker(repo: &Repo, id: &SessionId) -> Result<PathBuf> {
    Ok(project::backup_dir(repo)?.join("gated").join(text::short_hash(id.as_str(), 32)))
}

pub(crate) fn baseline(checkout: &Path, content: Fingerprint) -> Result<Baseline> {
    let git = Git::at(checkout);
    Ok(Baseline { content, head: git.commit("HEAD")?, reflog: git.reflog_mark()?, own_commits: Vec::new() })
}
