//! What the planner and the workers are told.

use serde_json::{Value, json};

use super::context::{RunContext, checks};
use super::machine::{FailingBase, Machine, WHOLE};
use super::plan::RunPlan;
use crate::config::Config;
use crate::error::Result;
use crate::model::{TaskId, TaskRecord, TestGroup, VerifyStatus};
use crate::project::Project;
use crate::review::{self, ReviewVerdict};
use crate::task::{self, DeclaredNames};
use crate::text::{self, secrets};
use crate::{templates, verify};

const MAX_FEEDBACK_BYTES: usize = 20_000;

pub(super) fn bounded(feedback: &str) -> String {
    secrets::excerpt(&text::printable(feedback), MAX_FEEDBACK_BYTES)
}

/// What follows a marker that starts a line.
fn after<'t>(marker: &str, message: &'t str) -> Option<&'t str> {
    let (at, _) = message.match_indices(marker).find(|&(at, _)| is_at_line_start(&message[..at]))?;
    Some(message[at + marker.len()..].trim_start_matches(['*', '_']).trim()).filter(|rest| !rest.is_empty())
}

/// Markdown's decoration does not count.
fn is_at_line_start(before: &str) -> bool {
    before.chars().rev().take_while(|&c| c != '\n').all(|c| " *#>_`".contains(c))
}

/// The question with which a worker ended its turn.
pub(super) fn question_in(last_message: &str) -> Option<String> {
    let question = after("QUESTION:", last_message)?;
    let start = first_line(question).trim_end_matches('.').to_lowercase();
    (start != "none" && start != "n/a").then(|| secrets::excerpt(question, task::MAX_TEXT_BYTES))
}

/// A project's hooks may demand a style of subject, which only its worker can learn.
pub(super) fn subject_in(last_message: &str) -> Option<String> {
    let subject = after("COMMIT:", last_message).map(first_line).filter(|subject| !subject.is_empty());
    subject.map(|subject| secrets::excerpt(&text::printable(subject), 200))
}

/// A worker's word that its task changes what a test expects.
pub(super) struct WorkersDeclaration {
    pub names: DeclaredNames,
    pub reason: String,
}

/// Each line `DECLARE: NAME => REASON`. A name that is a verifier's id means that verifier.
pub(super) fn declarations_in(last_message: &str, config: &Config) -> Vec<WorkersDeclaration> {
    let lines = last_message.lines().filter_map(|line| after("DECLARE:", line)?.rsplit_once(" => "));
    let declarations = lines.map(|(name, reason)| {
        let name = first_line(name);
        let mut names = DeclaredNames::default();
        match config.verifier(&name.into()) {
            Some(verifier) => names.verifiers.push(verifier.id.clone()),
            None => names.tests.push(name.to_owned()),
        }
        WorkersDeclaration { names, reason: first_line(reason).to_owned() }
    });
    declarations.collect()
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default().trim_matches([' ', '`'])
}

fn render(
    template: &str,
    context: &RunContext<'_>,
    project: &Project,
    machine: &Machine,
    n: usize,
    mut data: Value,
) -> Result<String> {
    let answered: Vec<_> = machine.questions.iter().filter(|question| question.answer.is_some()).collect();
    data["goal"] = json!(context.charter.goal);
    data["answers"] = json!(answered);
    data["feedback"] = json!(machine.units[n].feedback);
    data["checks"] = json!(checks(&project.config));
    // Text cannot hold its own hash, so nothing in the data can close its block.
    data["mark"] = text::short_hash(data.to_string(), 24).into();
    templates::fill("for a run", template, &data)
}

pub(super) fn for_planner(
    context: &RunContext<'_>,
    project: &Project,
    machine: &Machine,
    failing_base: Option<&FailingBase>,
) -> Result<String> {
    let data = json!({"schema": RunPlan::schema().to_string(), "failing_base": failing_base});
    // The verifiers' commands may hold a credential, which only a worker needs.
    render(include_str!("prompts/plan.md"), context, project, machine, WHOLE, data)
        .map(|prompt| secrets::redact(&prompt).into_owned())
}

/// A `resumed` session has the goal and its task already.
pub(super) fn for_worker(
    context: &RunContext<'_>,
    project: &Project,
    machine: &Machine,
    n: usize,
    record: &TaskRecord,
    resumed: bool,
) -> Result<String> {
    let others = machine.units.iter().skip(1).filter_map(|unit| unit.task.as_ref()).filter(|id| **id != record.task.id);
    let others = others.map(|id| task::get(project, id).map(|other| other.task.title)).collect::<Result<Vec<_>>>()?;
    let data = json!({
        "resumed": resumed, "task": record.task, "details": machine.units[n].details, "whole": n == WHOLE, "others": others,
    });
    render(include_str!("prompts/work.md"), context, project, machine, n, data)
}

pub(super) fn of_verification(gap: &str, report: &verify::Verification) -> String {
    let failed =
        report.results.iter().map(|result| &result.evidence).filter(|evidence| evidence.status != VerifyStatus::Pass);
    let mut start = format!("Verification failed: {gap}.");
    for breach in report.undeclared() {
        start += &match breach.tests {
            TestGroup::Verifier { name } => format!("\nA name for a `DECLARE:` line is: {name}"),
            tests => format!("\nA name for a `DECLARE:` line is: {tests}"),
        };
    }
    failed
        .fold(start, |all, evidence| format!("{all}\n\nThe output of `{}`:\n{}", evidence.verifier_id, evidence.output))
}

/// The objections of a task's last failed review, in full.
pub(super) fn of_review(project: &Project, task: &TaskId) -> Result<String> {
    let Some(report) = review::last_failure(project, task)? else {
        return Ok("The review failed, and its report is gone. Check the change against each criterion.".into());
    };
    let findings = report.findings.iter().filter(|finding| finding.blocking);
    let findings =
        findings.map(|found| format!("- {}\n  {}\n  {}", found.headline(), found.details, found.recommendation));
    let unmet = report.results.iter().filter(|result| result.status == ReviewVerdict::Fail);
    let unmet = unmet.map(|result| format!("- Criterion {} is not met: {}", result.criterion_id, result.summary));
    let first = report.objections().into_iter().next().unwrap_or_default();
    Ok(format!("The review failed: {first}\n\n{}", findings.chain(unmet).collect::<Vec<_>>().join("\n")))
}

pub(super) fn of_conflict(conflict: &str) -> String {
    format!(
        "There is a merge conflict: {conflict}The conflict markers are in those files. Edit them so that both intents hold. \
         A binary or deleted file has no markers: choose its version."
    )
}

#[cfg(test)]
mod tests {
    use super::question_in;

    #[test]
    fn only_a_line_that_starts_with_the_marker_asks() {
        assert_eq!(question_in("I looked.\n**QUESTION:** A or B?\nA is faster.").unwrap(), "A or B?\nA is faster.");
        assert_eq!(question_in("Done. No QUESTION: line was needed."), None);
        assert_eq!(question_in("QUESTION:"), None);
        assert_eq!(question_in("QUESTION: None.\nCOMMIT: Add it"), None);
    }
}
