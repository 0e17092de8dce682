//! The ways to start a compound command that the grammar does not know. Each is masked so that it sees the commands inside.
//!
//! Words are read from the code itself, so a mask that falls inside a quoted string changes nothing.

use std::borrow::Cow;

/// How far the end of a loop's head or of a bracket is looked for.
const MAX_LOOK_AHEAD: usize = 4096;
const BLANKS: [char; 2] = [' ', '\t'];
const OPENERS: [&str; 8] = ["{", "if", "for", "select", "while", "until", "case", "[["];
const PREFIXES: [&str; 3] = ["time", "coproc", "!"];

pub(super) fn mask(code: &str, bytes: &mut Cow<'_, [u8]>) {
    for keyword in PREFIXES {
        for at in keywords(code, keyword) {
            if let Some(length) = prefix_length(keyword, ahead(code, at)) {
                bytes.to_mut()[at..at + length].fill(b' ');
            }
        }
    }
    // The head becomes a simple command, which `statements` joins with its block again.
    for (at, _) in code.match_indices("for ").chain(code.match_indices("select ")) {
        if has_a_block_as_body(ahead(code, at)) {
            bytes.to_mut()[at] = b'_';
        }
    }
    mask_inner_subshells(code, bytes);
}

/// Whether the code ends in a masked `!`.
pub(super) fn ends_in_negation(code: &str) -> bool {
    let words = code.rsplit(BLANKS).filter(|word| !word.is_empty());
    let prefixes = words.take_while(|word| matches!(*word, "!" | "time" | "-p"));
    prefixes.filter(|word| *word == "!").count() % 2 == 1
}

fn ahead(code: &str, at: usize) -> &str {
    &code[at..code.floor_char_boundary(at + MAX_LOOK_AHEAD)]
}

/// Where the word stands at the start of a command.
fn keywords<'c>(code: &'c str, keyword: &'c str) -> impl Iterator<Item = usize> {
    let found = code.match_indices(keyword).map(|(at, _)| at);
    found.filter(move |&at| code[at + keyword.len()..].starts_with(BLANKS) && awaits_a_command(&code[..at]))
}

fn awaits_a_command(before: &str) -> bool {
    const MARKS: [char; 7] = [';', '&', '|', '(', ')', '`', '\n'];
    const LEADERS: [&str; 12] =
        ["if", "then", "elif", "else", "while", "until", "do", "{", "!", "time", "-p", "coproc"];
    let trimmed = before.trim_end_matches(BLANKS);
    let is_led_by = |leader: &&str| {
        trimmed
            .strip_suffix(leader)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with(BLANKS) || rest.ends_with(MARKS))
    };
    trimmed.is_empty() || trimmed.ends_with(MARKS) || (trimmed.len() < before.len() && LEADERS.iter().any(is_led_by))
}

/// Of `time -p` or `coproc NAME` at the start of `text`, unless a plain program follows.
fn prefix_length(keyword: &str, text: &str) -> Option<usize> {
    let mut rest = text[keyword.len()..].trim_start_matches(BLANKS);
    let word = first_word(rest);
    let is_its_own = match keyword {
        "time" => word == "-p",
        "coproc" => is_name(word) && !OPENERS.contains(&word),
        _ => false,
    };
    if is_its_own {
        rest = rest[word.len()..].trim_start_matches(BLANKS);
    }
    let next = first_word(rest);
    let is_assignment = next.split_once('=').is_some_and(|(name, _)| is_name(name));
    let is_misread = match keyword {
        "time" => OPENERS.contains(&next) || PREFIXES.contains(&next) || is_assignment,
        "coproc" => OPENERS.contains(&next) || next.starts_with('('),
        // The grammar knows a negated test.
        _ => next != "[[" && (OPENERS.contains(&next) || (next == "time" && times_a_compound(rest))),
    };
    is_misread.then_some(text.len() - rest.len())
}

fn times_a_compound(text: &str) -> bool {
    text.split_whitespace().skip(1).find(|word| *word != "-p").is_some_and(|word| OPENERS.contains(&word))
}

fn first_word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// `for NAME in ITEMS; { …; }`
fn has_a_block_as_body(text: &str) -> bool {
    let Some(end) = memchr::memchr2(b';', b'\n', text.as_bytes()) else { return false };
    let head = &text[..end];
    let body = &text[end + 1..];
    let words: Vec<_> = head.split_whitespace().take(3).collect();
    matches!(words[..], [_, name] | [_, name, "in"] if is_name(name)) && first_word(body.trim_start()) == "{"
}

/// `$((a) )` and `((a); b)` are no arithmetic, since their brackets do not close together.
fn mask_inner_subshells(code: &str, bytes: &mut Cow<'_, [u8]>) {
    let mut from = 0;
    while let Some(found) = code[from..].find("((") {
        let inner = from + found + 1;
        let text = ahead(code, inner);
        let Some(close) = closing_bracket(text) else {
            from = inner + text.len();
            continue;
        };
        from = inner + close + 1;
        if !code[from..].starts_with(')') {
            bytes.to_mut()[inner] = b' ';
            bytes.to_mut()[inner + close] = b' ';
        }
    }
}

/// Of the bracket that `text` starts with.
fn closing_bracket(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })
}
