//! What a tool call would do. Rules match these, never raw text.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::access::Access;
use super::call::Call;
use super::mcp::McpCall;
use super::script::ScriptPlace;
use super::search::Search;
use super::word::{Word, shown};

#[derive(Clone, Debug)]
pub(crate) struct Effect {
    pub action: Action,
    /// The part of the command line that causes it.
    pub span: Range<usize>,
    /// The command that causes it, if that part only starts a script.
    pub place: Option<ScriptPlace>,
    /// The directory in which it happens.
    pub dir: Word,
    /// Whether it happens on another machine or in a container.
    pub remote: bool,
    /// Where a script goes on although it failed or did not run: how many of the next effects can count on it.
    pub holds_for: Option<usize>,
    /// The command that an MCP tool was given, if that starts the script in which it happens.
    pub given_command: Option<Rc<str>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Run(Rc<Call>),
    File(Access, FileTarget),
    Search(Rc<Search>),
    /// The call of an MCP tool as a whole. What it is understood to do has effects of its own.
    Mcp(Rc<McpCall>),
    /// One statement for a database: lower case, single-spaced, with its strings emptied.
    Query {
        statement: String,
        file: Option<FileTarget>,
    },
    /// Text from the network is run as code.
    RunDownload,
    /// A function starts copies of itself without end.
    ForkBomb,
    /// Text that the call writes or carries, in which to look for credentials.
    Content {
        text: Rc<str>,
        file: Option<FileTarget>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FileTarget {
    /// Absolute, unless it starts with unknown text.
    pub path: Word,
    /// Whether everything beneath it is affected too.
    pub recursive: bool,
}

impl FileTarget {
    pub(crate) fn file(path: &Path) -> Self {
        Self { path: Word::of_path(path), recursive: false }
    }
}

impl Effect {
    /// A path as seen from its directory.
    pub(crate) fn located(&self, path: &str) -> Word {
        Word::literal(path).resolved(&self.dir)
    }

    /// An effect of a file tool, which has no command line.
    pub(crate) fn of_tool(action: Action, dir: &Path) -> Self {
        Self {
            action,
            span: 0..0,
            place: None,
            dir: Word::of_path(dir),
            remote: false,
            holds_for: None,
            given_command: None,
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.remote { "remotely: " } else { "" }, self.action)
    }
}

impl Action {
    /// The text that the call writes or carries, if this action stands for that.
    pub(crate) fn content(&self) -> Option<&str> {
        match self {
            Self::Content { text, .. } => Some(text),
            _ => None,
        }
    }

    /// Roughly the memory that it holds.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Run(call) => call.weight(),
            Self::File(_, target) => target.path.weight(),
            Self::Search(search) => {
                let texts = search.lines.iter().chain(&search.includes).chain(&search.excludes);
                let roots = search.roots.iter().map(Word::weight);
                texts.map(|text| size_of::<Word>() + text.len()).chain(roots).sum()
            }
            Self::Query { statement, file } => statement.len() + file.as_ref().map_or(0, |file| file.path.weight()),
            Self::Content { text, .. } => text.len(),
            Self::Mcp(_) | Self::RunDownload | Self::ForkBomb => 0,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(call) => write!(f, "run {}", shown(&call.line())),
            Self::File(access, target) => {
                let depth = if target.recursive { " (recursive)" } else { "" };
                write!(f, "{} {}{depth}", format!("{access:?}").to_lowercase(), target.path)
            }
            Self::Search(search) => write!(f, "search {}", Word::join(&search.roots, " ")),
            Self::Query { statement, .. } => write!(f, "query {}", shown(statement)),
            Self::Mcp(call) => write!(f, "call {}", call.name),
            Self::RunDownload => f.write_str("run downloaded code"),
            Self::ForkBomb => f.write_str("fork without end"),
            Self::Content { file: Some(file), .. } => write!(f, "put text in {}", file.path),
            Self::Content { file: None, .. } => f.write_str("carry literal text"),
        }
    }
}
