//! Follows the syntax tree as a shell would, and records effects in place of causing them.
//!
//! `state` holds the walker. Every other file adds the methods for one job, and they call each other as the shell's own
//! parts do: `tree` follows the syntax, `expand` makes words, and `launch` starts a program, which may run more code.
//!
//! A method that runs something returns what that prints, as far as it is known. A branch that may not run is followed
//! all the same, so the effects are those that the line could have.

mod builtins;
mod container;
mod expand;
mod files;
mod find;
mod git;
mod git_expiry;
mod grep;
mod launch;
mod mirror;
mod oneliner;
mod outputs;
mod parallel;
mod query;
mod runners;
mod secret_files;
mod sed;
mod state;
mod tree;
mod updates;
mod variables;

pub(crate) use self::git::changes_git_config;
pub(super) use self::query::query_actions;
pub(crate) use self::state::Setting;
pub(crate) use self::tree::analyse;
