//! The exact changes that an installation would make. Making a plan writes nothing.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::formatting::substance;
use crate::config::{SetupCommand, Verifier};
use crate::error::{Code, Error, Result};
use crate::fs::{self, path};
use crate::text::{json, secrets};

/// The permissions of a file that only its owner may read.
pub(super) const PRIVATE_MODE: u32 = 0o600;

#[derive(Debug, Default)]
pub(crate) struct InstallPlan {
    root: PathBuf,
    pub changes: Vec<FileChange>,
    /// The harnesses that are installed afterwards.
    pub harnesses: Vec<String>,
    /// The repository's commands, which applying the plan trusts.
    pub commands: Vec<String>,
    /// The proposed checks, which stay in the plan only if they pass a trial.
    pub checks_to_try: Vec<Verifier>,
    /// The steps of the setup that install the packages which the checkout lacks. They run in the trial's copy.
    pub trial_setup: Vec<SetupCommand>,
    pub notes: Vec<String>,
    /// What only the user can do afterwards.
    pub next_steps: Vec<String>,
    /// Files that should be ours, and are left alone because someone else wrote or edited them.
    pub unmanaged: Vec<PathBuf>,
    /// Folders that stay even when the plan empties them.
    pub(super) kept_folders: Vec<String>,
}

/// One file, before and after. `None` is no file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FileChange {
    /// For people: relative to the checkout where it is inside.
    pub name: String,
    /// The real file, so that a symlink to it survives. An `OsString` need not be UTF-8 in the journal.
    path: OsString,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
    /// The permissions that it has, or must be made with.
    pub(super) mode: Option<u32>,
    /// Shown in place of the diff.
    pub summary: Option<String>,
    own_record: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FileAction {
    Create,
    Edit,
    Remove,
}

impl fmt::Display for FileAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&json::word(self))
    }
}

impl FileChange {
    pub(super) fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// Whether it is only our own bookkeeping.
    pub(crate) fn is_own_record(&self) -> bool {
        self.own_record
    }

    pub(crate) fn action(&self) -> FileAction {
        match (&self.before, &self.after) {
            (None, _) => FileAction::Create,
            (_, None) => FileAction::Remove,
            _ => FileAction::Edit,
        }
    }

    pub(crate) fn diff(&self) -> String {
        let old_name = if self.before.is_some() { &self.name } else { "/dev/null" };
        let new_name = if self.after.is_some() { &self.name } else { "/dev/null" };
        let old = self.before.as_deref().unwrap_or_default();
        let new = self.after.as_deref().unwrap_or_default();
        TextDiff::from_lines(old, new).unified_diff().context_radius(2).header(old_name, new_name).to_string()
    }

    /// `file` is the path as it was named, which may be a link.
    fn require_writable(&self, file: &Path) -> Result<()> {
        match self.mode {
            None if file.is_symlink() => Err(self.unwritable(file, "is a link to nothing")),
            Some(mode) if mode & 0o222 == 0 || !fs::is_writable(self.path()) => {
                Err(self.unwritable(file, "is read-only"))
            }
            _ => Ok(()),
        }
    }

    fn unwritable(&self, file: &Path, obstacle: &str) -> Error {
        let diff = self.diff();
        let changed_lines: Vec<_> = diff.lines().filter(|line| line.starts_with(['+', '-'])).collect();
        Code::FileUnwritable.error(format!(
            "{} {obstacle}, so nothing was written. Mend that, or make this change by hand:\n{}",
            file.display(),
            secrets::redact(&changed_lines.join("\n"))
        ))
    }
}

impl InstallPlan {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn change(&mut self, file: &Path, before: Option<String>, after: Option<String>) -> Result<()> {
        self.change_described(file, before, after, None)
    }

    /// With a summary, the file's content is never shown.
    pub(super) fn change_described(
        &mut self,
        file: &Path,
        before: Option<String>,
        after: Option<String>,
        summary: Option<String>,
    ) -> Result<()> {
        if before == after {
            return Ok(());
        }
        let real = path::real(file);
        let metadata = real.metadata().ok();
        let mode = metadata.as_ref().map(|found| found.permissions().mode() & 0o7777);
        let name = path::shown(&real, &self.root);
        let change = FileChange { name, path: real.into(), before, after, mode, summary, own_record: false };
        change.require_writable(file)?;
        if metadata.is_some_and(|found| found.nlink() > 1) {
            let name = &change.name;
            self.notes.push(format!("{name} is a hard link, and becomes a file of its own. A symlink would survive."));
        }
        self.changes.push(change);
        Ok(())
    }

    /// Plans a record that the team commits.
    pub(super) fn shared_record(&mut self, file: &Path, after: Option<String>, summary: &str) -> Result<()> {
        self.record(file, after, summary, None)
    }

    /// Plans a record in our own folder of the user's home.
    pub(super) fn private_record(&mut self, file: &Path, after: Option<String>, summary: &str) -> Result<()> {
        self.record(file, after, summary, Some(PRIVATE_MODE))
    }

    /// Our own records are described, and not shown.
    fn record(&mut self, file: &Path, after: Option<String>, summary: &str, mode: Option<u32>) -> Result<()> {
        let before = fs::read_text(file, fs::MIB)?;
        // A checkout or a formatter may have changed its layout.
        if before.as_deref().map(substance) == after.as_deref().map(substance) {
            return Ok(());
        }
        self.change_described(file, before, after, Some(summary.to_owned()))?;
        let change = self.changes.last_mut().expect("texts that differ in substance make a change");
        change.mode = mode.or(change.mode);
        change.own_record = true;
        Ok(())
    }

    /// Whether it changes a file, or anything in a folder.
    pub(super) fn touches(&self, place: &Path) -> bool {
        let real = path::real(place);
        self.changes.iter().any(|change| change.path().starts_with(&real))
    }

    /// Tells the user that a file stays.
    pub(super) fn keep(&mut self, file: &Path, why: &str) {
        self.notes.push(format!("Kept {}: {why}.", path::shown(file, &self.root)));
    }

    /// The empty folders that the plan puts files in.
    pub(super) fn empty_folders(&self) -> Vec<String> {
        let existing = self.changes.iter().filter_map(|change| change.path().ancestors().find(|dir| dir.exists()));
        existing.filter(|dir| is_empty_folder(dir)).map(|dir| dir.display().to_string()).collect()
    }
}

fn is_empty_folder(path: &Path) -> bool {
    path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}
