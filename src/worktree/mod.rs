//! A git worktree for each writer, and the way back to the target branch.
//!
//! A worktree passes through `making`, `setup`, `committing`, `landing` or `pull_request`, and `removing`.
//! Meanwhile `guard` keeps each writer inside its own. The files beside them hold what all of those share.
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
mod pull_request;
mod reclaim;
mod record;
mod remote;
mod removing;
mod setup;
mod survey;

pub(crate) use self::access::{current, get, is_landing};
pub(crate) use self::base::usual_target;
pub(crate) use self::committing::commit::{Committed, commit, commit_in};
pub(crate) use self::committing::for_done::{author_for, commit_for_done};
pub(crate) use self::error::{CommitError, LandingError};
pub(crate) use self::landing::approval::{changed_since, reject, take_rejections, to_approve};
pub(crate) use self::landing::conflict::{lay_out_conflict, sync};
pub(crate) use self::landing::finish::{Finish, Landing, approve, finish};
pub(crate) use self::landing::proposal::{Proposal, VerifierRun};
pub(crate) use self::layout::{FOLDER, branch_name, root};
pub(crate) use self::making::add::{add, for_harness, for_session, for_target};
pub(crate) use self::making::obtain::Added;
pub(crate) use self::making::resume::{Takeover, pass_on, resume};
pub(crate) use self::making::with_changes::{copy_changes, lacking_changes};
pub(crate) use self::ownership::{Writer, owner, require_owner};
pub(crate) use self::pull_request::publish::Published;
pub(crate) use self::reclaim::{home_of_stranded, reclaim, unrecorded};
pub(crate) use self::removing::remove::{IfUnsaved, Pruned, prune, remove};
pub(crate) use self::removing::rescue::{rescued_dir, restore_command};
pub(crate) use self::setup::set_up_if_skipped;
pub(crate) use self::survey::{Overlap, Surveyed, WorkSummary, overlaps, survey};
