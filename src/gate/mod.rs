//! The check that runs when an agent tries to end its turn. It reads evidence and runs no tests.

mod patience;

use std::path::Path;

use crate::error::{Code, Result};
use crate::git::{Fingerprint, Git};
use crate::project::Project;
use crate::store::{GateMemory, Session, SessionId, TaskRecord, TaskStatus, Worktree};
use crate::task::{self, Proof};
use crate::trust::{self, Trust};
use crate::verify::{HOW_TO_ADD, Subject};
use crate::{text, worktree};

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    Pass,
    /// The turn ends, and the user is told this.
    Tell(String),
    /// The agent is sent back with this.
    Block(String),
}

/// Changed content that is not proven.
struct Gap {
    content: Fingerprint,
    missing: String,
    next: String,
}

/// What changed since the last stop that passed is the user's doing, and joins the baseline.
pub fn turn_begins(project: &Project, id: &SessionId) -> Result<()> {
    let store = project.store()?;
    let Some(session) = store.session(id)?.filter(|session| !session.gate.unsettled) else { return Ok(()) };
    if let Some(content) = changed_content(project, &session)? {
        store.set_baseline(id, &content)?;
    }
    store.set_gate_memory(id, &GateMemory { unsettled: true, ..session.gate })
}

pub fn check(project: &Project, id: &SessionId) -> Result<Decision> {
    let store = project.store()?;
    // Every tool call records its session, so an unknown one has done nothing.
    let Some(session) = store.session(id)? else { return Ok(Decision::Pass) };
    let mut tasks = store.session_tasks(id)?;
    tasks.retain(|record| record.status != TaskStatus::Archived);

    worktree::reclaim(project)?;
    let (mut gaps, mut waiting) = (Vec::new(), Vec::new());
    for worktree in store.session_worktrees(id)?.iter().filter(|worktree| worktree.path.exists()) {
        let content = project.fingerprint(&worktree.path)?;
        if content != Git::at(&worktree.path).tree_of(Some(&worktree.base))? {
            gaps.extend(worktree_gap(project, worktree, &content)?);
            waiting.push(format!(
                "agent-ops: verified work waits in {}. `agent-ops worktree finish {}` lands it.",
                text::quote_path(&worktree.path),
                worktree.name
            ));
        }
    }
    let mut notice = waiting.pop().filter(|_| gaps.is_empty());
    if let Some(content) = changed_content(project, &session)? {
        if project.config.isolates() && Some(&session.checkout) == project.repo.main.as_ref() {
            notice = stray_change(project, &session, &content)?.or(notice);
        } else {
            gaps.extend(checkout_gap(project, &session, content, &tasks)?);
        }
    }

    let (memory, step) = patience::next(&session.gate, &gaps, &tasks);
    if memory != session.gate {
        store.set_gate_memory(id, &memory)?;
    }
    Ok(match (step, gaps.first()) {
        (patience::Step::Block, Some(Gap { missing, next, .. })) => {
            Decision::Block(format!("{}: {missing} {next}", Code::GateChanged))
        }
        (patience::Step::Release, Some(Gap { missing, .. })) => {
            Decision::Tell(format!("{}: The agent stopped and its work is unverified. {missing}", Code::GateReleased))
        }
        _ => notice.map_or(Decision::Pass, Decision::Tell),
    })
}

/// The content of the session's checkout, if it is no longer what the session found.
fn changed_content(project: &Project, session: &Session) -> Result<Option<Fingerprint>> {
    let Some(baseline) = session.baseline.as_ref().filter(|_| session.checkout.exists()) else { return Ok(None) };
    Ok(Some(project.fingerprint(&session.checkout)?).filter(|content| content != baseline))
}

/// In worktree mode the main checkout is not the session's to answer for, but the user should know if it moved.
fn stray_change(project: &Project, session: &Session, content: &Fingerprint) -> Result<Option<String>> {
    project.store()?.set_baseline(&session.id, content)?;
    let landed = Git::at(&session.checkout).commit("HEAD")? != session.start_head;
    Ok((!landed).then(|| {
        "agent-ops: the main checkout changed during this session, outside any worktree. That change is unverified."
            .into()
    }))
}

fn checkout_gap(
    project: &Project,
    session: &Session,
    content: Fingerprint,
    tasks: &[TaskRecord],
) -> Result<Option<Gap>> {
    let own: Vec<_> = tasks.iter().filter(|record| record.checkout == session.checkout).collect();
    if let Some(gap) = proof_gap(project, &session.checkout, &content, &own)? {
        return Ok(Some(gap));
    }
    // Subtasks come later than their parents, and must be completed first.
    let active = own.iter().rfind(|record| record.status == TaskStatus::Active && record.worktree.is_none());
    Ok(active.map(|TaskRecord { task, .. }| Gap {
        content,
        missing: format!("Task {} is verified but not complete.", task.id),
        next: format!("Run `agent-ops task complete --task {}`.", task.id),
    }))
}

fn worktree_gap(project: &Project, worktree: &Worktree, content: &Fingerprint) -> Result<Option<Gap>> {
    let tasks = project.store()?.worktree_tasks(&worktree.name)?;
    let open: Vec<_> = tasks.iter().filter(|record| record.status != TaskStatus::Archived).collect();
    proof_gap(project, &worktree.path, content, &open)
}

fn proof_gap(project: &Project, checkout: &Path, content: &Fingerprint, tasks: &[&TaskRecord]) -> Result<Option<Gap>> {
    let gap = |missing: String, next: String| Ok(Some(Gap { content: content.clone(), missing, next }));
    if tasks.is_empty() {
        let missing = format!("This session changed files in {} and has no task.", text::quote_path(checkout));
        return gap(missing, format!("Run `{}`.", task::CREATE_COMMAND));
    }
    for record in tasks {
        let subject = Subject::of(project, checkout, content.clone(), record.base.as_deref())?;
        if let Some(reason) = Proof::on(project, record, &subject)?.gap() {
            let id = &record.task.id;
            let next = if project.config.verification.commands.is_empty() {
                format!("{HOW_TO_ADD} Tell the user so.")
            } else if trust::status(&project.repo, &project.config)? != Trust::Trusted {
                format!(
                    "The verifiers are not trusted. Ask the user to run `agent-ops trust grant`, then run `agent-ops verify --task {id}`."
                )
            } else {
                format!("Mend any failure, then run `agent-ops verify --task {id}`.")
            };
            return gap(format!("Task {id} is not proven: {reason}."), next);
        }
    }
    Ok(None)
}
