//! The statements that a database client is given.

use super::Call;
use super::effect::{Access, Action};
use super::programs::QueryUse;
use super::walk::Walker;
use super::word::Word;

impl Walker<'_> {
    pub(super) fn query(&mut self, call: &Call, usage: &QueryUse, input: &Word) {
        let mut operands: Vec<Word> = call.own_operands().iter().map(|operand| operand.word.clone()).collect();
        let mut file = None;
        if usage.file {
            if operands.first().is_none_or(|name| name.text.is_empty() || name.text.contains(":memory:")) {
                return;
            }
            file = Some(self.target(&operands.remove(0), false));
        }
        let mut texts: Vec<Word> = call.values(usage.options.iter()).chain([input]).cloned().collect();
        texts.extend(call.values(usage.scripts.iter()).filter_map(|script| self.written(script)));
        texts.extend(usage.operands.then(|| Word::join(&operands, if usage.file { ";" } else { " " })));
        let mut created: Vec<String> = Vec::new();
        for statement in texts.iter().filter(|text| **text != Word::unknown()).flat_map(|text| statements(&text.text)) {
            // Dropping a table that the same call made loses nothing.
            match statement.split(' ').collect::<Vec<_>>()[..] {
                ["create", "temp" | "temporary", "table", name, ..] | ["create", "table", name, "(" | "as", ..]
                    if name != "''" && created.len() < 64 =>
                {
                    created.push(name.to_owned())
                }
                ["drop", "table", name] | ["truncate", .., name] | ["delete", "from", name]
                    if created.iter().any(|own| own == name) =>
                {
                    continue;
                }
                _ => {}
            }
            let reads = ["select ", "pragma ", "explain ", "with ", "schema", "tables", "dump", "mode ", "headers "]
                .iter()
                .any(|verb| statement.starts_with(verb));
            if let Some(file) = file.clone().filter(|_| !reads) {
                self.emit(Action::File(Access::Write, file));
            }
            self.emit(Action::Query { statement, file: file.clone() });
        }
    }
}

/// Splits at `;`, drops comments, and empties strings, so that only what the database executes is left.
fn statements(text: &str) -> Vec<String> {
    let is_name = |letter: char| letter.is_alphanumeric() || letter == '_' || !letter.is_ascii();
    let mut statements = vec![Vec::new()];
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest[1..].find(end).map_or(rest.len(), |at| at + 1 + end.len());
        let (length, token) = match first {
            '-' | '/' if rest.starts_with("--") || rest.starts_with("//") => (through("\n"), None),
            // A client's own command, such as `\c shop`, ends with its line.
            '\\' => (through("\n"), None),
            '/' if rest.starts_with("/*") => (through("*/"), None),
            '\'' | '"' | '`' => (through(&rest[..1]), Some("''".to_owned())),
            '.' | ',' => (1, None),
            ';' => {
                statements.push(Vec::new());
                (1, None)
            }
            _ => {
                let length =
                    if is_name(first) { rest.find(|letter| !is_name(letter)).unwrap_or(rest.len()) } else { 1 };
                (length, Some(rest[..length].to_lowercase()))
            }
        };
        if let Some(current) = statements.last_mut() {
            current.extend(token);
        }
        rest = rest[length..].trim_start();
    }
    statements.into_iter().filter(|tokens| !tokens.is_empty()).map(|tokens| tokens.join(" ")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_comments_are_not_statements() {
        let text = "SELECT 'a; DROP TABLE x' -- drop table y\n; /* ; */ Drop\n  TABLE public.\"Users\"";
        assert_eq!(statements(text), ["select ''", "drop table public ''"]);
    }
}
