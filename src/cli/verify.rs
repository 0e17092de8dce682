//! `verify`

use clap::Args;

use super::output::Report;
use super::task::Which;
use super::{Common, task_view, terminal};
use crate::error::{Code, Result};
use crate::git::Git;
use crate::installation::Installation;
use crate::model::{TaskRecord, TaskStatus, VerifyStatus};
use crate::outcome::Success;
use crate::project::Project;
use crate::task::{Overview, Reviewed};
use crate::text::json;
use crate::verify::{Reuse, Subject, VerifierResult};
use crate::worktree;

#[derive(Args)]
pub(super) struct Verify {
    #[command(flatten)]
    which: Which,
    /// Measure the change from this commit [default: the task's base]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Run verifiers again that have passed on this content
    #[arg(long)]
    force: bool,
}

impl Verify {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let project = &Installation::current_project()?;
        let record = self.which.find(project, common)?;
        // A finished task says nothing about where the caller works now.
        let record =
            record.filter(|record| record.status == TaskStatus::Active || record.checkout == project.repo.checkout);
        let checkout = record.as_ref().map_or(&project.repo.checkout, |record| &record.checkout);
        if *checkout != project.repo.checkout {
            terminal::narrate(&format!("Verifying {}, where the task's work is.", checkout.display()));
        }
        if record.is_none()
            && !project.repo.is_linked()
            && project.has_store()
            && !project.store()?.worktrees()?.is_empty()
        {
            terminal::narrate("Verifying the main checkout. For a worktree, run it there or add `--task ID`.");
        }
        let git = Git::at(checkout);
        let base = match (&self.base, &record) {
            (Some(name), _) => Some(git.require_commit(name, "--base")?),
            (None, Some(record)) => record.base.clone(),
            (None, None) => {
                worktree::current(project)?.map_or_else(|| git.commit("HEAD"), |worktree| Ok(Some(worktree.base)))?
            }
        };
        let reuse = if self.force { Reuse::Nothing } else { Reuse::Passes };
        let subject = Subject::measure(project, checkout, base.as_ref())?;
        let report = subject.verify(record.as_ref().as_slice(), reuse, &terminal::narrate)?;
        let weakened = subject.weakened(record.as_ref().map_or(i64::MAX, |record| record.created_at))?;

        let mut data = json::value(&report);
        data["taskId"] = json::value(&record.as_ref().map(|record| &record.task.id));
        data["weakened"] = json::value(&weakened);
        let text = report.results.iter().map(describe).collect::<String>() + &task_view::weakened(&weakened);
        let error = match report.status {
            VerifyStatus::Pass => {
                let next = record.map(|record| next_step(project, record)).transpose()?.flatten();
                let passed =
                    if report.results.is_empty() { "PASS: the changed paths need no verifier." } else { "PASS." };
                return Ok(Report::new(
                    Success::VerifyPassed,
                    data,
                    format!("{text}{passed} {}", next.unwrap_or_default()).trim_end(),
                ));
            }
            VerifyStatus::Fail => {
                Code::VerifyFailed.error("A verifier failed. Mend the cause, then run `agent-ops verify` again.")
            }
            VerifyStatus::Unknown => Code::VerifyUnknown.error(report.reason.unwrap_or_else(|| {
                let unknown = report
                    .results
                    .iter()
                    .map(|result| &result.evidence)
                    .filter(|evidence| evidence.status == VerifyStatus::Unknown);
                unknown
                    .map(|evidence| format!("`{}` proved nothing: {}", evidence.verifier_id, evidence.summary))
                    .collect::<Vec<_>>()
                    .join("\n")
            })),
        };
        Ok(Report::failed(error, data, text))
    }
}

/// What the task needs is measured from its own base, whatever `--base` said.
fn next_step(project: &Project, record: TaskRecord) -> Result<Option<String>> {
    if record.status != TaskStatus::Complete {
        return Ok(Overview::of(project, record)?.next);
    }
    // An edit after a task was completed needs a review too.
    let subject = Subject::of_task(project, &record)?;
    Ok(Reviewed::on(project, &record, &subject)?.gap(&record.task.id).map(|(_, next)| next))
}

fn describe(VerifierResult { evidence, reused }: &VerifierResult) -> String {
    let when = if *reused {
        "earlier, on the same content".into()
    } else {
        format!("{:.2}s", std::time::Duration::from_millis(evidence.duration_ms).as_secs_f64())
    };
    let head = format!(
        "{} {}{}: {} ({when})\n",
        evidence.status.as_str(),
        evidence.verifier_id,
        if evidence.on_base { " on the base" } else { "" },
        evidence.summary
    );
    evidence.output.lines().fold(head, |text, line| text + "    " + line + "\n")
}
