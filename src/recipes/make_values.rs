//! Puts the values of make's variables into a text.

use super::book::{MAX_VALUE_BYTES, UNKNOWN_VALUE, Values};

const MAX_DEPTH: usize = 12;
const MAX_REFERENCES: usize = 2000;

/// The first of `scopes` that has a variable gives its value. Any other variable is left for the shell.
pub(super) fn expand(text: &str, scopes: &[&Values]) -> String {
    Expansion { unset_is_empty: false, references: 0 }.text(text, scopes, 0)
}

/// As [`expand`], for an environment that holds nothing else.
pub(super) fn expand_with_unset_empty(text: &str, scopes: &[&Values]) -> String {
    Expansion { unset_is_empty: true, references: 0 }.text(text, scopes, 0)
}

/// Splits at each `separator` that lies outside brackets.
pub(super) fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0_usize;
    let pieces = text.split(|letter| {
        match letter {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == separator && depth == 0
    });
    pieces.collect()
}

struct Expansion {
    unset_is_empty: bool,
    references: usize,
}

impl Expansion {
    fn text(&mut self, text: &str, scopes: &[&Values], depth: usize) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            let (reference, later) = split_reference(after);
            if after.starts_with('$') {
                expanded.push('$');
            } else if expanded.len() > MAX_VALUE_BYTES {
                expanded += UNKNOWN_VALUE;
            } else {
                expanded += &self.reference(reference, scopes, depth + 1);
            }
            rest = later;
        }
        expanded + rest
    }

    fn reference(&mut self, reference: &str, scopes: &[&Values], depth: usize) -> String {
        self.references += 1;
        if depth > MAX_DEPTH || self.references > MAX_REFERENCES {
            return UNKNOWN_VALUE.to_owned();
        }
        match reference.split_once([' ', '\t']) {
            Some(("shell", command)) => format!("$( {})", self.text(command, scopes, depth)),
            Some(("strip", text)) => self.text(text, scopes, depth).trim().to_owned(),
            Some(("call", arguments)) => self.call(arguments, scopes, depth),
            Some(("info" | "warning" | "error", _)) => String::new(),
            Some(_) => UNKNOWN_VALUE.to_owned(),
            None => {
                let name = self.text(reference, scopes, depth);
                self.variable(&name, scopes, depth)
            }
        }
    }

    fn variable(&mut self, name: &str, scopes: &[&Values], depth: usize) -> String {
        let is_shell_name = name.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        match scopes.iter().find_map(|scope| scope.get(name)) {
            Some(value) => self.text(value, scopes, depth),
            None if !is_shell_name => UNKNOWN_VALUE.to_owned(),
            None if self.unset_is_empty => String::new(),
            None => format!("${{{name}}}"),
        }
    }

    /// `$(call NAME,A,B)` is the variable, with `$(1)` and `$(2)` set.
    fn call(&mut self, arguments: &str, scopes: &[&Values], depth: usize) -> String {
        let arguments = split_outside_brackets(arguments, ',');
        let mut numbered = Values::new();
        for (number, argument) in arguments.iter().enumerate() {
            numbered.insert(number.to_string(), self.text(argument, scopes, depth).replace('$', "$$"));
        }
        self.variable(arguments[0].trim(), &[&[&numbered], scopes].concat(), depth)
    }
}

/// The reference that follows a `$`, without its brackets, and the text after it.
fn split_reference(text: &str) -> (&str, &str) {
    let (open, close) = match text.chars().next() {
        Some('(') => ('(', ')'),
        Some('{') => ('{', '}'),
        letter => return text.split_at(letter.map_or(0, char::len_utf8)),
    };
    let mut depth = 0;
    for (at, letter) in text.char_indices() {
        depth += i32::from(letter == open) - i32::from(letter == close);
        if depth == 0 {
            return (&text[1..at], &text[at + 1..]);
        }
    }
    (&text[1..], "")
}
