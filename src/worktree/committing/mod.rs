//! Commits a worktree's changes, and knows what no commit may hold. A landing asks the same of commits made by hand.

pub(super) mod commit;
pub(super) mod for_done;
pub(super) mod markers;
pub(super) mod staging;
pub(super) mod submodules;
pub(super) mod trailers;
pub(super) mod unwanted;
