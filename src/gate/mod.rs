//! The check that runs when an agent tries to end its turn. It reads evidence and runs no tests.

mod attribution;
mod gaps;
mod patience;

use std::path::Path;

use self::gaps::{Gap, Work};
use self::patience::Step;
use crate::error::{Code, Result, bail};
use crate::git::{Git, Repo};
use crate::harness::Harness;
use crate::project::Project;
use crate::session::{Presence, Sign};
use crate::store::{Excuse, GateMemory, Session, SessionId, TaskStatus, Worktree};
use crate::verify::Subject;
use crate::{text, worktree};

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    Pass,
    /// The turn ends, and the user is told this.
    Tell(String),
    /// The agent is sent back with this.
    Block(String),
}

/// A prompt begins a turn, unless it is our own block coming back as one.
pub fn turn_begins(project: &Project, id: &SessionId, prompt: &str) -> Result<()> {
    let store = project.store()?;
    let Some(session) = store.session(id)?.filter(|_| !prompt.contains(Code::GateChanged.as_str())) else {
        return Ok(());
    };
    // What changed since a stop that passed is the user's doing.
    if !session.gate.unsettled && session.checkout.exists() {
        attribution::accept(project, &session, project.fingerprint(&session.checkout)?)?;
    }
    store.set_gate_memory(id, &GateMemory { unsettled: true, blocks_this_turn: 0, ..session.gate })
}

/// Lets a session's next stop through. It proves nothing.
pub fn excuse(project: &Project, id: &SessionId, excuse: Excuse) -> Result<()> {
    let store = project.store()?;
    let Some(session) = store.session(id)? else {
        bail!(
            SessionNotFound,
            "No session `{id}` has run in this repository. The gate's message names the one that it blocks."
        );
    };
    if let Excuse::Pause(question) = &excuse {
        Presence::of(project, id).leave(Sign::Asked, question);
    }
    store.set_gate_memory(id, &GateMemory { excuse: Some(excuse), ..session.gate })
}

pub fn check(project: &Project, harness: &Harness, id: &SessionId) -> Result<Decision> {
    let store = project.store()?;
    // Every tool call records its session, so an unknown one has done nothing.
    let Some(session) = store.session(id)? else { return Ok(Decision::Pass) };
    worktree::reclaim(project)?;
    let (worktrees, mut remarks) = (store.session_worktrees(id)?, Vec::new());
    let works = changed_work(project, &session, &worktrees, &mut remarks)?;

    let mut gaps = Vec::new();
    for work in &works {
        let Some(gap) = work.find_gap()? else {
            remarks.extend(work.remarks()?);
            remarks.extend(worktrees.iter().filter(|worktree| worktree.path == work.checkout).map(
                |Worktree { name, path, .. }| {
                    format!("Work waits in {}. `agent-ops worktree finish {name}` lands it.", text::quote_path(path))
                },
            ));
            continue;
        };
        match work.in_flight(id) {
            None => gaps.push(gap),
            Some(what) if harness.wakes_agent => {
                return Ok(Decision::Tell(format!(
                    "{}: {what} is still running, so the work is not proven yet.",
                    Code::GatePending
                )));
            }
            Some(what) => gaps.push(Gap {
                missing: format!("{what} is still running, and would die with this turn."),
                next: "Wait for that command to end; do not start another.".into(),
                hopeless: false,
                ..gap
            }),
        }
    }
    gaps.sort_by_key(|gap| gap.hopeless);

    let (memory, step) = patience::next(&session.gate, &gaps, &store.session_tasks(id)?);
    if memory != session.gate {
        store.set_gate_memory(id, &memory)?;
    }
    Ok(match (step, gaps.first()) {
        (Step::Block, Some(Gap { missing, next, .. })) => Decision::Block(format!(
            "{}: {missing} {next}\nTo ask the user something first, run `agent-ops task pause --reason \"QUESTION\"`. \
             A person can let this stop through with `agent-ops allow-stop --session {}`.",
            Code::GateChanged,
            text::quote(id.as_str())
        )),
        (Step::Release(cause), Some(Gap { missing, next, hopeless: true, .. })) => {
            Decision::Tell(format!("{}: {cause} The work is unverified. {missing} {next}", Code::GateReleased))
        }
        (Step::Release(cause), Some(Gap { missing, .. })) => {
            Decision::Tell(format!("{}: {cause} The work is unverified. {missing}", Code::GateReleased))
        }
        _ if remarks.is_empty() => Decision::Pass,
        _ => Decision::Tell(format!("agent-ops: {}", remarks.join("\n"))),
    })
}

/// Each checkout in which the session has changed something.
fn changed_work<'a>(
    project: &'a Project,
    session: &'a Session,
    worktrees: &'a [Worktree],
    remarks: &mut Vec<String>,
) -> Result<Vec<Work<'a>>> {
    let store = project.store()?;
    let mut works = Vec::new();
    let present: Vec<_> = worktrees.iter().filter(|worktree| worktree.path.exists()).collect();
    // In worktree mode, a session that started in one of ours can change it only as its owner.
    let watches_start = session.baseline.is_some()
        && Repo::at(&session.checkout).is_some()
        && Worktree::at(&session.checkout)
            .is_none_or(|own| !project.config.isolates() && own.session_id.as_ref() != Some(&session.id));
    let checkouts: Vec<_> =
        present.iter().map(|worktree| &*worktree.path).chain(watches_start.then_some(&*session.checkout)).collect();
    let mut contents = project.fingerprints(&checkouts)?.into_iter();
    for (worktree, content) in present.into_iter().zip(&mut contents) {
        if content != Git::at(&worktree.path).tree_of(Some(&worktree.base))? {
            let mut tasks = store.worktree_tasks(&worktree.name)?;
            tasks.retain(|record| record.status != TaskStatus::Archived);
            works.push(Work { project, checkout: &worktree.path, content, tasks });
        }
    }
    for Worktree { name, .. } in worktrees.iter().filter(|worktree| !worktree.path.exists()) {
        if let Some(open) = store.worktree_tasks(name)?.iter().find(|record| record.status == TaskStatus::Active) {
            remarks.push(format!(
            "The worktree `{name}` was removed before {0} was proven, so whatever was merged from it is unverified. \
             `agent-ops worktree add {name}` restores it; `agent-ops task archive --task {0}` sets the task aside.",
            open.task.id
        ));
        }
    }
    if let Some(content) =
        contents.next().map(|content| attribution::own_change(project, session, content)).transpose()?.flatten()
    {
        let mut tasks = store.session_tasks(&session.id)?;
        tasks.retain(|record| record.checkout == session.checkout && record.status != TaskStatus::Archived);
        if project.config.isolates() && Some(&session.checkout) == project.repo.main.as_ref() {
            attribution::accept(project, session, content)?;
            remarks.push(
                "The main checkout changed during this turn, and no landing explains it. That change is unverified."
                    .into(),
            );
        } else if tasks.is_empty() && store.was_completed(&content)? {
            // Another session in this checkout has proven exactly this.
            attribution::accept(project, session, content)?;
        } else {
            works.push(Work { project, checkout: &session.checkout, content, tasks });
        }
    }

    Ok(works)
}

/// `features.stopVerification`: runs the verifiers on what the session changed, and only reports.
pub fn verify_at_stop(project: &Project, id: &SessionId) -> Result<Option<String>> {
    let store = project.store()?;
    let Some(session) = store.session(id)? else { return Ok(None) };
    let worktrees = store.session_worktrees(id)?;
    let base = |checkout: &Path| {
        worktrees
            .iter()
            .find(|worktree| worktree.path == checkout)
            .map(|worktree| &worktree.base)
            .or(session.start_head.as_ref())
    };
    let mut lines = Vec::new();
    for Work { checkout, content, .. } in changed_work(project, &session, &worktrees, &mut Vec::new())? {
        let results = Subject::of(project, checkout, content, base(checkout).map(String::as_str))?.try_out()?;
        lines.extend(results.iter().map(|result| {
            format!(
                "{} {}: {}\n{}",
                result.status.as_str(),
                result.verifier_id,
                result.summary,
                text::tail(&result.output, 10)
            )
        }));
    }
    Ok((!lines.is_empty())
        .then(|| format!("agent-ops verified at the stop, for information only:\n{}", lines.join("\n").trim_end())))
}
