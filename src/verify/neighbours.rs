//! What a project needs from beside its checkout, such as a dependency at `../dep`.
//!
//! From a worktree or a scratch copy, that path leads somewhere else. A link is put there, which leads to the real one.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use once_cell::sync::Lazy;
use regex::Regex;

use crate::error::{Error, Result};
use crate::fs::{self, Mode, path};
use crate::git::{Git, Repo, worktree_record};

/// The end of the name of a folder that holds only checkouts of ours, and so may get links.
pub(crate) const FOLDER_SUFFIX: &str = ".worktrees";

/// The files in which a project names the folders that it builds with.
const MANIFESTS: [&str; 18] = [
    "Cargo.toml",
    "go.mod",
    "go.work",
    "package.json",
    "pnpm-workspace.yaml",
    "tsconfig*.json",
    "pyproject.toml",
    "requirements*.txt",
    "Makefile",
    "makefile",
    "GNUmakefile",
    "CMakeLists.txt",
    "settings.gradle*",
    "pom.xml",
    "Gemfile",
    "composer.json",
    "mix.exs",
    "pubspec.yaml",
];

/// Those that exist, each as its path from the top of the checkout: one or more `..`, and a name.
/// `named_in` is the checkout whose manifests are read.
pub(crate) fn find(main: &Path, named_in: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut found = BTreeSet::new();
    for manifest in Git::at(named_in).unignored_named(&MANIFESTS)? {
        let Ok(Some(text)) = fs::read_text(&named_in.join(&manifest), fs::MIB) else { continue };
        let folder = main.join(manifest.parent().unwrap_or(Path::new("")));
        let targets = upward_paths(&text).into_iter().map(|relative| path::normalise(&folder.join(relative)));
        found.extend(targets.filter(|target| target.exists()).filter_map(|target| way_out(main, &target)));
    }
    Ok(found)
}

fn upward_paths(manifest: &str) -> Vec<&str> {
    static UPWARD: Lazy<Regex> = Lazy::new(|| Regex::new(r"(?:\.\./)+[\w@.+-]+").expect("built-in patterns compile"));
    if manifest.contains("../") { UPWARD.find_iter(manifest).map(|found| found.as_str()).collect() } else { Vec::new() }
}

/// `None` for a target in the checkout, or in a folder that also holds the checkout.
fn way_out(main: &Path, target: &Path) -> Option<PathBuf> {
    let (levels, shared) = main.ancestors().enumerate().find(|(_, above)| target.starts_with(above))?;
    let name = target.strip_prefix(shared).ok()?.iter().next()?;
    (levels > 0).then(|| Path::new(&"../".repeat(levels)).join(name))
}

/// The folder for checkouts below `top`, deep enough that the link to each neighbour lies in `top`.
pub(crate) fn nested_in(top: &Path, neighbours: &BTreeSet<PathBuf>) -> PathBuf {
    let levels = neighbours.iter().map(|way| way.components().filter(|part| *part == Component::ParentDir).count());
    (1..levels.max().unwrap_or(1)).fold(top.to_owned(), |folder, _| folder.join("in"))
}

/// Makes an empty folder in `scratch` for a copy of `owner`, with room around it for the links.
pub(super) fn folder_for_copy(scratch: &Path, main: &Path, owner: &Path) -> Result<PathBuf> {
    let ours = path::real(scratch).join(format!("copy{FOLDER_SUFFIX}"));
    let folder = nested_in(&ours, &find(main, owner)?).join(main.file_name().unwrap_or("copy".as_ref()));
    fs::create_dirs(&folder, Mode::Shared).map(|()| folder)
}

/// Makes the links that a checkout other than the main one lacks.
pub(crate) fn link(main: &Path, checkout: &Path) -> Result<()> {
    let named_in = if Repo::at(checkout).is_some() { checkout } else { main };
    for way in find(main, named_in)? {
        let link = path::normalise(&checkout.join(&way));
        if link.exists() || !may_hold_link(&link, checkout) {
            continue;
        }
        // One that leads nowhere is from before the repository was moved.
        fs::remove(&link)?;
        let made = std::os::unix::fs::symlink(path::normalise(&main.join(&way)), &link);
        // Another worktree may have been quicker.
        if !link.exists() {
            made.map_err(Error::io("link", &link))?;
        }
    }
    Ok(())
}

/// Only folders that are there for our checkouts are written to.
fn may_hold_link(link: &Path, checkout: &Path) -> bool {
    let is_in_worktree_root = link.parent() == checkout.parent() && worktree_record::at(checkout).is_some();
    is_in_worktree_root || link.iter().rev().skip(1).any(|folder| folder.to_string_lossy().ends_with(FOLDER_SUFFIX))
}
