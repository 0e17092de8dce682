//! What the user chose, and how that lands in `config.json`.

use std::path::Path;

use serde_json::{Value, json};

use super::discover::Found;
use super::json_edit::Document;
use crate::config::{Layer, Profile, SCHEMA_FILE, SCHEMA_VERSION, WorktreeMode};
use crate::error::{Code, Result};
use crate::harness::Harness;
use crate::text;

/// An empty or absent choice keeps what is installed, or else takes the default.
#[derive(Default)]
pub(crate) struct Choices {
    pub harnesses: Vec<&'static Harness>,
    /// Whether `harnesses` replaces those installed, or joins them.
    pub replaces_harnesses: bool,
    pub profiles: Vec<Profile>,
    pub worktree: Option<WorktreeMode>,
    pub completion_gate: Option<bool>,
    pub office: Option<bool>,
    pub reviewers: Option<Vec<&'static Harness>>,
    /// Whether hooks go only in personal settings, where a harness has those.
    pub personal_hooks: Option<bool>,
    /// Whether to leave the config exactly as it is, and propose nothing.
    pub keeps_config: bool,
}

type Edited = std::result::Result<(), String>;

impl Choices {
    /// With none chosen or installed: those on `PATH`, or failing that, all.
    pub(super) fn harnesses(&self, installed: &[&'static Harness]) -> Vec<&'static Harness> {
        let stays =
            |harness: &&Harness| installed.contains(harness) && (!self.replaces_harnesses || self.harnesses.is_empty());
        let chosen =
            Harness::all().into_iter().filter(|harness| stays(harness) || self.harnesses.contains(harness)).collect();
        [chosen, Harness::present()].into_iter().find(|list| !list.is_empty()).unwrap_or_else(Harness::all)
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

    /// The file is the user's: only the values that a choice changes, or that are missing, are touched.
    pub(super) fn applied_to(&self, path: &Path, config: Option<&str>, found: &Found) -> Result<String> {
        let fresh = text::json::pretty(
            &json!({"$schema": SCHEMA_FILE, "schemaVersion": SCHEMA_VERSION, "profiles": [Profile::Core, Profile::Guardrails]}),
        );
        let start = config.unwrap_or(&fresh);
        Layer::parse(path, start)?;
        let edit = || {
            let mut document = Document::parse(start)?;
            if !self.keeps_config {
                self.edit(&mut document, found)?;
            }
            let text = document.into_text();
            Ok(if config.is_some() { text } else { text::json::pretty(&text::json::parse(&text)?) })
        };
        edit().map_err(|fault: String| {
            Code::ConfigInvalid.error(format!("{}, {fault}. Correct the file and try again.", path.display()))
        })
    }

    fn edit(&self, document: &mut Document, found: &Found) -> Edited {
        let is_auto = |document: &Document| document.get(&["worktree", "mode"]) == Some(json!(WorktreeMode::Auto));
        let lacks = |at: &[&str]| document.get(at).is_none_or(|list| list == json!([]));
        let turns_on = self.worktree == Some(WorktreeMode::Auto) && !is_auto(document);
        let isolates = self.worktree.map_or_else(|| is_auto(document), |mode| mode == WorktreeMode::Auto);
        let outside_root = found
            .outside_root
            .as_ref()
            .filter(|outside| isolates && outside.obstacle.is_none() && lacks(&["worktree", "root"]));
        // A worktree outside the repository no longer finds the main checkout's packages.
        let proposes_setup = (turns_on || outside_root.is_some()) && lacks(&["worktree", "setup"]);
        let settings: [(&[&str], Option<Value>); 7] = [
            (&["profiles"], (!self.profiles.is_empty()).then(|| json!(self.profiles()))),
            (
                &["verification", "commands"],
                (lacks(&["verification", "commands"]) && !found.verifiers.is_empty()).then(|| json!(found.verifiers)),
            ),
            (&["features", "completionGate", "enabled"], self.completion_gate.map(Value::from)),
            (&["features", "office", "enabled"], self.office.map(Value::from)),
            (&["worktree", "mode"], self.worktree.map(|mode| json!(mode))),
            (&["worktree", "setup"], found.setup.as_ref().filter(|_| proposes_setup).map(|step| json!([step]))),
            (&["worktree", "root"], outside_root.map(|outside| json!(outside.root))),
        ];
        for (at, value) in settings {
            value.map(|value| document.set(at, &value)).transpose()?;
        }
        self.reviewers.as_ref().map_or(Ok(()), |reviewers| set_reviewers(document, reviewers))
    }
}

/// Keeps the role's other keys, and the other roles.
fn set_reviewers(document: &mut Document, reviewers: &[&'static Harness]) -> Edited {
    const ROLE: &str = "independent-review";
    let targets: Value = reviewers.iter().map(|harness| harness.id).collect();
    let roles = document.get(&["reviewRoles"]).unwrap_or_default();
    match roles.as_array().and_then(|roles| roles.iter().position(|role| role["role"] == ROLE)) {
        Some(n) => document.set(&["reviewRoles", &n.to_string(), "targets"], &targets),
        None if reviewers.is_empty() => Ok(()),
        None => document.push(&["reviewRoles"], &json!({"role": ROLE, "targets": targets})),
    }
}
