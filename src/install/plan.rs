//! The exact changes that an installation would make. Making a plan writes nothing.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::formatting::substance;
use crate::error::{Result, bail};
use crate::fs::{self, path};

#[derive(Debug, Default)]
pub(crate) struct Plan {
    root: PathBuf,
    pub changes: Vec<Change>,
    /// The harnesses that are installed afterwards.
    pub harnesses: Vec<String>,
    /// The repository's commands, which applying the plan trusts.
    pub commands: Vec<String>,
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
pub(crate) struct Change {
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
    own_record: bool,
}

impl Change {
    pub(super) fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// Whether it is only our own bookkeeping.
    pub(crate) fn is_own_record(&self) -> bool {
        self.own_record
    }

    pub(crate) fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "remove",
            _ => "edit",
        }
    }

    pub(crate) fn diff(&self) -> String {
        let [(old_name, old), (new_name, new)] = [&self.before, &self.after]
            .map(|side| side.as_deref().map_or(("/dev/null", ""), |text| (self.name.as_str(), text)));
        TextDiff::from_lines(old, new).unified_diff().context_radius(2).header(old_name, new_name).to_string()
    }
}

impl Plan {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    pub(super) fn root(&self) -> &Path {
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
        let mode = real.metadata().ok().map(|found| found.permissions().mode() & 0o7777);
        let change = Change {
            name: path::shown(&real, &self.root),
            path: real.into(),
            before,
            after,
            mode,
            summary,
            own_record: false,
        };
        let obstacle = match mode {
            None if file.is_symlink() => Some("is a link to nothing"),
            Some(mode) if mode & 0o222 == 0 || !fs::is_writable(change.path()) => Some("is read-only"),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            let lines =
                change.diff().lines().filter(|line| line.starts_with(['+', '-'])).collect::<Vec<_>>().join("\n");
            let by_hand = crate::text::secrets::redact(&lines);
            bail!(
                FileUnwritable,
                "{} {obstacle}, so nothing was written. Mend that, or make this change by hand:\n{by_hand}",
                file.display()
            );
        }
        if change.path().metadata().is_ok_and(|found| found.nlink() > 1) {
            self.notes.push(format!(
                "{} is a hard link, and becomes a file of its own. A symlink would survive.",
                change.name
            ));
        }
        self.changes.push(change);
        Ok(())
    }

    /// Plans one of our own records, which are described and not shown.
    pub(super) fn record(
        &mut self,
        file: &Path,
        after: Option<String>,
        summary: &str,
        mode: Option<u32>,
    ) -> Result<()> {
        let (planned, before) = (self.changes.len(), fs::read_text(file, fs::MIB)?);
        // A checkout or a formatter may have changed its layout.
        if before.as_deref().map(substance) != after.as_deref().map(substance) {
            self.change_described(file, before, after, Some(summary.to_owned()))?;
        }
        if let Some(change) = self.changes.get_mut(planned) {
            (change.mode, change.own_record) = (mode.or(change.mode), true);
        }
        Ok(())
    }

    /// Plans a record in our own folder of the user's home.
    pub(super) fn write_private(&mut self, file: &Path, after: Option<String>, summary: &str) -> Result<()> {
        self.record(file, after, summary, Some(0o600))
    }

    /// Whether it changes a file, or anything in a folder.
    pub(super) fn touches(&self, place: &Path) -> bool {
        let real = path::real(place);
        self.changes.iter().any(|change| change.path().starts_with(&real))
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
