//! Sees to it that `make test` runs its recipes. Unless a target is `.PHONY`, make takes a folder of that name
//! for the finished product, does nothing, and exits with 0.
//!
//! So make is told that such a folder is no product: if it has the name of a check, or if it holds the project's own files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::isolation::Place;
use crate::config::Verifier;
use crate::error::Result;
use crate::git::Git;
use crate::ignored::Remade;
use crate::recipes::MAKEFILES;

/// Targets that stand for an action. Any other may be a product that is rightly up to date.
const CHECKS: [&str; 10] = ["test", "tests", "check", "checks", "spec", "specs", "e2e", "unit", "integration", "lint"];

/// How far below a Makefile a folder may lie that is taken for a target, such as `tests/unit`.
const MAX_DEPTH: usize = 2;
/// They must all fit into one variable.
const MAX_FOLDERS: usize = 300;

/// Has GNU make 4 treat those folders as `.PHONY`, however deep in scripts it is started.
pub(super) fn run_recipes(environment: &mut Environment, verifier: &Verifier, place: &Place<'_>) -> Result<()> {
    let checks: Vec<_> = CHECKS.into_iter().chain(goals(verifier)).map(|name| format!("{name}/.")).collect();
    let mut targets = vec![format!("$(subst /.,,$(wildcard {}))", checks.join(" "))];
    if is_make(verifier) || place.project(&MAKEFILES).is_some() {
        // Every make below this one gets the rule too. Where the file is not, the name means another folder.
        for SourceFolder { name, file } in source_folders(place.checkout)? {
            targets.push(format!("$(if $(wildcard {}),{})", file.display(), name.display()));
        }
    }
    // Make expands the variable once, and splits it at each space that has no backslash.
    let rule = targets.join(" ").replace('$', "$$").replace(' ', r"\ ");
    environment.add_option("GNUMAKEFLAGS", &format!("--eval=.PHONY:{rule}"));
    Ok(())
}

/// A folder that holds files which git carries. Both paths are relative to a Makefile.
struct SourceFolder {
    name: PathBuf,
    /// One of those files.
    file: PathBuf,
}

/// The nearest to a Makefile come first.
fn source_folders(checkout: &Path) -> Result<Vec<SourceFolder>> {
    let files = Git::at(checkout).unignored()?;
    let makefiles = files.iter().filter(|file| MAKEFILES.iter().any(|name| file.ends_with(name)));
    let starts: BTreeSet<_> = makefiles.filter_map(|makefile| makefile.parent()).collect();

    let mut folders = Vec::new();
    for (folder, file) in first_file_of_each_folder(&files) {
        let near_starts = folder.ancestors().skip(1).take(MAX_DEPTH).filter(|above| starts.contains(above));
        for start in near_starts.filter(|_| Remade::of(&checkout.join(folder)).is_none()) {
            if let Ok(name) = folder.strip_prefix(start)
                && let Ok(file) = file.strip_prefix(start)
            {
                folders.push(SourceFolder { name: name.to_owned(), file: file.to_owned() });
            }
        }
    }
    folders.sort_by_key(|folder| folder.name.iter().count());
    folders.truncate(MAX_FOLDERS);
    Ok(folders)
}

/// A hidden file such as `.gitkeep` does not count: it keeps a folder for products.
fn first_file_of_each_folder(files: &[PathBuf]) -> BTreeMap<&Path, &Path> {
    let mut first = BTreeMap::new();
    for file in files.iter().filter(|file| file.iter().all(|name| name.to_str().is_some_and(is_plain_name))) {
        for folder in file.ancestors().skip(1) {
            first.entry(folder).or_insert(file.as_path());
        }
    }
    first
}

/// Neither hidden, nor with a letter that means something to make.
fn is_plain_name(name: &str) -> bool {
    name.split('.').all(is_plain)
}

/// Whether a run that succeeded left a check undone all the same: it has no recipe, a file has its name, or make is older.
pub(super) fn skipped_check(verifier: &Verifier, output: &str, environment: &Environment, dir: &Path) -> Result<bool> {
    if output.lines().any(says_check_is_done) {
        return Ok(true);
    }
    // Make may be silent or speak another language, so it is asked, if no recipe has shown itself.
    let only_make_spoke = output.lines().all(|line| line.starts_with("make") || line.starts_with("gmake"));
    if !only_make_spoke || !goals(verifier).iter().any(|goal| CHECKS.contains(goal)) {
        return Ok(false);
    }
    let question = environment.process(&verifier.command, dir).args(["-q"]).args(&verifier.args);
    Ok(question.timeout(verifier.timeout()).run()?.success())
}

/// Only the outermost make counts: in a recursive build, many folders have nothing to check.
fn says_check_is_done(line: &str) -> bool {
    let Some(message) = line.strip_prefix("make: ").or_else(|| line.strip_prefix("gmake: ")) else { return false };
    let target = message
        .strip_suffix("' is up to date.")
        .or_else(|| message.strip_prefix("Nothing to be done for ")?.strip_suffix("'."));
    target.is_some_and(|target| CHECKS.contains(&target.trim_start_matches(['\'', '`'])))
}

fn is_make(verifier: &Verifier) -> bool {
    let program = Path::new(&verifier.command).file_name();
    !verifier.shell && program.is_some_and(|name| name == "make" || name == "gmake")
}

/// The plain words among the arguments of a verifier that is make itself.
fn goals(verifier: &Verifier) -> Vec<&str> {
    if !is_make(verifier) {
        return Vec::new();
    }
    let mut goals = Vec::new();
    let mut words = verifier.args.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word {
            "-C" | "-f" | "-I" => _ = words.next(),
            _ if is_plain(word) => goals.push(word),
            _ => {}
        }
    }
    goals
}

fn is_plain(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with('-')
        && word.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter))
}
