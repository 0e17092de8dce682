//! The layered configuration: defaults, user, project, local.

mod model;
mod validate;

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

pub use self::model::*;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::fs;
use crate::text::json;

pub const FILE: &str = "config.json";
pub const LOCAL_FILE: &str = "config.local.json";
pub const SCHEMA_VERSION: u8 = 3;

/// One config file, checked.
#[derive(Clone, Debug)]
pub struct Layer {
    pub path: PathBuf,
    pub values: Map<String, Value>,
}

impl Layer {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        fs::read_text(path, fs::MIB)?.map(|text| Self::parse(path, &text)).transpose()
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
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
    pub fn load(project_dir: Option<&Path>) -> Result<Self> {
        let project = project_dir.map(|dir| Layer::read(&dir.join(FILE))).transpose()?.flatten();
        Self::layered(project, project_dir)
    }

    /// As [`Self::load`], with a project layer that need not be on disk yet.
    pub fn layered(project: Option<Layer>, project_dir: Option<&Path>) -> Result<Self> {
        let user = env::user_dir().ok().map(|dir| Layer::read(&dir.join(FILE))).transpose()?.flatten();
        let local = project_dir.map(|dir| Layer::local(&dir.join(LOCAL_FILE))).transpose()?.flatten();
        let mut merged = Value::Object(Map::new());
        let mut exceptions = Vec::new();
        for (origin, layer) in [(Origin::User, user), (Origin::Project, project)] {
            for (key, value) in layer.into_iter().flat_map(|layer| layer.values) {
                if key == "securityExceptions" {
                    let listed: Vec<SecurityException> = serde_json::from_value(value).unwrap_or_default();
                    exceptions.extend(listed.into_iter().map(|exception| SecurityException { origin, ..exception }));
                } else {
                    merged[key] = value;
                }
            }
        }
        if let Some(local) = local {
            if let Some(roles) = local.values.get("reviewRoles") {
                merged["reviewRoles"] = roles.clone();
            }
            if let Some(office) = local.values.get("features").and_then(|features| features.get("office")) {
                merged["features"]["office"] = office.clone();
            }
        }
        let config = json::typed(&merged).and_then(|config| validate::references(&config).map(|()| config));
        let blamed = || project_dir.unwrap_or(Path::new("~/.agent-ops")).join(FILE);
        Ok(Self { security_exceptions: exceptions, ..config.map_err(|fault| invalid(&blamed(), &fault))? })
    }

    /// Whether the policy engine judges tool calls.
    pub fn guards(&self) -> bool {
        self.profiles.iter().any(|profile| matches!(profile, Profile::Guardrails | Profile::Loop | Profile::Run))
    }

    pub fn gates(&self) -> bool {
        self.features.completion_gate.enabled
    }

    /// Whether each session must write in a worktree of its own.
    pub fn isolates(&self) -> bool {
        self.worktree.mode == WorktreeMode::Auto
    }

    pub fn has_reviewers(&self) -> bool {
        self.review_roles.iter().any(|role| role.role == Role::IndependentReview && !role.targets.is_empty())
    }

    pub fn verifier(&self, id: &str) -> Option<&Verifier> {
        self.verification.commands.iter().find(|verifier| verifier.id == id)
    }
}
