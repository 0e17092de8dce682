//! The user's settings that the read-only flags would drop, although they say which service to ask.
//!
//! They are handed back on the command line. Anyone on the machine can read that, so their secrets go in variables.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::harness::{self, Harness};
use crate::text::secrets;

/// Which settings to keep: the table `[headless.keeps]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SettingsToKeep {
    /// In the harness's own folder.
    file: Option<String>,
    /// The key of a table of variables.
    env: String,
    /// Each of `keys` follows this, as `key=TOML`.
    flag: String,
    keys: Vec<String>,
    /// The one of `keys` that holds a table for each provider.
    providers: String,
    /// A provider's keys that hold a secret or a table of them, each with the key that names variables in its place.
    secrets: BTreeMap<String, String>,
}

/// One user's settings, with the secrets taken out.
pub(super) struct KeptSettings<'a> {
    wanted: &'a SettingsToKeep,
    pub values: Value,
    /// By the name of the variable that stands in its place.
    secrets: BTreeMap<String, String>,
}

impl SettingsToKeep {
    pub(super) fn read(&self, harness: &Harness) -> KeptSettings<'_> {
        let mut values = match (&self.file, harness.home_dir()) {
            (Some(file), Ok(home)) => harness::read_settings(&home.join(file)),
            _ => Value::Null,
        };
        let mut secrets = BTreeMap::new();
        if let Some(Value::Object(providers)) = values.get_mut(&self.providers) {
            for provider in providers.values_mut().filter_map(Value::as_object_mut) {
                self.take_secrets(provider, &mut secrets);
            }
        }
        KeptSettings { wanted: self, values, secrets }
    }

    /// A variable that the user has named already wins over one of ours.
    fn take_secrets(&self, provider: &mut Map<String, Value>, secrets: &mut BTreeMap<String, String>) {
        for (literal_key, variable_key) in &self.secrets {
            let Some(secret) = provider.remove(literal_key) else { continue };
            let variables = match (into_variables(secret, secrets), provider.remove(variable_key)) {
                (Value::Object(ours), Some(Value::Object(theirs))) => ours.into_iter().chain(theirs).collect(),
                (_, Some(theirs)) => theirs,
                (ours, None) => ours,
            };
            provider.insert(variable_key.clone(), variables);
        }
    }
}

impl KeptSettings<'_> {
    pub(super) fn arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        for key in &self.wanted.keys {
            let Some(value) = self.values.get(key).and_then(inline_toml) else { continue };
            let setting = format!("{key}={value}");
            // A secret for which the harness takes no variable stays behind, with its setting.
            if secrets::find(&setting).next().is_none() {
                words.extend([self.wanted.flag.clone(), setting]);
            }
        }
        words
    }

    /// Those that the settings set, and those that hold their secrets.
    pub(super) fn variables(&self) -> BTreeMap<String, String> {
        let table = self.values[&self.wanted.env].as_object().into_iter().flatten();
        let own = table.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        own.chain(self.secrets.clone()).collect()
    }
}

/// `secret` with the name of a new variable in place of each string.
fn into_variables(secret: Value, variables: &mut BTreeMap<String, String>) -> Value {
    match secret {
        Value::String(text) => {
            let name = format!("AGENT_OPS_PROVIDER_SECRET_{}", variables.len());
            variables.insert(name.clone(), text);
            name.into()
        }
        Value::Object(table) => table.into_iter().map(|(key, value)| (key, into_variables(value, variables))).collect(),
        other => other,
    }
}

pub(super) fn inline_toml(value: &Value) -> Option<toml_edit::Value> {
    serde::Serialize::serialize(value, toml_edit::ser::ValueSerializer::new()).ok()
}
