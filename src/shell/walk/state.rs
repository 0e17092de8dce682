//! What the walker knows at one point of a command line, and the limits on its work.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::budget::Budget;
use super::secret_care::SecretCare;
use super::truth::Truth;
use super::variables::{PossibleValues, Variables};
use crate::shell::limits::{Limit, MAX_HELD_BYTES, MAX_NESTING, MAX_SCRIPT_HELD_BYTES, MAX_SCRIPT_STEPS, MAX_STEPS};
use crate::shell::syntax::Node;
use crate::shell::word::SEPARATOR;
use crate::shell::{Action, Analysis, Catalogue, Effect, FileTarget, ScriptPlace, Word};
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
    /// Says of a file whether the calling session wrote it.
    pub is_sessions_own: &'a dyn Fn(&Path) -> bool,
    pub frame: Frame,
    pub variables: Variables,
    /// `NAME=value` for the latest variables that were put in the environment.
    pub exported: Rc<Vec<String>>,
    pub functions: HashMap<String, Function>,
    /// What the `local` variables of the running functions hid.
    pub hidden: Vec<(String, Option<PossibleValues>)>,
    /// Whether the last command succeeded.
    pub status: Truth,
    /// How many tests of scripts were decided by what is only likely.
    pub guesses: usize,
    /// Set while commands are passed over.
    pub jump: Option<Jump>,
    /// How often the running function may have returned already.
    pub passed_returns: usize,
    /// How many `exit`s and `return`s were met, in any branch.
    pub exits_met: usize,
    /// The functions that have been called and have not returned.
    pub running: Vec<String>,
    pub traps: Vec<Trap>,
    /// What this line wrote to each path, in case it later runs or reads it.
    pub files: HashMap<String, Word>,
    /// Where each file that this line copied came from.
    pub copies: HashMap<String, Word>,
    pub secrets: SecretCare,
    /// Names that earlier commands mentioned, and so may have created.
    pub mentioned: HashSet<String>,
    /// The repositories that this line made.
    pub own_repositories: Vec<String>,
    /// The new folders that its scripts made.
    pub own_folders: Vec<PathBuf>,
    /// Where its scripts make a repository, new or not.
    pub cloned: Vec<PathBuf>,
    pub files_read: RefCell<BTreeSet<PathBuf>>,
    /// The files that this line read into its variables.
    pub sourced: Vec<Word>,
    pub effects: Vec<Effect>,
    pub leaves_a_job: bool,
    pub brace_budget: usize,
    pub script_budget: Budget,
    line_budget: Budget,
}

#[derive(Clone)]
pub(super) struct Function {
    pub body: Rc<Node>,
    /// Where a script defined it.
    pub place: Option<ScriptPlace>,
    /// As in the frame that defined it.
    pub pinned: bool,
}

/// The builtin that makes a script pass over commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Jump {
    Exit,
    Return,
    Break,
    Continue,
}

/// Code that `trap` set to run at the end.
pub(super) struct Trap {
    pub code: Word,
    pub span: Range<usize>,
    pub place: Option<ScriptPlace>,
}

/// What holds for the extent of one construct.
#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own, and any may hold with any other")]
pub(super) struct Frame {
    pub span: Range<usize>,
    /// Inside a script, the command that runs. `span` then stays on the typed command that led there.
    pub place: Option<ScriptPlace>,
    /// The file that the command has as its input.
    pub input_file: Option<Rc<Path>>,
    /// The file whose text a substitution among its words gave, as in `sh -c "$(cat FILE)"`.
    pub substituted_file: Option<Rc<Path>>,
    /// Inside a nested command line, whose own offsets mean nothing to the reader.
    pub pinned: bool,
    pub remote: bool,
    pub stdout: Stdout,
    /// Whether a failure here keeps the following commands from running.
    pub checked: bool,
    /// Inside a pipeline: how many effects there were when it began.
    pub pipeline_start: Option<usize>,
    /// Whether its output goes on to a program that may show it: through a pipe, or as an argument of `echo`.
    pub is_passed_on: bool,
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
    pub(super) fn new(setting: Setting<'a>, is_sessions_own: &'a dyn Fn(&Path) -> bool) -> Self {
        let mut variables = Variables::default();
        variables.set("HOME", Word::of_path(setting.home));
        variables.set("PWD", Word::of_path(setting.dir));
        variables.set("TMPDIR", Word::literal("/tmp"));
        Self {
            setting,
            is_sessions_own,
            frame: Frame::default(),
            variables,
            exported: Rc::default(),
            functions: HashMap::new(),
            hidden: Vec::new(),
            status: Truth::Unknown,
            guesses: 0,
            jump: None,
            passed_returns: 0,
            exits_met: 0,
            running: Vec::new(),
            traps: Vec::new(),
            files: HashMap::new(),
            copies: HashMap::new(),
            secrets: SecretCare::default(),
            mentioned: HashSet::new(),
            own_repositories: Vec::new(),
            own_folders: Vec::new(),
            cloned: Vec::new(),
            files_read: RefCell::default(),
            sourced: Vec::new(),
            effects: Vec::new(),
            leaves_a_job: false,
            brace_budget: BRACE_BUDGET,
            script_budget: Budget::new(MAX_SCRIPT_STEPS, MAX_SCRIPT_HELD_BYTES),
            line_budget: Budget::new(MAX_STEPS, MAX_HELD_BYTES),
        }
    }

    pub(super) fn finish(self) -> Analysis {
        Analysis {
            effects: self.effects,
            limit: self.line_budget.limit(),
            leaves_a_job: self.leaves_a_job,
            files_read: self.files_read.into_inner(),
        }
    }

    pub(super) fn emit(&mut self, action: Action) {
        if self.is_in_script() && self.is_no_certain_harm(&action) {
            return;
        }
        let effect = Effect {
            action,
            span: self.frame.span.clone(),
            place: self.frame.place.clone(),
            dir: self.dir(),
            remote: self.frame.remote,
            holds_for: None,
            given_command: None,
        };
        if self.hold(size_of::<Effect>() + effect.dir.weight() + effect.action.weight()) {
            self.effects.push(effect);
        }
    }

    pub(super) fn budget(&mut self) -> &mut Budget {
        if self.is_in_script() { &mut self.script_budget } else { &mut self.line_budget }
    }

    /// Counts memory against the limit, and says whether any is left.
    pub(super) fn hold(&mut self, bytes: usize) -> bool {
        self.budget().hold(bytes)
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
        self.budget().spend(steps)
    }

    /// Runs `work` one level further in, with a frame of its own.
    pub(super) fn nested(&mut self, work: impl FnOnce(&mut Self) -> Word) -> Word {
        if self.frame.depth >= MAX_NESTING {
            self.budget().reach(Limit::Nesting);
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
        self.jump = None;
        self.status = Truth::Unknown;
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
