//! Reduces a command line to its effects, without running any of it.
//!
//! `parse` turns the text into a small tree. `walk` follows that tree as a shell would, keeping
//! track of directories, variables and what flows through pipes. `programs` says, as data, how each
//! program reads its arguments. Everything is bounded by size and depth, never by the clock, so the
//! same line always gives the same effects while the files stay the same.
//!
//! The walk goes on into the scripts, package scripts and targets that a line starts. An effect from one of those carries
//! its `script` place.

mod access;
mod analysis;
mod braces;
mod call;
mod effect;
mod escapes;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod limits;
pub(crate) mod mcp;
mod mcp_effects;
pub(crate) mod overwriting;
mod parse;
pub(crate) mod patch;
pub(crate) mod powershell;
mod programs;
mod read_only;
mod script;
mod search;
mod spelling;
mod syntax;
mod walk;
mod word;

pub(crate) use self::access::Access;
pub(crate) use self::analysis::Analysis;
pub(crate) use self::call::{Call, Operand};
pub(crate) use self::effect::{Action, Effect, FileTarget};
pub(crate) use self::limits::Limit;
pub(crate) use self::mcp_effects::analyse_mcp;
pub(crate) use self::programs::{Catalogue, Program, program_name};
pub(crate) use self::script::ScriptPlace;
pub(crate) use self::search::Search;
pub(crate) use self::spelling::Spellings;
pub(crate) use self::walk::{Setting, analyse, analyse_for_session, changes_git_config};
pub(crate) use self::word::{Word, is_known};
