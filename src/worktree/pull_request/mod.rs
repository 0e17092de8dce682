//! The way to a target that takes work only by pull request.
//!
//! `publish` leads. It takes in what the remote has (`incoming`), names the `branch`, holds back a person's own work
//! (`personal_work`), pushes, and has `github` open or update the request with its `body`.
//!
//! No push is forced, and each names the proven commit by its id. No local branch but the worktree's own moves.

mod body;
mod branch;
pub(super) mod github;
pub(super) mod incoming;
pub(super) mod personal_work;
pub(super) mod publish;
