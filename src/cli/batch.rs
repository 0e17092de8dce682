//! `batch`

use clap::Args;
use serde_json::{Value, json};

use super::board::{self, Board};
use super::common::Common;
use super::output::Report;
use super::review::{self, ReviewSummary};
use super::{task_view, terminal};
use crate::error::{Code, Error, Result, bail};
use crate::installation::Installation;
use crate::model::{ReviewStatus, TaskId};
use crate::outcome::Success;
use crate::review::batch::{self, Bases, BatchTask, Verified};
use crate::schedule::JobStage;
use crate::task::{self, Overview};

#[derive(Args)]
pub(super) struct Batch {
    /// The task whose active subtasks are taken, and last itself
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Start it; without this it only says what it would spend
    #[arg(long)]
    yes: bool,
    /// The subtasks' base [default: that of the last passed review, else the worktree's]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The parent's base, with the same default
    #[arg(long, value_name = "REF")]
    parent_base: Option<String>,
    /// How many reviews run at once [default: 2]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    width: Option<String>,
}

impl Batch {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let Some(parent) = self.parent.filter(|id| !id.is_empty()).map(TaskId::from) else {
            bail!(BatchParentRequired, "A batch takes the subtasks of one task. Name it with `--parent ID`.");
        };
        let width = self.width.map_or(Some(batch::DEFAULT_WIDTH), |given| given.parse().ok());
        let Some(width) = width.filter(|width| (1..=batch::MAX_WIDTH).contains(width)) else {
            bail!(
                BatchInvalidWidth,
                "`--width` is how many reviews run at once. Give a whole number from 1 to {}.",
                batch::MAX_WIDTH
            );
        };
        let project = &Installation::current_project()?;
        let planned = batch::entries(project, &parent, &Bases { subtasks: self.base, parent: self.parent_base })?;

        let board = Board::default();
        let show = |entries: &[BatchTask]| board.show(&entries.iter().map(live_row).collect::<Vec<_>>());
        let batch = batch::Batch::new(project, review::reviewers(project, common)?, planned.clone(), &show)?;
        if !self.yes {
            return Ok(cost(&parent, width, &planned));
        }
        let (entries, halted) = batch.run(width);
        board.clear();

        let rows: Vec<_> = entries.iter().map(|entry| row(entry, &entry.record.task.title)).collect();
        let text = terminal::table(&rows) + &terminal::section("Details:", &notes(&entries));
        let data = data(&parent, width, &entries);
        if let Some(error) = failure(&entries, halted) {
            return Ok(Report::failed(error, data, text));
        }
        let next = task_view::next(&Overview::of(project, task::get(project, &parent)?)?);
        Ok(Report::new(Success::BatchPassed, data, format!("{text}All passed. {next}")))
    }
}

fn data(parent: &TaskId, width: usize, entries: &[BatchTask]) -> Value {
    json!({"parentTaskId": parent, "width": width, "tasks": entries.iter().map(summary).collect::<Vec<_>>()})
}

fn cost(parent: &TaskId, width: usize, planned: &[BatchTask]) -> Report {
    let message = format!(
        "Nothing was started. The batch verifies {} tasks and spends up to two reviewer sessions on each, {width} at a time. \
         Add `--yes` to start.",
        planned.len()
    );
    let rows: Vec<_> = planned
        .iter()
        .map(|BatchTask { record, base, .. }| {
            [record.task.id.to_string(), format!("from {base:.12}"), record.task.title.clone()]
        })
        .collect();
    Report::failed(Code::BatchNotRun.error(message), data(parent, width, planned), terminal::table(&rows))
}

/// `halted` is what ended the batch early, if anything did.
fn failure(entries: &[BatchTask], halted: Option<Error>) -> Option<Error> {
    Some(match (batch::status(entries), halted) {
        (_, Some(signal)) if signal.is_signal() => signal,
        (ReviewStatus::Pass, _) => return None,
        (ReviewStatus::Fail, halted) => Code::BatchFailed.error(format!(
            "A verification or a review failed. {}Mend it, commit, and run the batch again.",
            halted.map(|cause| cause.message + " ").unwrap_or_default()
        )),
        (ReviewStatus::NotRun, Some(cause)) => Code::BatchNotRun.error(cause.message),
        (ReviewStatus::NotRun, None) => Code::BatchNotRun
            .error("Not every task could be reviewed. Mend the cause and run the batch again; what passed is kept."),
    })
}

/// Tasks that share a failure share its output.
fn notes(entries: &[BatchTask]) -> Vec<String> {
    let by_task: Vec<_> =
        entries.iter().filter_map(|entry| Some((entry.record.task.id.as_str(), note(entry)?))).collect();
    let mut lines = Vec::new();
    for alike in by_task.chunk_by(|(_, one), (_, next)| one == next) {
        let ids: Vec<_> = alike.iter().map(|(id, _)| *id).collect();
        lines.push(format!("{}: {}", ids.join(", "), alike[0].1));
    }
    lines
}

/// Where rows are not redrawn, only a wait is worth a line of its own.
fn live_row(entry: &BatchTask) -> [String; 4] {
    let is_worth_showing = board::is_live() || entry.activity.starts_with("Waiting");
    row(entry, if is_worth_showing { &entry.activity } else { "" })
}

fn verified(entry: &BatchTask) -> Option<&'static str> {
    entry.verify.as_ref().map(|verified| match verified {
        Verified::Skipped => "skipped",
        Verified::Passed => "PASS",
        Verified::Not(status, _) => status.as_str(),
    })
}

fn summary(entry: &BatchTask) -> Value {
    json!({
        "taskId": entry.record.task.id,
        "title": entry.record.task.title,
        "base": entry.base,
        "baseSource": entry.base_source,
        "verify": verified(entry),
        "review": entry.review.as_ref().map(ReviewSummary::from),
        "retried": entry.retried,
        "aborted": entry.stage == JobStage::Aborted,
        "note": note(entry),
    })
}

fn row(entry: &BatchTask, last: &str) -> [String; 4] {
    let verify = verified(entry).unwrap_or(if entry.stage == JobStage::Preparing { "running" } else { "-" });
    let summary = entry.review.as_ref().filter(|_| entry.stage != JobStage::Retrying).map(ReviewSummary::from);
    let remarks = [
        summary.as_ref().and_then(|summary| summary.reason.as_deref()),
        summary.as_ref().is_some_and(|summary| summary.reused).then_some("reused"),
        entry.retried.then_some("retried"),
    ];
    let review = match entry.stage {
        JobStage::Waiting | JobStage::Preparing => "-",
        JobStage::Queued => "queued",
        JobStage::Running | JobStage::Retrying => "running",
        JobStage::Deferred => "to retry",
        JobStage::Aborted => "aborted",
        JobStage::Done => summary.as_ref().map_or("-", |summary| summary.status.as_str()),
    };
    let review = remarks.into_iter().flatten().fold(format!("review {review}"), |all, remark| all + ", " + remark);
    [entry.record.task.id.to_string(), format!("verify {verify}"), review, last.replace('\n', " ")]
}

/// What to know about a task that did not simply pass.
fn note(entry: &BatchTask) -> Option<String> {
    if let Some(Verified::Not(_, fault)) = &entry.verify {
        return Some(fault.trim().replace('\n', "\n    "));
    }
    let id = &entry.record.task.id;
    let outcome = entry.review.as_ref()?;
    match outcome.status() {
        ReviewStatus::Fail => Some(format!("`agent-ops review show --task {id}` has the findings.")),
        ReviewStatus::NotRun => ReviewSummary::from(outcome).message,
        ReviewStatus::Pass => {
            let unread = outcome.review()?.not_inspected.len();
            (unread > 0)
                .then(|| format!("It was no full review: {unread} of the changed paths could not be inspected."))
        }
    }
}
