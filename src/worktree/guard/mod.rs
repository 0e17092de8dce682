//! Keeps each writer's changes inside its own worktrees, by judging each tool call before it runs.
//!
//! A check returns the refusal, if there is one. Its own error means that it could not judge.

mod git_add;
mod locate;
mod own_commands;
mod shared_state;
mod writes;

pub(crate) use self::locate::may_write;
pub(crate) use self::writes::{Guard, check_entry};
