//! Hands an event to the features that are switched on.

use super::decode::{Event, Moment, ToolCall};
use super::reply::Reply;
use super::{confine, judge, locate, presence};
use crate::config::Scope;
use crate::error::{Code, Result};
use crate::gate::{self, Decision};
use crate::harness::{CANARY_SESSION, EventKind, Harness};
use crate::installation::Installation;
use crate::policy::Policy;
use crate::project::Project;
use crate::text::secrets;
use crate::worktree::guard;
use crate::{briefing, env, fs, session};

pub(super) fn decide(harness: &Harness, event: &Event) -> Result<Reply> {
    let Some(installation) = locate::installation(event)? else { return confine::without_project(event) };
    if event.session.as_str() == CANARY_SESSION {
        Policy::load(installation.project_dir(), &[])?;
        return Ok(Reply::Deny(format!("{}: The hook works.", Code::HookAlive)));
    }
    if session::worker().is_some() {
        return for_worker(installation, harness, event);
    }
    installation.note_call(harness);
    let (config, project) = (&installation.config, installation.project());
    if let (true, Moment::SessionStart | Moment::Stop) = (config.advises(), &event.moment) {
        let kind = if matches!(event.moment, Moment::Stop) { EventKind::Stop } else { EventKind::SessionStart };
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
            session::begin(project, harness, &event.session)?;
            gate::turn_begins(project, &event.session, prompt).map(|()| Reply::Silent)
        }
        (Moment::SessionStart, Some(project)) => start(installation, project, harness, event),
        (Moment::SubagentStart, Some(project)) if config.loops() => {
            briefing::bearings(project, harness, &event.session).map(Reply::Context)
        }
        (Moment::Permission(ToolCall::Enter(path)), Some(project)) if config.isolates() => {
            Ok(guard::check_entry(project, &event.session, path.as_deref())?.map_or(Reply::Approve, |_| Reply::Silent))
        }
        (Moment::Stop, Some(project)) if config.watches_stops() => stop(project, harness, event),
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

fn stop(project: &Project, harness: &Harness, event: &Event) -> Result<Reply> {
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

fn start(installation: &Installation, project: &Project, harness: &Harness, event: &Event) -> Result<Reply> {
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

fn before_tool(
    installation: &Installation,
    project: Option<&Project>,
    harness: &Harness,
    event: &Event,
    call: &ToolCall,
) -> Result<Reply> {
    let config = &installation.config;
    // Proof would mean nothing if the agent could write it, so the gate brings the rules against that with it.
    let goal_file = project.and_then(Project::goal_file);
    let reading =
        (config.guards() || config.gates()).then(|| judge::read(installation, event, call, goal_file.as_deref()));
    let reading = reading.transpose()?;
    let verdict =
        reading.as_ref().map_or(Reply::Silent, |reading| judge::judge(installation, harness, event, call, reading));
    let (Some(project), Reply::Silent | Reply::Ask(_)) = (project, &verdict) else { return Ok(verdict) };
    if config.watches_stops() || config.isolates() {
        session::begin(project, harness, &event.session)?;
    }
    let analysis = reading.map(|reading| reading.analysis);
    let refusal = if config.isolates() { confine::check(project, harness, event, call, analysis)? } else { None };
    Ok(match (refusal, verdict, &event.rewritable) {
        (Some(refusal), ..) => Reply::Deny(refusal.to_string()),
        (None, Reply::Silent, Some(input)) => Reply::Rewrite(input.clone()),
        (None, verdict, _) => verdict,
    })
}
