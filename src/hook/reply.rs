//! Writes a decision in the harness's own shape. A null or an unknown field would void it.

use serde_json::json;

use crate::harness::Harness;
use crate::text::{self, secrets};

/// Longer text is moved to a file that the model does not read.
const MAX_TEXT_BYTES: usize = 6000;

#[derive(Debug)]
pub(super) enum Reply {
    /// No objection. An explicit allow would skip the user's own permission prompt.
    Silent,
    Deny(String),
    Ask(String),
    /// Answers a permission prompt in the user's place.
    Approve,
    /// Sends the agent back to work.
    Block(String),
    /// For the user's eyes.
    Tell(String),
}

impl Reply {
    pub(super) fn encode(&self, harness: &Harness, event: &str) -> Option<String> {
        let clean =
            |message: &str| text::printable(&text::clip(&secrets::redact(message), MAX_TEXT_BYTES)).into_owned();
        let decision = |verdict: &str, reason: &str| json!({"hookSpecificOutput": {"hookEventName": event, "permissionDecision": verdict, "permissionDecisionReason": clean(reason)}});
        let reply = match self {
            Self::Silent => return None,
            Self::Ask(reason) if harness.can_ask => decision("ask", reason),
            Self::Ask(reason) | Self::Deny(reason) => decision("deny", reason),
            Self::Approve => json!({"hookSpecificOutput": {"hookEventName": event, "decision": {"behavior": "allow"}}}),
            Self::Block(reason) => json!({"decision": "block", "reason": clean(reason)}),
            Self::Tell(message) => json!({"systemMessage": clean(message)}),
        };
        Some(format!("{reply}\n"))
    }
}
