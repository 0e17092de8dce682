//! A git worktree for each writer, and the way back to the target branch.
//!
//! A worktree passes through `making`, `setup`, `committing`, `landing` and `removing`. Meanwhile `guard` keeps each
//! writer inside its own. The files beside them hold what all of those share.
//!
//! Every command here can be killed at any step and run again, and none destroys work that exists nowhere else.

mod access;
mod base;
mod committing;
mod error;
pub(crate) mod guard;
mod landing;
mod layout;
mod making;
mod ownership;
mod preconditions;
mod reclaim;
mod record;
mod removing;
mod setup;
mod survey;

pub(crate) use self::access::{current, get, is_landing};
pub(crate) use self::committing::commit::{Committed, commit, commit_in};
pub(crate) use self::error::{CommitError, LandingError};
pub(crate) use self::landing::conflict::{lay_out_conflict, sync};
pub(crate) use self::landing::finish::{Landing, finish};
pub(crate) use self::layout::{FOLDER, branch_name, root};
pub(crate) use self::making::add::{add, for_harness, for_session, for_target};
pub(crate) use self::making::obtain::Added;
pub(crate) use self::making::resume::{Takeover, resume};
pub(crate) use self::ownership::{Writer, owner, require_owner};
pub(crate) use self::reclaim::{home_of_stranded, reclaim, unrecorded};
pub(crate) use self::removing::remove::{IfUnsaved, Pruned, prune, remove};
pub(crate) use self::removing::rescue::rescued_dir;
pub(crate) use self::survey::{Overlap, Surveyed, WorkSummary, overlaps, survey};
