//! The exact changes that an installation would make. Making a plan writes nothing.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use similar::TextDiff;

use crate::error::{Result, bail};
use crate::fs::{self, path};

#[derive(Debug)]
pub struct Plan {
    root: PathBuf,
    pub changes: Vec<Change>,
    /// The harnesses that are installed afterwards.
    pub harnesses: Vec<String>,
    /// The repository's commands, which applying the plan trusts.
    pub commands: Vec<String>,
    pub notes: Vec<String>,
    /// What only the user can do afterwards.
    pub next_steps: Vec<String>,
    /// Folders that stay even when the plan empties them.
    pub(super) kept_folders: Vec<String>,
}

/// One file, before and after. `None` is no file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// For people: relative to the checkout where it is inside.
    pub name: String,
    /// The real file, so that a symlink to it survives. An `OsString` need not be UTF-8 in the journal.
    pub(super) path: std::ffi::OsString,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
    /// The permissions that it has, or must be made with.
    pub(super) mode: Option<u32>,
    /// Shown in place of the diff.
    pub summary: Option<String>,
}

impl Change {
    pub(super) fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    pub fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "remove",
            _ => "edit",
        }
    }

    pub fn diff(&self) -> String {
        let [(old_name, old), (new_name, new)] = [&self.before, &self.after]
            .map(|side| side.as_deref().map_or(("/dev/null", ""), |text| (self.name.as_str(), text)));
        TextDiff::from_lines(old, new).unified_diff().context_radius(2).header(old_name, new_name).to_string()
    }
}

impl Plan {
    pub(super) fn new(root: &Path) -> Self {
        let (changes, kept_folders) = Default::default();
        Self {
            root: root.to_owned(),
            changes,
            harnesses: Vec::new(),
            commands: Vec::new(),
            notes: Vec::new(),
            next_steps: Vec::new(),
            kept_folders,
        }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn change(&mut self, file: &Path, before: Option<String>, after: Option<String>) -> Result<()> {
        if before == after {
            return Ok(());
        }
        let real = path::real(file);
        let mode = real.metadata().ok().map(|found| found.permissions().mode() & 0o7777);
        let change =
            Change { name: path::shown(&real, &self.root), path: real.into(), before, after, mode, summary: None };
        let obstacle = match mode {
            None if file.is_symlink() => Some("is a link to nothing"),
            Some(mode) if mode & 0o222 == 0 || !fs::is_writable(change.path()) => Some("is read-only"),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            let by_hand =
                change.diff().lines().filter(|line| line.starts_with(['+', '-'])).collect::<Vec<_>>().join("\n");
            bail!(
                FileUnwritable,
                "{} {obstacle}, so nothing was written. Mend that, or make this change by hand:\n{by_hand}",
                file.display()
            );
        }
        self.changes.push(change);
        Ok(())
    }

    /// Plans a file in our own folder of the user's home.
    pub(super) fn write_private(&mut self, file: &Path, after: Option<String>, summary: &str) -> Result<()> {
        let planned = self.changes.len();
        self.change(file, fs::read_text(file, fs::MIB)?, after)?;
        if let Some(change) = self.changes.get_mut(planned) {
            (change.mode, change.summary) = (Some(0o600), Some(summary.to_owned()));
        }
        Ok(())
    }

    pub(super) fn summarise_last(&mut self, summary: &str) {
        if let Some(change) = self.changes.last_mut() {
            change.summary = Some(summary.to_owned());
        }
    }

    pub(super) fn keep(&mut self, file: &Path, why: &str) {
        self.notes.push(format!("Kept {}: {why}.", path::shown(file, &self.root)));
    }

    /// The empty folders that the plan puts files in.
    pub(super) fn empty_folders(&self) -> impl Iterator<Item = String> {
        let existing = self.changes.iter().filter_map(|change| change.path().ancestors().find(|dir| dir.exists()));
        existing
            .filter(|dir| dir.read_dir().is_ok_and(|mut entries| entries.next().is_none()))
            .map(|dir| dir.display().to_string())
    }
}
