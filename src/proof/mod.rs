//! Is this work proven, and if not, what comes next?
//!
//! The gate, `task status`, `task complete`, `worktree finish`, `review`, `status`, runs and the briefing all ask that.
//! Each has `facts::gather` collect the [`Facts`] and calls [`assess`], so they cannot disagree. This module reads nothing
//! and words nothing: `advice` turns a [`Gap`] and its [`NextStep`] into sentences.
//!
//! To add a kind of gap, follow "Adding things" in `ARCHITECTURE.md`.

mod assess;
mod facts;
mod gap;
mod standing;
#[cfg(test)]
mod tests;

pub(crate) use self::assess::{Assessment, Purpose, Remark, assess};
pub(crate) use self::facts::{
    Activity, Check, Facts, HandedOver, OpenSubtask, Readiness, ReviewFacts, TaskFacts, Tested, WorktreeFacts,
};
pub(crate) use self::gap::{Gap, LeftCommit, NextStep};
pub(crate) use self::standing::{CriterionState, MAX_FAILED_REVIEWS, ReviewShortfall, ReviewState, Shortfall};
