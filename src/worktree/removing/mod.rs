//! Takes worktrees away, after saving what only they hold.

pub(super) mod remove;
pub(super) mod rescue;
pub(super) mod unsaved_work;
