//! What an installation remembers, so that it can be taken out exactly.
//!
//! Records are looked up by the paths that we manage and never supply one, so a doctored manifest
//! cannot direct a write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use walkdir::WalkDir;

use super::formatting::{has_hash, substance_hash};
use super::needs::Needs;
use super::site::Site;
use crate::error::Result;
use crate::git::Repo;
use crate::harness::{Harness, InstalledFile};
use crate::text::json;
use crate::{env, fs, trust};

const FORMAT: u8 = 1;

/// `.agent-ops/manifest.json`: the shared part of an installation.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Manifest {
    #[schemars(range(min = 1, max = 1))]
    format: u8,
    pub(super) harnesses: Vec<String>,
    /// Whether hooks go only in personal settings, where a harness has those.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) personal_hooks: bool,
    /// The hash of the config while it is wholly as we wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    config_hash: Option<String>,
    pub(super) files: BTreeMap<String, FileRecord>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct FileRecord {
    /// Whether the user had the file before.
    pub existed: bool,
    /// Of our block, or of the whole file where that is ours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// What a settings file held, if that was only white space.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blank: Option<String>,
    /// The strings that we added to lists. One that the user already had is theirs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<AddedEntry>,
    /// Present if we added the key `version`, which the harness requires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added_version: Option<AddedVersion>,
    /// The containers that were there, and empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found_empty: Vec<Vec<String>>,
    /// The objects that stood on one line before our entries made them too long for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found_on_one_line: Vec<Vec<String>>,
    /// Only our entries make the file look formatted, so it is not laid out afresh when they go.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub formatted_by_chance: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(super) struct AddedEntry {
    pub at: Vec<String>,
    pub value: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum AddedVersion {
    /// The file had no entries.
    Alone,
    BesideEntries,
}

/// One person's part of an installation, kept in their home folder.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PersonalRecord {
    /// A path that exists for as long as the installation does.
    place: String,
    pub harnesses: Vec<String>,
    /// What this repository needs of the files that all repositories share.
    pub needs: Needs,
    pub files: BTreeMap<String, FileRecord>,
    /// Each harness's own folder, as it was at the last change.
    homes: BTreeMap<String, PathBuf>,
    /// Folders that were there, and empty.
    pub empty_folders: Vec<String>,
}

pub(super) struct Records {
    pub manifest: Manifest,
    pub personal: PersonalRecord,
}

impl Manifest {
    /// That of a site where nothing is installed.
    pub(super) fn empty() -> Self {
        Self { format: FORMAT, harnesses: Vec::new(), personal_hooks: false, config_hash: None, files: BTreeMap::new() }
    }

    pub(super) fn from_json(value: &Value) -> std::result::Result<Self, String> {
        if value["format"] != FORMAT {
            return Err(format!("at `format`: this release reads only format {FORMAT}"));
        }
        json::typed(value)
    }

    pub(super) fn harnesses(&self) -> Vec<&'static Harness> {
        self.harnesses.iter().filter_map(|id| Harness::find(id)).collect()
    }

    pub(super) fn wrote_config(&self, text: &str) -> bool {
        self.config_hash.as_ref().is_some_and(|hash| has_hash(text, hash))
    }

    pub(super) fn track_config(&mut self, before: Option<&str>, after: &str) {
        if before.is_none_or(|before| self.wrote_config(before)) {
            self.config_hash = Some(substance_hash(after));
        }
    }
}

impl PersonalRecord {
    fn folder() -> Result<PathBuf> {
        Ok(env::user_dir()?.join("installs"))
    }

    pub(super) fn path(site: &Site) -> Result<PathBuf> {
        Self::path_for(site.repo.as_ref())
    }

    fn path_for(repo: Option<&Repo>) -> Result<PathBuf> {
        Ok(Self::folder()?.join(repo.map_or("user.json".into(), trust::record_name)))
    }

    /// That of a repository, or else of the user's own installation.
    pub(super) fn of(repo: Option<&Repo>) -> Option<Self> {
        Self::read(&Self::path_for(repo).ok()?)
    }

    /// One that is lost or damaged counts as empty: our entries are then adopted as they are found.
    pub(super) fn load(site: &Site) -> Result<Self> {
        Ok(Self::read(&Self::path(site)?).unwrap_or_default())
    }

    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path, fs::MIB).ok()??).ok()
    }

    /// This person's other installations, where those still exist.
    pub(super) fn of_other_installations(site: &Site) -> Result<Vec<Self>> {
        let own = Self::path(site)?;
        let files = WalkDir::new(Self::folder()?).min_depth(1).into_iter().flatten().filter(|file| file.path() != own);
        Ok(files.filter_map(|file| Self::read(file.path())).filter(|other| Path::new(&other.place).exists()).collect())
    }

    pub(super) fn includes(&self, harness: &Harness) -> bool {
        self.harnesses.iter().any(|id| id == harness.id)
    }

    /// Makes it describe the installation as it will be.
    pub(super) fn update(
        &mut self,
        site: &Site,
        harnesses: &[&'static Harness],
        needs: Needs,
        empty_folders: Vec<String>,
    ) -> Result<()> {
        self.place = site.manifest_path().display().to_string();
        self.harnesses = harnesses.iter().map(|harness| harness.id.to_owned()).collect();
        self.needs = needs;
        self.empty_folders.extend(empty_folders);
        self.empty_folders.sort();
        self.empty_folders.dedup();
        self.homes.clear();
        for harness in harnesses {
            let has_files_in_home = site.repo.is_none() || harness.install.iter().any(InstalledFile::serves_all_sites);
            if has_files_in_home {
                // JSON holds only UTF-8.
                let home = harness.home_dir()?.to_string_lossy().into_owned();
                self.homes.insert(harness.id.to_owned(), home.into());
            }
        }
        Ok(())
    }

    /// A note for each harness whose folder was elsewhere when we last wrote in it.
    pub(super) fn notes_on_moved_homes(&self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for (id, old_home) in &self.homes {
            let Some(harness) = Harness::find(id) else { continue };
            if harness.home_dir()? != *old_home && old_home.exists() {
                let variable = harness.home.variables.first().map_or("HOME", |(name, _)| name);
                let old_home = old_home.display();
                notes.push(format!(
                    "Kept our files in {old_home}: the folder of {} is elsewhere now. \
                     To remove them, uninstall with {variable}={old_home}.",
                    harness.name
                ));
            }
        }
        Ok(notes)
    }
}
