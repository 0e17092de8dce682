//! Puts a Makefile's statements together, in the order in which make reads them.

use super::book::{Book, File, MAX_VALUE_BYTES, Need, Surroundings, UNKNOWN_VALUE};
use super::conditionals::{Conditionals, Taken};
use super::make_values::expand;
use super::statements::{Dialect, Rule, StatementKind, statements};

/// One rule may name many targets, and each gets a copy of its commands and prerequisites.
const MAX_COPIES: usize = 100_000;

pub(super) fn read(files: &[&str], surroundings: &Surroundings<'_>) -> Book {
    let mut book = Book::empty(Dialect::Make, surroundings.folder);
    let built_in = [("MAKE", "make"), ("RM", "rm -f"), ("SHELL", "/bin/sh"), ("CURDIR", surroundings.folder)];
    book.variables.extend(surroundings.environment.clone());
    book.variables.extend(built_in.map(|(name, value)| (name.to_owned(), value.to_owned())));
    book.variables.extend(surroundings.overrides.clone());
    book.overridden.extend(surroundings.overrides.keys().cloned());
    book.exported.extend(surroundings.overrides.keys().cloned());

    let mut reader = MakeReader { book, surroundings, copies: 0 };
    for name in files {
        reader.file(name);
    }
    reader.book
}

struct MakeReader<'a> {
    book: Book,
    surroundings: &'a Surroundings<'a>,
    copies: usize,
}

impl MakeReader<'_> {
    fn file(&mut self, name: &str) {
        let Some(file) = self.book.open(name, self.surroundings) else { return };
        let mut conditionals = Conditionals::default();
        // A conditional may stand among a rule's commands, so those are added once all conditionals are known.
        let mut turns = vec![(0, Taken::Yes)];
        let mut commands = Vec::new();
        for statement in statements(&file.text, Dialect::Make) {
            let written = file.text[statement.range.clone()].trim();
            let taken = conditionals.taken();
            match statement.kind {
                StatementKind::Directive(word) => {
                    let directive = plain(written);
                    conditionals.follow(&directive, &self.book.variables);
                    turns.push((statement.range.start, conditionals.taken()));
                    if taken != Taken::No {
                        self.directive(word, directive.strip_prefix(word).unwrap_or_default());
                    }
                }
                _ if taken == Taken::No => {}
                StatementKind::Variable { name, value } => self.assign(written, name, value, taken),
                StatementKind::Rule(rule) => commands.push((self.rule(&rule), rule.commands)),
            }
        }
        for (targets, commands) in commands {
            self.add_commands(&file, &targets, &commands, &turns);
        }
    }

    fn expand(&self, text: &str) -> String {
        expand(text, &[&self.book.variables])
    }

    fn directive(&mut self, word: &str, rest: &str) {
        match word {
            "include" | "-include" | "sinclude" => {
                self.expand(rest).split_whitespace().for_each(|name| self.file(name))
            }
            "export" if rest.is_empty() => self.book.exports_all = true,
            "export" => self.book.exported.extend(rest.split_whitespace().map(str::to_owned)),
            _ => {}
        }
    }

    fn assign(&mut self, written: &str, name: &str, value: &str, taken: Taken) {
        if written.starts_with("export ") {
            self.book.exported.insert(name.to_owned());
        }
        if self.book.overridden.contains(name) && !written.starts_with("override ") {
            return;
        }
        let operator = written.split('=').next().and_then(|before| before.chars().last());
        let value = match (operator, self.book.variables.get(name)) {
            _ if written.starts_with("define ") => value.to_owned(),
            (Some('?'), Some(_)) => return,
            (Some('+'), Some(old)) => format!("{old} {}", plain(value)),
            (Some(':'), _) => self.expand(&plain(value)).replace('$', "$$"),
            (Some('!'), _) => format!("$(shell {})", plain(value)),
            _ => plain(value),
        };
        let is_known = taken == Taken::Yes && value.len() <= MAX_VALUE_BYTES;
        self.book.variables.insert(name.to_owned(), if is_known { value } else { UNKNOWN_VALUE.to_owned() });
    }

    /// Returns its targets.
    fn rule(&mut self, rule: &Rule<'_>) -> Vec<String> {
        let mut targets: Vec<_> = self.expand(&rule.targets.join(" ")).split_whitespace().map(str::to_owned).collect();
        let after_colon = rule.prerequisites.join(" ");
        let variable = target_variable(&after_colon).filter(|(name, _)| !self.book.overridden.contains(*name));
        let needs = if target_variable(&after_colon).is_some() { String::new() } else { self.expand(&after_colon) };

        self.copies += targets.len() * (needs.split_whitespace().count() + rule.commands.len());
        if self.copies > MAX_COPIES {
            targets.clear();
        }
        for target in &targets {
            let recipe = self.book.recipes.entry(target.clone()).or_default();
            recipe.variables.extend(variable.map(|(name, value)| (name.to_owned(), value.to_owned())));
            recipe.needs.extend(needs.split_whitespace().map(|name| Need { name: name.into(), arguments: Vec::new() }));
            if variable.is_none() && !target.starts_with('.') && !target.contains('%') {
                self.book.first_target.get_or_insert_with(|| target.clone());
            }
        }
        targets
    }

    /// `turns` has the offset of each directive, with whether what follows it is read.
    fn add_commands(&mut self, file: &File, targets: &[String], commands: &[&str], turns: &[(usize, Taken)]) {
        let mut lines = Vec::new();
        for command in commands {
            let (_, taken) = turns[turns.partition_point(|(start, _)| *start <= file.offset_of(command)) - 1];
            if taken != Taken::No {
                lines.push(file.line(command));
            }
        }
        for target in targets {
            self.book.recipes.entry(target.clone()).or_default().lines.extend(lines.iter().cloned());
        }
    }
}

/// On one line, and without its comment.
fn plain(text: &str) -> String {
    let comment = text.match_indices('#').find(|(at, _)| !text[..*at].ends_with('\\'));
    text[..comment.map_or(text.len(), |(at, _)| at)].replace("\\\n", " ").trim().to_owned()
}

/// The name and value in `target: NAME = value`, given what follows the colon.
fn target_variable(after_colon: &str) -> Option<(&str, &str)> {
    let (before, value) = after_colon.split_once('=').filter(|(before, _)| !before.contains('$'))?;
    let name = before.trim_end_matches([':', '?', '+']).split_whitespace().last()?;
    let depends_on_the_old_value = before.ends_with(['?', '+']);
    Some((name, if depends_on_the_old_value { UNKNOWN_VALUE } else { value.trim() }))
}
