//! Shell-style patterns, matched without compiling: the hook cannot afford to build an automaton.

use std::path::Path;

/// Whether `text` matches `pattern`, with `*`, `?` and `[a-z]`.
#[inline]
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    // Most patterns are plain words that differ from the text at once.
    let first = pattern.as_bytes().first();
    (matches!(first, Some(b'*' | b'?' | b'[')) || first == text.as_bytes().first()) && search(pattern, text)
}

fn search(mut pattern: &str, mut text: &str) -> bool {
    // After a mismatch, the last `*` takes one more letter: what follows that `*`, and where it was last tried.
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((rest, text));
            continue;
        }
        let mut letters = text.chars();
        let Some(letter) = letters.next() else { return pattern.is_empty() };
        if let Some(rest) = take_one(pattern, letter) {
            pattern = rest;
            text = letters.as_str();
            continue;
        }
        let Some((after_star, from)) = retry else { return false };
        let mut from = from.chars();
        from.next();
        pattern = after_star;
        text = from.as_str();
        retry = Some((pattern, text));
    }
}

/// `patterns` lists alternatives with `|`.
pub(crate) fn one_of(patterns: &str, text: &str) -> bool {
    patterns.split('|').any(|choice| matches(choice, text))
}

pub(crate) fn any(patterns: &[&str], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, text))
}

/// The names in a path, as text that a pattern can match.
pub(crate) fn names(path: &Path) -> Vec<&str> {
    let all = path.as_os_str().as_encoded_bytes().split(|&byte| byte == b'/').filter(|name| !name.is_empty());
    all.map(|name| str::from_utf8(name).unwrap_or("\u{fffd}")).collect()
}

pub(crate) fn is_pattern(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'['))
}

/// The rest of `pattern`, if its first item accepts `letter`.
fn take_one(pattern: &str, letter: char) -> Option<&str> {
    let mut items = pattern.chars();
    let first = items.next()?;
    if first == '['
        && let Some((accepts, rest)) = take_set(items.as_str(), letter)
    {
        return accepts.then_some(rest);
    }
    (first == '?' || first == letter).then_some(items.as_str())
}

/// Whether the set after a `[` accepts `letter`, and what follows the set. `None` if it never closes.
fn take_set(set: &str, letter: char) -> Option<(bool, &str)> {
    let members = set.strip_prefix(['!', '^']).unwrap_or(set);
    let is_negated = members.len() < set.len();
    let mut rest = members;
    let mut found = false;
    loop {
        if let Some((class, after)) = rest.strip_prefix("[:").and_then(|named| named.split_once(":]")) {
            found |= is_in_class(class, letter);
            rest = after;
            continue;
        }
        let mut letters = rest.chars();
        let low = letters.next()?;
        // A `]` that comes first is a member, and so is a `-` that comes last.
        if low == ']' && rest.len() < members.len() {
            return Some((found != is_negated, letters.as_str()));
        }
        let is_range = letters.as_str().starts_with('-') && !letters.as_str().starts_with("-]");
        let high = if is_range { letters.nth(1)? } else { low };
        found |= (low..=high).contains(&letter);
        rest = letters.as_str();
    }
}

fn is_in_class(class: &str, letter: char) -> bool {
    match class {
        "alnum" => letter.is_alphanumeric(),
        "alpha" => letter.is_alphabetic(),
        "blank" => matches!(letter, ' ' | '\t'),
        "cntrl" => letter.is_control(),
        "digit" => letter.is_ascii_digit(),
        "graph" => !letter.is_control() && !letter.is_whitespace(),
        "lower" => letter.is_lowercase(),
        "print" => !letter.is_control(),
        "punct" => letter.is_ascii_punctuation(),
        "space" => letter.is_whitespace(),
        "upper" => letter.is_uppercase(),
        "xdigit" => letter.is_ascii_hexdigit(),
        _ => false,
    }
}

/// Whether `path`, or a folder above it, matches `pattern`. `*` stays within a name; `**` spans folders.
pub(crate) fn covers(pattern: &str, path: &str) -> bool {
    let names: Vec<&str> = path.split('/').filter(|name| !name.is_empty()).collect();
    // reached[n]: the pattern so far can consume exactly n names.
    let mut reached = vec![false; names.len() + 1];
    reached[0] = true;
    for item in pattern.split('/').filter(|item| !item.is_empty()) {
        if item == "**" {
            let first = reached.iter().position(|&yes| yes).unwrap_or(reached.len());
            reached[first..].fill(true);
        } else {
            for n in (0..names.len()).rev() {
                reached[n + 1] = reached[n] && matches(item, names[n]);
            }
            reached[0] = false;
        }
    }
    reached.contains(&true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_as_in_a_shell() {
        for (pattern, text, expected) in [
            ("*.rs", "a.rs", true),
            ("*.rs", "a.rs.bak", false),
            ("a*b*c", "aXbXbc", true),
            ("?", "é", true),
            ("[a-c]x", "bx", true),
            ("[!a-c]x", "bx", false),
            ("[", "[", true),
            ("*", "", true),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn a_pattern_covers_what_lies_beneath_it() {
        assert!(covers("src", "src/a/b.rs"));
        assert!(covers("**/*.pem", "keys/a.pem"));
        assert!(covers("**/*.pem", "a.pem"));
        assert!(!covers("*.pem", "keys/a.pem"));
        assert!(!covers("src/a", "src"));
    }
}
