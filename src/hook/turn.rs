//! The events that begin and end a session's turns.

use super::decode::Event;
use super::reply::Reply;
use crate::config::Scope;
use crate::error::Result;
use crate::gate::{self, Decision};
use crate::harness::Harness;
use crate::installation::Installation;
use crate::project::Project;
use crate::{briefing, env, fs, session};

pub(super) fn prompt(project: &Project, harness: &Harness, event: &Event, prompt: &str) -> Result<Reply> {
    session::begin(project, harness, &event.session)?;
    gate::turn_begins(project, &event.session, prompt).map(|()| Reply::Silent)
}

pub(super) fn stop(project: &Project, harness: &Harness, event: &Event) -> Result<Reply> {
    // A session may own a worktree although none of its other hooks has run.
    if project.config.isolates() && !project.store()?.session_worktrees(&event.session)?.is_empty() {
        session::begin(project, harness, &event.session)?;
    }
    let decision = if project.config.gates() { gate::check(project, harness, &event.session)? } else { Decision::Pass };
    let told = match decision {
        Decision::Block(reason) => return Ok(Reply::Block(reason)),
        Decision::Tell(message) => Some(message),
        Decision::Pass => None,
    };
    let verifies = project.config.features.stop_verification.enabled;
    let report = if verifies {
        gate::verify_at_stop(project, &event.session).unwrap_or_else(|error| Some(error.to_string()))
    } else {
        None
    };
    Ok(told.into_iter().chain(report).reduce(|first, second| first + "\n" + &second).map_or(Reply::Silent, Reply::Tell))
}

pub(super) fn start(installation: &Installation, project: &Project, harness: &Harness, event: &Event) -> Result<Reply> {
    let config = &project.config;
    if (installation.scope == Scope::Project && !config.only_watches()) || config.watches_stops() || config.isolates() {
        session::begin(project, harness, &event.session)?;
    }
    if let Some(file) = harness.env_file_variable.as_deref().and_then(env::path) {
        fs::append(&file, &format!("{}\n", session::export_line(&event.session)))?;
    }
    let summary = config.advises().then(|| briefing::summary(project));
    let bearings =
        (config.loops() && harness.goal_file.is_some()).then(|| briefing::bearings(project, harness, &event.session));
    let parts = [bearings, summary].into_iter().flatten().collect::<Result<Vec<_>>>()?;
    Ok(if parts.is_empty() { Reply::Silent } else { Reply::Context(parts.join("\n\n")) })
}
