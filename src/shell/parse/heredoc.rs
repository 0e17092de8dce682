//! Lifts heredoc bodies out of a command line before the grammar sees it.
//!
//! tree-sitter-bash rejects two heredocs on one line and non-ASCII delimiters, misses backticks in
//! a body, and reads a long body slowly. Each operator becomes a plain `<` redirect of the same
//! length, and its body is kept by that position.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use crate::shell::escapes::closing;

#[derive(Debug)]
pub(super) struct HeredocBody<'a> {
    pub text: &'a str,
    /// Whether the delimiter was unquoted, so that `$` and backticks are live.
    pub expands: bool,
}

#[derive(Debug, Default)]
pub(super) struct Lifted<'a> {
    pub code: Cow<'a, str>,
    pub bodies: HashMap<usize, HeredocBody<'a>>,
    cuts: Vec<Cut>,
}

/// A place in the code where bodies were taken out.
#[derive(Debug)]
struct Cut {
    position: usize,
    /// The bytes that were removed here and at every cut before.
    removed: usize,
}

impl Lifted<'_> {
    /// Maps a range of `code` back to the command line.
    pub(super) fn original(&self, range: Range<usize>) -> Range<usize> {
        let last = range.end.saturating_sub(1).max(range.start);
        range.start + self.removed_before(range.start)..range.end + self.removed_before(last)
    }

    fn removed_before(&self, position: usize) -> usize {
        let earlier = self.cuts.partition_point(|cut| cut.position <= position);
        self.cuts[..earlier].last().map_or(0, |cut| cut.removed)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Enclosure {
    Code,
    Quotes,
    Arithmetic,
    Parameter,
}

/// `<<-'WORD'`
struct HeredocOperator {
    length: usize,
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

/// Tracks quoting and nesting, one token at a time.
struct QuoteScanner<'a> {
    source: &'a str,
    at: usize,
    stack: Vec<Enclosure>,
}

impl QuoteScanner<'_> {
    fn enclosure(&self) -> Enclosure {
        self.stack.last().copied().unwrap_or(Enclosure::Code)
    }

    fn rest(&self) -> &[u8] {
        &self.source.as_bytes()[self.at.min(self.source.len())..]
    }

    fn step(&mut self) {
        use Enclosure::{Arithmetic, Code, Parameter, Quotes};
        let rest = self.rest();
        match (self.enclosure(), rest) {
            (_, [b'\\', ..]) => self.at += 2,
            (_, [b'$', b'(', b'(', ..]) => self.open(3, &[Arithmetic, Arithmetic]),
            (_, [b'$', b'(', ..]) => self.open(2, &[Code]),
            (_, [b'$', b'{', ..]) => self.open(2, &[Parameter]),
            (Quotes, [b'"', ..]) | (Parameter, [b'}', ..]) | (Code | Arithmetic, [b')', ..]) => self.close(),
            (_, [b'"', ..]) => self.open(1, &[Quotes]),
            (Code, [b'$', b'\'', ..]) => self.at += closing(&rest[2..], b'\'') + 3,
            (Code, [b'\'', ..]) => self.at += self.distance_to(b'\'') + 1,
            (Code, [b'#', ..]) if self.is_at_start_of_word() => self.at += self.distance_to(b'\n'),
            (Code, [b'<', b'<', b'<', ..]) => self.at += 3,
            (Code, [b'(', b'(', ..]) => self.open(2, &[Arithmetic, Arithmetic]),
            (Code, [b'(', ..]) => self.open(1, &[Code]),
            (Arithmetic, [b'(', ..]) => self.open(1, &[Arithmetic]),
            _ => self.at += 1,
        }
    }

    fn open(&mut self, length: usize, enclosures: &[Enclosure]) {
        self.at += length;
        self.stack.extend(enclosures);
    }

    fn close(&mut self) {
        self.at += 1;
        self.stack.pop();
    }

    fn is_at_start_of_word(&self) -> bool {
        self.at == 0 || b" \t\n;&|(".contains(&self.source.as_bytes()[self.at - 1])
    }

    /// To the next `end` after the current byte, or to the end of the text.
    fn distance_to(&self, end: u8) -> usize {
        let rest = self.rest();
        memchr::memchr(end, &rest[1..]).map_or(rest.len(), |at| at + 1)
    }
}

/// The length of the `$(…)` or `${…}` that `text` starts with, if it is closed.
pub(super) fn expansion_length(text: &str) -> Option<usize> {
    let mut scanner = QuoteScanner { source: text, at: 0, stack: Vec::new() };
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
    let mut lifter = Lifter { source, ..Lifter::default() };
    let mut scanner = QuoteScanner { source, at: 0, stack: Vec::new() };
    while scanner.at < source.len() {
        let in_code = scanner.enclosure() == Enclosure::Code;
        if in_code
            && scanner.rest().starts_with(b"<<")
            && let Some(operator) = HeredocOperator::read(&source[scanner.at..])
        {
            lifter.replace_operator(scanner.at, operator);
            scanner.at = lifter.done;
        } else if in_code && scanner.rest()[0] == b'\n' && !lifter.pending.is_empty() {
            lifter.take_bodies(scanner.at + 1);
            scanner.at = lifter.done;
        } else {
            scanner.step();
        }
    }
    lifter.copy_up_to(source.len());
    lifter.lifted
}

/// Copies the source, apart from its heredocs.
#[derive(Default)]
struct Lifter<'a> {
    source: &'a str,
    /// How much of the source has been copied or lifted.
    done: usize,
    lifted: Lifted<'a>,
    /// The operators on this line, each with its position in the code. Their bodies follow the line.
    pending: Vec<(usize, HeredocOperator)>,
    /// Without a delimiter line we may have misread an operator, so all that follows stays code.
    is_unterminated: bool,
}

impl Lifter<'_> {
    fn copy_up_to(&mut self, end: usize) {
        self.lifted.code.to_mut().push_str(&self.source[self.done..end]);
        self.done = end;
    }

    fn replace_operator(&mut self, start: usize, operator: HeredocOperator) {
        self.copy_up_to(start);
        let code = self.lifted.code.to_mut();
        let position = code.len();
        code.push('<');
        code.extend(std::iter::repeat_n('_', operator.length - 1));
        self.done += operator.length;
        self.pending.push((position, operator));
    }

    fn take_bodies(&mut self, start: usize) {
        self.copy_up_to(start);
        for (position, operator) in std::mem::take(&mut self.pending) {
            if self.is_unterminated {
                break;
            }
            match operator.split_body(&self.source[self.done..]) {
                Some((text, rest)) => {
                    self.lifted.bodies.insert(position, HeredocBody { text, expands: operator.expands });
                    self.done = self.source.len() - rest.len();
                }
                None => self.is_unterminated = true,
            }
        }
        let position = self.lifted.code.len();
        self.lifted.cuts.push(Cut { position, removed: self.done - position });
    }
}

impl HeredocOperator {
    /// `text` starts with `<<`. `None` if no word follows.
    fn read(text: &str) -> Option<Self> {
        let strips_tabs = text.starts_with("<<-");
        let word = text[2 + usize::from(strips_tabs)..].trim_start_matches([' ', '\t']);
        let mut word_length = word.len();
        let mut delimiter = String::new();
        let mut expands = true;
        let mut quote = None;
        for (at, letter) in word.char_indices() {
            match (quote, letter) {
                (Some(open), _) if letter == open => quote = None,
                (None, '\'' | '"') => {
                    quote = Some(letter);
                    expands = false;
                }
                (None, '\\') => expands = false,
                (_, '\n') | (None, ' ' | '\t' | '\r' | ';' | '&' | '|' | '<' | '>' | '(' | ')') => {
                    word_length = at;
                    break;
                }
                _ => delimiter.push(letter),
            }
        }
        let length = text.len() - word.len() + word_length;
        (word_length > 0).then_some(Self { length, delimiter, expands, strips_tabs })
    }

    /// The body that `text` starts with, and what follows its delimiter.
    fn split_body<'t>(&self, text: &'t str) -> Option<(&'t str, &'t str)> {
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            let end = start + line.len();
            let content = if self.strips_tabs { line.trim_start_matches('\t') } else { line };
            match content.strip_prefix(&self.delimiter) {
                Some("" | "\n" | "\r\n") => return Some((&text[..start], &text[end..])),
                // Shells also end a body at `EOF)`, where it closes a substitution.
                Some(rest) if rest.starts_with(')') && !self.delimiter.is_empty() => {
                    return Some((&text[..start], &text[end - rest.len()..]));
                }
                _ => start = end,
            }
        }
        None
    }
}
