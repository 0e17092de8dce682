//! The words for work that waits for a person.

use crate::model::{Concern, WorktreeName};
use crate::proof::HandedOver;

const MAX_COMMITS_NAMED: usize = 5;

const PRUNE: &str = "agent-ops worktree prune";

pub(super) fn command(worktree: &WorktreeName, state: &HandedOver) -> Option<String> {
    match state {
        HandedOver::AwaitsApproval => Some(approve(worktree)),
        HandedOver::Merged { .. } => Some(PRUNE.into()),
        HandedOver::Rejected { .. } | HandedOver::Pushed { .. } => None,
    }
}

pub(super) fn instruction(worktree: &WorktreeName, state: &HandedOver) -> String {
    match state {
        HandedOver::AwaitsApproval => {
            format!("The work of `{worktree}` waits for approval. {}", how_to_decide(worktree))
        }
        HandedOver::Rejected { reason } => rejection(worktree, reason),
        HandedOver::Pushed { place } => {
            format!("The work of `{worktree}` waits to be merged: {place}. Afterwards `{PRUNE}` removes the worktree.")
        }
        HandedOver::Merged { target } => {
            format!("The work of `{worktree}` has landed on {target}. `{PRUNE}` removes the worktree.")
        }
    }
}

pub(crate) fn approve(worktree: &WorktreeName) -> String {
    format!("agent-ops worktree approve {worktree}")
}

/// What a person can do with work that waits for them.
pub(crate) fn how_to_decide(worktree: &WorktreeName) -> String {
    format!(
        "A person reads it with `agent-ops worktree diff {worktree}`, and then runs `{}` or \
         `agent-ops worktree reject {worktree} --reason TEXT`.",
        approve(worktree)
    )
}

/// For the worktree's owner.
pub(crate) fn rejection(worktree: &WorktreeName, reason: &str) -> String {
    format!(
        "The user rejected the work in the worktree `{worktree}`: {reason}\nChange it there, then run \
         `agent-ops done --worktree {worktree}`."
    )
}

pub(crate) fn concern(concern: &Concern) -> String {
    match concern {
        Concern::CopiedChanges => "It holds uncommitted changes that were copied from the main checkout.".into(),
        Concern::UnpushedCommits { commits } => {
            let more = commits.len().saturating_sub(MAX_COMMITS_NAMED);
            let rest = if more > 0 { format!("; and {more} more") } else { String::new() };
            let named = commits[..commits.len() - more].join("; ");
            format!("It holds work from outside the worktree that was never pushed: {named}{rest}.")
        }
        Concern::BranchWithoutRequest { branch } => format!("It goes onto {branch}, which has no open pull request."),
    }
}
