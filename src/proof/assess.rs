//! Says whether one content is proven, and lists its gaps.
//!
//! One gap is made elsewhere: `gate/stop.rs` adds `CommitLeftBehind`, which is about a session and not about a content.

use super::facts::{Facts, OpenSubtask, TaskFacts, WorktreeFacts};
use super::gap::{Gap, NextStep};
use super::standing::ReviewState;
use crate::model::{TaskId, TestNotes};

/// Why the question is asked. What counts as proof never depends on it, only which steps are due yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// May a review start? It needs the evidence alone.
    Review,
    /// May the task be marked complete?
    Complete,
    /// May the worktree land?
    Land,
    /// May the agent end its turn?
    Stop,
    /// What is left to do?
    Show,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Assessment {
    /// The evidence, or a person's waiver, accepts the content. The remarks say if it is a waiver.
    Accepted { next: Option<NextStep>, remarks: Vec<Remark> },
    /// Never empty. The first gap is the one to close next.
    Open(Vec<Gap>),
}

/// What a person should know about work that is accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remark {
    Waived(TaskId),
    /// The changed paths that no reviewer could read.
    NotInspected(Vec<String>),
    /// Never empty.
    Tests(TestNotes),
}

impl Assessment {
    pub(crate) fn gaps(&self) -> &[Gap] {
        match self {
            Self::Accepted { .. } => &[],
            Self::Open(gaps) => gaps,
        }
    }

    pub(crate) fn gap(&self) -> Option<&Gap> {
        self.gaps().first()
    }

    pub(crate) fn next(&self) -> Option<NextStep> {
        match self {
            Self::Accepted { next, .. } => next.clone(),
            Self::Open(gaps) => gaps.first().map(Gap::next),
        }
    }
}

pub(crate) fn assess(facts: &Facts, purpose: Purpose) -> Assessment {
    let mut gaps = Vec::from_iter(missing_task(facts));
    // Subtasks are newer than their parents, and must be dealt with first.
    for task in facts.tasks.iter().rev() {
        gaps.extend(proof_gap(facts, task, purpose).or_else(|| formality(facts, task, purpose)));
    }
    if gaps.is_empty() {
        return Assessment::Accepted { next: after_proof(facts), remarks: remarks(facts) };
    }
    gaps.extend(facts.running.map(Gap::StillRunning));
    gaps.sort_by_key(Gap::rank);
    Assessment::Open(gaps)
}

fn missing_task(facts: &Facts) -> Option<Gap> {
    let worktree = facts.worktree.as_ref().map(|worktree| worktree.name.clone());
    facts.tasks.is_empty().then_some(Gap::NoTask { worktree })
}

fn proof_gap(facts: &Facts, task: &TaskFacts, purpose: Purpose) -> Option<Gap> {
    if owes_evidence(facts, task)
        && let Some(shortfall) = task.shortfall()
    {
        return Some(Gap::Unverified { task: task.id.clone(), shortfall, readiness: facts.readiness });
    }
    match task.review_state() {
        ReviewState::Short(shortfall) if purpose != Purpose::Review && owes_review(facts, task) => {
            Some(Gap::Unreviewed { task: task.id.clone(), shortfall })
        }
        _ => None,
    }
}

/// A complete task was proven on earlier content. In a worktree it lands with this one, so it must still hold.
fn owes_evidence(facts: &Facts, task: &TaskFacts) -> bool {
    if task.is_complete {
        !is_content_waived(facts) && (facts.worktree.is_some() || is_last_resort(facts, task))
    } else {
        task.waiver.is_none()
    }
}

/// A complete task was reviewed on earlier content. It answers for what came after only if no other review does.
fn owes_review(facts: &Facts, task: &TaskFacts) -> bool {
    let is_covered = task.reviews.as_ref().is_some_and(|reviews| reviews.coverage.is_some());
    !task.is_complete || (is_last_resort(facts, task) && !is_content_waived(facts) && !is_covered)
}

/// With no active task, the latest one answers for the content.
fn is_last_resort(facts: &Facts, task: &TaskFacts) -> bool {
    facts.tasks.iter().all(|each| each.is_complete) && facts.tasks.last().is_some_and(|last| last.id == task.id)
}

fn is_content_waived(facts: &Facts) -> bool {
    facts.tasks.iter().any(|task| task.waiver.is_some())
}

/// What a task whose proof is whole still waits for.
fn formality(facts: &Facts, task: &TaskFacts, purpose: Purpose) -> Option<Gap> {
    match (purpose, facts.worktree.is_some()) {
        // A turn in a worktree may end while the work waits to land.
        (Purpose::Review, _) | (Purpose::Stop, true) => None,
        (Purpose::Complete, _) => task.open_subtasks.first().map(|subtask| waiting_for(task, subtask)),
        // A landing completes all of the worktree's tasks at once.
        (Purpose::Land, _) | (Purpose::Show, true) => {
            let elsewhere = task.open_subtasks.iter().find(|subtask| !matches!(subtask, OpenSubtask::Beside(_)));
            elsewhere.map(|subtask| waiting_for(task, subtask))
        }
        (Purpose::Stop | Purpose::Show, false) if task.is_complete || task.waiver.is_some() => None,
        (Purpose::Stop | Purpose::Show, false) => Some(match task.open_subtasks.first() {
            Some(subtask) => waiting_for(task, subtask),
            None => Gap::Incomplete { task: task.id.clone() },
        }),
    }
}

fn waiting_for(parent: &TaskFacts, subtask: &OpenSubtask) -> Gap {
    let task = parent.id.clone();
    match subtask.clone() {
        OpenSubtask::Beside(subtask) | OpenSubtask::Apart(subtask) => Gap::SubtaskActive { task, subtask },
        OpenSubtask::Discarded(subtask) => Gap::SubtaskDiscarded { task, subtask },
    }
}

fn after_proof(facts: &Facts) -> Option<NextStep> {
    match &facts.worktree {
        Some(WorktreeFacts { name, handed_over: Some(state), .. }) => {
            Some(NextStep::AfterHandover(name.clone(), state.clone()))
        }
        Some(worktree) => Some(NextStep::Land {
            worktree: worktree.name.clone(),
            main_checkout: worktree.main_checkout.clone(),
            needs_commit: worktree.has_uncommitted,
        }),
        None => facts.tasks.iter().rfind(|task| !task.is_complete).map(|task| NextStep::Complete(task.id.clone())),
    }
}

fn remarks(facts: &Facts) -> Vec<Remark> {
    let waived = facts.tasks.iter().filter(|task| task.rests_on_waiver());
    let mut remarks: Vec<_> = waived.map(|task| Remark::Waived(task.id.clone())).collect();
    if let Some(ReviewState::Attested { not_inspected }) = facts.tasks.last().map(TaskFacts::review_state)
        && !not_inspected.is_empty()
    {
        remarks.push(Remark::NotInspected(not_inspected));
    }
    let test_notes = TestNotes::merged(facts.tasks.iter().map(|task| &task.test_notes));
    remarks.extend((!test_notes.is_empty()).then_some(Remark::Tests(test_notes)));
    remarks
}
