//! The way back to the target branch.
//!
//! `finish` leads. It makes a `candidate`: it checks the branch (`soundness`) and brings it up to the target (`catch_up`,
//! or else `conflict`). Then it waits for `approval` of the `proposal`, or moves the target (`fast_forward`) and leaves a
//! `note` on the commit. `merged` notices work that reached the target through other hands.

pub(super) mod approval;
pub(super) mod candidate;
pub(super) mod catch_up;
mod completion;
pub(super) mod conflict;
mod copies;
pub(super) mod fast_forward;
pub(super) mod finish;
pub(super) mod interruption;
pub(super) mod merged;
mod note;
pub(super) mod proposal;
pub(super) mod set_aside;
mod soundness;
mod taken_back;
