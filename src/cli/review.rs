//! `review` and `review show`

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::common::Common;
use super::output::Report;
use super::task::Which;
use super::{review_view, task_view, terminal};
use crate::advice;
use crate::error::{Code, Result, bail};
use crate::facts::{self, Work, reviews};
use crate::git::Git;
use crate::installation::Installation;
use crate::model::{ReviewStatus, TaskRecord};
use crate::outcome::Success;
use crate::project::Project;
use crate::proof::{NextStep, ReviewShortfall, TaskFacts};
use crate::review::{self, ReviewOutcome, Reviewers, Spend};
use crate::task::Overview;
use crate::text::json;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct Review {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    which: Which,
    /// Start it; without this it only says what it would spend
    #[arg(long)]
    yes: bool,
    /// Review the change from this commit [default: the task's base]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Void a passed review of this content, and review again
    #[arg(long)]
    force: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Print the findings of a task's last review
    Show(Which),
}

pub(super) fn reviewers(project: &Project, common: &Common) -> Result<Reviewers> {
    Reviewers::new(project, common.caller_if_known(project)?.as_ref())
}

/// An outcome without its reports.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReviewSummary {
    pub status: ReviewStatus,
    /// One word for why there is no verdict.
    pub reason: Option<String>,
    pub reused: bool,
    pub message: Option<String>,
    pub not_inspected: Vec<String>,
}

impl From<&ReviewOutcome> for ReviewSummary {
    fn from(outcome: &ReviewOutcome) -> Self {
        let mut summary = Self {
            status: outcome.status(),
            reason: outcome.outage().map(|outage| outage.reason.to_string()),
            reused: matches!(outcome, ReviewOutcome::Reused(_)),
            message: outcome.outage().map(ToString::to_string),
            not_inspected: outcome.review().map(|review| review.not_inspected.clone()).unwrap_or_default(),
        };
        if let ReviewOutcome::Stopped(obstacle, next) = outcome {
            summary.reason = Some(json::word(obstacle));
            summary.message = Some(next.clone());
        }
        summary
    }
}

impl Review {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let project = &Installation::current_project()?;
        if let Some(Command::Show(which)) = self.command {
            return show(project, &which.require(project, common)?);
        }
        let record = self.which.require(project, common)?;
        let named = self.base.map(|name| Git::at(&record.checkout).require_commit(&name, "--base")).transpose()?;
        let base = named.as_ref().or(record.base.as_ref());
        let spend = Spend { starts: self.yes, again: self.force };
        let outcome = reviewers(project, common)?.review(project, &record, base, spend, &terminal::narrate)?;
        let retry = format!("verify, and run `agent-ops review --task {} --yes`", record.task.id);
        let next = || Ok(task_view::next(&Overview::of(project, record.clone())?));
        report(project, &record, &outcome, &retry, next)
    }
}

/// For `done`, which says itself what comes after a pass. `retry` is the command to run after a failure.
pub(super) fn as_step(project: &Project, common: &Common, record: &TaskRecord, retry: &str) -> Result<Report> {
    let spend = Spend { starts: true, again: false };
    let outcome =
        reviewers(project, common)?.review(project, record, record.base.as_ref(), spend, &terminal::narrate)?;
    report(project, record, &outcome, &format!("and run `{retry}`"), || Ok(String::new()))
}

/// `retry` says what to do once findings are mended, and `next` what follows a pass.
fn report(
    project: &Project,
    record: &TaskRecord,
    outcome: &ReviewOutcome,
    retry: &str,
    next: impl FnOnce() -> Result<String>,
) -> Result<Report> {
    let summary = ReviewSummary::from(outcome);
    let mut data = json::value(&summary);
    let mut text = String::new();
    data["taskId"] = json!(record.task.id);
    if let Some(review) = outcome.review() {
        let reports: Vec<_> = review.sessions.iter().map(|session| review::read_report(project, session)).collect();
        text += &review_view::sessions(review, &reports, review_view::Detail::Objections);
        data["review"] = json::value(review);
        data["reports"] = json::value(&reports);
    }
    if let ReviewOutcome::Ran { left_out, .. } = outcome {
        text += &review_view::some("Too long for the prompt, so left for the reviewers to read on disk:", left_out);
        data["leftOut"] = json!(left_out);
    }
    Ok(match summary.status {
        ReviewStatus::Pass => {
            let reused = if summary.reused { ", as before on the same content" } else { "" };
            let extent = if summary.not_inspected.is_empty() { "" } else { ", but not a full review" };
            Report::new(Success::ReviewPassed, data, format!("{text}PASS{reused}{extent}. {}", next()?).trim_end())
        }
        ReviewStatus::Fail => {
            Report::failed(Code::ReviewFailed.error(after_failure(project, record, retry)?), data, text)
        }
        ReviewStatus::NotRun => {
            Report::failed(Code::ReviewNotRun.error(summary.message.unwrap_or_default()), data, text)
        }
    })
}

fn after_failure(project: &Project, record: &TaskRecord, retry: &str) -> Result<String> {
    let id = &record.task.id;
    let facts = facts::gather(project, &Work::of_task(project, record)?)?;
    let next = if facts.tasks.iter().any(TaskFacts::is_disputed) {
        let cause = advice::unreviewed(&ReviewShortfall::Disputed);
        format!("Now {cause}, so stop and tell the user. {}", advice::instruction(&NextStep::AskPerson(id.clone())))
    } else {
        format!("Mend what it found, {retry} again.")
    };
    Ok(format!("The review of {id} failed. {next}"))
}

/// A failure that stands, or else the last verdict, and any outage since.
fn show(project: &Project, record: &TaskRecord) -> Result<Report> {
    let id = &record.task.id;
    let all = project.store()?.reviews(id)?;
    let last_verdict = all.iter().find(|review| review.status != ReviewStatus::NotRun);
    let Some(review) = reviews::standing_failure(&all, record).or(last_verdict).or(all.first()) else {
        bail!(ReviewNotFound, "Task {id} has no review. Run `agent-ops review --task {id} --yes`.");
    };
    let reports: Vec<_> = review.sessions.iter().map(|session| review::read_report(project, session)).collect();
    let is_current = record.checkout.exists() && project.fingerprint(&record.checkout)? == review.fingerprint;
    let is_intact = reports.iter().all(Option::is_some);
    let status = if review.status == ReviewStatus::Pass && !is_intact { ReviewStatus::NotRun } else { review.status };
    let outage = all.first().and_then(|latest| latest.outage.as_ref());

    let mut text =
        format!("{} {id}, on {} content", status.as_str(), if is_current { "the current" } else { "earlier" });
    if let Some(base) = review.base.as_ref().filter(|_| review.base != record.base) {
        text += &format!(", from {base:.12}, which is not the task's base");
    }
    if review.carried_from.is_some() {
        text += ", kept through a clean rebase";
    }
    text += &format!("\n{}", review_view::sessions(review, &reports, review_view::Detail::Everything));
    if let Some(outage) = outage {
        text += &format!("At the last try, {outage}");
    }
    let data = json!({"taskId": id, "status": status, "current": is_current, "review": review, "reports": reports, "outage": outage});
    Ok(Report::new(Success::ReviewShown, data, text))
}
