//! A git worktree for each writer, and the way back to the target branch.
//!
//! Locks are taken in this order: the landing, one worktree's own, then git's list of worktrees.

mod add;
mod base;
mod checks;
mod commit;
mod conflict;
mod create;
mod fast_forward;
mod finish;
mod git_hooks;
pub(crate) mod guard;
mod integrate;
mod interruption;
mod layout;
mod locks;
mod lookup;
mod markers;
mod note;
mod ownership;
mod reclaim;
mod record;
mod remove;
mod rescue;
mod resume;
mod set_aside;
mod setup;
mod shared_hooks;
mod soundness;
mod sparse;
mod staging;
mod submodules;
mod survey;
mod taken_back;
mod unsaved_work;

pub(crate) use self::add::{add, for_harness, for_session, for_target, for_writer};
pub(crate) use self::commit::{commit, commit_in};
pub(crate) use self::conflict::{lay_out_conflict, sync};
pub(crate) use self::create::Added;
pub(crate) use self::finish::{Landing, finish};
pub(crate) use self::layout::{FOLDER, branch_name, root};
pub(crate) use self::locks::is_landing;
pub(crate) use self::lookup::{current, get};
pub(crate) use self::ownership::{Writer, owner, require_owner};
pub(crate) use self::reclaim::{home_of_stranded, reclaim, unrecorded};
pub(crate) use self::remove::{Kept, prune, remove};
pub(crate) use self::rescue::rescued_dir;
pub(crate) use self::resume::resume;
pub(crate) use self::survey::{Overlap, Surveyed, Work, overlaps, survey};
