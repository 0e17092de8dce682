//! What must hold for any input. The targets in `fuzz/` call these.

use std::collections::BTreeMap;

use super::{Book, Dialect, Invocation, Surroundings};

/// Makefiles and justfiles. Whatever file one includes has the same text.
pub fn recipes(text: &str) {
    const MAX_JOBS: usize = 50;
    // What follows a rule does not hide it.
    let text = format!("first-of-all:\n\techo first\nsecond-of-all:\n{text}");
    let read = |_: &str| Some(text.clone());
    let surroundings =
        Surroundings { folder: "/repo", read: &read, environment: BTreeMap::new(), overrides: BTreeMap::new() };
    for dialect in [Dialect::Make, Dialect::Just] {
        let book = Book::read(dialect, &["file"], &surroundings);
        assert!(book.has("first-of-all") || text.contains("alias"), "{text:?}");
        for target in book.recipes.keys().take(MAX_JOBS) {
            for line in book.job(&Invocation::of(target)).into_iter().flat_map(|job| job.lines) {
                assert!((1..=text.lines().count()).contains(&line.number), "{line:?} is not in {text:?}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;

    const PIECES: &str = "\n~\n~\n\t~\n  ~\\\n~\r\n~ ~a~b~é~:~=~:=~+=~?=~;~#~,~$~$(~${~)~}~(~{{~}}~\"~'~`~@~+~/~*~a: b~\
        $(a)~$(call a,~$(shell ~ifeq ~ifdef a~else~endif~define a~endef~include ~export ~import ~set ~[~]~#!~.ONESHELL:";

    #[test]
    fn the_check_holds_on_jumbled_syntax() {
        crate::seeded::check(5000, vec(select(PIECES.split('~').collect::<Vec<_>>()), 0..40), |pieces| {
            super::recipes(&pieces.concat());
            Ok(())
        });
    }
}
