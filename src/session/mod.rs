//! Which conversation a hook or a command belongs to, and where it began.

mod presence;
mod visits;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

pub(crate) use self::presence::{GONE_AFTER, Presence, Sign, is_active, last_activity, note_activity, note_end};
pub(crate) use self::visits::note_visits;
use crate::env;
use crate::error::{Code, Error, Result, bail};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::harness::Harness;
use crate::model::{Baseline, Fingerprint, GateMemory, Session, SessionId};
use crate::project::{self, Project};
use crate::store;
use crate::{text, upkeep};

/// Two sessions that started this close together may both be at work.
const AMBIGUOUS_WITHIN_SECONDS: i64 = 15 * 60;

/// Whether a session's start is recorded. It costs two `stat`s.
pub(crate) fn has_begun(project: &Project, id: &SessionId) -> bool {
    let marker = start_marker(project, id).metadata();
    let store = project.state_dir().join(store::FILE).metadata();
    // A marker older than the store speaks of one that was replaced.
    matches!((marker, store), (Ok(marker), Ok(store)) if marker.created().ok() >= store.created().ok())
}

/// Records a session's start. If that is done already, the first record stays.
pub(crate) fn begin(project: &Project, harness: &Harness, id: &SessionId) -> Result<()> {
    let (store, checkout) = (project.store()?, &project.repo.checkout);
    let gated = gated_marker(&project.repo, id).ok().filter(|_| project.config.gates());
    let lost_baseline = gated.as_ref().is_some_and(|marker| marker.exists());
    store.insert_session(&Session {
        id: id.clone(),
        harness: harness.id.to_owned(),
        checkout: checkout.clone(),
        started_at: store::now(),
        start_head: Git::at(checkout).commit("HEAD")?,
        baseline: project
            .config
            .watches_stops()
            .then(|| baseline(checkout, project.fingerprint(checkout)?))
            .transpose()?,
        gate: GateMemory { lost_baseline, ..GateMemory::default() },
    })?;
    gated.inspect(|marker| fs::write_cache(marker, b""));
    fs::write(&start_marker(project, id), b"", Mode::Private)?;
    upkeep::prune_if_due(project)
}

/// Written when a session's start is recorded.
fn start_marker(project: &Project, id: &SessionId) -> PathBuf {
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

/// The shell line that tells a command its session.
pub(crate) fn export_line(id: &SessionId) -> String {
    format!("export AGENT_OPS_SESSION_ID={}", text::quote(id.as_str()))
}

/// The name of the run's worker that this hook or command belongs to.
pub(crate) fn worker() -> Option<SessionId> {
    env::var(crate::agent::WORKER_VARIABLE).map(Into::into)
}

pub(crate) fn workers_refusal() -> Error {
    Code::RunWorkerRefused.error(
        "You are a run's worker. Its supervisor keeps the tasks, commits, reviews and lands, and starts no run from here. \
         Edit the files in your worktree, then end your turn.",
    )
}

/// Who runs a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    Session(SessionId),
    /// At a terminal, or where no session has ever started.
    Person,
}

/// The hook refuses these commands too, but only with the guard on.
pub(crate) fn require_person() -> Result<()> {
    // A person may name a session in this variable too, but not from inside a harness.
    let exported = (!crate::agent::hosts().is_empty()).then_some(env::SESSION_VARIABLE);
    if let Some(name) = Harness::all_session_variables().chain(exported).find(|name| env::var(name).is_some()) {
        bail!(
            PersonRequired,
            "Only a person may do this, and {name} says that an agent is calling. The user can run it in their own terminal."
        );
    }
    Ok(())
}

impl Caller {
    pub(crate) fn identify(project: &Project, flag: Option<&str>) -> Result<Self> {
        let from_harness = || Harness::all_session_variables().find_map(env::var);
        if let Some(id) = flag.map(str::to_owned).or_else(|| env::var(env::SESSION_VARIABLE)).or_else(from_harness) {
            return Ok(Self::Session(id.into()));
        }
        if std::io::stdin().is_terminal() {
            return Ok(Self::Person);
        }
        let mut latest = project.store()?.latest_sessions(&project.repo.checkout)?;
        if latest.is_empty() {
            latest = project.store()?.latest_sessions(project.repo.root())?;
        }
        match &latest[..] {
            [last, other] if last.started_at - other.started_at < AMBIGUOUS_WITHIN_SECONDS => {
                bail!(
                    SessionAmbiguous,
                    "Sessions {} and {} both started here lately. Name yours with `--session ID`.",
                    last.id,
                    other.id
                )
            }
            [last, ..] => Ok(Self::Session(last.id.clone())),
            [] => Ok(Self::Person),
        }
    }

    pub(crate) fn session(&self) -> Option<&SessionId> {
        if let Self::Session(id) = self { Some(id) } else { None }
    }
}
