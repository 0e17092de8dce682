//! Lowers one word: quotes, escapes and expansions.

use std::ops::Range;

use super::cst::{Cst, children, is_word};
use super::heredoc::expansion_length;
use super::parser::Lowering;
use crate::shell::escapes::{closing, unescape, without_escapes};
use crate::shell::syntax::{Modifier, Node, Part, Text};

/// What a backslash escapes between double quotes.
const SPECIAL_IN_QUOTES: &str = "$`\"\\";
/// What a backslash escapes in a heredoc, and between backticks.
const SPECIAL_IN_TEXT: &str = "$`\\";

impl Lowering<'_> {
    pub(super) fn text(&mut self, node: Cst<'_>) -> Text {
        let mut text = Vec::new();
        self.parts(node, false, &mut text);
        text.shrink_to_fit();
        text
    }

    fn parts(&mut self, node: Cst<'_>, quoted: bool, text: &mut Text) {
        let source = self.trimmed_source(node);
        match node.kind() {
            "concatenation" | "command_name" | "variable_assignment" => {
                for child in children(node) {
                    self.parts(child, quoted, text);
                }
            }
            "translated_string" => {
                for child in children(node).into_iter().skip(1) {
                    self.parts(child, quoted, text);
                }
            }
            "string" => self.string(node, text),
            "raw_string" => text.push(Part::quoted(inside(source, 1, '\''))),
            "ansi_c_string" => text.push(Part::quoted(unescape(inside(source, 2, '\'')))),
            "simple_expansion" => text.push(Part::variable(source.trim_start_matches('$'), quoted)),
            "expansion" => {
                text.extend(self.nested(|lowering| lowering.parameter(node, inside(source, 2, '}'), quoted)))
            }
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
            text.push(Part::quoted(without_escapes(self.source(done..begins), SPECIAL_IN_QUOTES)));
            self.parts(child, true, text);
            done = child.end_byte();
        }
        let rest = self.source(done..end);
        text.push(Part::quoted(without_escapes(rest.strip_suffix('"').unwrap_or(rest), SPECIAL_IN_QUOTES)));
    }

    /// `${…}`, where `inner` is the text between the braces.
    fn parameter(&mut self, node: Cst<'_>, inner: &str, quoted: bool) -> Part {
        let (name, rest) = inner.split_at(name_length(inner));
        if name.is_empty() {
            return Part::Opaque(self.substitutions(node));
        }
        let (subscript, rest) = split_subscript(rest);
        let trim = ["##", "#", "%%", "%"].into_iter().find(|operator| rest.starts_with(operator));
        let modifier = match (rest.trim_start_matches(':').chars().next(), trim) {
            (Some('?'), _) if matches!(subscript, Modifier::None) => Modifier::Required,
            (None | Some('?'), _) => subscript,
            (Some('-' | '='), _) => Modifier::Default(self.default_value(node)),
            (_, Some(operator)) if !rest.contains(['$', '`', '"', '\'']) => {
                Modifier::Trim { operator, pattern: rest[operator.len()..].to_owned() }
            }
            _ => return Part::Opaque(self.substitutions(node)),
        };
        Part::Variable { name: name.to_owned(), modifier, quoted }
    }

    /// The `TEXT` of `${NAME:-TEXT}`.
    fn default_value(&mut self, node: Cst<'_>) -> Text {
        let mut text = Vec::new();
        for value in children(node).into_iter().filter(Cst::is_named).skip(1) {
            self.parts(value, false, &mut text);
        }
        text
    }

    /// The grammar reads `` `a` `b` `` as one substitution, so backticks are split and parsed here.
    fn backticks(&mut self, source: &str, range: Range<usize>, quoted: bool, text: &mut Text) {
        let mut rest = source;
        while let Some(opened) = rest.strip_prefix('`') {
            let end = closing(opened.as_bytes(), b'`');
            let code = without_escapes(&opened[..end], SPECIAL_IN_TEXT);
            let pin = self.span(range.clone());
            let body = self.nested(|outer| outer.parser.lower(&code, outer.depth, Some(pin)));
            text.extend(body.map(|body| Part::Substitution { body, quoted }));
            rest = opened.get(end + 1..).unwrap_or_default().trim_start();
        }
    }

    /// The substitutions anywhere below a node whose own value does not matter.
    pub(super) fn substitutions(&mut self, node: Cst<'_>) -> Text {
        let mut text = Vec::new();
        let mut stack = children(node);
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

    /// The operands and operators of a test, in order and without its brackets.
    pub(super) fn test_words(&mut self, node: Cst<'_>) -> Vec<Text> {
        let mut words = Vec::new();
        let mut stack = vec![node];
        while let Some(item) = stack.pop() {
            if matches!(item.kind(), "[" | "]" | "[[" | "]]") {
                continue;
            }
            if is_word(item) || item.child_count() == 0 {
                words.push(self.text(item));
            } else {
                stack.extend(children(item).into_iter().rev());
            }
        }
        words
    }

    /// The body of a heredoc whose delimiter is unquoted.
    pub(super) fn interpolated(&mut self, body: &str, range: Range<usize>) -> Text {
        let mut text = Vec::new();
        // The body is in `text` up to `done`, and has been searched up to `at`.
        let mut done = 0;
        let mut at = 0;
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
                text.push(Part::quoted(without_escapes(&body[done..at], SPECIAL_IN_TEXT)));
                self.expansion(&rest[..length], range.clone(), &mut text);
                done = at + length;
            }
            at += length;
        }
        text.push(Part::quoted(without_escapes(&body[done..], SPECIAL_IN_TEXT)));
        text
    }

    fn expansion(&mut self, source: &str, range: Range<usize>, text: &mut Text) {
        let name = source.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).unwrap_or(&source[1..]);
        if source.starts_with('`') {
            self.backticks(source, range, true, text);
        } else if name_length(name) == name.len() {
            text.push(Part::variable(name, true));
        } else {
            let pin = Some(self.span(range));
            match self.parser.lower(&format!("\"{source}\""), self.depth, pin) {
                Node::Command(command) => text.extend(command.words.into_iter().flatten()),
                broken => text.push(Part::Substitution { body: broken, quoted: true }),
            }
        }
    }
}

/// What lies between an opening of `open` bytes and `close`, which may be missing.
fn inside(source: &str, open: usize, close: char) -> &str {
    let rest = source.get(open..).unwrap_or_default();
    rest.strip_suffix(close).unwrap_or(rest)
}

/// Takes `[2]` or `[@]` from the start of `text`. Any other subscript stays there.
fn split_subscript(text: &str) -> (Modifier, &str) {
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some(("@" | "*", after)) => (Modifier::None, after),
        Some((index, after)) => index.parse().map_or((Modifier::None, text), |index| (Modifier::Item(index), after)),
        None => (Modifier::None, text),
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
        text.push(Part::unquoted(plain));
        text.extend(letters.next().filter(|&letter| letter != '\n').map(Part::quoted));
        rest = letters.as_str();
    }
    text.push(Part::unquoted(rest));
}
