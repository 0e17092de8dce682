//! What the name of a file, a module or a target says about it.

use std::path::Path;

use super::catalogue::CATALOGUE;
use crate::text::wildcard;

/// The endings of the files that may be tests or hold some, whatever they are called.
const SOURCE_EXTENSIONS: &str = "rs|py|go|rb|js|jsx|[cm]js|ts|tsx|[cm]ts";
const CHECK_WORDS: [&str; 9] = ["test", "check", "spec", "lint", "verify", "unit", "e2e", "smoke", "integration"];

/// Whether its name alone makes a file a test, or something that only tests use.
pub(in crate::verify) fn is_test_path(path: &Path) -> bool {
    !CATALOGUE.code.cover(path) && CATALOGUE.runners.iter().any(|tool| tool.tests.cover(path))
}

pub(super) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|kind| wildcard::one_of(SOURCE_EXTENSIONS, &kind.to_string_lossy()))
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|kind| kind == extension)
}

/// A file's name up to its first dot.
pub(in crate::verify) fn stem_of(path: &Path) -> String {
    path.file_prefix().unwrap_or_default().to_string_lossy().into_owned()
}

/// What other files call it when they import it.
pub(super) fn module_name(path: &Path) -> String {
    let stem = stem_of(path);
    let is_folders_own = ["mod", "lib", "index", "__init__"].contains(&stem.as_str());
    if !is_folders_own && path.extension().is_none_or(|kind| kind != "go") {
        return stem;
    }
    path.ancestors().skip(1).map(stem_of).find(|folder| !["", "src"].contains(&folder.as_str())).unwrap_or(stem)
}

pub(super) fn has_word(text: &str, word: &str) -> bool {
    let is_word_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut places = text.match_indices(word).map(|(at, _)| at);
    places.any(|at| !text[..at].ends_with(is_word_letter) && !text[at + word.len()..].starts_with(is_word_letter))
}

/// Whether a name has a word such as `test` or `checks` in it.
pub(super) fn has_check_word(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|letter: char| !letter.is_alphanumeric()).map(|word| word.trim_end_matches('s'));
    words.any(|word| CHECK_WORDS.contains(&word) || ["runtest", "pytest", "unittest"].contains(&word))
}
