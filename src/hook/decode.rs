//! Reads a harness's payload into one neutral event.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::MAX_PAYLOAD_BYTES;
use crate::error::{Code, Error, Result, bail};
use crate::harness::{EventKind, Harness, ToolKind};
use crate::shell::{Access, patch};
use crate::store::SessionId;

pub(super) struct Event {
    pub session: SessionId,
    /// Where the call runs. It follows the agent, and may be anywhere.
    pub cwd: PathBuf,
    pub moment: Moment,
}

pub(super) enum Moment {
    SessionStart,
    BeforeTool(ToolCall),
    Permission(ToolCall),
    Stop,
}

pub(super) enum ToolCall {
    Shell(String),
    Files(Vec<FileCall>),
    /// Into the worktree at this path, or into a new one.
    Enter(Option<PathBuf>),
}

pub(super) struct FileCall {
    pub access: Access,
    pub path: PathBuf,
    /// What is written.
    pub text: String,
}

fn invalid(fault: &str) -> Error {
    Code::PayloadInvalid.error(format!("The harness's payload cannot be read: {fault}."))
}

/// `None` for a tool that we do not guard.
pub(super) fn event(harness: &Harness, kind: EventKind, payload: &[u8], session_dir: &Path) -> Result<Option<Event>> {
    if payload.len() as u64 > MAX_PAYLOAD_BYTES {
        bail!(
            LimitExceeded,
            "The hook's payload is larger than the limit of 32 MiB. Make the change in smaller steps."
        );
    }
    let payload: Value = serde_json::from_slice(payload).map_err(|fault| invalid(&fault.to_string()))?;
    if !payload.is_object() {
        return Err(invalid("it is not a JSON object"));
    }
    let cwd = session_dir.join(payload["cwd"].as_str().unwrap_or_default());
    let moment = match kind {
        EventKind::SessionStart => Some(Moment::SessionStart),
        EventKind::Stop => Some(Moment::Stop),
        EventKind::BeforeTool => tool_call(harness, &payload, &cwd)?.map(Moment::BeforeTool),
        EventKind::Permission => tool_call(harness, &payload, &cwd)?.map(Moment::Permission),
    };
    let session = payload["session_id"].as_str().filter(|id| !id.is_empty()).unwrap_or("unknown").to_owned().into();
    Ok(moment.map(|moment| Event { session, cwd, moment }))
}

fn tool_call(harness: &Harness, payload: &Value, cwd: &Path) -> Result<Option<ToolCall>> {
    let name = payload["tool_name"].as_str().ok_or_else(|| invalid("it names no tool"))?;
    let Some(tool) = harness.tools.get(name) else { return Ok(None) };
    let input = &payload["tool_input"];
    let subject = match &input[&tool.subject] {
        Value::String(subject) => subject,
        Value::Null if tool.optional => return Ok((tool.kind == ToolKind::Enter).then_some(ToolCall::Enter(None))),
        _ => return Err(invalid(&format!("{name} has no text in `{}`", tool.subject))),
    };
    let file = |access: Access, path: &str, text: String| FileCall { access, path: cwd.join(path), text };
    Ok(Some(match tool.kind {
        ToolKind::Shell => ToolCall::Shell(subject.clone()),
        ToolKind::Enter => ToolCall::Enter(Some(cwd.join(subject))),
        ToolKind::Read => ToolCall::Files(vec![file(Access::Read, subject, String::new())]),
        ToolKind::Write => {
            let texts: Vec<_> = tool.text.iter().filter_map(|field| input[field].as_str()).collect();
            ToolCall::Files(vec![file(Access::Write, subject, texts.join("\n"))])
        }
        ToolKind::Patch => ToolCall::Files(
            patch::changes(subject).into_iter().map(|change| file(change.access, change.path, change.added)).collect(),
        ),
    }))
}
