//! What happened while a person was away: all that `agent-ops report` shows.
//!
//! What needs the person is taken from `status`, whatever its age, so the two agree. The rest comes from records that
//! outlast a room: the journal, the runs, the history and the log of refusals.

mod gather;
mod model;
mod refusals;
mod repositories;
mod since;
mod unfinished;

pub(crate) use self::model::{Ending, Recap, RepositoryRecap, Unfinished};
pub(crate) use self::since::parse_since;
