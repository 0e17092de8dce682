//! What a test runner says of its own run.

use std::path::Path;

use super::test_files::is_test_file;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct TestSummary {
    /// `None` if no count was recognised.
    pub passed: Option<u64>,
    /// How many tests it counts as failed.
    pub failed: u64,
    /// A pipe into `tee` or `tail` hides the runner's exit status, so this may be all that shows a failure.
    pub failure: Option<TestFailure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TestFailure {
    /// Such as a file that does not load, or a fixture that breaks.
    AroundTests,
    InATest,
}

impl TestSummary {
    /// Of two runs together.
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            passed: self.passed.into_iter().chain(other.passed).reduce(u64::saturating_add),
            failed: self.failed.saturating_add(other.failed),
            failure: self.failure.max(other.failure),
        }
    }

    /// The tests that passed or failed. `None` if no count was recognised.
    pub(super) fn tests_run(self) -> Option<u64> {
        let has_count = self.passed.is_some() || self.failed > 0;
        has_count.then(|| self.passed.unwrap_or(0).saturating_add(self.failed))
    }

    /// Whether the runner ran a test, or looked and found none to run.
    pub(super) fn reached_tests(self) -> bool {
        match self.failure {
            Some(TestFailure::InATest) => true,
            Some(TestFailure::AroundTests) => self.passed > Some(0),
            None => self.passed.is_some(),
        }
    }
}

/// Whether what node's runner calls a test is a file. A real test may well be called `Vue.js`.
pub(super) fn is_node_script(name: &str, dir: &Path) -> bool {
    let path = Path::new(name);
    let is_script = path
        .extension()
        .is_some_and(|kind| ["js", "cjs", "mjs", "ts", "cts", "mts"].iter().any(|known| kind == *known));
    is_script && (dir.join(path).is_file() || (is_test_file(path) && !name.contains(' ')))
}
