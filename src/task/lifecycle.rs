//! The steps by which a task's status changes.

use std::collections::BTreeMap;
use std::path::Path;

use super::draft::{Draft, prose};
use super::lookup::{get, require_active, require_live};
use crate::error::{Code, Error, Result, bail};
use crate::facts::{self, Work, reviews};
use crate::git::Git;
use crate::model::{
    CommitId, Event, SessionId, Task, TaskId, TaskRecord, TaskStatus, TaskTitle, TestNotes, Waiver, Worktree,
};
use crate::project::Project;
use crate::proof::{self, Gap, Purpose, TaskFacts};
use crate::session::{Caller, Presence};
use crate::{advice, journal, store};

/// Records a task and attaches it to the caller's session. `worktree` is where its work will be.
pub(crate) fn create(
    project: &Project,
    caller: &Caller,
    draft: Draft,
    worktree: Option<&Worktree>,
) -> Result<TaskRecord> {
    let store = project.store()?;
    let checkout = worktree.map_or(&project.repo.checkout, |worktree| &worktree.path).clone();
    let base = match worktree {
        Some(worktree) => Some(worktree.base.clone()),
        None => where_work_began(project, caller, &checkout)?,
    };
    store.transaction(|| {
        let task = Task {
            id: store.next_task_id()?,
            title: draft.title,
            criteria: draft.criteria,
            parent_task_id: draft.parent,
        };
        let record = TaskRecord {
            task,
            status: TaskStatus::Active,
            base,
            checkout,
            worktree: worktree.map(|worktree| worktree.name.clone()),
            waiver: None,
            failed_review: false,
            notes: BTreeMap::new(),
            test_notes: TestNotes::default(),
            created_at: store::now(),
        };
        store.insert_task(&record)?;
        if let Some(session) = caller.session() {
            take(project, session, &record.task.id)?;
        }
        Ok(record)
    })
}

/// A session may have committed before it made the task, and those commits are part of the change.
pub(crate) fn where_work_began(project: &Project, caller: &Caller, checkout: &Path) -> Result<Option<CommitId>> {
    let store = project.store()?;
    if let Some(id) = caller.session() {
        if let Some(session) = store.session(id)?.filter(|session| session.checkout == checkout) {
            return Ok(session.start_head);
        }
        if let Some(visit) = store.visits(id)?.into_iter().find(|visit| visit.checkout == checkout) {
            return Ok(visit.baseline.head);
        }
    }
    Git::at(checkout).commit("HEAD")
}

pub(crate) fn attach(project: &Project, session: &SessionId, record: &TaskRecord) -> Result<()> {
    require_active(record)?;
    let store = project.store()?;
    // What the session has committed since its baseline must not fall behind the base of a later task.
    if record.worktree.is_none()
        && let Some(here) = store.session(session)?.filter(|session| session.checkout == record.checkout)
        && let Some(start) = here.baseline.and_then(|baseline| baseline.head)
        && let Some(base) = &record.base
        && Git::at(&record.checkout).is_ancestor(&start, base).unwrap_or(false)
    {
        store.set_task_base(&record.task.id, &start)?;
    }
    take(project, session, &record.task.id)
}

/// Attaches a task without a check, which reopens the session's room.
pub(crate) fn take(project: &Project, session: &SessionId, task: &TaskId) -> Result<()> {
    Presence::of(project, session).reopen();
    project.store()?.attach_task(session, task)
}

/// Makes a discarded task active again, for work in `worktree` or else in the caller's checkout.
pub(crate) fn revive(project: &Project, record: TaskRecord, worktree: Option<&Worktree>) -> Result<TaskRecord> {
    let store = project.store()?;
    let id = record.task.id.clone();
    store.transaction(|| {
        store.update_task(&TaskRecord { status: TaskStatus::Active, waiver: None, ..record }, None)?;
        worktree.map_or(Ok(()), |worktree| store.move_task(&id, worktree))
    })?;
    get(project, &id)
}

/// Marks a task complete if it is proven or waived on the content as it is now. `notes` are `ID=REFERENCE`.
pub(crate) fn complete(project: &Project, mut record: TaskRecord, notes: &[String]) -> Result<TaskRecord> {
    require_live(&record)?;
    for note in notes {
        add_note(&mut record, note)?;
    }
    // Completing it again makes a new claim, about this content.
    record.status = TaskStatus::Active;
    let work = Work::of_task(project, &record)?;
    let facts = facts::gather(project, &work)?;
    if let Some(gap) = proof::assess(&facts, Purpose::Complete).gap() {
        return Err(refusal(gap));
    }
    record.status = TaskStatus::Complete;
    if !facts.tasks.iter().any(TaskFacts::rests_on_waiver) {
        record.waiver = None;
    }
    record.test_notes = TestNotes::merged(facts.tasks.iter().map(|task| &task.test_notes));
    let store = project.store()?;
    store.transaction(|| {
        store.update_task(&record, Some(&work.content))?;
        journal::completed(project, &record, &work.content)
    })?;
    Ok(record)
}

fn refusal(gap: &Gap) -> Error {
    let code = match gap {
        Gap::SubtaskActive { .. } | Gap::SubtaskDiscarded { .. } => Code::TaskSubtasksActive,
        Gap::StillRunning(_)
        | Gap::NoTask { .. }
        | Gap::Unverified { .. }
        | Gap::Unreviewed { .. }
        | Gap::Incomplete { .. }
        | Gap::CommitLeftBehind(_) => Code::TaskUnproven,
    };
    code.error(advice::explain(gap))
}

fn add_note(record: &mut TaskRecord, note: &str) -> Result<()> {
    let ids: Vec<_> = record.task.criteria.iter().map(|criterion| criterion.id.as_str()).collect();
    let Some((id, reference)) = note.split_once('=').filter(|(id, _)| ids.contains(id)) else {
        bail!(TaskInvalid, "`--evidence` takes ID=REFERENCE. Use one of the ids {}.", ids.join(", "));
    };
    record.notes.insert(id.to_owned(), prose("The reference", reference)?);
    Ok(())
}

/// A person accepts the content as it is now, without proof.
pub(crate) fn waive(project: &Project, mut record: TaskRecord, reason: &str) -> Result<TaskRecord> {
    require_live(&record)?;
    let reason = prose("The reason", reason)?;
    record.waiver = Some(Waiver { reason, fingerprint: project.fingerprint(&record.checkout)? });
    project.store()?.update_task(&record, None)?;
    Ok(record)
}

pub(crate) fn archive(project: &Project, mut record: TaskRecord) -> Result<TaskRecord> {
    let store = project.store()?;
    let subtasks = store.subtasks(&record.task.id)?;
    if let Some(active) = subtasks.into_iter().find(|subtask| subtask.status == TaskStatus::Active) {
        return Err(refusal(&Gap::SubtaskActive { task: record.task.id, subtask: active.task.id }));
    }
    record.failed_review = reviews::standing_failure(&store.reviews(&record.task.id)?, &record).is_some();
    let was_active = std::mem::replace(&mut record.status, TaskStatus::Archived) == TaskStatus::Active;
    store.update_task(&record, None)?;
    if was_active {
        journal::record(project, &Event::Archived { task: TaskTitle::of(&record) })?;
    }
    Ok(record)
}
