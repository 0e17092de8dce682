//! What must hold for any input. The targets in `fuzz/` call these.

use std::path::Path;

use serde_json::Value;

use super::decode::Decoder;
use super::event::{Moment, ToolCall};
use super::payload;
use crate::error::{Code, Result};
use crate::harness::{EventKind, Harness, ToolKind};

/// The shell command in a payload, and the tool's input if it is to be rewritten.
fn command(harness: &Harness, kind: EventKind, payload: &[u8]) -> Result<Option<(String, Option<serde_json::Value>)>> {
    let decoder = Decoder { harness, json: &payload::parse(payload)? };
    Ok(decoder.event(kind, decoder.writer(), Path::new("/repo"))?.and_then(|event| match event.moment {
        Moment::BeforeTool(ToolCall::Shell(command)) | Moment::Permission(ToolCall::Shell(command)) => {
            Some((command, event.rewritable))
        }
        _ => None,
    }))
}

const OTHER_EVENTS: [EventKind; 9] = [
    EventKind::AfterTool,
    EventKind::SessionStart,
    EventKind::SubagentStart,
    EventKind::Prompt,
    EventKind::Permission,
    EventKind::Stop,
    EventKind::SessionEnd,
    EventKind::WorktreeCreate,
    EventKind::WorktreeRemove,
];

/// Hook payloads, read as each harness's.
pub fn payloads(payload: &[u8]) {
    let json: Value = serde_json::from_slice(payload).unwrap_or_default();
    for harness in Harness::all() {
        let other = command(harness, OTHER_EVENTS[payload.len() % OTHER_EVENTS.len()], payload);
        let call = command(harness, EventKind::BeforeTool, payload);
        for error in [&other, &call].into_iter().filter_map(|read| read.as_ref().err()) {
            assert_eq!(error.code, Code::PayloadInvalid);
        }

        let tool = harness.payload.tool.pointed_at(&json).as_str().and_then(|name| harness.tool(name));
        let is_own = super::mcp::configured_name(harness, &json).is_none();
        let Some(tool) = tool.filter(|tool| tool.kind == ToolKind::Shell && is_own) else { continue };
        let Some(sent) = tool.subject.field_of(harness.payload.input.pointed_at(&json)).as_str() else { continue };
        let (read, rewritten) = call.unwrap().expect("a shell call reaches the judge");
        assert!(read == sent || (sent.starts_with("export AGENT_OPS_SESSION_ID=") && sent.ends_with(&read)));
        if let Some(input) = rewritten {
            assert!(tool.subject.field_of(&input).as_str().unwrap().ends_with(sent), "a rewrite keeps the command");
        }
    }
}
