//! The hooks that a config calls for: only the events and the tools that its features need.

use serde::Serialize;
use serde_json::Value;

use super::model::{Dialect, EventKind, Harness};
use super::tools::ToolKind;
use crate::config::Config;

/// It stands inside single quotes in a shell command, and inside a JSON string.
pub(crate) const ABSENT_HINT: &str = "agent-ops is set up here but is not on PATH. Install it to turn its guards on.";

/// The session of `doctor`'s test calls, which the hook answers without recording anything.
pub(crate) const CANARY_SESSION: &str = "agent-ops-doctor";

/// Our command is `{IF_ABSENT}WHAT THEN{CALL}HARNESS EVENT`.
const IF_ABSENT: &str = "command -v agent-ops >/dev/null || ";
const CALL: &str = "; exec agent-ops hook ";

#[derive(Serialize)]
pub(crate) struct Hook {
    pub event: &'static str,
    pub kind: EventKind,
    pub tools: Vec<&'static str>,
    /// Patterns for the tools of MCP servers. They get an entry of their own, so that the other keeps its approval.
    pub mcp_tools: Vec<String>,
    pub command: String,
}

impl Hook {
    /// Whether the text of an installed file has what it needs for MCP tools.
    pub(crate) fn sees_mcp_in(&self, installed: &str) -> bool {
        self.mcp_tools.iter().all(|pattern| installed.contains(pattern))
    }

    /// Whether the text of an installed file has it: as a command or, in a plugin, in the list of events.
    pub(crate) fn is_in(&self, installed: &str) -> bool {
        let call = self.command.split_once(CALL).map_or("", |(_, arguments)| arguments);
        let is_plugin = !installed.contains(CALL);
        installed.contains(&format!("{CALL}{call}\""))
            || (is_plugin && installed.contains(&format!("\"{}\": [", self.event)))
    }
}

pub(crate) fn hooks(harness: &'static Harness, config: &Config) -> Vec<Hook> {
    let needed = harness.events.iter().filter(|(_, kind)| is_needed(**kind, harness, config));
    needed.map(|(event, &kind)| hook(harness, event, kind, config)).collect()
}

fn hook(harness: &'static Harness, event: &'static str, kind: EventKind, config: &Config) -> Hook {
    let mut hook =
        Hook { event, kind, tools: Vec::new(), mcp_tools: Vec::new(), command: command(harness, event, kind) };
    if harness.mcp.event.as_deref() == Some(event) {
        return hook;
    }
    let seen = harness.tools.iter().filter(|(_, tool)| must_see(kind, tool.kind, harness, config));
    hook.tools = seen.map(|(name, _)| name.as_str()).collect();
    if must_see_mcp(kind, harness, config) {
        hook.mcp_tools = harness.mcp.patterns();
    }
    hook
}

fn is_needed(event: EventKind, harness: &Harness, config: &Config) -> bool {
    let has_office = config.features.office.enabled;
    let loops = config.loops() && harness.goal_file.is_some();
    match event {
        EventKind::SessionStart => has_office || config.judges() || config.advises(),
        EventKind::SubagentStart => loops,
        // A subagent's first prompt may be all that links its own subagents to the session.
        EventKind::Prompt if harness.payload.subagents_nest && config.judges() => true,
        EventKind::Prompt => has_office || loops || config.watches_stops() || config.hands_work_over(),
        EventKind::BeforeTool => has_office || config.judges(),
        EventKind::AfterTool => config.keeps_history(),
        EventKind::Permission if harness.approves_by_hook => config.teaches() || config.keeps_history(),
        EventKind::Permission | EventKind::WorktreeCreate | EventKind::WorktreeRemove => config.isolates(),
        EventKind::Stop => config.hears_stops() || config.keeps_history() || config.hands_work_over(),
        EventKind::SessionEnd => has_office || config.isolates(),
    }
}

fn must_see(event: EventKind, tool: ToolKind, harness: &Harness, config: &Config) -> bool {
    match (event, tool) {
        (
            EventKind::BeforeTool | EventKind::AfterTool,
            ToolKind::Shell | ToolKind::Powershell | ToolKind::Write | ToolKind::Delete | ToolKind::Patch,
        ) => true,
        (EventKind::BeforeTool, ToolKind::Read) => config.guards(),
        (EventKind::BeforeTool | EventKind::Permission, ToolKind::Enter) => config.isolates(),
        (EventKind::Permission, ToolKind::Shell) => harness.approves_by_hook,
        _ => false,
    }
}

fn must_see_mcp(event: EventKind, harness: &Harness, config: &Config) -> bool {
    event == EventKind::AfterTool || (event == EventKind::BeforeTool && config.judges() && harness.mcp.event.is_none())
}

/// Exits with 0 where the binary is absent, so that a teammate without it is told once and never blocked.
fn command(harness: &Harness, event: &str, kind: EventKind) -> String {
    let absent = match hint_field(harness.dialect).filter(|_| kind == EventKind::SessionStart) {
        Some(field) => format!(r#"{{ echo '{{"{field}":"{ABSENT_HINT}"}}'; exit 0; }}"#),
        None => "exit 0".into(),
    };
    format!("{IF_ABSENT}{absent}{CALL}{} {event}", harness.id)
}

/// Where the user cannot be told, the model is.
fn hint_field(dialect: Dialect) -> Option<&'static str> {
    match dialect {
        Dialect::Claude | Dialect::Gemini => Some("systemMessage"),
        Dialect::Copilot => Some("additionalContext"),
        Dialect::Cursor => Some("additional_context"),
        Dialect::Agy => None,
    }
}

/// Harnesses drop keys that they do not know, so a hook entry is ours by its command alone.
pub(crate) fn is_our_hook(handler: &Value) -> bool {
    let command = handler["command"].as_str().unwrap_or_default();
    // The npm tool of the same name, whose installations we take over, marks its hooks with a flag.
    is_our_command(command) || format!("{command}{}", handler["args"]).contains("--managed-by=agent-ops")
}

/// Whether it is as [`command`] makes it, in any release. One that the user has edited is theirs.
fn is_our_command(command: &str) -> bool {
    let Some(rest) = command.strip_prefix(IF_ABSENT) else { return false };
    let Some((absent, arguments)) = rest.split_once(CALL) else { return false };
    let tells = absent.starts_with("{ echo '") && absent.ends_with("'; exit 0; }");
    (tells || absent == "exit 0") && arguments.split(' ').count() == 2
}
