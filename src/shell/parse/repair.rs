//! Rewrites what the grammar misreads, byte for byte, so that a second parse gets it right and offsets hold.

use std::borrow::Cow;

use tree_sitter::Tree;

use super::children;

/// What the grammar may safely be shown. Words are still read from `code`.
///
/// In what could be `{1..9}`, its scanner hands any character to C's `isdigit`, which reads past its table.
pub(super) fn masked(code: &str) -> Cow<'_, [u8]> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let mut bytes = Cow::from(code.as_bytes());
    for (open, _) in code.match_indices('{') {
        let rest = code[open + 1..].trim_start_matches(is_digit);
        let rest = rest.strip_prefix("..").map_or(rest, |end| end.trim_start_matches(is_digit));
        if let Some(letter) = rest.chars().next().filter(|letter| !letter.is_ascii()) {
            bytes.to_mut()[code.len() - rest.len()..][..letter.len_utf8()].fill(b'_');
        }
    }
    // To zsh, `>!`, `>>!` and `>>|` write a file whatever its options say.
    for (at, _) in code.match_indices('>') {
        let is_forced =
            code[at + 1..].starts_with('!') || (code[at + 1..].starts_with('|') && code[..at].ends_with('>'));
        if is_forced {
            bytes.to_mut()[at + 1] = b' ';
        }
    }
    bytes
}

/// `None` if nothing needs it.
pub(super) fn repaired(tree: &Tree, code: &str) -> Option<String> {
    let (ends, patterns) = (run_ons(tree, code), extended_globs(tree, code));
    if ends.is_empty() && patterns.is_empty() {
        return None;
    }
    let mut bytes = code.as_bytes().to_vec();
    for end in ends {
        bytes[end] = b';';
    }
    for (start, end) in patterns {
        bytes[start..end].fill(b' ');
        bytes[start] = b'*';
    }
    String::from_utf8(bytes).ok()
}

/// The grammar sometimes runs a command on into the next line, as after a pipeline of three.
/// These are the bytes of white space that must become `;` to end each such command.
fn run_ons(tree: &Tree, code: &str) -> Vec<usize> {
    let (mut ends, mut stack) = (Vec::new(), Vec::from_iter(code.contains('\n').then(|| tree.root_node())));
    while let Some(node) = stack.pop() {
        let mut items = children(node);
        if matches!(node.kind(), "command" | "declaration_command" | "file_redirect" | "redirected_statement") {
            items.retain(|item| item.kind() != "comment");
            for pair in items.windows(2) {
                let gap = code.get(pair[0].end_byte()..pair[1].end_byte()).unwrap_or_default();
                if gap.starts_with([' ', '\t', '\r', '\n'])
                    && gap.trim_start_matches([' ', '\t', '\r']).starts_with(['\n', '#'])
                {
                    ends.push(pair[0].end_byte());
                }
            }
        }
        stack.extend(items.into_iter().filter(|item| item.child_count() > 0));
    }
    ends
}

/// An argument such as `!(keep|this)` is a syntax error to the grammar. It is read as `*`.
fn extended_globs(tree: &Tree, code: &str) -> Vec<(usize, usize)> {
    let starts = code.match_indices("!(").map(|(at, _)| at).filter(|_| tree.root_node().has_error());
    let pattern = |start: usize| {
        let before = code[..start].trim_end_matches(' ');
        let is_argument = !before.is_empty() && !before.ends_with([';', '&', '|', '(', '{', '\n']);
        let length = code[start + 2..].find(['(', ')', ' ', '\n', '$', '`', '\'', '"'])? + 2;
        (is_argument && code[start + length..].starts_with(')')).then_some((start, start + length + 1))
    };
    starts.filter_map(pattern).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scanner_finds_only_ascii_where_it_looks_for_the_digits_of_a_range() {
        assert_eq!(*masked("{\u{10ffff}} {12끝 {..é {1..2éé $a1é"), *"{____} {12___ {..__ {1..2__é $a1é".as_bytes());
    }
}
