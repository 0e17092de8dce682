//! Decides whether a tool call may run.

use super::begin::begin_session;
use super::confine;
use super::decode::{Event, ToolCall};
use super::judge::{self, Attempt};
use super::reply::Reply;
use crate::error::{Code, Error, Result};
use crate::harness::Harness;
use crate::installation::Installation;
use crate::project::Project;
use crate::session;
use crate::shell::Analysis;

pub(super) fn before_tool(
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
    let objection = reading.as_ref().and_then(|reading| judge::objection(installation, event, call, reading));
    let attempt = Attempt { installation, harness, event, call };
    if let Some(objection) = objection.as_ref().filter(|objection| objection.is_final(harness)) {
        return Ok(attempt.settle(objection));
    }

    let mut refusal = None;
    if let Some(project) = project.filter(|_| config.watches_stops() || config.isolates()) {
        let analysis = reading.map_or_else(|| judge::effects_of(call, event), |reading| reading.analysis);
        note_session(project, harness, event, &analysis)?;
        if config.isolates() {
            refusal = confine::check(project, harness, event, call, &analysis)?;
        }
    }
    if let Some(refusal) = refusal.or_else(|| guessed_path(call).filter(|_| config.judges())) {
        return Ok(attempt.refuse(&refusal));
    }

    // A permit is spent only now, when nothing else stands in the call's way.
    let reply = objection.map_or(Reply::Silent, |objection| attempt.settle(&objection));
    Ok(match (reply, &event.rewritable) {
        (Reply::Silent, Some(input)) => Reply::Rewrite(input.clone()),
        (reply, _) => reply,
    })
}

/// Records where the session stands before a call can change that.
fn note_session(project: &Project, harness: &Harness, event: &Event, analysis: &Analysis) -> Result<()> {
    let begun = begin_session(project, harness, event);
    if analysis.only_reads() {
        // Whoever must find out what is wrong with the repository needs to look around.
        return Ok(());
    }
    begun?;
    // `doctor` says so if this keeps failing.
    let _ = project.catch_up_backup();
    if project.config.watches_stops() {
        session::note_visits(project, &event.session, || analysis.places())?;
    }
    Ok(())
}

/// The harness searches folders that we may not know of, so the file that it would pick cannot be judged.
fn guessed_path(call: &ToolCall) -> Option<Error> {
    let ToolCall::Files(files) = call else { return None };
    let missing = files.iter().find(|file| file.is_guessed)?;
    Some(Code::PolicyDenied.error(format!(
        "{} does not exist, so this tool would edit some other file of that name. Call it again with the file's whole path.",
        missing.path.display()
    )))
}
