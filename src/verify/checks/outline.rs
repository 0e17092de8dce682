//! Finds the tests in a file by their first lines and their indentation, which serves for every language.
//!
//! It tells which test a change belongs to. Whether a test passes is never decided here.

use std::ops::Range;

use once_cell::sync::Lazy;
use regex::Regex;

/// The first group that matched is the test's title.
static FIRST_LINE: Lazy<Regex> = Lazy::new(|| {
    let starts = [
        // Python and Ruby's minitest
        r"(?:async )?def (test\w*)",
        // Go
        r"func (?:\([^)]*\) )?((?:Test|Example|Fuzz)\w*)\(",
        // JavaScript and RSpec
        r#"(?:await )?(?:t\.)?[xf]?(?:it|test|specify)(?:\.\w+(?:\(.*?\))?)*[( ]\s*(?:'((?:[^'\\\n]|\\.)*)'|"((?:[^"\\\n]|\\.)*)"|`([^`]*)`)"#,
        // Rust, Java and Kotlin, where a mark above it must say that it is a test
        r"(?:(?:#\[.*\]|@\w+) *)*(?:(?:pub|public|async) )*(?:fn|void|fun) (?<marked>\w+|`[^`]+`)",
    ];
    Regex::new(&format!(r"(?mR)^[ \t]*(?:{})", starts.join("|"))).expect("built-in patterns compile")
});

const TEST_MARKS: [&str; 5] = ["test]", "test(", "test_case", "Test\n", "Test "];

#[derive(Debug)]
pub(in crate::verify) struct OutlinedTest<'a> {
    pub title: &'a str,
    /// With its decorators or attributes.
    pub text: &'a str,
    range: Range<usize>,
}

/// A test inside another is part of that one.
pub(in crate::verify) fn tests_in(text: &str) -> Vec<OutlinedTest<'_>> {
    let mut tests: Vec<OutlinedTest<'_>> = Vec::new();
    for found in FIRST_LINE.captures_iter(text) {
        let line = found.get_match();
        let earliest = tests.last().map_or(0, |last| last.range.end);
        let Some(title) = found.iter().skip(1).flatten().next().filter(|_| line.start() >= earliest) else { continue };
        let start = earliest + start_of_marks(&text[earliest..line.start()], indentation(line.as_str()));
        let head = text[start..title.start()].replace('\r', "");
        if found.name("marked").is_some() && !TEST_MARKS.iter().any(|mark| head.contains(mark)) {
            continue;
        }
        let range = start..end_of_block(text, line.start());
        tests.push(OutlinedTest { title: title.as_str().trim_matches('`'), text: &text[range.clone()], range });
    }
    tests
}

/// All that is no test, such as imports, helpers and the lines that open a suite.
pub(in crate::verify) fn around_tests(text: &str) -> String {
    let mut rest = String::new();
    let mut from = 0;
    for test in tests_in(text) {
        rest += &text[from..test.range.start];
        from = test.range.end;
    }
    rest += &text[from..];
    rest.split_inclusive('\n').filter(|line| !line.trim().is_empty()).collect()
}

/// The tests that a runner may call by this name: those with the longest title that ends it.
pub(in crate::verify) fn tests_named<'a>(text: &'a str, name: &str) -> Vec<OutlinedTest<'a>> {
    let mut tests = tests_in(text);
    tests.retain(|test| {
        let start = name.strip_suffix(&test.title.replace('\\', ""));
        start.is_some_and(|start| start.is_empty() || start.ends_with([':', '.', ' ']))
    });
    let longest = tests.iter().map(|test| test.title.len()).max();
    tests.retain(|test| Some(test.title.len()) == longest);
    tests
}

/// The end of the line at `start`, with the lines that are indented below it and the one that closes them.
pub(super) fn end_of_block(text: &str, start: usize) -> usize {
    let mut lines = text[start..].split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    let depth = indentation(first);
    let mut end = start + first.len();
    let mut at = end;
    let mut is_open = !is_complete(first);
    let mut is_in_string = toggles_long_string(first);
    for line in lines {
        at += line.len();
        if line.trim().is_empty() {
            continue;
        }
        if !is_in_string && indentation(line) <= depth {
            if !is_open || indentation(line) < depth || !is_closing(line) {
                break;
            }
            is_open = !is_complete(line);
        }
        is_in_string ^= toggles_long_string(line);
        end = at;
    }
    end
}

/// Where the decorators or attributes begin with which `before` ends. One may go on over several lines.
fn start_of_marks(before: &str, depth: usize) -> usize {
    let mut start = before.len();
    let mut at = before.len();
    for line in before.split_inclusive('\n').rev() {
        at -= line.len();
        let words = line.trim();
        if indentation(line) == depth && (words.starts_with('@') || words.starts_with("#[")) {
            start = at;
        } else if words.is_empty() || (indentation(line) <= depth && !words.starts_with([')', ']'])) {
            break;
        }
    }
    start
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn is_closing(line: &str) -> bool {
    let words = line.trim();
    words.starts_with(['}', ')', ']', '{']) || words == "end"
}

fn is_complete(line: &str) -> bool {
    let words = line.trim();
    words.ends_with(['}', ';']) || words.ends_with("})") || words == "end"
}

/// A string over several lines need not be indented.
fn toggles_long_string(line: &str) -> bool {
    ["\"\"\"", "'''", "`"].iter().any(|quote| line.matches(quote).count() % 2 == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_takes_in_its_marks_and_its_last_line() {
        for (before, test, after, title) in [
            (
                "import a\n\n",
                "@mark(\n    1,\n)\ndef test_a(\n    x,\n):\n    assert '''\nb'''\n",
                "\nY = 1\n",
                "test_a",
            ),
            ("describe('s', () => {\n", "  it.skip(\"is 'a'\", () => {\n    a();\n  });\n", "});\n", "is 'a'"),
            ("mod tests {\n    fn helper() {}\n", "    #[test]\n    fn a() {\n        b();\n    }\n", "}\n", "a"),
            ("package a\n", "func TestA(t *testing.T) {\n\tb()\n}\n", "func helper() {}\n", "TestA"),
            ("describe A do\n", "  it 'is' do\n    b\n  end\n", "end\n", "is"),
            ("class A {\n", "  @Test\r\n  void a() { b(); }\r\n", "}\n", "a"),
        ] {
            let text = [before, test, after].concat();
            let found: Vec<_> = tests_in(&text).iter().map(|found| (found.title, found.text)).collect();
            assert_eq!(found, [(title, test)]);
        }
    }
}
