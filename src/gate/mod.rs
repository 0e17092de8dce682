//! The check that runs when an agent tries to end its turn. It reads evidence and runs no tests.
//!
//! `attribution` finds what the session must answer for, and `inspection` asks whether that is proven. `block_limit` decides
//! whether to send the agent back once more, and `stop` words the answer. The gate never passes in silence on work that
//! it could not judge: it blocks, or it tells the user. `due` finds the work that `done` is to finish.

mod attribution;
mod block_limit;
mod commits;
pub(crate) mod due;
mod inspection;
mod report_only;
mod stop;
mod turns;
mod untrusted;

pub(crate) use self::report_only::verify_at_stop;
pub(crate) use self::stop::{Decision, Stop, check};
pub(crate) use self::turns::{Prompter, excuse, turn_begins};
