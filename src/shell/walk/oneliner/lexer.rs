//! Enough of Python, JavaScript, Ruby and Perl to tell code from strings and comments.

use super::language::Language;
use crate::shell::escapes::{closing, unescape};
use crate::shell::word::UNKNOWN;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    Text(String),
    /// Ruby's and Perl's backticks.
    Shell(String),
    Mark(char),
}

impl Token<'_> {
    pub(super) fn starts_chain(&self) -> bool {
        matches!(self, Self::Name(_) | Self::Text(_) | Self::Shell(_) | Self::Mark('[' | '('))
    }
}

pub(super) fn tokens(language: Language, code: &str) -> Vec<Token<'_>> {
    let mut lexer = Lexer { language, tokens: Vec::new() };
    let mut rest = code;
    while let Some(first) = rest.chars().next() {
        let length = lexer.read(first, rest);
        rest = rest.get(length..).unwrap_or_default();
    }
    lexer.tokens
}

/// Each method reads what its text starts with, and returns the length of that.
struct Lexer<'a> {
    language: Language,
    tokens: Vec<Token<'a>>,
}

impl<'a> Lexer<'a> {
    fn read(&mut self, first: char, text: &'a str) -> usize {
        let language = self.language;
        match first {
            '#' if language != Language::Javascript => position_of("\n", text, 1),
            '/' if language == Language::Javascript && text.starts_with("//") => position_of("\n", text, 1),
            '/' if language == Language::Javascript && text.starts_with("/*") => position_of("*/", text, 2) + 2,
            '/' if language != Language::Python && starts_value(self.tokens.last()) => {
                closing(&text.as_bytes()[1..], b'/') + 2
            }
            '\'' | '"' if language == Language::Python && (text.starts_with("'''") || text.starts_with("\"\"\"")) => {
                let end = position_of(&text[..3], text, 3);
                self.add(Token::Text(unescape(&text[3..end])), end + 3)
            }
            '\'' | '"' | '`' => self.string(first, text),
            ':' if text.starts_with("::") => self.add(Token::Mark('.'), 2),
            ' ' | '\t' | '\r' => 1,
            _ if is_in_name(first) => {
                let length = text.find(|letter| !is_in_name(letter)).unwrap_or(text.len());
                self.add(Token::Name(&text[..length]), length)
            }
            _ => self.add(Token::Mark(first), first.len_utf8()),
        }
    }

    fn add(&mut self, token: Token<'a>, length: usize) -> usize {
        self.tokens.push(token);
        length
    }

    fn string(&mut self, quote: char, text: &str) -> usize {
        let end = closing(&text.as_bytes()[1..], text.as_bytes()[0]) + 1;
        let written = unescape(&text[1..end]);
        let prefix = self.tokens.pop_if(|last| matches!(last, Token::Name("f" | "r" | "b" | "rb" | "fr" | "rf" | "u")));
        let value = match self.language {
            Language::Python if matches!(prefix, Some(Token::Name(name)) if name.contains('f')) => {
                without_interpolation(&written, "{")
            }
            Language::Javascript if quote == '`' => without_interpolation(&written, "${"),
            Language::Ruby if quote != '\'' => without_interpolation(&written, "#{"),
            _ => written,
        };
        let is_command = quote == '`' && matches!(self.language, Language::Ruby | Language::Perl);
        self.add(if is_command { Token::Shell(value) } else { Token::Text(value) }, end + 1)
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$')
}

/// Of the first `end` at or after `from`, or else the end of the text.
fn position_of(end: &str, text: &str, from: usize) -> usize {
    text[from..].find(end).map_or(text.len(), |at| at + from)
}

/// Whether a `/` here opens a regular expression rather than dividing.
fn starts_value(previous: Option<&Token<'_>>) -> bool {
    match previous {
        Some(Token::Mark(mark)) => !matches!(mark, ')' | ']' | '}'),
        Some(Token::Name(name)) => matches!(*name, "if" | "unless" | "return" | "and" | "or" | "m" | "s"),
        Some(_) => false,
        None => true,
    }
}

fn without_interpolation(text: &str, opening: &str) -> String {
    let mut pieces = text.split(opening);
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |mut plain, piece| {
        plain.push(UNKNOWN);
        plain + piece.split_once('}').map_or("", |(_, after)| after)
    })
}
