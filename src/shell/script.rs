//! Code that a command line runs from a file, and the way from the line to one command in it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::fs::path;
use crate::text;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Script {
    /// The command that started it, unless that was typed.
    pub caller: Option<ScriptPlace>,
    pub file: PathBuf,
    pub part: ScriptPart,
    pub code: String,
}

/// Which part of its file a script is.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum ScriptPart {
    /// Shell code that starts on this line.
    FromLine(usize),
    /// An entry of a `package.json`.
    Named(String),
    /// All of a file in another language, whose reader keeps no positions.
    Program,
}

/// One command of a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ScriptPlace {
    pub(super) script: Rc<Script>,
    pub(super) span: Range<usize>,
}

impl ScriptPlace {
    pub(crate) fn file(&self) -> &Path {
        &self.script.file
    }

    /// As it is written. `None` where only the file is known.
    pub(crate) fn command(&self) -> Option<&str> {
        self.script.code.get(self.span.clone()).filter(|command| !command.is_empty())
    }

    /// This place, then that of its caller, and so on.
    pub(super) fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |place| place.script.caller.as_ref())
    }

    /// Each stop on the way from the `typed` command to here, such as `scripts/db.sh:12`. Files are named from `dir`.
    pub(crate) fn way(&self, typed: &str, dir: &Path) -> Vec<String> {
        let mut places: Vec<_> = self.outwards().collect();
        // `npm run fresh` names its own first stop.
        if let [_, .., first] = places[..]
            && matches!(&first.script.part, ScriptPart::Named(name) if typed.split(' ').any(|word| word == name))
        {
            places.pop();
        }
        places.iter().rev().map(|place| place.stop(dir)).collect()
    }

    /// Such as `scripts/db.sh:12`, with the file named from `dir`.
    pub(crate) fn stop(&self, dir: &Path) -> String {
        let file = path::shown(&self.script.file, dir);
        match &self.script.part {
            ScriptPart::FromLine(first) => {
                let before = self.script.code.get(..self.span.start).unwrap_or_default();
                format!("{file}:{}", first - 1 + text::line_of(before, before.len()))
            }
            ScriptPart::Named(name) => format!("{file} ({name})"),
            ScriptPart::Program => file,
        }
    }
}
