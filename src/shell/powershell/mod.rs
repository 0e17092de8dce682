//! Rewrites PowerShell as the POSIX command line with the same effects, so that one set of rules judges both.
//!
//! Programs, quotes, variables, pipes, lists and redirects carry over, and `cmdlets` knows the common cmdlets for
//! files. Whatever stands in brackets is read as commands too. The rest becomes an unknown program or an unknown value.

mod cmdlets;

use std::iter::Peekable;
use std::str::Chars;

use super::limits::{MAX_COMMAND_BYTES, MAX_NESTING};

pub(crate) fn to_posix(source: &str) -> String {
    // It is refused for its length, in either language.
    if source.len() > MAX_COMMAND_BYTES {
        return source.to_owned();
    }
    Translator { letters: source.chars().peekable(), depth: 0 }.statements(None)
}

struct Translator<'a> {
    letters: Peekable<Chars<'a>>,
    depth: usize,
}

/// One command, as POSIX words.
#[derive(Default)]
struct PosixCommand {
    words: Vec<String>,
    redirects: String,
    /// Commands in `{ … }`, which may run.
    blocks: String,
    is_piped_into: bool,
}

impl Translator<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        self.letters.next_if_eq(&wanted).is_some()
    }

    fn looks_at(&self, text: &str) -> bool {
        self.letters.clone().take(text.len()).eq(text.chars())
    }

    /// The text before `end`, which is consumed too.
    fn until(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !self.looks_at(end)
            && let Some(letter) = self.letters.next()
        {
            text.push(letter);
        }
        self.letters.nth(end.len() - 1);
        text
    }

    /// Reads up to and including `closing`, or to the end.
    fn statements(&mut self, closing: Option<char>) -> String {
        let mut line = String::new();
        let mut command = PosixCommand::default();
        while let Some(&letter) = self.letters.peek() {
            if closing.is_some_and(|closing| self.eat(closing)) {
                break;
            }
            if let Some(joint) = self.joint(&command) {
                let finished = std::mem::take(&mut command);
                command.is_piped_into = joint == " | " || (finished.is_empty() && finished.is_piped_into);
                if !finished.is_empty() {
                    line += &finished.into_posix();
                    line += joint;
                }
            } else if !self.skip_ignored(letter) {
                self.add_item(letter, &mut command);
            }
        }
        if command.is_empty() {
            line.trim_end_matches([' ', ';', '|', '&']).to_owned()
        } else {
            line + &command.into_posix()
        }
    }

    /// Skips a comment, a line continuation or a separator that starts with `letter`, and says whether there was one.
    fn skip_ignored(&mut self, letter: char) -> bool {
        if letter == '#' {
            while self.letters.next_if(|&next| next != '\n').is_some() {}
        } else if self.looks_at("<#") {
            self.until("#>");
        } else if self.looks_at("`\n") || self.looks_at("`\r") {
            self.until("\n");
        } else if letter.is_whitespace() || ",&)}".contains(letter) {
            self.letters.next();
        } else {
            return false;
        }
        true
    }

    /// Adds the redirect, the block or the word that starts with `letter`.
    fn add_item(&mut self, letter: char, command: &mut PosixCommand) {
        if letter == '>' || ["1>", "2>", "*>"].iter().any(|start| self.looks_at(start)) {
            command.redirects += &self.redirect();
        } else if self.eat('{') {
            command.blocks += &format!("{}; ", self.inner('}'));
        } else if self.eat('=') {
            command.words.push("=".into());
        } else {
            let word = self.word(command.words.is_empty());
            command.words.push(word);
        }
    }

    /// The operator that ends `command`, if one comes next. A `&` before any word only calls what follows.
    fn joint(&mut self, command: &PosixCommand) -> Option<&'static str> {
        let joints = [("&&", " && "), ("||", " || "), ("|", " | "), (";", "; "), ("\n", "; "), ("&", "; ")];
        let (written, joint) = joints.into_iter().find(|(written, _)| self.looks_at(written))?;
        if written == "&" && command.words.last().is_none_or(|last| last == "=") {
            return None;
        }
        self.letters.nth(written.len() - 1);
        Some(joint)
    }

    /// The commands inside brackets.
    fn inner(&mut self, closing: char) -> String {
        // What has been read nests past the limit already, and is refused for that.
        if self.depth > MAX_NESTING {
            self.letters.by_ref().for_each(drop);
            return ":".into();
        }
        self.depth += 1;
        let inner = self.statements(Some(closing));
        self.depth -= 1;
        if inner.is_empty() { ":".into() } else { inner }
    }

    fn redirect(&mut self) -> String {
        let stream = if self.until(">") == "2" { "2" } else { "" };
        let operator = if self.eat('>') { ">>" } else { ">" };
        if self.eat('&') {
            self.letters.next();
            return String::new();
        }
        while self.eat(' ') {}
        format!(" {stream}{operator} {}", self.word(false).replace(NULL, "/dev/null"))
    }

    fn word(&mut self, is_first: bool) -> String {
        let mut word = String::new();
        loop {
            let is_assigned = is_first && word.starts_with("\"$");
            let ends = if is_assigned { ";|&,)}>={" } else { ";|&,)}>" };
            // As in `if($ok){`, a bracket ends a bare word.
            if self.looks_at("{") || (self.looks_at("(") && !word.is_empty()) {
                return word;
            }
            let Some(letter) = self.letters.next_if(|&next| !next.is_whitespace() && !ends.contains(next)) else {
                return word;
            };
            match letter {
                '\'' => word += &self.single_quoted(),
                '"' => word += &self.double_quoted("\""),
                '@' if self.eat('\'') => word += &quoted(self.until("\n'@").trim_start_matches(['\r', '\n'])),
                '@' if self.eat('"') => word += &self.double_quoted("\n\"@"),
                '@' if self.looks_at("(") || self.looks_at("{") => {}
                '(' => word += &format!("\"$( {} )\"", self.inner(')')),
                '$' => word += &self.variable(),
                '`' => word += &quoted(&self.escaped().to_string()),
                // PowerShell takes either slash in a path, on every system.
                '\\' => word.push('/'),
                '<' | '#' | '!' | '[' | ']' => word.extend(['\\', letter]),
                _ => word.push(letter),
            }
        }
    }

    fn single_quoted(&mut self) -> String {
        let mut text = self.until("'");
        while self.eat('\'') {
            text.push('\'');
            text += &self.until("'");
        }
        quoted(&text)
    }

    fn double_quoted(&mut self, end: &str) -> String {
        let mut word = String::new();
        let mut text = String::new();
        loop {
            if self.looks_at(end) {
                self.letters.nth(end.len() - 1);
                // A doubled quote stands for one.
                if !self.looks_at("\"") {
                    break;
                }
            }
            match self.letters.next() {
                Some('$') => {
                    word += &quoted(&std::mem::take(&mut text));
                    word += &self.variable();
                }
                Some('`') => text.push(self.escaped()),
                Some(letter) => text.push(letter),
                None => break,
            }
        }
        word + &quoted(&text)
    }

    /// What follows a backtick.
    fn escaped(&mut self) -> char {
        match self.letters.next() {
            Some('n') => '\n',
            Some('t') => '\t',
            other => other.unwrap_or('`'),
        }
    }

    fn name(&mut self) -> String {
        std::iter::from_fn(|| self.letters.next_if(|&next| next.is_ascii_alphanumeric() || next == '_')).collect()
    }

    /// What follows a `$`.
    fn variable(&mut self) -> String {
        if self.eat('(') {
            return format!("\"$( {} )\"", self.inner(')'));
        }
        let braced = self.eat('{');
        let mut name = self.name();
        let is_exported = name.eq_ignore_ascii_case("env") && self.eat(':');
        if is_exported {
            name = self.name();
        }
        if braced {
            self.until("}");
        }
        match name.to_ascii_uppercase().as_str() {
            "" => "'$'".into(),
            _ if is_exported => format!("\"${name}\""),
            known @ ("HOME" | "PWD") => format!("\"${known}\""),
            _ => format!("\"${OWN_PREFIX}{}\"", name.to_ascii_lowercase()),
        }
    }
}

/// Keeps PowerShell's own variables apart from those of the environment.
const OWN_PREFIX: &str = "ps";
const NULL: &str = "\"$psnull\"";

/// Always in single quotes, unlike `text::quote`: the quote is how [`is_value`] tells a string from a command.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The name, if a word is one variable and nothing else.
fn variable_name(word: &str) -> Option<&str> {
    let name = word.strip_prefix("\"$")?.strip_suffix('"')?;
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(name)
}

fn is_value(word: &str) -> bool {
    word.starts_with(['\'', '"']) || word.bytes().all(|byte| byte.is_ascii_digit())
}

impl PosixCommand {
    fn is_empty(&self) -> bool {
        self.words.is_empty() && self.redirects.is_empty() && self.blocks.is_empty()
    }

    fn into_posix(self) -> String {
        let command = statement(&self.words, self.is_piped_into) + &self.redirects;
        if self.blocks.is_empty() { command } else { format!("{{ {command}; {}}}", self.blocks) }
    }
}

fn statement(words: &[String], is_piped_into: bool) -> String {
    let [target, operator, value @ ..] = words else { return expression(words, is_piped_into) };
    let Some(name) = variable_name(target).filter(|_| operator == "=") else { return expression(words, is_piped_into) };
    let export = if name.starts_with(OWN_PREFIX) { "" } else { "export " };
    match value {
        [only] if is_value(only) => format!("{export}{name}={only}"),
        _ => format!("{export}{name}=\"$( {} )\"", expression(value, false)),
    }
}

fn expression(words: &[String], is_piped_into: bool) -> String {
    const KEYWORDS: [&str; 10] = ["if", "elseif", "else", "for", "while", "until", "do", "function", "select", "case"];
    match words {
        [] => ":".into(),
        [only] if is_value(only) => format!("echo {only}"),
        [first, rest @ ..] if KEYWORDS.contains(&first.to_ascii_lowercase().as_str()) => {
            format!(": {}", rest.join(" "))
        }
        [first, rest @ ..] if first == "." || first.eq_ignore_ascii_case("return") => rest.join(" "),
        [first, rest @ ..] => cmdlets::twin(first, rest, is_piped_into).unwrap_or_else(|| words.join(" ")),
    }
}
