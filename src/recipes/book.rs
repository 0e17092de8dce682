//! The recipes and variables of one Makefile or justfile, with those of the files that it includes.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::statements::Dialect;

/// Stands for a value that is not worked out. No shell has this variable.
pub(super) const UNKNOWN_VALUE: &str = "${unknown_value}";
/// Variables that name each other could grow a value without end.
pub(super) const MAX_VALUE_BYTES: usize = 16 * 1024;
const MAX_FILES: usize = 32;

pub(super) type Values = BTreeMap<String, String>;

/// What a file is read with.
pub(crate) struct Surroundings<'a> {
    /// Where the commands run.
    pub folder: &'a str,
    /// Gives the text of a file that is named from that folder.
    pub read: &'a dyn Fn(&str) -> Option<String>,
    pub environment: Values,
    /// The `NAME=value` arguments, which win over what the file says.
    pub overrides: Values,
}

pub(crate) struct Book {
    pub(super) dialect: Dialect,
    pub(super) folder: String,
    pub(super) recipes: BTreeMap<String, Recipe>,
    /// Make's are as written, and just's are worked out.
    pub(super) variables: Values,
    pub(super) overridden: BTreeSet<String>,
    pub(super) exported: BTreeSet<String>,
    pub(super) exports_all: bool,
    /// Whether a recipe's arguments are also `$1` and so on.
    pub(super) passes_arguments: bool,
    pub(super) aliases: BTreeMap<String, String>,
    pub(super) first_target: Option<String>,
    opened: Vec<Rc<str>>,
    size: usize,
}

#[derive(Default)]
pub(super) struct Recipe {
    pub needs: Vec<Need>,
    /// As written.
    pub lines: Vec<Line>,
    pub parameters: Vec<Parameter>,
    /// The variables that make sets for this target alone.
    pub variables: Values,
    pub asks_first: bool,
    /// Where it runs, if not in the book's folder.
    pub folder: Option<String>,
    pub stays_in_callers_folder: bool,
}

/// A target that runs with another.
pub(super) struct Need {
    pub name: String,
    /// As written.
    pub arguments: Vec<String>,
}

pub(super) struct Parameter {
    pub name: String,
    /// As written.
    pub default: Option<String>,
    pub takes_the_rest: bool,
    pub is_required: bool,
    pub is_exported: bool,
}

/// What one shell is given to run.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub file: Rc<str>,
    pub number: usize,
    pub text: String,
}

impl Book {
    pub(super) fn empty(dialect: Dialect, folder: &str) -> Self {
        Self {
            dialect,
            folder: folder.to_owned(),
            recipes: BTreeMap::new(),
            variables: Values::new(),
            overridden: BTreeSet::new(),
            exported: BTreeSet::new(),
            exports_all: false,
            passes_arguments: false,
            aliases: BTreeMap::new(),
            first_target: None,
            opened: Vec::new(),
            size: 0,
        }
    }

    /// The bytes of all its files.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// `None` for a file that is missing, or that has been read already.
    pub(super) fn open(&mut self, name: &str, surroundings: &Surroundings<'_>) -> Option<File> {
        if self.opened.len() == MAX_FILES || self.opened.iter().any(|opened| **opened == *name) {
            return None;
        }
        let text = (surroundings.read)(name)?.replace("\r\n", "\n");
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        self.opened.push(name.into());
        self.size += text.len();
        Some(File { name: name.into(), text, line_ends })
    }
}

pub(super) struct File {
    pub name: Rc<str>,
    pub text: String,
    line_ends: Vec<usize>,
}

impl File {
    /// `part` is a slice of its text.
    pub(super) fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    /// `command` is a slice of its text.
    pub(super) fn line(&self, command: &str) -> Line {
        let offset = self.offset_of(command);
        let number = 1 + self.line_ends.partition_point(|end| *end < offset);
        Line { file: Rc::clone(&self.name), number, text: command.to_owned() }
    }
}
