//! Keeps the paths of this machine out of a personal settings file that the project tracks.
//!
//! They go to the harness's settings in the user's home. A relative path would not do: it follows the agent into its worktree.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::render::{Content, Managed};
use super::settings::Entry;
use super::{Plan, Site};
use crate::config::Scope;
use crate::error::Result;
use crate::fs::path;
use crate::git::{Git, Repo};
use crate::harness::Harness;

/// Takes the paths out of `files`, and returns each harness's settings in the home with the paths that belong there.
pub(super) fn move_machine_paths(site: &Site, files: &mut [Managed], plan: &mut Plan) -> Result<Vec<Managed>> {
    let Some(checkout) = site.checkout() else { return Ok(Vec::new()) };
    let mut moved = Vec::new();
    for harness in Harness::all() {
        let Some(in_project) = personal_settings(harness, Scope::Project, checkout) else { continue };
        let Some(in_home) = personal_settings(harness, Scope::User, &harness.home_dir()?) else { continue };
        let mut paths = Vec::new();
        if let Some(Managed { content: Content::Entries(entries), .. }) =
            files.iter_mut().find(|file| file.path == in_project)
            && entries.iter().any(is_machine_path)
            && is_tracked(&in_project)?
        {
            paths.extend(entries.extract_if(.., |entry| is_machine_path(entry)));
        }
        if !paths.is_empty() && is_tracked(&in_home)? {
            plan.notes.extend(paths.drain(..).map(|Entry { at, value }| {
                format!(
                    "Git tracks all your settings for {}, so its sandbox lacks {value} in `{}`.",
                    harness.name,
                    at.join(".")
                )
            }));
        }
        let name = format!("{}:paths", harness.id);
        moved.push(Managed { name, path: in_home, personal: true, content: Content::Entries(paths) });
    }
    Ok(moved)
}

fn personal_settings(harness: &Harness, scope: Scope, folder: &Path) -> Option<PathBuf> {
    harness.install.iter().find(|file| file.personal && file.scope == Some(scope)).map(|file| folder.join(&file.path))
}

fn is_machine_path(entry: &Entry) -> bool {
    entry.value.as_str().is_some_and(|text| text.starts_with('/'))
}

fn is_tracked(file: &Path) -> Result<bool> {
    let real = path::real(file);
    let Some(repo) = Repo::discover(&real) else { return Ok(false) };
    let listing = ["--literal-pathspecs", "ls-files", "-z", "--"].map(OsStr::new);
    Ok(!Git::at(&repo.checkout).paths(&[&listing[..], &[real.as_os_str()]].concat())?.is_empty())
}
