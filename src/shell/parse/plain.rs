//! A shortcut for lines of plain words, quotes, variables, pipes and lists, which is what agents mostly run.
//!
//! Paging in the grammar's tables is a large share of a hook call. Anything that this reader
//! does not fully understand goes to the grammar, and a property test holds the two to the same effects.

use crate::shell::syntax::{Flow, Node, Part, Redirect, SimpleCommand, Text, VariableAssignment};

const RESERVED: [&str; 17] = [
    "if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do", "done", "case", "esac", "function",
    "time", "coproc", "in",
];

/// A longer line goes to the grammar, which counts its work against a limit.
const MAX_BYTES: usize = 64 * 1024;

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_./:,=+@%^*?~".contains(&byte)
}

/// The variable name that `text` starts with, if any.
fn name_at(text: &str) -> Option<&str> {
    let length = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    (length > 0 && !text.as_bytes()[0].is_ascii_digit()).then(|| &text[..length])
}

/// The inside of double quotes, where only `$NAME` may be special.
fn interpolate(inside: &str, text: &mut Text) -> Option<()> {
    if inside.contains(['`', '\\']) {
        return None;
    }
    let mut pieces = inside.split('$');
    text.extend(pieces.next().map(Part::quoted));
    for piece in pieces {
        let name = name_at(piece)?;
        text.extend([Part::variable(name, true), Part::quoted(&piece[name.len()..])]);
    }
    Some(())
}

/// `None` for a line that needs the grammar.
pub(super) fn parse(source: &str) -> Option<Node> {
    if source.len() > MAX_BYTES {
        return None;
    }
    let mut parser = PlainParser { source: source.trim_end_matches([' ', '\n', ';']), at: 0 };
    let lists = parser.separated(&[";", "\n"], PlainParser::alternatives)?;
    parser.rest().is_empty().then(|| Node::group(lists, Node::Sequence))
}

/// Each method gives `None` where it meets something that it does not understand.
struct PlainParser<'a> {
    source: &'a str,
    at: usize,
}

impl<'a> PlainParser<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn skip_spaces(&mut self) {
        self.at = self.source.len() - self.rest().trim_start_matches(' ').len();
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token) && !(token == "|" && self.rest().starts_with("||"));
        if found {
            self.at += token.len();
        }
        found
    }

    fn separated(&mut self, separators: &[&str], item: fn(&mut Self) -> Option<Node>) -> Option<Vec<Node>> {
        let mut items = vec![item(self)?];
        while separators.iter().any(|separator| self.eat(separator)) {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn alternatives(&mut self) -> Option<Node> {
        Some(Node::alternatives(self.separated(&["||"], Self::chain)?))
    }

    fn chain(&mut self) -> Option<Node> {
        Some(Node::group(self.separated(&["&&"], Self::pipeline)?, Node::Chain))
    }

    fn pipeline(&mut self) -> Option<Node> {
        Some(Node::group(self.separated(&["|"], Self::command)?, Node::Pipeline))
    }

    fn command(&mut self) -> Option<Node> {
        self.skip_spaces();
        let name = self.rest().split([' ', ';', '\n', '|', '&', '>']).next()?;
        if name.is_empty() || RESERVED.contains(&name) {
            return None;
        }
        let mut command = SimpleCommand { span: self.at..self.at, ..SimpleCommand::default() };
        while !self.is_at_end_of_command() {
            self.add_item(&mut command)?;
            command.span.end = self.at;
            self.skip_spaces();
        }
        Some(Node::Command(command))
    }

    /// A redirect, an assignment or a word.
    fn add_item(&mut self, command: &mut SimpleCommand) -> Option<()> {
        const OPERATORS: [(&str, Flow); 3] = [("2>", Flow::Aside), (">>", Flow::Append), (">", Flow::Replace)];
        if self.eat("2>&1") {
            return self.is_at_end_of_word().then_some(());
        }
        if let Some((_, kind)) = OPERATORS.into_iter().find(|(operator, _)| self.eat(operator)) {
            self.skip_spaces();
            command.redirects.push(Redirect { kind, text: self.word()? });
            return Some(());
        }
        if command.words.is_empty() {
            let name = name_at(self.rest()).unwrap_or_default();
            let after_name = &self.rest()[name.len()..];
            if after_name.starts_with("+=") {
                return None;
            }
            if !name.is_empty() && after_name.starts_with('=') {
                self.at += name.len() + 1;
                command.assignments.push(VariableAssignment { name: name.to_owned(), value: self.word()? });
                return Some(());
            }
        }
        command.words.push(self.word()?);
        Some(())
    }

    fn word(&mut self) -> Option<Text> {
        let mut text = Vec::new();
        while !self.is_at_end_of_word() {
            self.at += add_part(self.rest(), &mut text)?;
        }
        (!text.is_empty()).then_some(text)
    }

    fn is_at_end_of_command(&self) -> bool {
        self.rest().is_empty() || self.rest().starts_with([';', '\n', '|', '&'])
    }

    fn is_at_end_of_word(&self) -> bool {
        self.is_at_end_of_command() || self.rest().starts_with(' ')
    }
}

/// Adds the plain run, the variable or the quoted string that `source` starts with, and returns its length.
fn add_part(source: &str, text: &mut Text) -> Option<usize> {
    let length = source.bytes().take_while(|&byte| is_plain(byte)).count();
    if length > 0 {
        text.push(Part::unquoted(&source[..length]));
        return Some(length);
    }
    if let Some(after) = source.strip_prefix('$') {
        let name = name_at(after)?;
        text.push(Part::variable(name, false));
        return Some(1 + name.len());
    }
    let quote = source.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
    let (inside, _) = source[1..].split_once(quote)?;
    if quote == '"' {
        interpolate(inside, text)?;
    } else {
        text.push(Part::quoted(inside));
    }
    Some(inside.len() + 2)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

    use crate::shell::{Action, Catalogue, Setting, analyse};

    fn effects(command: &str) -> Vec<String> {
        let setting = Setting { dir: Path::new("/"), home: Path::new("/home/me"), programs: &Catalogue::default() };
        let found = analyse(command, setting)
            .effects
            .into_iter()
            .filter(|effect| !matches!(effect.action, Action::Content { .. }));
        found.map(|effect| format!("{} at {:?} in {}", effect.action, effect.span, effect.dir)).collect()
    }

    #[test]
    fn the_shortcut_and_the_grammar_find_the_same_effects() {
        let word = select(vec![
            "-rf",
            "a",
            "~/b",
            "*.c",
            "'d e'",
            "\"f;\"g",
            "--h=i",
            "''",
            "2>&1",
            "2>j",
            "> k",
            ">>l",
            "7",
            "$v",
            "\"$v/m $HOME\"",
            "n$v.o",
        ]);
        let command = (
            select(vec!["rm", "cd", "echo", "sh", "cat", "'rm'", "v=~/p rm", "v='q r'; cat"]),
            prop::collection::vec(word, 0..4),
        );
        let joint = select(vec!["; ", " && ", "||", " | ", "\n"]);
        let commands = prop::collection::vec((joint, command), 1..5);
        let config = Config { cases: 2000, failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha)).run(
            &commands,
            |commands| {
                let line = commands.iter().fold("ls".to_owned(), |line, (joint, (name, words))| {
                    format!("{line}{joint}{name} {}", words.join(" "))
                });
                let commented = format!("{line} # only the grammar reads a comment");
                prop_assert!(super::parse(&line).is_some() && super::parse(&commented).is_none());
                prop_assert_eq!(effects(&line), effects(&commented), "{}", line);
                Ok(())
            },
        );
        outcome.unwrap();
    }
}
