//! What `tools.toml` says, and the patterns in it.

use std::collections::BTreeMap;
use std::path::Path;

use once_cell::sync::Lazy;
use serde::Deserialize;

use crate::text::wildcard;

pub(super) static CATALOGUE: Lazy<Catalogue> =
    Lazy::new(|| toml_edit::de::from_str(include_str!("tools.toml")).expect("the built-in catalogue parses"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Catalogue {
    /// Paths that no pattern for tests applies to.
    pub code: Patterns,
    #[serde(rename = "runner")]
    pub runners: Vec<Tool>,
    #[serde(rename = "linter")]
    pub linters: Vec<Tool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Tool {
    /// For the file's reader.
    name: String,
    /// The words by which a command shows that it starts this tool. Others may stand between them.
    commands: Vec<String>,
    /// Tests, with their helpers, fixtures and snapshots.
    pub tests: Patterns,
    /// Names that code may have too.
    pub tests_if_they_assert: Patterns,
    /// Files that the tool loads just because they exist.
    pub settings: Patterns,
    /// Files that would be loaded in place of the tool itself.
    pub settings_if_added: Patterns,
    #[serde(rename = "section")]
    pub sections: Vec<Section>,
}

/// A part of a file whose other parts are no checks. One of the keys after `files` says which.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Section {
    pub files: Patterns,
    /// Dotted keys of a JSON or TOML file.
    pub keys: Vec<String>,
    /// For some TOML tables: a regular expression for the keys in them that count.
    pub keys_with: BTreeMap<String, String>,
    /// TOML tables that get back the entries which they lost, and keep their new ones.
    pub additive_keys: Vec<String>,
    /// A regular expression for the whole part.
    pub pattern: Option<String>,
    /// The text before which a part that `pattern` finds is put back. The default is the end of the file.
    pub before: Option<String>,
    /// A regular expression for the first line of an indented block.
    pub block: Option<String>,
    /// A regular expression. If either version matches it, or a block has come or gone, the whole file is the part.
    pub whole_if: Option<String>,
}

impl Tool {
    pub(super) fn is_started_by(&self, command: &[String]) -> bool {
        self.commands.iter().any(|signs| {
            let mut words = command.iter().map(|word| program_name(word));
            signs.split(' ').all(|sign| words.any(|word| word == sign))
        })
    }
}

/// Without its folder.
pub(super) fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Each may match at any depth, unless it starts with a slash. One that ends with a slash names a folder.
#[derive(Default, Deserialize)]
pub(super) struct Patterns(Vec<String>);

impl Patterns {
    pub(super) fn cover(&self, path: &Path) -> bool {
        let names = wildcard::names(path);
        self.0.iter().any(|pattern| covers(pattern, &names))
    }
}

fn covers(pattern: &str, names: &[&str]) -> bool {
    let names = if pattern.ends_with('/') { &names[..names.len().saturating_sub(1)] } else { names };
    let starts = if pattern.starts_with('/') { 1 } else { names.len() };
    (0..starts).any(|start| {
        let mut rest = names[start..].iter();
        let mut parts = pattern.split('/').filter(|part| !part.is_empty());
        parts.all(|part| rest.next().is_some_and(|name| wildcard::matches(part, name)))
    })
}

/// What the last of the user's globs that covers a path says: that it is a check, or with `!`, that it is none.
pub(super) fn choice_of_user(globs: &[String], path: &Path) -> Option<bool> {
    let path = path.to_string_lossy();
    globs.iter().rev().find_map(|glob| {
        let pattern = glob.trim_start_matches('!');
        let is_anchored = pattern.trim_end_matches('/').contains('/');
        let pattern = if is_anchored { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") };
        wildcard::covers(&pattern, &path).then(|| !glob.starts_with('!'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_regular_expression_compiles() {
        for tool in CATALOGUE.runners.iter().chain(&CATALOGUE.linters) {
            for section in &tool.sections {
                for pattern in [&section.pattern, &section.block, &section.whole_if].into_iter().flatten() {
                    assert!(regex::Regex::new(pattern).is_ok(), "{}: {pattern}", tool.name);
                }
            }
        }
    }

    #[test]
    fn a_pattern_names_a_file_or_a_folder_at_any_depth_unless_it_is_anchored() {
        for (pattern, path, is_covered) in [
            ("test/", "a/test/b.js", true),
            ("test/", "bin/test", false),
            ("/t/", "t/a.t", true),
            ("/t/", "src/t/a.js", false),
            (".cargo/config.toml", "crate/.cargo/config.toml", true),
            (".cargo/config.toml", "config.toml", false),
        ] {
            assert_eq!(Patterns(vec![pattern.into()]).cover(path.as_ref()), is_covered, "{pattern} {path}");
        }
    }

    #[test]
    fn the_last_glob_of_the_user_decides() {
        let globs = ["*.out", "qa/**", "!qa/lib/"].map(String::from);
        for (path, choice) in [("a/b.out", Some(true)), ("qa/a", Some(true)), ("qa/lib/a", Some(false)), ("a/qa", None)]
        {
            assert_eq!(choice_of_user(&globs, path.as_ref()), choice, "{path}");
        }
    }
}
