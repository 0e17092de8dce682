//! Follows the syntax tree as a shell would, and records effects in place of causing them.
//!
//! `state` holds the walker. Every other file adds the methods for one job, and they call each other as the shell's own
//! parts do: `tree` follows the syntax, `expand` makes words, and `launch` starts a program, which may run more code.
//!
//! A method that runs something returns what that prints, as far as it is known. A branch that may not run is followed
//! all the same, so the effects are those that the line could have.
//!
//! `scripts`, `packages`, `targets` and `interpreters` lead into code on the disk. There the walk is more sparing: `branches` leaves out
//! what is known not to run, and `certainty` what is no certain harm.

mod branches;
mod budget;
mod builtins;
mod certainty;
mod conditions;
mod container;
mod environment;
mod expand;
mod files;
mod find;
mod functions;
mod git;
mod git_expiry;
mod globs;
mod grep;
mod interpreters;
mod launch;
mod mirror;
mod oneliner;
mod outputs;
mod packages;
mod parallel;
mod query;
mod redirects;
mod runners;
mod scripts;
mod secret_care;
mod secret_files;
mod sed;
mod state;
mod targets;
mod tree;
mod truth;
mod updates;
mod variables;
mod workspaces;

pub(crate) use self::git::changes_git_config;
pub(super) use self::query::query_actions;
pub(crate) use self::state::Setting;
pub(crate) use self::tree::{analyse, analyse_for_session};
