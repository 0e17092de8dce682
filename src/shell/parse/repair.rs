//! Rewrites what the grammar misreads, byte for byte, so that a second parse gets it right and offsets hold.

use std::borrow::Cow;
use std::ops::Range;

use tree_sitter::Tree;

use super::compounds;
use super::cst::children;

/// What the grammar may safely be shown. Words are still read from `code`.
///
/// In what could be `{1..9}`, its scanner hands any character to C's `isdigit`, which reads past its table.
pub(super) fn masked(code: &str) -> Cow<'_, [u8]> {
    let mut bytes = Cow::from(code.as_bytes());
    for (open, _) in code.match_indices('{') {
        let rest = after_digits(&code[open + 1..]);
        let rest = rest.strip_prefix("..").map_or(rest, after_digits);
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
    compounds::mask(code, &mut bytes);
    bytes
}

fn after_digits(text: &str) -> &str {
    text.trim_start_matches(|letter: char| letter.is_ascii_digit())
}

/// `None` if nothing needs it.
pub(super) fn repaired(tree: &Tree, code: &str) -> Option<String> {
    let ends = run_ons(tree, code);
    let patterns = extended_globs(tree, code);
    if ends.is_empty() && patterns.is_empty() {
        return None;
    }
    let mut bytes = code.as_bytes().to_vec();
    for end in ends {
        bytes[end] = b';';
    }
    for Range { start, end } in patterns {
        bytes[start..end].fill(b' ');
        bytes[start] = b'*';
    }
    String::from_utf8(bytes).ok()
}

/// The grammar sometimes runs a command on into the next line, as after a pipeline of three.
/// These are the bytes of white space that must become `;` to end each such command.
fn run_ons(tree: &Tree, code: &str) -> Vec<usize> {
    if !code.contains('\n') {
        return Vec::new();
    }
    let mut ends = Vec::new();
    let mut stack = vec![tree.root_node()];
    while let Some(node) = stack.pop() {
        let mut items = children(node);
        if matches!(node.kind(), "command" | "declaration_command" | "file_redirect" | "redirected_statement") {
            items.retain(|item| item.kind() != "comment");
            for pair in items.windows(2) {
                let gap = code.get(pair[0].end_byte()..pair[1].end_byte()).unwrap_or_default();
                if ends_the_line(gap) {
                    ends.push(pair[0].end_byte());
                }
            }
        }
        stack.extend(items.into_iter().filter(|item| item.child_count() > 0));
    }
    ends
}

fn ends_the_line(gap: &str) -> bool {
    gap.starts_with([' ', '\t', '\r', '\n']) && gap.trim_start_matches([' ', '\t', '\r']).starts_with(['\n', '#'])
}

/// An argument such as `!(keep|this)` is a syntax error to the grammar. It is read as `*`.
fn extended_globs(tree: &Tree, code: &str) -> Vec<Range<usize>> {
    if !tree.root_node().has_error() {
        return Vec::new();
    }
    code.match_indices("!(").filter_map(|(start, _)| extended_glob_at(code, start)).collect()
}

fn extended_glob_at(code: &str, start: usize) -> Option<Range<usize>> {
    let before = code[..start].trim_end_matches(' ');
    let is_argument = !before.is_empty() && !before.ends_with([';', '&', '|', '(', '{', '\n']);
    let inside = start + "!(".len();
    let end = inside + code[inside..].find(['(', ')', ' ', '\n', '$', '`', '\'', '"'])?;
    (is_argument && code[end..].starts_with(')')).then_some(start..end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scanner_finds_only_ascii_where_it_looks_for_the_digits_of_a_range() {
        assert_eq!(*masked("{\u{10ffff}} {12끝 {..é {1..2éé $a1é"), *"{____} {12___ {..__ {1..2__é $a1é".as_bytes());
    }
}
