//! Reads a harness's own settings, to see whether it will run our hooks at all.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{EventKind, Harness, InstalledFile, Switch, TrustForm};
use crate::config::Scope;
use crate::error::Result;
use crate::fs;
use crate::text::{self, json};

pub struct SwitchedOff {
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
    pub fn switched_off(&self, checkout: Option<&Path>) -> Result<Vec<SwitchedOff>> {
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
    pub fn has_our_hook(&self, kind: EventKind, checkout: &Path) -> bool {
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
    pub fn trusts(&self, checkout: Option<&Path>, hook_file: &Path) -> Result<bool> {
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
                let approved = |key: &String| {
                    record["hooks"]["state"][key].as_object().is_some_and(|state| {
                        state.contains_key("trusted_hash") && state.get("enabled") != Some(&false.into())
                    })
                };
                folder(&|dir| record["projects"][dir]["trust_level"] == "trusted")
                    && approval_keys(hook_file).iter().all(approved)
            }
        })
    }
}

/// `FILE:pre_tool_use:GROUP:HANDLER` for each hook of ours.
fn approval_keys(hook_file: &Path) -> Vec<String> {
    let mut keys = Vec::new();
    for (event, groups) in read(hook_file)["hooks"].as_object().into_iter().flatten() {
        let snake: String = event
            .chars()
            .flat_map(|letter| [letter.is_uppercase().then_some('_'), Some(letter.to_ascii_lowercase())])
            .flatten()
            .collect();
        for (group, handlers) in groups.as_array().into_iter().flatten().enumerate() {
            let ours = handlers["hooks"]
                .as_array()
                .into_iter()
                .flatten()
                .enumerate()
                .filter(|(_, handler)| super::is_our_hook(handler));
            keys.extend(ours.map(|(handler, _)| {
                format!("{}:{}:{group}:{handler}", hook_file.display(), snake.trim_start_matches('_'))
            }));
        }
    }
    keys
}
