//! Finds what a change takes from the checks that later changes will face: tests that are gone or skipped.
//!
//! The base's checks show whether that hides a failure today. What is found here blocks nothing, and a person is told.

use std::collections::BTreeSet;
use std::path::Path;

use once_cell::sync::Lazy;
use regex::Regex;
use serde_json::Value;

use super::checks::outline::{self, OutlinedTest};
use super::checks::{ChangedCheck, ChangedChecks, CheckRole};
use super::subject::Subject;
use crate::config::Verifier;
use crate::error::Result;
use crate::model::{Evidence, TestNotes, Weakening, WeakeningKind};
use crate::text::json;

/// A test that is gone was rewritten, if the change's new test code has this much of its words.
const MIN_SHARED_PERCENT: usize = 75;
/// Words that any test may have.
const COMMON_WORDS: &str = "a an async await be const def end eq err error errorf fatal fatalf fn for func function got if \
    is it let nil not result return self super t test testing the to true v var want d q s";
const MAX_NAMED: usize = 5;

static SKIP: Lazy<Regex> = Lazy::new(|| {
    compile(concat!(
        r"#\[(?:cfg_attr\(.*)?ignore\b|\b(?:it|test|describe|suite|context|t|this)\.(?:skip|skipIf|todo)\b|\bx(?:it|test|describe)\b",
        r"|\b(?:skip|todo): *[^f\s]|\bpytest\.(?:mark\.)?(?:skip|xfail)|@(?:unittest\.)?(?:skip|expectedFailure)|\.skipTest\(",
        r"|\b[tb]\.Skip(?:f|Now)?\(|@(?:Disabled|Ignore)\b|(?m:^\s*(?:skip|pending)\b[ (]|^//go:build ignore)"
    ))
});
static ONLY: Lazy<Regex> =
    Lazy::new(|| compile(r"\b(?:it|test|describe|suite)\.only\b|(?m:^\s*f(?:it|describe)[( ]['\x22`])"));
static SWALLOWED_FAILURE: Lazy<Regex> =
    Lazy::new(|| compile(r"(?m)\|\| *(?:true|:|exit 0|echo)|[;\n] *exit 0|^\t@?-|^\.IGNORE"));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("built-in patterns compile")
}

pub(super) fn is_skipped(text: &str) -> bool {
    SKIP.is_match(text)
}

impl Subject<'_> {
    /// All that a person must hear about this change's tests.
    pub(crate) fn test_notes(&self) -> Result<TestNotes> {
        let mut notes = TestNotes { changed_tests: self.declarations()?, ..TestNotes::default() };
        for verifier in &self.project.config.verification.commands {
            let own = self.evidence(verifier)?;
            let with_base_checks = self.evidence_with_base_checks(verifier)?;
            if own.iter().chain(&with_base_checks).any(|evidence| evidence.flaky) {
                notes.flaky.push(verifier.id.clone());
            }
            match with_base_checks {
                // So that a stop need not read the change again.
                Some(result) => notes.weakened.extend(result.weakened),
                None if self.selected.contains(&verifier) => notes.weakened.extend(self.weakened(verifier, None)?),
                None => {}
            }
        }
        Ok(TestNotes::merged([&notes]))
    }

    /// `fall` compares the counts of tests under the change's checks and under the base's, once both are known.
    pub(super) fn weakened(&self, verifier: &Verifier, fall: Option<Weakening>) -> Result<Vec<Weakening>> {
        let mut found = Vec::from_iter(self.edited_config()?);
        let checks = self.changed_checks(verifier)?;
        if checks.files.is_empty() {
            return Ok(found);
        }
        let rewrite = Rewrite::of(&checks);
        let mut has_merged_tests = false;
        for check in &checks.files {
            let gone = rewrite.tests_gone_from(check);
            let (rewritten, deleted): (Vec<_>, Vec<_>) = gone.into_iter().partition(|test| rewrite.carries_on(test));
            has_merged_tests |= !rewritten.is_empty();
            found.extend(listing(check, WeakeningKind::DeletedTest, "deleted", &deleted));
            found.extend(listing(
                check,
                WeakeningKind::DeletedTest,
                "cases or assertions deleted",
                &rewrite.thinned_in(check),
            ));
            found.extend(rewrite.new_skips(check));
            found.extend(swallowed_failure(check));
        }
        found.extend(fall.filter(|_| !has_merged_tests));
        Ok(found)
    }

    /// Our own config is not laid over the code, since only what a person has trusted may run.
    fn edited_config(&self) -> Result<Option<Weakening>> {
        let path = Path::new(crate::env::FOLDER).join(crate::config::FILE);
        let Some(file) = self.changed_files()?.get(&path) else { return Ok(None) };
        let old = json::parse(file.old_text()).unwrap_or_default();
        let new = json::parse(file.new_text()).unwrap_or_default();
        let verifiers = |config: &Value| config["verification"]["commands"].as_array().cloned().unwrap_or_default();
        let is_edited = verifiers(&old).iter().any(|verifier| !verifiers(&new).contains(verifier))
            || (!verifiers(&old).is_empty() && old["pathMappings"] != new["pathMappings"]);
        Ok(is_edited.then(|| Weakening {
            kind: WeakeningKind::EditedTestScript,
            subject: path.display().to_string(),
            detail: "a verifier is edited or removed".into(),
        }))
    }
}

/// The tests of a whole change, so that one which was moved or renamed is no loss.
struct Rewrite<'a> {
    old_tests: Vec<OutlinedTest<'a>>,
    /// Those of the new tests that the base does not have word for word.
    edited_tests: Vec<OutlinedTest<'a>>,
    new_titles: BTreeSet<&'a str>,
    /// Of those tests, and of the new lines around them.
    new_words: BTreeSet<String>,
    /// Those of helpers and fixtures that are gone, which a rewritten test can no longer have.
    lost_words: BTreeSet<String>,
}

impl<'a> Rewrite<'a> {
    fn of(checks: &'a ChangedChecks) -> Self {
        let old_tests: Vec<_> = checks.files.iter().flat_map(|check| outline::tests_in(&check.old)).collect();
        let mut edited_tests: Vec<_> = checks.files.iter().flat_map(|check| outline::tests_in(&check.new)).collect();
        let new_titles = edited_tests.iter().map(|test| test.title).collect();
        let known: BTreeSet<_> = old_tests.iter().map(|test| test.text).collect();
        edited_tests.retain(|test| !known.contains(test.text));

        let mut new_words: BTreeSet<_> = edited_tests.iter().flat_map(|test| words_of(test.text)).collect();
        for check in &checks.files {
            let old_lines: BTreeSet<_> = check.old.lines().collect();
            let around = outline::around_tests(&check.new);
            new_words.extend(around.lines().filter(|line| !old_lines.contains(line)).flat_map(words_of));
        }
        let old_frames = checks.files.iter().flat_map(|check| words_of(&outline::around_tests(&check.old)));
        let kept_words: BTreeSet<_> = checks.files.iter().flat_map(|check| words_of(&check.new)).collect();
        let imported: BTreeSet<_> = checks.files.iter().flat_map(|check| imported_words(&check.old)).collect();
        let lost_words = old_frames.filter(|word| !kept_words.contains(word) && !imported.contains(word)).collect();
        Self { old_tests, edited_tests, new_titles, new_words, lost_words }
    }

    fn tests_gone_from(&self, check: &'a ChangedCheck) -> Vec<OutlinedTest<'a>> {
        let mut tests = outline::tests_in(&check.old);
        tests.retain(|test| !self.new_titles.contains(test.title) && !is_skipped(test.text));
        tests
    }

    /// Whether new test code says what an old test did, under another name or in a table.
    fn carries_on(&self, test: &OutlinedTest<'_>) -> bool {
        self.is_said_anew(&test.text.replacen(test.title, "", 1))
    }

    fn is_said_anew(&self, text: &str) -> bool {
        let words = &words_of(text) - &self.lost_words;
        let shared = words.intersection(&self.new_words).count();
        !self.new_words.is_empty() && shared * 100 >= words.len() * MIN_SHARED_PERCENT
    }

    /// The tests that gained no line, and lost a case that no other test took over.
    fn thinned_in(&self, check: &'a ChangedCheck) -> Vec<OutlinedTest<'a>> {
        let mut tests = outline::tests_in(&check.old);
        tests.retain(|old| {
            let Some(new) = self.edited_tests.iter().find(|new| new.title == old.title) else { return false };
            let mut lost = old.text.lines().map(str::trim).filter(|line| is_case(line) && !new.text.contains(line));
            new.text.lines().all(|line| old.text.contains(line)) && lost.any(|line| !self.is_said_anew(line))
        });
        tests
    }

    /// A test that is new may well be skipped somewhere, and takes nothing away.
    fn new_skips(&self, check: &ChangedCheck) -> Option<Weakening> {
        let ran_before = |title| self.old_tests.iter().any(|old| old.title == title && !is_skipped(old.text));
        let mut skipped = outline::tests_in(&check.new);
        skipped.retain(|test| self.edited_tests.iter().any(|edited| edited.text == test.text));
        let holds_old_tests = outline::tests_in(&check.new).iter().any(|test| ran_before(test.title));
        skipped.retain(|test| is_skipped(test.text) && ran_before(test.title));

        let skips_around = |text| SKIP.find_iter(&outline::around_tests(text)).count();
        let detail = if ONLY.find_iter(&check.new).count() > ONLY.find_iter(&check.old).count() {
            "a test is now the only one to run"
        } else if holds_old_tests && skips_around(&check.new) > skips_around(&check.old) {
            "tests are newly skipped"
        } else {
            return listing(check, WeakeningKind::NewSkip, "newly skipped", &skipped);
        };
        Some(Weakening { kind: WeakeningKind::NewSkip, subject: check.name(), detail: detail.into() })
    }
}

/// They name the code under test, which a deleted test may have been the last to use.
fn imported_words(text: &str) -> BTreeSet<String> {
    let imports = text.lines().filter(|line| ["import", "require", "use "].iter().any(|word| line.contains(word)));
    imports.flat_map(words_of).collect()
}

/// Without those that assertions are made of, which change with the style.
fn words_of(text: &str) -> BTreeSet<String> {
    let code = text.lines().filter(|line| !["# ", "//"].iter().any(|mark| line.trim_start().starts_with(mark)));
    let words = code.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    let is_assertion = |word: &str| {
        ["assert", "expect", "equal"].iter().any(|part| word.contains(part)) || ["tobe", "tothrow"].contains(&word)
    };
    let words = words.filter(|word| !word.is_empty()).map(str::to_lowercase);
    words.filter(|word| !is_assertion(word) && !COMMON_WORDS.split(' ').any(|common| common == word)).collect()
}

/// Whether the change's own checks run fewer tests than the base's do on the same code.
pub(super) fn fall_in_count(own: &Evidence, with_base_checks: &Evidence) -> Option<Weakening> {
    let now = own.tests_run.unwrap_or(0);
    let before = with_base_checks.tests_run.filter(|&before| before > now)?;
    Some(Weakening {
        kind: WeakeningKind::FewerTests,
        subject: own.verifier_id.to_string(),
        detail: format!("the count of tests fell from {before} to {now}"),
    })
}

/// An assertion, or a row of a table.
fn is_case(line: &str) -> bool {
    let is_row = line.starts_with(['{', '(', '[']) && line.ends_with(',');
    is_row || ["assert", "expect(", "self.assert"].iter().any(|start| line.starts_with(start))
}

fn listing(check: &ChangedCheck, kind: WeakeningKind, verb: &str, tests: &[OutlinedTest<'_>]) -> Option<Weakening> {
    let titles: Vec<_> =
        tests.iter().take(MAX_NAMED).map(|test| crate::text::secrets::excerpt(test.title, 100)).collect();
    let more = if tests.len() > MAX_NAMED { format!(" and {} more", tests.len() - MAX_NAMED) } else { String::new() };
    (!tests.is_empty()).then(|| Weakening {
        kind,
        subject: check.name(),
        detail: format!("{verb}: {}{more}", titles.join(", ")),
    })
}

fn swallowed_failure(check: &ChangedCheck) -> Option<Weakening> {
    let count = |text| SWALLOWED_FAILURE.find_iter(text).count();
    (check.role == CheckRole::Setting && count(&check.new) > count(&check.old)).then(|| Weakening {
        kind: WeakeningKind::EditedTestScript,
        subject: check.name(),
        detail: "what runs the tests now ignores a failure".into(),
    })
}
