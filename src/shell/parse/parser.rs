//! The state of parsing. `statements` and `words` add the methods that lower each kind of node.

use std::ops::Range;

use tree_sitter::Tree;

use super::cst::Cst;
use super::grammar::Grammar;
use super::heredoc::{self, Lifted};
use super::{plain, repair};
use crate::shell::limits::{Limit, MAX_NESTING};
use crate::shell::syntax::Node;

/// Parses one command line, and all the code that is nested in it.
#[derive(Default)]
pub(in crate::shell) struct Parser {
    grammar: Grammar,
    /// Set once any text was left unread.
    pub limit: Option<Limit>,
}

impl Parser {
    pub(in crate::shell) fn parse(&mut self, source: &str, depth: usize) -> Node {
        plain::parse(source, depth).unwrap_or_else(|| self.lower(source, depth, None))
    }

    pub(super) fn lower(&mut self, source: &str, depth: usize, pin: Option<Range<usize>>) -> Node {
        let mut lifted = heredoc::lift(source);
        let Some(tree) = self.concrete_tree(&mut lifted) else {
            self.limit.get_or_insert(Limit::Memory);
            return Node::nothing();
        };
        Lowering { parser: self, lifted: &lifted, depth, pin }.statements(tree.root_node())
    }

    /// Where the grammar misreads the code, that is repaired and parsed again.
    fn concrete_tree(&mut self, lifted: &mut Lifted<'_>) -> Option<Tree> {
        let tree = self.grammar.parse(&lifted.code)?;
        let Some(repaired) = repair::repaired(&tree, &lifted.code) else { return Some(tree) };
        // The budget has room for one tree.
        drop(tree);
        lifted.code = repaired.into();
        self.grammar.parse(&lifted.code)
    }
}

/// Turns one concrete tree into [`Node`]s.
pub(super) struct Lowering<'a> {
    pub parser: &'a mut Parser,
    pub lifted: &'a Lifted<'a>,
    pub depth: usize,
    /// For a fragment parsed on its own: the span of the command line that stands for all of it.
    pin: Option<Range<usize>>,
}

impl<'a> Lowering<'a> {
    pub(super) fn source(&self, range: Range<usize>) -> &'a str {
        self.lifted.code.get(range).unwrap_or_default()
    }

    /// A node's range can include the white space before it.
    pub(super) fn trimmed_source(&self, node: Cst<'_>) -> &'a str {
        self.source(node.byte_range()).trim_start_matches(['\n', '\r', ' ', '\t'])
    }

    /// The part of the command line that a range of the code came from.
    pub(super) fn span(&self, range: Range<usize>) -> Range<usize> {
        self.pin.clone().unwrap_or_else(|| self.lifted.original(range))
    }

    /// Lowers something one level further in, or nothing past the limit.
    pub(super) fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_NESTING {
            self.parser.limit.get_or_insert(Limit::Nesting);
            return None;
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        Some(lowered)
    }
}
