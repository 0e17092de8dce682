//! Reads a harness's own settings, to see whether it will run our hooks at all.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{EventKind, Harness, InstalledFile, Switch, TrustForm};
use crate::config::Scope;
use crate::error::Result;
use crate::fs;
use crate::text::{self, json};

pub(crate) struct SwitchedOff {
    pub file: PathBuf,
    /// The dotted name of the setting.
    pub setting: String,
    pub refuses: bool,
}

/// A file that is absent or does not parse holds no setting; the harness reports that itself.
pub(crate) fn read(file: &Path) -> Value {
    let parse = |text: String| match file.extension() {
        Some(kind) if kind == "toml" => toml_edit::de::from_str(text::without_bom(&text)).ok(),
        _ => json::parse(&text).ok(),
    };
    fs::read_text(file, 16 * fs::MIB).ok().flatten().and_then(parse).unwrap_or_default()
}

impl Harness {
    /// The settings that turn hooks off, for a checkout or else for the user.
    pub(crate) fn switched_off(&self, checkout: Option<&Path>) -> Result<Vec<SwitchedOff>> {
        let home = self.home_dir()?;
        let check = |switch: &Switch| {
            let project = checkout.iter().flat_map(|top| switch.project.iter().map(|file| top.join(file)));
            let mut files = project.chain([home.join(&switch.user)]);
            let (value, file) = files.find_map(|file| Some((read(&file).pointer(&switch.at)?.clone(), file)))?;
            let off = value == switch.off || value.as_array().is_some_and(|items| items.contains(&switch.off));
            off.then(|| SwitchedOff { file, setting: switch.at[1..].replace('/', "."), refuses: switch.refuses })
        };
        Ok(self.switches.iter().filter_map(check).collect())
    }

    /// Whether a hook of ours is installed for an event, in a checkout or for the user.
    pub(crate) fn has_our_hook(&self, kind: EventKind, checkout: &Path) -> bool {
        let place = |file: &InstalledFile| match file.scope {
            Some(Scope::Project) => Some(checkout.join(&file.path)),
            _ => Some(self.home_dir().ok()?.join(&file.path)),
        };
        let holds = |settings: Value| {
            let mut events = self.events.iter().filter(|(_, known)| **known == kind);
            events.any(|(event, _)| {
                settings["hooks"][event].to_string().contains(&format!("agent-ops hook {} {event}", self.id))
            })
        };
        self.install.iter().filter_map(place).map(|file| read(&file)).any(holds)
    }

    /// Whether the user has let the harness run our hooks in `hook_file`. `checkout` is absent in user scope.
    pub(crate) fn trusts(&self, checkout: Option<&Path>, hook_file: &Path) -> Result<bool> {
        let Some(trust) = &self.trust else { return Ok(true) };
        let record = read(&self.home_dir()?.join(&trust.file));
        let folder = |trusted: &dyn Fn(&str) -> bool| {
            checkout.is_none_or(|top| top.ancestors().filter_map(Path::to_str).any(trusted))
        };
        Ok(match trust.form {
            TrustForm::FolderMap => folder(&|dir| record[dir].as_str().is_some_and(|level| level.starts_with("TRUST"))),
            TrustForm::WorkspaceList => {
                folder(&|dir| record["trustedWorkspaces"].as_array().is_some_and(|list| list.contains(&dir.into())))
            }
            TrustForm::ApprovedHooks => {
                folder(&|dir| record["projects"][dir]["trust_level"] == "trusted")
                    && self.unapproved_events(hook_file)?.is_empty()
            }
        })
    }

    /// The events at which the harness skips a hook of ours: it was never approved, has changed since, or is turned off.
    pub(crate) fn unapproved_events(&self, hook_file: &Path) -> Result<Vec<String>> {
        let Some(trust) = self.trust.as_ref().filter(|trust| matches!(trust.form, TrustForm::ApprovedHooks)) else {
            return Ok(Vec::new());
        };
        let record = read(&self.home_dir()?.join(&trust.file));
        let mut events = Vec::new();
        for Approval { event, key, hash } in approvals_needed(hook_file) {
            let state = &record["hooks"]["state"][key];
            if state["trusted_hash"] != hash || state["enabled"] == false {
                events.push(event);
            }
        }
        events.dedup();
        Ok(events)
    }
}

/// What Codex records when a person approves a hook.
struct Approval {
    event: String,
    /// `FILE:pre_tool_use:GROUP:HANDLER`
    key: String,
    hash: String,
}

/// One for each hook of ours.
fn approvals_needed(hook_file: &Path) -> Vec<Approval> {
    let mut approvals = Vec::new();
    for (event, groups) in read(hook_file)["hooks"].as_object().into_iter().flatten() {
        let label = snake_case(event);
        for (group_index, group) in groups.as_array().into_iter().flatten().enumerate() {
            let handlers = group["hooks"].as_array().into_iter().flatten().enumerate();
            approvals.extend(handlers.filter(|(_, handler)| super::is_our_hook(handler)).map(|(index, handler)| {
                Approval {
                    event: event.clone(),
                    key: format!("{}:{label}:{group_index}:{index}", hook_file.display()),
                    hash: definition_hash(&label, group, handler),
                }
            }));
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
