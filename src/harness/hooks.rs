//! The hooks that a config calls for: only the events and the tools that its features need.

use serde::Serialize;

use super::{Dialect, EventKind, Harness, ToolKind};
use crate::config::Config;

/// It stands inside single quotes in a shell command, and inside a JSON string.
pub(crate) const ABSENT_HINT: &str = "agent-ops is set up here but is not on PATH. Install it to turn its guards on.";

#[derive(Serialize)]
pub(crate) struct Hook {
    pub event: &'static str,
    pub kind: EventKind,
    pub tools: Vec<&'static str>,
    pub command: String,
}

pub(crate) fn hooks(harness: &'static Harness, config: &Config) -> Vec<Hook> {
    let (judges, office) = (config.judges(), config.features.office.enabled);
    let loops = config.loops() && harness.goal_file.is_some();
    let needed = |kind: &EventKind| match kind {
        EventKind::SessionStart | EventKind::Prompt | EventKind::BeforeTool | EventKind::SessionEnd if office => true,
        EventKind::SessionStart => judges || config.advises(),
        EventKind::SubagentStart => loops,
        EventKind::Prompt => loops || config.watches_stops(),
        EventKind::BeforeTool => judges,
        EventKind::Permission | EventKind::SessionEnd | EventKind::WorktreeCreate | EventKind::WorktreeRemove => {
            config.isolates()
        }
        EventKind::Stop => config.hears_stops(),
    };
    let sees = |event: EventKind, tool: ToolKind| match (event, tool) {
        (EventKind::BeforeTool, ToolKind::Shell | ToolKind::Powershell | ToolKind::Write | ToolKind::Patch) => true,
        (EventKind::BeforeTool, ToolKind::Read) => config.guards(),
        (EventKind::BeforeTool | EventKind::Permission, ToolKind::Enter) => config.isolates(),
        _ => false,
    };
    let hook = |(event, &kind): (&'static String, &EventKind)| {
        let tools =
            harness.tools.iter().filter(|(_, tool)| sees(kind, tool.kind)).map(|(name, _)| name.as_str()).collect();
        Hook { event, kind, tools, command: command(harness, event, kind) }
    };
    harness.events.iter().filter(|(_, kind)| needed(kind)).map(hook).collect()
}

/// Exits with 0 where the binary is absent, so that a teammate without it is told once and never blocked.
fn command(harness: &Harness, event: &str, kind: EventKind) -> String {
    let can_tell = kind == EventKind::SessionStart && harness.dialect != Dialect::Agy;
    let absent = if can_tell {
        format!(r#"{{ echo '{{"systemMessage":"{ABSENT_HINT}"}}'; exit 0; }}"#)
    } else {
        "exit 0".into()
    };
    format!("command -v agent-ops >/dev/null || {absent}; exec agent-ops hook {} {event}", harness.id)
}
