//! Tells a person that they are needed, in the way that their own config says.
//!
//! The journal marks each event that calls for a person as unsent, and leaves a flag file in the state. Whoever can then
//! starts a sender in the background, and does not wait for it. A command in a sandbox cannot, so the next hook does. The
//! sender takes the events out in one transaction before it sends them, so none is sent twice, and none is tried again.
//!
//! Hooks run outside the sandbox. So nothing that a repository holds may choose the program: see [`program`].

mod notice;
mod program;
mod sender;

pub(crate) use self::program::Program;
pub(crate) use self::sender::{SENDER_COMMAND, last_failure, queue, send_unsent, start_sender_if_due};
