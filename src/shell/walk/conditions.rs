//! Works out a script's tests and `case` patterns, where its arguments and variables decide them.

use super::state::Walker;
use super::truth::Truth;
use crate::shell::syntax::{Modifier, Part, Text};
use crate::shell::word::{SEPARATOR, is_known};
use crate::shell::{Call, Word};
use crate::text::wildcard;

/// The values that a word of a test may have.
pub(super) struct TestWord {
    values: Vec<Word>,
    /// Whether it is a variable that only the environment could have set.
    is_from_outside: bool,
}

impl TestWord {
    fn text(&self, pick: usize) -> &str {
        &self.values[pick % self.values.len()].text
    }
}

impl Walker<'_> {
    /// Runs the word's substitutions.
    pub(super) fn test_word(&mut self, text: &Text) -> TestWord {
        let resolved = self.resolve(text);
        if !self.is_in_script() {
            return TestWord { values: vec![Word::unknown()], is_from_outside: false };
        }
        let mut parts = text.iter().filter(|part| !matches!(part, Part::Literal { text, .. } if text.is_empty()));
        let outside = match (parts.next(), parts.next()) {
            (Some(Part::Variable { name, modifier, .. }), None) if self.is_likely_unset(name) => Some(modifier),
            _ => None,
        };
        let values = match outside {
            Some(Modifier::None) => vec![Word::default()],
            _ => (0..resolved.width()).map(|pick| self.single(&resolved, pick)).collect(),
        };
        TestWord { values, is_from_outside: outside.is_some() }
    }

    /// `[ … ]`, `[[ … ]]` or `test …`, given the words inside.
    pub(super) fn test(&mut self, words: &[Text]) -> Truth {
        self.note_bracket_test(words);
        let words: Vec<_> = words.iter().map(|word| self.test_word(word)).collect();
        let width = words.iter().map(|word| word.values.len()).max().unwrap_or(1);
        let truth = Truth::agreed((0..width).map(|pick| {
            let texts: Vec<_> = words.iter().map(|word| word.text(pick)).collect();
            self.expression(&texts)
        }));
        self.counted(if words.iter().any(|word| word.is_from_outside) { truth.softened() } else { truth })
    }

    /// Whether an arm of a `case` is for this value.
    pub(super) fn fits(&mut self, value: &TestWord, patterns: &[Text]) -> Truth {
        let patterns: Vec<_> = patterns.iter().map(|pattern| self.test_word(pattern)).collect();
        let truth = Truth::agreed(value.values.iter().map(|value| {
            patterns.iter().map(|pattern| matches(&value.text, pattern.text(0))).max().unwrap_or(Truth::Unknown)
        }));
        self.counted(if value.is_from_outside { truth.softened() } else { truth })
    }

    fn counted(&mut self, truth: Truth) -> Truth {
        self.guesses += usize::from(matches!(truth, Truth::LikelyFalse | Truth::LikelyTrue));
        truth
    }

    /// The status of a builtin that has a fixed one. Any other command's is unknown.
    pub(super) fn status_of(&self, arguments: &[Word]) -> Truth {
        if !self.is_in_script() {
            return Truth::Unknown;
        }
        match (arguments[0].text.as_str(), arguments.get(1)) {
            ("true" | ":", _) => Truth::True,
            ("false", _) => Truth::False,
            ("return", Some(code)) if is_known(&code.text) => Truth::of(code.text == "0"),
            ("getopts", _) if self.option_letters().is_some_and(|letters| letters.is_empty()) => Truth::False,
            _ => Truth::Unknown,
        }
    }

    /// `getopts LETTERS NAME` gives the variable each option that the script was given.
    pub(super) fn read_options(&mut self, call: &Call) {
        let Some(name) = call.arguments.get(1) else { return };
        let letters = self.option_letters().unwrap_or_else(|| vec![Word::unknown()]);
        self.variables.set_any(&name.text, letters);
        self.variables.set("OPTARG", Word::unknown());
    }

    fn option_letters(&self) -> Option<Vec<Word>> {
        let all = self.variables.first("@").text;
        let clusters = all.split(SEPARATOR).filter_map(|argument| argument.strip_prefix('-'));
        is_known(&all).then(|| clusters.flat_map(str::chars).map(Word::literal).collect())
    }

    fn expression(&self, words: &[&str]) -> Truth {
        if words.contains(&"(") {
            return Truth::Unknown;
        }
        // In a test of up to three words, `-a` and `-o` are operands.
        if words.len() <= 3 && words.iter().any(|word| matches!(*word, "-a" | "-o")) {
            return comparison(words);
        }
        let alternatives = words.split(|word| matches!(*word, "||" | "-o"));
        alternatives.map(|all| self.conjunction(all)).max().unwrap_or(Truth::Unknown)
    }

    fn conjunction(&self, words: &[&str]) -> Truth {
        let truths = words.split(|word| matches!(*word, "&&" | "-a")).map(|one| match one {
            ["!", rest @ ..] => self.primary(rest).not(),
            _ => self.primary(one),
        });
        truths.min().unwrap_or(Truth::Unknown)
    }

    /// A missing file decides nothing, since any earlier command may make it.
    fn primary(&self, words: &[&str]) -> Truth {
        match words {
            ["-e" | "-f", name] if self.local_path(&Word::literal(*name)).is_some_and(|file| file.is_file()) => {
                Truth::LikelyTrue
            }
            _ => comparison(words),
        }
    }
}

fn comparison(words: &[&str]) -> Truth {
    if !words.iter().all(|word| is_known(word)) {
        return Truth::Unknown;
    }
    match *words {
        [text] | ["-n", text] => Truth::of(!text.is_empty()),
        ["-z", text] => Truth::of(text.is_empty()),
        [text, "=" | "==", pattern] => matches(text, pattern),
        [text, "!=", pattern] => matches(text, pattern).not(),
        [left, operator, right] => compare_numbers(left, operator, right).map_or(Truth::Unknown, Truth::of),
        _ => Truth::Unknown,
    }
}

fn compare_numbers(left: &str, operator: &str, right: &str) -> Option<bool> {
    let order = left.parse::<i64>().ok()?.cmp(&right.parse().ok()?);
    Some(match operator {
        "-eq" => order.is_eq(),
        "-ne" => order.is_ne(),
        "-lt" => order.is_lt(),
        "-le" => order.is_le(),
        "-gt" => order.is_gt(),
        "-ge" => order.is_ge(),
        _ => return None,
    })
}

fn matches(text: &str, pattern: &str) -> Truth {
    const MAX_BYTES: usize = 1024;
    // A bracket belongs to an extended pattern, such as `@(a|b)`.
    let can_tell =
        is_known(text) && is_known(pattern) && !pattern.contains('(') && text.len() + pattern.len() <= MAX_BYTES;
    if can_tell { Truth::of(wildcard::matches(pattern, text)) } else { Truth::Unknown }
}
