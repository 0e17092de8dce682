//! A shortcut for the everyday part of the shell's syntax, in which most command lines and many scripts are written.
//!
//! The grammar takes longer to read a script than the rest of a hook call does. Anything that this reader does not fully
//! understand, such as a heredoc or an array, sends the whole text to the grammar. Tests hold the two to the same tree.

mod cursor;
mod statements;
#[cfg(test)]
mod tests;
mod words;

use self::cursor::Cursor;
use crate::shell::limits::MAX_NESTING;
use crate::shell::syntax::Node;

/// A longer text goes to the grammar, which counts its work against a limit.
const MAX_BYTES: usize = 64 * 1024;
/// So does a deeper one.
const MAX_LEVELS: usize = 16;

/// `None` for a text that needs the grammar. `depth` is how far in the text itself lies.
pub(super) fn parse(source: &str, depth: usize) -> Option<Node> {
    if source.len() > MAX_BYTES {
        return None;
    }
    let mut cursor = Cursor::new(source, MAX_NESTING.saturating_sub(depth).min(MAX_LEVELS));
    let list = cursor.list()?;
    cursor.rest().is_empty().then_some(list)
}
