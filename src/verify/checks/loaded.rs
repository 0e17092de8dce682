//! The files that a runner loads because its command or its settings name them, as `setupFiles` does.

use std::path::{Path, PathBuf};

use once_cell::sync::Lazy;
use regex::Regex;

use super::catalogue::Tool;
use super::files::ChangedFiles;
use super::launch::Launch;
use super::sections;
use crate::fs::path;
use crate::text::wildcard;

/// An option or a key, and a value or a list of them.
static LOADING: Lazy<Regex> = Lazy::new(|| {
    let pattern = concat!(
        r#"(?:(?:^|[\s"'])(?:-[rpc]|--(?:require|import|config|file|options|test-reporter|experimental-loader))[ =]"#,
        r#"|\b(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment|testRunner|testResultsProcessor|reporters|"#,
        r#"snapshotSerializers|require|file|pytest_plugins)["']?\s*[:=]\s*)(\[[^\]]*\]|\S+)"#
    );
    Regex::new(pattern).expect("built-in patterns compile")
});

/// What the base's runner is told.
pub(super) struct RunnerSettings {
    dir: PathBuf,
    /// Its commands, and its settings in the verifier's folder.
    text: String,
    /// Paths or Python modules, relative to `dir`.
    loaded: Vec<String>,
}

impl RunnerSettings {
    pub(super) fn of(launch: &Launch, tools: &[&Tool], files: &ChangedFiles, dir: &Path) -> Self {
        let mut parts: Vec<_> = launch.runner_commands().map(|command| command.join(" ")).collect();
        for file in files.names_in(dir) {
            parts.extend(settings_in(&file, tools, files));
        }
        let text = parts.join("\n");
        let loaded = if text.is_empty() { Vec::new() } else { loaded_by(&text) };
        Self { dir: dir.to_owned(), text, loaded }
    }

    pub(super) fn runs_doctests(&self) -> bool {
        self.text.contains("doctest")
    }

    /// Whether Python's doctest is given a page by its name or by a pattern.
    pub(super) fn runs_page(&self, name: &str) -> bool {
        let mut words = self.text.split(|letter: char| letter.is_whitespace() || "\"'=,[]/".contains(letter));
        self.runs_doctests() && words.any(|word| word.contains('.') && wildcard::matches(word, name))
    }

    pub(super) fn loads(&self, file: &Path) -> bool {
        self.loaded.iter().any(|name| {
            let as_path = path::normalise(&self.dir.join(name));
            let as_module = PathBuf::from(name.replace('.', "/") + ".py");
            file == as_path
                || (name.starts_with('.') && file.with_extension("") == as_path)
                || file.ends_with(as_module)
        })
    }
}

fn settings_in(file: &Path, tools: &[&Tool], files: &ChangedFiles) -> Option<String> {
    if tools.iter().any(|tool| tool.settings.cover(file)) {
        return files.base_text(file);
    }
    let all = tools.iter().flat_map(|tool| &tool.sections);
    let own: Vec<_> = all.filter(|section| section.block.is_none() && section.files.cover(file)).collect();
    let text = own.first().and_then(|_| files.base_text(file))?;
    let parts = own.iter().filter_map(|section| sections::splice(section, &file.to_string_lossy(), &text, &text));
    Some(parts.map(|part| part.old_checks).collect())
}

fn loaded_by(settings: &str) -> Vec<String> {
    let values = LOADING.captures_iter(settings).map(|found| found.extract::<1>().1[0].replace("<rootDir>", "."));
    let words = values.flat_map(|value| {
        value
            .split(|letter: char| letter.is_whitespace() || "[]\"',".contains(letter))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    });
    words.filter(|word| !word.is_empty()).collect()
}
