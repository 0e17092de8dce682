//! `batch`

use clap::Args;
use serde_json::{Value, json};

use super::board::{self, Board};
use super::output::Report;
use super::{Common, review, terminal};
use crate::error::{Code, Result, bail};
use crate::installation::Installation;
use crate::model::{ReviewStatus, TaskId};
use crate::outcome::Success;
use crate::review::batch::{self, Bases, Entry, Verified};
use crate::schedule::JobStage;
use crate::task::Overview;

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
        let data = |entries: &[Entry]| json!({"parentTaskId": parent, "width": width, "tasks": entries.iter().map(summary).collect::<Vec<_>>()});

        let board = Board::default();
        // Where rows are not redrawn, only a wait is worth a line of its own.
        let live_row = |entry: &Entry| {
            row(entry, if board::is_live() || entry.activity.starts_with("Waiting") { &entry.activity } else { "" })
        };
        let show = |entries: &[Entry]| board.show(&entries.iter().map(live_row).collect::<Vec<_>>());
        let batch = batch::Batch::new(project, review::reviewers(project, common)?, planned.clone(), &show)?;
        if !self.yes {
            let cost = format!(
                "Nothing was started. The batch verifies {0} tasks and spends up to two reviewer sessions on each, {width} at a time. Add `--yes` to start.",
                planned.len()
            );
            let rows: Vec<_> = planned
                .iter()
                .map(|entry| {
                    [
                        entry.record.task.id.to_string(),
                        format!("from {:.12}", entry.base),
                        entry.record.task.title.clone(),
                    ]
                })
                .collect();
            return Ok(Report::failed(Code::BatchNotRun.error(cost), data(&planned), terminal::table(&rows)));
        }
        let (entries, halted) = batch.run(width);
        board.clear();

        let rows: Vec<_> = entries.iter().map(|entry| row(entry, &entry.record.task.title)).collect();
        // Tasks that share a failure share its output.
        let by_task: Vec<_> =
            entries.iter().filter_map(|entry| Some((entry.record.task.id.as_str(), note(entry)?))).collect();
        let ids = |alike: &[(&str, String)]| alike.iter().map(|(id, _)| *id).collect::<Vec<_>>().join(", ");
        let notes: Vec<_> = by_task
            .chunk_by(|one, next| one.1 == next.1)
            .map(|alike| format!("{}: {}", ids(alike), alike[0].1))
            .collect();
        let text = terminal::table(&rows) + &terminal::section("Details:", &notes);
        let error = match (batch::status(&entries), halted) {
            (_, Some(signal)) if signal.is_signal() => signal,
            (ReviewStatus::Pass, _) => {
                let next = Overview::of(project, crate::task::get(project, &parent)?)?.next.unwrap_or_default();
                return Ok(Report::new(Success::BatchPassed, data(&entries), format!("{text}All passed. {next}")));
            }
            (ReviewStatus::Fail, halted) => Code::BatchFailed.error(format!(
                "A verification or a review failed. {}Mend it, commit, and run the batch again.",
                halted.map(|cause| cause.message + " ").unwrap_or_default()
            )),
            (ReviewStatus::NotRun, halted) => Code::BatchNotRun.error(halted.map_or_else(
                || {
                    "Not every task could be reviewed. Mend the cause and run the batch again; what passed is kept."
                        .into()
                },
                |cause| cause.message,
            )),
        };
        Ok(Report::failed(error, data(&entries), text))
    }
}

fn verified(entry: &Entry) -> Option<&'static str> {
    entry.verify.as_ref().map(|verified| match verified {
        Verified::Skipped => "skipped",
        Verified::Passed => "PASS",
        Verified::Not(status, _) => status.as_str(),
    })
}

fn summary(entry: &Entry) -> Value {
    json!({
        "taskId": entry.record.task.id,
        "title": entry.record.task.title,
        "base": entry.base,
        "baseSource": entry.base_source,
        "verify": verified(entry),
        "review": entry.review.as_ref().map(review::summary),
        "retried": entry.retried,
        "aborted": entry.stage == JobStage::Aborted,
        "note": note(entry),
    })
}

fn row(entry: &Entry, last: &str) -> [String; 4] {
    let verify = verified(entry).unwrap_or(if entry.stage == JobStage::Preparing { "running" } else { "-" });
    let summary =
        entry.review.as_ref().filter(|_| entry.stage != JobStage::Retrying).map(review::summary).unwrap_or_default();
    let remarks = [
        summary["reason"].as_str(),
        (summary["reused"] == true).then_some("reused"),
        entry.retried.then_some("retried"),
    ];
    let review = match entry.stage {
        JobStage::Waiting | JobStage::Preparing => "-",
        JobStage::Queued => "queued",
        JobStage::Running | JobStage::Retrying => "running",
        JobStage::Deferred => "to retry",
        JobStage::Aborted => "aborted",
        JobStage::Done => summary["status"].as_str().unwrap_or("-"),
    };
    let review = remarks.into_iter().flatten().fold(format!("review {review}"), |all, remark| all + ", " + remark);
    [entry.record.task.id.to_string(), format!("verify {verify}"), review, last.replace('\n', " ")]
}

/// What to know about a task that did not simply pass.
fn note(entry: &Entry) -> Option<String> {
    if let Some(Verified::Not(_, fault)) = &entry.verify {
        return Some(fault.trim().replace('\n', "\n    "));
    }
    let (id, outcome) = (&entry.record.task.id, entry.review.as_ref()?);
    match outcome.status() {
        ReviewStatus::Fail => Some(format!("`agent-ops review show --task {id}` has the findings.")),
        ReviewStatus::NotRun => review::summary(outcome)["message"].as_str().map(str::to_owned),
        ReviewStatus::Pass => {
            let unread = outcome.review()?.not_inspected.len();
            (unread > 0)
                .then(|| format!("It was no full review: {unread} of the changed paths could not be inspected."))
        }
    }
}
