//! Gives a worktree what git does not carry: what `worktree.setup` installs, and the project's git hooks.

pub(super) mod git_hooks;
mod inputs;
pub(super) mod shared_hooks;
mod steps;

pub(crate) use self::steps::set_up_if_skipped;
pub(super) use self::steps::{note_if_unknown, refresh, run_first};
