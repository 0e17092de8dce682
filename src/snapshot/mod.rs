//! Takes, compares, reads, writes out and collects the content of a checkout.
//!
//! A snapshot is what `git add --all` would stage, whatever the index's flags, the attributes and the user's settings tell
//! git not to look at. Taking one hashes files and copies none. A file is copied only when a diff or a scratch checkout
//! needs it, and a large one never. All that is written goes to our state, so `.git` may be read-only. What was written
//! stays for as long as a record refers to it.

mod blobs;
mod cache;
mod collect;
mod compare;
mod index;
mod nested;
mod objects;
mod take;
mod versions;
mod write_out;

pub(crate) use self::compare::{Change, ChangeKind};
pub(crate) use self::objects::Snapshots;
pub(crate) use self::versions::{FileVersion, FileVersions, Replacement};
