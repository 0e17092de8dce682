//! The way in for `fuzz/`.

/// How many tests passed, and whether any failed.
pub fn summary(output: &str) -> (Option<u64>, bool) {
    (super::counts::passed(output), super::counts::reports_failure(output))
}
