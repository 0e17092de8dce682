//! The variables that a verifier or a setup command gets, on top of those that it inherits.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::Result;
use crate::git::worktree_record;
use crate::process::Process;
use crate::{env, fs};

/// A number for ports and database names that no other worktree has. It is 0 in any other checkout.
pub(crate) const SLOT_VARIABLE: &str = "AGENT_OPS_SLOT";
/// Names the file that GitHub shows as a step's summary. The code under test is not told, since `ci` reports there.
pub(crate) const SUMMARY_VARIABLE: &str = "GITHUB_STEP_SUMMARY";

/// It must outlive the command, since its variables may lead to files that go with it.
#[derive(Default)]
pub(super) struct Environment {
    variables: BTreeMap<String, OsString>,
    folders: Vec<TempDir>,
}

impl Environment {
    pub(super) fn with_slot_of(checkout: &Path) -> Self {
        let slot = worktree_record::at(checkout).map_or(0, |worktree| worktree.slot);
        let mut environment = Self::default();
        environment.set(SLOT_VARIABLE, slot.to_string());
        environment
    }

    /// What the command would see. An empty value counts as unset.
    pub(super) fn get(&self, name: &str) -> Option<OsString> {
        let value = self.variables.get(name).cloned().or_else(|| env::path(name).map(PathBuf::into_os_string));
        value.filter(|value| !value.is_empty())
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    /// For a variable that holds options, such as `GOFLAGS`.
    pub(super) fn add_option(&mut self, name: &str, option: &str) {
        let options: Vec<_> = self.get(name).into_iter().chain([option.into()]).collect();
        self.set(name, options.join(" ".as_ref()));
    }

    /// A folder for files that the command reads.
    pub(super) fn folder(&mut self) -> Result<PathBuf> {
        let folder = fs::scratch_dir("clean")?;
        let path = folder.path().to_owned();
        self.folders.push(folder);
        Ok(path)
    }

    pub(super) fn process(&self, program: &str, dir: &Path) -> Process {
        let mut process = Process::new(program, dir).without_env([SUMMARY_VARIABLE]);
        for (name, value) in &self.variables {
            process = process.env(name, value);
        }
        process
    }
}
