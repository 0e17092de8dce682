//! Tells a change's checks from its code.
//!
//! The checks are all that decides whether a test passes, other than the code under test. `tools.toml` lists them for
//! each tool, `launch` finds the scripts and targets that start it, and the config adds more. For each changed file that
//! holds some, [`ChangedCheck`] says what the file would be with the base's checks and the new code.

mod catalogue;
mod classify;
mod doctests;
mod files;
#[cfg(any(test, fuzzing))]
pub(super) mod fuzzing;
mod helpers;
mod launch;
mod loaded;
pub(super) mod outline;
mod rust_files;
mod rust_tests;
mod sections;
mod targets;

use std::path::{Path, PathBuf};

pub(super) use self::classify::{is_test_path, may_hold_checks};
pub(super) use self::files::ChangedFiles;
pub(super) use self::launch::Launch;
use crate::config::Verifier;
use crate::snapshot::Replacement;

const CHECK_WORDS: [&str; 9] = ["test", "check", "spec", "lint", "verify", "unit", "e2e", "smoke", "integration"];

/// What a change does to the checks of one verifier.
pub(super) struct ChangedChecks {
    pub launch: Launch,
    pub files: Vec<ChangedCheck>,
}

/// One changed file that is a check, or holds some.
pub(super) struct ChangedCheck {
    pub path: PathBuf,
    pub role: CheckRole,
    /// The checks in it, as text. A version that is absent is empty, and one that is no text is named by its hash.
    pub old: String,
    pub new: String,
    /// The base has no check here.
    pub is_added: bool,
    /// What to put at its path for the run with the base's checks. `None` if the tests were inside a file that is gone.
    pub restored: Option<Replacement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CheckRole {
    Tests,
    /// A helper, a fixture or a snapshot, which matters only to the tests that use it.
    Support,
    /// It starts or sets up the runner, and so matters to every test.
    Setting,
}

impl ChangedChecks {
    /// `globs` is `verification.checks`.
    pub(super) fn of(verifier: &Verifier, files: &ChangedFiles, globs: &[String]) -> Self {
        let launch = Launch::of(verifier, files);
        let files = classify::Classifier::new(verifier, &launch, files, globs).changed_checks();
        Self { launch, files }
    }

    pub(super) fn at(&self, path: &Path) -> Option<&ChangedCheck> {
        self.files.iter().find(|check| check.path == path)
    }
}

impl ChangedCheck {
    pub(super) fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// Whether a test's text names this file, or the file is named after the test's own.
    pub(super) fn serves(&self, test_file: &Path, text: &str) -> bool {
        let name = module_name(&self.path);
        has_word(text, &name) || name == stem_of(test_file)
    }

    /// Whether every line of the base's is still there.
    pub(super) fn only_gains(&self) -> bool {
        let mut new_lines = self.new.lines();
        self.old.lines().all(|old_line| new_lines.any(|line| line == old_line))
    }
}

/// A file's name up to its first dot.
pub(super) fn stem_of(path: &Path) -> String {
    path.file_prefix().unwrap_or_default().to_string_lossy().into_owned()
}

/// What other files call it when they import it.
fn module_name(path: &Path) -> String {
    let stem = stem_of(path);
    let is_folders_own = ["mod", "lib", "index", "__init__"].contains(&stem.as_str());
    if !is_folders_own && path.extension().is_none_or(|kind| kind != "go") {
        return stem;
    }
    path.ancestors().skip(1).map(stem_of).find(|folder| !["", "src"].contains(&folder.as_str())).unwrap_or(stem)
}

fn has_word(text: &str, word: &str) -> bool {
    let is_word_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut places = text.match_indices(word).map(|(at, _)| at);
    places.any(|at| !text[..at].ends_with(is_word_letter) && !text[at + word.len()..].starts_with(is_word_letter))
}

/// Whether a name has a word such as `test` or `checks` in it.
fn has_check_word(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|letter: char| !letter.is_alphanumeric()).map(|word| word.trim_end_matches('s'));
    words
        .any(|word| CHECK_WORDS.iter().any(|known| word == *known) || ["runtest", "pytest", "unittest"].contains(&word))
}
