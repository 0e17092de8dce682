//! The commands that change the shell itself, and those that print their arguments.

use std::path::Path;

use super::state::{Jump, Trap, Walker};
use crate::shell::escapes::unescape;
use crate::shell::limits::MAX_COMMAND_BYTES;
use crate::shell::word::{SEPARATOR, is_known};
use crate::shell::{Access, Call, Word};

/// Kept as variables, so that subshells and branches treat them like any other.
const DIRECTORY_STACK: &str = " dirs";
const EXIT_ON_ERROR: &str = " errexit";
pub(super) const EXIT_ON_UNSET: &str = " nounset";

impl Walker<'_> {
    /// Runs `call` if it is a builtin, and returns what it prints.
    pub(super) fn builtin(&mut self, call: &Call, input: &Word) -> Option<Word> {
        let output = match call.program.as_str() {
            "echo" => echo(&call.arguments),
            "printf" => printf(&call.arguments),
            "pwd" => self.dir(),
            "eval" => self.script(&Word::join(&call.arguments, " "), input),
            "builtin" | "command" | "time" if !call.is_inert() && !call.wrapped().is_empty() => {
                self.use_updates(call);
                self.nested(|walker| walker.launch(call.wrapped().to_vec(), input))
            }
            "source" | "." => self.source(call, input),
            "set" | "env" | "printenv" if call.arguments.is_empty() => self.print_all_variables(),
            _ => return self.silent_builtin(call, input).then(Word::default),
        };
        Some(output)
    }

    /// Runs `call` if it is a builtin that prints nothing, and says whether it was.
    fn silent_builtin(&mut self, call: &Call, input: &Word) -> bool {
        let first = call.operand(0);
        match call.program.as_str() {
            "cd" => self.change_directory(first),
            "pushd" => self.push_directory(first),
            "popd" => self.pop_directory(),
            "export" | "declare" | "typeset" | "local" | "readonly" => self.declare(call),
            "unset" => call.operand_texts().for_each(|name| self.variables.set(name, Word::default())),
            "read" | "mapfile" | "readarray" => self.read(call, input),
            "set" => self.set(&call.arguments),
            "shift" => self.shift(first),
            "getopts" => self.read_options(call),
            "trap" => self.set_trap(first),
            "exit" | "return" => {
                self.secrets.note_early_exit();
                self.leave(if call.program == "exit" { Jump::Exit } else { Jump::Return });
            }
            "break" => self.leave(Jump::Break),
            "continue" => self.leave(Jump::Continue),
            "test" => self.note_test_command(&call.arguments),
            ":" | "true" | "false" => {}
            _ => return false,
        }
        true
    }

    fn set_trap(&mut self, code: Option<&Word>) {
        let Some(code) = code else { return };
        self.traps.push(Trap { code: code.clone(), span: self.frame.span.clone(), place: self.frame.place.clone() });
    }

    fn source(&mut self, call: &Call, input: &Word) -> Word {
        let file = call.operand(0);
        if let Some(file) = file {
            self.access(Access::Load, file);
            self.note_sourced(file);
            if self.is_file_on_disk(file) {
                return self.for_each_file(file, |walker, file| walker.source_file(file, &call.arguments[1..]));
            }
        }
        self.script(&self.script_source(file, input), &Word::unknown())
    }

    fn print_all_variables(&mut self) -> Word {
        for file in self.sourced.clone() {
            self.access(Access::Read, &file);
        }
        Word::unknown()
    }

    /// Printing every variable afterwards shows what the file holds.
    fn note_sourced(&mut self, file: &Word) {
        const REMEMBERED: usize = 16;
        if self.sourced.len() < REMEMBERED {
            self.sourced.push(file.resolved(&self.dir()));
        }
    }

    fn set(&mut self, words: &[Word]) {
        if let [first, positional @ ..] = words
            && first.text == "--"
        {
            self.set_positional(positional);
            return;
        }
        for (n, word) in words.iter().enumerate() {
            let Some((sign @ ("-" | "+"), letters)) = word.text.split_at_checked(1) else { continue };
            let is_named = letters.ends_with('o') && words.get(n + 1).is_some_and(|name| name.text == "errexit");
            if is_named || letters.contains('e') {
                self.exit_on_error(sign == "-");
            }
            if letters.contains('u') || words.get(n + 1).is_some_and(|name| name.text == "nounset") {
                self.variables.set(EXIT_ON_UNSET, Word::literal(if sign == "-" { "on" } else { "" }));
            }
        }
    }

    pub(super) fn exits_on_unset(&self) -> bool {
        self.variables.get(EXIT_ON_UNSET).is_some_and(|ways| ways.iter().any(|way| way.text == "on"))
    }

    pub(super) fn exit_on_error(&mut self, is_on: bool) {
        self.variables.set(EXIT_ON_ERROR, Word::literal(if is_on { "on" } else { "" }));
    }

    fn shift(&mut self, count: Option<&Word>) {
        let all = self.variables.first("@");
        let rest = match count.map_or(Ok(1), |word| word.text.parse::<usize>()) {
            Ok(count) => all.with_text(all.text.splitn(count.saturating_add(1), SEPARATOR).nth(count).unwrap_or("")),
            Err(_) => Word::unknown(),
        };
        self.variables.set("@", rest);
    }

    fn push_directory(&mut self, to: Option<&Word>) {
        let stack = format!("{}{SEPARATOR}{}", self.dir().text, self.variables.first(DIRECTORY_STACK).text);
        self.variables.set(DIRECTORY_STACK, Word::literal(stack));
        self.change_directory(to);
    }

    fn pop_directory(&mut self) {
        if let Some((top, rest)) = self.variables.first(DIRECTORY_STACK).text.split_once(SEPARATOR) {
            self.variables.set("PWD", Word::literal(top));
            self.variables.set(DIRECTORY_STACK, Word::literal(rest));
        }
    }

    fn change_directory(&mut self, to: Option<&Word>) {
        let from = self.dir();
        let to = match to {
            None => self.variables.first("HOME"),
            Some(word) if word.text == "-" => self.variables.first("OLDPWD"),
            Some(word) => word.resolved(&from).tidied(),
        };
        self.variables.set("OLDPWD", from.clone());
        // In `cd gone; rm -rf *` the `cd` fails and the shell carries on where it was.
        if self.carries_on_after_failure() && self.is_missing(&to) {
            self.variables.set_any("PWD", [to, from]);
        } else {
            self.variables.set("PWD", to);
        }
    }

    pub(super) fn carries_on_after_failure(&self) -> bool {
        let exits = self.variables.get(EXIT_ON_ERROR).is_some_and(|ways| ways.iter().all(|way| way.text == "on"));
        !self.frame.checked && !exits
    }

    /// Whether a folder is known not to be there. One with `XXX` in its name stands for what `mktemp` made.
    fn is_missing(&self, dir: &Word) -> bool {
        let can_be_looked_up = !self.frame.remote && !dir.glob && is_known(&dir.text) && !dir.text.contains("XXX");
        // A recipe leaves what it does not know as `${NAME}`, even between single quotes.
        can_be_looked_up
            && !dir.text.contains("${")
            && !self.mentioned.contains(dir.file_name())
            && !Path::new(&dir.text).is_dir()
    }

    fn declare(&mut self, call: &Call) {
        let exports = call.program == "export" || call.has("-x");
        for word in call.operand_words() {
            let (name, value) = word.name_and_value();
            let value = value.unwrap_or_else(|| self.variables.first(name));
            if call.program == "local" && self.is_in_script() {
                self.hidden.push((name.to_owned(), self.variables.get(name).cloned()));
            }
            if exports {
                self.export(name, value);
            } else {
                self.variables.set(name, value);
            }
        }
    }

    /// One variable may hold any line of the input. How a line splits among several is not followed.
    fn read(&mut self, call: &Call, input: &Word) {
        if let [only] = &call.operands[..] {
            let lines = input.text.lines().filter(|line| !line.is_empty());
            self.variables.set_any(&only.word.text, lines.map(|line| input.with_text(line)));
            return;
        }
        for name in call.operand_texts() {
            self.variables.set(name, input.transformed());
        }
    }
}

fn echo(arguments: &[Word]) -> Word {
    let (options, words) = arguments.split_at(arguments.iter().take_while(|word| is_echo_option(&word.text)).count());
    let mut line = Word::join(words, if words.iter().all(|word| word.glob) { "\n" } else { " " });
    if options.iter().any(|option| option.text.contains('e')) {
        line.text = unescape(&line.text);
    }
    if !options.iter().any(|option| option.text.contains('n')) {
        line.text.push('\n');
    }
    line
}

fn is_echo_option(text: &str) -> bool {
    text.strip_prefix('-').is_some_and(|rest| !rest.is_empty() && rest.chars().all(|letter| "neE".contains(letter)))
}

/// Each `%` takes the next value as it is, and the format repeats until none is left.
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
        if printed.text.len() > MAX_COMMAND_BYTES {
            return printed.transformed();
        }
        if values.peek().is_none() || !format.contains('%') {
            return printed;
        }
    }
}
