//! The commands that change the shell itself, and those that print their arguments.

use std::path::Path;

use super::Call;
use super::effect::Access;
use super::outputs::tidy;
use super::parse::unescape;
use super::walk::Walker;
use super::word::{SEPARATOR, Word, is_known};

/// Kept as variables, so that subshells and branches treat them like any other.
const DIRECTORY_STACK: &str = " dirs";
const EXIT_ON_ERROR: &str = " errexit";

impl Walker<'_> {
    /// Runs `call` if it is a builtin, and returns what it prints.
    pub(super) fn builtin(&mut self, call: &Call, input: &Word) -> Option<Word> {
        let first = call.operands.first().map(|operand| &operand.word);
        let operands = || call.operands.iter().map(|operand| operand.word.clone());
        match call.program.as_str() {
            "echo" => return Some(echo(&call.arguments)),
            "printf" => return Some(printf(&call.arguments)),
            "pwd" => return Some(self.dir()),
            "eval" => return Some(self.script(&Word::join(&call.arguments, " "), input)),
            "builtin" | "command" | "time" if !call.is_inert() && !call.wrapped().is_empty() => {
                self.use_updates(call);
                return Some(self.nested(|walker| walker.launch(call.wrapped().to_vec(), input)));
            }
            "source" | "." => {
                if let Some(file) = first {
                    self.access(Access::Load, file, false);
                    self.note_sourced(file);
                }
                return Some(self.script(&self.script_source(first, input), &Word::unknown()));
            }
            "cd" => self.change_directory(first),
            "pushd" => {
                let stack = format!("{}{SEPARATOR}{}", self.dir().text, self.variables.first(DIRECTORY_STACK).text);
                self.variables.set(DIRECTORY_STACK, Word::literal(stack));
                self.change_directory(first);
            }
            "popd" => {
                if let Some((top, rest)) = self.variables.first(DIRECTORY_STACK).text.split_once(SEPARATOR) {
                    self.variables.set("PWD", Word::literal(top));
                    self.variables.set(DIRECTORY_STACK, Word::literal(rest));
                }
            }
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                operands().for_each(|word| self.declare(call, &word))
            }
            "unset" => operands().for_each(|name| self.variables.set(&name.text, Word::default())),
            "read" | "mapfile" | "readarray" => self.read(call, input),
            "set" if call.arguments.first().is_some_and(|word| word.text == "--") => {
                self.set_positional(&call.arguments[1..])
            }
            "set" | "env" | "printenv" if call.arguments.is_empty() => {
                for file in self.sourced.clone() {
                    self.access(Access::Read, &file, false);
                }
                return Some(Word::unknown());
            }
            "set" => self.set_options(&call.arguments),
            "shift" => self.shift(first),
            "trap" => self.traps.extend(first.map(|code| (code.clone(), self.frame.span.clone()))),
            ":" | "true" | "false" | "test" | "exit" | "return" => {}
            _ => return None,
        }
        Some(Word::default())
    }

    /// Printing every variable afterwards shows what the file holds.
    fn note_sourced(&mut self, file: &Word) {
        const REMEMBERED: usize = 16;
        if self.sourced.len() < REMEMBERED {
            self.sourced.push(file.resolved(&self.dir()));
        }
    }

    fn set_options(&mut self, words: &[Word]) {
        for (n, word) in words.iter().enumerate() {
            let Some((sign @ ("-" | "+"), letters)) = word.text.split_at_checked(1) else { continue };
            let is_named = letters.ends_with('o') && words.get(n + 1).is_some_and(|name| name.text == "errexit");
            if is_named || letters.contains('e') {
                self.exit_on_error(sign == "-");
            }
        }
    }

    pub(super) fn exit_on_error(&mut self, is_on: bool) {
        self.variables.set(EXIT_ON_ERROR, Word::literal(if is_on { "on" } else { "" }));
    }

    fn shift(&mut self, count: Option<&Word>) {
        let all = self.variables.first("@");
        let rest =
            |count: usize| all.with_text(all.text.splitn(count.saturating_add(1), SEPARATOR).nth(count).unwrap_or(""));
        self.variables.set("@", count.map_or(Ok(1), |word| word.text.parse()).map_or_else(|_| Word::unknown(), rest));
    }

    fn change_directory(&mut self, to: Option<&Word>) {
        let from = self.dir();
        let to = match to {
            None => self.variables.first("HOME"),
            Some(word) if word.text == "-" => self.variables.first("OLDPWD"),
            Some(word) => tidy(&word.resolved(&from)),
        };
        // In `cd gone; rm -rf *` the `cd` fails and the shell carries on where it was.
        let exits = self.variables.get(EXIT_ON_ERROR).is_some_and(|ways| ways.iter().all(|way| way.text == "on"));
        let carries_on = !self.frame.checked && !exits;
        let plain = !self.frame.remote && !to.glob && is_known(&to.text) && !to.text.contains("XXX");
        let may_fail = carries_on && plain && !self.mentioned.contains(to.file_name()) && !Path::new(&to.text).is_dir();
        self.variables.set("OLDPWD", from.clone());
        self.variables.set_any("PWD", [Some(to), may_fail.then_some(from)].into_iter().flatten());
    }

    fn declare(&mut self, call: &Call, word: &Word) {
        let (name, value) = match word.text.split_once('=') {
            Some((name, value)) => (name, word.with_text(value)),
            None => (word.text.as_str(), self.variables.first(&word.text)),
        };
        if call.program == "export" || call.has("-x") {
            self.export(name, value)
        } else {
            self.variables.set(name, value)
        }
    }

    fn read(&mut self, call: &Call, input: &Word) {
        for name in &call.operands {
            if call.operands.len() == 1 {
                let lines = input.text.lines().filter(|line| !line.is_empty());
                self.variables.set_any(&name.word.text, lines.map(|line| input.with_text(line)));
            } else {
                self.variables.set(&name.word.text, input.transformed());
            }
        }
    }
}

fn echo(arguments: &[Word]) -> Word {
    let is_option = |word: &&Word| {
        word.text.strip_prefix('-').is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| "neE".contains(c)))
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let has = |letter: char| options.iter().any(|option| option.text.contains(letter));
    let line = Word::join(words, if words.iter().all(|word| word.glob) { "\n" } else { " " });
    line.with_text(if has('e') { unescape(&line.text) } else { line.text.clone() } + if has('n') { "" } else { "\n" })
}

fn printf(arguments: &[Word]) -> Word {
    let arguments = if arguments.first().is_some_and(|word| word.text == "--") { &arguments[1..] } else { arguments };
    let Some((format, values)) = arguments.split_first() else { return Word::default() };
    let format = unescape(&format.text).replace("%%", "");
    let mut printed = Word { text: String::new(), glob: values.iter().any(|word| word.glob) };
    let mut values = values.iter().peekable();
    loop {
        let mut pieces = format.split('%');
        printed.text.extend(pieces.next());
        for piece in pieces {
            printed.text.extend(values.next().map(|word| word.text.as_str()));
            printed.text.extend(piece.split_once(|c: char| c.is_ascii_alphabetic()).map(|(_, rest)| rest));
        }
        if printed.text.len() > super::MAX_COMMAND_BYTES {
            return printed.transformed();
        }
        if values.peek().is_none() || !format.contains('%') {
            return printed;
        }
    }
}
