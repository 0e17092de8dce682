//! The files of a checkout that git ignores, sorted into what would come back and what would not.
//!
//! Rescue saves the second kind, and proof makes sure that tests do not depend on it.

mod listing;
pub(crate) mod local_settings;
mod remade;
mod setup;

pub(crate) use self::listing::{Ignored, empty_folders, included};
pub(crate) use self::remade::{Remade, is_program};
pub(crate) use self::setup::noting_setup;
