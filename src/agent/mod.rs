//! Starts a harness with no terminal, asks it one thing, and reads the answer. Only a worker can write.
//!
//! How each harness is started is data, in the `[headless]` table of its file in `harnesses/`. What it prints is read by
//! `codec`. When it gives no answer, the caller gets an outage that says why and what to do, and not an error.

mod answer;
mod approval;
mod codec;
mod complaint;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod headless;
mod host;
mod kept_settings;
mod lines;
mod outage;
mod own_home;
mod probe;
mod redacted_copy;
mod redaction;
pub(crate) mod schema;
mod session;
mod setup;
mod token_meter;
mod watchdog;
mod worker;

pub(crate) use self::answer::Answer;
pub(crate) use self::host::{hosts, is_sandboxed};
pub(crate) use self::outage::OrOutage;
pub(crate) use self::probe::Probes;
pub(crate) use self::redacted_copy::RedactedCopy;
pub(crate) use self::session::{Question, WORKER_VARIABLE};
pub(crate) use self::setup::Agent;
pub(crate) use self::token_meter::Conversation;
pub(crate) use self::worker::Assignment;
