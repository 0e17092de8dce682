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
pub mod guard;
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

pub use self::add::{add, for_harness, for_session, for_target, for_writer};
pub use self::commit::{commit, commit_in};
pub use self::conflict::{Synced, lay_out_conflict, sync};
pub use self::create::Added;
pub use self::finish::{Landing, finish};
pub use self::layout::{FOLDER, branch_name, branch_of, root};
pub use self::locks::is_landing;
pub use self::lookup::{current, get};
pub use self::ownership::{Writer, create_task_command, owner, require_owner};
pub use self::reclaim::{home_of_stranded, reclaim, unrecorded};
pub use self::remove::{Kept, Removal, prune, remove};
pub use self::rescue::{move_old_rescues, rescued_dir};
pub use self::resume::resume;
pub use self::survey::{Overlap, Surveyed, TaskLine, Work, overlaps, survey};
