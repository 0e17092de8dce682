//! Follows the statements and expressions of inline code. `calls` adds what each call does.

use std::collections::HashMap;

use super::language::Language;
use super::lexer::{self, Token};
use crate::shell::Action;
use crate::shell::limits::MAX_NESTING;
use crate::shell::walk::state::Walker;
use crate::shell::word::{DOWNLOADED, SEPARATOR, UNKNOWN, is_known};

/// A string or a path has one item; a list has any number.
pub(super) type Strings = Vec<String>;

const MAX_VALUE_BYTES: usize = 4096;

pub(super) fn unknown() -> Strings {
    vec![UNKNOWN.to_string()]
}

pub(super) struct CodeReader<'r, 'w, 'c> {
    pub walker: &'r mut Walker<'w>,
    pub language: Language,
    pub tokens: Vec<Token<'c>>,
    pub at: usize,
    depth: usize,
    variables: HashMap<&'c str, Strings>,
}

/// A call's arguments, and whether a keyword among them asks for recursion.
#[derive(Default)]
pub(super) struct CallArguments {
    pub values: Vec<Strings>,
    pub recursive: bool,
    /// The value of a `cwd` keyword.
    pub dir: Option<Strings>,
    pub in_place: bool,
}

impl CallArguments {
    pub(super) fn nth(&self, index: usize) -> Strings {
        self.values.get(index).cloned().unwrap_or_else(unknown)
    }

    /// `Path("x").unlink()` acts on its receiver, and `os.unlink("x")` on its argument.
    pub(super) fn subject(&self, receiver: &Strings) -> Strings {
        if self.values.is_empty() || is_known(&receiver.concat()) { receiver.clone() } else { self.nth(0) }
    }
}

impl Walker<'_> {
    pub(in crate::shell::walk) fn oneliner(&mut self, language: Language, code: &str) {
        if code.trim_start().starts_with(DOWNLOADED) {
            self.emit(Action::RunDownload);
        }
        if self.spend(code.len() / 8) {
            let tokens = lexer::tokens(language, code);
            CodeReader { walker: self, language, tokens, at: 0, depth: 0, variables: HashMap::new() }.read();
        }
    }
}

impl CodeReader<'_, '_, '_> {
    fn read(&mut self) {
        while self.at < self.tokens.len() {
            self.statement();
        }
    }

    fn eat(&mut self, mark: char) -> bool {
        let found = self.tokens.get(self.at) == Some(&Token::Mark(mark));
        self.at += usize::from(found);
        found
    }

    /// An assignment or an expression. It always consumes a token.
    fn statement(&mut self) -> Option<Strings> {
        match self.tokens[self.at..] {
            [Token::Name(name), Token::Mark('='), ref next, ..] if *next != Token::Mark('=') => {
                self.at += 2;
                let value = self.expression().unwrap_or_else(unknown);
                self.variables.insert(name, value.clone());
                Some(value)
            }
            // A loop's variable stands for all its items.
            [Token::Name("for" | "const" | "let"), Token::Name(name), Token::Name("in" | "of"), ..] => {
                self.at += 3;
                let items = self.expression().unwrap_or_else(unknown);
                self.variables.insert(name, items);
                None
            }
            // Any other way to bind a name makes it unknown again.
            [Token::Name("for" | "as" | "def"), Token::Name(name), ..] => {
                self.at += 2;
                self.variables.remove(name);
                None
            }
            _ => {
                let start = self.at;
                let value = self.expression();
                self.at = self.at.max(start + 1);
                value
            }
        }
    }

    /// Values joined by `+`, by Python's `/` or by Perl's `.`.
    fn expression(&mut self) -> Option<Strings> {
        let mut value = self.chain()?;
        loop {
            let joint = if self.eat('+') || (self.language == Language::Perl && self.eat('.')) {
                ""
            } else if self.eat('/') {
                "/"
            } else {
                return Some(value);
            };
            let joined = format!("{}{joint}{}", value.join(" "), self.chain().unwrap_or_else(unknown).join(" "));
            value = if joined.len() > MAX_VALUE_BYTES { unknown() } else { vec![joined] };
        }
    }

    /// A value followed by any attributes, subscripts and calls.
    fn chain(&mut self) -> Option<Strings> {
        let token = self.tokens.get(self.at)?.clone();
        // The last two names of a dotted path, as in `os.remove`.
        let mut owner = "";
        let mut name = "";
        self.at += 1;
        let mut value = match token {
            Token::Text(text) => vec![text],
            Token::Shell(code) => self.shell(&CallArguments { values: vec![vec![code]], ..CallArguments::default() }),
            Token::Mark('[') => self.arguments(']').values.concat(),
            Token::Mark('(') => self.arguments(')').values.concat(),
            Token::Name(first) => {
                name = first;
                self.variables.get(first).cloned().unwrap_or_else(unknown)
            }
            Token::Mark(_) => {
                self.at -= 1;
                return None;
            }
        };
        let bare_calls = matches!(self.language, Language::Ruby | Language::Perl);
        loop {
            match self.tokens[self.at.min(self.tokens.len())..] {
                [Token::Mark('.'), Token::Name(next), ..] if self.language != Language::Perl || !name.is_empty() => {
                    self.at += 2;
                    owner = name;
                    name = next;
                    value = self.attribute(owner, name, value);
                }
                [
                    Token::Mark('[' | '{'),
                    ref key @ (Token::Name("HOME") | Token::Text(_)),
                    Token::Mark(']' | '}'),
                    ..,
                ] => {
                    let is_another = matches!(key, Token::Text(text) if text != "HOME");
                    value = if is_another { unknown() } else { self.home() };
                    self.at += 3;
                }
                [Token::Mark('['), Token::Name(index), Token::Mark(']'), ..] if name.eq_ignore_ascii_case("argv") => {
                    self.at += 3;
                    value = self.argument(index);
                }
                [Token::Mark('('), ..] if name != "for" => {
                    self.at += 1;
                    let arguments = self.arguments(')');
                    let is_path_module = name == "require" && arguments.values.concat().concat().ends_with("path");
                    value = self.call(owner, name, value, &arguments);
                    name = if is_path_module { "path" } else { "" };
                }
                [Token::Text(_) | Token::Name("glob"), ..] if bare_calls && !name.is_empty() => {
                    let arguments = self.arguments(';');
                    return Some(self.call(owner, name, value, &arguments));
                }
                _ => return Some(value),
            }
        }
    }

    fn arguments(&mut self, close: char) -> CallArguments {
        let mut arguments = CallArguments::default();
        if self.depth >= MAX_NESTING {
            return arguments;
        }
        self.depth += 1;
        let mut fresh = true;
        while self.at < self.tokens.len() && !self.eat(close) && !(close == ';' && self.eat('\n')) {
            if self.eat(',') {
                fresh = true;
                continue;
            }
            arguments.recursive |= self.tokens[self.at] == Token::Name("recursive");
            arguments.in_place |= self.tokens[self.at] == Token::Name("inplace");
            if let [Token::Name("cwd" | "chdir"), Token::Mark('=' | ':'), _, ..] = self.tokens[self.at..] {
                self.at += 2;
                arguments.dir = self.expression();
                continue;
            }
            let is_option =
                matches!(self.tokens[self.at..], [Token::Name(name), Token::Mark('=' | ':'), ..] if name != "mode");
            fresh &= self.tokens[self.at] != Token::Mark('{');
            if let Some(value) = self.statement()
                && std::mem::take(&mut fresh)
                && !is_option
            {
                arguments.values.push(value);
            }
        }
        self.depth -= 1;
        arguments
    }

    /// One of the arguments after the code. Python and node count them from 1, Ruby and Perl from 0.
    fn argument(&self, index: &str) -> Strings {
        let first = usize::from(matches!(self.language, Language::Python | Language::Javascript));
        let all = self.walker.variables.get("@").map_or("", |all| &all[0].text);
        let found = index.parse::<usize>().ok().and_then(|index| all.split(SEPARATOR).nth(index.checked_sub(first)?));
        found.filter(|text| !text.is_empty()).map_or_else(unknown, |text| vec![text.to_owned()])
    }
}
