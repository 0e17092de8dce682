//! Tasks: what was promised, and whether it is proven.

mod draft;
mod proof;

pub use self::draft::Draft;
pub use self::proof::{Proof, Standing};
use crate::error::{Result, bail};
use crate::git::Git;
use crate::project::Project;
use crate::session::Caller;
use crate::store::{self, SessionId, Task, TaskId, TaskRecord, TaskStatus, Worktree};

pub const CREATE_COMMAND: &str =
    "agent-ops task create --title \"TITLE\" --criterion \"FIRST CHECK\" --criterion \"SECOND CHECK\"";

/// Records a task and attaches it to the caller's session. `worktree` is where its work will be.
pub fn create(project: &Project, caller: &Caller, draft: Draft, worktree: Option<&Worktree>) -> Result<TaskRecord> {
    let store = project.store()?;
    let checkout = worktree.map_or(&project.repo.checkout, |worktree| &worktree.path).clone();
    let session = caller.session().map(|id| store.session(id)).transpose()?.flatten();
    let base = match (worktree, session) {
        (Some(worktree), _) => Some(worktree.base.clone()),
        (None, Some(session)) if session.checkout == checkout => session.start_head,
        _ => Git::at(&checkout).commit("HEAD")?,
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
            created_at: store::now(),
        };
        store.insert_task(&record)?;
        caller.session().map(|session| store.attach_task(session, &record.task.id)).transpose()?;
        Ok(record)
    })
}

pub fn get(project: &Project, id: &TaskId) -> Result<TaskRecord> {
    match project.store()?.task(id)? {
        Some(record) => Ok(record),
        None => bail!(TaskNotFound, "There is no task `{id}`. `agent-ops task status` lists the tasks."),
    }
}

/// The session's attached task: its latest active one, or else its latest.
pub fn attached(project: &Project, caller: &Caller) -> Result<Option<TaskRecord>> {
    let Some(session) = caller.session() else { return Ok(None) };
    let tasks = project.store()?.session_tasks(session)?;
    Ok(tasks
        .into_iter()
        .filter(|record| record.status != TaskStatus::Archived)
        .max_by_key(|record| record.status == TaskStatus::Active))
}

pub fn attach(project: &Project, session: &SessionId, record: &TaskRecord) -> Result<()> {
    require_active(record)?;
    project.store()?.attach_task(session, &record.task.id)
}

/// Marks a task complete if every criterion is proven on the content as it is now.
pub fn complete(project: &Project, record: TaskRecord) -> Result<TaskRecord> {
    if record.status == TaskStatus::Archived {
        require_active(&record)?;
    }
    require_no_active_subtask(project, &record)?;
    let proof = Proof::current(project, &record)?;
    if let Some(gap) = proof.gap() {
        bail!(TaskUnproven, "Task {} is not proven: {gap}. Run `agent-ops verify --task {0}`.", record.task.id);
    }
    set_status(project, record, TaskStatus::Complete)
}

pub fn archive(project: &Project, record: TaskRecord) -> Result<TaskRecord> {
    require_no_active_subtask(project, &record)?;
    set_status(project, record, TaskStatus::Archived)
}

/// The one thing to do next for an active task.
pub fn next_step(project: &Project, record: &TaskRecord, proof: &Proof) -> String {
    if proof.gap().is_some() {
        format!("Run `agent-ops verify --task {}`.", record.task.id)
    } else {
        after_proof(project, record)
    }
}

/// What follows a passed verification.
pub fn after_proof(project: &Project, record: &TaskRecord) -> String {
    let main = crate::text::quote_path(project.repo.root());
    match &record.worktree {
        Some(name) => format!("With everything committed, run `agent-ops worktree finish {name}` in {main}."),
        None => format!("Run `agent-ops task complete --task {}`.", record.task.id),
    }
}

fn set_status(project: &Project, record: TaskRecord, status: TaskStatus) -> Result<TaskRecord> {
    project.store()?.set_task_status(&record.task.id, status)?;
    Ok(TaskRecord { status, ..record })
}

fn require_active(record: &TaskRecord) -> Result<()> {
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
