//! The shape of `notify`. Its doc comments become descriptions in `schemas/config.json`.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Notifier {
    Desktop(Desktop),
    Command(NotifyCommand),
}

/// A notification on the desktop, by `notify-send` or `osascript`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Desktop {
    Desktop,
}

/// A program that gets each event, redacted, as JSON on stdin.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NotifyCommand {
    /// One program: a name on PATH, or a path from `/` or `~/`. No shell reads it.
    pub command: String,
    /// Its arguments, one word each.
    #[serde(default)]
    pub args: Vec<String>,
    /// It is ended after this long. The default is ten seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
}

/// Serde's own error for an untagged enum would name neither the fault nor the choices.
impl<'de> Deserialize<'de> for Notifier {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            object @ Value::Object(_) => NotifyCommand::deserialize(object).map(Self::Command).map_err(Error::custom),
            other => Desktop::deserialize(other)
                .map(Self::Desktop)
                .map_err(|_| Error::custom(r#"give "desktop", or {"command": "PROGRAM", "args": []}"#)),
        }
    }
}
