//! Starts a program: sees through wrappers, shells and interpreters to what really runs.

use std::rc::Rc;

use super::effect::{Access, Action};
use super::programs::{Form, Prints, Runs};
use super::walk::{Output, Walker, concatenate};
use super::word::{DOWNLOADED, UNKNOWN, Word, is_known};
use super::{Call, patch, powershell, updates};

/// GNU's programs, which Homebrew installs with a `g` before their names.
const GNU_PROGRAMS: &str = "base64 basename cat chgrp chmod chown chroot cp cut dd diff dirname echo egrep env fgrep find \
    grep head install ln mkdir mktemp mv nice nl nohup od patch printenv printf readlink realpath rm rmdir sed shred sort \
    split stdbuf tac tail tar tee time timeout touch tr truncate uniq unlink xargs";

/// The name that rules know a program by: `/usr/bin/Git.exe` is `git`, `vercel@latest` is `vercel`, and `grm` is `rm`.
pub(crate) fn program_name(written: &str) -> String {
    let name = written.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    // To zsh, `=git` is the path of git.
    let name = name.strip_prefix('=').unwrap_or(&name);
    let name = name.strip_suffix(".exe").unwrap_or(name);
    let name = name.split_once('@').map_or(name, |(name, _version)| name);
    let plain = name.strip_prefix('g').filter(|plain| GNU_PROGRAMS.split(' ').any(|known| known == *plain));
    plain.unwrap_or(name).to_owned()
}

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
        let program = program_name(&first.text);
        let words = if matches!(&*program, "tar" | "bsdtar") { dashed_tar_arguments(words) } else { words };
        let mut call = Call::parse(program.clone(), words, &self.setting.programs.family(&program));
        call.environment = Rc::clone(&self.exported);
        call.shown = self.frame.output == Output::Shown;
        call.throwaway = self.works_on_own_repository(&call);
        let call = Rc::new(call);
        if let Some(output) = self.builtin(&call, input) {
            self.emit(Action::Run(call));
            return output;
        }
        self.mentioned
            .extend(call.operands.iter().map(|operand| operand.word.file_name().trim_end_matches(".git").to_owned()));
        self.isolated(|walker| {
            if call.description().updates.iter().any(|update| update.from_start) {
                walker.variables.set(updates::STARTED_IN, walker.dir());
            }
            for dir in call.directories() {
                walker.variables.set("PWD", dir.resolved(&walker.dir()));
            }
            walker.emit(Action::Run(Rc::clone(&call)));
            if call.is_inert() {
                walker.known_output(&call, input).unwrap_or_else(Word::unknown)
            } else {
                walker.external(&call, input)
            }
        })
    }

    fn external(&mut self, call: &Call, input: &Word) -> Word {
        let description = call.description();
        let printed = match description.output {
            Prints::Download => Word::literal(DOWNLOADED),
            Prints::Input => input.clone(),
            Prints::Unknown => input.transformed(),
        };
        let only_prints = call.program == "ed"
            && is_known(&input.text)
            && !input.text.lines().any(|line| line.starts_with(['w', 'W']));
        let read = if call.throwaway || only_prints { None } else { self.use_files(call, &printed) };
        for file in call.operands.iter().filter(|_| only_prints) {
            self.access(Access::Read, &file.word, false);
        }
        self.use_updates(call);
        if call.program == "git" {
            self.git_updates(call);
        }
        if let Some(query) = &description.query {
            self.query(call, query, input);
        }
        match call.program.as_str() {
            "find" => return self.find(&call.arguments),
            "xargs" | "parallel" => return self.xargs(call, input),
            "apply_patch" | "applypatch" => self.apply_patch(call.arguments.first().unwrap_or(input)),
            "fd" | "fdfind" => return self.fd(call),
            "grep" | "egrep" | "fgrep" | "rg" | "ag" => self.search(call),
            "sed" => self.sed_files(call),
            "patch" => self.apply_diff(call, input),
            "git" if call.operands.first().is_some_and(|first| first.word.text == "apply") && !call.has("--check") => {
                self.apply_diff(call, input)
            }
            "git" if call.operands.first().is_some_and(|first| first.word.text == "grep") => self.search(call),
            "git" => self.git_alias(call, input),
            "awk" | "gawk" | "mawk" => {
                let script = call.operands.first().map_or("", |script| &script.word.text);
                self.awk_outputs(script);
                if script.contains("system") {
                    self.oneliner(Form::Perl, script);
                }
            }
            _ => {}
        }
        if let (Some(own), Some(first)) = (&description.delegates, call.own_operands().first())
            && own.iter().all(|name| name != first.word.text)
        {
            let words = call.arguments.iter().skip_while(|word| **word != first.word).cloned().collect();
            self.nested(|walker| walker.launch(words, input));
        }
        if let Some(runs) = &description.runs {
            return self.nested(|walker| walker.run_for(call, runs, input));
        }
        let source = read.as_ref().unwrap_or(input);
        self.known_output(call, source).unwrap_or_else(|| match description.output {
            Prints::Input => source.clone(),
            Prints::Unknown => source.transformed(),
            Prints::Download => printed,
        })
    }

    fn run_for(&mut self, call: &Call, runs: &Runs, input: &Word) -> Word {
        if runs.remote {
            self.frame.remote = true;
            // A login starts at home; a container starts wherever its image says.
            let home = Word::literal(self.setting.home.to_string_lossy());
            let start = if runs.form == Form::Joined { home } else { Word::literal("/workdir/of/container") };
            self.variables.set("PWD", call.directories().last().cloned().unwrap_or(start));
        }
        let code: Vec<Word> = call.values(runs.code.iter()).cloned().collect();
        match runs.form {
            Form::Command | Form::Joined | Form::Options if !code.is_empty() => concatenate(code.iter().map(|code| {
                self.script(&Word::join(&[std::slice::from_ref(code), call.wrapped()].concat(), " "), input)
            })),
            Form::Options => input.transformed(),
            // With no command, `ssh host` and `sudo -s` start a shell on their input.
            Form::Command | Form::Joined if call.wrapped().is_empty() => self.script(input, &Word::unknown()),
            Form::Joined => self.script(&Word::join(call.wrapped(), " "), input),
            Form::Command => self.wrapped_command(call.wrapped(), input),
            Form::Shell => self.shell(call, input),
            Form::Container => self.run_container(call, input),
            Form::Powershell => {
                let source = if code.is_empty() {
                    self.script_source(call.wrapped().first(), input)
                } else {
                    Word::join(&[&code, call.wrapped()].concat(), " ")
                };
                self.script(&Word::literal(powershell::to_posix(&source.text)), &Word::unknown())
            }
            Form::Python if call.has("-m") => {
                self.launch(call.values(["-m"]).chain(call.wrapped()).cloned().collect(), input)
            }
            language => {
                // `node -p CODE` is `node -e CODE` that also prints.
                let prints = language == Form::Javascript && code.is_empty() && (call.has("-p") || call.has("--print"));
                let code = if prints { call.wrapped().iter().take(1).cloned().collect() } else { code };
                let source = if code.is_empty() {
                    self.script_source(call.wrapped().first(), input)
                } else {
                    Word::join(&code, "\n")
                };
                let own = if code.is_empty() || prints {
                    call.wrapped().get(1..).unwrap_or_default()
                } else {
                    call.wrapped()
                };
                self.set_positional(own);
                self.oneliner(language, &source.text);
                input.transformed()
            }
        }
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
        let (first, rest) = call.wrapped().split_first().map_or((None, &[][..]), |(first, rest)| (Some(first), rest));
        self.frame.checked = false;
        self.exit_on_error(call.has("-e"));
        if let Some(code) = first.filter(|_| call.has("-c")) {
            self.set_positional(rest.get(1..).unwrap_or_default());
            return self.script(code, input);
        }
        let from_input = call.has("-s");
        self.set_positional(if from_input { call.wrapped() } else { rest });
        let code = self.script_source(first.filter(|_| !from_input), input);
        self.script(&code, &Word::unknown())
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
        let languages =
            [("python", Form::Python), ("node", Form::Javascript), ("ruby", Form::Ruby), ("perl", Form::Perl)];
        if let Some((_, language)) = languages.into_iter().find(|(name, _)| interpreter.contains(name)) {
            self.oneliner(language, &code.text);
            return Word::unknown();
        }
        self.exit_on_error(interpreter.contains(" -e"));
        self.set_positional(arguments);
        self.script(code, input)
    }

    fn xargs(&mut self, call: &Call, input: &Word) -> Word {
        let mut parts = call.wrapped().splitn(2, |word| word.text == ":::");
        let (command, listed) = (parts.next().unwrap_or_default(), parts.next());
        let from_file = call.values(["-a", "--arg-file"]).next().map(|file| self.access(Access::Read, file, false));
        let items = listed.map_or_else(|| from_file.as_ref().unwrap_or(input).items(), <[Word]>::to_vec);
        let named =
            call.values(["-I", "-i", "-J", "--replace"]).map(|word| word.text.as_str()).find(|text| !text.is_empty());
        let marker = named.unwrap_or("{}");
        if !command.iter().any(|word| word.text.contains(marker)) {
            return self.nested(|walker| walker.launch([command, &items].concat(), &Word::unknown()));
        }
        concatenate(items.iter().map(|item| self.launch_with(command, marker, item)))
    }

    /// Runs `command` with each `marker` replaced, as `xargs -I` and `find -exec` do.
    pub(super) fn launch_with(&mut self, command: &[Word], marker: &str, item: &Word) -> Word {
        let size: usize =
            command.iter().map(|word| word.text.len() + word.text.matches(marker).count() * item.text.len()).sum();
        if !self.spend(size / 64) {
            return Word::unknown();
        }
        let fill = |word: &Word| Word {
            glob: word.glob || (item.glob && word.text.contains(marker)),
            text: word.text.replace(marker, &item.text),
        };
        self.nested(|walker| walker.launch(command.iter().map(fill).collect(), &Word::unknown()))
    }

    fn apply_patch(&mut self, text: &Word) {
        for change in patch::changes(&text.text) {
            self.access(change.access, &Word::literal(change.path), false);
        }
    }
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
        dashed.extend("fCTX".contains(letter).then(|| rest.next()).flatten());
    }
    dashed.into_iter().chain(rest).collect()
}
