//! One program with its arguments, read as that program reads them.

use std::rc::Rc;

use super::Word;
use super::programs::{Family, Form, Options, Program};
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
    flags: Vec<Flag>,
    /// The program's description, then each subcommand's, with the operands before its own.
    levels: Vec<(Rc<Program>, usize)>,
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
    Attached,
    Switch,
}

impl Flag {
    fn is(&self, name: &str) -> bool {
        wildcard::matches(name, &self.name) || (!self.exact && abbreviates(&self.name, name))
    }
}

fn abbreviates(given: &str, full: &str) -> bool {
    given.len() > 2 && given.starts_with("--") && full.starts_with(given)
}

impl Call {
    pub(super) fn parse(program: String, arguments: Vec<Word>, family: &Family) -> Self {
        let mut call = Self { program, wrapped: arguments.len(), ..Self::default() };
        call.levels.push((family.describe(""), 0));
        let mut path = Some(String::new());
        let (mut at, mut doubtful, mut after_dashes) = (0, false, false);
        while let Some(word) = arguments.get(at) {
            at += 1;
            let text = word.text.as_str();
            let form = call.description().runs.as_ref().map(|runs| runs.form);
            let is_option =
                text.len() > 1 && (text.starts_with('-') || (text.starts_with('+') && form == Some(Form::Shell)));
            if is_option && !after_dashes && at <= call.wrapped {
                after_dashes = text == "--";
                doubtful = !after_dashes && call.read_option(word, &arguments, &mut at);
                if form == Some(Form::Python)
                    && call.flags.last().is_some_and(|flag| matches!(&*flag.name, "-c" | "-m"))
                {
                    call.wrapped = at.min(arguments.len());
                }
                continue;
            }
            let longer = path.as_ref().map(|path| format!("{path} {text}").trim_start().to_owned());
            if let Some(longer) = longer.filter(|words| family.leads_on(words)) {
                call.levels.push((family.describe(&longer), call.operands.len() + 1));
                path = Some(longer);
            } else {
                path = path.filter(|_| doubtful);
                let runs = call.description().runs.as_ref().filter(|runs| runs.form != Form::Options);
                if runs.is_some_and(|runs| call.own_operands().len() == runs.skip) {
                    call.wrapped = call.wrapped.min(at - 1);
                }
            }
            call.operands.push(Operand { word: word.clone(), doubtful: std::mem::take(&mut doubtful), after_dashes });
        }
        call.arguments = arguments;
        // A long line holds many thousands of calls.
        call.arguments.shrink_to_fit();
        call.operands.shrink_to_fit();
        call.flags.shrink_to_fit();
        call.levels.shrink_to_fit();
        call
    }

    /// Reads one argument that starts with a dash. Returns whether the next might be its value.
    fn read_option(&mut self, word: &Word, arguments: &[Word], at: &mut usize) -> bool {
        let text = word.text.as_str();
        let mut next = || {
            *at += 1;
            arguments.get(*at - 1).cloned()
        };
        let single_dash = self.levels[0].0.single_dash;
        if text.starts_with("--") || single_dash {
            let text = if single_dash && text.starts_with("--") { &text[1..] } else { text };
            let (name, attached) =
                text.split_once('=').map_or((text, None), |(name, value)| (name, Some(word.with_text(value))));
            let (arity, exact) = self.arity(name);
            let open = attached.is_none() && arity.is_none();
            let value = attached.or_else(|| if arity == Some(Arity::Value) { next() } else { None });
            self.flags.push(Flag { name: name.to_owned(), value, exact, position: self.operands.len() });
            return open;
        }
        let mut open = false;
        for (offset, letter) in text.char_indices().skip(1) {
            let (name, rest) = (format!("-{letter}"), &text[offset + letter.len_utf8()..]);
            let arity = self.arity(&name).0;
            let value = match arity {
                Some(Arity::Value) if rest.is_empty() => next(),
                Some(Arity::Value | Arity::Attached) => {
                    Some(word.with_text(rest.strip_prefix('=').filter(|value| !value.is_empty()).unwrap_or(rest)))
                }
                Some(Arity::Switch) | None => None,
            };
            let ends = value.is_some();
            self.flags.push(Flag { name, value, exact: true, position: self.operands.len() });
            open = arity.is_none();
            if ends {
                break;
            }
        }
        open
    }

    /// How the innermost description that knows an option reads it, and whether it is spelled in full.
    fn arity(&self, name: &str) -> (Option<Arity>, bool) {
        let find = |fits: &dyn Fn(&str) -> bool| {
            self.levels.iter().rev().find_map(|(program, _)| {
                let code = program.runs.as_ref().map(|runs| (&runs.code, Arity::Value));
                let lists = [
                    (&program.switches, Arity::Switch),
                    (&program.values, Arity::Value),
                    (&program.chdir, Arity::Value),
                    (&program.place, Arity::Value),
                    (&program.attached, Arity::Attached),
                    (&program.inert, Arity::Switch),
                ];
                let places = program.updates.iter().map(|update| (&update.options, Arity::Value));
                lists
                    .into_iter()
                    .chain(code)
                    .chain(places)
                    .find(|(list, _)| list.iter().any(fits))
                    .map(|(_, arity)| arity)
            })
        };
        match find(&|known| known == name) {
            None => (find(&|known| abbreviates(name, known)), false),
            exact => (exact, true),
        }
    }

    /// The description of the innermost subcommand.
    pub(super) fn description(&self) -> &Program {
        &self.levels[self.levels.len() - 1].0
    }

    /// Subcommands included.
    pub(crate) fn operand_texts(&self) -> impl Iterator<Item = &str> {
        self.operands.iter().map(|operand| operand.word.text.as_str())
    }

    /// The operands after the subcommands.
    pub(super) fn own_operands(&self) -> &[Operand] {
        self.operands.get(self.levels[self.levels.len() - 1].1..).unwrap_or_default()
    }

    /// The command that a wrapper runs, or a script and its arguments.
    pub(super) fn wrapped(&self) -> &[Word] {
        &self.arguments[self.wrapped..]
    }

    /// The directories that options such as `git -C` change to, in order.
    pub(super) fn directories(&self) -> impl Iterator<Item = &Word> {
        self.levels.iter().flat_map(|(program, position)| {
            let is_among = |flag: &Flag, options: &Options| options.iter().any(|name| flag.is(name));
            let changes = move |flag: &&Flag| {
                (flag.position == *position && is_among(flag, &program.chdir)) || is_among(flag, &program.place)
            };
            self.flags.iter().filter(changes).filter_map(|flag| flag.value.as_ref())
        })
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
        let negated =
            |flag: &Flag| flag.name.strip_prefix("--no-").is_some_and(|rest| name.strip_prefix("--") == Some(rest));
        let off = name.len() > 2
            && self.flags[at].value.as_ref().is_some_and(|value| matches!(&*value.text, "false" | "none"));
        !off && !self.flags[at..].iter().any(negated)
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
    pub(super) fn values<'a>(&'a self, names: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a Word> {
        let names: Vec<_> = names.into_iter().collect();
        self.flags
            .iter()
            .filter(move |flag| names.iter().any(|name| flag.is(name)))
            .filter_map(|flag| flag.value.as_ref())
    }

    /// As [`Self::values`], with the operand after an option of which we do not know whether it takes one.
    pub(crate) fn possible_values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Word> {
        let following =
            |flag: &Flag| self.operands.get(flag.position).filter(|next| next.doubtful).map(|next| &next.word);
        self.flags
            .iter()
            .filter(move |flag| flag.is(name))
            .filter_map(move |flag| flag.value.as_ref().or_else(|| following(flag)))
    }

    /// Whether it only prints help or a plan.
    pub(crate) fn is_inert(&self) -> bool {
        let cancelled = self.flags.iter().any(|flag| flag.name == "--no-dry-run");
        let help = self.flags.iter().any(|flag| flag.name == "--help");
        help || (!cancelled && self.levels.iter().any(|(program, _)| self.has_any(&program.inert)))
    }

    /// The program and its arguments, joined by single spaces.
    pub(crate) fn line(&self) -> String {
        self.arguments.iter().fold(self.program.clone(), |line, argument| line + " " + &argument.text)
    }
}
