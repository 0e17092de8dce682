//! Tells a change's checks from its code.
//!
//! The checks are all that decides whether a test passes, other than the code under test. `tools.toml` lists them for
//! each tool, `launch` finds the scripts and targets that start it, and the config adds more. For each changed file that
//! holds some, [`ChangedCheck`] says what the file would be with the base's checks and the new code.

mod catalogue;
mod check;
mod classify;
mod doctests;
mod files;
#[cfg(any(test, fuzzing))]
pub(super) mod fuzzing;
mod helpers;
mod launch;
mod loaded;
mod moves;
mod names;
pub(super) mod outline;
mod rust_files;
mod rust_tests;
mod sections;
mod targets;

pub(super) use self::check::{ChangedCheck, CheckRole};
pub(super) use self::classify::{ChangedChecks, may_hold_checks};
pub(super) use self::files::ChangedFiles;
pub(super) use self::names::{is_test_path, stem_of};
