//! What an undo does not take back, and why.

use std::path::PathBuf;

pub(crate) struct LeftAlone {
    pub subject: Subject,
    pub reason: &'static str,
}

impl LeftAlone {
    pub(super) const CHANGED_SINCE: &str = "it has changed since";

    /// Whether a person would get it back by naming it.
    pub(crate) fn yields_to_a_person(&self) -> bool {
        self.reason == Self::CHANGED_SINCE
    }
}

pub(crate) enum Subject {
    Path(PathBuf),
    /// The staged version of a path.
    Staged(PathBuf),
    /// HEAD, a branch or the stash, in words.
    Ref(String),
}
