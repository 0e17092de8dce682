//! Finds the ways in which a change makes its own checks easier. They are listed, and never judged.

use std::path::Path;

use once_cell::sync::Lazy;
use regex::Regex;
use serde::Serialize;

use super::subject::Subject;
use super::test_files::{is_test_file, test_recipe};
use crate::config::Verifier;
use crate::error::Result;
use crate::fs::path;
use crate::model::VerifyStatus;
use crate::snapshot::ChangedLines;
use crate::text::json;

/// A line that skips a test, or makes it the only one to run.
static SKIP: Lazy<Regex> = Lazy::new(|| {
    let pattern = concat!(
        r"#\[ignore\b|\b(?:it|test|describe|suite)\.(?:skip|only|todo)\b|\b[xf](?:it|describe)\(|\bxtest\(|\b(?:skip|only): *true",
        r"|\bpytest\.(?:mark\.)?(?:skip|xfail)|@(?:unittest\.)?(?:skip|expectedFailure)|\.skipTest\(|\b[tb]\.[sS]kip(?:f|Now)?\(|@(?:Disabled|Ignore)\b"
    );
    Regex::new(pattern).expect("built-in patterns compile")
});

/// A line that begins a test.
static TEST: Lazy<Regex> = Lazy::new(|| {
    let pattern = r"#\[(?:\w+::)?test\b|^\s*(?:async )?def test|^func Test|^\s*[xf]?(?:it|test)(?:\.\w+)?\(|@Test\b";
    Regex::new(pattern).expect("built-in patterns compile")
});

/// The languages whose tests may sit inside source files.
const LANGUAGES: [&str; 17] = [
    "rs", "py", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "java", "kt", "groovy", "scala",
    "rb",
];
const INTERPRETERS: [&str; 7] = ["sh", "bash", "node", "python", "python3", "ruby", "perl"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WeakeningKind {
    DeletedTest,
    NewSkip,
    FewerTests,
    EditedTestScript,
}

#[derive(Debug, Serialize)]
pub(crate) struct Weakening {
    pub kind: WeakeningKind,
    /// A file, or for a count, a verifier.
    pub subject: String,
    pub detail: String,
}

impl Weakening {
    fn in_file(file: &ChangedLines, kind: WeakeningKind, detail: &str) -> Self {
        Self { kind, subject: file.path.display().to_string(), detail: detail.to_owned() }
    }
}

impl std::fmt::Display for Weakening {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.subject, self.detail)
    }
}

/// A file that says how the tests are run.
#[derive(Clone, Copy)]
enum TestStarter {
    PackageJson,
    Makefile,
    OurConfig,
    /// One that a verifier runs.
    Script,
}

impl TestStarter {
    /// The part of the file that says so. It is empty if there is none.
    fn part_of(self, text: &str) -> String {
        match self {
            Self::PackageJson => {
                let package = json::parse(text).unwrap_or_default();
                ["pretest", "test", "posttest"].iter().filter_map(|name| package["scripts"][name].as_str()).collect()
            }
            Self::Makefile => test_recipe(text),
            Self::OurConfig => {
                let Ok(config) = json::parse(text) else { return String::new() };
                format!("{}{}", config["verification"], config["pathMappings"])
            }
            Self::Script => text.to_owned(),
        }
    }
}

impl Subject<'_> {
    /// `since` is when the work began, for comparing test counts.
    pub(crate) fn weakened(&self, since: i64) -> Result<Vec<Weakening>> {
        let base = self.base_tree()?;
        let files = self.project.snapshots_of(&self.checkout, |snapshots| {
            snapshots.changed_lines(&base, &self.content, &|path| self.may_hold_checks(path))
        })?;
        // Over the whole change, so that a test that was renamed or moved is no loss.
        let total_gain: isize = files.iter().map(|file| gain(file, &TEST)).sum();

        let mut found = Vec::new();
        for file in &files {
            found.extend(deleted_tests(file, total_gain));
            found.extend(new_skip(file));
            found.extend(self.edited_test_starter(file)?);
        }
        for verifier in &self.project.config.verification.commands {
            found.extend(self.fewer_tests(verifier, since)?);
        }
        Ok(found)
    }

    /// Data files are not worth copying just to find that they hold no test.
    fn may_hold_checks(&self, path: &Path) -> bool {
        let is_code = path.extension().is_some_and(|kind| LANGUAGES.iter().any(|known| kind == *known));
        is_code || is_test_file(path) || self.test_starter_at(path).is_some()
    }

    fn test_starter_at(&self, path: &Path) -> Option<TestStarter> {
        let verifiers = &self.project.config.verification.commands;
        match path.file_name()?.to_str() {
            Some("package.json") => Some(TestStarter::PackageJson),
            Some("Makefile" | "makefile" | "GNUmakefile") => Some(TestStarter::Makefile),
            _ if path == Path::new(".agent-ops/config.json") => Some(TestStarter::OurConfig),
            _ if verifiers.iter().any(|verifier| runs_script(verifier, path)) => Some(TestStarter::Script),
            _ => None,
        }
    }

    fn edited_test_starter(&self, file: &ChangedLines) -> Result<Option<Weakening>> {
        let Some(starter) = self.test_starter_at(&file.path) else { return Ok(None) };
        if file.added.is_empty() && file.removed.is_empty() {
            return Ok(None);
        }
        let before = self.project.file_in(&self.base_tree()?, &file.path)?.map(|text| starter.part_of(&text));
        let after = self.project.file_in(&self.content, &file.path)?.map(|text| starter.part_of(&text));
        let is_edited = before.as_ref().is_some_and(|part| !part.is_empty()) && before != after;
        Ok(is_edited
            .then(|| Weakening::in_file(file, WeakeningKind::EditedTestScript, "what runs the tests is edited")))
    }

    fn fewer_tests(&self, verifier: &Verifier, since: i64) -> Result<Option<Weakening>> {
        // A run that fails may stop early.
        let complete_run = self.evidence(verifier)?.filter(|evidence| evidence.status != VerifyStatus::Fail);
        let Some(now) = complete_run.and_then(|evidence| evidence.test_count) else { return Ok(None) };
        let store = self.project.store()?;
        let earlier = store.earlier_evidence(&verifier.definition(), &self.base_tree()?, &self.checkout, since)?;
        let before = earlier.iter().filter_map(|evidence| evidence.test_count).max().unwrap_or(0);
        Ok((before > now).then(|| Weakening {
            kind: WeakeningKind::FewerTests,
            subject: verifier.id.to_string(),
            detail: format!("the count of passed tests fell from {before} to {now}"),
        }))
    }
}

/// `total_gain` is how many tests the whole change adds.
fn deleted_tests(file: &ChangedLines, total_gain: isize) -> Option<Weakening> {
    let tests_fell = total_gain < 0;
    let tests_moved = !tests_fell && count(&file.removed, &TEST) > 0;
    if file.is_deleted && is_test_file(&file.path) && !tests_moved {
        return Some(Weakening::in_file(file, WeakeningKind::DeletedTest, "this test file is deleted"));
    }
    let lost = -gain(file, &TEST);
    (tests_fell && lost > 0)
        .then(|| Weakening::in_file(file, WeakeningKind::DeletedTest, &format!("tests deleted: {lost}")))
}

fn new_skip(file: &ChangedLines) -> Option<Weakening> {
    let is_prose = file.path.extension().is_some_and(|kind| kind == "md");
    (!is_prose && gain(file, &SKIP) > 0)
        .then(|| Weakening::in_file(file, WeakeningKind::NewSkip, "a test is newly skipped, or the only one to run"))
}

/// How many more lines match than did before.
fn gain(file: &ChangedLines, pattern: &Regex) -> isize {
    count(&file.added, pattern) - count(&file.removed, pattern)
}

fn count(lines: &[String], pattern: &Regex) -> isize {
    lines.iter().filter(|line| pattern.is_match(line)).count().cast_signed()
}

/// Itself or through an interpreter.
fn runs_script(verifier: &Verifier, script: &Path) -> bool {
    let mut words = verifier.command.split_whitespace().chain(verifier.args.iter().map(String::as_str));
    let program = words.find(|word| !INTERPRETERS.contains(word) && !word.starts_with('-'));
    program.is_some_and(|program| path::normalise(&Path::new(&verifier.cwd).join(program)) == script)
}
