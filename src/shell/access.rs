//! What a call does to a path.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Access {
    /// The content is printed or piped on.
    Read,
    /// The content goes into variables and is not shown.
    Load,
    /// The source of a local copy.
    Copy,
    /// The content leaves the machine.
    Send,
    /// Added to git's index.
    Stage,
    Write,
    /// A write that replaces all the content, as `>` does. `write` in a rule covers it.
    Replace,
    /// The content is destroyed in place.
    Erase,
    /// Git replaces the content with a stored version.
    Revert,
    /// The source of a move.
    Move,
    Delete,
    /// A change of mode or owner.
    Alter,
    /// A tool makes or changes files at or below the path, as a formatter or `git pull` does.
    Update,
}

impl Access {
    pub(crate) fn changes_path(self) -> bool {
        !matches!(self, Self::Read | Self::Load | Self::Copy | Self::Send | Self::Stage)
    }
}
