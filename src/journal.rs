//! Records what a person who was away will want to know. `recap` reads it, and `notify` passes some of it on at once.
//!
//! A command that was killed is run again, and a harness may deliver one stop twice. So an event that can be seen twice
//! has an occasion, which is the same each time, and only the first is kept.

use crate::error::Result;
use crate::facts::reviews;
use crate::model::{
    AcceptedWork, CommitId, Event, Fingerprint, HandoverState, SessionId, TaskId, TaskRecord, TaskStatus, TaskTitle,
    TestNotes, VerifierResult, Worktree,
};
use crate::notify;
use crate::project::Project;
use crate::session::{Presence, Sign};
use crate::text::{self, json, secrets};

const MAX_TEXT_BYTES: usize = 4000;

/// For an event that is stored together with the change that it tells of, and so is seen once.
pub(crate) fn record(project: &Project, event: &Event) -> Result<()> {
    add(project, event, None)
}

/// For an event whose own fields tell it from any other.
pub(crate) fn record_once(project: &Project, event: &Event) -> Result<()> {
    record_once_for(project, event, "")
}

fn record_once_for(project: &Project, event: &Event, circumstance: &str) -> Result<()> {
    let identity = match event {
        // Their proof may have been run again meanwhile.
        Event::Landed { worktree, commit, .. } => format!("landed {worktree} {commit}"),
        Event::Pushed { place, commit, .. } => format!("pushed {place} {commit}"),
        Event::Approval { worktree, commit, .. } => format!("approval {worktree} {commit}"),
        Event::Completed { work } => format!("completed {}", TaskTitle::list(&work.tasks)),
        other => json::value(other).to_string(),
    };
    add(project, event, Some(&text::sha256(format!("{identity}\0{circumstance}"))))
}

fn add(project: &Project, event: &Event, occasion: Option<&str>) -> Result<()> {
    let store = project.store()?;
    store.transaction(|| {
        let is_new = store.add_to_journal(event, occasion)?;
        if is_new { notify::queue(project, event) } else { Ok(()) }
    })
}

/// These tasks of the worktree were just completed on `commit`, whose content this is.
pub(crate) fn landed(
    project: &Project,
    worktree: &Worktree,
    commit: &CommitId,
    content: &Fingerprint,
    tasks: &[TaskRecord],
) -> Result<()> {
    if is_part_of_a_run(project, worktree)? {
        return Ok(());
    }
    let on_target = match worktree.delivery.state() {
        Some(HandoverState::Merged { merged_as }) => merged_as,
        _ => commit,
    };
    let event = Event::Landed {
        worktree: worktree.name.clone(),
        target: worktree.target.clone(),
        commit: on_target.clone(),
        work: completed_work(project, tasks, content)?,
    };
    record_once(project, &event)
}

/// A subtask lands only on its run's branch. The run's own landing tells of it.
fn is_part_of_a_run(project: &Project, worktree: &Worktree) -> Result<bool> {
    let store = project.store()?;
    let Some(owner) = &worktree.session_id else { return Ok(false) };
    Ok(store.works_for_open_run(owner)? && store.worktrees()?.iter().any(|other| other.branch == worktree.target))
}

/// A task in a worktree is told of when it leaves that.
pub(crate) fn completed(project: &Project, record: &TaskRecord, content: &Fingerprint) -> Result<()> {
    if record.worktree.is_some() {
        return Ok(());
    }
    let work = completed_work(project, std::slice::from_ref(record), content)?;
    record_once_for(project, &Event::Completed { work }, content.as_str())
}

/// Call it before the worktree's tasks are let go. One that held no work and no open task is no news.
pub(crate) fn removed(project: &Project, worktree: &Worktree, rescue_ref: Option<&str>) -> Result<()> {
    let mut tasks = project.store()?.live_worktree_tasks(&worktree.name)?;
    if rescue_ref.is_none() || worktree.landed.is_some() {
        tasks.retain(|record| record.status == TaskStatus::Active);
    }
    if tasks.is_empty() && rescue_ref.is_none() {
        return Ok(());
    }
    let event = Event::Discarded {
        worktree: worktree.name.clone(),
        tasks: tasks.iter().map(TaskTitle::of).collect(),
        rescue_ref: rescue_ref.map(str::to_owned),
    };
    record(project, &event)
}

pub(crate) fn rejected(project: &Project, worktree: &Worktree, reason: &str) -> Result<()> {
    let tasks = project.store()?.live_worktree_tasks(&worktree.name)?;
    let tasks = tasks.iter().map(TaskTitle::of).collect();
    record(project, &Event::Rejected { worktree: worktree.name.clone(), tasks, reason: excerpt(reason) })
}

/// The same question in a later turn is a new event.
pub(crate) fn asked(project: &Project, session: &SessionId, question: &str) -> Result<()> {
    let event = Event::Question { session_id: session.clone(), text: excerpt(question) };
    let last_stop = Presence::of(project, session).time(Sign::Stopped);
    record_once_for(project, &event, &format!("{last_stop:?}"))
}

/// A turn that ended without proof.
pub(crate) struct UnverifiedTurn<'a> {
    pub session: &'a SessionId,
    /// The task that lacks proof. It may be a complete one that answers for a later edit.
    pub task: Option<&'a TaskId>,
    pub reason: &'a str,
    /// The fingerprints of what is unproven, where those are known. Ending on the same again is no news.
    pub content: &'a str,
    pub is_paused: bool,
}

impl<'a> UnverifiedTurn<'a> {
    /// One that the gate could not judge.
    pub(crate) fn unjudged(session: &'a SessionId, reason: &'a str) -> Self {
        Self { session, task: None, reason, content: "", is_paused: false }
    }
}

pub(crate) fn ended_unverified(project: &Project, turn: &UnverifiedTurn<'_>) -> Result<()> {
    let mut tasks = project.store()?.session_tasks(turn.session)?;
    tasks.retain(|record| record.status == TaskStatus::Active || Some(&record.task.id) == turn.task);
    let event = Event::Unverified {
        session_id: turn.session.clone(),
        tasks: tasks.iter().map(TaskTitle::of).collect(),
        reason: excerpt(turn.reason),
        is_paused: turn.is_paused,
    };
    record_once_for(project, &event, turn.content)
}

/// Someone's text as the journal keeps it.
pub(crate) fn excerpt(words: &str) -> String {
    secrets::excerpt(words, MAX_TEXT_BYTES)
}

/// For tasks whose records hold their waivers and their notes on tests, as they do from their completion.
fn completed_work(project: &Project, tasks: &[TaskRecord], content: &Fingerprint) -> Result<AcceptedWork> {
    Ok(AcceptedWork {
        waivers: tasks.iter().filter_map(|record| Some(record.waiver.as_ref()?.reason.clone())).collect(),
        test_notes: TestNotes::merged(tasks.iter().map(|record| &record.test_notes)),
        ..work_with_results(project, tasks, content)?
    })
}

/// With what the verifiers and the reviewers last said of this very content, and as yet no waivers or notes.
pub(crate) fn work_with_results(
    project: &Project,
    tasks: &[TaskRecord],
    content: &Fingerprint,
) -> Result<AcceptedWork> {
    let mut newest_first = project.store()?.all_evidence(content)?;
    newest_first.retain(|evidence| !evidence.on_base && !evidence.with_base_checks);
    let configured = project.config.verification.commands.iter();
    let verifiers = configured
        .filter_map(|verifier| newest_first.iter().find(|evidence| evidence.verifier_id == verifier.id))
        .map(|evidence| VerifierResult {
            id: evidence.verifier_id.clone(),
            status: evidence.status,
            summary: evidence.summary.clone(),
        });
    let mut reviewers = Vec::new();
    for record in tasks {
        let last_pass = reviews::passes_of(project, &record.task.id, content)?.into_iter().next();
        reviewers.extend(last_pass.into_iter().flat_map(|review| review.sessions).map(|session| session.target));
    }
    reviewers.sort();
    reviewers.dedup();
    Ok(AcceptedWork {
        tasks: tasks.iter().map(TaskTitle::of).collect(),
        verifiers: verifiers.collect(),
        reviewers,
        waivers: Vec::new(),
        test_notes: TestNotes::default(),
    })
}
