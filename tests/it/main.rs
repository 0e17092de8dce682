//! The one integration test binary. Every test has a private home and a real git repository.
#![expect(clippy::disallowed_methods, reason = "tests start programs and read their own environment")]

mod agreement;
mod assay;
mod backup;
mod bad_input;
mod borrowed;
mod cli;
mod compatibility;
mod debug_log;
mod e2e;
mod faults;
mod gate;
mod generated;
mod harnesses;
mod history;
mod install;
mod layers;
mod limits;
mod manual;
mod mcp;
mod notify;
mod odd_names;
mod office;
mod policy;
mod proof;
mod report;
mod repositories;
mod review;
mod run;
mod sequences;
mod status;
mod stress;
mod support;
mod tasks;
mod verifiers;
mod worktrees;
