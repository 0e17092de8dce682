//! Reads scripts from the disk, and follows them as if they had been typed.
//!
//! Scripts have a budget of their own. What lies past it stays unread and passes, and the typed line is still read to its
//! end. The command that starts a script remains an effect too, so the history takes it for one that may do anything.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::builtins::EXIT_ON_UNSET;
use super::oneliner::Language;
use super::state::Walker;
use crate::debug_log::debug;
use crate::fs::{self, path};
use crate::shell::limits::{MAX_SCRIPT_BYTES, MAX_SCRIPT_DEPTH};
use crate::shell::script::{Script, ScriptPart, ScriptPlace};
use crate::shell::word::{SEPARATOR, is_known};
use crate::shell::{Word, program_name};
use crate::text::{self, secret_files};

const SHELLS: [&str; 8] = ["sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "bats"];
/// A child has these, although no command exported them.
const INHERITED: [&str; 3] = ["HOME", "PWD", "TMPDIR"];
/// Opening a file counts as this much work.
const STEPS_FOR_A_FILE: usize = 50;

impl Walker<'_> {
    pub(super) fn is_in_script(&self) -> bool {
        self.frame.place.is_some()
    }

    /// Where a word leads on this machine, if that is known.
    pub(super) fn local_path(&self, word: &Word) -> Option<PathBuf> {
        let whole = word.resolved(&self.dir());
        let can_be_looked_up = !self.frame.remote && !whole.glob && is_known(&whole.text);
        can_be_looked_up.then(|| path::normalise(Path::new(&whole.text)))
    }

    /// What a file will hold when the line gets here. `None` if that is unknown, too long, secret or no text.
    pub(super) fn text_of(&self, file: &Path) -> Option<String> {
        let name = file.to_str()?;
        if let Some(written) = self.files.get(name) {
            return is_known(&written.text).then(|| written.text.clone());
        }
        let original = self.copies.get(name).map_or(file, |original| Path::new(&original.text));
        let fits = original.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_SCRIPT_BYTES);
        if !fits || secret_files::is_secret(original, self.setting.home, false) {
            return None;
        }
        let bytes = fs::read(original, MAX_SCRIPT_BYTES).ok()??;
        if bytes.contains(&0) {
            return None;
        }
        self.files_read.borrow_mut().insert(original.to_owned());
        Some(text::without_bom(&String::from_utf8_lossy(&bytes)).replace("\r\n", "\n").replace(SEPARATOR, " "))
    }

    pub(super) fn will_exist(&self, file: &Path) -> bool {
        self.is_written_by_line(file) || file.is_file()
    }

    pub(super) fn is_written_by_line(&self, file: &Path) -> bool {
        file.to_str().is_some_and(|name| self.files.contains_key(name))
    }

    /// Whether a script's name stands for neither the input nor a file that this line wrote.
    pub(super) fn is_file_on_disk(&self, name: &Word) -> bool {
        name.text != "-" && !name.text.starts_with("/dev/") && self.written(name).is_none()
    }

    /// Counts the opening of a file against the scripts' budget, and says whether any is left.
    pub(super) fn may_open_a_file(&mut self) -> bool {
        self.script_budget.spend(STEPS_FOR_A_FILE)
    }

    /// `name` is the file as the command spells it.
    fn script_file(&mut self, name: &Word) -> Option<(PathBuf, String)> {
        let file = self.local_path(name)?;
        let code = self.read_script(&file)?;
        Some((file, code))
    }

    pub(super) fn read_script(&mut self, file: &Path) -> Option<String> {
        // An installed package's launcher says less than its name does.
        let is_installed = file.iter().any(|name| name == "node_modules");
        if !is_installed && self.may_open_a_file() { self.text_of(file) } else { None }
    }

    /// `sh FILE`. The shell's arguments and options are in place already.
    pub(super) fn run_shell_file(&mut self, name: &Word, input: &Word) -> Word {
        let Some((file, code)) = self.script_file(name) else { return Word::unknown() };
        self.name_script(name);
        self.run_in_new_shell(file, ScriptPart::FromLine(1), code, input)
    }

    /// `sh < FILE` and `cat FILE | sh`. The file is on this machine, wherever the shell is.
    pub(super) fn run_piped_file(&mut self, file: &Path) -> Word {
        let Some(code) = self.read_script(file) else { return Word::unknown() };
        self.run_in_new_shell(file.to_owned(), ScriptPart::FromLine(1), code, &Word::unknown())
    }

    /// The file that unknown `code` is the text of, if a substitution of the present command printed one.
    pub(super) fn substituted_file(&mut self, code: &Word) -> Option<Rc<Path>> {
        self.frame.substituted_file.take_if(|_| *code == Word::unknown())
    }

    /// `eval "$(cat FILE)"` and `sh -c "$(cat FILE)"`.
    pub(super) fn run_substituted_file(&mut self, file: &Path, input: &Word) -> Word {
        let Some(code) = self.read_script(file) else { return Word::unknown() };
        self.follow_in_this_shell(file.to_owned(), code, input)
    }

    /// `./FILE`, whose first line says what runs it.
    pub(super) fn run_by_path(&mut self, name: &Word, arguments: &[Word], input: &Word) -> Word {
        let Some((file, code)) = self.script_file(name) else { return Word::unknown() };
        let interpreter = interpreter_of(&code);
        if !SHELLS.contains(&interpreter.as_str()) {
            if let Some(language) = Language::of_interpreter(&interpreter) {
                self.run_program_file(language, name, arguments);
            }
            return Word::unknown();
        }
        self.set_positional(arguments);
        self.name_script(name);
        self.exit_on_error(code.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains(" -e")));
        self.run_in_new_shell(file, ScriptPart::FromLine(1), code, input)
    }

    /// `source FILE`, which shares the caller's variables and functions.
    pub(super) fn source_file(&mut self, name: &Word, arguments: &[Word]) -> Word {
        let Some((file, code)) = self.script_file(name) else { return Word::unknown() };
        let outer_source = self.variables.get("BASH_SOURCE").cloned();
        let outer_arguments = self.variables.get("@").cloned();
        self.variables.set("BASH_SOURCE", name.clone());
        if self.variables.get("0").is_none() {
            self.variables.set("0", Word::literal("bash"));
        }
        if !arguments.is_empty() || outer_arguments.is_none() {
            self.set_positional(arguments);
        }
        let output = self.follow_in_this_shell(file, code, &Word::unknown());
        self.come_back();
        self.variables.replace("BASH_SOURCE", outer_source);
        if !arguments.is_empty() || outer_arguments.is_none() {
            self.variables.replace("@", outer_arguments);
        }
        output
    }

    /// A guess at a script's branch must not pass for knowledge on the typed line, where an unknown path is stopped.
    fn follow_in_this_shell(&mut self, file: PathBuf, code: String, input: &Word) -> Word {
        let mark = self.variables.mark();
        let guesses_before = self.guesses;
        let output = self.follow_script(file, ScriptPart::FromLine(1), code, input);
        if !self.is_in_script() && self.guesses > guesses_before {
            self.variables.doubt_changes_since(&mark);
        }
        output
    }

    fn name_script(&mut self, name: &Word) {
        self.variables.set("0", name.clone());
        self.variables.set("BASH_SOURCE", name.clone());
    }

    /// Runs code in a shell that has only what its caller exported, and then the traps that it set.
    pub(super) fn run_in_new_shell(&mut self, file: PathBuf, part: ScriptPart, code: String, input: &Word) -> Word {
        let functions = std::mem::take(&mut self.functions);
        let running = std::mem::take(&mut self.running);
        let traps = std::mem::take(&mut self.traps);
        let output = self.isolated(|walker| {
            walker.forget_unexported();
            walker.frame.checked = false;
            let output = walker.follow_script(file, part, code, input);
            walker.run_traps();
            output
        });
        self.functions = functions;
        self.running = running;
        self.traps = traps;
        output
    }

    fn forget_unexported(&mut self) {
        self.variables.replace(EXIT_ON_UNSET, None);
        let exported = Rc::clone(&self.exported);
        self.variables.keep_only(|name| {
            let is_the_shells_own = name == "BASH_SOURCE" || name.starts_with([' ', '@', '0']);
            is_the_shells_own
                || INHERITED.contains(&name)
                || exported.iter().any(|it| it.split('=').next() == Some(name))
        });
    }

    fn follow_script(&mut self, file: PathBuf, part: ScriptPart, code: String, input: &Word) -> Word {
        let Some(script) = self.new_script(file, part, code) else { return Word::unknown() };
        let place = ScriptPlace { script: Rc::clone(&script), span: 0..0 };
        // What it prints depends on branches that may not run.
        self.at_place(place, |walker| walker.parse_and_run(&script.code, false, input)).transformed()
    }

    /// `None` where scripts nest too deep, or one has come round to the same command again.
    pub(super) fn new_script(&self, file: PathBuf, part: ScriptPart, code: String) -> Option<Rc<Script>> {
        let caller = self.frame.place.clone();
        let callers: Vec<_> = caller.iter().flat_map(ScriptPlace::outwards).collect();
        let is_circle = callers.iter().skip(1).any(|earlier| is_same_command(earlier, callers[0]));
        if is_circle || callers.len() >= MAX_SCRIPT_DEPTH {
            return None;
        }
        debug!("policy: reading {}", file.display());
        Some(Rc::new(Script { caller, file, part, code }))
    }

    /// Runs `work` as the command at a place in a script.
    pub(super) fn at_place(&mut self, place: ScriptPlace, work: impl FnOnce(&mut Self) -> Word) -> Word {
        self.framed(|walker| {
            walker.frame.place = Some(place);
            work(walker)
        })
    }
}

fn is_same_command(one: &ScriptPlace, other: &ScriptPlace) -> bool {
    one.span == other.span && one.script.file == other.script.file && one.script.part == other.script.part
}

/// The program that a file's first line names. A file without such a line goes to `sh`.
fn interpreter_of(code: &str) -> String {
    let Some(line) = code.strip_prefix("#!").and_then(|rest| rest.lines().next()) else { return "sh".into() };
    let mut programs = line.split_whitespace().filter(|word| !word.starts_with('-')).map(program_name);
    programs.find(|name| name != "env").unwrap_or_default()
}

pub(super) fn is_shell_code(code: &str) -> bool {
    SHELLS.contains(&interpreter_of(code).as_str())
}
