//! `review` and `review show`

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::output::Report;
use super::task::Which;
use super::{Common, review_view, terminal};
use crate::error::{Code, Result, bail};
use crate::git::Git;
use crate::installation::Installation;
use crate::model::{ReviewStatus, TaskRecord};
use crate::outcome::Success;
use crate::project::Project;
use crate::review::{self, Outcome, Reviewers, Spend};
use crate::task::{self, Overview};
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
    match common.caller(project) {
        Err(error) if error.code != Code::SessionAmbiguous => Err(error),
        caller => Reviewers::new(project, caller.ok().as_ref()),
    }
}

/// An outcome without its reports.
pub(super) fn summary(outcome: &Outcome) -> Value {
    let outage = outcome.review().and_then(|review| review.outage.as_ref());
    let (reason, message) = match outcome {
        Outcome::Stopped(obstacle, next) => (json!(obstacle), Some(next.clone())),
        _ => (json!(outage.map(|outage| outage.reason)), outage.map(ToString::to_string)),
    };
    let not_inspected = outcome.review().map(|review| review.not_inspected.clone()).unwrap_or_default();
    json!({
        "status": outcome.status(),
        "reason": reason,
        "reused": matches!(outcome, Outcome::Reused(_)),
        "message": message,
        "notInspected": not_inspected,
    })
}

impl Review {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let project = &Installation::current_project()?;
        if let Some(Command::Show(which)) = self.command {
            return show(project, &which.require(project, common)?);
        }
        let record = self.which.require(project, common)?;
        let named = self.base.map(|name| Git::at(&record.checkout).require_commit(&name, "--base")).transpose()?;
        let spend = match (self.yes, self.force) {
            (false, force) => Spend::Nothing { again: force },
            (true, false) => Spend::IfNeeded,
            (true, true) => Spend::Again,
        };
        let base = named.as_ref().or(record.base.as_ref());
        let outcome = reviewers(project, common)?.review(project, &record, base, spend, &terminal::narrate)?;

        let (mut data, mut text) = (summary(&outcome), String::new());
        data["taskId"] = json!(record.task.id);
        if let Some(review) = outcome.review() {
            let reports: Vec<_> = review.sessions.iter().map(|session| review::report(project, session)).collect();
            text = review_view::sessions(review, &reports, review_view::Detail::Objections);
            (data["review"], data["reports"]) = (json::value(review), json::value(&reports));
        }
        if let Outcome::Ran { left_out, .. } = &outcome {
            text += &review_view::some("Too long for the prompt, so left for the reviewers to read on disk:", left_out);
            data["leftOut"] = json!(left_out);
        }
        let id = record.task.id.clone();
        Ok(match outcome.status() {
            ReviewStatus::Pass => {
                let reused = if data["reused"] == true { ", as before on the same content" } else { "" };
                let extent = if data["notInspected"] == json!([]) { "" } else { ", but not a full review" };
                let next = Overview::of(project, record)?.next.unwrap_or_default();
                Report::new(Success::ReviewPassed, data, format!("{text}PASS{reused}{extent}. {next}").trim_end())
            }
            ReviewStatus::Fail => {
                let next = match task::Reviewed::Disputed.gap(&id) {
                    Some((missing, next)) if task::is_disputed(&project.store()?.reviews(&id)?) => {
                        format!("Now {missing}, so stop and tell the user. {next}")
                    }
                    _ => format!("Mend what it found, verify, and run `agent-ops review --task {id} --yes` again."),
                };
                Report::failed(Code::ReviewFailed.error(format!("The review of {id} failed. {next}")), data, text)
            }
            ReviewStatus::NotRun => {
                Report::failed(Code::ReviewNotRun.error(data["message"].as_str().unwrap_or_default()), data, text)
            }
        })
    }
}

/// A failure that stands, or else the last verdict, and any outage since.
fn show(project: &Project, record: &TaskRecord) -> Result<Report> {
    let id = &record.task.id;
    let reviews = project.store()?.reviews(id)?;
    let verdict = || reviews.iter().find(|review| review.status != ReviewStatus::NotRun);
    let Some(review) = task::standing_failure(&reviews, record).or_else(verdict).or(reviews.first()) else {
        bail!(ReviewNotFound, "Task {id} has no review. Run `agent-ops review --task {id} --yes`.");
    };
    let reports: Vec<_> = review.sessions.iter().map(|session| review::report(project, session)).collect();
    let is_current = record.checkout.exists() && project.fingerprint(&record.checkout)? == review.fingerprint;
    let is_intact = reports.iter().all(Option::is_some);
    let status = if review.status == ReviewStatus::Pass && !is_intact { ReviewStatus::NotRun } else { review.status };
    let outage = reviews.first().and_then(|latest| latest.outage.as_ref());
    let text = format!(
        "{} {id}, on {} content{}{}\n{}{}",
        status.as_str(),
        if is_current { "the current" } else { "earlier" },
        review
            .base
            .as_ref()
            .filter(|_| review.base != record.base)
            .map(|base| format!(", from {base:.12}, which is not the task's base"))
            .unwrap_or_default(),
        if review.carried_from.is_some() { ", kept through a clean rebase" } else { "" },
        review_view::sessions(review, &reports, review_view::Detail::Everything),
        outage.map(|outage| format!("At the last try, {outage}")).unwrap_or_default()
    );
    let data = json!({"taskId": id, "status": status, "current": is_current, "review": review, "reports": reports, "outage": outage});
    Ok(Report::new(Success::ReviewShown, data, text))
}
