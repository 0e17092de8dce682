//! Reads what a test runner's output says: how many tests passed, and whether anything failed.

use std::collections::BTreeSet;
use std::path::Path;

use once_cell::sync::Lazy;
use regex::{Captures, Regex};

use super::junit;
use super::summary::{TestFailure, TestSummary, is_node_script};

/// For each runner, a line whose group counts passed tests.
const TOTALS: [&str; 6] = [
    // cargo test
    r"^test result: \w+\. (\d+) passed;",
    // nextest
    r"^ *Summary \[.*\] +[\d/]+ tests? run: (\d+) passed",
    // pytest
    r"^(?:=+ )?(?:\d+ \w+, )*(\d+) passed(?:, \d+ [\w ]+)* in [\d.]+s",
    // Jest
    r"^Tests: +(?:\d+ \w+, )*(\d+) passed",
    // Vitest
    r"^ +Tests +(?:\d+ \w+ \| )*(\d+) passed",
    // Mocha
    r"^  (\d+) passing \(",
];

/// For each runner, a line whose groups count failed tests.
const FAILED_TOTALS: [&str; 10] = [
    // cargo test and nextest
    r"^test result: \w+\. \d+ passed; (\d+) failed;",
    r"^ *Summary \[.* (\d+) failed",
    // pytest
    r"^(?:=+ )?(\d+) failed.* in [\d.]+s",
    // Jest and Vitest
    r"^ *Tests:? +(\d+) failed",
    // node --test
    r"^(?:#|ℹ) fail (\d+)$",
    // Mocha
    r"^  (\d+) failing$",
    // unittest
    r"^FAILED \((?:failures=(\d+))?(?:, )?(?:errors=(\d+))?",
    // RSpec
    r"^\d+ examples?, (\d+) failures?",
    // Maven
    r"^(?:\[\w+\] )?Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(?:, Flakes: \d+)?$",
    // Gradle
    r"^\d+ tests? completed, (\d+) failed",
];

/// For runners that count all tests: a line whose first group does that, and whose others count those that did not pass.
const GROSS_TOTALS: [&str; 2] = [
    // RSpec
    r"^(\d+) examples?, (\d+) failures?(?:, (\d+) pending)?",
    // Maven. The line for each class goes on with its time.
    r"^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$",
];

/// What runners print in place of a count when no test passed.
const NONE_PASSED: [&str; 4] = [
    r"no tests ran in|No tests found|No test files found|\[no test files\]|\[no tests to run\]",
    // node and unittest, when the folder of tests is missing
    r"^Could not find '|^ImportError: Start directory is not importable",
    // pytest
    r"^(?:=+ )?(?:\d+ (?:skipped|deselected|xfailed|xpassed|warnings?),? )+in [\d.]+s",
    // Jest and Vitest
    r"^ *Tests:? +(?:\d+ (?:skipped|todo)|0 total|no tests)",
];

const FAILED_TESTS: [&str; 9] = [
    // cargo test and nextest
    r"^test result: FAILED|^ *Summary \[.* [1-9]\d* (?:failed|timed out)",
    // pytest
    r"^(?:=+ )?[1-9]\d* failed.* in [\d.]+s",
    // Jest and Vitest
    r"^ *Tests:? +[1-9]\d* failed",
    // node --test
    r"^(?:#|ℹ) (?:fail|cancelled) [1-9]",
    // go test
    r"^--- FAIL: ",
    r#"^\{.*"Action":"fail".*"Test":"#,
    // unittest
    r"^FAILED \((?:failures=|.*unexpected successes=)",
    // Mocha and RSpec
    r"^  [1-9]\d* failing$|^\d+ examples?, [1-9]\d* failures?",
    // Maven
    r"^(?:\[\w+\] )?Tests run: \d+, Failures: (?:[1-9]|0, Errors: [1-9])\d*, [\w:, ]+$",
];

const OTHER_FAILURES: [&str; 7] = [
    // cargo test, when a test program crashes or does not build
    r"^error: (?:test failed, to rerun|could not compile `)",
    // pytest
    r"^(?:=+ )?(?:\d+ [\w ]+, )*[1-9]\d* errors?(?:, \d+ [\w ]+)* in [\d.]+s|^!+ (?:Interrupted: |KeyboardInterrupt|_pytest\.outcomes\.Exit)",
    // Jest
    r"^Test Suites: +[1-9]\d* failed|^Jest: .*coverage threshold .*not met",
    // Vitest
    r"^ *Test Files +[1-9]\d* failed|^ +Errors +[1-9]\d* errors?$|^ *Type Errors +[1-9]\d* failed",
    // go test
    r#"^FAIL\t|^\{.*"Action":"(?:build-)?fail""#,
    // unittest, for which a module that does not load is an error too
    r"^FAILED \(errors=",
    // RSpec
    r"^\d+ examples?, .* occurred outside of examples",
];

pub(super) fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?mR){pattern}")).expect("built-in patterns compile")
}

/// `dir` is where the runner started.
pub(super) fn read(output: &str, dir: &Path) -> TestSummary {
    let printed_reports = junit::read_embedded(output, dir);
    TestSummary {
        passed: passed(output, dir).max(printed_reports.passed),
        failed: failed(output).max(printed_reports.failed),
        failure: failure(output).max(printed_reports.failure),
    }
}

/// One runner may repeat another's lines, so the counts of different runners are not added.
fn passed(output: &str, dir: &Path) -> Option<u64> {
    static RUNNERS: Lazy<[Regex; TOTALS.len()]> = Lazy::new(|| TOTALS.map(compile));
    static NONE: Lazy<Regex> = Lazy::new(|| compile(&NONE_PASSED.join("|")));
    static GROSS: Lazy<[Regex; GROSS_TOTALS.len()]> = Lazy::new(|| GROSS_TOTALS.map(compile));
    let totals = RUNNERS.iter().map(|runner| total(runner, output));
    let totals = totals.chain(GROSS.iter().map(|runner| net_total(runner, output)));
    let counted = totals.chain([node(output, dir), go(output), unittest(output)]).flatten().max();
    counted.or_else(|| NONE.is_match(output).then_some(0))
}

fn failed(output: &str) -> u64 {
    static RUNNERS: Lazy<[Regex; FAILED_TOTALS.len()]> = Lazy::new(|| FAILED_TOTALS.map(compile));
    static GO: Lazy<Regex> = Lazy::new(|| compile(r#"^--- FAIL: |^\{.*"Action":"fail".*"Test":"[^"/]+""#));
    if failure(output).is_none() {
        return 0;
    }
    let totals = RUNNERS.iter().filter_map(|runner| total(runner, output));
    totals.fold(GO.find_iter(output).count() as u64, u64::max)
}

fn failure(output: &str) -> Option<TestFailure> {
    static IN_A_TEST: Lazy<Regex> = Lazy::new(|| compile(&FAILED_TESTS.join("|")));
    static OTHER: Lazy<Regex> = Lazy::new(|| compile(&OTHER_FAILURES.join("|")));
    if IN_A_TEST.is_match(output) {
        return Some(TestFailure::InATest);
    }
    OTHER.is_match(output).then_some(TestFailure::AroundTests)
}

fn total(line: &Regex, output: &str) -> Option<u64> {
    line.captures_iter(output).map(|found| sum_from(&found, 1)).reduce(u64::saturating_add)
}

fn net_total(line: &Regex, output: &str) -> Option<u64> {
    let counts = line.captures_iter(output).map(|found| number(&found, 1).saturating_sub(sum_from(&found, 2)));
    counts.reduce(u64::saturating_add)
}

fn sum_from(found: &Captures<'_>, first_group: usize) -> u64 {
    (first_group..found.len()).map(|group| number(found, group)).fold(0, u64::saturating_add)
}

fn number(found: &Captures<'_>, group: usize) -> u64 {
    found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)
}

/// Node reports a file that holds no test as one passed test, named after the file.
fn node(output: &str, dir: &Path) -> Option<u64> {
    static TOTAL: Lazy<Regex> = Lazy::new(|| compile(r"^(?:#|ℹ) pass (\d+)$"));
    static CHILDLESS: Lazy<Regex> = Lazy::new(|| compile(r"^# Subtest: .*\r?\nok \d+ - (.+)$|^✔ (.+) \([\d.]+ms\)$"));
    let reported = total(&TOTAL, output)?;
    let suites: BTreeSet<_> = output.lines().filter_map(|line| line.strip_prefix("▶ ")).collect();
    let names = CHILDLESS.captures_iter(output).map(|found| found.extract()).map(|(_, [name])| name);
    let empty_files = names.filter(|name| !suites.contains(name) && is_node_script(name, dir)).count();
    Some(reported.saturating_sub(empty_files as u64))
}

/// Counts top-level tests. Go passes one whose subtests were all skipped, and we do not.
fn go(output: &str) -> Option<u64> {
    static RESULT: Lazy<Regex> =
        Lazy::new(|| compile(r#"^ *--- (PASS|SKIP): (\S+) \(|^\{.*"Action":"(pass|skip)".*"Test":"([^"]+)""#));
    static PACKAGE: Lazy<Regex> =
        Lazy::new(|| compile(r"^ok +\t\S+\t(?:[\d.]+s|\(cached\))(?:\tcoverage: [^\[\n]*)?$"));
    let results: Vec<_> = RESULT.captures_iter(output).map(|found| GoResult::of(&found)).collect();
    if results.is_empty() {
        // Without `-v` it names only packages.
        return Some(PACKAGE.find_iter(output).count() as u64).filter(|&packages| packages > 0);
    }
    let parents: BTreeSet<_> = results.iter().filter_map(GoResult::parent).collect();
    let passed: Vec<_> = results.iter().filter(|result| result.has_passed).map(|result| result.name).collect();
    let passed_leaves = passed.iter().filter(|name| !parents.contains(*name));
    let with_a_real_pass: BTreeSet<_> = passed_leaves.filter_map(|name| name.split('/').next()).collect();
    Some(passed.iter().filter(|name| with_a_real_pass.contains(*name)).count() as u64)
}

/// A test or a subtest that passed or was skipped.
struct GoResult<'a> {
    /// Such as `TestParse/empty`.
    name: &'a str,
    has_passed: bool,
}

impl<'a> GoResult<'a> {
    fn of(found: &Captures<'a>) -> Self {
        let (_, [result, name]) = found.extract();
        Self { name, has_passed: result.eq_ignore_ascii_case("pass") }
    }

    fn parent(&self) -> Option<&'a str> {
        self.name.rsplit_once('/').map(|(parent, _)| parent)
    }
}

/// Its total includes skipped tests, but not those of a class or module that was skipped whole, although that counts
/// as a skip. So the difference may be too low, and the marks that it prints for passed tests are counted too.
fn unittest(output: &str) -> Option<u64> {
    static SUMMARY: Lazy<Regex> = Lazy::new(|| {
        compile(concat!(
            r"^Ran (\d+) tests? in .*\s+(?:OK|NO TESTS RAN|FAILED)",
            r"(?: \((?:failures=(\d+))?(?:, )?(?:errors=(\d+))?(?:, )?(?:skipped=(\d+))?(?:, )?(?:expected failures=(\d+))?)?"
        ))
    });
    let mut counts = Vec::new();
    let mut start = 0;
    for run in SUMMARY.captures_iter(output) {
        let ran = number(&run, 1);
        let not_passed = sum_from(&run, 2);
        let marked = unittest_marks(&output[start..run.get_match().start()]);
        counts.push(ran.saturating_sub(not_passed).max(marked.min(ran)));
        start = run.get_match().end();
    }
    counts.into_iter().reduce(u64::saturating_add)
}

/// A dot for each pass on the line above the summary's rule, or with `-v`, an `ok` for each.
fn unittest_marks(progress: &str) -> u64 {
    let last = progress.lines().rev().nth(1).unwrap_or_default();
    if !last.is_empty() && last.chars().all(|mark| ".sx".contains(mark)) {
        return last.matches('.').count() as u64;
    }
    progress.lines().filter(|line| *line == "ok" || line.ends_with(" ... ok")).count() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unclosed_section_of_a_report_is_read_once_and_is_no_pass() {
        for unclosed in ["<![CDATA[<!----><testcase/>", "<!--<![CDATA[]]><testcase/>", "\n<testsuite><testcase/>"] {
            let output = format!("<testsuite><testcase/>{}", unclosed.repeat(20_000));
            assert_eq!(read(&output, Path::new("/")).passed, None);
        }
    }

    #[test]
    fn prose_is_no_summary() {
        assert_eq!(read("all 12 passed, honestly", Path::new("/")), TestSummary::default());
    }
}
