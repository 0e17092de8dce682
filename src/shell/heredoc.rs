//! Lifts heredoc bodies out of a command line before the grammar sees it.
//!
//! tree-sitter-bash rejects two heredocs on one line and non-ASCII delimiters, misses backticks in
//! a body, and reads a long body slowly. Each operator becomes a plain `<` redirect of the same
//! length, and its body is kept by that position.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

#[derive(Debug)]
pub(super) struct Body<'a> {
    pub text: &'a str,
    /// Whether the delimiter was unquoted, so that `$` and backticks are live.
    pub expands: bool,
}

#[derive(Debug, Default)]
pub(super) struct Lifted<'a> {
    pub code: Cow<'a, str>,
    pub bodies: HashMap<usize, Body<'a>>,
    /// A position in `code`, and how many bytes were removed before it.
    cuts: Vec<(usize, usize)>,
}

impl Lifted<'_> {
    /// Maps a range of `code` back to the command line.
    pub(super) fn original(&self, range: Range<usize>) -> Range<usize> {
        let removed =
            |at: usize| self.cuts[..self.cuts.partition_point(|&(cut, _)| cut <= at)].last().map_or(0, |cut| cut.1);
        range.start + removed(range.start)..range.end + removed(range.end.saturating_sub(1).max(range.start))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Code,
    Quotes,
    Arithmetic,
    Parameter,
}

struct Pending {
    position: usize,
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

/// Tracks quoting and nesting, one token at a time.
struct Scanner<'a> {
    source: &'a str,
    at: usize,
    stack: Vec<Context>,
}

impl Scanner<'_> {
    fn context(&self) -> Context {
        self.stack.last().copied().unwrap_or(Context::Code)
    }

    fn rest(&self) -> &[u8] {
        &self.source.as_bytes()[self.at.min(self.source.len())..]
    }

    fn step(&mut self) {
        use Context::{Arithmetic, Code, Parameter, Quotes};
        let (context, rest) = (self.context(), self.rest());
        let starts_word = self.at == 0 || b" \t\n;&|(".contains(&self.source.as_bytes()[self.at - 1]);
        let until = |end: u8| memchr::memchr(end, &rest[1..]).map_or(rest.len(), |at| at + 1);
        let (length, opens, closes): (usize, &[Context], bool) = match (context, rest) {
            (_, [b'\\', ..]) => (2, &[], false),
            (_, [b'$', b'(', b'(', ..]) => (3, &[Arithmetic, Arithmetic], false),
            (_, [b'$', b'(', ..]) => (2, &[Code], false),
            (_, [b'$', b'{', ..]) => (2, &[Parameter], false),
            (Quotes, [b'"', ..]) | (Parameter, [b'}', ..]) | (Code | Arithmetic, [b')', ..]) => (1, &[], true),
            (_, [b'"', ..]) => (1, &[Quotes], false),
            (Code, [b'$', b'\'', ..]) => (closing(&rest[2..], b'\'') + 3, &[], false),
            (Code, [b'\'', ..]) => (until(b'\'') + 1, &[], false),
            (Code, [b'#', ..]) if starts_word => (until(b'\n'), &[], false),
            (Code, [b'<', b'<', b'<', ..]) => (3, &[], false),
            (Code, [b'(', b'(', ..]) => (2, &[Arithmetic, Arithmetic], false),
            (Code, [b'(', ..]) => (1, &[Code], false),
            (Arithmetic, [b'(', ..]) => (1, &[Arithmetic], false),
            _ => (1, &[], false),
        };
        self.at += length;
        self.stack.extend(opens);
        if closes {
            self.stack.pop();
        }
    }
}

/// The position of the first `quote` that no backslash escapes, or the end.
pub(super) fn closing(text: &[u8], quote: u8) -> usize {
    let mut at = 0;
    while at < text.len() && text[at] != quote {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

/// The length of the `$(…)` or `${…}` that `text` starts with, if it is closed.
pub(super) fn expansion_length(text: &str) -> Option<usize> {
    let mut scanner = Scanner { source: text, at: 0, stack: Vec::new() };
    while scanner.at < text.len() {
        scanner.step();
        if scanner.stack.is_empty() {
            return Some(scanner.at);
        }
    }
    None
}

pub(super) fn lift(source: &str) -> Lifted<'_> {
    if !source.contains("<<") {
        return Lifted { code: source.into(), ..Lifted::default() };
    }
    let mut scanner = Scanner { source, at: 0, stack: Vec::new() };
    let (mut lifted, mut code, mut copied) = (Lifted::default(), String::new(), 0);
    let mut pending: Vec<Pending> = Vec::new();
    let mut unterminated = false;
    while scanner.at < source.len() {
        let (at, in_code) = (scanner.at, scanner.context() == Context::Code);
        if in_code
            && scanner.rest().starts_with(b"<<")
            && let Some((length, found)) = operator(&source[at..], code.len() + at - copied)
        {
            code.push_str(&source[copied..at]);
            code.push('<');
            code.extend(std::iter::repeat_n('_', length - 1));
            pending.push(found);
            (scanner.at, copied) = (at + length, at + length);
        } else if in_code && scanner.rest()[0] == b'\n' && !pending.is_empty() {
            code.push_str(&source[copied..=at]);
            copied = at + 1;
            for heredoc in pending.drain(..) {
                // Without a delimiter line we may have misread the operator, so the rest stays code.
                let end = if unterminated { None } else { body_end(&source[copied..], &heredoc) };
                let Some((length, consumed)) = end else {
                    unterminated = true;
                    continue;
                };
                lifted.bodies.insert(
                    heredoc.position,
                    Body { text: &source[copied..copied + length], expands: heredoc.expands },
                );
                copied += consumed;
            }
            lifted.cuts.push((code.len(), copied - code.len()));
            scanner.at = copied;
        } else {
            scanner.step();
        }
    }
    lifted.code = (code + &source[copied..]).into();
    lifted
}

/// Reads `<<-'WORD'` and returns its length.
fn operator(text: &str, position: usize) -> Option<(usize, Pending)> {
    let strips_tabs = text.starts_with("<<-");
    let word = text[2 + usize::from(strips_tabs)..].trim_start_matches([' ', '\t']);
    let (mut delimiter, mut quote, mut expands, mut length) = (String::new(), None, true, word.len());
    for (at, letter) in word.char_indices() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None, '\'' | '"') => (quote, expands) = (Some(letter), false),
            (None, '\\') => expands = false,
            (_, '\n') | (None, ' ' | '\t' | '\r' | ';' | '&' | '|' | '<' | '>' | '(' | ')') => {
                length = at;
                break;
            }
            _ => delimiter.push(letter),
        }
    }
    (length > 0).then(|| (text.len() - word.len() + length, Pending { position, delimiter, expands, strips_tabs }))
}

/// The length of a body, and of the body with its delimiter.
fn body_end(text: &str, heredoc: &Pending) -> Option<(usize, usize)> {
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        let content = if heredoc.strips_tabs { line.trim_start_matches('\t') } else { line };
        match content.strip_prefix(&heredoc.delimiter) {
            Some("" | "\n" | "\r\n") => return Some((at, at + line.len())),
            // Shells also end a body at `EOF)`, where it closes a substitution.
            Some(rest) if rest.starts_with(')') && !heredoc.delimiter.is_empty() => {
                return Some((at, at + line.len() - rest.len()));
            }
            _ => at += line.len(),
        }
    }
    None
}
