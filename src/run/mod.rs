//! Takes a goal to landed, proven commits with nobody watching. Models plan and write; this code decides.
//!
//! The `machine` decides, and does no I/O. Whoever has news for a run, be it one of the `steps` or a person's command in
//! `control`, records it through `stored`. The `supervisor` only reads what is stored and takes the steps that are due, so
//! a new one can go on from wherever the last was killed.

mod commit_obstacle;
mod context;
mod control;
mod log;
mod machine;
mod plan;
mod prompt;
mod rest;
mod results;
mod start;
mod steps;
mod stored;
mod supervisor;
mod unfinished_work;
mod view;

pub(crate) use self::control::{abandon, respond, resume, stop};
pub(crate) use self::machine::{Limits, UnitStage};
#[cfg(test)]
pub(crate) use self::plan::RunPlan;
pub(crate) use self::rest::RunState;
pub(crate) use self::start::{RunRequest, start};
pub(crate) use self::stored::{MARK_VARIABLE, in_flight};
pub(crate) use self::supervisor::supervise;
pub(crate) use self::view::{RunView, TaskView};
