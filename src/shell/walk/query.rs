//! The statements that a database client is given.

use super::state::Walker;
use crate::shell::programs::QueryUse;
use crate::shell::{Access, Action, Call, FileTarget, Word};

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
        let known = texts.iter().filter(|text| **text != Word::unknown()).map(|text| text.text.as_str());
        for action in query_actions(known, file.as_ref()) {
            self.emit(action);
        }
    }
}

/// What it does to give these texts to one database. `file` holds that database, if a file does.
pub(in crate::shell) fn query_actions<'t>(
    texts: impl IntoIterator<Item = &'t str>,
    file: Option<&FileTarget>,
) -> impl Iterator<Item = Action> {
    let mut own_tables = OwnTables::default();
    let losing = texts.into_iter().flat_map(statements).filter(move |statement| {
        own_tables.note(statement);
        !own_tables.is_emptied_by(statement)
    });
    losing.flat_map(move |statement| {
        let written = file.filter(|_| !only_reads(&statement)).map(|file| Action::File(Access::Write, file.clone()));
        written.into_iter().chain([Action::Query { statement, file: file.cloned() }])
    })
}

/// The tables that one call made. Dropping one of those loses nothing.
#[derive(Default)]
struct OwnTables(Vec<String>);

impl OwnTables {
    fn note(&mut self, statement: &str) {
        const REMEMBERED: usize = 64;
        let words: Vec<_> = statement.split(' ').collect();
        if let ["create", "temp" | "temporary", "table", name, ..] | ["create", "table", name, "(" | "as", ..] =
            words[..]
            && name != "''"
            && self.0.len() < REMEMBERED
        {
            self.0.push(name.to_owned());
        }
    }

    fn is_emptied_by(&self, statement: &str) -> bool {
        match statement.split(' ').collect::<Vec<_>>()[..] {
            ["drop", "table", name]
            | ["drop", "table", "if", "exists", name]
            | ["truncate", .., name]
            | ["delete", "from", name] => self.0.iter().any(|own| own == name),
            _ => false,
        }
    }
}

fn only_reads(statement: &str) -> bool {
    const STARTS: [&str; 9] =
        ["select ", "pragma ", "explain ", "with ", "schema", "tables", "dump", "mode ", "headers "];
    STARTS.iter().any(|start| statement.starts_with(start))
}

/// Splits at `;`, drops comments, and empties strings, so that only what the database executes is left.
fn statements(text: &str) -> Vec<String> {
    let mut statements = Vec::new();
    let mut tokens: Vec<String> = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let next = match first {
            '-' | '/' if rest.starts_with("--") || rest.starts_with("//") => after_closing(rest, "\n"),
            // A client's own command, such as `\c shop`, ends with its line.
            '\\' => after_closing(rest, "\n"),
            '/' if rest.starts_with("/*") => after_closing(rest, "*/"),
            '\'' | '"' | '`' => {
                tokens.push(quoted_name(rest, &tokens).unwrap_or("''").to_lowercase());
                after_closing(rest, &rest[..1])
            }
            '.' | ',' => &rest[1..],
            ';' => {
                statements.push(std::mem::take(&mut tokens));
                &rest[1..]
            }
            _ => {
                let length =
                    if is_in_name(first) { rest.find(|letter| !is_in_name(letter)).unwrap_or(rest.len()) } else { 1 };
                tokens.push(rest[..length].to_lowercase());
                &rest[length..]
            }
        };
        rest = next.trim_start();
    }
    statements.push(tokens);
    statements.into_iter().filter(|tokens| !tokens.is_empty()).map(|tokens| tokens.join(" ")).collect()
}

/// The name in `DROP DATABASE "shop"`, which is no string. `text` starts at its quote.
fn quoted_name<'t>(text: &'t str, before: &[String]) -> Option<&'t str> {
    let (name, _) = text[1..].split_once(&text[..1])?;
    let is_expected = matches!(before, [verb, .., last]
        if matches!(&**verb, "create" | "drop") && matches!(&**last, "database" | "table" | "exists"));
    (is_expected && !name.is_empty() && name.chars().all(is_in_name)).then_some(name)
}

/// What follows the `end` of the string or comment that `text` starts with.
fn after_closing<'t>(text: &'t str, end: &str) -> &'t str {
    text[1..].split_once(end).map_or("", |(_, after)| after)
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || !letter.is_ascii()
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
