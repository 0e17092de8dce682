//! Who runs a command: a session, a run's worker, or a person.

use std::cmp::Reverse;
use std::io::IsTerminal;

use super::presence::last_activity;
use crate::env;
use crate::error::{Code, Error, Result, bail};
use crate::harness::Harness;
use crate::model::SessionId;
use crate::project::Project;
use crate::text;

/// Two sessions that started this close together may both be at work.
const AMBIGUOUS_WITHIN_SECONDS: i64 = 15 * 60;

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

/// The session that the environment names.
///
/// A harness that is started from another's shell inherits that one's variables. Then the caller is the one whose hook
/// ran last, which was for this very command.
fn named_by_variables(project: Option<&Project>) -> Option<SessionId> {
    let variables = [env::SESSION_VARIABLE].into_iter().chain(Harness::all_session_variables());
    let mut named: Vec<SessionId> = variables.filter_map(env::var).map(Into::into).collect();
    named.dedup();
    if let (Some(project), [first, _, ..]) = (project, &named[..])
        && let Some(outer) = harness_of(project, first)
    {
        let first = first.clone();
        named.retain(|id| *id == first || harness_of(project, id).is_some_and(|harness| harness != outer));
        named.sort_by_cached_key(|id| Reverse(last_activity(project, id)));
    }
    named.into_iter().next()
}

/// The harness that a session runs in, if its start is recorded.
pub(crate) fn harness_of(project: &Project, id: &SessionId) -> Option<&'static Harness> {
    let store = project.has_store().then(|| project.store().ok())??;
    Harness::find(&store.session(id).ok()??.harness)
}

/// Two sessions, either of which could be the caller.
pub(crate) struct Ambiguous(SessionId, SessionId);

impl From<Ambiguous> for Error {
    fn from(Ambiguous(one, other): Ambiguous) -> Self {
        Code::SessionAmbiguous
            .error(format!("Sessions {one} and {other} both started here lately. Name yours with `--session ID`."))
    }
}

pub(crate) type Identity = std::result::Result<Caller, Ambiguous>;

impl Caller {
    /// `flag` is the value of `--session`.
    pub(crate) fn identify(project: &Project, flag: Option<&str>) -> Result<Self> {
        Ok(Self::guess(project, flag)??)
    }

    /// For a command that can do without knowing.
    pub(crate) fn guess(project: &Project, flag: Option<&str>) -> Result<Identity> {
        if let Some(id) = flag.map(Into::into).or_else(|| named_by_variables(Some(project))) {
            return Ok(Ok(Self::Session(id)));
        }
        if std::io::stdin().is_terminal() {
            return Ok(Ok(Self::Person));
        }
        let mut latest = project.store()?.latest_sessions(&project.repo.checkout)?;
        if latest.is_empty() {
            latest = project.store()?.latest_sessions(project.repo.root())?;
        }
        Ok(match &latest[..] {
            [last, other] if last.started_at - other.started_at < AMBIGUOUS_WITHIN_SECONDS => {
                Err(Ambiguous(last.id.clone(), other.id.clone()))
            }
            [last, ..] => Ok(Self::Session(last.id.clone())),
            [] => Ok(Self::Person),
        })
    }

    /// For a command that gives a person more rights. Nothing is guessed, and the environment beats the flag.
    pub(crate) fn declared(project: Option<&Project>, flag: Option<&str>) -> Result<Self> {
        if let Some(id) = worker().or_else(|| named_by_variables(project)).or(flag.map(Into::into)) {
            return Ok(Self::Session(id));
        }
        if let Some(harness) = crate::agent::hosts().first() {
            bail!(
                SessionRequired,
                "This runs inside {}, which has not named its session. Pass `--session ID`.",
                harness.name
            );
        }
        Ok(Self::Person)
    }

    pub(crate) fn session(&self) -> Option<&SessionId> {
        if let Self::Session(id) = self { Some(id) } else { None }
    }
}
