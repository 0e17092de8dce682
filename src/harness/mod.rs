//! What we know about each harness: the files in `harnesses/`. No feature matches on a harness's name.

mod approvals;
mod catalog;
pub(crate) mod hooks;
mod model;
mod names;
mod own_settings;
mod payload;
mod tools;

pub(crate) use self::hooks::{CANARY_SESSION, is_our_hook};
pub(crate) use self::model::*;
pub(crate) use self::names::Names;
pub(crate) use self::own_settings::read as read_settings;
pub(crate) use self::tools::{SearchFields, Tool, ToolKind};
