//! Tells by its name that a file, a database or a volume is there for tests.

/// As `shop_test` and `compose.e2e.yml` are, and `latest` is not.
pub(crate) fn is_named_for_tests(name: &str) -> bool {
    const WORDS: [&str; 8] = ["test", "tests", "testing", "testdb", "unittest", "e2e", "ci", "tmp"];
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    words
        .map(|word| word.trim_end_matches(|letter: char| letter.is_ascii_digit()))
        .any(|word| WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)))
}
