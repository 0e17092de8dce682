//! Hands an event to the features that are switched on.

use super::decode::{Event, Moment, ToolCall};
use super::reply::Reply;
use super::tool_call::before_tool;
use super::{confine, locate, presence, turn};
use crate::error::{Code, Result};
use crate::harness::{CANARY_SESSION, EventKind, Harness};
use crate::installation::Installation;
use crate::outcome::Success;
use crate::policy::Policy;
use crate::project::Project;
use crate::text::secrets;
use crate::worktree::guard;
use crate::{briefing, session};

pub(super) fn decide(harness: &Harness, event: &Event) -> Result<Reply> {
    let installation = locate::installation(event)?;
    if matches!(event.moment, Moment::Stop { .. })
        && installation.as_ref().is_none_or(|found| !found.config.gates())
        && let Some(reply) = turn::stop_without_gate(event)
    {
        return Ok(reply);
    }
    let Some(installation) = installation else { return confine::without_project(event) };
    if event.session.as_str() == CANARY_SESSION {
        Policy::load(installation.project_dir(), &[])?;
        return Ok(Reply::Deny(format!("{}: The hook works.", Success::HookAlive.as_str())));
    }
    if session::worker().is_some() {
        return for_worker(installation, harness, event);
    }
    installation.note_call(harness);
    let (config, project) = (&installation.config, installation.project());
    if let (true, Moment::SessionStart | Moment::Stop { .. }) = (config.advises(), &event.moment) {
        let kind = if matches!(event.moment, Moment::Stop { .. }) { EventKind::Stop } else { EventKind::SessionStart };
        // The log is advisory too: failing to write it changes no answer.
        let _ = briefing::log_event(&installation, harness, &event.session, kind);
    }
    let Some(project) = &project else { return route(&installation, None, harness, event) };
    presence::arrive(project, installation.scope, harness, event);
    let reply = route(&installation, Some(project), harness, event)?;
    presence::depart(project, installation.scope, event, &reply);
    Ok(reply)
}

fn route(installation: &Installation, project: Option<&Project>, harness: &Harness, event: &Event) -> Result<Reply> {
    let config = &installation.config;
    match (&event.moment, project) {
        (Moment::SessionEnd, Some(project)) => {
            session::note_end(project, &event.session);
            Ok(Reply::Silent)
        }
        (Moment::WorktreeCreate(name), Some(project)) => confine::create(project, harness, event, name),
        (Moment::WorktreeRemove(path), Some(project)) => confine::remove(project, event, path),
        (Moment::BeforeTool(call), _) => before_tool(installation, project, harness, event, call),
        (Moment::Prompt(prompt), _)
            if config.loops() && harness.goal_file.is_some() && secrets::find(prompt).next().is_some() =>
        {
            Ok(Reply::Block(format!(
                "{}: This prompt holds a literal credential, so it was not sent. Put it in an environment variable and name that instead.",
                Code::PromptHoldsCredential
            )))
        }
        (Moment::Prompt(prompt), Some(project)) if config.watches_stops() => {
            turn::prompt(project, harness, event, prompt)
        }
        (Moment::SessionStart, Some(project)) => turn::start(installation, project, harness, event),
        (Moment::SubagentStart, Some(project)) if config.loops() => {
            briefing::bearings(project, harness, &event.session).map(Reply::Context)
        }
        (Moment::Permission(ToolCall::Enter(path)), Some(project)) if config.isolates() => {
            Ok(guard::check_entry(project, &event.session, path.as_deref())?.map_or(Reply::Approve, |_| Reply::Silent))
        }
        (Moment::Stop { leaves_commands }, Some(project)) if config.watches_stops() => {
            turn::stop(project, harness, event, *leaves_commands)
        }
        (_, None) => confine::without_project(event),
        _ => Ok(Reply::Silent),
    }
}

/// A run's worker is guarded and confined, and left alone otherwise.
fn for_worker(mut installation: Installation, harness: &Harness, event: &Event) -> Result<Reply> {
    installation.config = installation.config.for_workers();
    match &event.moment {
        Moment::WorktreeCreate(_) => Err(session::workers_refusal()),
        Moment::BeforeTool(ToolCall::Enter(_)) => Ok(Reply::Deny(session::workers_refusal().to_string())),
        Moment::BeforeTool(call) => {
            let project = installation.project();
            if let Some(project) = &project {
                session::note_activity(project, &event.session);
            }
            before_tool(&installation, project.as_ref(), harness, event, call)
        }
        _ => Ok(Reply::Silent),
    }
}
