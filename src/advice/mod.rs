//! The words for each gap and its next step. The gate, the terminal and the Office put their own sentences around them.

mod changed_tests;
mod handover;

use std::path::Path;

pub(crate) use self::changed_tests::{
    breaches, mend_or_declare, other_test_notes, proven, test_notes, tests_of_proven_work,
};
pub(crate) use self::handover::{approve, concern, how_to_decide, rejection};
use crate::error::Code;
use crate::model::{Evidence, Review, TaskId, WorktreeName};
use crate::proof::{
    Activity, Gap, LeftCommit, MAX_FAILED_REVIEWS, NextStep, Remark, ReviewShortfall, Shortfall, Tested,
};
use crate::text;

pub(crate) const CREATE_TASK: &str = "agent-ops task create --title \"TITLE\" --criterion \"CHECK\"";

pub(crate) const MESSAGE: &str = "-m \"WHAT THE CHANGE DOES\"";

pub(crate) const ADD_VERIFIER: &str =
    "A person adds one under `verification.commands` in .agent-ops/config.json and runs `agent-ops trust grant`.";

/// What is missing, and what to do about it.
pub(crate) fn explain(gap: &Gap) -> String {
    format!("{} {}", missing(gap), instruction(&gap.next()))
}

/// What is missing, as a sentence.
pub(crate) fn missing(gap: &Gap) -> String {
    match gap {
        Gap::StillRunning(activity) => format!("{} is still running.", activity_name(*activity)),
        Gap::NoTask { worktree: None } => "The change has no task.".into(),
        Gap::NoTask { worktree: Some(_) } => "The worktree has no task.".into(),
        Gap::Unverified { task, shortfall, .. } => format!("Task {task} is not proven: {}.", unverified(shortfall)),
        Gap::Unreviewed { task, shortfall } => {
            format!("Task {task} is verified but unreviewed: {}.", unreviewed(shortfall))
        }
        Gap::SubtaskActive { task, subtask } => format!("Task {task} waits for its subtask {subtask}."),
        Gap::SubtaskDiscarded { task, subtask } => {
            format!("Task {task} waits for its subtask {subtask}, which was discarded.")
        }
        Gap::Incomplete { task } => format!("Task {task} is verified but not complete."),
        Gap::CommitLeftBehind(LeftCommit { id, holder, .. }) => {
            format!("This session made the commit {id:.12} on {holder}, and it is not proven.")
        }
    }
}

/// As [`missing`], for a session that may have worked in several checkouts.
pub(crate) fn missing_in(gap: &Gap, checkout: &Path) -> String {
    let place = text::quote_path(checkout);
    match gap {
        Gap::NoTask { .. } => format!("This session changed files in {place} and has no task there."),
        Gap::StillRunning(_) | Gap::CommitLeftBehind(_) => missing(gap),
        Gap::Unverified { .. }
        | Gap::Unreviewed { .. }
        | Gap::SubtaskActive { .. }
        | Gap::SubtaskDiscarded { .. }
        | Gap::Incomplete { .. } => format!("{} Its work is in {place}.", missing(gap)),
    }
}

/// What work with this gap is called, to follow "is". Work whose verifiers have passed is never "unverified".
pub(crate) fn work_state(gap: &Gap) -> &'static str {
    match gap {
        Gap::NoTask { .. } | Gap::Unverified { .. } | Gap::CommitLeftBehind(_) => "unverified",
        Gap::StillRunning(_)
        | Gap::Unreviewed { .. }
        | Gap::SubtaskActive { .. }
        | Gap::SubtaskDiscarded { .. }
        | Gap::Incomplete { .. } => "not proven",
    }
}

pub(crate) fn activity_name(activity: Activity) -> &'static str {
    match activity {
        Activity::Verification => "A verification",
        Activity::Review => "A review",
        Activity::Run => "A run",
    }
}

/// A clause, to follow a colon.
pub(crate) fn unverified(shortfall: &Shortfall) -> String {
    match shortfall {
        Shortfall::NoVerifier => "no verifier is configured for it".into(),
        Shortfall::Unconfigured(verifier) => format!("the verifier `{verifier}` is no longer in the config"),
        Shortfall::NotRun(verifier, Tested::Content) => format!("`{verifier}` has not run on the current content"),
        Shortfall::NotRun(verifier, Tested::Base) => format!("`{verifier}` has not run on the base"),
        Shortfall::NotRun(verifier, Tested::BaseChecks) => format!("`{verifier}` has not run with the base's checks"),
        Shortfall::TestsChanged { verifier, breaches: all } => {
            format!("`{verifier}` fails with the base's checks ({}: {})", Code::VerifyTestsChanged, breaches(all))
        }
        Shortfall::Failed { verifier, tested: Tested::BaseChecks, summary } => {
            format!("`{verifier}` failed with the base's checks ({summary})")
        }
        Shortfall::NoResult { verifier, summary } => format!("`{verifier}` had no result ({summary})"),
        Shortfall::Failed { verifier, tested: Tested::Content, summary } => {
            format!("`{verifier}` failed on the current content ({summary})")
        }
        Shortfall::Failed { verifier, tested: Tested::Base, summary } => {
            format!("`{verifier}` must fail on the base, but {summary}")
        }
    }
}

/// A clause, to follow a colon.
pub(crate) fn unreviewed(shortfall: &ReviewShortfall) -> String {
    match shortfall {
        ReviewShortfall::Missing => "the current content has no passed review".into(),
        ReviewShortfall::Partial => "the reviews cover only part of the change".into(),
        ReviewShortfall::Failed => "its review failed".into(),
        ReviewShortfall::Disputed => format!("it failed {MAX_FAILED_REVIEWS} reviews"),
        ReviewShortfall::NotRun(outage) => {
            format!("the reviewer `{}` could not run ({})", outage.target, outage.reason)
        }
    }
}

pub(crate) fn remark(remark: &Remark) -> String {
    match remark {
        Remark::Waived(task) => format!("Task {task} is waived, not proven."),
        Remark::Tests(notes) => tests_of_proven_work(notes),
        Remark::NotInspected(paths) => {
            format!("It was no full review: nobody inspected {}.", text::clip(&paths.join(", "), 300))
        }
    }
}

/// What a verifier ran on, to follow its name. It is empty for the content itself.
pub(crate) fn run_on(evidence: &Evidence) -> &'static str {
    if evidence.with_base_checks {
        " with the base's checks"
    } else if evidence.on_base {
        " on the base"
    } else {
        ""
    }
}

pub(crate) fn passed_review(review: &Review) -> String {
    let reviewers: Vec<_> = review.sessions.iter().map(|session| session.target.as_str()).collect();
    let when = if review.carried_from.is_some() { ", before it was brought up to the target" } else { "" };
    let mut line = format!("{} passed its review by {}{when}.", review.task_id, reviewers.join(" and "));
    if !review.not_inspected.is_empty() {
        line += &format!(" {}", remark(&Remark::NotInspected(review.not_inspected.clone())));
    }
    line
}

/// The first command of a step, for a person to copy. `None` where a step starts with no command of ours.
pub(crate) fn command(step: &NextStep) -> Option<String> {
    Some(match step {
        NextStep::Wait | NextStep::AddVerifier | NextStep::ProveCommit(_) => return None,
        NextStep::CreateTask { worktree: None } => CREATE_TASK.into(),
        NextStep::CreateTask { worktree: Some(name) } => format!("{CREATE_TASK} --worktree {name}"),
        NextStep::GrantTrust(_) => "agent-ops trust grant".into(),
        NextStep::Verify(task) | NextStep::MendAndVerify(task) => verify(task),
        NextStep::MendOrDeclare(task, breaches) => changed_tests::declare(Some(task), breaches),
        NextStep::Review(task) | NextStep::ReviewFromBase(task) | NextStep::RetryReview { task, .. } => review(task),
        NextStep::MendFindings(task) | NextStep::AskPerson(task) => format!("agent-ops review show --task {task}"),
        NextStep::LookAt(task) => format!("agent-ops task status --task {task}"),
        NextStep::Revive(task) => format!("agent-ops task attach --task {task}"),
        NextStep::Complete(task) => format!("agent-ops task complete --task {task}"),
        NextStep::Land { worktree, needs_commit: true, .. } => {
            format!("agent-ops worktree commit --worktree {worktree} -m \"MESSAGE\"")
        }
        NextStep::Land { worktree, needs_commit: false, .. } => finish(worktree),
        NextStep::AfterHandover(worktree, state) => return handover::command(worktree, state),
    })
}

/// A step, as an agent is told to take it.
pub(crate) fn instruction(step: &NextStep) -> String {
    let command = command(step).unwrap_or_default();
    match step {
        NextStep::CreateTask { .. } | NextStep::Verify(_) | NextStep::Review(_) | NextStep::Complete(_) => {
            format!("Run `{command}`.")
        }
        NextStep::Wait => "It would die with this turn. Wait for that command to end; do not start another.".into(),
        NextStep::AddVerifier => format!("{ADD_VERIFIER} Tell the user so."),
        NextStep::GrantTrust(task) => {
            format!("The verifiers are not trusted. Ask the user to run `{command}`, then run `{}`.", verify(task))
        }
        NextStep::MendAndVerify(_) => format!("Mend any failure, then run `{command}`."),
        NextStep::MendOrDeclare(task, breaches) => {
            format!("{} After any edit, run `{}`.", mend_or_declare(Some(task), breaches), verify(task))
        }
        NextStep::ReviewFromBase(_) => format!("Run `{command}`, without `--base`."),
        NextStep::MendFindings(task) => {
            format!("`{command}` has the findings. Mend them, verify, and run `{}`.", review(task))
        }
        NextStep::RetryReview { task, fix } => {
            format!("{fix} Then run `{command}`. In a long outage, a person can run `{}`.", waive(task))
        }
        NextStep::AskPerson(task) => format!("Only a person can go on, with `{}` or `{}`.", review(task), waive(task)),
        NextStep::LookAt(_) => format!("`{command}` says what is next."),
        NextStep::Revive(task) => {
            format!("Run `{command}` to do its work anew, or `agent-ops task archive --task {task}`.")
        }
        NextStep::Land { worktree, main_checkout, needs_commit } => {
            let first = if *needs_commit { format!("`{command}`, and then ") } else { String::new() };
            format!("Run {first}`{}` in {}.", finish(worktree), text::quote_path(main_checkout))
        }
        NextStep::AfterHandover(worktree, state) => handover::instruction(worktree, state),
        NextStep::ProveCommit(commit) => prove_commit(commit),
    }
}

/// As [`instruction`], but it first names `done`, where that takes the step and all those after it.
pub(crate) fn shortest_instruction(step: &NextStep) -> String {
    let (lead, arguments) = match step {
        NextStep::CreateTask { worktree: None } => ("Run", MESSAGE.to_owned()),
        NextStep::CreateTask { worktree: Some(name) } => ("Run", format!("{MESSAGE} --worktree {name}")),
        NextStep::Verify(task) | NextStep::Review(task) | NextStep::ReviewFromBase(task) | NextStep::Complete(task) => {
            ("Run", format!("--task {task}"))
        }
        NextStep::MendAndVerify(task) => ("Mend any failure, then run", format!("--task {task}")),
        NextStep::Land { worktree, .. } => ("Run", format!("--worktree {worktree}")),
        _ => return instruction(step),
    };
    format!("{lead} `agent-ops done {arguments}`. Step by step, next is `{}`.", command(step).unwrap_or_default())
}

fn prove_commit(LeftCommit { id, checkout, holder, is_on_local_branch }: &LeftCommit) -> String {
    let place = if *is_on_local_branch { text::quote(holder).into_owned() } else { format!("--detach {id:.12}") };
    format!(
        "In {}, run `git switch {place}` and prove it there with a task. If it was only a trial, take it off {holder}.",
        text::quote_path(checkout)
    )
}

fn verify(task: &TaskId) -> String {
    format!("agent-ops verify --task {task}")
}

fn review(task: &TaskId) -> String {
    format!("agent-ops review --task {task} --yes")
}

fn waive(task: &TaskId) -> String {
    format!("agent-ops task waive --task {task} --reason TEXT")
}

fn finish(worktree: &WorktreeName) -> String {
    format!("agent-ops worktree finish {worktree}")
}
