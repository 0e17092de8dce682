//! The door to the disk.
//!
//! A read is bounded, and never waits for a named pipe. A write replaces a file in one step, so that a reader or a crash
//! sees the old bytes or the new. A lock is freed when its holder dies.

mod files;
mod lock;
pub(crate) mod path;
mod rotating;
mod stamp;

pub(crate) use self::files::*;
pub(crate) use self::lock::Lock;
pub(crate) use self::rotating::Rotating;
pub(crate) use self::stamp::Stamp;
