//! Turns tree-sitter's concrete tree into [`Node`]s.
//!
//! A syntax error is no verdict: whatever the grammar recovered is kept, and loose words inside an
//! error still make commands. The grammar also attaches redirects and pipes to whole lists, so
//! those are flattened and grouped again with the shell's precedence.

mod grammar;
mod plain;
mod repair;
mod words;

use std::ops::Range;
use std::rc::Rc;

use tree_sitter::Node as Cst;

use self::grammar::Grammar;
pub(super) use self::words::unescape;
use super::heredoc::{self, Lifted};
use super::syntax::{Assignment, Command, Flow, Node, Part, Redirect, Text};
use super::{Limit, MAX_NESTING};

#[derive(Default)]
pub(super) struct Parser {
    grammar: Grammar,
    /// Set once any text was left unread.
    pub limit: Option<Limit>,
}

impl Parser {
    pub(super) fn parse(&mut self, source: &str, depth: usize) -> Node {
        plain::parse(source).unwrap_or_else(|| self.lower(source, depth, None))
    }

    fn lower(&mut self, source: &str, depth: usize, pin: Option<Range<usize>>) -> Node {
        let mut lifted = heredoc::lift(source);
        let mut tree = self.grammar.parse(&lifted.code);
        if let Some(code) = tree.as_ref().and_then(|tree| repair::repaired(tree, &lifted.code)) {
            lifted.code = code.into();
            drop(tree);
            tree = self.grammar.parse(&lifted.code);
        }
        let Some(tree) = tree else {
            self.limit.get_or_insert(Limit::Memory);
            return Node::Sequence(Vec::new());
        };
        Lowering { parser: self, lifted: &lifted, depth, pin }.statements(tree.root_node())
    }
}

struct Lowering<'a> {
    parser: &'a mut Parser,
    lifted: &'a Lifted<'a>,
    depth: usize,
    /// For a fragment parsed on its own: the span of the command line that stands for all of it.
    pin: Option<Range<usize>>,
}

fn children(node: Cst<'_>) -> Vec<Cst<'_>> {
    node.children(&mut node.walk()).collect()
}

/// A list of one is that one.
fn group(mut nodes: Vec<Node>, many: fn(Vec<Node>) -> Node) -> Node {
    nodes.shrink_to_fit();
    if nodes.len() == 1 { nodes.remove(0) } else { many(nodes) }
}

/// `a || b || c`: all but the first may not run.
fn alternatives(chains: Vec<Node>) -> Node {
    let optional = |(n, chain)| if n == 0 { chain } else { Node::Maybe(Box::new(chain)) };
    group(chains.into_iter().enumerate().map(optional).collect(), Node::Chain)
}

impl<'a> Lowering<'a> {
    fn source(&self, range: Range<usize>) -> &'a str {
        self.lifted.code.get(range).unwrap_or_default()
    }

    fn span(&self, range: Range<usize>) -> Range<usize> {
        self.pin.clone().unwrap_or_else(|| self.lifted.original(range))
    }

    /// Lowers something one level further in, or nothing past the limit.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_NESTING {
            self.parser.limit.get_or_insert(Limit::Nesting);
            return None;
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        Some(lowered)
    }

    fn statements(&mut self, parent: Cst<'_>) -> Node {
        self.sequence(&children(parent))
    }

    fn sequence(&mut self, items: &[Cst<'_>]) -> Node {
        let (mut nodes, mut loose) = (Vec::new(), Vec::new());
        for &item in items {
            if words::is_word(item) || item.kind().ends_with("_redirect") {
                loose.push(item);
                continue;
            }
            if !loose.is_empty() {
                nodes.push(self.command(&std::mem::take(&mut loose)));
            }
            match item.kind() {
                "&" => {
                    let background = nodes.pop();
                    nodes.extend(background.map(|last| Node::Subshell(Box::new(last))));
                }
                _ if item.is_named() => nodes.push(self.statement(item)),
                _ => {}
            }
        }
        if !loose.is_empty() {
            nodes.push(self.command(&loose));
        }
        group(nodes, Node::Sequence)
    }

    fn statement(&mut self, node: Cst<'_>) -> Node {
        match node.kind() {
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                self.command(&children(node))
            }
            "variable_assignment" => self.command(&[node]),
            "list" | "pipeline" | "redirected_statement" | "negated_command" => self.list(node),
            "test_command" => Node::Test(self.substitutions(node)),
            "comment" => Node::Sequence(Vec::new()),
            _ => self.nested(|lowering| lowering.compound(node)).unwrap_or(Node::Sequence(Vec::new())),
        }
    }

    fn compound(&mut self, node: Cst<'_>) -> Node {
        let items = children(node);
        let field = |name: &str| node.child_by_field_name(name);
        let name = |name: &str| field(name).map_or("", |name| self.source(name.byte_range())).to_owned();
        let maybe = |body: Node| Node::Maybe(Box::new(body));
        match (node.kind(), field("body")) {
            ("subshell", _) => Node::Subshell(Box::new(self.sequence(&items))),
            ("function_definition", Some(body)) => {
                Node::Function { name: name("name"), body: Rc::new(self.compound(body)) }
            }
            ("for_statement", Some(body)) => {
                let name = name("variable");
                let values: Vec<_> = node.children_by_field_name("value", &mut node.walk()).collect();
                let mut items: Vec<Text> = values.into_iter().map(|value| self.text(value)).collect();
                if items.is_empty() {
                    items.push(vec![words::variable("@", true)]);
                }
                Node::For { name, items, body: Box::new(self.compound(body)) }
            }
            ("while_statement" | "c_style_for_statement", Some(body)) => {
                let head = if node.kind() == "while_statement" { &items[..items.len() - 1] } else { &[] };
                Node::Sequence(vec![self.sequence(head), maybe(self.compound(body))])
            }
            ("if_statement", _) => {
                let then = items.iter().position(|item| item.kind() == "then").unwrap_or(0);
                let others =
                    items.iter().position(|item| item.kind().ends_with("_clause")).unwrap_or(items.len()).max(then);
                let mut nodes = vec![self.sequence(&items[..then]), maybe(self.sequence(&items[then..others]))];
                nodes.extend(items[others..].iter().map(|&clause| maybe(self.statements(clause))));
                Node::Sequence(nodes)
            }
            ("case_statement", _) => {
                let mut nodes: Vec<_> = field("value").map(|value| Node::Test(self.text(value))).into_iter().collect();
                for arm in items.into_iter().filter(|item| matches!(item.kind(), "case_item" | "ERROR")).map(children) {
                    let body = arm.iter().position(|item| item.kind() == ")").unwrap_or(0);
                    nodes.push(maybe(self.sequence(&arm[body..])));
                }
                Node::Sequence(nodes)
            }
            ("compound_statement", _) if items.first().is_some_and(|open| open.kind() == "((") => {
                Node::Test(self.substitutions(node))
            }
            (kind, _) if kind.ends_with("_expression") => Node::Test(self.substitutions(node)),
            _ => self.sequence(&items),
        }
    }

    /// Lists, pipelines and their redirects. Ten thousand `&&` nest as deep, so this does not recurse.
    fn list(&mut self, root: Cst<'_>) -> Node {
        let (mut flat, mut stack) = (Vec::new(), vec![root]);
        while let Some(node) = stack.pop() {
            match node.kind() {
                "list" | "pipeline" | "redirected_statement" | "negated_command" => {
                    stack.extend(children(node).into_iter().rev())
                }
                "!" | "comment" => {}
                _ => flat.push(node),
            }
        }
        let chains = flat.split(|item| item.kind() == "||").map(|chain| {
            let pipelines = chain.split(|item| item.kind() == "&&").map(|pipeline| {
                let stages = pipeline.split(|item| matches!(item.kind(), "|" | "|&"));
                group(stages.map(|stage| self.stage(stage)).collect(), Node::Pipeline)
            });
            group(pipelines.collect(), Node::Chain)
        });
        alternatives(chains.collect())
    }

    /// One statement and the redirects that follow it.
    fn stage(&mut self, items: &[Cst<'_>]) -> Node {
        match items {
            [only] if !only.kind().ends_with("_redirect") => self.statement(*only),
            [first, rest @ ..] if matches!(first.kind(), "command" | "declaration_command") => {
                self.command(&[&children(*first), rest].concat())
            }
            [first, rest @ ..] if !first.kind().ends_with("_redirect") => {
                let body = Box::new(self.statement(*first));
                match self.command(rest) {
                    Node::Command(Command { redirects, words, span, .. }) if words.is_empty() => {
                        Node::Redirected { body, redirects, span }
                    }
                    stray => Node::Sequence(vec![*body, stray]),
                }
            }
            _ => self.command(items),
        }
    }

    /// A simple command from its assignments, words and redirects.
    fn command(&mut self, items: &[Cst<'_>]) -> Node {
        let (mut nodes, mut command) = (Vec::new(), Command::default());
        let mut range: Option<Range<usize>> = None;
        let mut follows_word = false;
        let mut stack: Vec<_> = items.iter().rev().copied().collect();
        while let Some(item) = stack.pop() {
            let start =
                item.end_byte() - self.source(item.byte_range()).trim_start_matches(['\n', '\r', ' ', '\t']).len();
            let gap = self.source(range.as_ref().map_or(start, |range| range.end)..start).replace("\\\n", "");
            // Loose words inside an error may span lines.
            if gap.contains(['\n', ';']) {
                command.span = self.span(range.take().unwrap_or_default());
                nodes.push(Node::Command(std::mem::take(&mut command)));
            }
            let (kind, mut end) = (item.kind(), item.end_byte());
            let joins = std::mem::take(&mut follows_word) && gap.is_empty();
            match kind {
                "ERROR" | "command_name" if item.child_count() > 0 => {
                    stack.extend(children(item).into_iter().rev());
                    follows_word = joins;
                    end = start;
                }
                "variable_assignment" if command.words.is_empty() => command.assignments.push(self.assignment(item)),
                "file_redirect" | "herestring_redirect" => {
                    // The grammar takes every later word as a destination; all but one are arguments.
                    let (redirect, extra) = self.redirect(item);
                    command.redirects.extend(redirect);
                    end = extra.first().and_then(Cst::prev_sibling).map_or(end, |destination| destination.end_byte());
                    stack.extend(extra.into_iter().rev());
                }
                "comment" => {}
                _ if item.is_named() && !words::is_word(item) && kind != "variable_assignment" => {
                    nodes.push(self.statement(item))
                }
                _ => {
                    let text = self.text(item);
                    match command.words.last_mut() {
                        Some(last) if joins => last.extend(text),
                        _ => command.words.push(text),
                    }
                    follows_word = true;
                }
            }
            range = Some(range.map_or(start, |range| range.start)..end);
        }
        let range = range.unwrap_or_default();
        // The grammar takes the braces of `{rm,-r,x}` for a block, though a block needs a space.
        if let Some(first) = command.words.first_mut().filter(|_| self.source(0..range.start).ends_with('{')) {
            let brace = |text: &str| Part::Literal { text: text.to_owned(), quoted: false };
            first.insert(0, brace("{"));
            first.extend((self.source(range.end..range.end + 1) == "}").then(|| brace("}")));
        }
        command.span = self.span(range);
        command.words.shrink_to_fit();
        nodes.push(Node::Command(command));
        group(nodes, Node::Sequence)
    }

    fn assignment(&mut self, node: Cst<'_>) -> Assignment {
        let written = node.child_by_field_name("name").map_or("", |name| self.source(name.byte_range()));
        let name = written.split('[').next().unwrap_or_default().to_owned();
        let value = node.child_by_field_name("value");
        let mut text = value.map(|value| self.text(value)).unwrap_or_default();
        if written != name || node.child(1).is_some_and(|operator| operator.kind() == "+=") {
            let old = words::variable(&name, true);
            if written != name || value.is_some_and(|value| value.kind() == "array") {
                text = vec![Part::Array(vec![vec![old], text])];
            } else {
                text.insert(0, old);
            }
        }
        Assignment { name, value: text }
    }

    fn redirect<'t>(&mut self, node: Cst<'t>) -> (Option<Redirect>, Vec<Cst<'t>>) {
        let items = children(node);
        let Some(at) = items.iter().position(|item| !item.is_named()) else { return (None, Vec::new()) };
        let (operator, rest) = (items[at], &items[at + 1..]);
        let (Some((&destination, extra)), false) = (rest.split_first(), operator.kind().ends_with("&-")) else {
            return (None, rest.to_vec());
        };
        let lifted = self.lifted;
        if let Some(body) = lifted.bodies.get(&operator.start_byte()) {
            let text = if body.expands {
                self.interpolated(body.text, node.byte_range())
            } else {
                vec![Part::quoted(body.text)]
            };
            return (Some(Redirect { kind: Flow::FromText, text }), extra.to_vec());
        }
        let to_stdout = at == 0 || self.source(items[0].byte_range()) == "1";
        let to_descriptor =
            self.source(destination.byte_range()).bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        let kind = match operator.kind() {
            "<&" | ">&" if to_descriptor => None,
            "<<<" => Some(Flow::FromText),
            "<" | "<&" => Some(Flow::FromFile),
            _ if !to_stdout => Some(Flow::Aside),
            ">>" | "&>>" => Some(Flow::Append),
            _ => Some(Flow::Replace),
        };
        (kind.map(|kind| Redirect { kind, text: self.text(destination) }), extra.to_vec())
    }
}
