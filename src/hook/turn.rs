//! The events that begin and end a session's turns.

use std::path::PathBuf;

use super::event::{HookEvent, Moment};
use super::reply::Reply;
use crate::config::{self, Config, Scope};
use crate::error::{Code, Error, Result};
use crate::gate::{self, Decision, Prompter, Stop};
use crate::git::Repo;
use crate::harness::Harness;
use crate::installation::Installation;
use crate::journal::{self, UnverifiedTurn};
use crate::model::{SessionId, TestNotes};
use crate::project::Project;
use crate::session::{self, Presence, Sign};
use crate::{advice, briefing, env, fs, install, worktree};

/// Records a session once. Any event may be the first that we hear of it.
pub(super) fn begin_session(project: &Project, harness: &Harness, event: &HookEvent) -> Result<()> {
    if session::has_begun(project, &event.session) {
        return Ok(());
    }
    // After a `git clean`, the worktrees would otherwise count as part of the session's baseline.
    worktree::reclaim(project)?;
    session::begin(project, harness, &event.session)
}

pub(super) fn prompt(project: &Project, harness: &Harness, event: &HookEvent, prompt: &str) -> Result<Reply> {
    begin_session(project, harness, event)?;
    let prompter = if harness.is_notice(prompt) { Prompter::Harness } else { Prompter::Person };
    gate::turn_begins(project, &event.session, prompt, prompter).map(|()| Reply::Silent)
}

/// The answer to a stop that no gate judges, if one did watch this session: its config has gone, or turns it off.
pub(super) fn stop_without_gate(event: &HookEvent) -> Option<Reply> {
    let (repo, marker) = watched_repo(event)?;
    let file = repo.root().join(env::FOLDER).join(config::FILE);
    let cause = if file.exists() {
        // That may well be meant, so it is said once.
        let _ = fs::remove(&marker);
        format!("{} no longer turns the gate on", file.display())
    } else {
        format!("{} is gone, as after a switch to a branch without it", file.display())
    };
    note_unjudged(repo, &event.session, &cause);
    Some(Reply::Tell(format!(
        "{}: {cause}. The gate could not judge this turn, so any work is unverified.",
        Code::GateReleased
    )))
}

/// For a stop at which the gate itself failed, as on a config that cannot be read.
pub(super) fn stop_failed(event: &HookEvent, fault: &Error) {
    if let Some((repo, _)) = watched_repo(event) {
        note_unjudged(repo, &event.session, &format!("The gate could not run: {}", fault.message));
    }
}

/// The repository in which a gate has watched this session, and the marker that says so.
fn watched_repo(event: &HookEvent) -> Option<(Repo, PathBuf)> {
    let repo = Repo::discover(&event.session_dir).or_else(|| Repo::discover(&event.cwd))?;
    let marker = session::gated_marker(&repo, &event.session).ok().filter(|marker| marker.exists())?;
    Some((repo, marker))
}

/// For `status`, `report` and `notify`. It needs only the user's config, and the reply tells the user even if it fails.
fn note_unjudged(repo: Repo, session: &SessionId, cause: &str) {
    let Ok(config) = Config::load(None) else { return };
    let project = Project::new(repo, config);
    let _ = journal::ended_unverified(&project, &UnverifiedTurn::unjudged(session, cause));
    Presence::of(&project, session).note(Sign::Stopped);
}

pub(super) fn stop(project: &Project, harness: &Harness, event: &HookEvent, leaves_commands: bool) -> Result<Reply> {
    // A session may own a worktree although none of its other hooks has run.
    if project.config.isolates() && !project.store()?.session_worktrees(&event.session)?.is_empty() {
        begin_session(project, harness, event)?;
    }
    let decision = if project.config.gates() {
        let stop = Stop { leaves_commands, offers_done: install::has_authorised_done(&project.repo) };
        gate::check(project, harness, &event.session, stop)?
    } else {
        Decision::Pass
    };
    let mut messages = match decision {
        Decision::Block(reason) => return Ok(Reply::Block(reason)),
        Decision::Tell(message) => vec![message],
        Decision::Pass => Vec::new(),
    };
    if project.config.features.stop_verification.enabled {
        messages.extend(gate::verify_at_stop(project, &event.session).unwrap_or_else(|error| Some(error.to_string())));
    }
    Ok(if messages.is_empty() { Reply::Silent } else { Reply::Tell(messages.join("\n")) })
}

/// Tells a session that a person rejected its work: as its turn begins, or else before that ends.
pub(super) fn add_rejections(reply: Reply, project: &Project, harness: &Harness, event: &HookEvent) -> Reply {
    let tell = match (&event.moment, &reply) {
        (Moment::Prompt(_), Reply::Silent) if !harness.drops_context_at_prompts => Reply::Context,
        (Moment::Stop { is_broken_off: false, .. }, Reply::Silent | Reply::Tell(_)) => Reply::Block,
        _ => return reply,
    };
    if !project.config.hands_work_over() || !project.has_store() {
        return reply;
    }
    // A store that cannot be used is the gate's to report, and the rejection waits in it.
    worktree::take_rejections(project, &event.session).ok().flatten().map_or(reply, tell)
}

/// At a stop, adds what the person has not yet heard about the tests of work that was completed or landed.
pub(super) fn add_test_notes(reply: Reply, project: &Project, event: &HookEvent) -> Reply {
    if !matches!(event.moment, Moment::Stop { .. }) || !reply.has_room_to_tell() || !project.has_store() {
        return reply;
    }
    // A store that cannot be used is the gate's to report, and the notes wait in it.
    let untold = project.store().and_then(|store| store.take_untold_notes(&event.session)).unwrap_or_default();
    let notes = advice::tests_of_proven_work(&TestNotes::merged(&untold));
    let is_said = matches!(&reply, Reply::Tell(message) if message.contains(&notes));
    if notes.is_empty() || is_said { reply } else { reply.telling(format!("agent-ops: {notes}")) }
}

pub(super) fn start(
    installation: &Installation,
    project: &Project,
    harness: &Harness,
    event: &HookEvent,
) -> Result<Reply> {
    let config = &project.config;
    if (installation.scope == Scope::Project && !config.only_watches()) || config.watches_stops() || config.isolates() {
        begin_session(project, harness, event)?;
    }
    if let Some(file) = harness.env_file_variable.as_deref().and_then(env::path) {
        fs::append(&file, &format!("{}\n", session::export_line(&event.session)))?;
    }
    let mut parts = Vec::from_iter(unlinked_rule_text(installation, harness));
    if config.loops() && harness.goal_file.is_some() {
        parts.push(briefing::bearings(project, harness, &event.session)?);
    }
    if config.advises() {
        parts.push(briefing::summary(project)?);
    }
    Ok(if parts.is_empty() { Reply::Silent } else { Reply::Context(parts.join("\n\n")) })
}

/// Where a harness has no instruction file of the user's, this is the only way to lead its agent to the rule text.
fn unlinked_rule_text(installation: &Installation, harness: &Harness) -> Option<String> {
    let file = installation.dir.join(&harness.instructions.text);
    let is_unlinked = installation.scope == Scope::User && harness.instructions.user.is_empty() && file.exists();
    is_unlinked
        .then(|| format!("Before you change anything here, read and follow your agent-ops rules: `{}`", file.display()))
}
