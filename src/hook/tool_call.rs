//! Decides whether a tool call may run.

use super::decode::{Event, ToolCall};
use super::reply::Reply;
use super::{confine, judge};
use crate::error::Result;
use crate::harness::Harness;
use crate::installation::Installation;
use crate::project::Project;
use crate::session;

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
