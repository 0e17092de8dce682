//! What a harness tells the hook, in terms that are the same for every harness.

use std::path::PathBuf;
use std::rc::Rc;

use serde_json::Value;

use crate::model::SessionId;
use crate::shell::mcp::McpCall;
use crate::shell::{Access, Search};

pub(super) struct HookEvent {
    pub session: SessionId,
    /// The subagent that makes the call.
    pub agent: Option<String>,
    /// Where the session started.
    pub session_dir: PathBuf,
    /// Where the call runs. It follows the agent, and may be anywhere.
    pub cwd: PathBuf,
    pub moment: Moment,
    pub tool: ToolUse,
    /// The tool's input with the session's id exported, where a command of ours has no other way to learn it.
    pub rewritable: Option<Value>,
    /// The same through every entry that delivers this event, and another for the next one of its kind.
    /// Absent where the payload has nothing to tell them apart by.
    pub occasion: Option<String>,
}

/// What the history needs to know of a tool call beside its effects. Empty for other events.
#[derive(Default)]
pub(super) struct ToolUse {
    /// The same before and after the call.
    pub id: String,
    pub overwrites: bool,
    /// Whether its command goes on after the tool has answered.
    pub is_detached: bool,
}

pub(super) enum Moment {
    SessionStart,
    SubagentStart,
    Prompt(String),
    BeforeTool(ToolCall),
    /// Not every harness repeats the call.
    AfterTool(Option<ToolCall>),
    Permission(ToolCall),
    Stop {
        /// Whether commands that the agent started are still running.
        leaves_commands: bool,
        /// Whether the user or an error ended the turn.
        is_broken_off: bool,
    },
    SessionEnd,
    /// With the name that the harness wants.
    WorktreeCreate(String),
    WorktreeRemove(PathBuf),
}

pub(super) enum ToolCall {
    /// In POSIX syntax, whichever shell runs it.
    Shell(String),
    Search(Search),
    Files(Vec<FileCall>),
    Mcp(Rc<McpCall>),
    /// Into the worktree at this path, or into a new one.
    Enter(Option<PathBuf>),
}

pub(super) struct FileCall {
    pub access: Access,
    pub path: PathBuf,
    /// What is written.
    pub text: String,
    /// What an edit takes out.
    pub removed: String,
    /// Whether that takes the place of all that the file held.
    pub overwrites: bool,
    /// Nothing is at `path`, and the tool would look for a file of that name elsewhere.
    pub is_guessed: bool,
}

impl ToolCall {
    pub(super) fn command(&self) -> Option<&str> {
        match self {
            Self::Shell(command) => Some(command),
            _ => None,
        }
    }
}
