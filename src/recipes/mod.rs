//! Reads a Makefile or a justfile as text. Asking `make -n` would run the repository's code.
//!
//! `statements` splits a file into rules, variables and directives. `make` and `just` put those together into a `book`,
//! which gives each target's commands with the values of plain variables put in.
//!
//! What cannot be worked out is left for the shell, as `${NAME}` or `$(COMMAND)`. To whoever reads the commands next, it
//! is as unknown as any other variable.

mod book;
mod conditionals;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod just;
mod just_values;
mod make;
mod make_values;
mod reading;
mod statements;

pub(crate) use self::book::{Book, Surroundings};
pub(crate) use self::reading::{Invocation, Job};
pub(crate) use self::statements::{
    Dialect, JUSTFILES, MAKEFILES, Statement, StatementKind, default_goal, rules, statements,
};
