//! Keeps many files true to standing criteria. The formats are those of Commonplace 0.1.5.
//!
//! A *note* is a file under review, and a *pair* is a note with a criterion that applies to it. A pair's *baseline*
//! names the two texts that were last reviewed together, and the pair is *stale* when either has changed since.
//!
//! `select` finds the stale pairs, `draft` groups them, and `jobs` queues each group with a prompt. A worker answers,
//! and `finalize` records that answer, all or nothing. `plan` and `run` take those steps with workers of our own.

pub(crate) mod ack;
pub(crate) mod catalog;
pub(crate) mod check;
pub(crate) mod criteria;
mod document;
pub(crate) mod draft;
pub(crate) mod exchange;
pub(crate) mod finalize;
pub(crate) mod freshness;
mod frontmatter;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
pub(crate) mod job_json;
pub(crate) mod jobs;
mod knowledge_base;
mod links;
mod output;
pub(crate) mod partition;
mod paths;
pub(crate) mod plan;
pub(crate) mod prompt;
mod result_file;
pub(crate) mod run;
mod sarif;
pub(crate) mod scope;
pub(crate) mod select;
pub(crate) mod warnings;

pub(crate) use self::knowledge_base::KnowledgeBase;
