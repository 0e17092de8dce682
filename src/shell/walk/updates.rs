//! What formatters, package managers and archivers change, where the line names only a folder or nothing at all.

use super::state::Walker;
use crate::shell::programs::{Form, Operands, Program, Update};
use crate::shell::{Access, Call, Operand, Word};
use crate::text::wildcard;

/// Holds the directory in which a program was started, before an option such as `-C` moved it.
pub(super) const STARTED_IN: &str = " started";

impl Walker<'_> {
    /// Applies a program's `updates`.
    pub(super) fn use_updates(&mut self, call: &Call) {
        if says_nothing_of_writes(call.description()) {
            self.follow_conventions(call);
        }
        for update in &call.description().updates {
            let start = self.variables.get(STARTED_IN).filter(|_| update.from_start).map(|dirs| dirs[0].clone());
            for path in updated_paths(update, call) {
                match &start {
                    Some(start) => self.update(&path.resolved(start)),
                    None => self.update(&path),
                }
            }
        }
    }

    /// For a program or a script that we know nothing about, some options mean the same nearly everywhere.
    fn follow_conventions(&mut self, call: &Call) {
        // Their `-o` is something else.
        if matches!(
            &*call.program,
            "git" | "find" | "ls" | "ps" | "test" | "[" | "mount" | "kubectl" | "du" | "df" | "lsof"
        ) {
            return;
        }
        for (at, word) in call.arguments.iter().enumerate() {
            let Some(value) = output_value(word, call.arguments.get(at + 1)) else { continue };
            if self.access_to_overwrite(&value, "") == Access::Replace {
                self.access(Access::Replace, &value);
            } else if value.text.contains('/') {
                // Without a slash it is as likely the name of a format.
                self.update(&value);
            }
        }
        if call.arguments.iter().any(|word| matches!(&*word.text, "--write" | "--fix" | "--in-place" | "--inplace")) {
            let is_script = call.description().runs.is_some();
            let operands = call.own_operands().iter().skip(usize::from(is_script));
            let last = operands.map(|operand| &operand.word).rfind(|word| !word.text.starts_with('-'));
            self.update(last.unwrap_or(&Word::here()));
        }
    }

    pub(super) fn update(&mut self, path: &Word) {
        self.access(Access::Update, path);
    }

    /// `print > "file"` in an awk program.
    pub(super) fn awk_outputs(&mut self, script: &str) {
        let statements =
            script.split([';', '\n', '{', '}']).filter_map(|statement| Some(statement.split_once("print")?.1));
        // Outside the statement's own strings, which are every other piece.
        for pieces in statements.map(|statement| statement.split('"').collect::<Vec<_>>()) {
            for pair in
                pieces.chunks_exact(2).filter(|pair| pair[0].trim_end().ends_with('>') && !pair[0].contains('('))
            {
                self.update(&Word::literal(pair[1]));
            }
        }
    }
}

/// An interpreter's description cannot say what its script writes, and a blank one says nothing at all.
fn says_nothing_of_writes(description: &Program) -> bool {
    match &description.runs {
        Some(runs) => !matches!(runs.form, Form::Command | Form::Joined | Form::Options | Form::Container),
        None => description.updates.is_empty() && description.files.is_empty(),
    }
}

/// The value of an option such as `--out`, in the same word or the next.
fn output_value(option: &Word, next: Option<&Word>) -> Option<Word> {
    const OUTPUTS: [&str; 9] =
        ["-o", "--out", "--output", "--out-*", "--outdir", "--outDir", "--outfile", "--output-[dfp]*", "--*_out"];
    let (name, attached) = option.name_and_value();
    if !wildcard::any(&OUTPUTS, name) {
        return None;
    }
    let value = attached.or_else(|| next.cloned())?;
    (!value.text.contains(['=', ':'])).then_some(value)
}

fn applies(update: &Update, call: &Call) -> bool {
    let mut operands = call.own_operands().iter().map(|operand| &operand.word.text);
    (update.when.is_empty() || call.has_any(&update.when))
        && !update.unless.iter().any(|name| call.has_spelled(name))
        && !operands.any(|operand| update.except.iter().any(|pattern| wildcard::matches(pattern, operand)))
}

fn updated_paths(update: &Update, call: &Call) -> Vec<Word> {
    if !applies(update, call) {
        return Vec::new();
    }
    let operands = call.own_operands();
    let Some(rest) = after_subcommand(update, operands) else { return Vec::new() };
    let named = match update.operands {
        Operands::None => &[],
        Operands::First => rest.get(..1).unwrap_or_default(),
        Operands::Rest => rest.get(1..).unwrap_or_default(),
        Operands::Last => &operands[operands.len().saturating_sub(1)..],
        _ => rest,
    };
    let mut paths: Vec<_> = named.iter().map(|operand| operand.word.clone()).collect();
    paths.extend(call.values(update.options.iter()).cloned());
    if paths.is_empty() && update.here {
        paths.push(Word::here());
    }
    paths.retain(|path| path.text != "-");
    paths
}

/// The operands after the first of an update's `only` phrases that the line starts with.
fn after_subcommand<'c>(update: &Update, operands: &'c [Operand]) -> Option<&'c [Operand]> {
    if update.only.is_empty() {
        return Some(operands);
    }
    let last_start = operands.iter().take_while(|operand| may_precede_subcommand(operand)).count();
    update.only.iter().find_map(|phrase| (0..=last_start).find_map(|start| after_phrase(phrase, &operands[start..])))
}

/// An unknown option's value, a toolchain or a variable.
fn may_precede_subcommand(operand: &Operand) -> bool {
    operand.doubtful || operand.word.text.starts_with('+') || operand.word.text.contains('=')
}

fn after_phrase<'c>(phrase: &str, mut operands: &'c [Operand]) -> Option<&'c [Operand]> {
    for choices in phrase.split_whitespace() {
        let first = operands.split_off_first()?;
        if !wildcard::one_of(choices, &first.word.text) {
            return None;
        }
    }
    Some(operands)
}
