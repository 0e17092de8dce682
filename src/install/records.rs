//! What an installation remembers, so that it can be taken out exactly.
//!
//! Records are looked up by the paths that we manage and never supply one, so a doctored manifest
//! cannot direct a write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Plan;
use super::render::Needs;
use crate::config::Config;
use crate::env::{self, FOLDER};
use crate::error::{Code, Result};
use crate::fs;
use crate::git::Repo;
use crate::project::MANIFEST;
use crate::text::{self, json};
use crate::trust;

const FORMAT: u8 = 1;

/// `.agent-ops/manifest.json`: the shared part of an installation.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifest {
    #[schemars(range(min = 1, max = 1))]
    format: u8,
    pub(super) harnesses: Vec<String>,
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
    /// The containers that were there, and empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found_empty: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(super) struct AddedEntry {
    pub at: Vec<String>,
    pub value: String,
}

/// One person's part of an installation, kept in their home folder.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Personal {
    repository: String,
    pub harnesses: Vec<String>,
    /// What this repository needs of the files that all repositories share.
    pub needs: Needs,
    pub files: BTreeMap<String, FileRecord>,
    /// Folders that were there, and empty.
    pub empty_folders: Vec<String>,
}

pub(super) struct Records {
    pub manifest: Manifest,
    pub personal: Personal,
}

/// Blind to line endings, which git may convert on checkout.
pub(super) fn content_hash(text: &str) -> String {
    text::sha256(text::without_bom(text).replace("\r\n", "\n"))
}

impl Records {
    pub(super) fn load(repo: &Repo) -> Result<Self> {
        let manifest = Manifest::read(&repo.root().join(FOLDER).join(MANIFEST))?;
        Ok(Self {
            manifest: manifest.unwrap_or(Manifest {
                format: FORMAT,
                harnesses: Vec::new(),
                config_hash: None,
                files: BTreeMap::new(),
            }),
            personal: Personal::read(&Personal::path(repo)?).unwrap_or_default(),
        })
    }
}

impl Manifest {
    fn read(path: &Path) -> Result<Option<Self>> {
        let check = |text: String| {
            let value = json::parse(&text)?;
            let schema = schemars::schema_for!(Self).to_value();
            jsonschema::validate(&schema, &value)
                .map_err(|fault| format!("at `{}`: {fault}", fault.instance_path()))?;
            json::typed(&value)
        };
        fs::read_text(path, fs::MIB)?.map(check).transpose().map_err(|fault| {
            Code::ManifestInvalid.error(format!(
                "{}, {fault}. Restore it from git, or delete it and run `agent-ops init`.",
                path.display()
            ))
        })
    }

    pub(super) fn wrote_config(&self, text: &str) -> bool {
        self.config_hash == Some(content_hash(text))
    }

    pub(super) fn track_config(&mut self, before: Option<&str>, after: &str) {
        if before.is_none_or(|before| self.wrote_config(before)) {
            self.config_hash = Some(content_hash(after));
        }
    }
}

impl Personal {
    fn folder() -> Result<PathBuf> {
        Ok(env::user_dir()?.join("installs"))
    }

    pub(super) fn path(repo: &Repo) -> Result<PathBuf> {
        Ok(Self::folder()?.join(trust::record_name(repo)))
    }

    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path, fs::MIB).ok()??).ok()
    }

    /// The installations in this person's other repositories, where those still exist.
    pub(super) fn others(repo: &Repo) -> Result<Vec<Self>> {
        let own = Self::path(repo)?;
        let files = WalkDir::new(Self::folder()?).min_depth(1).into_iter().flatten().filter(|file| file.path() != own);
        Ok(files
            .filter_map(|file| Self::read(file.path()))
            .filter(|other| Path::new(&other.repository).exists())
            .collect())
    }

    pub(super) fn describe(&mut self, repo: &Repo, harnesses: &[String], config: &Config, plan: &Plan) {
        self.repository = repo.common_dir.display().to_string();
        self.harnesses = harnesses.to_vec();
        self.needs = Needs::of(config);
        self.empty_folders.extend(plan.empty_folders());
        self.empty_folders.sort();
        self.empty_folders.dedup();
    }
}
