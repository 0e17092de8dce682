//! What Codex records when a person approves a hook. It skips a hook whose record does not match, and says nothing.

use std::path::Path;

use serde_json::Value;

use super::hooks::is_our_hook;
use crate::text;

pub(super) struct HookApproval {
    pub event: String,
    /// `FILE:pre_tool_use:GROUP:HANDLER`
    key: String,
    hash: String,
}

impl HookApproval {
    /// Whether the harness's `record` approves the hook as it now stands, and has it turned on.
    pub(super) fn is_in(&self, record: &Value) -> bool {
        let state = &record["hooks"]["state"][&self.key];
        state["trusted_hash"] == self.hash && state["enabled"] != false
    }
}

/// One for each hook of ours in `settings`, which were read from `hook_file`.
pub(super) fn needed(hook_file: &Path, settings: &Value) -> Vec<HookApproval> {
    let mut approvals = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        let label = snake_case(event);
        for (group_index, group) in groups.as_array().into_iter().flatten().enumerate() {
            let handlers = group["hooks"].as_array().into_iter().flatten().enumerate();
            for (index, handler) in handlers.filter(|(_, handler)| is_our_hook(handler)) {
                approvals.push(HookApproval {
                    event: event.clone(),
                    key: format!("{}:{label}:{group_index}:{index}", hook_file.display()),
                    hash: definition_hash(&label, group, handler),
                });
            }
        }
    }
    approvals
}

/// Of the handler with its defaults, its event and its matcher, as JSON with sorted keys.
fn definition_hash(event: &str, group: &Value, handler: &Value) -> String {
    let mut whole = serde_json::json!({"async": false, "timeout": 600});
    for (key, value) in handler.as_object().into_iter().flatten() {
        whole[key] = value.clone();
    }
    let mut definition = serde_json::json!({"event_name": event, "hooks": [whole]});
    if let Some(matcher) = group.get("matcher") {
        definition["matcher"] = matcher.clone();
    }
    definition.sort_all_objects();
    format!("sha256:{}", text::sha256(definition.to_string()))
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
