//! Merges the user's, the project's and the local layer, and says which one each value came from.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{
    Config, FILE, LOCAL_FILE, Layer, MANIFEST, Origin, REPOSITORY_PLACEHOLDER, SecurityException, invalid, validate,
};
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

impl Layers {
    /// `project_dir` is a project's `.agent-ops` folder.
    pub(crate) fn read(project_dir: Option<&Path>) -> Result<Self> {
        let read = |dir: Option<&Path>| dir.map(|dir| Layer::read(&dir.join(FILE))).transpose().map(Option::flatten);
        Ok(Self {
            user: read(env::user_dir().ok().as_deref())?,
            project: read(project_dir)?,
            local: project_dir.map(|dir| Layer::local(&dir.join(LOCAL_FILE))).transpose()?.flatten(),
            checkout: project_dir.and_then(Path::parent).map(Path::to_owned),
        })
    }

    /// Weakest first.
    pub(crate) fn present(&self) -> impl DoubleEndedIterator<Item = (Origin, &Layer)> {
        let all = [(Origin::User, &self.user), (Origin::Project, &self.project), (Origin::Local, &self.local)];
        all.into_iter().filter_map(|(origin, layer)| Some((origin, layer.as_ref()?)))
    }

    /// The values as the files give them, with nothing of a user-scope installation added.
    pub(crate) fn own_choices(&self) -> Result<Config> {
        let (mut merged, mut exceptions) = (Value::Object(Map::new()), Vec::new());
        for (origin, layer) in self.present() {
            for (key, value) in &layer.values {
                match (key.as_str(), origin) {
                    ("securityExceptions", _) => {
                        let listed: Vec<SecurityException> = json::typed(value).unwrap_or_default();
                        exceptions
                            .extend(listed.into_iter().map(|exception| SecurityException { origin, ..exception }));
                    }
                    ("$schema", Origin::User) if self.project.is_some() => {}
                    ("features", Origin::Local) if value["office"].is_null() => {}
                    ("features", Origin::Local) => merged["features"]["office"] = value["office"].clone(),
                    _ => merged[key] = value.clone(),
                }
            }
        }
        let config = json::typed(&merged).and_then(|config| validate::references(&config).map(|()| config));
        let blamed = self.project.as_ref().or(self.user.as_ref()).map_or(Path::new(FILE), |layer| &layer.path);
        let mut config = Config { security_exceptions: exceptions, ..config.map_err(|fault| invalid(blamed, &fault))? };
        config.worktree.root = config.worktree.root.map(|root| self.with_repository_name(root));
        Ok(config)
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
        if let Some(user) =
            self.user.as_ref().filter(|user| self.project.is_some() && user.path.with_file_name(MANIFEST).exists())
        {
            config.profiles.extend(
                user.values
                    .get("profiles")
                    .and_then(|listed| json::typed::<Vec<super::Profile>>(listed).ok())
                    .unwrap_or_default(),
            );
            config.profiles.sort();
            config.profiles.dedup();
        }
        Ok(config)
    }

    /// As [`Self::own_choices`] without the local layer: one person's choices must not change what the team commits.
    pub(crate) fn shared(self) -> Result<Config> {
        Self { local: None, ..self }.own_choices()
    }

    /// What the local layer says of the Office. It beats the team's choice.
    pub(crate) fn own_office_choice(&self) -> Option<bool> {
        self.local.as_ref()?.values.get("features")?["office"]["enabled"].as_bool()
    }

    /// The layer that decided the value at `keys`; `None` where it is a default.
    pub(crate) fn origin(&self, keys: &[&str]) -> Option<(Origin, &Layer)> {
        let holds = |layer: &Layer, keys: &[&str]| {
            layer
                .values
                .get(keys[0])
                .and_then(|top| keys[1..].iter().try_fold(top, |value, key| value.get(key)))
                .is_some()
        };
        // A top-level key replaces the one beneath it whole; the local layer's `features` alone does not.
        let decides =
            |(origin, layer): &(Origin, &Layer)| holds(layer, if *origin == Origin::Local { keys } else { &keys[..1] });
        self.present().rev().find(decides).filter(|(_, layer)| holds(layer, keys))
    }
}
