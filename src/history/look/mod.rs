//! A look at some places: what each holds that git could not give back, with all of that saved.
//!
//! `checkout` asks git what to save, `walk` finds the files in a folder, and `saver` copies them within the bounds. A
//! file is read only if its stamp differs from the last look's.

mod area;
mod checkout;
mod refs;
mod saver;
mod status;
mod viewer;
mod walk;

pub(super) use self::area::{Area, Extent, GitState, Place};
pub(super) use self::refs::Refs;
pub(super) use self::status::Status;
pub(super) use self::viewer::Viewer;
