//! What the walker knows at one point of a command line, and the limits on its work.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::variables::Variables;
use crate::shell::limits::{Limit, MAX_HELD_BYTES, MAX_NESTING, MAX_STEPS};
use crate::shell::parse::Parser;
use crate::shell::syntax::Node;
use crate::shell::word::SEPARATOR;
use crate::shell::{Action, Analysis, Catalogue, Effect, FileTarget, Word};
use crate::text;

/// The bytes that brace expansion may add to one command line.
const BRACE_BUDGET: usize = 256 * 1024;

/// Where a command line starts.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub dir: &'a Path,
    pub home: &'a Path,
    pub programs: &'a Catalogue,
}

pub(super) struct Walker<'a> {
    pub setting: Setting<'a>,
    pub parser: Parser,
    pub frame: Frame,
    pub variables: Variables,
    /// `NAME=value` for the latest variables that were put in the environment.
    pub exported: Rc<Vec<String>>,
    pub functions: HashMap<String, Rc<Node>>,
    /// The functions that have been called and have not returned.
    pub running: Vec<String>,
    pub traps: Vec<Trap>,
    /// What this line wrote to each path, in case it later runs or reads it.
    pub files: HashMap<String, Word>,
    /// Where each file that this line copied came from.
    pub copies: HashMap<String, Word>,
    /// The secret files that this line copied, moved or tested for.
    pub secrets_cared_for: HashSet<String>,
    /// Names that earlier commands mentioned, and so may have created.
    pub mentioned: HashSet<String>,
    /// The repositories that this line made.
    pub own_repositories: Vec<String>,
    /// The files that this line read into its variables.
    pub sourced: Vec<Word>,
    pub effects: Vec<Effect>,
    pub leaves_a_job: bool,
    pub brace_budget: usize,
    steps: usize,
    held_bytes: usize,
    limit: Option<Limit>,
}

/// Code that `trap` set to run at the end.
pub(super) struct Trap {
    pub code: Word,
    pub span: Range<usize>,
}

/// What holds for the extent of one construct.
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub span: Range<usize>,
    /// Inside a nested command line, whose own offsets mean nothing to the reader.
    pub pinned: bool,
    pub remote: bool,
    pub stdout: Stdout,
    /// Whether a failure here keeps the following commands from running.
    pub checked: bool,
    /// Inside a pipeline: how many effects there were when it began.
    pub pipeline_start: Option<usize>,
    pub depth: usize,
}

/// Where a command's output ends up.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stdout {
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
        variables.set("HOME", Word::of_path(setting.home));
        variables.set("PWD", Word::of_path(setting.dir));
        variables.set("TMPDIR", Word::literal("/tmp"));
        Self {
            setting,
            parser: Parser::default(),
            frame: Frame::default(),
            variables,
            exported: Rc::default(),
            functions: HashMap::new(),
            running: Vec::new(),
            traps: Vec::new(),
            files: HashMap::new(),
            copies: HashMap::new(),
            secrets_cared_for: HashSet::new(),
            mentioned: HashSet::new(),
            own_repositories: Vec::new(),
            sourced: Vec::new(),
            effects: Vec::new(),
            leaves_a_job: false,
            brace_budget: BRACE_BUDGET,
            steps: 0,
            held_bytes: 0,
            limit: None,
        }
    }

    pub(super) fn finish(self) -> Analysis {
        Analysis { effects: self.effects, limit: self.limit.or(self.parser.limit), leaves_a_job: self.leaves_a_job }
    }

    pub(super) fn emit(&mut self, action: Action) {
        let effect = Effect { action, span: self.frame.span.clone(), dir: self.dir(), remote: self.frame.remote };
        if self.hold(size_of::<Effect>() + effect.dir.weight() + effect.action.weight()) {
            self.effects.push(effect);
        }
    }

    /// Counts memory against the limit, and says whether any is left.
    pub(super) fn hold(&mut self, bytes: usize) -> bool {
        self.held_bytes += bytes;
        if self.held_bytes > MAX_HELD_BYTES {
            self.limit.get_or_insert(Limit::Memory);
        }
        self.held_bytes <= MAX_HELD_BYTES
    }

    pub(super) fn dir(&self) -> Word {
        self.variables.first("PWD")
    }

    pub(super) fn move_to(&mut self, dir: &Word) {
        self.variables.set("PWD", dir.resolved(&self.dir()));
    }

    pub(super) fn target(&self, path: &Word, recursive: bool) -> FileTarget {
        FileTarget { path: path.resolved(&self.dir()), recursive }
    }

    /// Counts work against the limit, and says whether any is left.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            self.limit.get_or_insert(Limit::Steps);
        }
        self.steps <= MAX_STEPS && self.held_bytes <= MAX_HELD_BYTES
    }

    /// Runs `work` one level further in, with a frame of its own.
    pub(super) fn nested(&mut self, work: impl FnOnce(&mut Self) -> Word) -> Word {
        if self.frame.depth >= MAX_NESTING {
            self.limit.get_or_insert(Limit::Nesting);
            return Word::unknown();
        }
        self.framed(|walker| {
            walker.frame.depth += 1;
            work(walker)
        })
    }

    /// Runs `work`, and then takes back what it changed in the frame.
    pub(super) fn framed(&mut self, work: impl FnOnce(&mut Self) -> Word) -> Word {
        let outer = self.frame.clone();
        let output = work(self);
        self.frame = outer;
        output
    }

    /// Runs `work` as another process: its variables and directory are its own.
    pub(super) fn isolated(&mut self, work: impl FnOnce(&mut Self) -> Word) -> Word {
        let mark = self.variables.mark();
        let exported = Rc::clone(&self.exported);
        let output = self.framed(work);
        self.variables.roll_back(mark);
        self.exported = exported;
        output
    }

    pub(super) fn export(&mut self, name: &str, value: Word) {
        const REMEMBERED: usize = 32;
        // Each call keeps the list that it saw.
        self.hold(self.exported.iter().map(|entry| size_of::<Word>() + entry.len()).sum());
        let exported = Rc::make_mut(&mut self.exported);
        exported.retain(|entry| entry.split('=').next() != Some(name));
        exported.push(format!("{name}={}", text::clip(&value.text, 256)));
        exported.drain(..exported.len().saturating_sub(REMEMBERED));
        self.variables.set(name, value);
    }

    pub(super) fn set_positional(&mut self, arguments: &[Word]) {
        self.variables.set("@", Word::join(arguments, &SEPARATOR.to_string()));
    }

    /// From here on, output goes into a pipe, a file or a substitution.
    pub(super) fn divert(&mut self) {
        if self.frame.stdout == Stdout::Shown {
            self.frame.stdout = Stdout::Captured;
        }
    }
}
