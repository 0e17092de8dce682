//! `verify`

use clap::Args;
use serde_json::Value;

use super::common::Common;
use super::output::Report;
use super::task::Which;
use super::{task_view, terminal};
use crate::error::{Code, Error, Result};
use crate::facts::{self, Work};
use crate::git::Git;
use crate::installation::Installation;
use crate::model::{Breach, CommitId, Evidence, TaskRecord, TaskStatus, VerifyStatus};
use crate::outcome::Success;
use crate::project::Project;
use crate::proof::{self, NextStep, Purpose};
use crate::task::Overview;
use crate::text::json;
use crate::verify::{Reuse, Subject, VerifierResult};
use crate::{advice, worktree};

const MAX_NAMED_TESTS: usize = 30;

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
        let record = self.task(project, common)?;
        announce(project, record.as_ref())?;
        let base = self.base(project, record.as_ref())?;
        let reuse = if self.force { Reuse::Nothing } else { Reuse::Passes };
        let verified = Verified::run(project, record.as_ref(), base.as_ref(), reuse, "agent-ops verify")?;
        if verified.failure.is_some() {
            return Ok(verified.into_report());
        }
        let next = record.map(|record| next_step(project, record)).transpose()?.flatten();
        let next = match &next {
            Some(step @ NextStep::MendOrDeclare(..)) => {
                format!("From the task's own base, the tests are changed. {}", advice::instruction(step))
            }
            step => step.as_ref().map(advice::instruction).unwrap_or_default(),
        };
        let Verified { data, results, notes, .. } = verified;
        let passed = if results.is_empty() { "PASS: the changed paths need no verifier." } else { "PASS." };
        Ok(Report::new(Success::VerifyPassed, data, format!("{results}{notes}{passed} {next}").trim_end()))
    }

    /// A task that is over says nothing about where the caller works now.
    fn task(&self, project: &Project, common: &Common) -> Result<Option<TaskRecord>> {
        Ok(self.which.find(project, common)?.filter(|record| {
            let waits_to_land = record.status == TaskStatus::Complete && record.worktree.is_some();
            record.status == TaskStatus::Active || waits_to_land || record.checkout == project.repo.checkout
        }))
    }

    fn base(&self, project: &Project, record: Option<&TaskRecord>) -> Result<Option<CommitId>> {
        let git = Git::at(record.map_or(&project.repo.checkout, |record| &record.checkout));
        if let Some(name) = &self.base {
            return git.require_commit(name, "--base").map(Some);
        }
        if let Some(record) = record {
            return Ok(record.base.clone());
        }
        match worktree::current(project)? {
            Some(worktree) => Ok(Some(worktree.base)),
            None => git.commit("HEAD"),
        }
    }
}

/// For `done`, which says itself what comes after a pass. `retry` is the command to run after a failure.
pub(super) fn as_step(project: &Project, record: &TaskRecord, retry: &str) -> Result<Report> {
    Ok(Verified::run(project, Some(record), record.base.as_ref(), Reuse::Passes, retry)?.into_report())
}

/// One verification, in words and as JSON.
struct Verified {
    data: Value,
    results: String,
    notes: String,
    failure: Option<Error>,
}

impl Verified {
    fn run(
        project: &Project,
        record: Option<&TaskRecord>,
        base: Option<&CommitId>,
        reuse: Reuse,
        retry: &str,
    ) -> Result<Self> {
        let checkout = record.map_or(&project.repo.checkout, |record| &record.checkout);
        worktree::set_up_if_skipped(project, checkout, &terminal::narrate)?;
        let subject = Subject::measure(project, checkout, base)?;
        let report = subject.verify(record.as_slice(), reuse, &terminal::narrate)?;
        let test_notes = subject.test_notes()?;

        let mut data = json::value(&report);
        data["taskId"] = json::value(&record.map(|record| &record.task.id));
        data["changedTests"] = json::value(&test_notes.changed_tests);
        data["weakened"] = json::value(&test_notes.weakened);
        data["flaky"] = json::value(&test_notes.flaky);
        let undeclared = report.undeclared();
        let failure = match report.status {
            VerifyStatus::Pass => None,
            VerifyStatus::Fail if !undeclared.is_empty() => {
                let message = tests_changed(record, &undeclared, subject.has_lapsed_declaration(&undeclared)?);
                Some(Code::VerifyTestsChanged.error(message))
            }
            VerifyStatus::Fail => {
                Some(Code::VerifyFailed.error(format!("A verifier failed. Mend the cause, then run `{retry}` again.")))
            }
            VerifyStatus::Unknown => Some(
                Code::VerifyUnknown.error(report.reason.clone().unwrap_or_else(|| without_result(&report.results))),
            ),
        };
        let is_proven = failure.is_none() && project.config.reviewers().is_empty();
        let results = report.results.iter().map(describe).collect();
        Ok(Self { data, results, notes: task_view::test_notes(&test_notes, is_proven), failure })
    }

    /// After a pass, the notes are left for the step that completes or lands the work.
    fn into_report(self) -> Report {
        match self.failure {
            Some(error) => Report::failed(error, self.data, self.results + &self.notes),
            None => Report::new(Success::VerifyPassed, self.data, self.results),
        }
    }
}

/// Says which checkout is verified, where the caller might expect another.
fn announce(project: &Project, record: Option<&TaskRecord>) -> Result<()> {
    match record {
        Some(record) if record.checkout != project.repo.checkout => {
            terminal::narrate(&format!("Verifying {}, where the task's work is.", record.checkout.display()));
        }
        None if !project.repo.is_linked() && project.has_store() && !project.store()?.worktrees()?.is_empty() => {
            terminal::narrate("Verifying the main checkout. For a worktree, run it there or add `--task ID`.");
        }
        _ => {}
    }
    Ok(())
}

/// What the task needs is measured from its own base, whatever `--base` said.
fn next_step(project: &Project, record: TaskRecord) -> Result<Option<NextStep>> {
    if record.status == TaskStatus::Complete && record.worktree.is_none() {
        // An edit after a task was completed needs a review too.
        return Ok(proof::assess(&facts::gather(project, &Work::of_task(project, &record)?)?, Purpose::Show).next());
    }
    Ok(Overview::of(project, record)?.next)
}

fn tests_changed(record: Option<&TaskRecord>, undeclared: &[Breach], has_lapsed: bool) -> String {
    let lapse = if has_lapsed { " An earlier declaration has lapsed, since those checks changed again." } else { "" };
    let needs_task = if record.is_none() { " That needs a task, from `agent-ops task create`." } else { "" };
    let advice = advice::mend_or_declare(record.map(|record| &record.task.id), undeclared);
    format!("With the base's checks on the new code, {}.{lapse}\n{advice}{needs_task}", advice::breaches(undeclared))
}

pub(super) fn without_result(results: &[VerifierResult]) -> String {
    let unknown =
        results.iter().map(|result| &result.evidence).filter(|evidence| evidence.status == VerifyStatus::Unknown);
    let lines = unknown.map(|evidence| {
        format!("`{}`{} proved nothing: {}", evidence.verifier_id, variant(evidence), evidence.summary)
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn describe(VerifierResult { evidence, reused, .. }: &VerifierResult) -> String {
    let when = if *reused {
        "earlier, on the same content".into()
    } else {
        format!("{:.2}s", std::time::Duration::from_millis(evidence.duration_ms).as_secs_f64())
    };
    let head = format!(
        "{} {}{}: {} ({when})\n",
        evidence.status.as_str(),
        evidence.verifier_id,
        variant(evidence),
        evidence.summary
    );
    let mut text = evidence.output.lines().fold(head, |text, line| text + "    " + line + "\n");
    if evidence.status != VerifyStatus::Pass {
        text.extend(evidence.failing_tests.iter().take(MAX_NAMED_TESTS).map(|name| format!("  Failed: {name}\n")));
        let unnamed = evidence.failing_tests.len().saturating_sub(MAX_NAMED_TESTS);
        text.extend((unnamed > 0).then(|| format!("  {unnamed} more tests failed.\n")));
        text.extend(evidence.log.iter().map(|file| format!("  The whole output is in {}\n", crate::text::quote(file))));
    }
    text
}

/// What a run had in place of the content as it is.
fn variant(evidence: &Evidence) -> &'static str {
    if evidence.on_base {
        " on the base"
    } else if evidence.with_base_checks {
        " with the base's checks"
    } else {
        ""
    }
}
