//! What formatters, package managers and archivers change, where the line names only a folder or nothing at all.

use super::Call;
use super::call::Operand;
use super::effect::Access;
use super::programs::{Form, Operands, Update};
use super::walk::Walker;
use super::word::Word;
use crate::text::wildcard;

/// Holds the directory in which a program was started, before an option such as `-C` moved it.
pub(super) const STARTED_IN: &str = " started";

impl Walker<'_> {
    /// Applies a program's `updates`.
    pub(super) fn use_updates(&mut self, call: &Call) {
        let description = call.description();
        let runs_a_script = description
            .runs
            .as_ref()
            .is_some_and(|runs| !matches!(runs.form, Form::Command | Form::Joined | Form::Options | Form::Container));
        if runs_a_script
            || (description.updates.is_empty() && description.files.is_empty() && description.runs.is_none())
        {
            self.follow_conventions(call);
        }
        for update in &description.updates {
            let operands = call.own_operands();
            let excepted =
                |operand: &Operand| update.except.iter().any(|pattern| wildcard::matches(pattern, &operand.word.text));
            let applies = (update.when.is_empty() || call.has_any(&update.when))
                && !update.unless.iter().any(|name| call.has_spelled(name));
            let Some(rest) = after_subcommand(update, operands).filter(|_| applies && !operands.iter().any(excepted))
            else {
                continue;
            };
            let named = match update.operands {
                Operands::None => &[],
                Operands::First => rest.get(..1).unwrap_or_default(),
                Operands::Rest => rest.get(1..).unwrap_or_default(),
                Operands::Last => &operands[operands.len().saturating_sub(1)..],
                _ => rest,
            };
            let mut paths: Vec<_> =
                named.iter().map(|operand| &operand.word).chain(call.values(update.options.iter())).cloned().collect();
            paths.extend((paths.is_empty() && update.here).then(|| Word::literal(".")));
            let start = self.variables.get(STARTED_IN).filter(|_| update.from_start).map(|dirs| dirs[0].clone());
            for path in paths.iter().filter(|path| path.text != "-") {
                self.update(&start.as_ref().map_or_else(|| path.clone(), |start| path.resolved(start)));
            }
        }
    }

    /// For a program or a script that we know nothing about, some options mean the same nearly everywhere.
    fn follow_conventions(&mut self, call: &Call) {
        const OUTPUTS: [&str; 9] =
            ["-o", "--out", "--output", "--out-*", "--outdir", "--outDir", "--outfile", "--output-[dfp]*", "--*_out"];
        // Their `-o` is something else.
        if matches!(
            &*call.program,
            "git" | "find" | "ls" | "ps" | "test" | "[" | "mount" | "kubectl" | "du" | "df" | "lsof"
        ) {
            return;
        }
        let mut words = call.arguments.iter().peekable();
        while let Some(word) = words.next() {
            let (name, attached) = word
                .text
                .split_once('=')
                .map_or((&*word.text, None), |(name, value)| (name, Some(word.with_text(value))));
            if name.starts_with('-') && OUTPUTS.iter().any(|pattern| wildcard::matches(pattern, name)) {
                // Without a slash it is as likely the name of a format.
                let value = attached.or_else(|| words.peek().map(|&next| next.clone()));
                value
                    .filter(|value| value.text.contains('/') && !value.text.contains(['=', ':']))
                    .inspect(|path| self.update(path));
            }
        }
        if call.arguments.iter().any(|word| matches!(&*word.text, "--write" | "--fix" | "--in-place" | "--inplace")) {
            let is_script = call.description().runs.is_some();
            let last = call
                .own_operands()
                .iter()
                .skip(usize::from(is_script))
                .rfind(|operand| !operand.word.text.starts_with('-'));
            self.update(&last.map_or_else(|| Word::literal("."), |operand| operand.word.clone()));
        }
    }

    pub(super) fn update(&mut self, path: &Word) {
        self.access(Access::Update, path, false);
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

/// The operands after the first of an update's `only` phrases that the line starts with.
fn after_subcommand<'c>(update: &Update, operands: &'c [Operand]) -> Option<&'c [Operand]> {
    // Before a subcommand there may be an unknown option's value, a toolchain or a variable.
    let is_aside =
        |operand: &&Operand| operand.doubtful || operand.word.text.starts_with('+') || operand.word.text.contains('=');
    let starts = 0..=operands.iter().take_while(is_aside).count();
    let follows = |phrase: &String, start: usize| {
        phrase.split_whitespace().try_fold(&operands[start..], |rest, choices| {
            let (first, rest) = rest.split_first()?;
            wildcard::one_of(choices, &first.word.text).then_some(rest)
        })
    };
    if update.only.is_empty() {
        return Some(operands);
    }
    update.only.iter().find_map(|phrase| starts.clone().find_map(|start| follows(phrase, start)))
}
