//! Reads lists, pipelines, compound statements and simple commands.

use std::rc::Rc;

use super::cursor::Cursor;
use crate::shell::syntax::{Arm, Branch, Flow, Node, Part, Redirect, SimpleCommand, Text, VariableAssignment};

/// Each comes before any that it starts with. One with no flow only points a descriptor at another.
const REDIRECTS: [(&str, Option<Flow>); 9] = [
    ("2>&1", None),
    ("1>&2", None),
    (">&2", None),
    ("2>>", Some(Flow::Aside)),
    ("2>", Some(Flow::Aside)),
    (">>", Some(Flow::Append)),
    ("&>", Some(Flow::Replace)),
    (">", Some(Flow::Replace)),
    ("<", Some(Flow::FromFile)),
];

fn closes_a_list(word: &str) -> bool {
    matches!(word, "then" | "elif" | "else" | "fi" | "do" | "done" | "esac" | "}")
}

impl Cursor<'_> {
    /// Statements, up to whatever closes them.
    pub(super) fn list(&mut self) -> Option<Node> {
        let mut nodes = Vec::new();
        self.skip_blank_lines();
        while !self.is_at_end_of_list() {
            let node = self.alternatives()?;
            if self.eat("&") {
                nodes.push(Node::Job(Box::new(node)));
            } else if self.is_at_end_of_list() || self.eat(";") || self.eat("\n") {
                nodes.push(node);
            } else {
                return None;
            }
            self.skip_blank_lines();
        }
        Some(Node::group(nodes, Node::Sequence))
    }

    fn is_at_end_of_list(&self) -> bool {
        matches!(self.rest().as_bytes(), [] | [b')', ..] | [b';', b';', ..]) || closes_a_list(self.peek_word())
    }

    fn list_up_to(&mut self, keyword: &str) -> Option<Node> {
        let list = self.list()?;
        self.expect_word(keyword)?;
        Some(list)
    }

    fn joined_by(&mut self, operator: &str, item: fn(&mut Self) -> Option<Node>) -> Option<Vec<Node>> {
        let mut items = vec![item(self)?];
        while !(operator == "|" && self.rest().starts_with("||")) && self.eat(operator) {
            self.skip_blank_lines();
            items.push(item(self)?);
        }
        Some(items)
    }

    fn alternatives(&mut self) -> Option<Node> {
        Some(Node::alternatives(self.joined_by("||", Self::chain)?))
    }

    fn chain(&mut self) -> Option<Node> {
        Some(Node::group(self.joined_by("&&", Self::pipeline)?, Node::Chain))
    }

    fn pipeline(&mut self) -> Option<Node> {
        let is_negated = self.eat("! ");
        self.skip_spaces();
        let pipeline = Node::group(self.joined_by("|", Self::stage)?, Node::Pipeline);
        Some(if is_negated { Node::Not(Box::new(pipeline)) } else { pipeline })
    }

    fn stage(&mut self) -> Option<Node> {
        let read: fn(&mut Self) -> Option<Node> = match self.peek_word() {
            "if" => Self::if_statement,
            "for" => Self::for_loop,
            "while" | "until" => Self::conditional_loop,
            "case" => Self::case_statement,
            "[" | "[[" => Self::test,
            word if word == "{" || word.starts_with('(') => Self::block,
            word if word == "function" || self.is_at_function() => return self.nested(Self::function),
            "" | "!" | "select" | "time" | "coproc" | "in" => return None,
            word if closes_a_list(word) || word.starts_with(['<', '>']) => return None,
            _ => return self.command(),
        };
        let body = self.nested(read)?;
        self.with_redirects(body)
    }

    fn with_redirects(&mut self, body: Node) -> Option<Node> {
        self.skip_spaces();
        let mut span = self.at..self.at;
        let mut redirects = Vec::new();
        while self.add_redirect(&mut redirects)? {
            span.end = self.at;
            self.skip_spaces();
        }
        Some(if span.is_empty() { body } else { Node::Redirected { body: Box::new(body), redirects, span } })
    }

    /// `{ … }` or `( … )`
    fn block(&mut self) -> Option<Node> {
        if self.eat_word("{") {
            return self.list_up_to("}");
        }
        // Two brackets start arithmetic.
        if !self.eat("(") || self.eat("(") {
            return None;
        }
        let body = self.list()?;
        self.expect(")")?;
        Some(Node::Subshell(Box::new(body)))
    }

    fn is_at_function(&self) -> bool {
        let name = self.peek_while(is_in_function_name);
        !name.is_empty() && self.rest()[name.len()..].trim_start_matches(' ').starts_with("()")
    }

    fn function(&mut self) -> Option<Node> {
        self.eat_word("function");
        self.skip_spaces();
        let name = self.take_while(is_in_function_name).to_owned();
        self.take_while(|byte| byte == b' ');
        if name.is_empty() || !(self.eat("()") || self.peek_word() == "{") {
            return None;
        }
        self.skip_blank_lines();
        let body = Rc::new(self.block()?);
        self.skip_spaces();
        Some(Node::Function { name, body })
    }

    fn if_statement(&mut self) -> Option<Node> {
        let mut branches = Vec::new();
        while self.eat_word(if branches.is_empty() { "if" } else { "elif" }) {
            let condition = Some(self.list_up_to("then")?);
            branches.push(Branch { condition, body: self.list()? });
        }
        if self.eat_word("else") {
            branches.push(Branch { condition: None, body: self.list()? });
        }
        self.expect_word("fi")?;
        Some(Node::If(branches))
    }

    fn conditional_loop(&mut self) -> Option<Node> {
        let is_until = !self.eat_word("while") && self.eat_word("until");
        let condition = self.list_up_to("do")?;
        let condition = if is_until { Node::Not(Box::new(condition)) } else { condition };
        Some(Node::While { condition: Box::new(condition), body: Box::new(self.list_up_to("done")?) })
    }

    fn for_loop(&mut self) -> Option<Node> {
        self.expect("for ")?;
        let name = self.name()?.to_owned();
        self.expect(" in ")?;
        let mut items = vec![self.spaced_word()?];
        while !self.eat(";") && !self.eat("\n") {
            items.push(self.spaced_word()?);
        }
        self.skip_blank_lines();
        self.expect_word("do")?;
        Some(Node::For { name, items, body: Box::new(self.list_up_to("done")?) })
    }

    fn case_statement(&mut self) -> Option<Node> {
        self.expect_word("case")?;
        let value = self.spaced_word()?;
        self.expect_word("in")?;
        self.skip_blank_lines();
        let mut arms = Vec::new();
        while !self.eat_word("esac") {
            arms.push(self.arm()?);
            self.skip_blank_lines();
        }
        Some(Node::Case { value, arms })
    }

    fn arm(&mut self) -> Option<Arm> {
        let mut patterns = vec![self.spaced_word()?];
        while self.eat("|") {
            patterns.push(self.spaced_word()?);
        }
        self.expect(")")?;
        let body = self.list()?;
        (self.eat(";;") || self.peek_word() == "esac").then_some(Arm { patterns, body, falls_through: false })
    }

    /// `[ … ]` or `[[ … ]]`
    fn test(&mut self) -> Option<Node> {
        let is_double = !self.eat_word("[") && self.eat_word("[[");
        let mut words = Vec::new();
        self.skip_spaces();
        while !self.eat_word(if is_double { "]]" } else { "]" }) {
            let operator = match self.peek_while(|byte| !byte.is_ascii_whitespace()) {
                // What follows is a regular expression, with a syntax of its own.
                "=~" => return None,
                operator @ ("!" | "!=") => operator,
                operator @ ("&&" | "||") if is_double => operator,
                _ => "",
            };
            self.at += operator.len();
            words.push(if operator.is_empty() { self.word()? } else { vec![Part::unquoted(operator)] });
            self.skip_spaces();
        }
        Some(Node::Test(words))
    }

    fn command(&mut self) -> Option<Node> {
        let mut command = SimpleCommand { span: self.at..self.at, ..SimpleCommand::default() };
        loop {
            if !self.add_redirect(&mut command.redirects)? {
                if self.is_at_end_of_word() {
                    return Some(Node::Command(command));
                }
                self.add_word(&mut command)?;
            }
            command.span.end = self.at;
            self.skip_spaces();
        }
    }

    /// Says whether there was one.
    fn add_redirect(&mut self, redirects: &mut Vec<Redirect>) -> Option<bool> {
        if !matches!(self.next_byte(), Some(b'1' | b'2' | b'<' | b'>' | b'&')) {
            return Some(false);
        }
        match REDIRECTS.into_iter().find(|(operator, _)| self.eat(operator)) {
            None => Some(false),
            Some((_, None)) => self.is_at_end_of_word().then_some(true),
            Some((_, Some(kind))) => {
                self.take_while(|byte| byte == b' ');
                redirects.push(Redirect { kind, text: self.word()? });
                Some(true)
            }
        }
    }

    /// Before the program, it may be an assignment.
    fn add_word(&mut self, command: &mut SimpleCommand) -> Option<()> {
        let start = self.at;
        if command.words.is_empty()
            && let Some(name) = self.name()
        {
            if self.eat("=") {
                let value = if self.is_at_end_of_word() { Text::new() } else { self.word()? };
                command.assignments.push(VariableAssignment { name: name.to_owned(), value });
                return Some(());
            }
            if self.eat("+=") {
                return None;
            }
            self.at = start;
        }
        command.words.push(self.word()?);
        Some(())
    }

    /// A word, with the spaces on both sides.
    fn spaced_word(&mut self) -> Option<Text> {
        self.skip_spaces();
        let word = self.word()?;
        self.skip_spaces();
        Some(word)
    }
}

fn is_in_function_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b':')
}
