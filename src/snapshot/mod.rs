//! Takes, compares, reads and writes out the content of a checkout.
//!
//! A snapshot is what `git add --all` would stage, whatever the index's flags, the attributes and the user's settings tell
//! git not to look at. Taking one hashes files and copies none. A file is copied only when a diff or a scratch checkout
//! needs it, and a large one never. All that is written goes to our state, so `.git` may be read-only.

mod blobs;
mod cache;
mod change;
mod diff;
mod index;
mod objects;
mod take;
mod write_out;

pub(crate) use self::change::{Change, ChangeKind};
pub(crate) use self::diff::FileDiff;
pub(crate) use self::objects::Snapshots;
