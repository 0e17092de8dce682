//! Starts a program: sees through wrappers, shells and interpreters to what really runs.

use std::rc::Rc;

use super::git::undashed_git;
use super::interpreters::implied_python;
use super::oneliner::Language;
use super::state::{Stdout, Walker};
use super::{container, updates};
use crate::recipes::Dialect;
use crate::shell::programs::{Form, Prints, Runs};
use crate::shell::word::{DOWNLOADED, UNKNOWN, is_known};
use crate::shell::{Access, Action, Call, Word, overwriting, patch, powershell, program_name};

const SYSTEM_FOLDERS: [&str; 2] = ["/bin/", "/usr/"];

impl Walker<'_> {
    /// Runs a program with its arguments, and returns what it prints.
    pub(super) fn launch(&mut self, mut words: Vec<Word>, input: &Word) -> Word {
        if words.is_empty() || !self.spend(1) {
            return Word::default();
        }
        let first = words.remove(0);
        if first.text.starts_with(DOWNLOADED) {
            self.emit(Action::RunDownload);
        }
        if first.text.contains('/')
            && let Some(code) = self.written(&first)
        {
            return self.isolated(|walker| walker.executable(&code, &words, input));
        }
        let mut call = self.read_call(program_name(&first.text), words);
        call.is_local = first.text.contains('/') && !SYSTEM_FOLDERS.iter().any(|folder| first.text.starts_with(folder));
        let call = Rc::new(call);
        if call.is_local {
            return self.local_program(&first, &call, input);
        }
        self.start(&call, input)
    }

    /// A program that is started by its path may be a script. Its name may also be that of a program that we know.
    fn local_program(&mut self, path: &Word, call: &Rc<Call>, input: &Word) -> Word {
        let by_name = self.start(call, input);
        let as_script =
            self.for_each_file(path, |walker, path| walker.isolated(|it| it.run_by_path(path, &call.arguments, input)));
        if as_script.text.contains(DOWNLOADED) { as_script } else { by_name }
    }

    fn start(&mut self, call: &Rc<Call>, input: &Word) -> Word {
        if let Some(output) = self.builtin(call, input) {
            self.emit(Action::Run(Rc::clone(call)));
            return output;
        }
        // `git clone URL/name.git` makes the folder `name`.
        self.mentioned.extend(call.operand_words().map(|word| word.file_name().trim_end_matches(".git").to_owned()));
        self.isolated(|walker| walker.child_process(call, input))
    }

    fn read_call(&mut self, program: String, words: Vec<Word>) -> Call {
        let words = if matches!(&*program, "tar" | "bsdtar") { dashed_tar_arguments(words) } else { words };
        let (program, words) = undashed_git(program, words);
        let family = self.setting.programs.family(&program);
        let mut call = Call::parse(program, words, &family);
        call.environment = Rc::clone(&self.exported);
        call.shown = self.frame.stdout == Stdout::Shown;
        call.throwaway = self.works_on_own_repository(&call);
        call
    }

    fn child_process(&mut self, call: &Rc<Call>, input: &Word) -> Word {
        if call.description().updates.iter().any(|update| update.from_start) {
            self.variables.set(updates::STARTED_IN, self.dir());
        }
        for dir in call.directories() {
            self.move_to(dir);
        }
        self.emit(Action::Run(Rc::clone(call)));
        // These come first, because a `--dry-run` may be the script's own argument.
        if let Some(dialect) = Dialect::of_program(&call.program) {
            self.run_targets(dialect, call);
        }
        let runs_package_script = self.run_package_scripts(call);
        if call.is_inert() {
            return self.known_output(call, input).unwrap_or_else(Word::unknown);
        }
        if self.is_in_script() {
            self.note_own_folders(call);
        }
        let read = self.described_effects(call, input);
        if runs_package_script {
            return Word::unknown();
        }
        match call.program.as_str() {
            "find" => return self.find(&call.arguments),
            "fd" | "fdfind" => return self.fd(call),
            "xargs" => return self.xargs(call, input),
            "parallel" => return self.parallel(call, input),
            _ => self.special_effects(call, input),
        }
        self.delegate(call, input);
        self.run_bundled(call, input);
        if let Some(runs) = &call.description().runs {
            return self.nested(|walker| walker.run_for(call, runs, input));
        }
        let source = read.as_ref().unwrap_or(input);
        self.known_output(call, source).unwrap_or_else(|| described_output(call, source))
    }

    /// The effects that the program's description gives. Returns what it read from files, if anything.
    fn described_effects(&mut self, call: &Call, input: &Word) -> Option<Word> {
        let mut read = None;
        if is_ed_without_a_write(call, input) {
            for file in call.operand_words() {
                self.access(Access::Read, file);
            }
        } else if !call.throwaway {
            read = self.use_files(call, &described_output(call, input));
        }
        self.use_updates(call);
        if let Some(query) = &call.description().query {
            self.query(call, query, input);
        }
        read
    }

    /// The effects of programs whose arguments or input are a language of their own.
    fn special_effects(&mut self, call: &Call, input: &Word) {
        match call.program.as_str() {
            "apply_patch" | "applypatch" => self.apply_patch(call.arguments.first().unwrap_or(input)),
            "grep" | "egrep" | "fgrep" | "rgrep" | "rg" | "ag" | "ack" => self.search(call),
            "rsync" | "rclone" => self.mirror(call),
            "lftp" => self.lftp(call),
            "sed" => self.sed(call),
            "patch" => self.apply_diff(call, input),
            "git" => self.git(call, input),
            "awk" | "gawk" | "mawk" => self.awk(call.first_operand_text().unwrap_or_default()),
            _ => {}
        }
    }

    fn awk(&mut self, script: &str) {
        self.awk_outputs(script);
        if script.contains("system") {
            self.oneliner(Language::Perl, script);
        }
    }

    /// `pnpm prisma` runs `prisma`, since that is none of pnpm's own commands.
    fn delegate(&mut self, call: &Call, input: &Word) {
        if let Some(own_commands) = &call.description().delegates
            && let Some(first) = call.own_operands().first()
            && own_commands.iter().all(|name| name != first.word.text)
        {
            let words = call.arguments.iter().skip_while(|word| **word != first.word).cloned().collect();
            self.nested(|walker| walker.launch(words, input));
        }
    }

    /// Runs what a wrapper, a shell or an interpreter was given.
    fn run_for(&mut self, call: &Call, runs: &Runs, input: &Word) -> Word {
        if runs.remote {
            self.go_remote(call, runs.form);
        }
        let code: Vec<Word> = call.values(runs.code.iter()).cloned().collect();
        match runs.form {
            Form::Command | Form::Joined | Form::Options if !code.is_empty() => {
                let lines = code.chunks(1).map(|code| Word::join(&[code, call.wrapped()].concat(), " "));
                Word::concatenate(lines.map(|line| self.script(&line, input)))
            }
            // With `-u`, its operands are a command and not a user.
            Form::Options if call.program == "runuser" && call.has_one_of("-u --user") => {
                self.launch(call.operand_words().cloned().collect(), input)
            }
            Form::Options => input.transformed(),
            Form::Each => self.run_each(call, &code),
            Form::Rest => self.launch(call.wrapped().to_vec(), input),
            // With no command, `ssh host` and `sudo -s` start a shell on their input.
            Form::Command | Form::Joined if call.wrapped().is_empty() => self.run_input(input),
            Form::Joined => self.script(&Word::join(call.wrapped(), " "), input),
            Form::Command => match implied_python(call) {
                Some(words) => self.launch(words, input),
                None => self.wrapped_command(call.wrapped(), input),
            },
            Form::Shell => self.shell(call, input),
            Form::Container => self.run_container(call, input),
            Form::Powershell => self.powershell(call, &code, input),
            Form::Python if call.has("-m") => {
                self.python_module(call.values(["-m"]).chain(call.wrapped()).cloned().collect(), input)
            }
            Form::Python => self.interpreter(Language::Python, call, &code, input),
            Form::Javascript => self.interpreter(Language::Javascript, call, &code, input),
            Form::Ruby => self.interpreter(Language::Ruby, call, &code, input),
            Form::Perl => self.interpreter(Language::Perl, call, &code, input),
        }
    }

    fn go_remote(&mut self, call: &Call, form: Form) {
        self.frame.remote = true;
        let start = match call.directories().last() {
            Some(dir) => dir.clone(),
            // A login starts at home.
            None if form == Form::Joined => Word::of_path(self.setting.home),
            None => Word::literal(container::UNKNOWN_WORKDIR),
        };
        self.variables.set("PWD", start);
    }

    fn powershell(&mut self, call: &Call, code: &[Word], input: &Word) -> Word {
        let source = if code.is_empty() {
            self.script_source(call.wrapped().first(), input)
        } else {
            Word::join(&[code, call.wrapped()].concat(), " ")
        };
        self.script(&Word::literal(powershell::to_posix(&source.text)), &Word::unknown())
    }

    /// `env` and `sudo` take assignments before the program.
    fn wrapped_command(&mut self, words: &[Word], input: &Word) -> Word {
        let mut rest = words;
        while let Some((word, after)) = rest.split_first() {
            match word.text.split_once('=') {
                Some((name, value)) if !name.contains(['/', ' ']) => self.export(name, word.with_text(value)),
                // Unknown words here are nearly always assignments: `env $(cat .env) command`.
                _ if word.text == "-" || (word.text == UNKNOWN.to_string() && !after.is_empty()) => {}
                _ => break,
            }
            rest = after;
        }
        self.launch(rest.to_vec(), input)
    }

    fn shell(&mut self, call: &Call, input: &Word) -> Word {
        let first = call.wrapped().first();
        let rest = call.wrapped().get(1..).unwrap_or_default();
        self.frame.checked = false;
        self.exit_on_error(call.has("-e"));
        if let Some(code) = first.filter(|_| call.has("-c")) {
            self.set_positional(rest.get(1..).unwrap_or_default());
            return self.script(code, input);
        }
        let from_input = call.has("-s");
        self.set_positional(if from_input { call.wrapped() } else { rest });
        match first.filter(|_| !from_input) {
            Some(file) if self.is_file_on_disk(file) => {
                self.for_each_file(file, |walker, file| walker.run_shell_file(file, input))
            }
            None => self.run_input(input),
            file => self.script(&self.script_source(file, input), &Word::unknown()),
        }
    }

    /// A shell with no script runs its input.
    fn run_input(&mut self, input: &Word) -> Word {
        match self.frame.input_file.take() {
            Some(file) if *input == Word::unknown() => self.run_piped_file(&file),
            _ => self.script(input, &Word::unknown()),
        }
    }

    /// The code in a script file, if this line put it there; with no file, the input.
    pub(super) fn script_source(&self, file: Option<&Word>, input: &Word) -> Word {
        match file {
            Some(file) if !matches!(&*file.text, "-" | "/dev/stdin" | "/dev/fd/0") => {
                self.written(file).unwrap_or_else(Word::unknown)
            }
            _ => input.clone(),
        }
    }

    /// A file that this line wrote and now runs.
    fn executable(&mut self, code: &Word, arguments: &[Word], input: &Word) -> Word {
        let interpreter = code.text.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
        if let Some(language) = Language::of_interpreter(interpreter) {
            self.oneliner(language, &code.text);
            return Word::unknown();
        }
        self.exit_on_error(interpreter.contains(" -e"));
        self.set_positional(arguments);
        self.script(code, input)
    }

    fn xargs(&mut self, call: &Call, input: &Word) -> Word {
        let command = call.wrapped();
        let from_file = call.values(["-a", "--arg-file"]).next().map(|file| self.access(Access::Read, file));
        let items = from_file.as_ref().unwrap_or(input).items();
        let named =
            call.values(["-I", "-i", "-J", "--replace"]).map(|word| word.text.as_str()).find(|text| !text.is_empty());
        let marker = named.unwrap_or("{}");
        if !command.iter().any(|word| word.text.contains(marker)) {
            return self.nested(|walker| walker.launch([command, &items].concat(), &Word::unknown()));
        }
        Word::concatenate(items.iter().map(|item| self.launch_with(command, marker, item)))
    }

    /// Runs `command` with each `marker` replaced, as `xargs -I` and `find -exec` do.
    pub(super) fn launch_with(&mut self, command: &[Word], marker: &str, item: &Word) -> Word {
        let size: usize =
            command.iter().map(|word| word.text.len() + word.text.matches(marker).count() * item.text.len()).sum();
        if !self.spend(size / 64) {
            return Word::unknown();
        }
        let filled = command.iter().map(|word| Word {
            glob: word.glob || (item.glob && word.text.contains(marker)),
            text: word.text.replace(marker, &item.text),
        });
        self.nested(|walker| walker.launch(filled.collect(), &Word::unknown()))
    }

    fn apply_patch(&mut self, text: &Word) {
        for change in patch::changes(&text.text) {
            let path = Word::literal(change.path);
            let empties = self.local_path(&path).is_some_and(|file| {
                overwriting::is_emptied_by_edit(&file, &change.removed, &change.added, self.setting.home)
            });
            let access = if change.overwrites || empties {
                self.access_to_overwrite(&path, &change.added)
            } else {
                change.access
            };
            self.access(access, &path);
        }
    }
}

/// What a program prints by its description, given its input or the files that it read.
fn described_output(call: &Call, source: &Word) -> Word {
    match call.description().output {
        Prints::Download => Word::literal(DOWNLOADED),
        Prints::Input => source.clone(),
        Prints::Unknown => source.transformed(),
    }
}

fn is_ed_without_a_write(call: &Call, input: &Word) -> bool {
    call.program == "ed" && is_known(&input.text) && !input.text.lines().any(|line| line.starts_with(['w', 'W']))
}

/// `tar xzf FILE` as `tar -x -z -f FILE`: in the old style, the letters' values follow in their order.
fn dashed_tar_arguments(mut words: Vec<Word>) -> Vec<Word> {
    if words.first().is_none_or(|first| !first.text.bytes().all(|letter| letter.is_ascii_alphabetic())) {
        return words;
    }
    let letters = words.remove(0).text;
    let mut rest = words.into_iter();
    let mut dashed = Vec::new();
    for letter in letters.chars() {
        dashed.push(Word::literal(format!("-{letter}")));
        if "fCTX".contains(letter) {
            dashed.extend(rest.next());
        }
    }
    dashed.into_iter().chain(rest).collect()
}
