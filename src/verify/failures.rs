//! Reads from a runner's output which tests failed, and which files did not load.

use std::path::Path;

use once_cell::sync::Lazy;
use regex::Regex;

use super::counts::{self, compile};
use super::summary::is_node_script;

/// A line that names a failed test, and perhaps its file.
const FAILED_TEST: [&str; 10] = [
    // nextest
    r"^ +(?:FAIL|SIG\w+|TIMEOUT) \[.*?\] (?:\(.*?\) )?\S+ (?<name>\S+)$",
    // pytest. All cases of a test count as that test.
    r"^(?:FAILED|ERROR|SUBFAIL.*?) (?<name>(?<file>[^\s:]+)::[^\s\[]+)",
    // unittest before Python 3.11 leaves the test's own name out of the brackets
    r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (?<name>\w+) \((?<suite>[\w.]+)\)",
    // go test
    r"^--- FAIL: (?<name>\S+)",
    r#"^\{.*"Action":"fail".*"Test":"(?<name>[^"/]+)""#,
    // Vitest
    r"^ FAIL +(?:\|\S+\| +)?(?<file>\S+) > (?<name>.+)$",
    // node's `spec` reporter
    r"^test at (?<file>.+):\d+:\d+\r?\n✖ (?<name>.+) \([\d.]+ms\)",
    // RSpec
    r"^rspec '?(?<file>[^:\[\s]+)\S* # (?<name>.+)$",
    // Maven
    r"^\[ERROR\] (?<name>[\w.$]+)(?:\((?<suite>[\w.$]+)\))?\S* +(?:-- )?Time elapsed: .*<<< ",
    // Gradle
    r"^(?<name>[\w.$]+ > .+?)(?:\(\))? FAILED$",
];

/// A line that names a file which did not compile or load.
const BROKEN_FILE: [&str; 9] = [
    // rustc
    r"^error.*\r?\n *--> (.+?):\d+:\d+",
    // pytest
    r"^ERROR ([^\s:]+\.py)(?: - .*)?$",
    r"^ImportError while loading conftest '(.+)'",
    // Go, javac and Maven
    r"^(?:vet: )?(\S+\.go):\d+:\d+: ",
    r"^(?:\[ERROR\] )?(\S+\.java):(?:\[\d|\d+: error)",
    // Kotlin
    r"^e: file://(\S+\.kt):",
    // tsc
    r"^(\S+\.[cm]?tsx?)(?:\(\d+,\d+\): |:\d+:\d+ - )error ",
    // Vitest
    r"^ FAIL +(?:\|\S+\| +)?(\S+) \[ \S+ \]$",
    // RSpec
    r"^An error occurred while loading (\S+\.rb)",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct FailedTest {
    pub name: String,
    /// As the runner printed it.
    pub file: Option<String>,
}

/// Each is listed once, in the order of the output.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct RunFailures {
    pub tests: Vec<FailedTest>,
    /// As the runner printed them.
    pub broken_files: Vec<String>,
}

impl RunFailures {
    const MAX_LISTED: usize = 1000;

    /// `dir` is where the runner started.
    pub(super) fn read(output: &str, dir: &Path) -> Self {
        static TESTS: Lazy<[Regex; FAILED_TEST.len()]> = Lazy::new(|| FAILED_TEST.map(compile));
        static FILES: Lazy<[Regex; BROKEN_FILE.len()]> = Lazy::new(|| BROKEN_FILE.map(compile));
        let mut failures = Self::default();
        for found in TESTS.iter().flat_map(|line| line.captures_iter(output)) {
            let name = match found.name("suite").map(|suite| suite.as_str()) {
                // That is what unittest calls a module that does not load.
                Some(suite) if suite.starts_with("unittest.loader.") => continue,
                Some(suite) if suite.ends_with(&format!(".{}", &found["name"])) => suite.to_owned(),
                Some(suite) => format!("{suite}.{}", &found["name"]),
                None => found["name"].to_owned(),
            };
            failures.add_test(&name, found.name("file").map(|file| file.as_str()), dir);
        }
        for found in FILES.iter().flat_map(|line| line.captures_iter(output)) {
            failures.add_file(&found[1]);
        }
        failures.read_cargo(output, dir);
        failures.read_tap(output, dir);
        failures.read_jest(output, dir);
        failures.read_mocha(output, dir);
        failures.read_pytest_headings(output, dir);
        failures
    }

    pub(super) fn add_test(&mut self, name: &str, file: Option<&str>, dir: &Path) {
        // Node reports a file that does not load as a test.
        if is_node_script(name, dir) {
            return self.add_file(name);
        }
        let test = FailedTest { name: name.trim().to_owned(), file: file.map(str::to_owned) };
        if self.tests.len() < Self::MAX_LISTED && !self.tests.contains(&test) {
            self.tests.push(test);
        }
    }

    fn add_file(&mut self, file: &str) {
        if self.broken_files.len() < Self::MAX_LISTED && !self.broken_files.iter().any(|known| known == file) {
            self.broken_files.push(file.to_owned());
        }
    }

    fn read_cargo(&mut self, output: &str, dir: &Path) {
        static LIST: Lazy<Regex> = Lazy::new(|| compile(r"^failures:\r?\n((?:    \S.*\r?\n)+)"));
        for name in LIST.captures_iter(output).flat_map(|list| list.extract::<1>().1[0].lines()).map(str::trim) {
            // A doctest's line changes with any edit above it.
            let name = name.split(" (line ").next().unwrap_or(name);
            self.add_test(name, name.split_once(" - ").map(|(file, _)| file), dir);
        }
    }

    fn read_tap(&mut self, output: &str, dir: &Path) {
        static FAILURE: Lazy<Regex> = Lazy::new(|| {
            compile(r"^ *not ok \d+ (?:- )?(.+)((?:\r?\n +(?:---|duration_ms|type|location|failureType).*)*)")
        });
        for (_, [name, details]) in FAILURE.captures_iter(output).map(|found| found.extract()) {
            let is_own_failure = !["subtestsFailed", "cancelledByParent"].iter().any(|kind| details.contains(kind));
            let file = details.split_once("location: '").and_then(|(_, place)| place.split(':').next());
            if is_own_failure && !name.contains(" # TODO") {
                self.add_test(&name.replace("\\#", "#"), file, dir);
            }
        }
    }

    fn read_jest(&mut self, output: &str, dir: &Path) {
        let mut file = None;
        for line in output.lines() {
            if let Some(rest) = line.strip_prefix("FAIL ") {
                file = rest.split(' ').find(|word| word.contains('.'));
            } else if line.starts_with("PASS ") {
                file = None;
            }
            match (line.strip_prefix("  ● "), file) {
                (Some("Test suite failed to run"), Some(file)) => self.add_file(file),
                (Some(name), Some(_)) if name != "Console" => self.add_test(&name.replace(" › ", " > "), file, dir),
                _ => {}
            }
        }
    }

    fn read_mocha(&mut self, output: &str, dir: &Path) {
        static START: Lazy<Regex> = Lazy::new(|| compile(r"^  \d+ failing$"));
        static FAILURE: Lazy<Regex> = Lazy::new(|| compile(r"^  \d+\) ((?:.+\r?\n {7,})*?.+):$"));
        let Some(start) = START.find(output) else { return };
        for found in FAILURE.captures_iter(&output[start.end()..]) {
            self.add_test(&found[1].lines().map(str::trim).collect::<Vec<_>>().join(" > "), None, dir);
        }
    }

    /// An option such as `-rs` takes the list of failures out of pytest's summary.
    fn read_pytest_headings(&mut self, output: &str, dir: &Path) {
        static HEADING: Lazy<Regex> = Lazy::new(|| compile(r"^_+ ((?:\w+\.)*test\w*)(?:\[.*\])? _+$"));
        if self.tests.is_empty() {
            for found in HEADING.captures_iter(output) {
                self.add_test(&found[1].replace('.', "::"), None, dir);
            }
        }
    }
}

/// Whether each failure is of a test that was marked as one that fails, and now passes.
pub(super) fn only_passes_unexpectedly(output: &str) -> bool {
    // pytest, Vitest and Jest
    static MARK: Lazy<Regex> =
        Lazy::new(|| compile(r"^\[XPASS\(strict\)\]|^Error: Expect test to fail$|^ +Failing test passed even though"));
    static UNITTEST: Lazy<Regex> =
        Lazy::new(|| compile(r"^FAILED \((?:skipped=\d+, )?(?:expected failures=\d+, )?unexpected successes="));
    let failed = counts::read(output, Path::new("/")).failed;
    let has_errors = output.lines().any(|line| line.starts_with("ERROR"));
    !has_errors && if failed == 0 { UNITTEST.is_match(output) } else { MARK.find_iter(output).count() as u64 == failed }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file is a runner's real output. Its first line, which is ours, says what failed.
    #[test]
    fn each_runner_names_its_failed_tests_and_broken_files() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/failures");
        let files: Vec<_> = folder.read_dir().unwrap().map(|item| item.unwrap().path()).collect();
        assert!(files.len() > 10);
        for file in files {
            let text = std::fs::read_to_string(&file).unwrap();
            let (expected, output) = text.split_once('\n').unwrap();
            let failures = RunFailures::read(output, Path::new("/"));
            let names: Vec<_> = failures.tests.iter().map(|test| test.name.as_str()).collect();
            let failed = counts::read(output, Path::new("/")).failed;
            let found = format!("{failed} failed: {}; broken: {}", names.join(", "), failures.broken_files.join(", "));
            assert_eq!(found.trim_end(), expected, "{}", file.display());
        }
    }
}
