//! Writes a decision in the harness's own shape. A null or an unknown field would void it.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::harness::{Dialect, EventKind, Harness};
use crate::text::{self, secrets};

/// Longer text is moved to a file that the model does not read.
const MAX_TEXT_BYTES: usize = 6000;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    /// No objection. An explicit allow would skip the user's own permission prompt.
    Silent,
    Deny(String),
    Ask(String),
    /// Runs the tool with this input instead.
    Rewrite(Value),
    /// Answers a permission prompt in the user's place.
    Approve,
    /// Sends the agent back to work, or holds a prompt back.
    Block(String),
    /// For the model's eyes.
    Context(String),
    /// For the user's eyes.
    Tell(String),
    /// The worktree that the harness asked for.
    Path(PathBuf),
    /// On stderr, with a status of 1: the only way to refuse what a worktree event asks.
    Failure(String),
}

impl Reply {
    /// Adds a message for the user, where the reply has room for one.
    #[must_use]
    pub(super) fn telling(self, message: String) -> Self {
        match self {
            Self::Silent => Self::Tell(message),
            Self::Tell(first) => Self::Tell(format!("{first}\n{message}")),
            other => other,
        }
    }

    pub(super) fn has_room_to_tell(&self) -> bool {
        matches!(self, Self::Silent | Self::Tell(_))
    }

    /// What the other entries answer to the same event. A decision stands, and nothing is said twice.
    pub(super) fn for_repeats(&self) -> Self {
        match self {
            Self::Deny(reason) => Self::Deny(clean(reason)),
            Self::Ask(reason) => Self::Ask(clean(reason)),
            Self::Block(reason) => Self::Block(clean(reason)),
            Self::Failure(message) => Self::Failure(clean(message)),
            Self::Path(path) => Self::Path(path.clone()),
            Self::Approve => Self::Approve,
            Self::Silent | Self::Rewrite(_) | Self::Context(_) | Self::Tell(_) => Self::Silent,
        }
    }

    /// `None` where the harness is to get no output at all.
    pub(super) fn encode(&self, harness: &Harness, event: &str) -> Option<String> {
        let dialect = harness.dialect;
        let reply = match self {
            Self::Silent | Self::Tell(_) if wants_an_object(harness, event) => json!({}),
            Self::Silent => return None,
            Self::Path(path) => return Some(format!("{}\n", path.display())),
            Self::Failure(message) => return Some(clean(message) + "\n"),
            Self::Ask(reason) if harness.can_ask => permission(dialect, event, "ask", reason),
            Self::Deny(reason) | Self::Ask(reason) => permission(dialect, event, "deny", reason),
            Self::Rewrite(input) if dialect == Dialect::Copilot => json!({"modifiedArgs": input}),
            Self::Rewrite(input) => specific_to(event, json!({"tool_input": input})),
            Self::Approve if dialect == Dialect::Copilot => json!({"behavior": "allow"}),
            Self::Approve => specific_to(event, json!({"decision": {"behavior": "allow"}})),
            Self::Block(reason) => block(dialect, reason),
            Self::Context(text) => context(dialect, event, text),
            Self::Tell(message) => for_the_user(dialect, message)?,
        };
        Some(format!("{reply}\n"))
    }
}

fn wants_an_object(harness: &Harness, event: &str) -> bool {
    harness.dialect == Dialect::Agy && harness.events.get(event) == Some(&EventKind::AfterTool)
}

fn permission(dialect: Dialect, event: &str, verdict: &str, reason: &str) -> Value {
    let flat = json!({"permissionDecision": verdict, "permissionDecisionReason": clean(reason)});
    match dialect {
        Dialect::Claude => specific_to(event, flat),
        Dialect::Copilot => flat,
        Dialect::Gemini | Dialect::Agy => decision(verdict, reason),
        // Some versions give the model only the user's message.
        Dialect::Cursor => {
            json!({"permission": verdict, "user_message": clean(reason), "agent_message": clean(reason)})
        }
    }
}

fn block(dialect: Dialect, reason: &str) -> Value {
    match dialect {
        Dialect::Claude | Dialect::Copilot => decision("block", reason),
        Dialect::Gemini => decision("deny", reason),
        Dialect::Agy => decision("continue", reason),
        Dialect::Cursor => json!({"followup_message": clean(reason)}),
    }
}

fn context(dialect: Dialect, event: &str, text: &str) -> Value {
    let text = clean(text);
    match dialect {
        Dialect::Claude | Dialect::Gemini => specific_to(event, json!({"additionalContext": text})),
        Dialect::Agy => json!({"injectSteps": [{"ephemeralMessage": text}]}),
        Dialect::Copilot => json!({"additionalContext": text}),
        Dialect::Cursor => json!({"additional_context": text}),
    }
}

fn for_the_user(dialect: Dialect, message: &str) -> Option<Value> {
    match dialect {
        Dialect::Claude | Dialect::Gemini => Some(json!({"systemMessage": clean(message)})),
        Dialect::Agy | Dialect::Copilot | Dialect::Cursor => None,
    }
}

fn decision(verdict: &str, reason: &str) -> Value {
    json!({"decision": verdict, "reason": clean(reason)})
}

fn specific_to(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({"hookSpecificOutput": fields})
}

fn clean(message: &str) -> String {
    text::printable(&secrets::excerpt(message, MAX_TEXT_BYTES)).into_owned()
}

/// For the debug log.
impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silent => f.write_str("no objection"),
            Self::Deny(reason) => write!(f, "deny: {reason}"),
            Self::Ask(reason) => write!(f, "ask: {reason}"),
            Self::Rewrite(_) => f.write_str("no objection, with the session's id exported"),
            Self::Approve => f.write_str("approve"),
            Self::Block(reason) => write!(f, "block: {reason}"),
            Self::Context(text) => write!(f, "tell the model: {text}"),
            Self::Tell(message) => write!(f, "tell the user: {message}"),
            Self::Path(path) => write!(f, "use the worktree {}", path.display()),
            Self::Failure(message) => write!(f, "fail: {message}"),
        }
    }
}
