//! Finds the ways in which a change makes its own checks easier. They are listed, and never judged.

use std::path::Path;

use regex::Regex;
use serde::Serialize;

use super::Subject;
use crate::error::Result;
use crate::model::VerifyStatus;
use crate::snapshot::FileDiff;
use crate::text::{json, wildcard};

const SKIPS: &str = concat!(
    r"#\[ignore\b|\b(?:it|test|describe|suite)\.(?:skip|only|todo)\b|\b[xf](?:it|describe)\(|\bxtest\(|\b(?:skip|only): *true",
    r"|\bpytest\.(?:mark\.)?(?:skip|xfail)|@(?:unittest\.)?(?:skip|expectedFailure)|\.skipTest\(|\b[tb]\.[sS]kip(?:f|Now)?\(|@(?:Disabled|Ignore)\b"
);
const TESTS: &str = r"#\[(?:\w+::)?test\b|^\s*(?:async )?def test|^func Test|^\s*[xf]?(?:it|test)(?:\.\w+)?\(|@Test\b";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    DeletedTest,
    NewSkip,
    FewerTests,
    EditedTestScript,
}

#[derive(Debug, Serialize)]
pub(crate) struct Weakening {
    pub kind: Kind,
    /// A file, or for a count, a verifier.
    pub subject: String,
    pub detail: String,
}

impl std::fmt::Display for Weakening {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.subject, self.detail)
    }
}

pub(crate) fn is_test_file(path: &Path) -> bool {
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
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.iter().rev().skip(1).any(|folder| FOLDERS.iter().any(|known| folder == *known))
        || NAMES.iter().any(|pattern| wildcard::matches(pattern, &name))
}

/// Data files are not worth copying just to find that they hold no test.
fn may_hold_checks(path: &Path) -> bool {
    const LANGUAGES: [&str; 17] = [
        "rs", "py", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "java", "kt", "groovy", "scala",
        "rb",
    ];
    const STARTERS: [&str; 5] = ["package.json", "Makefile", "makefile", "GNUmakefile", ".agent-ops/config.json"];
    is_test_file(path)
        || path.extension().is_some_and(|kind| LANGUAGES.iter().any(|known| kind == *known))
        || STARTERS.iter().any(|name| path.ends_with(name))
}

impl Subject<'_> {
    /// `since` is when the work began, for comparing test counts.
    pub(crate) fn weakened(&self, since: i64) -> Result<Vec<Weakening>> {
        let wanted =
            |path: &Path| may_hold_checks(path) || path.to_str().is_some_and(|path| self.is_run_by_a_verifier(path));
        let base = self.base_tree()?;
        let diffs =
            self.project.snapshots_of(&self.checkout, |snapshots| snapshots.diff(&base, &self.content, &wanted))?;
        let mut found = Vec::new();
        let mut note =
            |kind, subject: &str, detail: String| found.push(Weakening { kind, subject: subject.to_owned(), detail });
        let [skips, tests] = [SKIPS, TESTS].map(|pattern| Regex::new(pattern).expect("built-in patterns compile"));
        let gain = |diff: &FileDiff, pattern: &Regex| {
            let count = |lines: &[String]| lines.iter().filter(|line| pattern.is_match(line)).count().cast_signed();
            count(&diff.added) - count(&diff.removed)
        };
        // Over the whole change, so that a test that was renamed or moved is no loss.
        let tests_fell = diffs.iter().map(|diff| gain(diff, &tests)).sum::<isize>() < 0;
        for diff in &diffs {
            let holds_tests = diff.removed.iter().any(|line| tests.is_match(line));
            if diff.deleted && is_test_file(Path::new(&diff.path)) && (tests_fell || !holds_tests) {
                note(Kind::DeletedTest, &diff.path, "this test file is deleted".into());
            } else if tests_fell && gain(diff, &tests) < 0 {
                note(Kind::DeletedTest, &diff.path, format!("tests deleted: {}", -gain(diff, &tests)));
            }
            if gain(diff, &skips) > 0 && Path::new(&diff.path).extension().is_none_or(|kind| kind != "md") {
                note(Kind::NewSkip, &diff.path, "a test is newly skipped, or the only one to run".into());
            }
            if self.edits_test_script(diff)? {
                note(Kind::EditedTestScript, &diff.path, "what runs the tests is edited".into());
            }
        }
        for verifier in &self.project.config.verification.commands {
            // A run that fails may stop early.
            let passed = self.evidence(verifier)?.filter(|evidence| evidence.status != VerifyStatus::Fail);
            let Some(now) = passed.and_then(|evidence| evidence.test_count) else { continue };
            let earlier = self.project.store()?.earlier_evidence(
                &verifier.definition(),
                &self.base_tree()?,
                &self.checkout,
                since,
            )?;
            if let Some(before) =
                earlier.iter().filter_map(|evidence| evidence.test_count).max().filter(|&before| before > now)
            {
                note(Kind::FewerTests, &verifier.id, format!("the count of passed tests fell from {before} to {now}"));
            }
        }
        Ok(found)
    }

    fn edits_test_script(&self, diff: &FileDiff) -> Result<bool> {
        let extract: fn(&str) -> String = match diff.path.rsplit('/').next().unwrap_or_default() {
            _ if diff.removed.is_empty() && diff.added.is_empty() => return Ok(false),
            "package.json" => test_scripts,
            "Makefile" | "makefile" | "GNUmakefile" => test_recipe,
            _ if diff.path == ".agent-ops/config.json" => |config| {
                json::parse(config)
                    .map(|config| format!("{}{}", config["verification"], config["pathMappings"]))
                    .unwrap_or_default()
            },
            _ if self.is_run_by_a_verifier(&diff.path) => str::to_owned,
            _ => return Ok(false),
        };
        let [before, after] =
            [&self.base_tree()?, &self.content].map(|content| self.project.file_in(content, &diff.path));
        Ok(before?.map(|text| extract(&text)).is_some_and(|before| {
            !before.is_empty() && Some(before) != after.ok().flatten().map(|text| extract(&text))
        }))
    }

    /// A script that a verifier runs, itself or through an interpreter.
    fn is_run_by_a_verifier(&self, path: &str) -> bool {
        const INTERPRETERS: [&str; 7] = ["sh", "bash", "node", "python", "python3", "ruby", "perl"];
        self.project.config.verification.commands.iter().any(|verifier| {
            let mut words = verifier.command.split_whitespace().chain(verifier.args.iter().map(String::as_str));
            let script = words.find(|word| !INTERPRETERS.contains(word) && !word.starts_with('-'));
            script.is_some_and(|script| {
                crate::fs::path::normalise(&Path::new(&verifier.cwd).join(script)) == Path::new(path)
            })
        })
    }
}

fn test_scripts(package: &str) -> String {
    let package = json::parse(package).unwrap_or_default();
    ["pretest", "test", "posttest"].iter().filter_map(|name| package["scripts"][name].as_str()).collect()
}

pub(crate) fn has_test_target(makefile: &str) -> bool {
    let rules = makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    rules
        .filter(|(targets, rest)| !targets.contains('=') && !rest.starts_with('='))
        .any(|(targets, _)| targets.split_whitespace().any(|name| name == "test"))
}

fn test_recipe(makefile: &str) -> String {
    let mut lines = makefile.lines().skip_while(|line| !has_test_target(line));
    lines.next().into_iter().chain(lines.take_while(|line| line.starts_with('\t'))).collect()
}
