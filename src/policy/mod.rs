//! Judges the effects of a tool call against rules.
//!
//! `rule` is the format of rule files, and `rules` loads those in force. `matcher` says whether a rule describes an
//! effect, with help from `paths`, which classifies a path. `engine` puts them together into a `judgement`, and leaves
//! out what `excuses` finds harmless in a script.
//!
//! Every rule that matches is reported, and the strictest verdict wins. A command that could not be read to its end is
//! refused. Judging changes nothing, and starts git only for an effect that a rule has matched in every other way.

mod engine;
mod excuses;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod judgement;
pub(crate) mod log;
mod matcher;
mod paths;
mod pattern;
pub(crate) mod permit;
mod placeholders;
pub(crate) mod rule;
mod rules;
mod searches;
mod verifiers;
mod way_on;

pub(crate) use self::engine::{IdleException, Policy};
pub(crate) use self::judgement::{Finding, Judgement};
pub(crate) use self::paths::{OwnEditsTest, Scene, is_own_file};
pub(crate) use self::rule::Verdict;
pub(crate) use self::rules::{LoadedRule, Rules};
pub(crate) use self::searches::with_secret_reads;
pub(crate) use self::verifiers::TrustedVerifiers;
