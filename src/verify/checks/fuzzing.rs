//! What must hold for any two versions of a file.

use super::catalogue::CATALOGUE;
use super::{doctests, outline, rust_tests, sections, targets};
use crate::recipes::Dialect;

/// No reader panics, and none finds a change between a text and itself.
pub(in crate::verify) fn versions(old: &str, new: &str) {
    for other in [new, old] {
        let same = doctests::Unchanged::in_either_language(old, other);
        let mut splices = vec![doctests::splice_rust(old, other, &same), doctests::splice_python(old, other, &same)];
        splices.extend(rust_tests::splice(old, other));
        splices
            .extend([Dialect::Make, Dialect::Just].map(|it| targets::splice(&["test".into()].into(), it, old, other)));
        for section in CATALOGUE.runners.iter().flat_map(|tool| &tool.sections) {
            splices.extend(["a.toml", "a.json"].iter().filter_map(|name| sections::splice(section, name, old, other)));
        }
        assert!(old != other || !splices.iter().any(sections::Splice::differs));
    }
    let in_tests: usize = outline::tests_in(old).iter().map(|test| test.text.len()).sum();
    assert!(in_tests + outline::around_tests(old).len() <= old.len(), "no line belongs to two parts");
}
