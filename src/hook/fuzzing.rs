//! The way in for `fuzz/`.

use std::path::Path;

use super::decode::{self, Moment, ToolCall};
use crate::error::Result;
use crate::harness::{EventKind, Harness};

/// The shell command in a payload, and the tool's input if it is to be rewritten.
pub fn command(
    harness: &Harness,
    kind: EventKind,
    payload: &[u8],
) -> Result<Option<(String, Option<serde_json::Value>)>> {
    Ok(decode::event(harness, kind, payload, Path::new("/repo"))?.and_then(|event| match event.moment {
        Moment::BeforeTool(ToolCall::Shell(command)) | Moment::Permission(ToolCall::Shell(command)) => {
            Some((command, event.rewritable))
        }
        _ => None,
    }))
}
