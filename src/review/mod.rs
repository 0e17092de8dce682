//! Two fresh sessions of other models, which cannot write, judge a change against its task's criteria.
//!
//! The first reviews the change, and the second tries to refute its pass. An outage is never a verdict: whatever is not a
//! whole report is `NOT_RUN`. What the stored reviews prove is for `proof` to say.

pub(crate) mod batch;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod locks;
mod outcome;
mod panel;
mod prompt;
mod report;
mod reviewers;
mod saved_reports;
mod sessions;

pub(crate) use self::outcome::{Obstacle, ReviewOutcome};
pub(crate) use self::panel::configured;
pub(crate) use self::report::{ReviewFinding, ReviewReport, ReviewVerdict};
pub(crate) use self::reviewers::{Reviewers, Spend};
pub(crate) use self::saved_reports::{last_failure, read_report};
