//! Finds the code that Python, Node and their like are given: inline, on their input, or in a file of the session's.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::oneliner::Language;
use super::state::Walker;
use crate::shell::script::{ScriptPart, ScriptPlace};
use crate::shell::{Call, Word};

impl Walker<'_> {
    /// `code` is what options such as `-e` gave. Without any, the first operand is the script.
    pub(super) fn interpreter(&mut self, language: Language, call: &Call, code: &[Word], input: &Word) -> Word {
        let operands = match call.wrapped() {
            [run, rest @ ..] if call.program == "bun" && run.text == "run" => rest,
            all => all,
        };
        if let ([], [file, arguments @ ..]) = (code, operands)
            && self.is_file_on_disk(file)
        {
            self.run_named_file(language, call, file, arguments, input);
        }
        let source = match operands.first() {
            _ if !code.is_empty() => Word::join(code, "\n"),
            // `node -p CODE` is `node -e CODE` that also prints.
            Some(first) if language == Language::Javascript && call.has_one_of("-p --print") => first.clone(),
            file => self.script_source(file, input),
        };
        if !code.is_empty()
            && let Some(file) = self.substituted_file(&source)
        {
            self.run_program(language, &file, operands);
        }
        self.set_positional(if code.is_empty() { operands.get(1..).unwrap_or_default() } else { operands });
        self.oneliner(language, &source.text);
        input.transformed()
    }

    fn run_named_file(&mut self, language: Language, call: &Call, name: &Word, arguments: &[Word], input: &Word) {
        self.for_each_file(name, |walker, name| {
            if call.program == "bun" && has_extension(name, "sh") {
                walker.set_positional(arguments);
                return walker.run_shell_file(name, input);
            }
            walker.run_program_file(language, name, arguments);
            Word::unknown()
        });
    }

    /// `python -m NAME ARGUMENTS`. The module may be a file here, or a program that we know.
    pub(super) fn python_module(&mut self, words: Vec<Word>, input: &Word) -> Word {
        if let [module, arguments @ ..] = &words[..] {
            let name = module.with_text(module.text.replace('.', "/"));
            if let Some(file) = self.completed(&name, &[".py", "/__main__.py"]) {
                self.run_program(Language::Python, &file, arguments);
            }
        }
        self.launch(words, input)
    }

    /// `name` is the file as the command spells it.
    pub(super) fn run_program_file(&mut self, language: Language, name: &Word, arguments: &[Word]) {
        let endings: &[&str] = match language {
            Language::Ruby | Language::Perl => return,
            _ if ["py", "js", "mjs", "cjs", "ts"].iter().any(|extension| has_extension(name, extension)) => &[""],
            Language::Python => &["", "/__main__.py"],
            Language::Javascript => &["", ".js", ".ts", "/index.js", "/index.ts"],
        };
        let Some(file) = self.completed(name, endings) else { return };
        // To Node, the file is an argument too.
        let own_name = (language == Language::Javascript).then_some(name);
        self.run_program(language, &file, &own_name.into_iter().chain(arguments).cloned().collect::<Vec<_>>());
    }

    /// The first file that the name gives with one of the endings.
    fn completed(&self, name: &Word, endings: &[&str]) -> Option<PathBuf> {
        let mut files =
            endings.iter().filter_map(|ending| self.local_path(&name.with_text(name.text.clone() + ending)));
        files.find(|file| self.will_exist(file))
    }

    /// Only the session's own file is read: in a whole program, a plain call says little.
    fn run_program(&mut self, language: Language, file: &Path, arguments: &[Word]) {
        if !self.is_written_by_line(file) && !(self.is_sessions_own)(file) {
            return;
        }
        let Some(code) = self.read_script(file) else { return };
        let Some(script) = self.new_script(file.to_owned(), ScriptPart::Program, code) else { return };
        self.set_positional(arguments);
        self.at_place(ScriptPlace { script: Rc::clone(&script), span: 0..0 }, |walker| {
            walker.frame.pinned = true;
            walker.oneliner(language, &script.code);
            Word::unknown()
        });
    }
}

/// The command that `uv run tool.py` or `uv run -m tool` stands for.
pub(super) fn implied_python(call: &Call) -> Option<Vec<Word>> {
    if !matches!(call.program.as_str(), "uv" | "pdm" | "pipx") {
        return None;
    }
    let start: &[&str] = if call.spells_one_of("-m --module") {
        &["python", "-m"]
    } else if call.spells_one_of("-s --script") || has_extension(call.wrapped().first()?, "py") {
        &["python"]
    } else {
        return None;
    };
    Some(start.iter().copied().map(Word::literal).chain(call.wrapped().iter().cloned()).collect())
}

fn has_extension(name: &Word, extension: &str) -> bool {
    Path::new(&name.text).extension().is_some_and(|found| found == extension)
}
