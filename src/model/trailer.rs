//! A declaration of changed tests as a line of a commit message, which is how it reaches a server.
//!
//! ```text
//! Changed-Test: tests/test_price.py::test_rounding -- Prices now round half up.
//! Changed-Test: --verifier unit -- The runner is now Vitest.
//! Changed-Test: --test 'parses a -- b' -- A name with the separator in it is quoted.
//! ```

use std::fmt;

use super::{Declaration, TestGroup, VerifierId};
use crate::text::{indent_of, one_line};

const KEY: &str = "Changed-Test";
const SEPARATOR: &str = " -- ";
/// What some editors make of it.
const TYPESET_SEPARATOR: &str = " — ";

/// What `task declare` would be given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum DeclaredName {
    /// The value of `--test`: a test, or a file from the top of the checkout.
    Test(String),
    Verifier(VerifierId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Trailer {
    pub name: DeclaredName,
    /// One line, and never empty.
    pub reason: String,
}

/// A line that has the key, but lacks the name or the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MalformedTrailer(pub String);

impl Trailer {
    pub(crate) fn of(declaration: &Declaration) -> Self {
        Self::about(&declaration.tests, &declaration.reason)
    }

    pub(crate) fn about(tests: &TestGroup, reason: &str) -> Self {
        let name = match tests {
            TestGroup::Verifier { name } => DeclaredName::Verifier(name.clone()),
            tests => DeclaredName::Test(tests.to_string().replace(char::is_control, " ")),
        };
        Self { name, reason: plain_reason(reason) }
    }

    /// Those in any paragraph, since a squash joins several messages. A line that is indented further continues one.
    pub(crate) fn all_in(message: &str) -> Vec<Result<Self, MalformedTrailer>> {
        let mut found = Vec::new();
        let mut lines = message.lines().peekable();
        while let Some(line) = lines.next() {
            let Some(value) = value_in(line) else { continue };
            let mut value = value.to_owned();
            while let Some(more) = lines.next_if(|next| continues(line, next)) {
                value = format!("{value} {}", more.trim());
            }
            found.push(Self::parse(&value).ok_or_else(|| MalformedTrailer(format!("{KEY}: {value}"))));
        }
        found
    }

    /// A separator inside quotes leaves no whole name before it, so the next one is tried.
    fn parse(value: &str) -> Option<Self> {
        let mut separators = [SEPARATOR, TYPESET_SEPARATOR].into_iter().flat_map(|it| value.match_indices(it));
        separators.find_map(|(at, separator)| {
            let name = DeclaredName::parse(value[..at].trim())?;
            let reason = plain_reason(&value[at + separator.len()..]);
            (!reason.is_empty()).then_some(Self { name, reason })
        })
    }
}

impl DeclaredName {
    fn parse(text: &str) -> Option<Self> {
        if !text.starts_with("--") {
            return Some(Self::Test(text.to_owned()));
        }
        match &shlex::split(text)?[..] {
            [flag, name] if flag == "--test" => Some(Self::Test(name.clone())),
            [flag, id] if flag == "--verifier" => Some(Self::Verifier(id.as_str().into())),
            _ => None,
        }
    }
}

impl fmt::Display for Trailer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{KEY}: {}{SEPARATOR}{}", self.name, self.reason)
    }
}

impl fmt::Display for DeclaredName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Test(name) if name.starts_with("--") || name.contains(" --") || name.trim() != name => {
                write!(f, "--test '{}'", name.replace('\'', r"'\''"))
            }
            Self::Test(name) => f.write_str(name),
            Self::Verifier(id) => write!(f, "--verifier {id}"),
        }
    }
}

/// `git merge --squash` indents the messages that it joins, and a forge may make a list of them.
fn value_in(line: &str) -> Option<&str> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim_start_matches([' ', '\t', '*', '-', '\u{feff}']).trim_end();
    key.trim_end_matches(['s', 'S']).eq_ignore_ascii_case(KEY).then(|| value.trim())
}

fn continues(first: &str, next: &str) -> bool {
    indent_of(next) > indent_of(first) && !next.trim().is_empty() && value_in(next).is_none()
}

fn plain_reason(text: &str) -> String {
    one_line(&text.replace(char::is_control, " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(name: &str, reason: &str) -> Trailer {
        Trailer { name: DeclaredName::Test(name.into()), reason: reason.into() }
    }

    #[test]
    fn what_is_written_is_read_back() {
        let names = ["tests/a.py::test_b", "it's fine in a.test.js", "a -- b", "it's --", "--verifier unit", " a"];
        let mut all = names.map(|name| test(name, "Because -- well.")).to_vec();
        all.push(Trailer { name: DeclaredName::Verifier("unit".into()), reason: "A new runner".into() });
        for trailer in all {
            assert_eq!(Trailer::all_in(&format!("Subject\n\n{trailer}\n")), [Ok(trailer)]);
        }
    }

    #[test]
    fn a_squash_may_indent_them_or_make_a_list() {
        let message = "Squashed\n\n    Changed-Test: a -- One\n      more\n    Changed-Tests : b — Two\n    Other: x\n\
                       * Changed-Test: c -- Three\n";
        assert_eq!(Trailer::all_in(message), [test("a", "One more"), test("b", "Two"), test("c", "Three")].map(Ok));
    }

    #[test]
    fn a_person_may_type_it_loosely_but_must_give_a_name_and_a_reason() {
        let message = "Subject\r\n\r\nchanged-test:a.py -- It is\r\n  folded\r\n\r\n* Squashed\r\n\r\n\
                       Changed-Test: --test b -- Two\nChanged-Test: c\nChanged-Test: d -- \nChanged-Test: -- why\n";
        let malformed = |value: &str| Err(MalformedTrailer(format!("Changed-Test: {value}")));
        assert_eq!(
            Trailer::all_in(message),
            [
                Ok(test("a.py", "It is folded")),
                Ok(test("b", "Two")),
                malformed("c"),
                malformed("d --"),
                malformed("-- why")
            ]
        );
    }
}
