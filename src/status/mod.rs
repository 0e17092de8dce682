//! Who is doing what, what is proven, and who waits for a person: the one view that `status` and the Office show.
//!
//! It is made from our own state and from paths. No transcript, prompt or file's content is read. Each session and each
//! run has a room, and each writer in it is an occupant.

mod approvals;
mod checkouts;
mod in_the_way;
mod left_work;
mod losses;
mod model;
mod progress;
mod reason;
mod recent_sessions;
mod retention;
mod run_rooms;
mod session_rooms;
mod view;
mod workplace;

pub(crate) use self::checkouts::CheckoutCache;
pub(crate) use self::losses::open_losses_back_to;
pub(crate) use self::model::{Progress, Repository, Room, StatusView, command_in};
pub(crate) use self::view::{Glance, glance};
