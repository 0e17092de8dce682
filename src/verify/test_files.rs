//! Knows test files by their names, and the rule that runs them in a Makefile.

use std::path::Path;

use crate::text::wildcard;

const FOLDERS: [&str; 7] = ["test", "tests", "__tests__", "spec", "specs", "e2e", "testdata"];
const NAMES: [&str; 11] = [
    "test_*",
    "*_test.*",
    "*_tests.*",
    "*.test.*",
    "*.spec.*",
    "*_spec.*",
    "*Test.*",
    "*Tests.*",
    "test.*",
    "tests.*",
    "conftest.py",
];

pub(crate) fn is_test_file(path: &Path) -> bool {
    let mut folders = path.iter().rev().skip(1);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    folders.any(|folder| FOLDERS.iter().any(|known| folder == *known)) || wildcard::any(&NAMES, &name)
}

/// The line of the rule for `test`, and its recipe.
pub(super) fn test_recipe(makefile: &str) -> String {
    let mut lines = makefile.lines().skip_while(|line| !is_test_rule(line));
    let rule = lines.next();
    rule.into_iter().chain(lines.take_while(|line| line.starts_with('\t'))).collect()
}

fn is_test_rule(line: &str) -> bool {
    let Some((targets, rest)) = line.split_once(':') else { return false };
    let is_recipe_or_comment = line.starts_with(['\t', '#']);
    let is_assignment = targets.contains('=') || rest.starts_with('=');
    !is_recipe_or_comment && !is_assignment && targets.split_whitespace().any(|name| name == "test")
}
