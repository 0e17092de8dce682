//! The Office: one server for each user, which shows the snapshot of every repository that opts in.
//!
//! Whoever wants it starts a candidate in the background and waits for nothing. Candidates register the repository and
//! then race for a lock, so one serves. That lock, and never a pid, says whether a server lives.

mod browser;
mod feed;
mod http;
mod idle;
mod launch;
mod page;
mod records;
mod server;
mod tickets;

pub(crate) use self::browser::{Browser, open_browser};
pub(crate) use self::launch::{OfficeAddress, open, summon};
pub(crate) use self::server::serve;
