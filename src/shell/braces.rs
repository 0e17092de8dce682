//! Brace expansion, within a budget.

use super::word::UNKNOWN;

/// Unquoted `{`, `,` and `}` are swapped for these, so that quoted ones stay text.
const OPEN: char = '\u{f8f3}';
const COMMA: char = '\u{f8f4}';
const CLOSE: char = '\u{f8f5}';

/// The bytes that one word may grow by.
const WORD_BUDGET: usize = 32 * 1024;

pub(super) fn mark(letter: char) -> char {
    match letter {
        '{' => OPEN,
        ',' => COMMA,
        '}' => CLOSE,
        other => other,
    }
}

fn unmark(text: &str) -> String {
    text.replace(OPEN, "{").replace(COMMA, ",").replace(CLOSE, "}")
}

/// What a glob such as `*.{js,ts}` stands for, in a program that expands braces itself.
pub(super) fn choices(glob: &str) -> Vec<String> {
    expand(&glob.chars().map(mark).collect::<String>(), &mut { WORD_BUDGET })
}

/// The words that `marked` expands to. Past the budget, what is left becomes one unknown word.
pub(super) fn expand(marked: &str, line_budget: &mut usize) -> Vec<String> {
    let mut done = Vec::new();
    let mut pending = vec![marked.to_owned()];
    let floor = line_budget.saturating_sub(WORD_BUDGET);
    while let Some(word) = pending.pop() {
        let Some(BraceGroup { before, choices, after }) = first_group(&word) else {
            done.push(unmark(&word));
            continue;
        };
        let cost = choices.len().saturating_mul(before.len() + after.len() + 1) + word.len();
        if *line_budget < floor + cost {
            let common = marked.split(OPEN).next().unwrap_or_default();
            done.push(format!("{}{UNKNOWN}", unmark(common)));
            break;
        }
        *line_budget -= cost;
        pending.extend(choices.iter().rev().map(|choice| format!("{before}{choice}{after}")));
    }
    done
}

/// A word, split around one pair of braces.
struct BraceGroup<'a> {
    before: &'a str,
    choices: Vec<&'a str>,
    after: &'a str,
}

/// The first group to close that has choices.
fn first_group(word: &str) -> Option<BraceGroup<'_>> {
    let mut open = None;
    for (at, letter) in word.char_indices() {
        if letter == OPEN {
            open = Some(at);
        } else if letter == CLOSE
            && let Some(start) = open.take()
            && let Some(choices) = choices_in(&word[start + OPEN.len_utf8()..at])
        {
            return Some(BraceGroup { before: &word[..start], choices, after: &word[at + CLOSE.len_utf8()..] });
        }
    }
    None
}

/// A range stands for its two ends.
fn choices_in(inner: &str) -> Option<Vec<&str>> {
    if inner.contains(COMMA) {
        return Some(inner.split(COMMA).collect());
    }
    let ends: Vec<_> = inner.split("..").take(2).collect();
    (ends.len() == 2 && !ends.contains(&"")).then_some(ends)
}
