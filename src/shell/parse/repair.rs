//! Rewrites what the grammar misreads, byte for byte, so that a second parse gets it right and offsets hold.

use tree_sitter::Tree;

use super::children;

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
