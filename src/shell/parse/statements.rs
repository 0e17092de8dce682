//! Lowers statements: commands, lists, compound statements and redirects.
//!
//! The grammar attaches redirects and pipes to whole lists, so those are flattened and grouped again with the shell's
//! precedence.

use std::ops::Range;
use std::rc::Rc;

use super::compounds;
use super::cst::{Cst, children, is_redirect, is_word};
use super::parser::Lowering;
use crate::shell::syntax::{Arm, Branch, Flow, Node, Part, Redirect, SimpleCommand, Text, VariableAssignment};

/// A simple command while its items are read.
#[derive(Default)]
struct PartialCommand {
    command: SimpleCommand,
    /// The code that it covers so far.
    range: Option<Range<usize>>,
    /// Whether the last item was a word, which the next one continues if nothing lies between them.
    ends_in_word: bool,
}

impl PartialCommand {
    /// Makes it end where `item` does.
    fn extend_to(&mut self, item: Range<usize>) {
        let start = self.range.as_ref().map_or(item.start, |range| range.start);
        self.range = Some(start..item.end);
    }

    fn add_word(&mut self, text: Text, item: Range<usize>) {
        match self.command.words.last_mut() {
            Some(last) if self.ends_in_word => last.extend(text),
            _ => self.command.words.push(text),
        }
        self.ends_in_word = true;
        self.extend_to(item);
    }

    /// Moves past an item that is no word.
    fn pass_over(&mut self, item: Range<usize>) {
        self.ends_in_word = false;
        self.extend_to(item);
    }
}

/// What lies between two items of a command.
enum Separator {
    Nothing,
    Space,
    /// A line break or a `;`. Loose words inside a syntax error may span those.
    EndOfCommand,
}

impl<'a> Lowering<'a> {
    pub(super) fn statements(&mut self, parent: Cst<'_>) -> Node {
        self.sequence(&children(parent))
    }

    fn sequence(&mut self, items: &[Cst<'_>]) -> Node {
        let mut nodes = Vec::new();
        // Words that a syntax error left outside any command.
        let mut loose = Vec::new();
        for &item in items {
            if is_word(item) || is_redirect(item) {
                loose.push(item);
                continue;
            }
            if !loose.is_empty() {
                nodes.push(self.command(&std::mem::take(&mut loose)));
            }
            if item.kind() == "&" {
                let background = nodes.pop();
                nodes.extend(background.map(|last| Node::Job(Box::new(last))));
            } else if item.is_named() && item.kind() != "comment" {
                let statement = self.statement(item);
                let head = nodes.pop_if(|last| matches!(last.program(), Some("for" | "select")));
                nodes.push(match head {
                    Some(Node::Command(head)) => loop_with_block(head, statement),
                    _ => statement,
                });
            }
        }
        if !loose.is_empty() {
            nodes.push(self.command(&loose));
        }
        Node::group(nodes, Node::Sequence)
    }

    fn statement(&mut self, node: Cst<'_>) -> Node {
        match node.kind() {
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                self.command(&children(node))
            }
            "variable_assignment" => self.command(&[node]),
            "list" | "pipeline" | "redirected_statement" | "negated_command" => self.list(node),
            "test_command" => Node::Test(self.test_words(node)),
            "comment" => Node::nothing(),
            kind => {
                let compound = self.nested(|lowering| lowering.compound(node)).unwrap_or_else(Node::nothing);
                let before = self.source(0..node.start_byte());
                let is_negated = kind.ends_with("_statement") && compounds::ends_in_negation(before);
                if is_negated { Node::Not(Box::new(compound)) } else { compound }
            }
        }
    }

    fn field_text(&self, node: Cst<'_>, field: &str) -> &'a str {
        node.child_by_field_name(field).map_or("", |child| self.source(child.byte_range()))
    }

    fn compound(&mut self, node: Cst<'_>) -> Node {
        let items = children(node);
        match (node.kind(), node.child_by_field_name("body")) {
            ("subshell", _) => Node::Subshell(Box::new(self.sequence(&items))),
            ("function_definition", Some(body)) => {
                Node::Function { name: self.field_text(node, "name").to_owned(), body: Rc::new(self.compound(body)) }
            }
            ("for_statement", Some(body)) => self.for_loop(node, body),
            ("while_statement", Some(body)) => self.conditional_loop(&items[..items.len() - 1], body),
            ("c_style_for_statement", Some(body)) => self.conditional_loop(&[], body),
            ("if_statement", _) => self.if_statement(&items),
            ("case_statement", _) => self.case_statement(node, &items),
            ("compound_statement", _) if items.first().is_some_and(|open| open.kind() == "((") => {
                Node::Arithmetic(self.substitutions(node))
            }
            (kind, _) if kind.ends_with("_expression") => Node::Arithmetic(self.substitutions(node)),
            _ => self.sequence(&items),
        }
    }

    fn for_loop(&mut self, node: Cst<'_>, body: Cst<'_>) -> Node {
        let name = self.field_text(node, "variable").to_owned();
        let mut items: Vec<Text> =
            node.children_by_field_name("value", &mut node.walk()).map(|value| self.text(value)).collect();
        if items.is_empty() {
            items.push(vec![Part::variable("@", true)]);
        }
        Node::For { name, items, body: Box::new(self.compound(body)) }
    }

    /// `head` starts with `while` or `until`.
    fn conditional_loop(&mut self, head: &[Cst<'_>], body: Cst<'_>) -> Node {
        let mut condition = Box::new(self.sequence(head));
        if head.first().is_some_and(|keyword| keyword.kind() == "until") {
            condition = Box::new(Node::Not(condition));
        }
        Node::While { condition, body: Box::new(self.compound(body)) }
    }

    fn if_statement(&mut self, items: &[Cst<'_>]) -> Node {
        let clauses = items.iter().position(|item| item.kind().ends_with("_clause")).unwrap_or(items.len());
        let mut branches = vec![self.branch(&items[..clauses])];
        for &clause in items[clauses..].iter().filter(|item| item.is_named() && item.kind() != "comment") {
            branches.push(self.branch(&children(clause)));
        }
        Node::If(branches)
    }

    fn branch(&mut self, items: &[Cst<'_>]) -> Branch {
        let then = items.iter().position(|item| item.kind() == "then").unwrap_or(0);
        let is_else = items.first().is_some_and(|keyword| keyword.kind() == "else");
        let condition = (!is_else).then(|| self.sequence(&items[..then]));
        Branch { condition, body: self.sequence(&items[then..]) }
    }

    fn case_statement(&mut self, node: Cst<'_>, items: &[Cst<'_>]) -> Node {
        let value = node.child_by_field_name("value").map(|value| self.text(value)).unwrap_or_default();
        let arms = items.iter().filter(|item| matches!(item.kind(), "case_item" | "ERROR"));
        Node::Case { value, arms: arms.map(|&arm| self.arm(&children(arm))).collect() }
    }

    fn arm(&mut self, items: &[Cst<'_>]) -> Arm {
        let (head, body) = items.split_at(items.iter().position(|item| item.kind() == ")").unwrap_or(0));
        Arm {
            patterns: head.iter().filter(|&&item| is_word(item)).map(|&item| self.text(item)).collect(),
            body: self.sequence(body),
            falls_through: body.iter().any(|item| matches!(item.kind(), ";&" | ";;&")),
        }
    }

    /// Lists, pipelines and their redirects.
    fn list(&mut self, root: Cst<'_>) -> Node {
        let items = flatten_list(root);
        let chains = items.split(|item| item.kind() == "||");
        Node::alternatives(chains.map(|chain| self.chain(chain)).collect())
    }

    fn chain(&mut self, items: &[Cst<'_>]) -> Node {
        let pipelines = items.split(|item| item.kind() == "&&");
        Node::group(pipelines.map(|pipeline| self.pipeline(pipeline)).collect(), Node::Chain)
    }

    fn pipeline(&mut self, items: &[Cst<'_>]) -> Node {
        let is_negated = items.first().is_some_and(|first| first.kind() == "!");
        let items: Vec<_> = items.iter().copied().filter(|item| item.kind() != "!").collect();
        let stages = items.split(|item| matches!(item.kind(), "|" | "|&"));
        let pipeline = Node::group(stages.map(|stage| self.stage(stage)).collect(), Node::Pipeline);
        if is_negated { Node::Not(Box::new(pipeline)) } else { pipeline }
    }

    /// One statement and the redirects that follow it.
    fn stage(&mut self, items: &[Cst<'_>]) -> Node {
        match items {
            [only] if !is_redirect(*only) => self.statement(*only),
            [first, rest @ ..] if matches!(first.kind(), "command" | "declaration_command") => {
                self.command(&[&children(*first), rest].concat())
            }
            [first, rest @ ..] if !is_redirect(*first) => {
                let body = Box::new(self.statement(*first));
                match self.command(rest) {
                    Node::Command(SimpleCommand { redirects, words, span, .. }) if words.is_empty() => {
                        Node::Redirected { body, redirects, span }
                    }
                    stray => Node::Sequence(vec![*body, stray]),
                }
            }
            _ => self.command(items),
        }
    }

    /// A simple command from its assignments, words and redirects. After a syntax error, the items may make several.
    fn command(&mut self, items: &[Cst<'_>]) -> Node {
        let mut nodes = Vec::new();
        let mut partial = PartialCommand::default();
        // A stack, with the next item on top.
        let mut waiting: Vec<_> = items.iter().rev().copied().collect();
        while let Some(item) = waiting.pop() {
            match self.separator_before(item, &partial) {
                Separator::Nothing => {}
                Separator::Space => partial.ends_in_word = false,
                Separator::EndOfCommand => nodes.push(self.finish(std::mem::take(&mut partial))),
            }
            let unread = self.add_item(item, &mut partial, &mut nodes);
            waiting.extend(unread.into_iter().rev());
        }
        self.restore_braces(&mut partial);
        nodes.push(self.finish(partial));
        Node::group(nodes, Node::Sequence)
    }

    fn separator_before(&self, item: Cst<'_>, partial: &PartialCommand) -> Separator {
        let Some(so_far) = &partial.range else { return Separator::Nothing };
        let between = self.source(so_far.end..self.trimmed_range(item).start).replace("\\\n", "");
        if between.is_empty() {
            Separator::Nothing
        } else if between.contains(['\n', ';']) {
            Separator::EndOfCommand
        } else {
            Separator::Space
        }
    }

    fn trimmed_range(&self, item: Cst<'_>) -> Range<usize> {
        item.end_byte() - self.trimmed_source(item).len()..item.end_byte()
    }

    /// Returns the items inside it that are still to be read. A whole statement among the words goes to `nodes`.
    fn add_item<'t>(&mut self, item: Cst<'t>, partial: &mut PartialCommand, nodes: &mut Vec<Node>) -> Vec<Cst<'t>> {
        let range = self.trimmed_range(item);
        match item.kind() {
            // These only wrap other items, whose first may continue a word.
            "ERROR" | "command_name" if item.child_count() > 0 => {
                partial.extend_to(range.start..range.start);
                return children(item);
            }
            "file_redirect" | "herestring_redirect" => {
                let arguments = self.add_redirect(item, &mut partial.command);
                let last_of_redirect = arguments.first().and_then(Cst::prev_sibling).unwrap_or(item);
                partial.pass_over(range.start..last_of_redirect.end_byte());
                return arguments;
            }
            "variable_assignment" if partial.command.words.is_empty() => {
                partial.command.assignments.push(self.assignment(item));
                partial.pass_over(range);
            }
            "comment" => partial.pass_over(range),
            kind if item.is_named() && !is_word(item) && kind != "variable_assignment" => {
                nodes.push(self.statement(item));
                partial.pass_over(range);
            }
            _ => partial.add_word(self.text(item), range),
        }
        Vec::new()
    }

    fn finish(&self, partial: PartialCommand) -> Node {
        let mut command = partial.command;
        command.span = self.span(partial.range.unwrap_or_default());
        command.words.shrink_to_fit();
        Node::Command(command)
    }

    /// The grammar takes the braces of `{rm,-r,x}` for a block, though a block needs a space.
    fn restore_braces(&self, partial: &mut PartialCommand) {
        let range = partial.range.clone().unwrap_or_default();
        if let Some(first) = partial.command.words.first_mut()
            && self.source(0..range.start).ends_with('{')
        {
            first.insert(0, Part::unquoted("{"));
            if self.source(range.end..range.end + 1) == "}" {
                first.push(Part::unquoted("}"));
            }
        }
    }

    /// `NAME+=value` and `NAME[n]=value` keep what the variable held.
    fn assignment(&mut self, node: Cst<'_>) -> VariableAssignment {
        let written = self.field_text(node, "name");
        let name = written.split('[').next().unwrap_or_default();
        let value = node.child_by_field_name("value");
        let mut text = value.map(|value| self.text(value)).unwrap_or_default();

        let sets_an_item = written != name;
        let appends = node.child(1).is_some_and(|operator| operator.kind() == "+=");
        if sets_an_item || (appends && value.is_some_and(|value| value.kind() == "array")) {
            text = vec![Part::Array(vec![vec![Part::variable(name, true)], text])];
        } else if appends {
            text.insert(0, Part::variable(name, true));
        }
        VariableAssignment { name: name.to_owned(), value: text }
    }

    /// The grammar takes every later word as a destination. All but one are arguments, and those are returned.
    fn add_redirect<'t>(&mut self, node: Cst<'t>, command: &mut SimpleCommand) -> Vec<Cst<'t>> {
        let items = children(node);
        let Some(at) = items.iter().position(|item| !item.is_named()) else { return Vec::new() };
        let operator = items[at];
        let rest = &items[at + 1..];
        if operator.kind().ends_with("&-") {
            return rest.to_vec();
        }
        let Some((&destination, arguments)) = rest.split_first() else { return Vec::new() };
        let descriptor = if at == 0 { "1" } else { self.source(items[0].byte_range()) };
        if let Some(text) = self.heredoc_text(operator, node.byte_range()) {
            command.redirects.push(Redirect { kind: Flow::FromText, text });
        } else if let Some(kind) = flow(descriptor, operator.kind(), self.source(destination.byte_range())) {
            command.redirects.push(Redirect { kind, text: self.text(destination) });
        }
        arguments.to_vec()
    }

    /// The body that was lifted out of the code, if this operator stands for a heredoc.
    fn heredoc_text(&mut self, operator: Cst<'_>, range: Range<usize>) -> Option<Text> {
        let body = self.lifted.bodies.get(&operator.start_byte())?;
        Some(if body.expands { self.interpolated(body.text, range) } else { vec![Part::quoted(body.text)] })
    }
}

/// `for NAME in ITEMS; { …; }`, whose head was read as a simple command.
fn loop_with_block(head: SimpleCommand, body: Node) -> Node {
    let name = match head.words.get(1).map(Vec::as_slice) {
        Some([Part::Literal { text, .. }]) => text.clone(),
        _ => return Node::Sequence(vec![Node::Command(head), body]),
    };
    let mut items: Vec<Text> = head.words.into_iter().skip(3).collect();
    if items.is_empty() {
        items.push(vec![Part::variable("@", true)]);
    }
    Node::For { name, items, body: Box::new(body) }
}

/// The statements and operators of a list, in order. Ten thousand `&&` nest as deep, so this does not recurse.
fn flatten_list(root: Cst<'_>) -> Vec<Cst<'_>> {
    let mut flat = Vec::new();
    let mut waiting = vec![root];
    while let Some(node) = waiting.pop() {
        match node.kind() {
            "list" | "pipeline" | "redirected_statement" | "negated_command" => {
                waiting.extend(children(node).into_iter().rev());
            }
            "comment" => {}
            _ => flat.push(node),
        }
    }
    flat
}

/// `None` where one descriptor is only pointed at another.
fn flow(descriptor: &str, operator: &str, destination: &str) -> Option<Flow> {
    let is_descriptor = destination.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    match operator {
        "<&" | ">&" if is_descriptor => None,
        "<<<" => Some(Flow::FromText),
        "<" | "<&" => Some(Flow::FromFile),
        _ if descriptor != "1" => Some(Flow::Aside),
        ">>" | "&>>" => Some(Flow::Append),
        _ => Some(Flow::Replace),
    }
}
