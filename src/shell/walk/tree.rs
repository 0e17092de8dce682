//! Follows lists, pipelines and loops down to simple commands.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::expand::Resolved;
use super::redirects::ResolvedRedirect;
use super::state::{Function, Jump, Setting, Stdout, Walker};
use super::truth::Truth;
use crate::shell::limits::{Limit, MAX_COMMAND_BYTES};
use crate::shell::syntax::{Modifier, Node, Part, SimpleCommand, Text};
use crate::shell::word::SEPARATOR;
use crate::shell::{Access, Action, Analysis, Word};

pub(crate) fn analyse(command: &str, setting: Setting<'_>) -> Analysis {
    analyse_for_session(command, setting, &|_| false)
}

/// As [`analyse`], and into each Python or JavaScript file of which `is_sessions_own` says that the session wrote it.
pub(crate) fn analyse_for_session(
    command: &str,
    setting: Setting<'_>,
    is_sessions_own: &dyn Fn(&Path) -> bool,
) -> Analysis {
    if command.len() > MAX_COMMAND_BYTES {
        return Analysis { limit: Some(Limit::Size), ..Analysis::default() };
    }
    let mut walker = Walker::new(setting, is_sessions_own);
    let tree = walker.budget().parser.parse(command, 0);
    walker.node(&tree, &Word::unknown());
    walker.run_traps();
    walker.frame.span = 0..command.len();
    walker.emit(Action::Content { text: command.into(), file: None });
    walker.finish()
}

/// A simple command whose substitutions have run.
struct ResolvedCommand<'t> {
    assignments: Vec<(&'t str, Resolved<'t>)>,
    words: Vec<Resolved<'t>>,
    redirects: Vec<ResolvedRedirect<'t>>,
}

impl ResolvedCommand<'_> {
    /// How many picks it takes to see every value of every word.
    fn width(&self) -> usize {
        let values = self.assignments.iter().map(|(_, value)| value);
        let redirects = self.redirects.iter().map(|redirect| &redirect.text);
        self.words.iter().chain(values).chain(redirects).map(Resolved::width).max().unwrap_or(1)
    }
}

impl Walker<'_> {
    /// The output of a substitution.
    pub(super) fn capture(&mut self, body: &Node) -> Word {
        let first_effect = self.effects.len();
        let output = self.isolated(|walker| {
            walker.divert();
            walker.nested(|walker| walker.node(body, &Word::unknown()))
        });
        if let Some(file) = self.file_printed_by(body, first_effect) {
            self.frame.substituted_file = Some(file);
        }
        output
    }

    /// Parses text and runs it in the current shell.
    pub(super) fn script(&mut self, code: &Word, input: &Word) -> Word {
        let output = match self.substituted_file(code) {
            Some(file) => self.run_substituted_file(&file, input),
            None => self.parse_and_run(&code.text.replace(SEPARATOR, " "), true, input),
        };
        // The code may have been another shell's, or not have run.
        self.jump = None;
        output
    }

    pub(super) fn run_traps(&mut self) {
        self.jump = None;
        for trap in std::mem::take(&mut self.traps) {
            self.framed(|walker| {
                walker.frame.span = trap.span;
                walker.frame.place = trap.place;
                walker.script(&trap.code, &Word::unknown())
            });
        }
    }

    /// With `is_pinned`, every effect is put down to the command that runs the code.
    pub(super) fn parse_and_run(&mut self, code: &str, is_pinned: bool, input: &Word) -> Word {
        // Its tree stays while the code that is nested in it runs.
        const BYTES_PER_WORD: usize = 256;
        let words = code.split([' ', '\n', ';', '|', '&', '$']).count();
        if !self.spend(8 + code.len() / 8) || !self.hold(words * BYTES_PER_WORD) {
            return Word::unknown();
        }
        self.nested(|walker| {
            walker.frame.pinned = is_pinned;
            let depth = walker.frame.depth;
            let tree = walker.budget().parser.parse(code, depth);
            walker.node(&tree, input)
        })
    }

    /// Returns what the node prints, as far as that is known.
    pub(super) fn node(&mut self, node: &Node, input: &Word) -> Word {
        if self.jump.is_some() {
            return Word::default();
        }
        self.status = Truth::Unknown;
        if !self.spend(1) {
            return Word::unknown();
        }
        match node {
            Node::Command(command) => self.framed(|walker| walker.command(command, input)),
            Node::Sequence(nodes) => self.sequence(nodes, input),
            Node::Chain(nodes) => self.chain(nodes, input),
            Node::Alternatives(nodes) => self.alternatives(nodes, input),
            Node::Not(body) => self.negation(body, input),
            Node::Pipeline(stages) => self.pipeline(stages, input),
            Node::Subshell(body) => self.isolated(|walker| walker.node(body, input)),
            Node::Job(body) => {
                self.leaves_a_job = true;
                self.isolated(|walker| walker.node(body, input))
            }
            Node::If(branches) => self.if_statement(branches, input),
            Node::Case { value, arms } => self.case_statement(value, arms, input),
            Node::While { condition, body } => self.while_loop(condition, body, input),
            Node::For { name, items, body } => self.for_loop(name, items, body, input),
            Node::Function { name, body } => {
                let function =
                    Function { body: Rc::clone(body), place: self.frame.place.clone(), pinned: self.frame.pinned };
                self.functions.insert(name.clone(), function);
                Word::default()
            }
            Node::Redirected { body, redirects, span } => self.framed(|walker| {
                walker.locate(span);
                let redirects = walker.resolve_redirects(redirects);
                walker.redirected_block(body, &redirects, input)
            }),
            Node::Test(words) => {
                self.status = self.test(words);
                Word::default()
            }
            Node::Arithmetic(text) => {
                self.resolve(text);
                Word::default()
            }
        }
    }

    /// A test for a secret file says nothing about the commands after the one that depends on it.
    fn sequence(&mut self, nodes: &[Node], input: &Word) -> Word {
        let tests_outside = self.secrets.tests_so_far();
        let outputs = nodes.iter().map(|node| {
            self.secrets.forget_tests_since(tests_outside);
            self.node(node, input)
        });
        Word::concatenate(outputs)
    }

    fn pipeline(&mut self, stages: &[Node], input: &Word) -> Word {
        let start = self.effects.len();
        let mut piped = input.clone();
        let mut piped_file = self.frame.input_file.clone();
        let shows_nothing = self.is_in_script() && stages.last().is_some_and(swallows_input);
        for (n, stage) in stages.iter().enumerate() {
            let first_effect = self.effects.len();
            piped = self.isolated(|walker| {
                walker.frame.input_file = piped_file;
                walker.frame.pipeline_start = matches!(stage, Node::Command(_)).then_some(start);
                if n + 1 < stages.len() {
                    walker.divert();
                    walker.frame.is_passed_on = true;
                    if shows_nothing {
                        walker.frame.stdout = Stdout::Loaded;
                    }
                }
                walker.node(stage, &piped)
            });
            piped_file = self.file_printed_by(stage, first_effect);
        }
        piped
    }

    /// The file of a plain `cat FILE` or `< FILE`, whose effects start at `first_effect`.
    fn file_printed_by(&self, node: &Node, first_effect: usize) -> Option<Rc<Path>> {
        let read = match (node, &self.effects[first_effect..]) {
            (Node::Command(command), [read]) if command.words.is_empty() => read,
            (_, [_run, read]) if node.program() == Some("cat") => read,
            _ => return None,
        };
        let Action::File(Access::Read | Access::Load, file) = &read.action else { return None };
        self.local_path(&file.path).map(Rc::from)
    }

    fn locate(&mut self, span: &Range<usize>) {
        match &mut self.frame.place {
            _ if self.frame.pinned => {}
            Some(place) => place.span = span.clone(),
            None => self.frame.span = span.clone(),
        }
    }

    fn command(&mut self, command: &SimpleCommand, input: &Word) -> Word {
        self.locate(&command.span);
        self.frame.substituted_file = None;
        if self.is_in_script() && command.program() == Some("test") && command.redirects.is_empty() {
            self.status = self.test(&command.words[1..]);
            return Word::default();
        }
        if self.insists_on_unset_switch(command) {
            self.guesses += 1;
            self.leave(Jump::Exit);
            return Word::default();
        }
        let resolved = self.resolve_command(command);
        let dirs = self.variables.get("PWD").cloned().unwrap_or_else(|| [Word::unknown()].into());
        if resolved.width() == 1 && dirs.len() == 1 {
            self.run_pick(&resolved, 0, input)
        } else {
            self.run_every_pick(&resolved, &dirs, input)
        }
    }

    fn resolve_command<'t>(&mut self, command: &'t SimpleCommand) -> ResolvedCommand<'t> {
        let stdout = self.frame.stdout;
        // That a script puts a secret into a variable does not mean that it will show it.
        if self.is_in_script() {
            self.frame.stdout = Stdout::Loaded;
        }
        let assignments =
            command.assignments.iter().map(|each| (each.name.as_str(), self.resolve(&each.value))).collect();
        self.frame.stdout = stdout;
        let words = self.resolve_words(command);
        self.print_environment(command);
        ResolvedCommand { assignments, words, redirects: self.resolve_redirects(&command.redirects) }
    }

    fn resolve_words<'t>(&mut self, command: &'t SimpleCommand) -> Vec<Resolved<'t>> {
        let stdout = self.frame.stdout;
        let sets_variables = matches!(command.program(), Some("export" | "env"));
        let declares = self.is_in_script()
            && matches!(command.program(), Some("export" | "local" | "readonly" | "declare" | "eval"));
        let was_passed_on = self.frame.is_passed_on;
        let mut words = Vec::with_capacity(command.words.len());
        for (index, word) in command.words.iter().enumerate() {
            self.frame.is_passed_on = was_passed_on || (stdout == Stdout::Shown && reveals_word(command, index));
            if declares || (sets_variables && matches!(word[..], [Part::Substitution { .. }])) {
                self.frame.stdout = Stdout::Loaded;
            }
            words.push(self.resolve(word));
            self.frame.stdout = stdout;
        }
        self.frame.is_passed_on = was_passed_on;
        words
    }

    /// `echo $NAME`, for a variable that this line did not set, does what `printenv NAME` does.
    fn print_environment(&mut self, command: &SimpleCommand) {
        let is_shown = command.redirects.is_empty() && self.frame.stdout == Stdout::Shown;
        if !is_shown || !matches!(command.program(), Some("echo" | "printf")) {
            return;
        }
        for part in command.words.iter().flatten() {
            if let Part::Variable { name, modifier: Modifier::None, .. } = part
                && name.contains('_')
                && self.variables.get(name).is_none()
            {
                self.launch(vec![Word::literal("printenv"), Word::literal(name)], &Word::unknown());
            }
        }
    }

    /// Runs a command once for each possible value of its words and its directory, each time from the same state.
    /// Afterwards a variable may have any value that one of the runs gave it.
    fn run_every_pick(&mut self, command: &ResolvedCommand<'_>, dirs: &[Word], input: &Word) -> Word {
        let mut outputs = Vec::new();
        let mut statuses = Vec::new();
        let mut jumps = Vec::new();
        let mut reached: HashMap<String, Vec<Word>> = HashMap::new();
        for pick in 0..command.width().max(dirs.len()) {
            if !self.spend(1) {
                break;
            }
            let mark = self.variables.mark();
            self.variables.set("PWD", dirs[pick % dirs.len()].clone());
            outputs.push(self.run_pick(command, pick, input));
            statuses.push(self.status);
            jumps.push(self.jump.take());
            for (name, values) in self.variables.roll_back(mark) {
                reached.entry(name).or_default().extend(values.iter().cloned());
            }
        }
        for (name, values) in reached {
            self.variables.set_any(&name, values);
        }
        self.status = Truth::agreed(statuses.into_iter());
        jumps.dedup();
        self.jump = if let [agreed] = jumps[..] { agreed } else { None };
        outputs.dedup();
        Word::concatenate(outputs)
    }

    fn run_pick(&mut self, command: &ResolvedCommand<'_>, pick: usize, input: &Word) -> Word {
        let arguments: Vec<_> = command.words.iter().flat_map(|word| self.fields(word, pick)).collect();
        let values = command.assignments.iter().map(|(name, value)| (*name, self.single(value, pick))).collect();
        self.spend(arguments.len() / 4);
        self.redirected(&command.redirects, pick, input, |walker, input| walker.simple(values, arguments, input))
    }

    /// Assignments alone stay; before a program they are its environment.
    fn simple(&mut self, assignments: Vec<(&str, Word)>, arguments: Vec<Word>, input: &Word) -> Word {
        if arguments.is_empty() {
            for (name, value) in assignments {
                self.variables.set(name, value);
            }
            return Word::default();
        }
        let exported = Rc::clone(&self.exported);
        let before: Vec<_> = assignments.iter().map(|(name, _)| (*name, self.variables.get(name).cloned())).collect();
        for (name, value) in assignments {
            self.export(name, value);
        }
        let output = self.call_function(&arguments, input).unwrap_or_else(|| {
            let status = self.status_of(&arguments);
            let output = self.launch(arguments, input);
            self.status = status;
            output
        });
        for (name, old) in before {
            self.variables.replace(name, old);
            self.exported = Rc::clone(&exported);
        }
        output
    }
}

/// Whether a command prints its word at `index`, or sends it as a request's body. A header is a key's proper use.
fn reveals_word(command: &SimpleCommand, index: usize) -> bool {
    match (command.program(), &command.words[..index]) {
        (Some("echo" | "printf"), _) => command.redirects.is_empty(),
        (Some("curl"), [.., option]) => {
            matches!(&option[..], [Part::Literal { text, .. }] if text == "-d" || text.starts_with("--data"))
        }
        _ => false,
    }
}

/// Whether a pipeline's last stage uses its input without printing it.
fn swallows_input(stage: &Node) -> bool {
    let is_quiet = |word: &Text| matches!(&word[..], [Part::Literal { text, .. }] if text.starts_with("-q"));
    match stage {
        Node::While { .. } => true,
        Node::Command(command) => command.program() == Some("grep") && command.words.iter().any(is_quiet),
        _ => false,
    }
}
