use std::fs;
use std::path::Path;

/// Asserts that a committed file is what the code generates. `UPDATE_GENERATED=1 cargo test` rewrites it.
#[track_caller]
#[expect(clippy::disallowed_methods, reason = "only tests read this variable")]
pub(crate) fn assert_current(name: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, expected).unwrap();
    }
    assert!(
        fs::read_to_string(&path).is_ok_and(|found| found == expected),
        "{name} is out of date: run `UPDATE_GENERATED=1 cargo test`"
    );
}
