//! What must hold for any input. The targets in `fuzz/` call these.

/// How many tests passed, and whether anything failed.
fn summary(output: &str) -> (Option<u64>, bool) {
    let summary = super::counts::read(output, "/nonexistent".as_ref());
    (summary.passed, summary.failure.is_some())
}

/// What test runners print.
pub fn summaries(output: &str) {
    let read = summary(output);
    if !output.contains('\r') {
        assert_eq!(summary(&output.replace('\n', "\r\n")), read, "line endings do not count");
    }
    let (passed, failed) = summary(&format!("{output}\ntest result: FAILED. 3 passed; 1 failed;\n"));
    assert!(passed >= Some(3) && failed, "nothing hides the summary that follows it");
}
