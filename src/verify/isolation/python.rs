//! An editable install leads to the checkout where it was made, whichever checkout the tests run in.
//!
//! Only the interpreter knows what is installed, and a script may start any interpreter. So each is given a
//! `sitecustomize` module, which moves the paths in other checkouts to this one as it starts.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::place::Place;
use crate::error::Result;
use crate::fs::{self, Mode, path};
use crate::git::Git;
use crate::ignored::Remade;
use crate::verify::environment::Environment;

/// In an environment that is made of links to another's files.
pub(in crate::verify) const LENT_MARK: &str = ".agent-ops-source";

pub(super) fn isolate(place: &Place<'_>, environment: &mut Environment) -> Result<()> {
    let others = other_checkouts(place)?;
    if others.is_empty() {
        return Ok(());
    }
    let folder = environment.folder()?;
    let own = path::real(place.checkout);
    let checkouts: Vec<_> = [&own].into_iter().chain(&others).map(|top| top.as_os_str().as_bytes()).collect();
    fs::write(&folder.join("checkouts"), &checkouts.join(&0), Mode::Private)?;
    fs::write(&folder.join("sitecustomize.py"), include_bytes!("sitecustomize.py"), Mode::Private)?;

    let inherited = environment.get("PYTHONPATH");
    let all = [folder].into_iter().chain(import_roots(place)).chain(inherited.iter().flat_map(std::env::split_paths));
    // A folder with a colon in its name cannot be listed.
    if let Ok(joined) = std::env::join_paths(all.filter(|root| !root.as_os_str().as_bytes().contains(&b':'))) {
        environment.set("PYTHONPATH", joined);
    }
    // Or `uv run` would install this checkout into an environment that another one uses.
    if !place.is_main()
        && (has_outside_environment(place, environment) || has_linked_python_environment(place.checkout))
    {
        environment.set("UV_NO_SYNC", "1");
    }
    Ok(())
}

/// An install made in a worktree misleads the main checkout just as well.
fn other_checkouts(place: &Place<'_>) -> Result<Vec<PathBuf>> {
    let mut all = vec![place.main().to_owned(), place.owner.to_owned()];
    if place.repo.as_ref().is_some_and(|repo| repo.common_dir.join("worktrees").exists()) {
        let listing = Git::at(place.owner).text_retried(&["worktree", "list", "--porcelain"])?;
        all.extend(listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(PathBuf::from));
    }
    all.retain(|top| top != place.checkout);
    Ok(all)
}

/// They come before a copy of the project that a plain `pip install .` left in a shared environment.
fn import_roots(place: &Place<'_>) -> Vec<PathBuf> {
    let Some(project) = place.project(&["pyproject.toml", "setup.py", "setup.cfg"]) else { return Vec::new() };
    let has_own_environment =
        [".venv", "venv"].iter().any(|name| project.join(name).symlink_metadata().is_ok_and(|found| found.is_dir()));
    if place.is_main() || has_own_environment {
        return Vec::new();
    }
    // A `src` that is itself a package is no root for imports.
    let source = Some(project.join("src")).filter(|src| src.is_dir() && !src.join("__init__.py").exists());
    source.into_iter().chain([project.to_owned()]).collect()
}

fn has_outside_environment(place: &Place<'_>, environment: &Environment) -> bool {
    let named = environment.get("UV_PROJECT_ENVIRONMENT").map(|folder| path::real(&place.dir.join(folder)));
    named.is_some_and(|folder| !folder.starts_with(path::real(place.checkout)))
}

pub(in crate::verify) fn has_linked_python_environment(checkout: &Path) -> bool {
    let entries = WalkDir::new(checkout).min_depth(1).into_iter().filter_entry(|entry| {
        entry.file_type().is_dir() && entry.file_name() != ".git" && Remade::of(entry.path()).is_none()
    });
    let is_linked = |folder: &Path| folder.is_symlink() || folder.join(LENT_MARK).exists();
    is_linked(&checkout.join(".venv")) || entries.flatten().any(|entry| is_linked(&entry.path().join(".venv")))
}
