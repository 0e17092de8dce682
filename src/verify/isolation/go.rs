//! A `go.work` that git does not carry lists the main checkout's modules. A worktree below it finds that file and is
//! not listed; one elsewhere lacks the modules that it joins. So each gets a copy that lists its own.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

use super::place::Place;
use crate::error::Result;
use crate::fs::{self, Mode, path};
use crate::git::Git;
use crate::verify::environment::Environment;

pub(super) fn isolate(place: &Place<'_>, environment: &mut Environment) -> Result<()> {
    let Some(file) = foreign_workspace(place, environment) else { return Ok(()) };
    let folder = file.parent().unwrap_or(&file);
    if file.starts_with(place.main()) && is_tracked_in(folder)? {
        // Git would have carried it, so this checkout is meant to have none.
        environment.set("GOWORK", "off");
        return Ok(());
    }
    let Some(workspace) = fs::read_text(&file, fs::MIB)? else { return Ok(()) };
    let copy = environment.folder()?.join("go.work");
    fs::write(&copy, with_own_paths(&workspace, folder, place).as_bytes(), Mode::Private)?;
    if let Some(sums) = fs::read(&file.with_added_extension("sum"), 16 * fs::MIB)? {
        fs::write(&copy.with_added_extension("sum"), &sums, Mode::Private)?;
    }
    environment.set("GOWORK", copy);
    Ok(())
}

fn is_tracked_in(folder: &Path) -> Result<bool> {
    Ok(Git::at(folder).attempt(&["ls-files", "--error-unmatch", "go.work"])?.success())
}

/// The file that the same command would use in the main checkout, unless this checkout has its own.
fn foreign_workspace(place: &Place<'_>, environment: &Environment) -> Option<PathBuf> {
    if let Some(named) = environment.get("GOWORK").map(PathBuf::from) {
        return (named.is_absolute() && !named.starts_with(place.checkout)).then_some(named);
    }
    if place.project(&["go.work"]).is_some() {
        return None;
    }
    let twin = place.main().join(place.dir.strip_prefix(place.checkout).ok()?);
    twin.ancestors().map(|folder| folder.join("go.work")).find(|file| file.is_file())
}

/// Makes each path absolute, and moves those in the main checkout to this one.
fn with_own_paths(workspace: &str, folder: &Path, place: &Place<'_>) -> String {
    let words = Regex::new(r#"//.*|"[^"]*"|`[^`]*`|[^\s()]+"#).expect("built-in patterns compile");
    let rewritten = words.replace_all(workspace, |found: &Captures<'_>| {
        let word = found[0].trim_matches(['"', '`']);
        if !is_path(word, folder) {
            return found[0].to_owned();
        }
        let target = path::real(&folder.join(word));
        let own = target.strip_prefix(place.main()).map_or(target.clone(), |inside| place.checkout.join(inside));
        serde_json::Value::from(path::normalise(&own).to_string_lossy()).to_string()
    });
    rewritten.into_owned()
}

/// `use` also takes a folder without `./`.
fn is_path(word: &str, folder: &Path) -> bool {
    let is_syntax = word.starts_with("//") || ["go", "toolchain", "godebug", "use", "replace"].contains(&word);
    !is_syntax && (word.starts_with(['.', '/']) || folder.join(word).join("go.mod").exists())
}
