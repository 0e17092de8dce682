//! Files whose names do not say that they are checks, and files that are code although their names say otherwise.
//!
//! Code that only tests import is still code. Taking it for a check would run the base's tests on the base's code, so a
//! file needs a clear sign, too, of being there for tests alone.

use std::path::{Path, PathBuf};

use once_cell::sync::Lazy;
use regex::Regex;

use super::catalogue::CATALOGUE;
use super::check::ChangedCheck;
use super::files::ChangedFiles;
use super::names::{has_word, is_source, is_test_path, module_name, stem_of};
use super::{outline, rust_tests};
use crate::snapshot::FileVersions;

static FRAMEWORK: Lazy<Regex> = Lazy::new(|| {
    compile(
        r#"^(?:import )?\s*"testing"$|^(?:import|from) (?:pytest|unittest)\b|["'](?:vitest|node:test|chai|sinon|@jest/globals)["']"#,
    )
});
static FUNCTION: Lazy<Regex> =
    Lazy::new(|| compile(r"^(?:export |pub |async )*(?:def |function |fn |const (?:\w+) = (?:async )?\()(\w*)"));

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?mR){pattern}")).expect("built-in patterns compile")
}

/// Whether the base has a file for its tests alone, outside their folders.
pub(super) fn is_helper(file: &FileVersions, files: &ChangedFiles) -> bool {
    let text = file.old_text();
    let name = module_name(&file.path);
    let may_be_one = ["test", "assert", "chai", "sinon", "jest"].iter().any(|word| text.contains(word));
    let has_sign = may_be_one && (name == "testing" || FRAMEWORK.is_match(text) || only_asserts(text));
    if !has_sign {
        return false;
    }
    let mut users = files.base_files_that_import(&name);
    users.retain(|user| *user != file.path && user.extension().is_none_or(|kind| kind != "md" && kind != "rst"));
    // What has tests of its own is under test.
    let is_its_own_test = |user: &Path| user.file_name().is_some_and(|it| it.to_string_lossy().contains(&name));
    !users.is_empty() && users.iter().all(|user| is_test_path(user) && !is_its_own_test(user))
}

/// Whether each of its functions is an assertion by its name.
fn only_asserts(text: &str) -> bool {
    let names: Vec<_> = FUNCTION.captures_iter(text).map(|found| found.extract::<1>().1[0]).collect();
    !names.is_empty() && names.iter().all(|name| name.starts_with("assert") || name.starts_with("expect"))
}

/// Whether Rust's test code beside a file, and no other code there, compiles that file in as data.
pub(super) fn is_included_by_tests(file: &FileVersions, files: &ChangedFiles) -> bool {
    if file.old.is_none() || !file.path.iter().any(|folder| folder == "src") {
        return false;
    }
    let mention = format!("{}\")", file.path.file_name().unwrap_or_default().display());
    let mut sources: Vec<_> = file.path.ancestors().skip(1).take(2).flat_map(|folder| files.names_in(folder)).collect();
    sources.retain(|source| source.extension().is_some_and(|kind| kind == "rs"));
    let mut texts: Vec<_> = sources.iter().filter_map(|source| files.base_text(source)).collect();
    texts.retain(|text| text.contains(&mention));
    let is_in_tests_alone =
        |text: &String| rust_tests::splice("", text).is_some_and(|it| !it.restored.contains(&mention));
    !texts.is_empty() && texts.iter().all(is_in_tests_alone)
}

/// Whether only its folder's name makes a file a check, and the folder holds code, as one called `spec` may.
pub(super) fn is_code_in_test_folder(file: &FileVersions, files: &ChangedFiles) -> bool {
    let text = if file.old.is_some() { file.old_text() } else { file.new_text() };
    let name = Path::new("any").join(file.path.file_name().unwrap_or_default());
    let outermost = file.path.ancestors().skip(1).filter(|folder| is_test_path(&folder.join("any"))).last();
    let Some(folder) = outermost.filter(|_| !is_test_path(&name) && outline::tests_in(text).is_empty()) else {
        return false;
    };
    let folder_name = stem_of(folder);
    if folder_name.to_lowercase().contains("test") || folder_name.starts_with("__") {
        return false;
    }
    let is_own_test = |other: &PathBuf| {
        let subject = stem_of(other).replace("_test", "").replace("test_", "");
        *other != file.path && is_source(other) && subject == stem_of(&file.path)
    };
    let has_own_test = is_source(&file.path) && files.names_in(&file.path.with_file_name("")).iter().any(is_own_test);
    let is_code = |user: &PathBuf| is_source(user) && !is_test_path(user) && !is_runners_own(user);
    has_own_test || files.base_files_that_import(&folder_name).iter().any(is_code)
}

fn is_runners_own(file: &Path) -> bool {
    CATALOGUE.runners.iter().any(|tool| tool.settings.cover(file))
}

/// Whether changed code imports a new file, which is then code too.
pub(super) fn is_imported_by_code(added: &Path, checks: &[ChangedCheck], files: &ChangedFiles) -> bool {
    let name = module_name(added);
    let mut code = files.all.iter().filter(|file| checks.iter().all(|check| check.path != file.path));
    code.any(|file| {
        let mut imports =
            file.new_text().lines().filter(|line| ["import", "require"].iter().any(|it| line.contains(it)));
        file.path.extension() == added.extension() && imports.any(|line| has_word(line, &name))
    })
}
