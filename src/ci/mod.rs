//! Judges the commit that is checked out against the branch that it is to join, as a pull request's job does.
//!
//! Nothing that the change holds decides how it is judged. The config comes from the base's objects, and the state is a
//! new folder that goes afterwards. The change's only say is its trailers, and each of those is shown.

mod base_config;
mod check;
pub(crate) mod job_log;
mod range;
pub(crate) mod summary;
mod trailers;

pub(crate) use self::check::{Verdict, check};
