//! Follows the syntax tree as a shell would, and records effects in place of causing them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::effect::{Access, Action, Effect, Target};
use super::expand::Resolved;
use super::parse::Parser;
use super::syntax::{Command, Flow, Modifier, Node, Part, Redirect};
use super::variables::Variables;
use super::word::{SEPARATOR, UNKNOWN, Word, is_known};
use super::{Analysis, Limit, MAX_HELD_BYTES, MAX_NESTING, MAX_STEPS, Setting};

/// The bytes that brace expansion may add to one command line.
const BRACE_BUDGET: usize = 256 * 1024;

pub(super) struct Walker<'a> {
    pub setting: Setting<'a>,
    pub variables: Variables,
    /// What this line wrote to each path, in case it later runs or reads it.
    pub files: HashMap<String, Word>,
    /// Where each file that this line copied came from.
    pub copies: HashMap<String, Word>,
    /// Names that earlier commands mentioned, and so may have created.
    pub mentioned: HashSet<String>,
    /// `NAME=value` for the latest variables that were put in the environment.
    pub exported: Rc<Vec<String>>,
    /// Code that `trap` set to run at the end.
    pub traps: Vec<(Word, Range<usize>)>,
    /// The repositories that this line made.
    pub own_repositories: Vec<String>,
    /// The files that this line read into its variables.
    pub sourced: Vec<Word>,
    pub brace_budget: usize,
    pub frame: Frame,
    functions: HashMap<String, Rc<Node>>,
    running: Vec<String>,
    parser: Parser,
    analysis: Analysis,
    steps: usize,
    held_bytes: usize,
}

/// What holds for the extent of one construct.
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub span: Range<usize>,
    /// Inside a nested command line, whose own offsets mean nothing to the reader.
    pub pinned: bool,
    pub remote: bool,
    pub output: Output,
    /// Whether a failure here keeps the following commands from running.
    pub checked: bool,
    /// Inside a pipeline: how many effects there were when it began.
    pipeline_start: Option<usize>,
    pub depth: usize,
}

/// Where a command's stdout ends up.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Output {
    #[default]
    Shown,
    /// In a pipe, a file or a substitution.
    Captured,
    /// Turned into environment variables, as in `export $(cat .env)`.
    Loaded,
}

impl<'a> Walker<'a> {
    pub(super) fn new(setting: Setting<'a>) -> Self {
        let mut variables = Variables::default();
        variables.set("HOME", Word::literal(setting.home.to_string_lossy()));
        variables.set("PWD", Word::literal(setting.dir.to_string_lossy()));
        variables.set("TMPDIR", Word::literal("/tmp"));
        Self {
            setting,
            variables,
            files: HashMap::new(),
            copies: HashMap::new(),
            mentioned: HashSet::new(),
            exported: Rc::default(),
            traps: Vec::new(),
            own_repositories: Vec::new(),
            brace_budget: BRACE_BUDGET,
            frame: Frame::default(),
            functions: HashMap::new(),
            running: Vec::new(),
            parser: Parser::default(),
            analysis: Analysis::default(),
            steps: 0,
            held_bytes: 0,
            sourced: Vec::new(),
        }
    }

    pub(super) fn analyse(mut self, command: &str) -> Analysis {
        let tree = self.parser.parse(command, 0);
        self.node(&tree, &Word::unknown());
        for (code, span) in std::mem::take(&mut self.traps) {
            self.frame.span = span;
            self.script(&code, &Word::unknown());
        }
        self.frame.span = 0..command.len();
        self.emit(Action::Content { text: command.into(), file: None });
        Analysis { limit: self.analysis.limit.or(self.parser.limit), ..self.analysis }
    }

    pub(super) fn emit(&mut self, action: Action) {
        let effect = Effect { action, span: self.frame.span.clone(), dir: self.dir(), remote: self.frame.remote };
        if self.hold(size_of::<Effect>() + effect.dir.weight() + effect.action.weight()) {
            self.analysis.effects.push(effect);
        }
    }

    pub(super) fn effects(&mut self) -> &mut Vec<Effect> {
        &mut self.analysis.effects
    }

    /// Counts memory against the limit, and says whether any is left.
    pub(super) fn hold(&mut self, bytes: usize) -> bool {
        self.held_bytes += bytes;
        if self.held_bytes > MAX_HELD_BYTES {
            self.analysis.limit.get_or_insert(Limit::Memory);
        }
        self.held_bytes <= MAX_HELD_BYTES
    }

    pub(super) fn dir(&self) -> Word {
        self.variables.first("PWD")
    }

    pub(super) fn target(&self, path: &Word, recursive: bool) -> Target {
        Target { path: path.resolved(&self.dir()), recursive }
    }

    /// Counts work against the limit, and says whether any is left.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            self.analysis.limit.get_or_insert(Limit::Steps);
        }
        self.steps <= MAX_STEPS && self.held_bytes <= MAX_HELD_BYTES
    }

    /// Runs `work` one level further in, with a frame of its own.
    pub(super) fn nested(&mut self, work: impl FnOnce(&mut Self) -> Word) -> Word {
        if self.frame.depth >= MAX_NESTING {
            self.analysis.limit.get_or_insert(Limit::Nesting);
            return Word::unknown();
        }
        self.framed(|walker| {
            walker.frame.depth += 1;
            work(walker)
        })
    }

    fn framed(&mut self, work: impl FnOnce(&mut Self) -> Word) -> Word {
        let outer = self.frame.clone();
        let output = work(self);
        self.frame = outer;
        output
    }

    /// Runs `work` as another process: its variables and directory are its own.
    pub(super) fn isolated(&mut self, work: impl FnOnce(&mut Self) -> Word) -> Word {
        let (mark, exported) = (self.variables.mark(), Rc::clone(&self.exported));
        let output = self.framed(work);
        self.variables.roll_back(mark);
        self.exported = exported;
        output
    }

    /// The output of a substitution.
    pub(super) fn capture(&mut self, body: &Node) -> Word {
        self.isolated(|walker| {
            walker.divert();
            walker.nested(|walker| walker.node(body, &Word::unknown()))
        })
    }

    fn divert(&mut self) {
        if self.frame.output == Output::Shown {
            self.frame.output = Output::Captured;
        }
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
            Node::Sequence(nodes) => concatenate(nodes.iter().map(|node| self.node(node, input))),
            Node::Chain(nodes) => self.chain(nodes, input),
            Node::Pipeline(stages) => self.pipeline(stages, input),
            Node::Subshell(body) => self.isolated(|walker| walker.node(body, input)),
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
            Node::Test(text) => {
                self.resolve(text);
                Word::default()
            }
        }
    }

    fn pipeline(&mut self, stages: &[Node], input: &Word) -> Word {
        let start = self.analysis.effects.len();
        stages.iter().enumerate().fold(input.clone(), |piped, (n, stage)| {
            self.isolated(|walker| {
                walker.frame.pipeline_start = matches!(stage, Node::Command(_)).then_some(start);
                if n + 1 < stages.len() {
                    walker.divert();
                }
                walker.node(stage, &piped)
            })
        })
    }

    fn maybe(&mut self, work: impl FnOnce(&mut Self) -> Word) -> Word {
        let mark = self.variables.mark();
        let output = work(self);
        self.variables.merge(mark);
        output
    }

    /// Commands are taken to succeed, except a test: what follows it may not run.
    fn chain(&mut self, nodes: &[Node], input: &Word) -> Word {
        let run = |walker: &mut Self| {
            concatenate(nodes.iter().enumerate().map(|(n, node)| {
                walker.framed(|walker| {
                    walker.frame.checked |= n + 1 < nodes.len();
                    walker.node(node, input)
                })
            }))
        };
        let is_test = match nodes.first() {
            Some(Node::Command(command)) => matches!(name_of(command), Some("test" | "false")),
            first => matches!(first, Some(Node::Test(_))),
        };
        if is_test { self.maybe(run) } else { run(self) }
    }

    fn locate(&mut self, span: &Range<usize>) {
        if !self.frame.pinned {
            self.frame.span = span.clone();
        }
    }

    fn command(&mut self, command: &Command, input: &Word) -> Word {
        self.locate(&command.span);
        let assignments: Vec<_> =
            command.assignments.iter().map(|each| (each.name.as_str(), self.resolve(&each.value))).collect();
        let output = self.frame.output;
        let words = command.words.iter().map(|word| {
            let loads =
                matches!(name_of(command), Some("export" | "env")) && matches!(word[..], [Part::Substitution { .. }]);
            self.frame.output = if loads { Output::Loaded } else { output };
            self.resolve(word)
        });
        let words: Vec<_> = words.collect();
        self.frame.output = output;
        self.print_environment(command);
        let redirects = self.resolve_redirects(&command.redirects);

        let run = |walker: &mut Self, pick: usize| {
            let arguments: Vec<_> = words.iter().flat_map(|word| walker.fields(word, pick)).collect();
            let values: Vec<_> = assignments.iter().map(|(name, value)| (*name, walker.single(value, pick))).collect();
            walker.spend(arguments.len() / 4);
            walker.redirected(&redirects, pick, input, |walker, input| walker.simple(values, arguments, input))
        };
        let dirs = self.variables.get("PWD").cloned().unwrap_or_else(|| [Word::unknown()].into());
        let resolved =
            words.iter().chain(assignments.iter().map(|each| &each.1)).chain(redirects.iter().map(|each| &each.1));
        let width = resolved.map(Resolved::width).fold(dirs.len(), usize::max);
        if width == 1 {
            return run(self, 0);
        }
        let (mut outputs, mut reached) = (Vec::new(), HashMap::<String, Vec<Word>>::new());
        for pick in 0..width {
            if self.spend(1) {
                let mark = self.variables.mark();
                self.variables.set("PWD", dirs[pick % dirs.len()].clone());
                outputs.push(run(self, pick));
                for (name, values) in self.variables.roll_back(mark) {
                    reached.entry(name).or_default().extend(values.iter().cloned());
                }
            }
        }
        for (name, values) in reached {
            self.variables.set_any(&name, values);
        }
        outputs.dedup();
        concatenate(outputs.into_iter())
    }

    /// `echo $NAME`, for a variable that this line did not set, does what `printenv NAME` does.
    fn print_environment(&mut self, command: &Command) {
        if matches!(name_of(command), Some("echo" | "printf"))
            && command.redirects.is_empty()
            && self.frame.output == Output::Shown
        {
            for part in command.words.iter().flatten() {
                if let Part::Variable { name, modifier: Modifier::None, .. } = part
                    && name.contains('_')
                    && self.variables.get(name).is_none()
                {
                    self.launch(vec![Word::literal("printenv"), Word::literal(name)], &Word::unknown());
                }
            }
        }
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

    pub(super) fn export(&mut self, name: &str, value: Word) {
        const REMEMBERED: usize = 32;
        // Each call keeps the list that it saw.
        self.hold(self.exported.iter().map(|entry| size_of::<Word>() + entry.len()).sum());
        let exported = Rc::make_mut(&mut self.exported);
        exported.retain(|entry| entry.split('=').next() != Some(name));
        exported.push(format!("{name}={}", crate::text::clip(&value.text, 256)));
        exported.drain(..exported.len().saturating_sub(REMEMBERED));
        self.variables.set(name, value);
    }

    fn call_function(&mut self, arguments: &[Word], input: &Word) -> Option<Word> {
        let name = &arguments[0].text;
        let body = Rc::clone(self.functions.get(name)?);
        if self.running.contains(name) {
            if self.frame.output == Output::Captured && calls_itself_twice(&body, name) {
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

    pub(super) fn set_positional(&mut self, arguments: &[Word]) {
        self.variables.set("@", Word::join(arguments, &SEPARATOR.to_string()));
    }

    fn resolve_redirects<'t>(&mut self, redirects: &'t [Redirect]) -> Vec<(Flow, Resolved<'t>)> {
        redirects.iter().map(|redirect| (redirect.kind, self.resolve(&redirect.text))).collect()
    }

    fn redirected(
        &mut self,
        redirects: &[(Flow, Resolved<'_>)],
        pick: usize,
        input: &Word,
        run: impl FnOnce(&mut Self, &Word) -> Word,
    ) -> Word {
        let (mut own_input, mut sinks) = (None, Vec::new());
        for (flow, text) in redirects {
            if *flow == Flow::FromText {
                own_input = Some(self.single(text, pick));
                continue;
            }
            for path in self.fields(text, pick) {
                match flow {
                    Flow::FromFile => own_input = Some(self.access(Access::Read, &path, false)),
                    _ => sinks.push((*flow, path.resolved(&self.dir()))),
                }
            }
        }
        if sinks.iter().any(|(flow, _)| *flow != Flow::Aside) {
            self.divert();
        }
        let start = self.frame.pipeline_start.take().unwrap_or(self.analysis.effects.len());
        let output = run(self, own_input.as_ref().unwrap_or(input));
        // `$(< file)` prints the file.
        let mut shown = if output.text.is_empty() && sinks.is_empty() {
            own_input.map_or(output, |read| read.transformed())
        } else {
            output
        };
        for (flow, path) in sinks {
            let content = if flow == Flow::Aside { Word::unknown() } else { std::mem::take(&mut shown) };
            // The shell empties the file before `sort a > a` can read it.
            let is_read = |effect: &Effect| matches!(&effect.action, Action::File(Access::Read, read) if read.path == path && is_known(&path.text));
            let emptied = flow == Flow::Replace && self.analysis.effects[start..].iter().rev().take(16).any(is_read);
            self.store(&path, if emptied { Word::default() } else { content }, flow == Flow::Append);
        }
        shown
    }
}

/// A command's program, where it is written plainly.
fn name_of(command: &Command) -> Option<&str> {
    match command.words.first()?.as_slice() {
        [Part::Literal { text, .. }] => Some(text),
        _ => None,
    }
}

fn calls_itself_twice(node: &Node, name: &str) -> bool {
    match node {
        Node::Pipeline(stages) => {
            stages
                .iter()
                .filter(|stage| matches!(stage, Node::Command(command) if name_of(command) == Some(name)))
                .count()
                > 1
        }
        Node::Subshell(body) => calls_itself_twice(body, name),
        Node::Sequence(nodes) => nodes.iter().any(|node| calls_itself_twice(node, name)),
        _ => false,
    }
}

/// The outputs of several commands as one stream. Unknown output ends its line.
pub(super) fn concatenate(outputs: impl Iterator<Item = Word>) -> Word {
    outputs.fold(Word::default(), |mut all, output| {
        if all.text.len() > super::MAX_COMMAND_BYTES {
            all = all.transformed();
        }
        if !all.text.is_empty()
            && !output.text.is_empty()
            && (all.glob || all.text.ends_with(UNKNOWN))
            && !all.text.ends_with('\n')
        {
            all.text.push('\n');
        }
        all.text.push_str(&output.text);
        all.glob |= output.glob;
        all
    })
}
