//! Holds the two sessions of a review. Anything but a pass from the first ends it.

use super::prompt::Brief;
use super::report::{ReviewReport, ReviewVerdict};
use super::saved_reports;
use crate::agent::{Agent, Answer, OrOutage, Probes, Question, RedactedCopy};
use crate::error::Result;
use crate::fs;
use crate::model::{OutageReason, Review, ReviewStatus, TaskRecord};
use crate::project::Project;
use crate::schedule::Halt;
use crate::verify::Subject;

/// One task's review, once nothing stands in its way.
pub(super) struct Hearing<'a> {
    pub project: &'a Project,
    pub record: &'a TaskRecord,
    pub subject: &'a Subject<'a>,
    pub brief: &'a Brief,
    pub probes: &'a Probes,
    pub halt: &'a Halt,
    pub progress: &'a dyn Fn(&str),
}

/// A reviewer's whole report.
struct Opinion {
    answer: Answer,
    report: ReviewReport,
    verdict: ReviewVerdict,
}

impl Hearing<'_> {
    pub(super) fn hold(&self, panel: &[Agent; 2]) -> Result<Review> {
        let mut review = Review {
            task_id: self.record.task.id.clone(),
            fingerprint: self.subject.content.clone(),
            base: self.subject.base().cloned(),
            base_tree: self.subject.base_tree()?,
            status: ReviewStatus::NotRun,
            sessions: Vec::new(),
            outage: None,
            not_inspected: self.brief.unreadable.clone(),
            carried_from: None,
        };
        match self.ask_both(panel, &mut review)? {
            Ok(ReviewVerdict::Pass) => review.status = ReviewStatus::Pass,
            Ok(ReviewVerdict::Fail) => review.status = ReviewStatus::Fail,
            Err(outage) => review.outage = Some(outage),
        }
        Ok(review)
    }

    /// Adds each session that gives a verdict to the review.
    fn ask_both(&self, panel: &[Agent; 2], review: &mut Review) -> Result<OrOutage<ReviewVerdict>> {
        if let Err(missing) = panel.iter().try_for_each(Agent::require_installed) {
            return Ok(Err(missing));
        }
        let Self { project, subject, .. } = self;
        let copy = project.snapshots_of(&subject.checkout, |snapshots| {
            RedactedCopy::new(&snapshots, &subject.content, subject.base())
        })?;
        let mut first = None;
        for agent in panel {
            let opinion = match self.ask(agent, &copy, first.as_ref())? {
                Ok(opinion) => opinion,
                Err(outage) => return Ok(Err(outage)),
            };
            review.sessions.push(saved_reports::save(project, review, agent, &opinion.answer, &opinion.report)?);
            if opinion.verdict == ReviewVerdict::Fail {
                return Ok(Ok(ReviewVerdict::Fail));
            }
            first = Some(opinion.report);
        }
        Ok(Ok(ReviewVerdict::Pass))
    }

    /// With `first`, the report of a session that passed the change, it asks for a refutation.
    fn ask(&self, agent: &Agent, copy: &RedactedCopy, first: Option<&ReviewReport>) -> Result<OrOutage<Opinion>> {
        let name = &agent.harness.name;
        let probed = self.probes.get(agent.harness.id, || {
            (self.progress)(&format!("Checking that {name} answers."));
            agent.probe(self.halt)
        })?;
        if let Err(outage) = probed {
            return Ok(Err(outage));
        }
        let duty = if first.is_some() { "tries to refute that pass" } else { "reviews the change" };
        (self.progress)(&format!("{name} {duty}."));
        let prompt = self.brief.prompt(first)?;
        let question = Question { dir: copy.dir(), prompt: &prompt, schema: Some(&ReviewReport::schema()) };
        Ok(agent.ask(&question, self.halt)?.and_then(|answer| self.read(agent, answer, copy)))
    }

    fn read(&self, agent: &Agent, answer: Answer, copy: &RedactedCopy) -> OrOutage<Opinion> {
        copy.require_unchanged(agent)?;
        let Some(object) = answer.object() else {
            let complaint = format!("its answer is no report: {}", answer.text);
            return Err(agent.outage(OutageReason::for_unusable(&answer.text), &complaint));
        };
        let judged = ReviewReport::read(object).and_then(|mut report| {
            report.make_paths_relative(copy.dir());
            report.make_paths_relative(&fs::path::real(copy.dir()));
            let to_inspect: Vec<_> = self.brief.to_inspect.iter().map(String::as_str).collect();
            let verdict = report.verdict(&self.record.task.criteria, &to_inspect)?;
            Ok(Opinion { answer, report, verdict })
        });
        judged.map_err(|fault| agent.outage(OutageReason::UnparseableOutput, &fault))
    }
}
