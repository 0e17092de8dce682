//! Cargo goes by file times, so in a shared build folder it takes another checkout's newer build for its own.

use std::path::{Path, PathBuf};

use super::place::Place;
use crate::env::{self, FOLDER};
use crate::error::Result;
use crate::fs::{self, Mode, path};
use crate::verify::environment::Environment;

const BUILD_FOLDERS: [&str; 2] = ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// A script may start Cargo anywhere in the checkout, so no manifest is looked for.
pub(super) fn isolate(place: &Place<'_>, environment: &mut Environment) -> Result<()> {
    if shares_builds(place, environment) {
        let out = place.checkout.join(FOLDER).join("out");
        fs::create_ignored_dir(&out, Mode::Private)?;
        for name in BUILD_FOLDERS {
            environment.set(name, out.join("target"));
        }
    }
    Ok(())
}

fn shares_builds(place: &Place<'_>, environment: &Environment) -> bool {
    let variables = BUILD_FOLDERS.into_iter().chain(["CARGO_BUILD_TARGET_DIR"]);
    let by_variable = variables.filter_map(|name| environment.get(name)).map(|folder| place.dir.join(folder));

    let home = environment.get("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home().ok()?.join(".cargo")));
    let folders = place.dir.ancestors().map(|above| above.join(".cargo")).chain(home);
    let mut files = folders.flat_map(|folder| ["config.toml", "config"].map(|name| folder.join(name)));
    let by_config = files.find_map(|file| build_folder(&file));

    by_variable.chain(by_config).any(|folder| !path::normalise(&folder).starts_with(place.checkout))
}

fn build_folder(config_file: &Path) -> Option<PathBuf> {
    let config: toml_edit::DocumentMut = fs::read_text(config_file, fs::MIB).ok()??.parse().ok()?;
    let folder = ["build-dir", "target-dir"].iter().find_map(|key| config.get("build")?.get(key)?.as_str())?;
    Some(config_file.ancestors().nth(2)?.join(folder))
}
