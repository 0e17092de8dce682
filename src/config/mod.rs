//! The layered configuration: defaults, user, project, local.

mod layers;
mod model;
mod validate;

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

pub(crate) use self::layers::Layers;
pub(crate) use self::model::*;

use crate::debug_log::debug;
use crate::error::{Code, Error, Result};
use crate::fs;
use crate::model::VerifierId;
use crate::text::json;

pub(crate) const FILE: &str = "config.json";
/// It lies beside a config whose `$schema` names it, so that editors need no network.
pub(crate) const SCHEMA_FILE: &str = "config.schema.json";
pub(crate) const LOCAL_FILE: &str = "config.local.json";
/// Its presence is what makes a config an installation.
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const SCHEMA_VERSION: u8 = 3;

/// One config file, checked.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub path: PathBuf,
    pub values: Map<String, Value>,
}

impl Layer {
    pub(crate) fn read(path: &Path) -> Result<Option<Self>> {
        let text = fs::read_text(path, fs::MIB)?;
        debug!("config: {} {}", if text.is_some() { "loading" } else { "there is no" }, path.display());
        text.map(|text| Self::parse(path, &text)).transpose()
    }

    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self> {
        let value = json::parse(text).map_err(|fault| invalid(path, &fault))?;
        let checked = json::typed(&value).and_then(|config| validate::check(&config));
        match (value, checked) {
            (Value::Object(values), Ok(())) => Ok(Self { path: path.to_owned(), values }),
            (Value::Object(_), Err(fault)) => Err(invalid(path, &fault)),
            _ => Err(invalid(path, "line 1: the file must hold one JSON object")),
        }
    }

    /// The personal layer may not loosen what the team committed.
    fn local(path: &Path) -> Result<Option<Self>> {
        let Some(layer) = Self::read(path)? else { return Ok(None) };
        let features = layer.values.get("features").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let mut keys = layer.values.keys().cloned().chain(features.map(|key| format!("features.{key}")));
        let allowed = ["$schema", "schemaVersion", "reviewRoles", "features", "features.office"];
        match keys.find(|key| !allowed.contains(&key.as_str())) {
            Some(key) => {
                Err(invalid(path, &format!("at `{key}`: this file sets only `reviewRoles` and `features.office`")))
            }
            None => Ok(Some(layer)),
        }
    }
}

fn invalid(path: &Path, fault: &str) -> Error {
    Code::ConfigInvalid.error(format!("{}, {fault}. Correct the file and try again.", path.display()))
}

impl Config {
    /// The user's layer, then those in a project's `.agent-ops` folder.
    pub(crate) fn load(project_dir: Option<&Path>) -> Result<Self> {
        Layers::read(project_dir)?.merged()
    }

    fn has(&self, profiles: &[Profile]) -> bool {
        self.profiles.iter().any(|profile| profiles.contains(profile))
    }

    /// Whether the policy engine judges tool calls.
    pub(crate) fn guards(&self) -> bool {
        self.has(&[Profile::Guardrails, Profile::Loop, Profile::Run])
    }

    pub(crate) fn advises(&self) -> bool {
        self.has(&[Profile::Advisory])
    }

    pub(crate) fn loops(&self) -> bool {
        self.has(&[Profile::Loop, Profile::Run])
    }

    /// Whether agents hand large changes to a run.
    pub(crate) fn runs(&self) -> bool {
        self.has(&[Profile::Run])
    }

    /// What judges a run's workers, whatever the project chose for other sessions.
    #[must_use]
    pub(crate) fn for_workers(mut self) -> Self {
        (self.profiles, self.features) = (vec![Profile::Guardrails], Features::default());
        self.worktree.mode = WorktreeMode::Auto;
        self
    }

    /// Whether agents are taught tasks and verification. The gate and worktrees make no sense without.
    pub(crate) fn teaches(&self) -> bool {
        self.has(&[Profile::Core]) || self.guards() || self.gates() || self.isolates()
    }

    pub(crate) fn gates(&self) -> bool {
        self.features.completion_gate.enabled
    }

    /// Whether tool calls come to the hook for the Office alone.
    pub(crate) fn only_watches(&self) -> bool {
        self.features.office.enabled && !self.judges()
    }

    /// Whether any feature has a say in tool calls.
    pub(crate) fn judges(&self) -> bool {
        self.guards() || self.watches_stops() || self.isolates()
    }

    /// Whether a stop is compared with the session's baseline.
    pub(crate) fn watches_stops(&self) -> bool {
        self.gates() || self.features.stop_verification.enabled
    }

    /// Whether a hook runs when a turn ends.
    pub(crate) fn hears_stops(&self) -> bool {
        self.watches_stops() || self.advises() || self.features.office.enabled
    }

    /// Whether each session must write in a worktree of its own.
    pub(crate) fn isolates(&self) -> bool {
        self.worktree.mode == WorktreeMode::Auto
    }

    /// The harnesses named for independent review.
    pub(crate) fn reviewers(&self) -> Vec<&String> {
        self.review_roles
            .iter()
            .filter(|role| role.role == Role::IndependentReview)
            .flat_map(|role| &role.targets)
            .collect()
    }

    pub(crate) fn verifier(&self, id: &VerifierId) -> Option<&Verifier> {
        self.verification.commands.iter().find(|verifier| verifier.id == *id)
    }
}
