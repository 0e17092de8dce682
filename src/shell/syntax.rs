//! The part of the shell's grammar that decides what runs, and with which arguments.

use std::ops::Range;
use std::rc::Rc;

#[derive(Debug)]
pub(super) enum Node {
    Command(Command),
    /// One after the other.
    Sequence(Vec<Node>),
    /// Each runs only if the one before it succeeded.
    Chain(Vec<Node>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    /// A branch or a loop body, which may not run.
    Maybe(Box<Node>),
    For {
        name: String,
        items: Vec<Text>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
    Redirected {
        body: Box<Node>,
        redirects: Vec<Redirect>,
        span: Range<usize>,
    },
    /// A test or arithmetic, where only the substitutions run.
    Test(Text),
}

#[derive(Debug, Default)]
pub(super) struct Command {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Text>,
    pub redirects: Vec<Redirect>,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Assignment {
    pub name: String,
    pub value: Text,
}

#[derive(Debug)]
pub(super) struct Redirect {
    pub kind: Flow,
    pub text: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    /// `< FILE`
    FromFile,
    /// A heredoc or a here-string.
    FromText,
    /// `> FILE`
    Replace,
    /// `>> FILE`
    Append,
    /// Another descriptor than stdout goes to a file.
    Aside,
}

/// One word before expansion.
pub(super) type Text = Vec<Part>;

#[derive(Debug)]
pub(super) enum Part {
    Literal {
        text: String,
        quoted: bool,
    },
    Variable {
        name: String,
        modifier: Modifier,
        quoted: bool,
    },
    /// `$(…)` or backticks.
    Substitution {
        body: Node,
        quoted: bool,
    },
    /// `<(…)`
    Process(Node),
    /// `(a b c)` in an assignment.
    Array(Vec<Text>),
    /// A value that we do not compute; the parts inside it still run.
    Opaque(Text),
}

#[derive(Debug)]
pub(super) enum Modifier {
    None,
    /// `${NAME:-TEXT}`
    Default(Text),
    /// `${NAME#PATTERN}` and `${NAME%PATTERN}`, with the operator as written.
    Trim {
        operator: &'static str,
        pattern: String,
    },
    /// `${NAME[2]}`
    Item(usize),
}

impl Part {
    pub(super) fn quoted(text: impl Into<String>) -> Self {
        Self::Literal { text: text.into(), quoted: true }
    }
}
