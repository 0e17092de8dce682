//! The way in for `fuzz/`.

/// How many tests passed, and whether anything failed.
pub fn summary(output: &str) -> (Option<u64>, bool) {
    let summary = super::counts::read(output, "/nonexistent".as_ref());
    (summary.passed, summary.failure.is_some())
}
