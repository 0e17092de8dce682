//! Runs tree-sitter within a budget. It ends the process when memory runs out, and cannot be asked how much it has
//! taken, so that is estimated from its progress. The weights were measured on lines of one repeated construct.

use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Tree};

use super::repair;

const MAX_KIB: usize = 130 * 1024;
/// It reports its progress after this many operations.
const OPERATIONS_PER_REPORT: usize = 100;
const KIB_PER_REPORT: usize = 7;
/// It keeps two readings of a pipeline open until its end.
const KIB_PER_PIPE: usize = 4;
const KIB_PER_OPEN_BRACKET: usize = 1;

/// After some syntax errors, it scans to the end of the text again for every token.
const MAX_SCANNED_BYTES: usize = 32 * 1024 * 1024;
const CHUNK_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Grammar {
    parser: Option<tree_sitter::Parser>,
    /// Over one command line, with all the code that is nested in it.
    scanned_bytes: usize,
}

impl Grammar {
    /// `None` once the budget is spent.
    pub(super) fn parse(&mut self, code: &str) -> Option<Tree> {
        let mut parser = self.parser.take().unwrap_or_else(new_parser);
        let bytes = repair::masked(code);
        let mut reached = 0;
        let mut used_kib = 0;
        let mut on_progress = |state: &ParseState| {
            let offset = state.current_byte_offset().clamp(reached, bytes.len());
            used_kib += kib_for(&bytes[reached..offset]);
            reached = offset;
            if used_kib > MAX_KIB { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut read = |offset: usize, _| {
            let rest = bytes.get(offset..).filter(|_| self.scanned_bytes <= MAX_SCANNED_BYTES).unwrap_or_default();
            let chunk = &rest[..rest.len().min(CHUNK_BYTES)];
            self.scanned_bytes += chunk.len();
            chunk
        };
        let options = ParseOptions::new().progress_callback(&mut on_progress);
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        self.parser = Some(parser);
        (self.scanned_bytes <= MAX_SCANNED_BYTES).then_some(tree)
    }
}

fn new_parser() -> tree_sitter::Parser {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar matches its runtime");
    parser
}

/// For the text between two reports. However long a quoted string in it is, it holds only so many tokens.
fn kib_for(text: &[u8]) -> usize {
    let pipes = count(text, b"|").min(OPERATIONS_PER_REPORT);
    let left_open = count(text, b"({[").saturating_sub(count(text, b")}]")).min(OPERATIONS_PER_REPORT);
    KIB_PER_REPORT + pipes * KIB_PER_PIPE + left_open * KIB_PER_OPEN_BRACKET
}

fn count(text: &[u8], wanted: &[u8]) -> usize {
    text.iter().filter(|byte| wanted.contains(byte)).count()
}
