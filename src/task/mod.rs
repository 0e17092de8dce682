//! Tasks: what was promised, and whether it is proven.

mod attestation;
mod draft;
mod overview;
mod proof;

use std::collections::BTreeMap;

pub(crate) use self::attestation::{
    Reviewed, attestations, carry_reviews, coverage, intact_report, is_disputed, report_path, standing_failure,
};
pub(crate) use self::draft::{CRITERIA, Draft, MAX_TEXT_BYTES};
pub(crate) use self::overview::Overview;
pub(crate) use self::proof::{Proof, Standing};
use crate::error::{Result, bail};
use crate::git::Git;
use crate::model::{SessionId, Task, TaskId, TaskRecord, TaskStatus, Waiver, Worktree};
use crate::project::Project;
use crate::session::{Caller, Presence};
use crate::store;
use crate::verify::{Subject, Weakening};

pub(crate) const CREATE_COMMAND: &str =
    "agent-ops task create --title \"TITLE\" --criterion \"FIRST CHECK\" --criterion \"SECOND CHECK\"";

/// Records a task and attaches it to the caller's session. `worktree` is where its work will be.
pub(crate) fn create(
    project: &Project,
    caller: &Caller,
    draft: Draft,
    worktree: Option<&Worktree>,
) -> Result<TaskRecord> {
    let store = project.store()?;
    let checkout = worktree.map_or(&project.repo.checkout, |worktree| &worktree.path).clone();
    let session = caller.session().map(|id| store.session(id)).transpose()?.flatten();
    let base = match (worktree, session) {
        (Some(worktree), _) => Some(worktree.base.clone()),
        (None, Some(session)) if session.checkout == checkout => session.start_head,
        (None, Some(session)) => {
            match store.visits(&session.id)?.into_iter().find(|visit| visit.checkout == checkout) {
                Some(visit) => visit.baseline.head,
                None => Git::at(&checkout).commit("HEAD")?,
            }
        }
        (None, None) => Git::at(&checkout).commit("HEAD")?,
    };
    store.transaction(|| {
        let record = TaskRecord {
            task: Task {
                id: store.next_task_id()?,
                title: draft.title,
                criteria: draft.criteria,
                parent_task_id: draft.parent,
            },
            status: TaskStatus::Active,
            base,
            checkout,
            worktree: worktree.map(|worktree| worktree.name.clone()),
            waiver: None,
            failed_review: false,
            notes: BTreeMap::new(),
            created_at: store::now(),
        };
        store.insert_task(&record)?;
        caller.session().map(|session| take(project, session, &record.task.id)).transpose()?;
        Ok(record)
    })
}

pub(crate) fn get(project: &Project, id: &TaskId) -> Result<TaskRecord> {
    match project.store()?.task(id)? {
        Some(record) => Ok(record),
        None => bail!(TaskNotFound, "There is no task `{id}`. `agent-ops task status` lists the tasks."),
    }
}

/// The session's attached task: its latest active one, or else its latest. In a worktree, those of that worktree come first.
pub(crate) fn attached(project: &Project, caller: &Caller) -> Result<Option<TaskRecord>> {
    let Some(session) = caller.session() else { return Ok(None) };
    let tasks = project.store()?.session_tasks(session)?;
    Ok(tasks.into_iter().filter(|record| record.status != TaskStatus::Archived).max_by_key(|record| {
        (project.repo.is_linked() && record.checkout == project.repo.checkout, record.status == TaskStatus::Active)
    }))
}

pub(crate) fn attach(project: &Project, session: &SessionId, record: &TaskRecord) -> Result<()> {
    require_active(record)?;
    let store = project.store()?;
    // What the session has committed since its baseline must not fall behind the base of a later task.
    let here =
        store.session(session)?.filter(|session| session.checkout == record.checkout && record.worktree.is_none());
    if let Some((start, base)) = here.and_then(|session| session.baseline?.head).zip(record.base.as_ref())
        && Git::at(&record.checkout).is_ancestor(&start, base).unwrap_or(false)
    {
        store.set_task_base(&record.task.id, &start)?;
    }
    take(project, session, &record.task.id)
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

/// What can be done with a discarded task.
pub(crate) fn after_discard(id: &TaskId) -> String {
    format!("Run `agent-ops task attach --task {id}` to do its work anew, or `agent-ops task archive --task {id}`.")
}

/// Attaches a task, which reopens the session's room.
pub(crate) fn take(project: &Project, session: &SessionId, task: &TaskId) -> Result<()> {
    Presence::of(project, session).reopen();
    project.store()?.attach_task(session, task)
}

/// Marks a task complete if every criterion is proven or waived on the content as it is now.
/// `notes` are `ID=REFERENCE`, and prove nothing.
pub(crate) fn complete(
    project: &Project,
    mut record: TaskRecord,
    notes: &[String],
) -> Result<(TaskRecord, Vec<Weakening>)> {
    if !record.status.is_live() {
        require_active(&record)?;
    }
    for note in notes {
        let Some((id, reference)) =
            note.split_once('=').filter(|(id, _)| record.task.criteria.iter().any(|criterion| criterion.id == *id))
        else {
            let ids: Vec<_> = record.task.criteria.iter().map(|criterion| criterion.id.as_str()).collect();
            bail!(TaskInvalid, "`--evidence` takes ID=REFERENCE. Use one of the ids {}.", ids.join(", "));
        };
        record.notes.insert(id.to_owned(), draft::prose("The reference", reference)?);
    }
    require_no_active_subtask(project, &record)?;
    let subtasks = project.store()?.subtasks(&record.task.id)?;
    if let Some(TaskRecord { task: Task { id, .. }, .. }) =
        subtasks.iter().find(|each| each.status == TaskStatus::Discarded)
    {
        bail!(
            TaskSubtasksActive,
            "Task {} waits for its subtask {id}, which was discarded. {}",
            record.task.id,
            after_discard(id)
        );
    }
    let subject = Subject::of_task(project, &record)?;
    let proof = Proof::on(project, &record, &subject)?;
    if let Some(gap) = proof.gap() {
        bail!(TaskUnproven, "Task {} is not proven: {gap}. Run `agent-ops verify --task {0}`.", record.task.id);
    }
    let reviewed = Reviewed::on(project, &record, &subject)?;
    if let Some((gap, next)) = reviewed.gap(&record.task.id) {
        bail!(TaskUnproven, "Task {} is verified, but {gap}. {next}", record.task.id);
    }
    let record = TaskRecord {
        status: TaskStatus::Complete,
        waiver: record.waiver.filter(|_| needs_waiver(&proof, &reviewed)),
        ..record
    };
    project.store()?.update_task(&record, Some(&subject.content))?;
    let weakened = subject.weakened(record.created_at)?;
    Ok((record, weakened))
}

/// A task that has been proven since it was waived does not complete as waived.
pub(crate) fn needs_waiver(proof: &Proof, reviewed: &Reviewed) -> bool {
    proof.rests_on_waiver() || matches!(reviewed, Reviewed::Waived)
}

/// A person accepts the content as it is now, without proof.
pub(crate) fn waive(project: &Project, record: TaskRecord, reason: &str) -> Result<TaskRecord> {
    if !record.status.is_live() {
        require_active(&record)?;
    }
    let waiver =
        Waiver { reason: draft::prose("The reason", reason)?, fingerprint: project.fingerprint(&record.checkout)? };
    let record = TaskRecord { waiver: Some(waiver), ..record };
    project.store()?.update_task(&record, None).map(|()| record)
}

pub(crate) fn archive(project: &Project, record: TaskRecord) -> Result<TaskRecord> {
    require_no_active_subtask(project, &record)?;
    let store = project.store()?;
    let failed_review = standing_failure(&store.reviews(&record.task.id)?, &record).is_some();
    let record = TaskRecord { status: TaskStatus::Archived, failed_review, ..record };
    store.update_task(&record, None).map(|()| record)
}

/// The tasks that were archived after a failed review, and whose work may live on in this one's.
pub(crate) fn abandoned_near(project: &Project, record: &TaskRecord) -> Result<Vec<TaskRecord>> {
    project.store()?.abandoned_tasks(record)
}

/// The text of a question with which an agent ends its turn.
pub(crate) fn question(reason: &str) -> Result<String> {
    draft::prose("The reason", reason)
}

/// The one thing to do next for an active task, as far as its evidence says. [`Overview`] also knows its reviews.
pub(crate) fn next_step(project: &Project, record: &TaskRecord, proof: &Proof) -> String {
    if proof.gap().is_some() {
        format!("Run `agent-ops verify --task {}`.", record.task.id)
    } else {
        after_proof(project, record)
    }
}

/// What follows once a task is verified and, where it must be, reviewed.
pub(crate) fn after_proof(project: &Project, record: &TaskRecord) -> String {
    let main = crate::text::quote_path(project.repo.root());
    match &record.worktree {
        Some(name) => format!("With everything committed, run `agent-ops worktree finish {name}` in {main}."),
        None => format!("Run `agent-ops task complete --task {}`.", record.task.id),
    }
}

pub(crate) fn require_active(record: &TaskRecord) -> Result<()> {
    if record.status == TaskStatus::Discarded {
        let id = &record.task.id;
        bail!(
            TaskNotActive,
            "Task {id} was discarded with its worktree, so its work is not here. {}",
            after_discard(id)
        );
    }
    if record.status != TaskStatus::Active {
        bail!(
            TaskNotActive,
            "Task {} is {}. Make a new one with `{CREATE_COMMAND}`.",
            record.task.id,
            record.status.as_str()
        );
    }
    Ok(())
}

fn require_no_active_subtask(project: &Project, parent: &TaskRecord) -> Result<()> {
    match project.store()?.subtasks(&parent.task.id)?.iter().find(|subtask| subtask.status == TaskStatus::Active) {
        Some(TaskRecord { task: Task { id, .. }, .. }) => {
            bail!(
                TaskSubtasksActive,
                "Task {} waits for its subtask {id}. Run `agent-ops task complete --task {id}`.",
                parent.task.id
            )
        }
        None => Ok(()),
    }
}
