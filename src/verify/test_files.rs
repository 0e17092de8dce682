//! Knows test files by their names.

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
