//! Saves what a tool call could destroy, records what it changed, and takes that back.
//!
//! Before a call that may write, `reach` says which places it can touch, and `look` saves what git could not give back
//! there. When the call is over, a second look is compared with the first, and the difference is stored as a [`Step`].
//! `undo` applies steps backwards, and is a step itself.
//!
//! Three things always hold:
//!
//! - Only `undo` writes to a repository. All else lies below `~/.agent-ops/history/`.
//! - `undo` replaces or removes a path only if it holds what the step left there, and only after saving it.
//! - No fault in here stops a tool call.

mod collect;
mod compare;
mod concurrent;
mod descent;
mod diff;
mod endangered;
mod forget;
mod git_copies;
mod look;
mod losses;
mod name;
mod objects;
mod open_step;
mod own_edits;
mod reach;
mod recording;
mod step;
mod storage;
mod undo;
mod version;

pub(crate) use self::diff::{ChangedPath, Deed, Summary};
pub(crate) use self::endangered::Endangered;
pub(crate) use self::losses::Loss;
pub(crate) use self::reach::{Attempt, Technique};
pub(crate) use self::recording::{Begun, Ending};
pub(crate) use self::step::{Author, Step, StepId};
pub(crate) use self::storage::History;
pub(crate) use self::undo::{LeftAlone, Selection, Subject, UndoPlan, UndoRequest, Undoer};
