//! Follows the statements and expressions of inline code. `calls` adds what each call does.

use std::collections::HashMap;

use super::connection::Connection;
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
    pub connections: Vec<Connection>,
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

/// A value and the links that have followed it so far, as in `os.path.join(a, b)`.
struct Chain<'c> {
    /// The name before the last: `os` in `os.remove`.
    owner: Option<&'c str>,
    /// The last name. A literal and the result of a call have none.
    name: Option<&'c str>,
    value: Strings,
}

/// What may follow a value.
#[derive(Clone, Copy)]
enum Link<'c> {
    /// `.name`
    Attribute(&'c str),
    /// `["HOME"]` or `{HOME}`
    HomeKey,
    /// Any other string as a key.
    OtherKey,
    /// `[1]` after `argv`
    ArgumentIndex(&'c str),
    /// The `(` of a call.
    Call,
    /// Ruby's and Perl's call without brackets, as in `unlink "x"`.
    BareCall,
}

impl Link<'_> {
    /// Without a call's arguments.
    fn token_count(self) -> usize {
        match self {
            Self::BareCall => 0,
            Self::Call => 1,
            Self::Attribute(_) => 2,
            Self::HomeKey | Self::OtherKey | Self::ArgumentIndex(_) => 3,
        }
    }
}

impl Walker<'_> {
    pub(in crate::shell::walk) fn oneliner(&mut self, language: Language, code: &str) {
        if code.trim_start().starts_with(DOWNLOADED) {
            self.emit(Action::RunDownload);
        }
        if self.spend(code.len() / 8) {
            let tokens = lexer::tokens(language, code);
            CodeReader {
                walker: self,
                language,
                tokens,
                at: 0,
                connections: Vec::new(),
                depth: 0,
                variables: HashMap::new(),
            }
            .read();
        }
    }
}

impl<'c> CodeReader<'_, '_, 'c> {
    fn read(&mut self) {
        while self.at < self.tokens.len() {
            self.statement();
        }
        self.emit_statements();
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
            [Token::Name(name), Token::Mark('+'), Token::Mark('='), ..] => {
                self.at += 3;
                self.variables.remove(name);
                None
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
            if let [Token::Mark('\n'), Token::Mark('+'), ..] = self.tokens[self.at..] {
                self.at += 1;
            }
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
        let mut chain = self.start_chain()?;
        while let Some(link) = self.next_link(&chain) {
            self.at += link.token_count();
            chain = match link {
                Link::Attribute(name) => self.follow_attribute(chain, name),
                Link::HomeKey => Chain { value: self.home(), ..chain },
                Link::OtherKey => Chain { value: unknown(), ..chain },
                Link::ArgumentIndex(index) => Chain { value: self.argument(index), ..chain },
                Link::Call => self.follow_call(chain, ')'),
                // Its arguments take the rest of the statement.
                Link::BareCall => return Some(self.follow_call(chain, ';').value),
            };
        }
        Some(chain.value)
    }

    /// `None`, with no token consumed, where no value starts.
    fn start_chain(&mut self) -> Option<Chain<'c>> {
        let token = self.tokens.get(self.at).filter(|token| token.starts_chain())?.clone();
        self.at += 1;
        let name = if let Token::Name(name) = token { Some(name) } else { None };
        let value = match token {
            Token::Text(text) => vec![self.with_adjacent_strings(text)],
            Token::Shell(code) => self.shell(&CallArguments { values: vec![vec![code]], ..CallArguments::default() }),
            Token::Mark('[') => self.arguments(']').values.concat(),
            Token::Mark(_) => self.arguments(')').values.concat(),
            Token::Name(name) => self.variables.get(name).cloned().unwrap_or_else(unknown),
        };
        Some(Chain { owner: None, name, value })
    }

    /// Python joins strings that follow one another, and between brackets it does so across lines.
    fn with_adjacent_strings(&mut self, mut text: String) -> String {
        while self.language == Language::Python {
            let breaks = usize::from(self.depth > 0 && self.tokens.get(self.at) == Some(&Token::Mark('\n')));
            let Some(Token::Text(next)) = self.tokens.get(self.at + breaks) else { break };
            text += next;
            self.at += breaks + 1;
        }
        text
    }

    fn next_link(&self, chain: &Chain<'c>) -> Option<Link<'c>> {
        let has_name = chain.name.is_some();
        let is_argv = chain.name.is_some_and(|name| name.eq_ignore_ascii_case("argv"));
        let has_bare_calls = matches!(self.language, Language::Ruby | Language::Perl);
        match *self.tokens.get(self.at..)? {
            // After anything but a name, Perl's `.` joins strings.
            [Token::Mark('.'), Token::Name(name), ..] if has_name || self.language != Language::Perl => {
                Some(Link::Attribute(name))
            }
            [Token::Mark('[' | '{'), Token::Name("HOME"), Token::Mark(']' | '}'), ..] => Some(Link::HomeKey),
            [Token::Mark('[' | '{'), Token::Text(ref key), Token::Mark(']' | '}'), ..] => {
                Some(if key == "HOME" { Link::HomeKey } else { Link::OtherKey })
            }
            [Token::Mark('['), Token::Name(index), Token::Mark(']'), ..] if is_argv => Some(Link::ArgumentIndex(index)),
            [Token::Mark('('), ..] if chain.name != Some("for") => Some(Link::Call),
            [Token::Text(_) | Token::Name("glob"), ..] if has_bare_calls && has_name => Some(Link::BareCall),
            _ => None,
        }
    }

    fn follow_attribute(&self, chain: Chain<'c>, name: &'c str) -> Chain<'c> {
        let owner = chain.name;
        let value = self.attribute(owner.unwrap_or_default(), name, chain.value);
        Chain { owner, name: Some(name), value }
    }

    /// `close` ends the arguments.
    fn follow_call(&mut self, Chain { owner, name, value }: Chain<'c>, close: char) -> Chain<'c> {
        let arguments = self.arguments(close);
        // `require("path").join` is `path.join`.
        let is_path_module = name == Some("require") && arguments.values.concat().concat().ends_with("path");
        let value = self.call(owner.unwrap_or_default(), name.unwrap_or_default(), value, &arguments);
        Chain { owner, name: is_path_module.then_some("path"), value }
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
