//! Reads the call of an MCP tool from a harness's payload.

use serde_json::Value;

use crate::harness::Harness;
use crate::shell::mcp::{McpCall, McpName};

/// `None` unless `tool` is named as the harness names those of MCP servers.
pub(super) fn call(harness: &Harness, tool: &str, payload: &Value) -> Option<McpCall> {
    let naming = &harness.mcp;
    let input = harness.payload.input.pointed_at(payload);
    if let Some(gateway) = naming.gateway.as_ref().filter(|gateway| gateway.name == tool) {
        let name = McpName::new(input[&gateway.server].as_str()?, input[&gateway.tool].as_str()?);
        return Some(McpCall::new(name, &input[&gateway.arguments]));
    }
    let name = configured_name(harness, payload).or_else(|| {
        let joined = tool.strip_prefix(&naming.prefix)?;
        match &naming.separator {
            Some(separator) => McpName::split(joined, separator),
            None => Some(McpName::new("", joined)),
        }
    })?;
    Some(McpCall::new(name, input))
}

/// The names as the user configured them, where the payload has those.
pub(super) fn configured_name(harness: &Harness, payload: &Value) -> Option<McpName> {
    let server = payload.pointer(harness.mcp.server.as_deref()?)?.as_str()?;
    let tool = payload.pointer(harness.mcp.tool.as_deref()?)?.as_str()?;
    Some(McpName::new(server, tool))
}
