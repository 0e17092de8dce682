//! Hands an event to the features that are switched on.

use super::event::{HookEvent, Moment, ToolCall};
use super::history::{self, Recorder};
use super::reply::Reply;
use super::tool_call::PendingCall;
use super::{isolation, locate, presence, repeats, turn};
use crate::debug_log::debug;
use crate::error::{Code, Result};
use crate::harness::{CANARY_SESSION, EventKind, Harness};
use crate::installation::Installation;
use crate::outcome::Success;
use crate::policy::Policy;
use crate::project::Project;
use crate::text::secrets;
use crate::{briefing, install, notify, session};

pub(super) fn answer(harness: &Harness, event: &HookEvent) -> Result<Reply> {
    let reply = locate_and_answer(harness, event);
    if let (Err(fault), Moment::Stop { .. }) = (&reply, &event.moment) {
        turn::stop_failed(event, fault);
    }
    reply
}

fn locate_and_answer(harness: &Harness, event: &HookEvent) -> Result<Reply> {
    debug!("hook: an event of session {} in {}", event.session.as_str(), event.cwd.display());
    let Some(mut installation) = locate::installation(event)? else {
        debug!("hook: no installation applies here");
        return answer_uninstalled(event);
    };
    debug!("hook: the installation in {} applies", installation.dir.display());
    if event.session.as_str() == CANARY_SESSION {
        return answer_canary(&installation);
    }
    if session::worker().is_some() {
        installation.config = installation.config.for_workers();
    }
    repeats::once(&installation, harness, event, || answer_and_record(&installation, harness, event))
}

fn answer_and_record(installation: &Installation, harness: &Harness, event: &HookEvent) -> Result<Reply> {
    let Some(recorder) = Recorder::of(installation, harness, event) else {
        return answer_installed(installation, harness, event);
    };
    let noted = recorder.note_event();
    let reply = answer_installed(installation, harness, event)?;
    Ok(recorder.add_news(reply, noted))
}

/// The session may have had an installation until this turn deleted it.
fn answer_uninstalled(event: &HookEvent) -> Result<Reply> {
    let reply = match stop_without_gate(event) {
        Some(notice) => notice,
        None => isolation::without_project(event)?,
    };
    Ok(history::add_losses_elsewhere(reply, event, None))
}

fn answer_installed(installation: &Installation, harness: &Harness, event: &HookEvent) -> Result<Reply> {
    // Only the history has a use for this event.
    if matches!(event.moment, Moment::AfterTool(_)) {
        return Ok(Reply::Silent);
    }
    if session::worker().is_some() {
        return answer_worker(installation, harness, event);
    }
    if !installation.config.gates()
        && let Some(notice) = stop_without_gate(event)
    {
        return Ok(notice);
    }
    answer_session(installation, harness, event)
}

fn stop_without_gate(event: &HookEvent) -> Option<Reply> {
    matches!(event.moment, Moment::Stop { .. }).then(|| turn::stop_without_gate(event)).flatten()
}

/// `doctor` sends this call, to learn whether the installed hook reaches us and can read its rules.
fn answer_canary(installation: &Installation) -> Result<Reply> {
    Policy::load(installation.project_dir(), &[])?;
    Ok(Reply::Deny(format!("{}: The hook works.", Success::HookAlive.as_str())))
}

/// A run's worker is guarded and confined, and left alone otherwise.
fn answer_worker(installation: &Installation, harness: &Harness, event: &HookEvent) -> Result<Reply> {
    debug!("hook: the session is a run's worker");
    match &event.moment {
        Moment::WorktreeCreate(_) => Err(session::workers_refusal()),
        Moment::BeforeTool(ToolCall::Enter(_)) => Ok(Reply::Deny(session::workers_refusal().to_string())),
        Moment::BeforeTool(call) => {
            let project = installation.project();
            if let Some(project) = &project {
                session::note_activity(project, &event.session);
            }
            PendingCall { installation, project: project.as_ref(), harness, event, call }.answer()
        }
        _ => Ok(Reply::Silent),
    }
}

fn answer_session(installation: &Installation, harness: &Harness, event: &HookEvent) -> Result<Reply> {
    installation.note_call(harness);
    if installation.config.advises() {
        log_advisory_event(installation, harness, event);
    }
    let Some(project) = &installation.project() else { return route(installation, None, harness, event) };
    presence::arrive(project, installation.scope, harness, event);
    let reply = turn::add_rejections(route(installation, Some(project), harness, event)?, project, harness, event);
    presence::depart(project, installation.scope, event, &reply);
    notify::start_sender_if_due(project);
    Ok(turn::add_test_notes(reply, project, event))
}

fn log_advisory_event(installation: &Installation, harness: &Harness, event: &HookEvent) {
    let kind = match event.moment {
        Moment::SessionStart => EventKind::SessionStart,
        Moment::Stop { .. } => EventKind::Stop,
        _ => return,
    };
    // The log is advisory too: failing to write it changes no answer.
    let _ = briefing::log_event(installation, harness, &event.session, kind);
}

fn route(
    installation: &Installation,
    project: Option<&Project>,
    harness: &Harness,
    event: &HookEvent,
) -> Result<Reply> {
    let config = &installation.config;
    match (&event.moment, project) {
        (Moment::BeforeTool(call), _) => PendingCall { installation, project, harness, event, call }.answer(),
        (Moment::Permission(ToolCall::Shell(line)), _) if harness.approves_by_hook => {
            Ok(if install::is_pre_authorised(installation, line) { Reply::Approve } else { Reply::Silent })
        }
        (Moment::Prompt(prompt), _) if config.loops() && harness.goal_file.is_some() && holds_credential(prompt) => {
            Ok(Reply::Block(format!(
                "{}: This prompt holds a literal credential, so it was not sent. Put it in an environment variable and name that instead.",
                Code::PromptHoldsCredential
            )))
        }
        (_, Some(project)) => route_in_project(installation, project, harness, event),
        (_, None) => isolation::without_project(event),
    }
}

fn holds_credential(prompt: &str) -> bool {
    secrets::find(prompt).next().is_some()
}

fn route_in_project(
    installation: &Installation,
    project: &Project,
    harness: &Harness,
    event: &HookEvent,
) -> Result<Reply> {
    let config = &installation.config;
    match &event.moment {
        Moment::SessionStart => turn::start(installation, project, harness, event),
        Moment::SubagentStart if config.loops() => {
            briefing::bearings(project, harness, &event.session).map(Reply::Context)
        }
        Moment::Prompt(prompt) if config.watches_stops() => turn::prompt(project, harness, event, prompt),
        Moment::Permission(ToolCall::Enter(path)) if config.isolates() => {
            isolation::approve_entry(project, event, path.as_deref())
        }
        // Whoever broke a turn off does not want it to go on. Its work stays unverified, and `status` shows that.
        Moment::Stop { leaves_commands, is_broken_off: false } if config.watches_stops() => {
            turn::stop(project, harness, event, *leaves_commands)
        }
        Moment::SessionEnd => {
            session::note_end(project, &event.session);
            Ok(Reply::Silent)
        }
        Moment::WorktreeCreate(name) => isolation::create(project, harness, event, name),
        Moment::WorktreeRemove(path) => isolation::remove(project, event, path),
        _ => {
            debug!("hook: no feature that is switched on has a say in this event");
            Ok(Reply::Silent)
        }
    }
}
