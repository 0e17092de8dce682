//! One program with its arguments, read as that program reads them.
//!
//! A program's description need not list all its options. After one that is not listed, the next operand may be its value:
//! that operand is marked as doubtful, and rules try both readings.

use std::rc::Rc;

use super::programs::{Form, Options, Program, ProgramFamily};
use super::word::Word;
use crate::text::wildcard;

#[derive(Debug, Default)]
pub(crate) struct Call {
    /// Without its folder, in lower case.
    pub program: String,
    pub arguments: Vec<Word>,
    /// Subcommands included.
    pub operands: Vec<Operand>,
    /// `NAME=value` for variables that the command line put in its environment.
    pub environment: Rc<Vec<String>>,
    /// Whether its output reaches the agent rather than a pipe, a file or a variable.
    pub shown: bool,
    /// Whether it only works on a repository that the same line made.
    pub throwaway: bool,
    /// Whether it is started by a path of the project's, as `./test` is, and so is not the program of that name.
    pub(super) is_local: bool,
    flags: Vec<Flag>,
    /// The program, then each subcommand. Never empty.
    levels: Vec<CommandLevel>,
    /// Where the arguments of a wrapped command start.
    wrapped: usize,
}

#[derive(Debug)]
pub(crate) struct Operand {
    pub word: Word,
    /// It follows an option that we do not know, whose value it may be.
    pub doubtful: bool,
    pub after_dashes: bool,
}

#[derive(Debug)]
struct CommandLevel {
    description: Rc<Program>,
    /// How many operands come before its own.
    start: usize,
}

#[derive(Debug)]
struct Flag {
    name: String,
    value: Option<Word>,
    /// Listed in the program's description, so not an abbreviation of something else.
    exact: bool,
    /// How many operands come before it.
    position: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Arity {
    Value,
    Pair,
    Attached,
    Switch,
}

impl Flag {
    fn is(&self, name: &str) -> bool {
        wildcard::matches(name, &self.name) || (!self.exact && abbreviates(&self.name, name))
    }

    fn is_among(&self, options: &Options) -> bool {
        options.iter().any(|name| self.is(name))
    }

    /// Whether it is the `--no-NAME` of `--NAME`.
    fn negates(&self, option: &str) -> bool {
        self.name.strip_prefix("--no-").is_some_and(|name| option.strip_prefix("--") == Some(name))
    }

    fn is_set_to_off(&self) -> bool {
        self.value.as_ref().is_some_and(|value| matches!(&*value.text, "false" | "none"))
    }
}

fn abbreviates(given: &str, full: &str) -> bool {
    given.len() > 2 && given.starts_with("--") && full.starts_with(given)
}

/// How a description reads the first of its options that `fits`.
fn arity_in(program: &Program, fits: &impl Fn(&str) -> bool) -> Option<Arity> {
    let lists = [
        (&program.switches, Arity::Switch),
        (&program.values, Arity::Value),
        (&program.pairs, Arity::Pair),
        (&program.chdir, Arity::Value),
        (&program.place, Arity::Value),
        (&program.attached, Arity::Attached),
        (&program.inert, Arity::Switch),
    ];
    let code = program.runs.iter().map(|runs| (&runs.code, Arity::Value));
    let places = program.updates.iter().map(|update| (&update.options, Arity::Value));
    let mut all = lists.into_iter().chain(code).chain(places);
    all.find(|(options, _)| options.iter().any(fits)).map(|(_, arity)| arity)
}

/// Sorts arguments into options, subcommands and operands, from left to right.
struct ArgumentReader<'a> {
    call: Call,
    family: &'a ProgramFamily,
    arguments: &'a [Word],
    /// How many arguments have been read.
    at: usize,
    /// The subcommands so far. `None` once an operand has shown that no more can follow.
    subcommands: Option<String>,
    /// Whether the next operand may be the value of an option that we do not know.
    doubtful: bool,
    after_dashes: bool,
}

impl<'a> ArgumentReader<'a> {
    fn read(mut self) -> Call {
        while let Some(word) = self.next_argument() {
            if self.is_option(&word.text) {
                self.option(word);
            } else {
                self.operand(word);
            }
        }
        self.call
    }

    fn next_argument(&mut self) -> Option<&'a Word> {
        let word = self.arguments.get(self.at)?;
        self.at += 1;
        Some(word)
    }

    fn second_argument(&mut self) -> Option<&'a Word> {
        self.next_argument()?;
        self.next_argument()
    }

    fn form(&self) -> Option<Form> {
        self.call.description().runs.as_ref().map(|runs| runs.form)
    }

    /// What follows `--`, and the words of a wrapped command, are no options of this call.
    fn is_option(&self, text: &str) -> bool {
        let has_sign = text.starts_with('-') || (text.starts_with('+') && self.form() == Some(Form::Shell));
        has_sign && text.len() > 1 && !self.after_dashes && self.at <= self.call.wrapped
    }

    fn option(&mut self, word: &Word) {
        if word.text == "--" {
            self.after_dashes = true;
            self.doubtful = false;
        } else if word.text.starts_with("--") || self.has_single_dashes() {
            self.long_option(word);
        } else {
            self.short_options(word);
        }
        // Python's own options end with its code or its module.
        let names_code = self.call.flags.last().is_some_and(|flag| matches!(&*flag.name, "-c" | "-m"));
        if names_code && self.form() == Some(Form::Python) {
            self.call.wrapped = self.at;
        }
        let runs = self.call.description().runs.as_ref().filter(|runs| runs.form == Form::Rest);
        if runs.is_some_and(|runs| runs.code.iter().any(|option| option == word.text)) {
            // The program was just read as the option's value.
            self.call.wrapped = self.at - 1;
        }
    }

    fn has_single_dashes(&self) -> bool {
        self.call.levels[0].description.single_dash
    }

    fn long_option(&mut self, word: &Word) {
        let (name, attached) = word.name_and_value();
        let name = if self.has_single_dashes() && name.starts_with("--") { &name[1..] } else { name };
        let listed = self.arity(|known| known == name);
        let arity = listed.or_else(|| self.arity(|known| abbreviates(name, known)));
        self.doubtful = attached.is_none() && arity.is_none();
        let value = match attached {
            None if arity == Some(Arity::Value) => self.next_argument().cloned(),
            None if arity == Some(Arity::Pair) => self.second_argument().cloned(),
            attached => attached,
        };
        let position = self.call.operands.len();
        self.call.flags.push(Flag { name: name.to_owned(), value, exact: listed.is_some(), position });
    }

    /// A cluster such as `-rf`. It ends at the first letter that takes a value.
    fn short_options(&mut self, word: &Word) {
        for (offset, letter) in word.text.char_indices().skip(1) {
            let name = format!("-{letter}");
            let rest = &word.text[offset + letter.len_utf8()..];
            let arity = self.arity(|known| known == name);
            let value = match arity {
                Some(Arity::Value) if rest.is_empty() => self.next_argument().cloned(),
                Some(Arity::Value | Arity::Attached) => {
                    Some(word.with_text(rest.strip_prefix('=').filter(|value| !value.is_empty()).unwrap_or(rest)))
                }
                Some(Arity::Pair) => self.second_argument().cloned(),
                Some(Arity::Switch) | None => None,
            };
            let is_last = value.is_some();
            self.doubtful = arity.is_none();
            self.call.flags.push(Flag { name, value, exact: true, position: self.call.operands.len() });
            if is_last {
                break;
            }
        }
    }

    /// By the innermost description that knows such an option.
    fn arity(&self, fits: impl Fn(&str) -> bool) -> Option<Arity> {
        self.call.levels.iter().rev().find_map(|level| arity_in(&level.description, &fits))
    }

    fn operand(&mut self, word: &Word) {
        let doubtful = std::mem::take(&mut self.doubtful);
        if let Some(longer) = self.subcommands_with(&word.text) {
            let start = self.call.operands.len() + 1;
            self.call.levels.push(CommandLevel { description: self.family.describe(&longer), start });
            self.subcommands = Some(longer);
        } else {
            if !doubtful {
                self.subcommands = None;
            }
            if self.is_at_wrapped_command() {
                self.call.wrapped = self.call.wrapped.min(self.at - 1);
            }
        }
        self.call.operands.push(Operand { word: word.clone(), doubtful, after_dashes: self.after_dashes });
    }

    /// The subcommands so far and `next`, if a description starts with those.
    fn subcommands_with(&self, next: &str) -> Option<String> {
        let longer = format!("{} {next}", self.subcommands.as_ref()?).trim_start().to_owned();
        self.family.leads_on(&longer).then_some(longer)
    }

    fn is_at_wrapped_command(&self) -> bool {
        let Some(runs) = &self.call.description().runs else { return false };
        !matches!(runs.form, Form::Options | Form::Each | Form::Rest) && self.call.own_operands().len() == runs.skip
    }
}

impl Call {
    pub(super) fn parse(program: String, arguments: Vec<Word>, family: &ProgramFamily) -> Self {
        let levels = vec![CommandLevel { description: family.describe(""), start: 0 }];
        let reader = ArgumentReader {
            call: Self { program, levels, wrapped: arguments.len(), ..Self::default() },
            family,
            arguments: &arguments,
            at: 0,
            subcommands: Some(String::new()),
            doubtful: false,
            after_dashes: false,
        };
        let mut call = reader.read();
        call.arguments = arguments;
        // A long line holds many thousands of calls.
        call.arguments.shrink_to_fit();
        call.operands.shrink_to_fit();
        call.flags.shrink_to_fit();
        call.levels.shrink_to_fit();
        call
    }

    fn innermost(&self) -> &CommandLevel {
        &self.levels[self.levels.len() - 1]
    }

    /// The description of the innermost subcommand.
    pub(super) fn description(&self) -> &Program {
        &self.innermost().description
    }

    /// Subcommands included.
    pub(crate) fn operand_texts(&self) -> impl Iterator<Item = &str> {
        self.operand_words().map(|word| word.text.as_str())
    }

    /// Subcommands included.
    pub(super) fn operand_words(&self) -> impl Iterator<Item = &Word> {
        self.operands.iter().map(|operand| &operand.word)
    }

    /// Subcommands count.
    pub(super) fn operand(&self, index: usize) -> Option<&Word> {
        self.operands.get(index).map(|operand| &operand.word)
    }

    /// For a program such as git, its subcommand.
    pub(super) fn first_operand_text(&self) -> Option<&str> {
        self.operand_texts().next()
    }

    /// The operands after the subcommands.
    pub(super) fn own_operands(&self) -> &[Operand] {
        self.operands.get(self.innermost().start..).unwrap_or_default()
    }

    /// The command that a wrapper runs, or a script and its arguments.
    pub(super) fn wrapped(&self) -> &[Word] {
        &self.arguments[self.wrapped..]
    }

    /// The directories that options such as `git -C` change to, in order.
    pub(super) fn directories(&self) -> impl Iterator<Item = &Word> {
        self.levels.iter().flat_map(|CommandLevel { description, start }| {
            let moving = self.flags.iter().filter(|flag| {
                (flag.position == *start && flag.is_among(&description.chdir)) || flag.is_among(&description.place)
            });
            moving.filter_map(|flag| flag.value.as_ref())
        })
    }

    pub(crate) fn is_a_database_client(&self) -> bool {
        self.description().query.is_some()
    }

    /// Whether it is the `microk8s` of `microk8s kubectl …`, and `inner` is that `kubectl …`.
    pub(crate) fn bundles(&self, inner: &Self) -> bool {
        self.description().bundles.iter().any(|name| name == inner.program)
            && self.arguments.len() > inner.arguments.len()
            && self.arguments.ends_with(&inner.arguments)
    }

    pub(crate) fn changes_folder(&self) -> bool {
        self.directories().next().is_some()
    }

    /// The value of a variable that the command line put in its environment.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
    }

    /// As [`Self::has_spelled`], for any of several options with spaces between them.
    pub(super) fn spells_one_of(&self, options: &str) -> bool {
        options.split(' ').any(|option| self.has_spelled(option))
    }

    /// As [`Self::has`], for any of several options with spaces between them.
    pub(crate) fn has_one_of(&self, options: &str) -> bool {
        options.split(' ').any(|option| self.has(option))
    }

    /// Whether an option is given in full or, for `--name=value`, with that value.
    pub(super) fn has_spelled(&self, option: &str) -> bool {
        match option.split_once('=') {
            Some((name, wanted)) => self.possible_values(name).any(|value| value.text == wanted),
            None => self.flags.iter().any(|flag| flag.name == option),
        }
    }

    /// Whether an option is in force. `--no-NAME` after it, or the value `false`, cancels it.
    pub(crate) fn has(&self, name: &str) -> bool {
        let Some(at) = self.flags.iter().rposition(|flag| flag.is(name)) else { return false };
        let is_long = name.len() > 2;
        let is_off = is_long && self.flags[at].is_set_to_off();
        !is_off && !self.flags[at..].iter().any(|later| later.negates(name))
    }

    /// How often an option is given.
    pub(super) fn count(&self, option: &str) -> usize {
        self.flags.iter().filter(|flag| flag.name == option).count()
    }

    /// Roughly the memory that it holds. Each argument is kept twice.
    pub(super) fn weight(&self) -> usize {
        let arguments: usize = self.arguments.iter().map(Word::weight).sum();
        size_of::<Self>() + self.program.len() + 2 * arguments + self.flags.len() * size_of::<Flag>()
    }

    pub(super) fn has_any(&self, options: &Options) -> bool {
        options.iter().any(|name| self.has(name))
    }

    /// The values given for any of these options, in order.
    pub(crate) fn values<'a>(&'a self, names: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a Word> {
        let names: Vec<_> = names.into_iter().collect();
        self.flags
            .iter()
            .filter(move |flag| names.iter().any(|name| flag.is(name)))
            .filter_map(|flag| flag.value.as_ref())
    }

    /// As [`Self::values`], with the operand after an option of which we do not know whether it takes one.
    pub(crate) fn possible_values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Word> {
        let given = self.flags.iter().filter(move |flag| flag.is(name));
        given.filter_map(|flag| flag.value.as_ref().or_else(|| self.doubtful_operand_after(flag)))
    }

    fn doubtful_operand_after(&self, flag: &Flag) -> Option<&Word> {
        self.operands.get(flag.position).filter(|next| next.doubtful).map(|next| &next.word)
    }

    /// Whether it only prints help or a plan.
    pub(crate) fn is_inert(&self) -> bool {
        let is_dry_run = self.levels.iter().any(|level| self.has_any(&level.description.inert));
        self.asks_for_help() || (is_dry_run && !self.has_spelled("--no-dry-run"))
    }

    fn asks_for_help(&self) -> bool {
        let CommandLevel { description, start } = self.innermost();
        let mut requests = self.flags.iter().filter(|flag| flag.name == "--help" && !flag.is_set_to_off());
        requests.any(|flag| !description.options_first || flag.position <= *start)
    }

    /// The program and its arguments, joined by single spaces.
    pub(crate) fn line(&self) -> String {
        let mut line = self.program.clone();
        for argument in &self.arguments {
            line.push(' ');
            line.push_str(&argument.text);
        }
        line
    }
}
