//! Reads the number of passed tests from a runner's summary or a JUnit report.

use once_cell::sync::Lazy;
use regex::Regex;

/// For each runner, a line whose first group counts passed tests. Without a group, the line is one test.
const SUMMARIES: [&str; 9] = [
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
    // node --test
    r"^(?:#|ℹ) pass (\d+)$",
    // go test -v
    r"^--- PASS: ",
    // go test -json
    r#"^\{.*"Action":"pass".*"Test":"[^"/]+""#,
    // Plain go test names only packages, each of which ran at least one test.
    r"^ok +\t\S+\t(?:[\d.]+s|\(cached\))(?:\tcoverage: [^\[\n]*)?$",
];

/// What runners print in place of a count when nothing ran.
const NOTHING_RAN: &str = r"no tests ran in|No tests found|No test files found|\[no test files\]|\[no tests to run\]|^(?:=+ )?(?:\d+ (?:skipped|deselected),? )+in [\d.]+s|^ *Tests:? +\d+ skipped";

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?mR){pattern}")).expect("built-in patterns compile")
}

/// `None` if no summary is recognised.
pub(super) fn passed(output: &str) -> Option<u64> {
    static RUNNERS: Lazy<[Regex; SUMMARIES.len()]> = Lazy::new(|| SUMMARIES.map(compile));
    static NONE: Lazy<Regex> = Lazy::new(|| compile(NOTHING_RAN));
    let total = |runner: &Regex| {
        let counts = runner
            .captures_iter(output)
            .filter_map(|line| line.get(1).map_or(Some(1), |count| count.as_str().parse().ok()));
        counts.reduce(u64::saturating_add)
    };
    let counted = RUNNERS.iter().map(total).chain([unittest(output), junit(output)]).flatten().max();
    counted.or_else(|| NONE.is_match(output).then_some(0))
}

/// Whether a summary reports a failure. A pipe into `tee` or `tail` hides the runner's exit status.
pub(super) fn reports_failure(output: &str) -> bool {
    const FAILURES: &str = concat!(
        r"^test result: FAILED|^ *Summary \[.* [1-9]\d* failed|^(?:=+ )?[1-9]\d* failed.* in [\d.]+s|^ *Tests:? +[1-9]\d* failed",
        r#"|^(?:#|ℹ) fail [1-9]|^--- FAIL: |^FAIL\t|"Action":"fail"|^FAILED \((?:failures|errors)=|<(?:failure|error)[ >/]"#
    );
    static FAILURE: Lazy<Regex> = Lazy::new(|| compile(FAILURES));
    FAILURE.is_match(output)
}

/// Its total includes the tests that it skipped.
fn unittest(output: &str) -> Option<u64> {
    static SUMMARY: Lazy<Regex> =
        Lazy::new(|| compile(r"^Ran (\d+) tests? in .*\s+(?:OK|NO TESTS RAN)(?: \(.*?skipped=(\d+))?"));
    let number =
        |found: Option<regex::Match<'_>>| found.and_then(|digits| digits.as_str().parse::<u64>().ok()).unwrap_or(0);
    SUMMARY
        .captures_iter(output)
        .map(|run| number(run.get(1)).saturating_sub(number(run.get(2))))
        .reduce(u64::saturating_add)
}

/// Counts cases, since the totals in a report are optional and nest.
fn junit(output: &str) -> Option<u64> {
    // One that is never closed runs to the end, or the rest would be searched again for each.
    static INERT: Lazy<Regex> = Lazy::new(|| compile(r"(?s)<!\[CDATA\[.*?(?:\]\]>|\z)|<!--.*?(?:-->|\z)"));
    let report = INERT.replace_all(&output[output.find("<testsuite")?..], "");
    let passed = |case: &&str| !["<skipped", "<failure", "<error"].iter().any(|tag| case.contains(tag));
    Some(report.split("<testcase").skip(1).filter(passed).count() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file is a real runner's output, and its name says how many tests passed.
    #[test]
    fn the_output_of_real_runners_is_read() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/runners");
        let files: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
        assert!(files.len() > 20);
        for file in files {
            let name = file.file_name().unwrap().to_str().unwrap();
            let output = anstream::adapter::strip_str(&std::fs::read_to_string(&file).unwrap()).to_string();
            let expected = if name == "go-plain.3.txt" { 1 } else { name.split('.').nth(1).unwrap().parse().unwrap() };
            assert_eq!((passed(&output), reports_failure(&output)), (Some(expected), false), "{name}");
        }
    }

    #[test]
    fn an_unclosed_section_of_a_report_is_read_once_and_counts_nothing() {
        for unclosed in ["<![CDATA[<!----><testcase/>", "<!--<![CDATA[]]><testcase/>"] {
            assert_eq!(passed(&format!("<testsuite><testcase/>{}", unclosed.repeat(20_000))), Some(1));
        }
    }

    #[test]
    fn prose_is_no_summary() {
        assert_eq!(passed("all 12 passed, honestly"), None);
    }
}
