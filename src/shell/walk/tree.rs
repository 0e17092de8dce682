//! Follows lists, pipelines, loops, functions and redirects down to simple commands.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::expand::Resolved;
use super::state::{Setting, Stdout, Walker};
use crate::shell::limits::{Limit, MAX_COMMAND_BYTES};
use crate::shell::syntax::{Flow, Modifier, Node, Part, Redirect, SimpleCommand};
use crate::shell::word::{SEPARATOR, is_known};
use crate::shell::{Access, Action, Analysis, Word};

pub(crate) fn analyse(command: &str, setting: Setting<'_>) -> Analysis {
    if command.len() > MAX_COMMAND_BYTES {
        return Analysis { effects: Vec::new(), limit: Some(Limit::Size), leaves_a_job: false };
    }
    let mut walker = Walker::new(setting);
    let tree = walker.parser.parse(command, 0);
    walker.node(&tree, &Word::unknown());
    for trap in std::mem::take(&mut walker.traps) {
        walker.frame.span = trap.span;
        walker.script(&trap.code, &Word::unknown());
    }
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

struct ResolvedRedirect<'t> {
    flow: Flow,
    text: Resolved<'t>,
}

impl ResolvedCommand<'_> {
    /// How many picks it takes to see every value of every word.
    fn width(&self) -> usize {
        let values = self.assignments.iter().map(|(_, value)| value);
        let redirects = self.redirects.iter().map(|redirect| &redirect.text);
        self.words.iter().chain(values).chain(redirects).map(Resolved::width).max().unwrap_or(1)
    }
}

/// What a command's redirects connect it to.
#[derive(Default)]
struct Streams {
    input: Option<Word>,
    /// Absolute paths.
    sinks: Vec<(Flow, Word)>,
}

impl Walker<'_> {
    /// The output of a substitution.
    pub(super) fn capture(&mut self, body: &Node) -> Word {
        self.isolated(|walker| {
            walker.divert();
            walker.nested(|walker| walker.node(body, &Word::unknown()))
        })
    }

    /// Parses text and runs it in the current shell.
    pub(super) fn script(&mut self, code: &Word, input: &Word) -> Word {
        // Its tree stays while the code that is nested in it runs.
        const BYTES_PER_WORD: usize = 256;
        let words = code.text.split([' ', '\n', ';', '|', '&', '$']).count();
        if !self.spend(8 + code.text.len() / 8) || !self.hold(words * BYTES_PER_WORD) {
            return Word::unknown();
        }
        self.nested(|walker| {
            walker.frame.pinned = true;
            let tree = walker.parser.parse(&code.text.replace(SEPARATOR, " "), walker.frame.depth);
            walker.node(&tree, input)
        })
    }

    /// Returns what the node prints, as far as that is known.
    fn node(&mut self, node: &Node, input: &Word) -> Word {
        if !self.spend(1) {
            return Word::unknown();
        }
        match node {
            Node::Command(command) => self.framed(|walker| walker.command(command, input)),
            Node::Sequence(nodes) => Word::concatenate(nodes.iter().map(|node| self.node(node, input))),
            Node::Chain(nodes) => self.chain(nodes, input),
            Node::Pipeline(stages) => self.pipeline(stages, input),
            Node::Subshell(body) => self.isolated(|walker| walker.node(body, input)),
            Node::Job(body) => {
                self.leaves_a_job = true;
                self.isolated(|walker| walker.node(body, input))
            }
            Node::Maybe(body) => self.maybe(|walker| walker.node(body, input)),
            Node::For { name, items, body } => {
                let values: Vec<_> = items.iter().flat_map(|item| self.every_field(item)).collect();
                self.variables.set_any(name, values);
                self.node(body, input)
            }
            Node::Function { name, body } => {
                self.functions.insert(name.clone(), Rc::clone(body));
                Word::default()
            }
            Node::Redirected { body, redirects, span } => self.framed(|walker| {
                walker.locate(span);
                let redirects = walker.resolve_redirects(redirects);
                walker.redirected(&redirects, 0, input, |walker, input| walker.node(body, input))
            }),
            Node::FileTest(text, files) => self.file_test(text, files),
            Node::Test(text) => {
                self.resolve(text);
                Word::default()
            }
        }
    }

    fn pipeline(&mut self, stages: &[Node], input: &Word) -> Word {
        let start = self.effects.len();
        let mut piped = input.clone();
        for (n, stage) in stages.iter().enumerate() {
            piped = self.isolated(|walker| {
                walker.frame.pipeline_start = matches!(stage, Node::Command(_)).then_some(start);
                if n + 1 < stages.len() {
                    walker.divert();
                }
                walker.node(stage, &piped)
            });
        }
        piped
    }

    /// Runs `work` as a branch, after which each variable may have its old value or its new one.
    fn maybe(&mut self, work: impl FnOnce(&mut Self) -> Word) -> Word {
        let mark = self.variables.mark();
        let output = work(self);
        self.variables.merge(mark);
        output
    }

    /// Commands are taken to succeed, except a test: what follows it may not run.
    fn chain(&mut self, nodes: &[Node], input: &Word) -> Word {
        if nodes.first().is_some_and(is_test) {
            self.maybe(|walker| walker.links(nodes, input))
        } else {
            self.links(nodes, input)
        }
    }

    fn links(&mut self, nodes: &[Node], input: &Word) -> Word {
        Word::concatenate(nodes.iter().enumerate().map(|(n, node)| {
            self.framed(|walker| {
                walker.frame.checked |= n + 1 < nodes.len();
                walker.node(node, input)
            })
        }))
    }

    fn locate(&mut self, span: &Range<usize>) {
        if !self.frame.pinned {
            self.frame.span = span.clone();
        }
    }

    fn command(&mut self, command: &SimpleCommand, input: &Word) -> Word {
        self.locate(&command.span);
        let resolved = self.resolve_command(command);
        let dirs = self.variables.get("PWD").cloned().unwrap_or_else(|| [Word::unknown()].into());
        if resolved.width() == 1 && dirs.len() == 1 {
            self.run_pick(&resolved, 0, input)
        } else {
            self.run_every_pick(&resolved, &dirs, input)
        }
    }

    fn resolve_command<'t>(&mut self, command: &'t SimpleCommand) -> ResolvedCommand<'t> {
        let assignments =
            command.assignments.iter().map(|each| (each.name.as_str(), self.resolve(&each.value))).collect();
        let words = self.resolve_words(command);
        self.print_environment(command);
        ResolvedCommand { assignments, words, redirects: self.resolve_redirects(&command.redirects) }
    }

    fn resolve_words<'t>(&mut self, command: &'t SimpleCommand) -> Vec<Resolved<'t>> {
        let stdout = self.frame.stdout;
        let sets_variables = matches!(command.program(), Some("export" | "env"));
        let mut words = Vec::with_capacity(command.words.len());
        for word in &command.words {
            if sets_variables && matches!(word[..], [Part::Substitution { .. }]) {
                self.frame.stdout = Stdout::Loaded;
            }
            words.push(self.resolve(word));
            self.frame.stdout = stdout;
        }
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
        let mut reached: HashMap<String, Vec<Word>> = HashMap::new();
        for pick in 0..command.width().max(dirs.len()) {
            if !self.spend(1) {
                break;
            }
            let mark = self.variables.mark();
            self.variables.set("PWD", dirs[pick % dirs.len()].clone());
            outputs.push(self.run_pick(command, pick, input));
            for (name, values) in self.variables.roll_back(mark) {
                reached.entry(name).or_default().extend(values.iter().cloned());
            }
        }
        for (name, values) in reached {
            self.variables.set_any(&name, values);
        }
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
        let output = self.call_function(&arguments, input).unwrap_or_else(|| self.launch(arguments, input));
        for (name, old) in before {
            self.variables.replace(name, old);
            self.exported = Rc::clone(&exported);
        }
        output
    }

    /// `None` if this line defined no function of that name. A function that calls itself is followed once.
    fn call_function(&mut self, arguments: &[Word], input: &Word) -> Option<Word> {
        let name = &arguments[0].text;
        let body = Rc::clone(self.functions.get(name)?);
        if self.running.contains(name) {
            if self.frame.stdout == Stdout::Captured && calls_itself_twice(&body, name) {
                self.emit(Action::ForkBomb);
            }
            return Some(Word::unknown());
        }
        let outer = self.variables.get("@").cloned();
        self.set_positional(&arguments[1..]);
        self.running.push(name.clone());
        let output = self.nested(|walker| walker.node(&body, input));
        self.running.pop();
        self.variables.replace("@", outer);
        Some(output)
    }

    fn resolve_redirects<'t>(&mut self, redirects: &'t [Redirect]) -> Vec<ResolvedRedirect<'t>> {
        redirects.iter().map(|each| ResolvedRedirect { flow: each.kind, text: self.resolve(&each.text) }).collect()
    }

    /// Returns what is left of the output once the redirects have taken theirs.
    fn redirected(
        &mut self,
        redirects: &[ResolvedRedirect<'_>],
        pick: usize,
        input: &Word,
        run: impl FnOnce(&mut Self, &Word) -> Word,
    ) -> Word {
        let streams = self.open_streams(redirects, pick);
        if streams.sinks.iter().any(|(flow, _)| *flow != Flow::Aside) {
            self.divert();
        }
        let first_effect = self.frame.pipeline_start.take().unwrap_or(self.effects.len());
        let mut output = run(self, streams.input.as_ref().unwrap_or(input));
        // `$(< file)` prints the file.
        if let Some(read) = &streams.input
            && output.text.is_empty()
            && streams.sinks.is_empty()
        {
            return read.transformed();
        }
        for (flow, path) in streams.sinks {
            let content = if flow == Flow::Aside { Word::unknown() } else { std::mem::take(&mut output) };
            if flow == Flow::Append {
                self.append(&path, content);
            } else if flow == Flow::Replace && self.was_just_read(&path, first_effect) {
                // The shell empties the file before `sort a > a` can read it.
                self.overwrite(&path, Word::default());
            } else {
                self.overwrite(&path, content);
            }
        }
        output
    }

    fn open_streams(&mut self, redirects: &[ResolvedRedirect<'_>], pick: usize) -> Streams {
        let mut streams = Streams::default();
        for ResolvedRedirect { flow, text } in redirects {
            if *flow == Flow::FromText {
                streams.input = Some(self.single(text, pick));
                continue;
            }
            for path in self.fields(text, pick) {
                match flow {
                    Flow::FromFile => streams.input = Some(self.access(Access::Read, &path)),
                    _ => streams.sinks.push((*flow, path.resolved(&self.dir()))),
                }
            }
        }
        streams
    }

    fn was_just_read(&self, path: &Word, first_effect: usize) -> bool {
        const LOOK_BACK: usize = 16;
        let mut latest = self.effects[first_effect..].iter().rev().take(LOOK_BACK);
        is_known(&path.text)
            && latest.any(|effect| matches!(&effect.action, Action::File(Access::Read, read) if read.path == *path))
    }
}

fn is_test(node: &Node) -> bool {
    matches!(node, Node::Test(_) | Node::FileTest(..)) || matches!(node.program(), Some("test" | "false"))
}

fn calls_itself_twice(node: &Node, name: &str) -> bool {
    match node {
        Node::Pipeline(stages) => stages.iter().filter(|stage| stage.program() == Some(name)).count() > 1,
        Node::Subshell(body) | Node::Job(body) => calls_itself_twice(body, name),
        Node::Sequence(nodes) => nodes.iter().any(|node| calls_itself_twice(node, name)),
        _ => false,
    }
}
