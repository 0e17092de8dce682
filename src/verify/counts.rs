//! Reads the number of passed tests from a runner's summary.

use once_cell::sync::Lazy;
use regex::Regex;

/// For each runner, a line whose first group counts passed tests. A run may print several.
const SUMMARIES: [&str; 6] = [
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
];

/// `None` if no summary is recognised.
pub(super) fn passed(output: &str) -> Option<u64> {
    static RUNNERS: Lazy<Vec<Regex>> = Lazy::new(|| {
        SUMMARIES.iter().map(|line| Regex::new(&format!("(?mR){line}")).expect("built-in patterns compile")).collect()
    });
    let total = |runner: &Regex| {
        runner.captures_iter(output).filter_map(|line| line[1].parse().ok()).reduce(u64::saturating_add)
    };
    RUNNERS.iter().filter_map(total).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summaries_of_all_test_binaries_add_up() {
        let output =
            "test result: ok. 2 passed; 0 failed; 1 ignored\n\ntest result: ok. 3 passed; 0 failed; 0 ignored\n";
        assert_eq!(passed(output), Some(5));
    }

    #[test]
    fn prose_is_no_summary() {
        assert_eq!(passed("all 12 passed, honestly"), None);
    }
}
