//! One config file, read and checked on its own.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::validate;
use crate::debug_log::debug;
use crate::error::{Code, Error, Result};
use crate::text::json;
use crate::{env, fs};

pub(crate) const FILE: &str = "config.json";
/// It lies beside a config whose `$schema` names it, so that editors need no network.
pub(crate) const SCHEMA_FILE: &str = "config.schema.json";
pub(crate) const LOCAL_FILE: &str = "config.local.json";
/// Its presence is what makes a config an installation.
pub(crate) const MANIFEST: &str = "manifest.json";

/// The local layer may not loosen what the team committed.
const LOCAL_KEYS: [&str; 5] = ["$schema", "schemaVersion", "reviewRoles", "features", "features.office"];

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

    /// Hooks run the notifier outside the sandbox, so no file that comes with a repository may name it.
    pub(super) fn read_in_repository(path: &Path) -> Result<Option<Self>> {
        let layer = Self::read(path)?;
        if layer.as_ref().is_some_and(|layer| layer.values.contains_key("notify")) && !is_users_file(path) {
            return Err(invalid(
                path,
                "at `notify`: no file in a repository may set this, so move it to ~/.agent-ops/config.json",
            ));
        }
        Ok(layer)
    }

    pub(super) fn read_local(path: &Path) -> Result<Option<Self>> {
        let Some(layer) = Self::read_in_repository(path)? else { return Ok(None) };
        let features = layer.values.get("features").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let mut keys = layer.values.keys().cloned().chain(features.map(|key| format!("features.{key}")));
        if let Some(key) = keys.find(|key| !LOCAL_KEYS.contains(&key.as_str())) {
            return Err(invalid(path, &format!("at `{key}`: this file sets only `reviewRoles` and `features.office`")));
        }
        Ok(Some(layer))
    }

    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self> {
        let values = checked_values(text).map_err(|fault| invalid(path, &fault))?;
        Ok(Self { path: path.to_owned(), values })
    }

    /// The value that `keys` lead to.
    pub(super) fn get(&self, keys: &[&str]) -> Option<&Value> {
        let (first, rest) = keys.split_first()?;
        rest.iter().try_fold(self.values.get(*first)?, |value, key| value.get(key))
    }
}

/// In a home folder under git, the user's config stands where a project's would.
fn is_users_file(file: &Path) -> bool {
    env::user_dir().is_ok_and(|dir| fs::path::real(&dir).join(FILE) == file)
}

fn checked_values(text: &str) -> std::result::Result<Map<String, Value>, String> {
    let value = json::parse(text)?;
    let config = json::typed(&value);
    let Value::Object(values) = value else { return Err("line 1: the file must hold one JSON object".into()) };
    validate::layer(&config?)?;
    Ok(values)
}

/// `fault` starts with its place in the file.
pub(crate) fn invalid(path: &Path, fault: &str) -> Error {
    Code::ConfigInvalid.error(format!("{}, {fault}. Correct the file and try again.", path.display()))
}
