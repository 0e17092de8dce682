//! The part of the shell's grammar that decides what runs, and with which arguments.

use std::ops::Range;
use std::rc::Rc;

#[derive(Debug)]
pub(super) enum Node {
    Command(SimpleCommand),
    /// One after the other.
    Sequence(Vec<Node>),
    /// Each runs only if the one before it succeeded.
    Chain(Vec<Node>),
    /// Each runs only if the one before it failed.
    Alternatives(Vec<Node>),
    /// `! command`
    Not(Box<Node>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    /// What `&` sends to the background.
    Job(Box<Node>),
    If(Vec<Branch>),
    Case {
        value: Text,
        arms: Vec<Arm>,
    },
    While {
        condition: Box<Node>,
        body: Box<Node>,
    },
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
    /// The operands and operators between a test's brackets.
    Test(Vec<Text>),
    /// Only its substitutions run.
    Arithmetic(Text),
}

#[derive(Debug)]
pub(super) struct Branch {
    /// An `else` has none.
    pub condition: Option<Node>,
    pub body: Node,
}

#[derive(Debug)]
pub(super) struct Arm {
    pub patterns: Vec<Text>,
    pub body: Node,
    /// Whether it ends in `;&` or `;;&`, so that a later arm may run too.
    pub falls_through: bool,
}

#[derive(Debug, Default)]
pub(super) struct SimpleCommand {
    pub assignments: Vec<VariableAssignment>,
    pub words: Vec<Text>,
    pub redirects: Vec<Redirect>,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub(super) struct VariableAssignment {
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
    /// `${NAME:?}`
    Required,
    /// `${NAME#PATTERN}` and `${NAME%PATTERN}`, with the operator as written.
    Trim {
        operator: &'static str,
        pattern: String,
    },
    /// `${NAME[2]}`
    Item(usize),
}

impl Node {
    pub(super) fn nothing() -> Self {
        Self::Sequence(Vec::new())
    }

    /// A list of one is that one.
    pub(super) fn group(mut nodes: Vec<Self>, many: fn(Vec<Self>) -> Self) -> Self {
        nodes.shrink_to_fit();
        if nodes.len() == 1 { nodes.remove(0) } else { many(nodes) }
    }

    /// `a || b || c`: all but the first may not run.
    pub(super) fn alternatives(chains: Vec<Self>) -> Self {
        Self::group(chains, Self::Alternatives)
    }

    /// The program of a simple command, where it is written plainly.
    pub(super) fn program(&self) -> Option<&str> {
        match self {
            Self::Command(command) => command.program(),
            _ => None,
        }
    }
}

impl SimpleCommand {
    /// Where it is written plainly.
    pub(super) fn program(&self) -> Option<&str> {
        match self.words.first()?.as_slice() {
            [Part::Literal { text, .. }] => Some(text),
            _ => None,
        }
    }
}

impl Part {
    pub(super) fn quoted(text: impl Into<String>) -> Self {
        Self::Literal { text: text.into(), quoted: true }
    }

    pub(super) fn unquoted(text: impl Into<String>) -> Self {
        Self::Literal { text: text.into(), quoted: false }
    }

    pub(super) fn variable(name: &str, quoted: bool) -> Self {
        Self::Variable { name: name.to_owned(), modifier: Modifier::None, quoted }
    }
}
