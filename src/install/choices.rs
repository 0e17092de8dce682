//! What the user chose, and how that lands in `config.json`.

use std::path::Path;

use serde_json::{Value, json};

use super::discover::Discovery;
use super::json_edit::{Edited, JsonDocument};
use crate::config::{self, LandingWay, Layer, Profile, SCHEMA_FILE, SCHEMA_VERSION, SetupCommand, WorktreeMode};
use crate::error::Result;
use crate::harness::Harness;
use crate::model::VerifierId;
use crate::text::json;

/// An empty or absent choice keeps what is installed, or else takes the default.
#[derive(Clone, Default)]
pub(crate) struct Choices {
    pub harnesses: Vec<&'static Harness>,
    /// Whether `harnesses` replaces those installed, or joins them.
    pub replaces_harnesses: bool,
    pub profiles: Vec<Profile>,
    pub worktree: Option<WorktreeMode>,
    pub landing: Option<LandingWay>,
    pub completion_gate: Option<bool>,
    pub office: Option<bool>,
    pub reviewers: Option<Vec<&'static Harness>>,
    /// Whether hooks go only in personal settings, where a harness has those.
    pub personal_hooks: Option<bool>,
    /// Whether to leave the config exactly as it is, and propose nothing.
    pub keeps_config: bool,
    /// Whether to plan the files as they were before the config named any reviewer.
    pub overlooks_reviewers: bool,
    /// The proposed checks that did not pass their trial.
    pub unfit_checks: Vec<VerifierId>,
}

const VERIFIERS: &[&str] = &["verification", "commands"];
const WORKTREE_MODE: &[&str] = &["worktree", "mode"];
const WORKTREE_LANDING: &[&str] = &["worktree", "landing"];
const WORKTREE_SETUP: &[&str] = &["worktree", "setup"];
const WORKTREE_ROOT: &[&str] = &["worktree", "root"];

impl Choices {
    /// With none chosen or installed: those on `PATH`, or failing that, all.
    pub(super) fn harnesses(&self, installed: &[&'static Harness]) -> Vec<&'static Harness> {
        let staying = if self.replaces_harnesses && !self.harnesses.is_empty() { &[] } else { installed };
        let mut chosen = Harness::all();
        chosen.retain(|harness| staying.contains(harness) || self.harnesses.contains(harness));
        if chosen.is_empty() {
            chosen = Harness::present();
        }
        if chosen.is_empty() { Harness::all() } else { chosen }
    }

    /// The chosen profiles with those that they select.
    fn profiles(&self) -> Vec<Profile> {
        let mut profiles = self.profiles.clone();
        profiles.extend(self.profiles.iter().flat_map(|profile| selected_by(*profile)));
        profiles.sort();
        profiles.dedup();
        profiles
    }

    /// Takes out of a discovery the verifiers that the config is not to get.
    pub(super) fn narrow(&self, discovery: &mut Discovery, config: Option<&str>) {
        let document = config.and_then(|text| JsonDocument::parse(text).ok());
        if self.keeps_config || document.is_some_and(|document| !lacks(&document, VERIFIERS)) {
            discovery.drop_verifiers();
        }
        discovery.checks.retain(|check| !self.unfit_checks.contains(&check.id));
    }

    /// The file is the user's: only the values that a choice changes, or that are missing, are touched.
    pub(super) fn applied_to(&self, path: &Path, config: Option<&str>, discovery: &Discovery) -> Result<String> {
        let edited = match config {
            Some(text) => {
                Layer::parse(path, text)?;
                self.edited(text, discovery)
            }
            None => self.new_config(discovery),
        };
        edited.map_err(|fault| config::invalid(path, &fault))
    }

    /// With no profile named, it has the gate wherever there is something to prove work with.
    fn new_config(&self, discovery: &Discovery) -> Edited<String> {
        let profiles = [Profile::Core, Profile::Guardrails];
        let defaults = json!({"$schema": SCHEMA_FILE, "schemaVersion": SCHEMA_VERSION, "profiles": profiles});
        let gates = (self.profiles.is_empty() && !discovery.verifiers().is_empty()).then_some(true);
        let choices = Self { completion_gate: self.completion_gate.or(gates), ..self.clone() };
        let edited = choices.edited(&json::pretty(&defaults), discovery)?;
        Ok(json::pretty(&json::parse(&edited)?))
    }

    fn edited(&self, text: &str, discovery: &Discovery) -> Edited<String> {
        let mut document = JsonDocument::parse(text)?;
        if !self.keeps_config {
            self.edit(&mut document, discovery)?;
        }
        Ok(document.into_text())
    }

    fn edit(&self, document: &mut JsonDocument, discovery: &Discovery) -> Edited {
        if !self.profiles.is_empty() {
            document.set(&["profiles"], &json!(self.profiles()))?;
        }
        let verifiers = discovery.verifiers();
        if !verifiers.is_empty() {
            document.set(VERIFIERS, &json!(verifiers))?;
        }
        if let Some(is_on) = self.completion_gate {
            document.set(&["features", "completionGate", "enabled"], &is_on.into())?;
        }
        if let Some(is_on) = self.office {
            document.set(&["features", "office", "enabled"], &is_on.into())?;
        }
        self.edit_worktrees(document, discovery)?;
        if let Some(reviewers) = &self.reviewers {
            set_reviewers(document, reviewers)?;
        }
        Ok(())
    }

    fn edit_worktrees(&self, document: &mut JsonDocument, discovery: &Discovery) -> Edited {
        let was_on = isolates(document);
        if let Some(mode) = self.worktree {
            document.set(WORKTREE_MODE, &json!(mode))?;
        }
        if let Some(way) = self.landing {
            document.set(WORKTREE_LANDING, &json!(way))?;
        }
        if !isolates(document) {
            return Ok(());
        }
        let setup: Vec<SetupCommand> = json::typed(&document.get(WORKTREE_SETUP).unwrap_or(json!([])))?;
        let needed = discovery.outside_root(&setup);
        let new_root = needed.filter(|outside| outside.obstacle.is_none() && lacks(document, WORKTREE_ROOT));
        // A worktree outside the repository no longer finds the main checkout's packages.
        let needs_setup = setup.is_empty() && (!was_on || new_root.is_some());
        if let Some(step) = discovery.setup.as_ref().filter(|_| needs_setup) {
            document.set(WORKTREE_SETUP, &json!([step]))?;
        }
        if let Some(outside) = new_root {
            document.set(WORKTREE_ROOT, &json!(outside.root))?;
        }
        Ok(())
    }
}

fn selected_by(profile: Profile) -> &'static [Profile] {
    match profile {
        Profile::Core | Profile::Advisory => &[],
        Profile::Guardrails | Profile::Loop => &[Profile::Core],
        Profile::Run => &[Profile::Loop, Profile::Core],
    }
}

fn lacks(document: &JsonDocument, at: &[&str]) -> bool {
    document.get(at).is_none_or(|value| value == json!([]))
}

fn isolates(document: &JsonDocument) -> bool {
    document.get(WORKTREE_MODE) == Some(json!(WorktreeMode::Auto))
}

/// Keeps the role's other keys, and the other roles.
fn set_reviewers(document: &mut JsonDocument, reviewers: &[&'static Harness]) -> Edited {
    const ROLE: &str = "independent-review";
    let targets: Value = reviewers.iter().map(|harness| harness.id).collect();
    let roles = document.get(&["reviewRoles"]).unwrap_or_default();
    match roles.as_array().and_then(|roles| roles.iter().position(|role| role["role"] == ROLE)) {
        Some(n) => document.set(&["reviewRoles", &n.to_string(), "targets"], &targets),
        None if reviewers.is_empty() => Ok(()),
        None => document.push(&["reviewRoles"], &json!({"role": ROLE, "targets": targets})),
    }
}
