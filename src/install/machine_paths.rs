//! Keeps the paths of this machine out of a personal settings file that the project tracks.
//!
//! They go to the harness's settings in the user's home. A relative path would not do: it follows the agent into its worktree.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::managed::{Content, ManagedFile};
use super::plan::InstallPlan;
use super::settings::SettingsEntry;
use super::site::Site;
use crate::config::Scope;
use crate::error::Result;
use crate::fs::path;
use crate::git::{Git, Repo};
use crate::harness::Harness;

/// The paths that belong in one harness's settings in the home. There may be none.
pub(super) struct MovedPaths {
    /// Their key in the personal record.
    pub name: String,
    pub settings_file: PathBuf,
    pub entries: Vec<SettingsEntry>,
}

/// Takes the paths out of `files`.
pub(super) fn move_to_home(plan: &mut InstallPlan, site: &Site, files: &mut [ManagedFile]) -> Result<Vec<MovedPaths>> {
    let Some(checkout) = site.checkout() else { return Ok(Vec::new()) };
    let mut moved = Vec::new();
    for harness in Harness::all() {
        let Some(in_project) = personal_settings(harness, Scope::Project, checkout) else { continue };
        let Some(in_home) = personal_settings(harness, Scope::User, &harness.home_dir()?) else { continue };
        let mut entries = match files.iter_mut().find(|file| file.path == in_project) {
            Some(file) => take_paths_if_tracked(file)?,
            None => Vec::new(),
        };
        if !entries.is_empty() && is_tracked(&in_home)? {
            plan.notes.extend(entries.drain(..).map(|entry| no_place_for(harness, &entry)));
        }
        moved.push(MovedPaths { name: format!("{}:paths", harness.id), settings_file: in_home, entries });
    }
    Ok(moved)
}

fn take_paths_if_tracked(file: &mut ManagedFile) -> Result<Vec<SettingsEntry>> {
    if let Content::Entries(entries, _) = &mut file.content
        && entries.iter().any(is_machine_path)
        && is_tracked(&file.path)?
    {
        return Ok(entries.extract_if(.., |entry| is_machine_path(entry)).collect());
    }
    Ok(Vec::new())
}

fn no_place_for(harness: &Harness, SettingsEntry { at, value }: &SettingsEntry) -> String {
    format!("Git tracks all your settings for {}, so its sandbox lacks {value} in `{}`.", harness.name, at.join("."))
}

fn personal_settings(harness: &Harness, scope: Scope, folder: &Path) -> Option<PathBuf> {
    harness.personal_file(scope).map(|file| folder.join(&file.path))
}

fn is_machine_path(entry: &SettingsEntry) -> bool {
    entry.value.as_str().is_some_and(|text| text.starts_with('/'))
}

fn is_tracked(file: &Path) -> Result<bool> {
    let real = path::real(file);
    let Some(repo) = Repo::discover(&real) else { return Ok(false) };
    let mut listing = ["--literal-pathspecs", "ls-files", "-z", "--"].map(OsStr::new).to_vec();
    listing.push(real.as_os_str());
    Ok(!Git::at(&repo.checkout).paths(&listing)?.is_empty())
}
