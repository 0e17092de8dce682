//! Decides for each changed file whether it is a check, holds some, or is code.

use std::path::{Path, PathBuf};

use once_cell::sync::Lazy;
use regex::Regex;

use super::catalogue::{CATALOGUE, Tool, choice_of_user};
use super::files::ChangedFiles;
use super::launch::{Launch, reached_scripts};
use super::loaded::RunnerSettings;
use super::sections::{self, Splice};
use super::{ChangedCheck, CheckRole, doctests, helpers, outline, rust_files, targets};
use crate::config::Verifier;
use crate::env::FOLDER;
use crate::fs::path;
use crate::recipes::{Dialect, JUSTFILES, MAKEFILES};
use crate::snapshot::{FileVersion, FileVersions, Replacement};
use crate::text::{json, wildcard};

/// The endings of the files that may be tests or hold some, whatever they are called.
const SOURCE_EXTENSIONS: &str = "rs|py|go|rb|js|jsx|[cm]js|ts|tsx|[cm]ts";
/// Those of scripts that may start tests, and of pages that may have examples.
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

/// Whether its name alone makes a file a test, or something that only tests use.
pub(in crate::verify) fn is_test_path(path: &Path) -> bool {
    !CATALOGUE.code.cover(path) && CATALOGUE.runners.iter().any(|tool| tool.tests.cover(path))
}

pub(super) struct Classifier<'a> {
    launch: &'a Launch,
    files: &'a ChangedFiles,
    globs: &'a [String],
    tools: Vec<&'static Tool>,
    settings: RunnerSettings,
    may_run_tests: bool,
    new_packages: Vec<&'a Path>,
    unchanged_examples: doctests::Unchanged,
}

impl<'a> Classifier<'a> {
    pub(super) fn new(verifier: &Verifier, launch: &'a Launch, files: &'a ChangedFiles, globs: &'a [String]) -> Self {
        let tools = launch.tools();
        let settings = RunnerSettings::of(launch, &tools, files, &path::normalise(verifier.cwd.as_ref()));
        let new_packages = files.all.iter().filter_map(|file| new_package(file, files)).collect();
        let python = files.all.iter().filter(|file| has_extension(&file.path, "py") && settings.runs_doctests());
        let unchanged_examples = doctests::Unchanged::in_python(python);
        Self {
            launch,
            files,
            globs,
            tools,
            settings,
            may_run_tests: launch.may_run_tests(),
            new_packages,
            unchanged_examples,
        }
    }

    pub(super) fn changed_checks(&self) -> Vec<ChangedCheck> {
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
        choice_of_user(self.globs, &file.path) == Some(false)
            || file.path.starts_with(FOLDER)
            || is_first_starter
            || self.new_packages.iter().any(|folder| file.path.starts_with(folder))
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
        if choice_of_user(self.globs, &file.path) == Some(true) || is_test_path(&file.path) {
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

/// The folder of a Node package that the change adds. Its runner would fail without tests, so it keeps its own.
fn new_package<'f>(manifest: &'f FileVersions, files: &ChangedFiles) -> Option<&'f Path> {
    let is_added = manifest.path.ends_with("package.json") && manifest.old.is_none();
    let folder = manifest.path.parent().filter(|_| is_added && !is_test_path(&manifest.path))?;
    let has_script = json::parse(manifest.new_text()).ok()?["scripts"]["test"].is_string();
    let holds_only_new_files = files.names_in(folder).iter().all(|name| is_all_new(name, files));
    (has_script && holds_only_new_files && folder != Path::new("")).then_some(folder)
}

/// Of a file, or of what has changed in a folder. A folder in which nothing has changed is ignored by git, or old.
fn is_all_new(name: &PathBuf, files: &ChangedFiles) -> bool {
    let mut changed = files.all.iter().filter(|file| file.path.starts_with(name)).peekable();
    let is_made_by_a_tool = ["node_modules", "dist", "coverage"].iter().any(|made| name.ends_with(made));
    is_made_by_a_tool || (changed.peek().is_some() && changed.all(|file| file.old.is_none()))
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

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|kind| wildcard::one_of(SOURCE_EXTENSIONS, &kind.to_string_lossy()))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|kind| kind == extension)
}

impl CheckRole {
    pub(super) fn of(old: &str, new: &str, without_tests: Self) -> Self {
        let holds_tests = [old, new].iter().any(|text| !outline::tests_in(text).is_empty());
        if holds_tests { Self::Tests } else { without_tests }
    }
}

impl ChangedCheck {
    pub(super) fn whole(file: &FileVersions, role: CheckRole) -> Self {
        let restored = file.old.as_ref().map_or(Replacement::Absent, |old| Replacement::Entry(old.entry.clone()));
        Self {
            path: file.path.clone(),
            role,
            old: shown(file.old.as_ref()),
            new: shown(file.new.as_ref()),
            is_added: file.old.is_none(),
            restored: Some(restored),
        }
    }

    /// `None` if the checks in the file are as they were.
    pub(super) fn part(file: &FileVersions, splice: Splice) -> Option<Self> {
        if !splice.differs() {
            return None;
        }
        let holds_tests = is_source(&file.path) && !file.path.to_string_lossy().contains(".config.");
        let restored = match (&file.new, &file.old) {
            (None, _) if holds_tests => None,
            (_, None) if splice.restored.is_empty() && !holds_tests => Some(Replacement::Absent),
            (new, old) => {
                let mode = new.as_ref().or(old.as_ref())?.entry.mode.clone();
                Some(Replacement::Text { text: splice.restored, mode })
            }
        };
        Some(Self {
            path: file.path.clone(),
            role: if holds_tests { CheckRole::Tests } else { CheckRole::Setting },
            is_added: splice.old_checks.is_empty(),
            old: splice.old_checks,
            new: splice.new_checks,
            restored,
        })
    }
}

fn shown(version: Option<&FileVersion>) -> String {
    let Some(FileVersion { entry, text }) = version else { return String::new() };
    text.clone().unwrap_or_else(|| format!("(not shown: {:.12})\n", entry.id))
}
