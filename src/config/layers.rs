//! Merges the user's, the project's and the local layer, and says which one each value came from.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::layer::{FILE, LOCAL_FILE, Layer, MANIFEST, invalid};
use super::model::{Config, Origin, Profile, REPOSITORY_PLACEHOLDER, SecurityException};
use super::validate;
use crate::env;
use crate::error::Result;
use crate::text::json;

#[derive(Default)]
pub(crate) struct Layers {
    pub user: Option<Layer>,
    pub project: Option<Layer>,
    pub local: Option<Layer>,
    /// The checkout that holds the project's layers.
    pub checkout: Option<PathBuf>,
}

impl Config {
    /// The user's layer, then those in a project's `.agent-ops` folder.
    pub(crate) fn load(project_dir: Option<&Path>) -> Result<Self> {
        Layers::read(project_dir)?.merged()
    }
}

impl Layers {
    /// `project_dir` is a project's `.agent-ops` folder.
    pub(crate) fn read(project_dir: Option<&Path>) -> Result<Self> {
        let mut layers = Self::default();
        if let Ok(dir) = env::user_dir() {
            layers.user = Layer::read(&dir.join(FILE))?;
        }
        if let Some(dir) = project_dir {
            layers.project = Layer::read_in_repository(&dir.join(FILE))?;
            layers.local = Layer::read_local(&dir.join(LOCAL_FILE))?;
            layers.checkout = dir.parent().map(Path::to_owned);
        }
        Ok(layers)
    }

    /// Weakest first.
    pub(crate) fn present(&self) -> impl DoubleEndedIterator<Item = (Origin, &Layer)> {
        let all = [(Origin::User, &self.user), (Origin::Project, &self.project), (Origin::Local, &self.local)];
        all.into_iter().filter_map(|(origin, layer)| Some((origin, layer.as_ref()?)))
    }

    /// The values as the files give them, with nothing of a user-scope installation added.
    pub(crate) fn own_choices(&self) -> Result<Config> {
        let blamed = self.project.as_ref().or(self.user.as_ref()).map_or(Path::new(FILE), |layer| &layer.path);
        let mut config: Config = json::typed(&self.merged_values()).map_err(|fault| invalid(blamed, &fault))?;
        validate::references(&config).map_err(|fault| invalid(blamed, &fault))?;
        config.security_exceptions = self.security_exceptions();
        config.worktree.root = config.worktree.root.map(|root| self.with_repository_name(root));
        Ok(config)
    }

    /// Everything but the security exceptions.
    fn merged_values(&self) -> Value {
        let mut merged = Value::Object(Map::new());
        for (origin, layer) in self.present() {
            for (key, value) in &layer.values {
                match (key.as_str(), origin) {
                    ("securityExceptions", _) => {}
                    ("$schema", Origin::User) if self.project.is_some() => {}
                    ("features", Origin::Local) if value["office"].is_null() => {}
                    ("features", Origin::Local) => merged["features"]["office"] = value["office"].clone(),
                    _ => merged[key] = value.clone(),
                }
            }
        }
        merged
    }

    /// Those of every layer, each with its origin.
    fn security_exceptions(&self) -> Vec<SecurityException> {
        let mut exceptions = Vec::new();
        for (origin, layer) in self.present() {
            let Some(value) = layer.get(&["securityExceptions"]) else { continue };
            let listed: Vec<SecurityException> = json::typed(value).unwrap_or_default();
            exceptions.extend(listed.into_iter().map(|exception| SecurityException { origin, ..exception }));
        }
        exceptions
    }

    fn with_repository_name(&self, root: String) -> String {
        match self.checkout.as_deref().and_then(Path::file_name) {
            Some(name) => root.replace(REPOSITORY_PLACEHOLDER, &name.to_string_lossy()),
            None => root,
        }
    }

    /// A user-scope installation judges everywhere, so its profiles add to the project's.
    pub(crate) fn merged(&self) -> Result<Config> {
        let mut config = self.own_choices()?;
        if self.project.is_some()
            && let Some(profiles) = self.profiles_of_user_installation()
        {
            config.profiles.extend(profiles);
            config.profiles.sort();
            config.profiles.dedup();
        }
        Ok(config)
    }

    fn profiles_of_user_installation(&self) -> Option<Vec<Profile>> {
        let user = self.user.as_ref().filter(|user| user.path.with_file_name(MANIFEST).exists())?;
        json::typed(user.get(&["profiles"])?).ok()
    }

    /// As [`Self::own_choices`] without the local layer: one person's choices must not change what the team commits.
    pub(crate) fn shared(self) -> Result<Config> {
        Self { local: None, ..self }.own_choices()
    }

    /// What the local layer says of the Office. It beats the team's choice.
    pub(crate) fn own_office_choice(&self) -> Option<bool> {
        self.local.as_ref()?.get(&["features", "office", "enabled"])?.as_bool()
    }

    /// The layer that decided the value at `keys`; `None` where it is a default.
    pub(crate) fn origin(&self, keys: &[&str]) -> Option<(Origin, &Layer)> {
        for (origin, layer) in self.present().rev() {
            if layer.get(keys).is_some() {
                return Some((origin, layer));
            }
            // A top-level key replaces the one beneath it whole; the local layer's `features` alone does not.
            if origin != Origin::Local && layer.get(&keys[..1]).is_some() {
                return None;
            }
        }
        None
    }
}
