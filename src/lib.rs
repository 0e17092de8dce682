//! agent-ops makes coding agents safe to leave alone. `ARCHITECTURE.md` has the map.
//!
//! This library is the inside of one binary, and promises nothing. Only what the binary, its tests and its fuzz targets
//! call is public. Each group of modules below depends only on the groups after it.

// Entry points: the only code that prints.
mod cli;
mod hook;

// Features.
mod assay;
mod briefing;
mod ci;
mod doctor;
mod gate;
mod install;
mod journal;
mod notify;
mod office;
mod policy;
mod recap;
mod review;
mod run;
mod status;
mod task;
mod worktree;

// What each tool call changed, and the way back.
mod history;

// Is it proven? `verify` runs the checks, `facts` gathers, `proof` decides, and `advice` finds the words.
mod advice;
mod facts;
mod proof;
mod verify;

// What the features share about one repository.
mod backup;
mod installation;
mod project;
mod session;
mod trust;
mod upkeep;

// Services.
mod agent;
mod snapshot;
mod store;

// Foundations.
mod config;
mod debug_log;
mod env;
mod error;
mod fs;
mod git;
mod harness;
mod ignored;
mod model;
mod outcome;
mod process;
mod recipes;
mod schedule;
mod shell;
mod templates;
mod text;

// For tests.
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
#[cfg(test)]
mod generated;
#[cfg(test)]
#[path = "../tests/it/support/seeded.rs"]
mod seeded;
pub mod testing;

pub use self::cli::run_command;
pub use self::hook::answer_hook;
