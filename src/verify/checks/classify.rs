//! Decides for each changed file whether it is a check, holds some, or is code.

use std::path::Path;

use once_cell::sync::Lazy;
use regex::Regex;

use super::catalogue::{CATALOGUE, Tool, choice_of_user};
use super::check::{ChangedCheck, CheckRole};
use super::files::ChangedFiles;
use super::launch::{Launch, reached_scripts};
use super::loaded::RunnerSettings;
use super::names::{has_extension, is_source, is_test_path};
use super::sections::{self, Splice};
use super::{doctests, helpers, outline, rust_files, targets};
use crate::config::Verifier;
use crate::env::FOLDER;
use crate::fs::path;
use crate::recipes::{Dialect, JUSTFILES, MAKEFILES};
use crate::snapshot::FileVersions;
use crate::text::{json, wildcard};

/// The endings of scripts that may start tests, and of pages that may have examples.
const OTHER_EXTENSIONS: &str = "sh|bash|mk|just|md|rst";

/// Whether a changed file is worth reading. Data is not copied just to find that it holds no check.
pub(in crate::verify) fn may_hold_checks(path: &Path, globs: &[String]) -> bool {
    let is_named_by = |tool: &Tool| {
        let lists = [&tool.tests, &tool.tests_if_they_assert, &tool.settings, &tool.settings_if_added];
        lists.into_iter().chain(tool.sections.iter().map(|section| &section.files)).any(|list| list.cover(path))
    };
    path.extension().is_none_or(|kind| wildcard::one_of(OTHER_EXTENSIONS, &kind.to_string_lossy()))
        || is_source(path)
        || path.starts_with(FOLDER)
        || CATALOGUE.runners.iter().chain(&CATALOGUE.linters).any(is_named_by)
        || choice_of_user(globs, path) == Some(true)
}

/// What a change does to the checks of one verifier.
pub(in crate::verify) struct ChangedChecks {
    pub launch: Launch,
    pub files: Vec<ChangedCheck>,
}

impl ChangedChecks {
    /// `globs` is `verification.checks`.
    pub(in crate::verify) fn of(verifier: &Verifier, files: &ChangedFiles, globs: &[String]) -> Self {
        let launch = Launch::of(verifier, files);
        let files = Classifier::new(verifier, &launch, files, globs).changed_checks();
        Self { launch, files }
    }

    pub(in crate::verify) fn at(&self, path: &Path) -> Option<&ChangedCheck> {
        self.files.iter().find(|check| check.path == path)
    }
}

struct Classifier<'a> {
    launch: &'a Launch,
    files: &'a ChangedFiles,
    globs: &'a [String],
    tools: Vec<&'static Tool>,
    settings: RunnerSettings,
    may_run_tests: bool,
    unchanged_examples: doctests::Unchanged,
}

impl<'a> Classifier<'a> {
    fn new(verifier: &Verifier, launch: &'a Launch, files: &'a ChangedFiles, globs: &'a [String]) -> Self {
        let tools = launch.tools();
        let settings = RunnerSettings::of(launch, &tools, files, &path::normalise(verifier.cwd.as_ref()));
        let python = files.all.iter().filter(|file| has_extension(&file.path, "py") && settings.runs_doctests());
        let unchanged_examples = doctests::Unchanged::in_python(python);
        Self { launch, files, globs, tools, settings, may_run_tests: launch.may_run_tests(), unchanged_examples }
    }

    fn changed_checks(&self) -> Vec<ChangedCheck> {
        let mut checks = Vec::new();
        let mut rust_sources = Vec::new();
        for file in self.files.all.iter().filter(|file| !self.is_exempt(file)) {
            if let Some(role) = self.role_of_whole(file) {
                checks.push(ChangedCheck::whole(file, role));
            } else if has_extension(&file.path, "rs") {
                rust_sources.push(file);
            } else {
                checks.extend(ChangedCheck::part(file, self.splice(file)));
            }
        }
        let all = checks.iter().filter(|check| check.is_added && check.role == CheckRole::Support);
        let code: Vec<_> = all
            .map(|check| check.path.clone())
            .filter(|it| helpers::is_imported_by_code(it, &checks, self.files))
            .collect();
        checks.retain(|check| !code.contains(&check.path));
        if self.may_run_tests {
            checks.extend(rust_files::changed_checks(&rust_sources, self.files));
        }
        checks
    }

    fn is_exempt(&self, file: &FileVersions) -> bool {
        let is_first_starter = self.launch.is_new() && self.launch.scripts.contains(&file.path) && file.old.is_none();
        choice_of_user(self.globs, &file.path) == Some(false) || file.path.starts_with(FOLDER) || is_first_starter
    }

    /// `None` unless all of the file is a check.
    fn role_of_whole(&self, file: &FileVersions) -> Option<CheckRole> {
        if self.is_setting(file) {
            return Some(CheckRole::Setting);
        }
        let is_check = self.may_run_tests && self.is_for_tests(file);
        is_check.then(|| CheckRole::of(file.old_text(), file.new_text(), CheckRole::Support))
    }

    fn is_for_tests(&self, file: &FileVersions) -> bool {
        if choice_of_user(self.globs, &file.path) == Some(true) {
            return true;
        }
        if is_test_path(&file.path) && !helpers::is_code_in_test_folder(file, self.files) {
            return true;
        }
        if is_source(&file.path) {
            return is_test(file) || helpers::is_helper(file, self.files);
        }
        is_test(file) || self.has_changed_examples(file) || helpers::is_included_by_tests(file, self.files)
    }

    /// Of a page whose examples are run as tests.
    fn has_changed_examples(&self, page: &FileVersions) -> bool {
        let name = page.path.file_name().unwrap_or_default().to_string_lossy();
        let is_in_rustdoc = || {
            let root = self.files.base_text(&page.path.with_file_name("src/lib.rs")).unwrap_or_default();
            root.lines().any(|line| line.contains("doc = include_str!") && line.contains(&*name))
        };
        doctests::differ_in_page(page.old_text(), page.new_text())
            && (self.settings.runs_page(&name) || is_in_rustdoc())
    }

    fn is_setting(&self, file: &FileVersions) -> bool {
        let path = &file.path;
        let is_added = file.old.is_none();
        let is_loaded = |tool: &&Tool| tool.settings.cover(path) || (is_added && tool.settings_if_added.cover(path));
        let is_starter = self.launch.scripts.contains(path) && outline::tests_in(file.old_text()).is_empty();
        self.tools.iter().any(is_loaded) || is_starter || self.settings.loads(path) || self.swaps_recipes(file)
    }

    /// Whether a Makefile comes or goes in a folder that had one, so that another is read.
    fn swaps_recipes(&self, file: &FileVersions) -> bool {
        let Some(names) =
            [MAKEFILES, JUSTFILES].into_iter().find(|names| names.iter().any(|it| file.path.ends_with(it)))
        else {
            return false;
        };
        let had_one = names.iter().any(|name| self.files.base_text(&file.path.with_file_name(name)).is_some());
        !self.launch.goals.is_empty() && had_one && (file.old.is_none() || file.new.is_none())
    }

    /// The checks inside a file that holds other things too.
    fn splice(&self, file: &FileVersions) -> Splice {
        let old = file.old_text();
        let mut splice = Splice::of_nothing(file.new_text());
        let sections = self.tools.iter().flat_map(|tool| &tool.sections);
        // A package that is gone takes its settings with it.
        let is_gone_package = file.new.is_none() && file.path.ends_with("Cargo.toml");
        for section in sections.filter(|section| section.files.cover(&file.path) && !is_gone_package) {
            splice.and(sections::splice(section, &file.path.to_string_lossy(), old, &splice.restored));
        }
        if has_extension(&file.path, "py") && self.settings.runs_doctests() && file.new.is_some() {
            splice.and(Some(doctests::splice_python(old, &splice.restored, &self.unchanged_examples)));
        }
        if !self.launch.is_new() && file.old.is_some() && file.new.is_some() {
            splice.and(self.splice_starters(&file.path, old, &splice.restored));
        }
        if file.path.ends_with("package.json") && file.old.is_none() && !self.launch.is_new() && self.may_run_tests {
            splice.and(without_test_script(&splice.restored));
        } else if file.path.ends_with("package.json") && self.may_run_tests {
            splice.and(with_all_workspaces(old, &splice.restored));
        }
        splice
    }

    fn splice_starters(&self, path: &Path, old: &str, new: &str) -> Option<Splice> {
        if path.ends_with("package.json") {
            let names = reached_scripts(&json::parse(old).ok()?, &self.launch.script_words);
            let keys: Vec<_> = names.iter().map(|name| vec!["scripts", name]).collect();
            return sections::splice_json(&keys, old, new);
        }
        let is_named = |names: [&str; 3]| names.iter().any(|name| path.ends_with(name));
        let dialect = if is_named(MAKEFILES) || has_extension(path, "mk") {
            Dialect::Make
        } else if is_named(JUSTFILES) || has_extension(path, "just") {
            Dialect::Just
        } else {
            return None;
        };
        (!self.launch.goals.is_empty()).then(|| targets::splice(&self.launch.goals, dialect, old, new))
    }
}

/// A new package's runner would fail without its tests, and its workspace without a script.
fn without_test_script(package: &str) -> Option<Splice> {
    json::parse(package).ok()?["scripts"]["test"].as_str()?;
    let splice = sections::splice_json(&[vec!["scripts", "test"]], r#"{"scripts": {"test": "exit 0"}}"#, package)?;
    Some(Splice { old_checks: String::new(), ..splice })
}

/// A package that leaves the workspace takes its tests out of the run. New ones may come in.
fn with_all_workspaces(old: &str, new: &str) -> Option<Splice> {
    let members = |text| json::parse(text).ok()?["workspaces"].as_array().cloned();
    let mut all = members(new).unwrap_or_default();
    let lost: Vec<_> = members(old)?.into_iter().filter(|member| !all.contains(member)).collect();
    all.extend(lost);
    sections::splice_json(&[vec!["workspaces"]], &serde_json::json!({"workspaces": all}).to_string(), new)
}

/// Whether its text shows that a file is a test, wherever the runner is told to look.
fn is_test(file: &FileVersions) -> bool {
    static ASSERTION: Lazy<Regex> =
        Lazy::new(|| Regex::new(r"(?i)assert|\bexpect\w*\(|\.should\b").expect("built-in patterns compile"));
    static FRAMEWORK: Lazy<Regex> = Lazy::new(|| {
        let pattern = r#"(?m)^(?:import|from) (?:pytest|unittest)\b|^def test_|^class Test|^(?:RSpec\.)?(?:describe|it|test)[( ]+['"`A-Z]"#;
        Regex::new(pattern).expect("built-in patterns compile")
    });
    // The base decides, so that code cannot pass for a test by gaining one.
    let text = if file.old.is_some() { file.old_text() } else { file.new_text() };
    if has_extension(&file.path, "rs") || CATALOGUE.code.cover(&file.path) {
        return false;
    }
    if CATALOGUE.runners.iter().any(|tool| tool.tests_if_they_assert.cover(&file.path)) {
        return ASSERTION.is_match(text);
    }
    let may_be = is_source(&file.path)
        && ["assert", "expect"].iter().any(|word| text.contains(word))
        && !text.contains("import.meta.vitest");
    may_be && FRAMEWORK.is_match(text) && outline::tests_in(text).iter().any(|test| ASSERTION.is_match(test.text))
}
