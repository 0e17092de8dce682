//! What must hold for any input. The targets in `fuzz/` call these.

use super::summary::TestSummary;

fn summary(output: &str) -> TestSummary {
    super::counts::read(output, "/nonexistent".as_ref())
}

/// What test runners print.
pub fn summaries(output: &str) {
    let read = summary(output);
    super::failures::RunFailures::read(output, "/nonexistent".as_ref());
    if !output.contains('\r') {
        assert_eq!(summary(&output.replace('\n', "\r\n")), read, "line endings do not count");
    }
    let TestSummary { passed, failure, .. } = summary(&format!("{output}\ntest result: FAILED. 3 passed; 1 failed;\n"));
    assert!(passed >= Some(3) && failure.is_some(), "nothing hides the summary that follows it");
}

/// Two versions of a file that may hold checks, with a NUL between them.
pub fn checks(text: &str) {
    let (old, new) = text.split_once('\0').unwrap_or((text, ""));
    super::checks::fuzzing::versions(old, new);
}
