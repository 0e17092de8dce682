//! A fresh home folder for a harness that has no flag to keep hooks and MCP servers from starting.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::error::Result;
use crate::fs::{self, Mode};
use crate::harness::{self, Harness};

/// The key `own-home` of `[headless]`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OwnHome {
    /// Names the folder.
    pub variable: String,
    /// The one file that is carried over, because it says who is logged in.
    keeps: String,
    /// Its keys that stay behind.
    without: Vec<String>,
}

impl OwnHome {
    /// Makes it below the session's private `folder`.
    pub(super) fn create(&self, harness: &Harness, folder: &Path) -> Result<PathBuf> {
        let home = folder.join("home");
        fs::create_dirs(&home, Mode::Private)?;
        if let Value::Object(mut settings) = harness::read_settings(&harness.home_dir()?.join(&self.keeps)) {
            settings.retain(|key, _| !self.without.contains(key));
            fs::write(&home.join(&self.keeps), Value::Object(settings).to_string().as_bytes(), Mode::Private)?;
        }
        Ok(home)
    }
}
