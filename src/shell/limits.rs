//! The bounds on reading one command line. None depends on the clock, so a line always gets the same answer.

use crate::error::{Code, Error};

pub(super) const MAX_COMMAND_BYTES: usize = 1024 * 1024;
pub(super) const MAX_NESTING: usize = 64;
/// Above what the longest line can hold, so only calls that multiply each other reach it.
pub(super) const MAX_STEPS: usize = 600_000;
/// For what the effects of one line hold. A hook that runs out of memory lets the call through.
pub(super) const MAX_HELD_BYTES: usize = 64 * 1024 * 1024;

/// A longer script, Makefile or `package.json` is not read.
pub(super) const MAX_SCRIPT_BYTES: u64 = 256 * 1024;
/// How many scripts and targets may lead to one another.
pub(super) const MAX_SCRIPT_DEPTH: usize = 16;
/// For all the scripts of one line together, beside what the line itself takes.
pub(super) const MAX_SCRIPT_STEPS: usize = 200_000;
pub(super) const MAX_SCRIPT_HELD_BYTES: usize = 32 * 1024 * 1024;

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
    pub(crate) fn refusal(self) -> Error {
        Code::LimitExceeded.error(format!("Refused because {self}. Split it into simpler commands."))
    }
}
