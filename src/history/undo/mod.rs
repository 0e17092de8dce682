//! Takes steps back.
//!
//! `select` finds the steps, and checks that the caller may undo them. `files` and `git` then walk back through those
//! steps, newest first, from how things stand now: a change is taken back only where its result is still in place. That
//! gives a plan, which has saved all that it would replace. `apply` records the plan as a step, and only then writes.

mod apply;
mod files;
mod git;
mod left_alone;
mod plan;
mod select;

pub(crate) use self::left_alone::{LeftAlone, Subject};
pub(crate) use self::plan::UndoPlan;
pub(crate) use self::select::{Selection, UndoRequest, Undoer};
