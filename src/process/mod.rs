//! Starts every child: in its own process group, with a deadline, bounded output and no stdin.
//!
//! A deadline, a watcher or a signal to us ends the child's whole group, first with SIGTERM and then with SIGKILL. A
//! child that fails is no error: its [`Finished`] says how it ended.

mod background;
mod capture;
mod child;
mod finished;
mod signals;
mod tether;

pub(crate) use self::background::{any_marked, dies_with_caller, end_marked, leave_session, settle_in_background};
pub(crate) use self::child::{Process, ProcessError};
pub(crate) use self::finished::{Ending, Finished, plain_text};
pub(crate) use self::signals::Signals;
