//! Lowers one word: quotes, escapes and expansions.

use std::ops::Range;

use tree_sitter::Node as Cst;

use super::{Lowering, children};
use crate::shell::heredoc::{closing, expansion_length};
use crate::shell::syntax::{Modifier, Node, Part, Text};

pub(super) fn is_word(node: Cst<'_>) -> bool {
    matches!(
        node.kind(),
        "word"
            | "number"
            | "command_name"
            | "concatenation"
            | "string"
            | "raw_string"
            | "ansi_c_string"
            | "translated_string"
            | "simple_expansion"
            | "expansion"
            | "command_substitution"
            | "process_substitution"
            | "arithmetic_expansion"
            | "brace_expression"
            | "variable_name"
            | "test_operator"
            | "regex"
            | "extglob_pattern"
    )
}

pub(super) fn variable(name: &str, quoted: bool) -> Part {
    Part::Variable { name: name.to_owned(), modifier: Modifier::None, quoted }
}

impl Lowering<'_> {
    pub(super) fn text(&mut self, node: Cst<'_>) -> Text {
        let mut text = Vec::new();
        self.parts(node, false, &mut text);
        text.shrink_to_fit();
        text
    }

    fn parts(&mut self, node: Cst<'_>, quoted: bool, text: &mut Text) {
        let source = self.source(node.byte_range()).trim_start_matches(['\n', '\r', ' ', '\t']);
        let inside =
            |open: usize, close: char| source.get(open..).map_or("", |rest| rest.strip_suffix(close).unwrap_or(rest));
        match node.kind() {
            "concatenation" | "command_name" | "variable_assignment" => {
                for child in children(node) {
                    self.parts(child, quoted, text);
                }
            }
            "translated_string" => children(node).into_iter().skip(1).for_each(|child| self.parts(child, quoted, text)),
            "string" => self.string(node, text),
            "raw_string" => text.push(Part::quoted(inside(1, '\''))),
            "ansi_c_string" => text.push(Part::quoted(unescape(inside(2, '\'')))),
            "simple_expansion" => text.push(variable(source.trim_start_matches('$'), quoted)),
            "expansion" => text.extend(self.nested(|lowering| lowering.parameter(node, inside(2, '}'), quoted))),
            "command_substitution" if source.starts_with('`') => {
                self.backticks(source, node.byte_range(), quoted, text)
            }
            "command_substitution" => {
                let body = self.nested(|lowering| lowering.statements(node));
                text.extend(body.map(|body| Part::Substitution { body, quoted }));
            }
            "process_substitution" => text.extend(self.nested(|lowering| Part::Process(lowering.statements(node)))),
            "arithmetic_expansion" => text.push(Part::Opaque(self.substitutions(node))),
            "array" => {
                let items = children(node).into_iter().filter(|&item| is_word(item));
                text.push(Part::Array(items.map(|item| self.text(item)).collect()));
            }
            "``" => {}
            _ if quoted => text.push(Part::quoted(source)),
            _ => unquoted(source, text),
        }
    }

    fn string(&mut self, node: Cst<'_>, text: &mut Text) {
        let Range { start, end } = node.byte_range();
        let mut done = start + self.source(start..end).find('"').map_or(0, |open| open + 1);
        for child in children(node).into_iter().filter(|child| child.is_named() && child.kind() != "string_content") {
            // An expansion's range can include the spaces before it.
            let begins = child.end_byte() - self.source(child.byte_range()).trim_start().len();
            text.push(Part::quoted(without_escapes(self.source(done..begins), "$`\"\\")));
            self.parts(child, true, text);
            done = child.end_byte();
        }
        let rest = self.source(done..end);
        text.push(Part::quoted(without_escapes(rest.strip_suffix('"').unwrap_or(rest), "$`\"\\")));
    }

    /// `${…}`, where `inner` is the text between the braces.
    fn parameter(&mut self, node: Cst<'_>, inner: &str, quoted: bool) -> Part {
        let (name, mut rest) = inner.split_at(name_length(inner));
        let mut modifier = Modifier::None;
        if let Some((index, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            match index.parse() {
                Ok(index) => (modifier, rest) = (Modifier::Item(index), after),
                Err(_) if matches!(index, "@" | "*") => rest = after,
                Err(_) => {}
            }
        }
        let trims = ["##", "#", "%%", "%"].into_iter().find(|operator| rest.starts_with(operator));
        match (rest.trim_start_matches(':').chars().next(), trims) {
            _ if name.is_empty() => return Part::Opaque(self.substitutions(node)),
            (None | Some('?'), _) => {}
            (Some('-' | '='), _) => {
                let mut default = Vec::new();
                let values = children(node).into_iter().filter(Cst::is_named).skip(1);
                values.for_each(|value| self.parts(value, false, &mut default));
                modifier = Modifier::Default(default);
            }
            (_, Some(operator)) if !rest.contains(['$', '`', '"', '\'']) => {
                modifier = Modifier::Trim { operator, pattern: rest[operator.len()..].to_owned() };
            }
            _ => return Part::Opaque(self.substitutions(node)),
        }
        Part::Variable { name: name.to_owned(), modifier, quoted }
    }

    /// The grammar reads `` `a` `b` `` as one substitution, so backticks are split and parsed here.
    fn backticks(&mut self, source: &str, range: Range<usize>, quoted: bool, text: &mut Text) {
        let mut rest = source;
        while let Some(opened) = rest.strip_prefix('`') {
            let end = closing(opened.as_bytes(), b'`');
            let (code, pin) = (without_escapes(&opened[..end], "$`\\"), self.span(range.clone()));
            let body = self.nested(|outer| outer.parser.lower(&code, outer.depth, Some(pin)));
            text.extend(body.map(|body| Part::Substitution { body, quoted }));
            rest = opened.get(end + 1..).unwrap_or_default().trim_start();
        }
    }

    /// The substitutions anywhere below a node whose own value does not matter.
    pub(super) fn substitutions(&mut self, node: Cst<'_>) -> Text {
        let (mut text, mut stack) = (Vec::new(), children(node));
        stack.reverse();
        while let Some(item) = stack.pop() {
            if item.kind().ends_with("_substitution") {
                self.parts(item, true, &mut text);
            } else {
                stack.extend(children(item).into_iter().rev());
            }
        }
        text
    }

    /// The body of a heredoc whose delimiter is unquoted.
    pub(super) fn interpolated(&mut self, body: &str, range: Range<usize>) -> Text {
        let (mut text, mut done, mut at) = (Vec::new(), 0, 0);
        while let Some(found) = body.as_bytes().get(at..).and_then(|rest| memchr::memchr3(b'\\', b'$', b'`', rest)) {
            at += found;
            let rest = &body[at..];
            let length = match rest.as_bytes() {
                [b'\\', ..] => {
                    at += 2;
                    continue;
                }
                [b'`', after @ ..] => (closing(after, b'`') + 2).min(rest.len()),
                [_, b'(' | b'{', ..] => expansion_length(rest).unwrap_or(rest.len()),
                _ => 1 + name_length(&rest[1..]),
            };
            if length > 1 {
                text.push(Part::quoted(without_escapes(&body[done..at], "$`\\")));
                self.expansion(&rest[..length], range.clone(), &mut text);
                done = at + length;
            }
            at += length;
        }
        text.push(Part::quoted(without_escapes(&body[done..], "$`\\")));
        text
    }

    fn expansion(&mut self, source: &str, range: Range<usize>, text: &mut Text) {
        let name = source.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).unwrap_or(&source[1..]);
        if source.starts_with('`') {
            self.backticks(source, range, true, text);
        } else if name_length(name) == name.len() {
            text.push(variable(name, true));
        } else {
            let pin = Some(self.span(range));
            match self.parser.lower(&format!("\"{source}\""), self.depth, pin) {
                Node::Command(command) => text.extend(command.words.into_iter().flatten()),
                broken => text.push(Part::Substitution { body: broken, quoted: true }),
            }
        }
    }
}

/// The length of the variable name that `text` starts with.
fn name_length(text: &str) -> usize {
    if text.starts_with(['@', '*']) {
        return 1;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// Outside quotes, a backslash quotes the next character.
fn unquoted(source: &str, text: &mut Text) {
    let mut rest = source;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let mut letters = escaped.chars();
        text.push(Part::Literal { text: plain.to_owned(), quoted: false });
        text.extend(letters.next().filter(|&letter| letter != '\n').map(Part::quoted));
        rest = letters.as_str();
    }
    text.push(Part::Literal { text: rest.to_owned(), quoted: false });
}

/// Drops line continuations, and the backslash before each of `special`.
fn without_escapes(source: &str, special: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(source.len()), source);
    while let Some((before, after)) = rest.split_once('\\') {
        let mut letters = after.chars();
        plain.push_str(before);
        match letters.next() {
            Some('\n') => {}
            Some(letter) if special.contains(letter) => plain.push(letter),
            other => plain.extend(Some('\\').into_iter().chain(other)),
        }
        rest = letters.as_str();
    }
    plain + rest
}

/// Resolves C-style escapes, as `$'…'`, `printf` and most languages' strings do.
pub(in crate::shell) fn unescape(source: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(source.len()), source);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let number = |skip: usize, most: usize, radix: u32| {
            let digits = after[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            (u32::from_str_radix(&after[skip..skip + digits], radix).ok().and_then(char::from_u32), skip + digits)
        };
        let (letter, length) = match after.chars().next() {
            Some('n') => (Some('\n'), 1),
            Some('t') => (Some('\t'), 1),
            Some('r') => (Some('\r'), 1),
            Some('x') => number(1, 2, 16),
            Some('u') => number(1, 4, 16),
            Some('0'..='7') => number(0, 3, 8),
            Some(quote @ ('\\' | '\'' | '"')) => (Some(quote), 1),
            _ => (Some('\\'), 0),
        };
        plain.extend(letter.map(|letter| if letter == '\0' { '\n' } else { letter }));
        rest = &after[length..];
    }
    plain + rest
}
