//! Reads the call of an MCP tool from a harness's payload.

use serde_json::Value;

use crate::harness::Harness;
use crate::shell::mcp::{McpCall, McpName};

/// `None` unless `tool` is named as the harness names those of MCP servers.
pub(super) fn call(harness: &Harness, tool: &str, payload: &Value) -> Option<McpCall> {
    let naming = &harness.mcp;
    let input = payload.pointer(&harness.payload.input).unwrap_or(&Value::Null);
    if let Some(gateway) = naming.gateway.as_ref().filter(|gateway| gateway.name == tool) {
        let name = McpName::new(input[&gateway.server].as_str()?, input[&gateway.tool].as_str()?);
        return Some(McpCall::new(name, &input[&gateway.arguments]));
    }
    let joined = tool.strip_prefix(&naming.prefix)?;
    let configured = |pointer: Option<&str>| payload.pointer(pointer?)?.as_str();
    let name = match configured(naming.server.as_deref()).zip(configured(naming.tool.as_deref())) {
        Some((server, tool)) => McpName::new(server, tool),
        None => McpName::split(joined, &naming.separator)?,
    };
    Some(McpCall::new(name, input))
}
