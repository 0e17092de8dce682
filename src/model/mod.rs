//! The records that the product keeps, as plain types. Nothing here reads or writes anything.
//!
//! `docs/glossary.md` defines the words. Each type's JSON form is stored and printed, so it is a released format.

mod assay;
mod delivery;
mod evidence;
mod fingerprint;
mod ids;
mod journal;
mod reflog;
mod review;
mod run;
mod session;
mod task;
mod test_notes;
mod trailer;
mod words;
mod worktree;

pub(crate) use self::assay::{
    AssayJob, AssayPair, Grouping, JobProvenance, JobStatus, PairBaseline, PairKey, PairOutcome, ResultKind,
    TextVersion,
};
pub(crate) use self::delivery::{Concern, CopiedChanges, Delivery, DoneCommit, Handover, HandoverState, Request};
pub(crate) use self::evidence::{Evidence, VerifyStatus};
pub(crate) use self::fingerprint::Fingerprint;
pub(crate) use self::ids::{CommitId, RunId, SessionId, TaskId, TreeId, VerifierId, WorktreeName};
pub(crate) use self::journal::{AcceptedWork, Event, JournalEntry, TaskTitle, VerifierResult};
pub(crate) use self::reflog::{HeadMove, ReflogMark};
pub(crate) use self::review::{Outage, OutageReason, Review, ReviewSession, ReviewStatus, Usage};
pub(crate) use self::run::{RunEvent, RunRow};
pub(crate) use self::session::{Background, Baseline, Excuse, GateMemory, Session, Watched};
pub(crate) use self::task::{Criterion, Task, TaskRecord, TaskStatus, Waiver};
pub(crate) use self::test_notes::{
    Breach, BreachCause, Declaration, TestGroup, TestNotes, Weakening, WeakeningKind, is_same_test,
};
pub(crate) use self::trailer::{DeclaredName, MalformedTrailer, Trailer};
pub(crate) use self::words::word_type;
pub(crate) use self::worktree::{Conflict, Worktree};
