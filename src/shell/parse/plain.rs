//! A shortcut for lines of plain words, quotes, variables, pipes and lists, which is what agents mostly run.
//!
//! Paging in the grammar's tables is a large share of a hook call. Anything that this reader
//! does not fully understand goes to the grammar, and a property test holds the two to the same effects.

use super::words::variable;
use super::{alternatives, group};
use crate::shell::syntax::{Assignment, Command, Flow, Node, Part, Redirect, Text};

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
fn name_at(text: &str) -> &str {
    let length = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    if text.starts_with(|first: char| first.is_ascii_digit()) { "" } else { &text[..length] }
}

/// The inside of double quotes, where only `$NAME` may be special.
fn interpolate(inside: &str, text: &mut Text) -> Option<()> {
    let mut pieces = Some(inside).filter(|inside| !inside.contains(['`', '\\']))?.split('$');
    text.extend(pieces.next().map(Part::quoted));
    for piece in pieces {
        let name = Some(name_at(piece)).filter(|name| !name.is_empty())?;
        text.extend([variable(name, true), Part::quoted(&piece[name.len()..])]);
    }
    Some(())
}

struct Reader<'a> {
    source: &'a str,
    at: usize,
}

pub(super) fn parse(source: &str) -> Option<Node> {
    if source.len() > MAX_BYTES {
        return None;
    }
    let mut reader = Reader { source: source.trim_end_matches([' ', '\n', ';']), at: 0 };
    let lists = reader.separated(&[";", "\n"], |reader| {
        let chains = reader.separated(&["||"], |reader| {
            let pipelines = reader
                .separated(&["&&"], |reader| Some(group(reader.separated(&["|"], Reader::command)?, Node::Pipeline)));
            Some(group(pipelines?, Node::Chain))
        });
        Some(alternatives(chains?))
    })?;
    reader.rest().is_empty().then(|| group(lists, Node::Sequence))
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn skip_spaces(&mut self) {
        self.at = self.source.len() - self.rest().trim_start_matches(' ').len();
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token) && !(token == "|" && self.rest().starts_with("||"));
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn separated(&mut self, separators: &[&str], item: impl Fn(&mut Self) -> Option<Node>) -> Option<Vec<Node>> {
        let mut items = vec![item(self)?];
        while separators.iter().any(|separator| self.eat(separator)) {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn command(&mut self) -> Option<Node> {
        self.skip_spaces();
        let name = self.rest().split([' ', ';', '\n', '|', '&', '>']).next()?;
        if name.is_empty() || RESERVED.contains(&name) {
            return None;
        }
        let mut command = Command { span: self.at..self.at, ..Command::default() };
        while !self.rest().is_empty() && !self.rest().starts_with([';', '\n', '|', '&']) {
            let flows = [("2>", Flow::Aside), (">>", Flow::Append), (">", Flow::Replace)];
            if self.eat("2>&1") {
                self.ends_word()?;
            } else if let Some((_, kind)) = flows.into_iter().find(|(operator, _)| self.eat(operator)) {
                self.skip_spaces();
                command.redirects.push(Redirect { kind, text: self.word()? });
            } else if let Some(name) = self.assigned_name().filter(|_| command.words.is_empty()) {
                self.at += name.len() + 1;
                command.assignments.push(Assignment { name: name.to_owned(), value: self.word()? });
            } else if command.words.is_empty() && self.rest()[name_at(self.rest()).len()..].starts_with("+=") {
                return None;
            } else {
                command.words.push(self.word()?);
            }
            command.span.end = self.at;
            self.skip_spaces();
        }
        Some(Node::Command(command))
    }

    fn assigned_name(&self) -> Option<&'a str> {
        Some(name_at(self.rest())).filter(|name| !name.is_empty() && self.rest()[name.len()..].starts_with('='))
    }

    fn word(&mut self) -> Option<Text> {
        let mut text = Vec::new();
        while self.ends_word().is_none() {
            let rest = self.rest();
            let length = rest.bytes().take_while(|&byte| is_plain(byte)).count();
            if length > 0 {
                text.push(Part::Literal { text: rest[..length].to_owned(), quoted: false });
                self.at += length;
                continue;
            }
            if let Some(name) = rest.strip_prefix('$').map(name_at).filter(|name| !name.is_empty()) {
                text.push(variable(name, false));
                self.at += name.len() + 1;
                continue;
            }
            let quote = rest.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
            let (inside, _) = rest[1..].split_once(quote)?;
            if quote == '"' {
                interpolate(inside, &mut text)?
            } else {
                text.push(Part::quoted(inside))
            }
            self.at += inside.len() + 2;
        }
        (!text.is_empty()).then_some(text)
    }

    fn ends_word(&self) -> Option<()> {
        (self.rest().is_empty() || self.rest().starts_with([' ', ';', '\n', '|', '&'])).then_some(())
    }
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
