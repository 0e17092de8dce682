//! Puts a justfile's statements together.

use std::path::Path;

use super::book::{Book, File, Need, Parameter, Recipe, Surroundings};
use super::just_values::{evaluate, string};
use super::statements::{Dialect, Rule, StatementKind, split_outside_quotes, statements};

/// A variable may name one that is set further down. Each pass settles one more such step.
const PASSES: usize = 3;

pub(super) fn read(files: &[&str], surroundings: &Surroundings<'_>) -> Book {
    let book = Book::empty(Dialect::Just, surroundings.folder);
    let mut reader = JustReader { book, surroundings, assignments: Vec::new(), working_folder: None };
    for name in files {
        reader.file(name);
    }
    reader.finish()
}

struct JustReader<'a> {
    book: Book,
    surroundings: &'a Surroundings<'a>,
    /// Each variable's name and expression.
    assignments: Vec<(String, String)>,
    working_folder: Option<String>,
}

impl JustReader<'_> {
    fn file(&mut self, name: &str) {
        let Some(file) = self.book.open(name, self.surroundings) else { return };
        let mut attributes = String::new();
        for statement in statements(&file.text, Dialect::Just) {
            let written = file.text[statement.range].replace("\\\n", " ");
            let line = without_comment(written.lines().next().unwrap_or_default());
            match statement.kind {
                StatementKind::Directive(_) if line.starts_with('[') => attributes += line,
                StatementKind::Directive(_) => self.directive(line, name),
                StatementKind::Variable { name, value } => {
                    if line.starts_with("export ") {
                        self.book.exported.insert(name.to_owned());
                    }
                    self.assignments.push((name.to_owned(), without_comment(value).to_owned()));
                }
                StatementKind::Rule(rule) => self.recipe(&file, &rule, line, &std::mem::take(&mut attributes)),
            }
        }
    }

    fn directive(&mut self, line: &str, file_name: &str) {
        let (head, value) = line.split_once(":=").map_or((line, "true"), |(head, value)| (head, value.trim()));
        match head.split_whitespace().collect::<Vec<_>>()[..] {
            ["alias", name] => drop(self.book.aliases.insert(name.to_owned(), value.to_owned())),
            ["set", "export"] => self.book.exports_all = value == "true",
            ["set", "positional-arguments"] => self.book.passes_arguments = value == "true",
            ["set", "working-directory"] => self.working_folder = string(value).map(str::to_owned),
            ["import" | "import?", name] => {
                let imported = Path::new(file_name).with_file_name(string(name).unwrap_or(name));
                self.file(&imported.to_string_lossy());
            }
            _ => {}
        }
    }

    fn recipe(&mut self, file: &File, rule: &Rule<'_>, header: &str, attributes: &str) {
        let (Some(name), [head, needs, ..]) = (rule.targets.first(), &split_outside_quotes(header, ':')[..]) else {
            return;
        };
        let is_for_windows_only =
            attributes.contains("windows") && !["linux", "unix", "macos"].iter().any(|name| attributes.contains(name));
        if is_for_windows_only {
            return;
        }
        let folder = attributes.split_once("working-directory").and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
        let recipe = Recipe {
            needs: words(needs).filter(|word| *word != "&&").filter_map(need).collect(),
            lines: rule.commands.iter().map(|command| file.line(command)).collect(),
            parameters: words(head).skip(1).map(parameter).collect(),
            asks_first: attributes.contains("confirm"),
            folder: folder.map(str::to_owned),
            stays_in_callers_folder: attributes.contains("no-cd"),
            ..Recipe::default()
        };
        if self.book.first_target.is_none() || attributes.contains("[default]") {
            self.book.first_target = Some((*name).to_owned());
        }
        self.book.recipes.insert((*name).to_owned(), recipe);
    }

    fn finish(mut self) -> Book {
        for (name, expression) in self.assignments.iter().cycle().take(PASSES * self.assignments.len()) {
            let given = self.surroundings.overrides.get(name).cloned();
            let value = given.unwrap_or_else(|| evaluate(expression, &self.book.variables, self.surroundings.folder));
            self.book.variables.insert(name.clone(), value);
        }
        for recipe in self.book.recipes.values_mut().filter(|recipe| recipe.folder.is_none()) {
            recipe.folder.clone_from(&self.working_folder);
        }
        self.book
    }
}

fn without_comment(line: &str) -> &str {
    split_outside_quotes(line, '#')[0].trim()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    split_outside_quotes(text, ' ').into_iter().map(str::trim).filter(|word| !word.is_empty())
}

/// `name` or `(name "argument")`.
fn need(written: &str) -> Option<Need> {
    let inside = written.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(written);
    let mut words = words(inside).map(str::to_owned);
    Some(Need { name: words.next()?, arguments: words.collect() })
}

/// Such as `name`, `*rest` or `$mode="fast"`.
fn parameter(written: &str) -> Parameter {
    let (name, default) = written.split_once('=').map_or((written, None), |(name, default)| (name, Some(default)));
    Parameter {
        name: name.trim_start_matches(['*', '+', '$']).to_owned(),
        default: default.map(str::to_owned),
        takes_the_rest: name.starts_with(['*', '+']),
        is_required: default.is_none() && !name.starts_with('*'),
        is_exported: name.contains('$'),
    }
}
