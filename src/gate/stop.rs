//! Answers one stop.

use super::block_limit::{self, Blocking, Release, Standstill};
use super::inspection::{Inspection, Unproven, inspect};
use super::{attribution, commits, untrusted};
use crate::error::{Code, Result};
use crate::git::Git;
use crate::harness::Harness;
use crate::journal::{self, UnverifiedTurn};
use crate::model::{Background, Excuse, GateMemory, Session, SessionId};
use crate::project::Project;
use crate::proof::{Activity, Gap};
use crate::session::{self, Presence, Sign};
use crate::{advice, text, worktree};

const STATE_LOST: &str = "The record of how this session began is gone, so the gate could not judge what it did before. \
                          That work is unverified.";

const CHANGED_IN_BACKGROUND: &str = "Files changed before this turn, while a command of the agent's ran in the \
                                     background. If you did not change them, that change is unverified.";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    Pass,
    /// The turn ends, and the user is told this.
    Tell(String),
    /// The agent is sent back with this.
    Block(String),
}

/// What the hook knows about a stop.
#[derive(Clone, Copy)]
pub(crate) struct Stop {
    /// Whether commands that the agent started are still running.
    pub leaves_commands: bool,
    /// Whether the agent may run `done` unasked.
    pub offers_done: bool,
}

pub(crate) fn check(project: &Project, harness: &Harness, id: &SessionId, stop: Stop) -> Result<Decision> {
    let store = project.store()?;
    let Some(session) = store.session(id)? else { return unknown_session(project, id) };
    worktree::reclaim(project)?;
    let inspection = inspect(project, &session, attribution::doings_at_stop(project, &session)?)?;
    if let Some(activity) = inspection.running().filter(|_| harness.wakes_agent) {
        let what = advice::activity_name(activity);
        return Ok(Decision::Tell(format!(
            "{}: {what} is still running, so the work is not proven yet.",
            Code::GatePending
        )));
    }
    if inspection.unproven.is_empty() {
        settle_commits(project, &session.id)?;
    }

    let standstill = inspection.standstill(project, id)?;
    let (mut memory, blocking) = block_limit::next(&session.gate, standstill.as_ref());
    keep_untold(&mut memory, &session.gate, &blocking, stop.leaves_commands);
    if memory != session.gate {
        store.set_gate_memory(id, &memory)?;
    }
    if let (Blocking::Release(cause), Some(first), Some(standstill)) =
        (&blocking, inspection.unproven.first(), &standstill)
    {
        let is_paused = matches!(cause, Release::Excused(Excuse::Pause(_)));
        let turn = UnverifiedTurn {
            session: id,
            task: first.gap.task(),
            reason: &first.missing(),
            content: &standstill.content,
            is_paused,
        };
        journal::ended_unverified(project, &turn)?;
    }
    if let Blocking::Release(Release::Excused(Excuse::Pause(question))) = &blocking {
        // The turn ends on this question, although a call since the pause has taken it off the list.
        Presence::of(project, id).leave(Sign::Asked, question);
    }
    if blocking == Blocking::Release(Release::BeyondTheAgent) && untrusted::applies(project)? {
        return Ok(untrusted::notice(project, id).map_or(Decision::Pass, Decision::Tell));
    }
    Ok(inspection.decision(&session, &blocking, stop))
}

impl Inspection {
    fn running(&self) -> Option<Activity> {
        self.unproven.iter().find_map(|each| match each.gap {
            Gap::StillRunning(activity) => Some(activity),
            _ => None,
        })
    }

    /// `None` if nothing is unproven.
    fn standstill(&self, project: &Project, session: &SessionId) -> Result<Option<Standstill>> {
        if self.unproven.is_empty() {
            return Ok(None);
        }
        // A gap names its evidence, so a new result counts as progress and the same failure again does not.
        let mut progress: Vec<_> = self.unproven.iter().map(|each| advice::missing(&each.gap)).collect();
        for record in project.store()?.session_tasks(session)? {
            progress.push(format!("{} {}", record.task.id, record.status.as_str()));
        }
        let content = self.unproven.iter().map(|each| each.content.as_str()).collect::<Vec<_>>().join(" ");
        progress.push(content.clone());
        Ok(Some(Standstill {
            content,
            progress: text::sha256(progress.join("\n")),
            is_beyond_the_agent: untrusted::applies(project)?
                || self.unproven.iter().all(|each| each.gap.is_beyond_the_agent()),
        }))
    }

    fn decision(mut self, session: &Session, blocking: &Blocking, stop: Stop) -> Decision {
        match (blocking, self.unproven.first()) {
            (Blocking::Block, Some(first)) => return Decision::Block(first.block_message(&session.id, stop)),
            (Blocking::Release(cause), Some(first)) => return Decision::Tell(first.release_message(cause)),
            _ => {}
        }
        if session.gate.background == Background::MayHaveWritten {
            self.remarks.push(CHANGED_IN_BACKGROUND.into());
        }
        if session.gate.lost_baseline {
            self.remarks.push(STATE_LOST.into());
        }
        if self.remarks.is_empty() {
            Decision::Pass
        } else {
            Decision::Tell(format!("agent-ops: {}", self.remarks.join("\n")))
        }
    }
}

impl Unproven {
    fn missing(&self) -> String {
        advice::missing_in(&self.gap, &self.checkout)
    }

    fn block_message(&self, session: &SessionId, stop: Stop) -> String {
        let next = self.gap.next();
        format!(
            "{}: {} {}\nTo ask the user something first, run `agent-ops task pause --reason \"QUESTION\"`. \
             A person can let this stop through with `agent-ops allow-stop --session {}`.",
            Code::GateChanged,
            self.missing(),
            if stop.offers_done { advice::shortest_instruction(&next) } else { advice::instruction(&next) },
            text::quote(session)
        )
    }

    fn release_message(&self, cause: &Release) -> String {
        let cause = match cause {
            Release::Excused(Excuse::Pause(question)) => format!("The agent paused to ask: {question}\n"),
            Release::Excused(Excuse::AllowedByPerson) => "A person allowed this stop. ".into(),
            Release::BeyondTheAgent => "The agent can do no more, so the gate let go. ".into(),
            Release::TooManyBlocks => "The agent kept stopping, so the gate let go. ".into(),
        };
        let state = advice::work_state(&self.gap);
        let mut message = format!("{}: {cause}The work is {state}. {}", Code::GateReleased, self.missing());
        if self.gap.is_beyond_the_agent() {
            message += &format!(" {}", advice::instruction(&self.gap.next()));
        }
        message
    }
}

/// A block goes to the agent. So what the user must hear is kept until a stop passes.
fn keep_untold(memory: &mut GateMemory, before: &GateMemory, blocking: &Blocking, leaves_commands: bool) {
    let is_told = *blocking == Blocking::Pass;
    memory.lost_baseline = before.lost_baseline && !is_told;
    memory.background = if before.background == Background::MayHaveWritten && !is_told {
        Background::MayHaveWritten
    } else if leaves_commands {
        Background::Running
    } else {
        Background::Quiet
    };
}

/// Every tool call records its session. So an unknown one has done nothing, unless its record was lost.
fn unknown_session(project: &Project, id: &SessionId) -> Result<Decision> {
    let was_watched = session::gated_marker(&project.repo, id).is_ok_and(|marker| marker.exists());
    let may_have_worked = was_watched || (!project.repo.is_bare() && Git::at(&project.repo.checkout).is_dirty()?);
    if may_have_worked {
        let turn = UnverifiedTurn::unjudged(id, STATE_LOST);
        journal::ended_unverified(project, &turn)?;
    }
    Ok(if may_have_worked { Decision::Tell(format!("{}: {STATE_LOST}", Code::GateReleased)) } else { Decision::Pass })
}

/// After a stop that passed, the session's commits below HEAD are answered for, wherever HEAD goes next.
fn settle_commits(project: &Project, id: &SessionId) -> Result<()> {
    let store = project.store()?;
    // Read again, since attributing the changes may have moved its baselines.
    let Some(session) = store.session(id)? else { return Ok(()) };
    for mut watched in attribution::watched_checkouts(project, &session)? {
        if !watched.baseline.own_commits.is_empty() {
            let git = Git::at(&watched.checkout);
            watched.baseline.own_commits = commits::outside(&git, &watched.baseline.own_commits, &["HEAD"])?;
            watched.baseline.reflog = git.reflog_mark()?;
            store.set_baseline(id, &watched)?;
        }
    }
    Ok(())
}
