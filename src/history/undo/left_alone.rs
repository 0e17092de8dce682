//! What an undo does not take back, and why.

use std::path::PathBuf;

pub(crate) struct LeftAlone {
    pub subject: Subject,
    pub reason: &'static str,
}

pub(crate) enum Subject {
    Path(PathBuf),
    /// The staged version of a path.
    Staged(PathBuf),
    /// HEAD, a branch or the stash, in words.
    Ref(String),
}
