//! The check that runs when an agent tries to end its turn. It reads evidence and runs no tests.

mod at_stop;
mod attribution;
mod commits;
mod gaps;
mod patience;

pub(crate) use self::at_stop::verify_at_stop;
use self::attribution::Doings;
use self::gaps::Gap;
use self::patience::Step;
use crate::error::{Code, Result, bail};
use crate::git::Git;
use crate::harness::Harness;
use crate::model::{Background, Excuse, GateMemory, SessionId, Worktree};
use crate::project::Project;
use crate::session::{self, Presence, Sign};
use crate::{text, worktree};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    Pass,
    /// The turn ends, and the user is told this.
    Tell(String),
    /// The agent is sent back with this.
    Block(String),
}

const STATE_LOST: &str = "The record of how this session began is gone, so the gate could not judge what it did before. \
                          That work is unverified.";

const CHANGED_IN_BACKGROUND: &str = "Files changed before this turn, while a command of the agent's ran in the \
                                     background. If you did not change them, that change is unverified.";

/// Who is behind a prompt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prompter {
    Person,
    /// The harness, to say that a command which the agent left running has ended.
    Harness,
}

/// A prompt begins a turn, unless it is our own block coming back as one.
pub(crate) fn turn_begins(project: &Project, id: &SessionId, prompt: &str, prompter: Prompter) -> Result<()> {
    let store = project.store()?;
    let Some(session) = store.session(id)?.filter(|_| !prompt.contains(Code::GateChanged.as_str())) else {
        return Ok(());
    };
    // What changed since a stop that passed is the user's doing.
    let mut background = session.gate.background;
    if !session.gate.unsettled && prompter == Prompter::Person {
        for watched in attribution::watched_checkouts(project, &session)? {
            let content = project.fingerprint(&watched.checkout)?;
            if background == Background::Running && content != watched.baseline.content {
                background = Background::MayHaveWritten;
            }
            attribution::accept(project, &session, watched, content)?;
        }
    }
    store.set_gate_memory(id, &GateMemory { unsettled: true, blocks_this_turn: 0, background, ..session.gate })
}

/// Lets a session's next stop through. It proves nothing.
pub(crate) fn excuse(project: &Project, id: &SessionId, excuse: Excuse) -> Result<()> {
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

/// `leaves_commands` says whether commands that the agent started are still running.
pub(crate) fn check(project: &Project, harness: &Harness, id: &SessionId, leaves_commands: bool) -> Result<Decision> {
    let store = project.store()?;
    let Some(session) = store.session(id)? else { return unknown_session(project, id) };
    worktree::reclaim(project)?;
    let worktrees = store.session_worktrees(id)?;
    let Doings { works, left_commits, mut remarks } = attribution::doings(project, &session, &worktrees)?;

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
    gaps.extend(left_commits.into_iter().map(Gap::from));
    gaps.sort_by_key(|gap| gap.hopeless);
    if gaps.is_empty() {
        settle_commits(project, id)?;
    }

    let (mut memory, step) = patience::next(&session.gate, &gaps, &store.session_tasks(id)?);
    // A block goes to the agent, and this is for the user.
    memory.lost_baseline = session.gate.lost_baseline && step != Step::Pass;
    let may_have_written = session.gate.background == Background::MayHaveWritten;
    memory.background = match (may_have_written && step != Step::Pass, leaves_commands) {
        (true, _) => Background::MayHaveWritten,
        (false, true) => Background::Running,
        (false, false) => Background::Quiet,
    };
    remarks.extend(may_have_written.then(|| CHANGED_IN_BACKGROUND.to_owned()));
    remarks.extend(session.gate.lost_baseline.then(|| STATE_LOST.to_owned()));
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

/// Every tool call records its session. So an unknown one has done nothing, unless its record was lost.
fn unknown_session(project: &Project, id: &SessionId) -> Result<Decision> {
    let was_watched = session::gated_marker(&project.repo, id).is_ok_and(|marker| marker.exists());
    let may_have_worked = was_watched || (!project.repo.is_bare() && Git::at(&project.repo.checkout).is_dirty()?);
    Ok(if may_have_worked { Decision::Tell(format!("{}: {STATE_LOST}", Code::GateReleased)) } else { Decision::Pass })
}

fn settle_commits(project: &Project, id: &SessionId) -> Result<()> {
    let store = project.store()?;
    let Some(session) = store.session(id)? else { return Ok(()) };
    for mut watched in attribution::watched_checkouts(project, &session)? {
        if !watched.baseline.own_commits.is_empty() {
            commits::settle(&watched.checkout, &mut watched.baseline);
            watched.baseline.reflog = Git::at(&watched.checkout).reflog_mark()?;
            store.set_baseline(id, &watched)?;
        }
    }
    Ok(())
}
