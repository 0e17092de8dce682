//! Which conversation a hook or a command belongs to, where it began, and when it was last seen.

mod caller;
mod harness_process;
mod presence;
mod start;
mod visits;

pub(crate) use self::caller::{Caller, export_line, harness_of, require_person, worker, workers_refusal};
pub(crate) use self::presence::{
    Discard, GONE_AFTER, Presence, Sign, is_active, is_at_work, last_activity, note_activity, note_end,
};
pub(crate) use self::start::{baseline, begin, gated_marker, has_begun};
pub(crate) use self::visits::note_visits;
