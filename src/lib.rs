//! agent-ops makes coding agents safe to leave alone. `ARCHITECTURE.md` has the map.
//!
//! Each group of modules below depends only on the groups after it.

// Entry points: the only code that prints.
pub mod cli;
pub mod hook;

// Features.
pub mod assay;
pub mod briefing;
pub mod doctor;
pub mod gate;
pub mod install;
pub mod office;
pub mod policy;
pub mod review;
pub mod run;
pub mod status;
pub mod task;
pub mod verify;
pub mod worktree;

// What the features share about one repository.
pub mod backup;
pub mod installation;
pub mod project;
pub mod session;
pub mod trust;
pub mod upkeep;

// Foundations.
pub mod agent;
pub mod config;
pub mod env;
pub mod error;
pub mod fs;
pub mod git;
pub mod harness;
pub mod ignored;
pub mod process;
pub mod schedule;
pub mod shell;
pub mod store;
mod templates;
pub mod text;

#[cfg(test)]
#[path = "../tests/it/support/seeded.rs"]
mod seeded;
