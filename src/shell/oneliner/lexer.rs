//! Enough of Python, JavaScript, Ruby and Perl to tell code from strings and comments.

use crate::shell::heredoc::closing;
use crate::shell::parse::unescape;
use crate::shell::programs::Form;
use crate::shell::word::UNKNOWN;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    Text(String),
    /// Ruby's and Perl's backticks.
    Shell(String),
    Mark(char),
}

pub(super) fn tokens(language: Form, code: &str) -> Vec<Token<'_>> {
    let is_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let scripting = matches!(language, Form::Ruby | Form::Perl);
    let mut tokens = Vec::new();
    let mut rest = code;
    while let Some(first) = rest.chars().next() {
        let until = |end: &str, from: usize| rest[from..].find(end).map_or(rest.len(), |at| at + from);
        let (length, token) = match first {
            '#' if language != Form::Javascript => (until("\n", 1), None),
            '/' if language == Form::Javascript && rest.starts_with("//") => (until("\n", 1), None),
            '/' if language == Form::Javascript && rest.starts_with("/*") => (until("*/", 2) + 2, None),
            '/' if language != Form::Python && starts_value(tokens.last()) => {
                (closing(&rest.as_bytes()[1..], b'/') + 2, None)
            }
            '\'' | '"'
                if language == Form::Python && rest.as_bytes().get(..3).is_some_and(|three| three == [three[0]; 3]) =>
            {
                let end = until(&rest[..3], 3);
                (end + 3, Some(Token::Text(unescape(&rest[3..end]))))
            }
            '\'' | '"' | '`' => {
                let end = closing(&rest.as_bytes()[1..], rest.as_bytes()[0]) + 1;
                let text = unescape(&rest[1..end]);
                let prefix =
                    tokens.pop_if(|last| matches!(last, Token::Name("f" | "r" | "b" | "rb" | "fr" | "rf" | "u")));
                let opening = match language {
                    Form::Python if matches!(prefix, Some(Token::Name(name)) if name.contains('f')) => Some("{"),
                    Form::Javascript if first == '`' => Some("${"),
                    Form::Ruby if first != '\'' => Some("#{"),
                    _ => None,
                };
                let text = opening.map_or_else(|| text.clone(), |opening| without_interpolation(&text, opening));
                (end + 1, Some(if first == '`' && scripting { Token::Shell(text) } else { Token::Text(text) }))
            }
            ':' if rest.starts_with("::") => (2, Some(Token::Mark('.'))),
            ' ' | '\t' | '\r' => (1, None),
            _ if is_name(first) => {
                let length = rest.find(|letter| !is_name(letter)).unwrap_or(rest.len());
                (length, Some(Token::Name(&rest[..length])))
            }
            _ => (first.len_utf8(), Some(Token::Mark(first))),
        };
        tokens.extend(token);
        rest = rest.get(length..).unwrap_or_default();
    }
    tokens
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
