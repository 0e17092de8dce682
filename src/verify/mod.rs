//! Runs verifiers, and records what they show about one content.
//!
//! A pass is recorded only if the verifier ran on that checkout's own code, met its evidence rule, needed nothing that
//! git will not carry, and the content did not change meanwhile. The base's checks then get their turn on the same code.
//! [`Subject`] is the way in.

mod backdated;
mod base_checks;
mod checks;
mod clean_copy;
mod compiled_python;
mod counts;
mod declarations;
mod environment;
mod excerpt;
mod failures;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod isolation;
mod junit;
mod leftovers;
mod lending;
mod logs;
mod make;
pub(crate) mod neighbours;
mod on_base;
mod reports;
mod run;
mod setup;
mod stale_output;
mod subject;
mod summary;
mod test_files;
mod test_groups;
mod trial;
mod uncarried;
mod verification;
mod weakened;
mod work_time;

pub(crate) use self::environment::{SLOT_VARIABLE, SUMMARY_VARIABLE};
pub(crate) use self::setup::set_up;
pub(crate) use self::subject::Subject;
pub(crate) use self::test_files::is_test_file;
pub(crate) use self::trial::{Trial, TrialFault};
pub(crate) use self::verification::{Failures, Reuse, Verification, VerifierResult, in_flight};
