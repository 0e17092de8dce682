//! What of a failed run's output is shown at once.

use crate::process::Finished;
use crate::text::{indent_of, secrets};

const FAILURE_MARKS: [&str; 5] = ["not ok ", "--- FAIL", "FAIL ", "FAIL:", "FAILED "];
const MAX_FAILURES: usize = 10;
const MAX_DETAIL_LINES: usize = 20;
const MAX_LINE_BYTES: usize = 300;

/// The end of the output. Before it come the failures that a runner tells only in passing, the first with its details.
pub(super) fn of(mut finished: Finished) -> String {
    finished.stdout = without_go_progress(&finished.stdout);
    let tail = finished.tail();
    let earlier = failures_before(&secrets::redact(&finished.text()), &tail);
    if earlier.is_empty() { tail } else { format!("{}\n…\n{tail}", earlier.join("\n")) }
}

fn failures_before(whole: &str, tail: &str) -> Vec<String> {
    let lines: Vec<_> = whole.lines().collect();
    let is_failure = |at: &usize| FAILURE_MARKS.iter().any(|mark| lines[*at].trim_start().starts_with(mark));
    let mut shown = Vec::new();
    for at in (0..lines.len()).filter(is_failure).take(MAX_FAILURES) {
        let headline = secrets::excerpt(lines[at].trim(), MAX_LINE_BYTES);
        if tail.contains(&headline) {
            continue;
        }
        let details = if shown.is_empty() { details_of(lines[at], &lines[at + 1..]) } else { Vec::new() };
        shown.push(headline);
        shown.extend(details);
    }
    shown
}

/// TAP, Go and Jest indent what they say about a failure.
fn details_of(headline: &str, following: &[&str]) -> Vec<String> {
    let indented = following.iter().take_while(|line| line.trim().is_empty() || indent_of(line) > indent_of(headline));
    let filled = indented.filter(|line| !line.trim().is_empty());
    filled.take(MAX_DETAIL_LINES).map(|line| secrets::excerpt(line, MAX_LINE_BYTES)).collect()
}

/// Those lines would push a failure's message out of the excerpt.
fn without_go_progress(output: &[u8]) -> Vec<u8> {
    const PROGRESS: [&str; 5] = ["=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME ", "--- PASS: "];
    let lines = output.split_inclusive(|&byte| byte == b'\n');
    let kept = lines.filter(|line| !PROGRESS.iter().any(|mark| line.trim_ascii_start().starts_with(mark.as_bytes())));
    kept.flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_failure_that_the_end_lacks_comes_with_its_reason() {
        let whole = "ok 1 a\nnot ok 2 b\n  expected: 1\n\n  actual: 2\nok 3 c\nnot ok 4 d\n  why\nnot ok 5 e\n";
        assert_eq!(failures_before(whole, "not ok 5 e"), ["not ok 2 b", "  expected: 1", "  actual: 2", "not ok 4 d"]);
    }
}
