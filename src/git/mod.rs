//! The one door to the user's `git`.
//!
//! Git runs with no optional locks, no prompts and no editor, so that a question never writes and never waits for a
//! person. Answers are read from exit statuses and from the formats that git keeps stable for scripts. Only [`Repo`]
//! and [`worktree_record`] read git's folder by themselves, because the hook cannot afford a child.

mod branches;
mod command;
mod diff;
mod files;
mod merging;
mod records;
mod reflog;
mod remotes;
mod repo;
mod revisions;
mod settings;
mod squashes;
mod status;
mod tree_entry;
pub(crate) mod worktree_record;

pub(crate) use self::command::Git;
pub(crate) use self::diff::{EntryChange, FilePatch};
pub(crate) use self::records::{gitlinks_in, join_record, path_list, paths_in, records, split_record};
pub(crate) use self::remotes::{RemoteBranches, tracking_ref};
pub(crate) use self::repo::Repo;
pub(crate) use self::status::GitStatus;
pub(crate) use self::tree_entry::TreeEntry;

/// Holds a note on each commit that was landed.
pub(crate) const LANDING_NOTES: &str = "refs/notes/agent-ops";
