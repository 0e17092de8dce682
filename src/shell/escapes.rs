//! Backslashes, as shells and most languages read them.

/// The position of the first `quote` that no backslash escapes, or the end.
pub(super) fn closing(text: &[u8], quote: u8) -> usize {
    let mut at = 0;
    while at < text.len() && text[at] != quote {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

/// Drops line continuations, and the backslash before each of `special`.
pub(super) fn without_escapes(source: &str, special: &str) -> String {
    let mut plain = String::with_capacity(source.len());
    let mut rest = source;
    while let Some((before, after)) = rest.split_once('\\') {
        let mut letters = after.chars();
        plain.push_str(before);
        match letters.next() {
            Some('\n') => {}
            Some(letter) if special.contains(letter) => plain.push(letter),
            other => plain.extend(std::iter::once('\\').chain(other)),
        }
        rest = letters.as_str();
    }
    plain + rest
}

/// Resolves C-style escapes, as `$'…'`, `printf` and most languages' strings do.
pub(super) fn unescape(source: &str) -> String {
    let mut plain = String::with_capacity(source.len());
    let mut rest = source;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let (letter, next) = take_escape(after);
        // A NUL separates items as a line break does, as in `printf '%s\0' … | xargs -0`.
        plain.extend(letter.map(|letter| if letter == '\0' { '\n' } else { letter }));
        rest = next;
    }
    plain + rest
}

/// The character that the text after a backslash stands for, and the text that is left.
fn take_escape(text: &str) -> (Option<char>, &str) {
    match text.chars().next() {
        Some('n') => (Some('\n'), &text[1..]),
        Some('t') => (Some('\t'), &text[1..]),
        Some('r') => (Some('\r'), &text[1..]),
        Some('x') => take_code_point(&text[1..], 2, 16),
        Some('u') => take_code_point(&text[1..], 4, 16),
        Some('0'..='7') => take_code_point(text, 3, 8),
        Some(quote @ ('\\' | '\'' | '"')) => (Some(quote), &text[1..]),
        _ => (Some('\\'), text),
    }
}

fn take_code_point(text: &str, max_digits: usize, radix: u32) -> (Option<char>, &str) {
    let length = text.chars().take(max_digits).take_while(|digit| digit.is_digit(radix)).count();
    let (digits, rest) = text.split_at(length);
    (u32::from_str_radix(digits, radix).ok().and_then(char::from_u32), rest)
}
