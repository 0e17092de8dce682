//! The way back to the target branch.
//!
//! `finish` leads. It checks the branch (`soundness`), brings it up to the target (`catch_up`, or else `conflict`),
//! moves the target (`fast_forward`), and leaves a `note` on the commit.

pub(super) mod catch_up;
pub(super) mod conflict;
pub(super) mod fast_forward;
pub(super) mod finish;
pub(super) mod interruption;
mod note;
pub(super) mod set_aside;
mod soundness;
mod taken_back;
