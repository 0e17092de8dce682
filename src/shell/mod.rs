//! Reduces a command line to its effects, without running any of it.
//!
//! `parse` turns the text into a small tree. `walk` follows that tree as a shell would, keeping
//! track of directories, variables and what flows through pipes. `programs` says, as data, how each
//! program reads its arguments. Everything is bounded by size and depth, never by the clock, so the
//! same line always gives the same effects.

mod braces;
mod builtins;
mod call;
mod container;
mod effect;
mod expand;
mod files;
mod find;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod git;
mod heredoc;
mod launch;
mod oneliner;
mod outputs;
mod parse;
pub(crate) mod patch;
pub(crate) mod powershell;
mod programs;
mod query;
mod read_only;
mod search;
mod sed;
mod spelling;
mod syntax;
mod updates;
mod variables;
mod walk;
mod word;

use std::collections::BTreeSet;
use std::path::Path;

pub(crate) use self::call::{Call, Operand};
pub(crate) use self::effect::{Access, Action, Effect, Target};
pub(crate) use self::git::changes_git_config;
pub(crate) use self::launch::program_name;
pub(crate) use self::programs::{Catalogue, Program};
pub(crate) use self::search::Search;
pub(crate) use self::spelling::Spellings;
pub(crate) use self::word::{Word, is_known, shown};

pub(crate) const MAX_COMMAND_BYTES: usize = 1024 * 1024;
pub(crate) const MAX_NESTING: usize = 64;
/// Above what the longest line can hold, so only calls that multiply each other reach it.
pub(crate) const MAX_STEPS: usize = 600_000;
/// For what the effects of one line hold. A hook that runs out of memory lets the call through.
const MAX_HELD_BYTES: usize = 64 * 1024 * 1024;

/// A bound that a command line passed, which leaves part of it unread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Limit {
    #[error("the command is longer than the limit of 1 MiB")]
    Size,
    #[error("the command nests deeper than the limit of {MAX_NESTING} levels")]
    Nesting,
    #[error("the command's functions and loops unfold past the limit of {MAX_STEPS} steps")]
    Steps,
    #[error("the command has too many parts to be read within the limit of 256 MiB of memory")]
    Memory,
}

impl Limit {
    pub(crate) fn refusal(self) -> crate::error::Error {
        crate::error::Code::LimitExceeded.error(format!("Refused because {self}. Split it into simpler commands."))
    }
}

/// Where a command line starts.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub dir: &'a Path,
    pub home: &'a Path,
    pub programs: &'a Catalogue,
}

#[derive(Debug, Default)]
pub(crate) struct Analysis {
    pub effects: Vec<Effect>,
    pub limit: Option<Limit>,
}

impl Analysis {
    /// The folders that the call works in and the paths that it changes, as far as they are known.
    pub(crate) fn places(&self) -> BTreeSet<&Path> {
        let local = self.effects.iter().filter(|effect| !effect.remote);
        let words = local.filter_map(|effect| match &effect.action {
            Action::File(access, target) if access.changes_path() => Some(&target.path),
            Action::Run(_) => Some(&effect.dir),
            _ => None,
        });
        words.filter(|word| is_known(&word.text)).map(|word| Path::new(&word.text)).collect()
    }
}

pub(crate) fn analyse(command: &str, setting: Setting<'_>) -> Analysis {
    if command.len() > MAX_COMMAND_BYTES {
        return Analysis { effects: Vec::new(), limit: Some(Limit::Size) };
    }
    walk::Walker::new(setting).analyse(command)
}
