//! Two fresh sessions of other models, which cannot write, judge a change against its task's criteria.
//!
//! An outage is never a verdict: whatever is not a whole report is `NOT_RUN`.

mod archive;
pub(crate) mod batch;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod panel;
mod prompt;
mod report;
mod turns;

use serde::Serialize;

pub(crate) use self::archive::last_failure;
pub(crate) use self::archive::report;
pub(crate) use self::panel::{configured, panel};
use self::prompt::Brief;
pub(crate) use self::report::{Finding, Report, Verdict};
pub(crate) use self::turns::in_flight;
use crate::agent::{Agent, Answer, OrOutage, Probes, Question, RedactedCopy};
use crate::error::{Code, Result};
use crate::model::{CommitId, OutageReason, Review, ReviewStatus, TaskRecord, Usage};
use crate::project::Project;
use crate::schedule::Halt;
use crate::session::Caller;
use crate::task::{self, Proof};
use crate::verify::Subject;
use crate::{fs, trust};

/// Why a review did not start, or says nothing about the content that is there now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Obstacle {
    NoReviewer,
    TrustRequired,
    StaleEvidence,
    EmptyChange,
    ChangeTooLarge,
    PersonRequired,
    ConfirmationRequired,
    ContentChanged,
}

#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    /// With what to do about it.
    Stopped(Obstacle, String),
    /// An attestation that was already there.
    Reused(Review),
    Ran {
        review: Review,
        /// Files whose diff did not fit in the prompt, and that the reviewers had to read for themselves.
        left_out: Vec<String>,
    },
}

impl Outcome {
    pub(crate) fn review(&self) -> Option<&Review> {
        match self {
            Self::Stopped(..) => None,
            Self::Reused(review) | Self::Ran { review, .. } => Some(review),
        }
    }

    /// What it used just now.
    pub(crate) fn usage(&self) -> Usage {
        let mut total = Usage::default();
        if let Self::Ran { review, .. } = self {
            review.sessions.iter().for_each(|session| total += session.usage);
        }
        total
    }

    pub(crate) fn status(&self) -> ReviewStatus {
        self.review().map_or(ReviewStatus::NotRun, |review| review.status)
    }
}

/// What the caller allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spend {
    /// Only say what `IfNeeded`, or else `Again`, would cost.
    Nothing {
        again: bool,
    },
    IfNeeded,
    /// Also where an attestation could be reused.
    Again,
}

/// What the reviews of one command share.
pub(crate) struct Reviewers {
    panel: Option<[Agent; 2]>,
    by_person: bool,
    slots: usize,
    probes: Probes,
    halt: Halt,
}

impl Reviewers {
    /// `caller` is absent where it could be any of several sessions.
    pub(crate) fn new(project: &Project, caller: Option<&Caller>) -> Result<Self> {
        Ok(Self {
            panel: panel(project, caller)?,
            by_person: caller == Some(&Caller::Person),
            slots: turns::DEFAULT_SLOTS,
            probes: Probes::default(),
            halt: Halt::default(),
        })
    }

    /// Lets at least this many reviews run at once.
    #[must_use]
    pub(crate) fn widened(self, slots: usize) -> Self {
        Self { slots: self.slots.max(slots), ..self }
    }

    /// The two agents, if they may run at all.
    fn cleared(&self, project: &Project) -> Result<std::result::Result<&[Agent; 2], (Obstacle, String)>> {
        let Some(panel) = &self.panel else {
            let next = "No reviewer is configured. A person can add one with `agent-ops update --review-target ID`.";
            return Ok(Err((Obstacle::NoReviewer, next.into())));
        };
        match trust::require(&project.repo, &project.config, Code::TrustRequired) {
            Err(error) if error.code == Code::TrustRequired => Ok(Err((Obstacle::TrustRequired, error.message))),
            other => other.map(|()| Ok(panel)),
        }
    }

    /// Reviews a task's change from `base` to what its checkout holds now.
    pub(crate) fn review(
        &self,
        project: &Project,
        record: &TaskRecord,
        base: Option<&CommitId>,
        spend: Spend,
        progress: &dyn Fn(&str),
    ) -> Result<Outcome> {
        let (id, store) = (&record.task.id, project.store()?);
        let stopped = |obstacle, next: String| Ok(Outcome::Stopped(obstacle, next));
        if !record.status.is_live() {
            task::require_active(record)?;
        }
        let panel = match self.cleared(project)? {
            Ok(panel) => panel,
            Err((obstacle, next)) => return stopped(obstacle, next),
        };
        let (starts, again) = match spend {
            Spend::Nothing { again } => (false, again),
            spend => (true, spend == Spend::Again),
        };
        let _only_one = starts.then(|| turns::for_task(project, id, &self.halt, progress)).transpose()?;
        let whole = Subject::of_task(project, record)?;
        let subject = Subject::of(project, &record.checkout, whole.content.clone(), base)?;
        let base_tree = subject.base_tree()?;
        if subject.content == base_tree {
            let next = format!(
                "Nothing has changed since the base. Make the change, or run `agent-ops review --task {id} --yes --base REF` with the commit before it. If none is needed, run `agent-ops task archive --task {id}`."
            );
            return stopped(Obstacle::EmptyChange, next);
        }
        if let Some(gap) = Proof::on(project, record, &whole)?.gap() {
            return stopped(
                Obstacle::StaleEvidence,
                format!("Task {id} is not verified: {gap}. Run `agent-ops verify --task {id}`."),
            );
        }
        let kept =
            task::attestations(project, id, &subject.content)?.into_iter().find(|review| review.base_tree == base_tree);
        if let Some(review) = kept.filter(|_| !again) {
            return Ok(Outcome::Reused(review));
        }
        if !self.by_person && task::is_disputed(&store.reviews(id)?) {
            let (missing, next) = task::Reviewed::Disputed.gap(id).unwrap_or_default();
            return stopped(Obstacle::PersonRequired, format!("Task {id} is not reviewed again: {missing}. {next}"));
        }
        let limit = panel[0].prompt_limit().min(panel[1].prompt_limit());
        let Some(brief) = Brief::new(project, record, &subject, &evidence(project, &whole)?, limit)? else {
            let next = "Too many files changed even to list them. Have git ignore what is generated, or review the commits in parts with `--base`.";
            return stopped(Obstacle::ChangeTooLarge, next.into());
        };
        if !starts {
            return stopped(Obstacle::ConfirmationRequired, cost(panel, &brief)? + " Add `--yes` to start.");
        }

        let _slot = turns::slot(project, self.slots, &self.halt, progress)?;
        if again {
            store.void_reviews(id, &subject.content)?;
        }
        let mut review = Review {
            task_id: id.clone(),
            fingerprint: subject.content.clone(),
            base: base.cloned(),
            base_tree,
            status: ReviewStatus::NotRun,
            sessions: Vec::new(),
            outage: None,
            not_inspected: brief.unreadable.clone(),
            carried_from: None,
        };
        match self.sit(&Sitting { project, record, subject: &subject, brief: &brief, progress }, panel, &mut review)? {
            Ok(Verdict::Pass) => review.status = ReviewStatus::Pass,
            Ok(Verdict::Fail) => review.status = ReviewStatus::Fail,
            Err(outage) => review.outage = Some(outage),
        }
        store.record_review(&review)?;
        if review.status == ReviewStatus::Pass && project.fingerprint(&record.checkout)? != subject.content {
            let next = format!(
                "The checkout changed during the review, so its pass is for content that is gone. Run `agent-ops verify --task {id}`."
            );
            return stopped(Obstacle::ContentChanged, next);
        }
        Ok(Outcome::Ran { review, left_out: brief.left_out })
    }

    /// Holds the two sessions. Anything but a pass from the first ends it.
    fn sit(&self, sitting: &Sitting<'_>, panel: &[Agent; 2], review: &mut Review) -> Result<OrOutage<Verdict>> {
        let Sitting { project, subject, brief, progress, .. } = *sitting;
        if let Err(missing) = panel.iter().try_for_each(Agent::require_installed) {
            return Ok(Err(missing));
        }
        let snapshot = project.snapshots_of(&subject.checkout, |snapshots| {
            RedactedCopy::new(&snapshots, &subject.content, subject.base())
        })?;
        let (schema, mut first) = (Report::schema(), None);
        for (agent, duty) in panel.iter().zip(["reviews the change", "tries to refute that pass"]) {
            let probe = || {
                progress(&format!("Checking that {} answers.", agent.harness.name));
                agent.probe(&self.halt)
            };
            if let Err(outage) = self.probes.get(agent.harness.id, probe)? {
                return Ok(Err(outage));
            }
            progress(&format!("{} {duty}.", agent.harness.name));
            let prompt = brief.prompt(first.as_ref())?;
            let reply =
                agent.ask(&Question { dir: snapshot.dir(), prompt: &prompt, schema: Some(&schema) }, &self.halt)?;
            let (answer, report, verdict) = match reply.and_then(|answer| sitting.weigh(agent, answer, &snapshot)) {
                Ok(weighed) => weighed,
                Err(outage) => return Ok(Err(outage)),
            };
            review.sessions.push(archive::save(project, review, agent, &answer, &report)?);
            if verdict == Verdict::Fail {
                return Ok(Ok(verdict));
            }
            first = Some(report);
        }
        Ok(Ok(Verdict::Pass))
    }
}

/// One task's review, once nothing stands in its way.
struct Sitting<'a> {
    project: &'a Project,
    record: &'a TaskRecord,
    subject: &'a Subject<'a>,
    brief: &'a Brief,
    progress: &'a dyn Fn(&str),
}

impl Sitting<'_> {
    fn weigh(&self, agent: &Agent, answer: Answer, snapshot: &RedactedCopy) -> OrOutage<(Answer, Report, Verdict)> {
        snapshot.require_unchanged(agent)?;
        let Some(object) = answer.object() else {
            return Err(agent.outage(
                OutageReason::for_unusable(&answer.text),
                &format!("its answer is no report: {}", answer.text),
            ));
        };
        let unusable = |fault: String| agent.outage(OutageReason::UnparseableOutput, &fault);
        let mut report = Report::read(object).map_err(unusable)?;
        // File tools take absolute paths, and a model may list what it gave them.
        let tops = [snapshot.dir().to_owned(), fs::path::real(snapshot.dir())].map(|top| format!("{}/", top.display()));
        let locations =
            report.findings.iter_mut().flat_map(|finding| &mut finding.locations).map(|location| &mut location.path);
        for path in
            report.changed_files_inspected.iter_mut().chain(&mut report.supporting_files_inspected).chain(locations)
        {
            path.drain(..tops.iter().find(|top| path.starts_with(*top)).map_or(0, String::len));
        }
        let to_inspect: Vec<_> = self.brief.to_inspect.iter().map(String::as_str).collect();
        let verdict = report.verdict(&self.record.task.criteria, &to_inspect).map_err(unusable)?;
        Ok((answer, report, verdict))
    }
}

fn evidence(project: &Project, subject: &Subject<'_>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for verifier in &project.config.verification.commands {
        for found in [subject.evidence(verifier)?, subject.evidence_on_base(verifier)?].into_iter().flatten() {
            lines.push(format!(
                "{} {} (`{}`): {}",
                found.status.as_str(),
                verifier.id,
                verifier.command_line(),
                found.summary
            ));
        }
    }
    Ok(lines)
}

fn cost([first, second]: &[Agent; 2], brief: &Brief) -> Result<String> {
    Ok(format!(
        "Nothing was started. A review spends a short probe of each target and up to two sessions: {} and then {}. Each gets a \
         prompt of about {} KB (changed files: {}), may read the project, and has {} minutes.",
        first.harness.name,
        second.harness.name,
        brief.prompt(None)?.len().div_ceil(1000),
        brief.to_inspect.len() + brief.unreadable.len(),
        first.timeout.max(second.timeout).as_secs().div_ceil(60)
    ))
}
