//! Makes worktrees, restores damaged ones, and hands them to new owners.

pub(super) mod add;
mod create;
pub(super) mod obtain;
mod restore;
pub(super) mod resume;
mod start;
pub(super) mod with_changes;
