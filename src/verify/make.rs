//! Sees to it that `make test` runs its recipe. Unless the target is `.PHONY`, make takes a folder of that name
//! for the finished product, does nothing, and exits with 0.

use std::path::Path;

use super::environment::Environment;
use crate::config::Verifier;
use crate::error::Result;

/// Targets that stand for an action. Any other may be a product that is rightly up to date.
const CHECKS: [&str; 10] = ["test", "tests", "check", "checks", "spec", "specs", "e2e", "unit", "integration", "lint"];

/// Has GNU make 4 treat a check that is named like a folder as `.PHONY`, however deep in scripts it is started.
pub(super) fn run_recipes(environment: &mut Environment, verifier: &Verifier) {
    let folders: Vec<_> = CHECKS.into_iter().chain(goals(verifier)).map(|name| format!("{name}/.")).collect();
    // Make expands the variable once, and splits it at each space that has no backslash.
    let rule = format!(".PHONY:$$(subst /.,,$$(wildcard {}))", folders.join(" "));
    environment.add_option("GNUMAKEFLAGS", &format!("--eval={}", rule.replace(' ', r"\ ")));
}

/// Whether a run that succeeded left a check undone all the same: it has no recipe, a file has its name, or make is older.
pub(super) fn skipped_check(verifier: &Verifier, output: &str, environment: &Environment, dir: &Path) -> Result<bool> {
    if output.lines().any(says_check_is_done) {
        return Ok(true);
    }
    // Make may be silent or speak another language, so it is asked, if no recipe has shown itself.
    let only_make_spoke = output.lines().all(|line| line.starts_with("make") || line.starts_with("gmake"));
    if !only_make_spoke || !goals(verifier).any(|goal| CHECKS.contains(&goal)) {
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

/// The plain words among the arguments of a verifier that is make itself.
fn goals(verifier: &Verifier) -> impl Iterator<Item = &str> {
    let is_make = !verifier.shell
        && Path::new(&verifier.command).file_name().is_some_and(|name| name == "make" || name == "gmake");
    let previous = std::iter::once("").chain(verifier.args.iter().map(String::as_str));
    let words = verifier.args.iter().zip(previous).filter(|(_, previous)| !["-C", "-f", "-I"].contains(previous));
    words.map(|(word, _)| word.as_str()).filter(move |word| is_make && is_plain(word))
}

fn is_plain(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with('-')
        && word.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter))
}
