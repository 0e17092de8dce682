//! Keeps a worktree's tests from passing on another checkout's code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::env::{self, FOLDER};
use crate::error::Result;
use crate::fs::{self, Mode, path};
use crate::process::Process;

const CARGO_FOLDERS: [&str; 2] = ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// For a command that starts in `dir`, in a checkout that is not the main one.
pub(super) fn keep(mut process: Process, checkout: &Path, dir: &Path) -> Result<Process> {
    if let Some(path) = python_path(checkout, dir) {
        process = process.env("PYTHONPATH", path);
    }
    if project_at(checkout, dir, &["Cargo.toml"]).is_some() && shares_cargo_builds(checkout) {
        let out = checkout.join(FOLDER).join("out");
        fs::create_ignored_dir(&out, Mode::Private)?;
        process = CARGO_FOLDERS.into_iter().fold(process, |process, name| process.env(name, out.join("target")));
    }
    Ok(process)
}

/// The nearest folder, from `dir` up to the top of the checkout, that holds one of these files.
fn project_at<'p>(checkout: &Path, dir: &'p Path, files: &[&str]) -> Option<&'p Path> {
    let mut inside = dir.ancestors().take_while(|folder| folder.starts_with(checkout));
    inside.find(|folder| files.iter().any(|file| folder.join(file).exists()))
}

/// An editable install leads to the checkout where it was made, unless this one has an environment of its own.
fn python_path(checkout: &Path, dir: &Path) -> Option<OsString> {
    let project = project_at(checkout, dir, &["pyproject.toml", "setup.py", "setup.cfg"])?;
    if [".venv", "venv"].iter().any(|own| project.join(own).symlink_metadata().is_ok_and(|found| found.is_dir())) {
        return None;
    }
    // A `src` that is itself a package is no root for imports.
    let source = Some(project.join("src")).filter(|src| src.is_dir() && !src.join("__init__.py").exists());
    let inherited = env::path("PYTHONPATH");
    let all = source.into_iter().chain([project.to_owned()]).chain(inherited.iter().flat_map(std::env::split_paths));
    std::env::join_paths(all).ok()
}

/// Cargo goes by file times, so in a shared folder it takes another checkout's newer build for its own.
fn shares_cargo_builds(checkout: &Path) -> bool {
    let variables = CARGO_FOLDERS.into_iter().chain(["CARGO_BUILD_TARGET_DIR"]);
    let home = env::path("CARGO_HOME").or_else(|| Some(env::home().ok()?.join(".cargo")));
    let folders: Vec<PathBuf> = checkout.ancestors().map(|above| above.join(".cargo")).chain(home).collect();
    let mut files = folders.iter().flat_map(|folder| ["config.toml", "config"].map(|name| folder.join(name)));
    let leads_out = |file: PathBuf| {
        let config: toml_edit::DocumentMut = fs::read_text(&file, fs::MIB).ok()??.parse().ok()?;
        let folder = ["build-dir", "target-dir"].iter().find_map(|key| config.get("build")?.get(key)?.as_str())?;
        Some(!path::normalise(&file.ancestors().nth(2)?.join(folder)).starts_with(checkout))
    };
    variables.filter_map(env::path).any(|folder| folder.is_absolute()) || files.find_map(leads_out) == Some(true)
}
