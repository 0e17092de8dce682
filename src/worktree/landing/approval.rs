//! Work that waits for a person, and their answer.
//!
//! An approval is never stored. It lasts for the one command that a person runs, and is for one commit.

use std::fmt;

use serde::Serialize;

use super::catch_up;
use super::proposal::Proposal;
use crate::error::{Code, Error, Result, bail};
use crate::git::Git;
use crate::model::{CommitId, Concern, Event, Handover, HandoverState, SessionId, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::Caller;
use crate::worktree::access::{lock_own, try_lock_worktree};
use crate::worktree::preconditions::{require_folder, require_writable_git};
use crate::worktree::record;
use crate::worktree::removing::unsaved_work::require_clean;
use crate::{advice, journal, task};

/// Whether a person has approved the commit that waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Consent {
    Absent,
    Given,
}

impl Consent {
    pub(crate) fn covers(self, worktree: &Worktree, commit: &CommitId) -> bool {
        self == Self::Given && worktree.delivery.awaited() == Some(commit)
    }

    /// The subcommand that is running.
    pub(super) fn command(self) -> &'static str {
        match self {
            Self::Absent => "finish",
            Self::Given => "approve",
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Waiting {
    pub name: WorktreeName,
    pub target: String,
    pub commit: CommitId,
    /// Why a push waits. It is empty where a landing does.
    pub concerns: Vec<Concern>,
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, target, commit, concerns } = self;
        let step = if concerns.is_empty() { format!("lands on {target}") } else { "is pushed".into() };
        writeln!(f, "{commit:.12} is ready, and waits for approval before it {step}.")?;
        concerns.iter().try_for_each(|concern| writeln!(f, "{}", advice::concern(concern)))?;
        f.write_str(&advice::how_to_decide(name))
    }
}

pub(crate) fn wait(
    project: &Project,
    worktree: &mut Worktree,
    commit: &CommitId,
    concerns: Vec<Concern>,
) -> Result<Waiting> {
    worktree.delivery.hand_over(commit, HandoverState::AwaitsApproval { concerns: concerns.clone() });
    record::save(project, worktree)?;
    let event = Event::Approval {
        worktree: worktree.name.clone(),
        target: worktree.target.clone(),
        commit: commit.clone(),
        work: Proposal::of_commit(project, worktree, commit)?.accepted_work(project)?,
    };
    journal::record_once(project, &event)?;
    Ok(Waiting { name: worktree.name.clone(), target: worktree.target.clone(), commit: commit.clone(), concerns })
}

/// The worktree, if its HEAD is a commit that a person may approve. They may also take a rejection back.
pub(crate) fn to_approve(
    project: &Project,
    name: &WorktreeName,
    progress: &dyn Fn(&str),
) -> Result<(Worktree, CommitId)> {
    require_writable_git(project)?;
    let (_lock, mut worktree) = lock_own(project, &Caller::Person, name, progress)?;
    // An earlier approval may have been killed, in its rebase or after it had landed.
    catch_up::settle(project, &mut worktree, progress)?;
    if let Some(landed) = worktree.landed.clone().filter(|_| !worktree.path.exists()) {
        return Ok((worktree, landed));
    }
    require_folder(project, &worktree)?;
    let head = Git::at(&worktree.path).head()?;
    if worktree.landed.as_ref() != Some(&head) {
        if undecided(&worktree)?.commit != head {
            return Err(changed_since(&worktree));
        }
        require_clean(project, &worktree)?;
    }
    Ok((worktree, head))
}

fn undecided(Worktree { name, delivery, .. }: &Worktree) -> Result<&Handover> {
    match &delivery.handover {
        Some(
            handover @ Handover { state: HandoverState::AwaitsApproval { .. } | HandoverState::Rejected { .. }, .. },
        ) => Ok(handover),
        _ => bail!(
            WorktreeNotWaiting,
            "The worktree `{name}` waits for no approval. `agent-ops done --worktree {name}` proves its work and sends it on."
        ),
    }
}

/// Its owner may have finished again while the person was reading.
pub(super) fn require_unchanged(worktree: &mut Worktree, approved: &CommitId) -> Result<()> {
    if worktree.path.exists() && Git::at(&worktree.path).head()? != *approved {
        return Err(changed_since(worktree));
    }
    if worktree.landed.as_ref() == Some(approved) {
        return Ok(());
    }
    if undecided(worktree)?.commit != *approved {
        return Err(changed_since(worktree));
    }
    if worktree.delivery.awaited().is_none() {
        worktree.delivery.hand_over(approved, HandoverState::AwaitsApproval { concerns: Vec::new() });
    }
    Ok(())
}

pub(crate) fn changed_since(Worktree { name, .. }: &Worktree) -> Error {
    Code::WorktreeNotWaiting.error(format!(
        "The worktree `{name}` is no longer at that commit, so nothing was approved. Run `agent-ops worktree finish {name}`, \
         and then `{}` to see what it holds now.",
        advice::approve(name)
    ))
}

pub(crate) fn reject(
    project: &Project,
    name: &WorktreeName,
    reason: &str,
    progress: &dyn Fn(&str),
) -> Result<Worktree> {
    let reason = task::prose("The reason", reason)?;
    require_writable_git(project)?;
    let (_lock, mut worktree) = lock_own(project, &Caller::Person, name, progress)?;
    let commit = undecided(&worktree)?.commit.clone();
    worktree.delivery.hand_over(&commit, HandoverState::Rejected { reason: reason.clone(), is_heard: false });
    record::save(project, &worktree)?;
    journal::rejected(project, &worktree, &reason)?;
    Ok(worktree)
}

/// An agent finishes rejected work only once it knows why, and has changed something.
pub(super) fn require_answered(project: &Project, caller: &Caller, worktree: &mut Worktree) -> Result<()> {
    let Some(Handover { commit, state: HandoverState::Rejected { reason, is_heard } }) =
        worktree.delivery.handover.clone()
    else {
        return Ok(());
    };
    require_folder(project, worktree)?;
    let git = Git::at(&worktree.path);
    // A rejection may be about the commits' messages alone.
    if *caller == Caller::Person || (is_heard && git.head()? != commit) {
        return Ok(());
    }
    note_as_heard(project, worktree)?;
    Err(Code::WorktreeRejected.error(advice::rejection(&worktree.name, &reason)))
}

/// What to tell a session of the rejections that it has not heard. Each is told once.
pub(crate) fn take_rejections(project: &Project, session: &SessionId) -> Result<Option<String>> {
    let store = project.store()?;
    let mut lines = Vec::new();
    for Worktree { name, .. } in store.session_worktrees(session)?.iter().filter(|each| unheard(each).is_some()) {
        // A command that is at work on it would save its own record over ours.
        let Some(_lock) = try_lock_worktree(project, name)? else { continue };
        let Some(mut worktree) = store.worktree(name)? else { continue };
        lines.extend(unheard(&worktree).map(|reason| advice::rejection(name, reason)));
        note_as_heard(project, &mut worktree)?;
    }
    Ok((!lines.is_empty()).then(|| format!("{}: {}", Code::WorktreeRejected, lines.join("\n"))))
}

fn unheard(worktree: &Worktree) -> Option<&str> {
    match worktree.delivery.state()? {
        HandoverState::Rejected { reason, is_heard: false } => Some(reason),
        _ => None,
    }
}

fn note_as_heard(project: &Project, worktree: &mut Worktree) -> Result<()> {
    if let Some(Handover { state: HandoverState::Rejected { is_heard, .. }, .. }) = &mut worktree.delivery.handover {
        *is_heard = true;
    }
    record::save(project, worktree)
}
