//! `assay` and its subcommands. They print their own documented JSON, and not our envelope.

mod baselines;
mod command;
mod exchange;
mod input;
mod jobs;
mod pairs;
mod printed;
mod run;
mod select;

pub(super) use self::command::Assay;
