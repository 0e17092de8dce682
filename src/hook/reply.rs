//! Writes a decision in the harness's own shape. A null or an unknown field would void it.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Dialect, Harness};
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
    pub(super) fn encode(&self, harness: &Harness, event: &str) -> Option<String> {
        let clean = |message: &str| text::printable(&secrets::excerpt(message, MAX_TEXT_BYTES)).into_owned();
        let decision = |verdict: &str, reason: &str| json!({"decision": verdict, "reason": clean(reason)});
        let specific = |mut fields: Value| {
            fields["hookEventName"] = event.into();
            json!({"hookSpecificOutput": fields})
        };
        let reply = match (self, harness.dialect) {
            (Self::Silent, _) | (Self::Tell(_), Dialect::Agy) => return None,
            (Self::Path(path), _) => return Some(format!("{}\n", path.display())),
            (Self::Failure(message), _) => return Some(clean(message) + "\n"),
            (Self::Deny(reason) | Self::Ask(reason), dialect) => {
                let verdict = if matches!(self, Self::Ask(_)) && harness.can_ask { "ask" } else { "deny" };
                match dialect {
                    Dialect::Claude => {
                        specific(json!({"permissionDecision": verdict, "permissionDecisionReason": clean(reason)}))
                    }
                    Dialect::Gemini | Dialect::Agy => decision(verdict, reason),
                }
            }
            (Self::Rewrite(input), _) => specific(json!({"tool_input": input})),
            (Self::Approve, _) => specific(json!({"decision": {"behavior": "allow"}})),
            (Self::Block(reason), Dialect::Claude) => decision("block", reason),
            (Self::Block(reason), Dialect::Gemini) => decision("deny", reason),
            (Self::Block(reason), Dialect::Agy) => decision("continue", reason),
            (Self::Context(text), Dialect::Agy) => json!({"injectSteps": [{"ephemeralMessage": clean(text)}]}),
            (Self::Context(text), _) => specific(json!({"additionalContext": clean(text)})),
            (Self::Tell(message), _) => json!({"systemMessage": clean(message)}),
        };
        Some(format!("{reply}\n"))
    }
}
