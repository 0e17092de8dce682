//! How a verifier gets to its runner on the base: through package scripts, targets and script files. Nothing is run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::catalogue::{CATALOGUE, Tool, program_name};
use super::files::ChangedFiles;
use super::names::has_check_word;
use super::targets::Reach;
use crate::config::Verifier;
use crate::fs::path;
use crate::recipes::{self, Dialect, JUSTFILES, MAKEFILES};
use crate::text::{json, wildcard};

const SCRIPT_RUNNERS: &str = "npm|pnpm|yarn|bun|npm-run-all|run-s|run-p|turbo|lerna|nx|concurrently";
const INTERPRETERS: &str = "sh|bash|dash|zsh|source|.|node|tsx|python|python[23]*|ruby|perl|php";
/// After one of these, an interpreter does not run the file that follows.
const NO_SCRIPT_OPTIONS: [&str; 5] = ["-c", "-m", "-n", "-p", "--check"];
const WRAPPERS: [&str; 14] =
    ["env", "exec", "time", "npx", "cross-env", "uv", "poetry", "bundle", "run", "if", "then", "else", "do", "!"];
/// They start no check, and their failure is not what a verifier is for.
const TRIVIAL: &str = "cd|echo|printf|set|export|mkdir|rm|fi|done|[{}]|#*";
/// New code may need these to change.
const BUILD_SCRIPTS: &str = "build*|compile*|generate*|prepare|install";
const MAX_COMMANDS: usize = 500;

#[derive(Default)]
pub(in crate::verify) struct Launch {
    /// The commands at the ends of the way, which lead to no others.
    commands: Vec<Vec<String>>,
    /// The words given to a runner of package scripts. Any of them may name one.
    pub(super) script_words: BTreeSet<String>,
    pub(super) goals: BTreeSet<String>,
    /// The script files on the way.
    pub(super) scripts: BTreeSet<PathBuf>,
    is_new: bool,
}

/// A command that is yet to be followed.
struct Pending {
    words: Vec<String>,
    dir: PathBuf,
    is_verifiers_own: bool,
}

impl Launch {
    pub(super) fn of(verifier: &Verifier, files: &ChangedFiles) -> Self {
        let dir = path::normalise(Path::new(&verifier.cwd));
        let mut waiting = if verifier.shell {
            commands_in(&verifier.command_line(), &dir)
        } else {
            let words = [std::slice::from_ref(&verifier.command), &verifier.args].concat();
            vec![Pending { words, dir, is_verifiers_own: true }]
        };
        for command in &mut waiting {
            command.is_verifiers_own = true;
        }

        let mut launch = Self::default();
        let mut seen = BTreeSet::new();
        while let Some(command) = waiting.pop().filter(|_| seen.len() < MAX_COMMANDS) {
            if seen.insert((command.words.clone(), command.dir.clone())) {
                waiting.extend(launch.follow(&command, files));
            }
        }
        launch
    }

    /// Whether the base lacks the script or the target that the verifier names.
    pub(in crate::verify) fn is_new(&self) -> bool {
        self.is_new
    }

    pub(in crate::verify) fn starts_a_runner(&self) -> bool {
        self.runner_commands().next().is_some()
    }

    /// Whether a failure cannot have kept a later command from running.
    pub(in crate::verify) fn is_one_command(&self) -> bool {
        self.commands.len() == 1 && self.starts_a_runner()
    }

    pub(super) fn runner_commands(&self) -> impl Iterator<Item = &Vec<String>> {
        self.commands.iter().filter(|command| CATALOGUE.runners.iter().any(|tool| tool.is_started_by(command)))
    }

    /// Those whose files are this verifier's checks.
    pub(super) fn tools(&self) -> Vec<&'static Tool> {
        let is_started = |tool: &&Tool| self.commands.iter().any(|command| tool.is_started_by(command));
        let mut tools: Vec<_> = CATALOGUE.linters.iter().filter(is_started).collect();
        if self.may_run_tests() {
            tools.extend(&CATALOGUE.runners);
        }
        tools
    }

    pub(in crate::verify) fn may_run_tests(&self) -> bool {
        let is_linter = |command: &Vec<String>| CATALOGUE.linters.iter().any(|tool| tool.is_started_by(command));
        self.commands.is_empty() || self.starts_a_runner() || !self.commands.iter().all(is_linter)
    }

    /// Returns the commands that it leads to.
    fn follow(&mut self, command: &Pending, files: &ChangedFiles) -> Vec<Pending> {
        let start = command.words.iter().position(|word| !is_wrapper(word)).unwrap_or(command.words.len());
        let Some((program, arguments)) = command.words[start..].split_first() else { return Vec::new() };
        let next = match program_name(program) {
            name if wildcard::one_of(TRIVIAL, name) && !program.contains('/') => return Vec::new(),
            name if wildcard::one_of(SCRIPT_RUNNERS, name) => self.follow_package_scripts(command, arguments, files),
            "make" | "gmake" => self.follow_targets(command, arguments, Dialect::Make, files),
            "just" => self.follow_targets(command, arguments, Dialect::Just, files),
            _ => self.follow_script_file(command, program, arguments, files),
        };
        if next.is_empty() {
            self.commands.push(command.words[start..].to_vec());
        }
        next
    }

    fn follow_package_scripts(
        &mut self,
        command: &Pending,
        arguments: &[String],
        files: &ChangedFiles,
    ) -> Vec<Pending> {
        let dir = folder_after(&["--prefix", "-C", "--dir", "--cwd"], arguments, &command.dir);
        let mut words: BTreeSet<_> = arguments.iter().filter(|word| !word.starts_with('-')).cloned().collect();
        if words.contains("t") {
            words.insert("test".into());
        }
        let manifest = dir.join("package.json");
        let package = json::parse(&files.base_text(&manifest).unwrap_or_default()).unwrap_or_default();
        let names = reached_scripts(&package, &words);
        let scripts = names.iter().filter_map(|name| package["scripts"][name].as_str());
        // What `npm init` writes always fails.
        let scripts: Vec<_> = scripts.filter(|script| !script.contains("no test specified")).collect();

        let now = json::parse(&files.new_text(&manifest).unwrap_or_default()).unwrap_or_default();
        let has_script_now = words.iter().any(|word| now["scripts"][word].is_string());
        self.is_new |= command.is_verifiers_own && scripts.is_empty() && has_script_now;
        self.script_words.extend(words);
        scripts.iter().flat_map(|script| commands_in(script, &dir)).collect()
    }

    fn follow_targets(
        &mut self,
        command: &Pending,
        arguments: &[String],
        dialect: Dialect,
        files: &ChangedFiles,
    ) -> Vec<Pending> {
        let dir = folder_after(&["-C", "--directory"], arguments, &command.dir);
        let usual = if dialect == Dialect::Make { MAKEFILES } else { JUSTFILES };
        let mut names = value_after(&["-f", "--file", "--justfile"], arguments).into_iter().chain(usual);
        let text = names.find_map(|name| files.base_text(&dir.join(name))).unwrap_or_default();

        let values = ["-C", "-f", "-j"].map(|option| value_after(&[option], arguments));
        let operands = arguments.iter().filter(|word| !word.starts_with('-') && !word.contains('='));
        let mut goals: BTreeSet<_> = operands.filter(|word| !values.contains(&Some(word.as_str()))).cloned().collect();
        if goals.is_empty() {
            goals.extend(recipes::default_goal(&recipes::statements(&text, dialect)).map(str::to_owned));
        }
        let reach = Reach::of(&text, dialect, &goals);
        let may_lie_elsewhere = text.lines().any(|line| line.starts_with("include ") || line.starts_with("import "));
        self.is_new |= command.is_verifiers_own && !may_lie_elsewhere && !goals.iter().any(|it| reach.has_rule_for(it));
        self.goals.extend(goals);
        reach.commands().iter().flat_map(|line| commands_in(line, &dir)).collect()
    }

    fn follow_script_file(
        &mut self,
        command: &Pending,
        program: &str,
        arguments: &[String],
        files: &ChangedFiles,
    ) -> Vec<Pending> {
        let is_interpreter = wildcard::one_of(INTERPRETERS, program_name(program));
        if is_interpreter
            && program.ends_with("sh")
            && let Some(code) = value_after(&["-c", "-ec"], arguments)
        {
            let mut inner = commands_in(code, &command.dir);
            for each in &mut inner {
                each.is_verifiers_own = command.is_verifiers_own;
            }
            return inner;
        }
        let word = if is_interpreter { script_among(arguments) } else { Some(program).filter(|it| it.contains('/')) };
        let Some(script) = word.and_then(|word| files.find(word, &command.dir)) else { return Vec::new() };
        // Any other file that a test starts may well be the code under test.
        if !command.is_verifiers_own && !has_name_of_a_starter(&script) {
            return Vec::new();
        }
        let text = files.base_text(&script);
        self.is_new |= command.is_verifiers_own && files.is_added(&script);
        let has_shell_name = script.extension().is_some_and(|kind| kind == "sh" || kind == "bash");
        let is_new_script = self.scripts.insert(script);
        let is_shell =
            |text: &String| has_shell_name || text.lines().next().is_some_and(|it| it.trim().ends_with("sh"));
        let is_runner = CATALOGUE.runners.iter().any(|tool| tool.is_started_by(&command.words));
        let text = text.filter(|text| is_new_script && !is_runner && is_shell(text));
        commands_in(&text.unwrap_or_default(), &command.dir)
    }
}

/// The scripts that some words name in a `package.json`, with those that run before, after or from them.
/// The names need not be there, since a change may add one.
pub(super) fn reached_scripts(package: &Value, words: &BTreeSet<String>) -> BTreeSet<String> {
    let scripts = package["scripts"].as_object().cloned().unwrap_or_default();
    let named_by =
        |word: &str| scripts.keys().filter(|name| wildcard::matches(word, name)).cloned().collect::<Vec<_>>();
    let mut waiting: Vec<_> = words.iter().flat_map(|word| named_by(word)).collect();
    let mut reached = BTreeSet::new();
    while let Some(name) = waiting.pop() {
        if reached.contains(&name) {
            continue;
        }
        if let Some(script) = scripts.get(&name).and_then(Value::as_str) {
            waiting.extend([format!("pre{name}"), format!("post{name}")]);
            let commands = commands_in(script, Path::new("")).into_iter().map(|command| command.words);
            let nested = commands.filter(|words| words.iter().any(|word| wildcard::one_of(SCRIPT_RUNNERS, word)));
            let called = nested.flatten().flat_map(|word| named_by(word.trim_start_matches("npm:")));
            waiting.extend(called.filter(|name| !wildcard::one_of(BUILD_SCRIPTS, name)));
        }
        reached.insert(name);
    }
    reached
}

/// Splits shell text roughly, which is enough to see what it starts. It heeds a plain `cd`.
fn commands_in(text: &str, dir: &Path) -> Vec<Pending> {
    let text = text.replace("\\\n", " ").replace("2>&1", "");
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut dir = dir.to_owned();
    let mut commands = Vec::new();
    for command in lines.flat_map(|line| line.split(['&', ';', '|', '(', ')'])) {
        let words: Vec<_> = command.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect();
        if let [cd, folder] = &words[..]
            && cd == "cd"
            && !folder.contains('$')
        {
            dir = path::normalise(&dir.join(folder));
        }
        if !words.is_empty() {
            commands.push(Pending { words, dir: dir.clone(), is_verifiers_own: false });
        }
    }
    commands
}

fn is_wrapper(word: &str) -> bool {
    WRAPPERS.contains(&word) || word.contains('=')
}

fn script_among(arguments: &[String]) -> Option<&str> {
    let mut words = arguments.iter().take_while(|word| !NO_SCRIPT_OPTIONS.contains(&word.as_str()));
    words.find(|word| !word.starts_with('-')).map(String::as_str)
}

fn has_name_of_a_starter(script: &Path) -> bool {
    let names = wildcard::names(script);
    names.iter().any(|name| has_check_word(name) || ["ci", ".ci"].contains(name))
        || names.last().is_some_and(|name| wildcard::one_of("ci.*|runner.*|harness.*", name))
}

pub(super) fn value_after<'w>(options: &[&str], words: &'w [String]) -> Option<&'w str> {
    words.windows(2).find(|pair| options.contains(&pair[0].as_str())).map(|pair| pair[1].as_str())
}

fn folder_after(options: &[&str], words: &[String], dir: &Path) -> PathBuf {
    path::normalise(&dir.join(value_after(options, words).unwrap_or(".")))
}
