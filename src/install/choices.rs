//! What the user chose, and how that lands in `config.json`.

use std::path::Path;

use serde_json::{Value, json};

use super::discover::Found;
use super::json_edit::Document;
use crate::config::{Layer, Profile, SCHEMA_VERSION, WorktreeMode};
use crate::env;
use crate::error::{Code, Result};
use crate::harness::Harness;
use crate::text;

/// An empty or absent choice keeps what is installed, or else takes the default.
#[derive(Default)]
pub struct Choices {
    pub harnesses: Vec<&'static Harness>,
    pub profiles: Vec<Profile>,
    pub worktree: Option<WorktreeMode>,
    pub completion_gate: Option<bool>,
}

impl Choices {
    /// The chosen harnesses and those already installed; failing both, those on `PATH`; failing that, all.
    pub(super) fn harnesses_beside(&self, installed: &[String]) -> Vec<&'static Harness> {
        let chosen = |harness: &Harness| {
            installed.iter().any(|id| id == harness.id) || self.harnesses.iter().any(|own| own.id == harness.id)
        };
        let present = |harness: &Harness| env::find_program(harness.id).is_some();
        let tiers: [&dyn Fn(&Harness) -> bool; 2] = [&chosen, &present];
        let mut lists = tiers
            .into_iter()
            .map(|tier| Harness::all().into_iter().filter(|harness| tier(harness)).collect::<Vec<_>>());
        lists.find(|list| !list.is_empty()).unwrap_or_else(Harness::all)
    }

    /// The chosen profiles with those that they select.
    fn profiles(&self) -> Vec<Profile> {
        let selects = |profile: &Profile| match profile {
            Profile::Guardrails | Profile::Loop => vec![*profile, Profile::Core],
            Profile::Run => vec![Profile::Run, Profile::Loop, Profile::Core],
            Profile::Core | Profile::Advisory => vec![*profile],
        };
        let mut profiles: Vec<_> = self.profiles.iter().flat_map(selects).collect();
        profiles.sort();
        profiles.dedup();
        profiles
    }

    pub(super) fn new_config(&self, found: &Found) -> String {
        let profiles =
            if self.profiles.is_empty() { vec![Profile::Core, Profile::Guardrails] } else { self.profiles() };
        text::json::pretty(&json!({
            "schemaVersion": SCHEMA_VERSION,
            "profiles": profiles,
            "verification": {"commands": found.verifiers},
            "features": {"completionGate": {"enabled": self.completion_gate.unwrap_or(false)}},
            "worktree": {"mode": self.worktree.unwrap_or_default()},
        }))
    }

    /// The file is the user's: only the values that a flag changes are touched.
    pub(super) fn applied_to(&self, path: &Path, config: &str) -> Result<String> {
        Layer::parse(path, config)?;
        let settings: [(&[&str], Option<Value>); 3] = [
            (&["profiles"], (!self.profiles.is_empty()).then(|| json!(self.profiles()))),
            (&["features", "completionGate", "enabled"], self.completion_gate.map(Value::from)),
            (&["worktree", "mode"], self.worktree.map(|mode| json!(mode))),
        ];
        let edit = || -> std::result::Result<String, String> {
            let mut document = Document::parse(config)?;
            for (at, value) in settings {
                value.map(|value| document.set(at, &value)).transpose()?;
            }
            Ok(document.into_text())
        };
        edit().map_err(|fault| {
            Code::ConfigInvalid.error(format!("{}, {fault}. Correct the file and try again.", path.display()))
        })
    }
}
