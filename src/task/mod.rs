//! Tasks: what was promised, who works on it, and how it ends.

mod declare;
mod draft;
mod lifecycle;
mod lookup;
mod overview;

pub(crate) use self::declare::{DeclaredNames, declare};
pub(crate) use self::draft::{CRITERIA, Draft, MAX_TEXT_BYTES, prose};
pub(crate) use self::lifecycle::{archive, attach, complete, create, revive, take, waive, where_work_began};
pub(crate) use self::lookup::{attached, get, is_under_review, meant_by, require_live, review_lock};
pub(crate) use self::overview::Overview;
