//! Writes a decision in the harness's own shape. A null or an unknown field would void it.

use std::fmt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Dialect, EventKind, Harness};
use crate::text::{self, secrets};

/// Longer text is moved to a file that the model does not read.
const MAX_TEXT_BYTES: usize = 6000;

#[derive(Debug)]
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

    /// `None` where the harness is to get no output at all.
    pub(super) fn encode(&self, harness: &Harness, event: &str) -> Option<String> {
        let reply = match (self, harness.dialect) {
            (Self::Silent | Self::Tell(_), Dialect::Agy)
                if harness.events.get(event) == Some(&EventKind::AfterTool) =>
            {
                json!({})
            }
            (Self::Silent, _) | (Self::Tell(_), Dialect::Agy) => return None,
            (Self::Path(path), _) => return Some(format!("{}\n", path.display())),
            (Self::Failure(message), _) => return Some(clean(message) + "\n"),
            (Self::Ask(reason), dialect) if harness.can_ask => permission(dialect, event, "ask", reason),
            (Self::Deny(reason) | Self::Ask(reason), dialect) => permission(dialect, event, "deny", reason),
            (Self::Rewrite(input), _) => specific_to(event, json!({"tool_input": input})),
            (Self::Approve, _) => specific_to(event, json!({"decision": {"behavior": "allow"}})),
            (Self::Block(reason), Dialect::Claude) => decision("block", reason),
            (Self::Block(reason), Dialect::Gemini) => decision("deny", reason),
            (Self::Block(reason), Dialect::Agy) => decision("continue", reason),
            (Self::Context(text), Dialect::Agy) => json!({"injectSteps": [{"ephemeralMessage": clean(text)}]}),
            (Self::Context(text), _) => specific_to(event, json!({"additionalContext": clean(text)})),
            (Self::Tell(message), _) => json!({"systemMessage": clean(message)}),
        };
        Some(format!("{reply}\n"))
    }
}

fn permission(dialect: Dialect, event: &str, verdict: &str, reason: &str) -> Value {
    match dialect {
        Dialect::Claude => {
            specific_to(event, json!({"permissionDecision": verdict, "permissionDecisionReason": clean(reason)}))
        }
        Dialect::Gemini | Dialect::Agy => decision(verdict, reason),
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
