//! One task's review, from the checks before it to its record.

use super::locks;
use super::outcome::{Obstacle, ReviewOutcome};
use super::panel::panel;
use super::prompt::Brief;
use super::sessions::Hearing;
use crate::agent::{Agent, Probes};
use crate::error::Result;
use crate::facts::{self, Work, reviews};
use crate::model::{CommitId, ReviewStatus, TaskRecord};
use crate::project::Project;
use crate::proof::{self, Gap, Purpose, ReviewShortfall, TaskFacts};
use crate::schedule::Halt;
use crate::session::Caller;
use crate::verify::Subject;
use crate::{advice, task, trust};

/// What the caller allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Spend {
    /// Otherwise it only says what a review would cost.
    pub starts: bool,
    /// Also where a pass could be reused.
    pub again: bool,
}

impl Spend {
    pub(crate) const IF_NEEDED: Self = Self { starts: true, again: false };
}

/// What the reviews of one command share.
pub(crate) struct Reviewers {
    panel: Option<[Agent; 2]>,
    by_person: bool,
    slots: usize,
    probes: Probes,
    pub(super) halt: Halt,
}

/// Why no review can run at all, and what to do about it.
pub(super) struct Unavailable(pub Obstacle, pub String);

impl Reviewers {
    /// `caller` is absent where it could be any of several sessions.
    pub(crate) fn new(project: &Project, caller: Option<&Caller>) -> Result<Self> {
        Ok(Self {
            panel: panel(project, caller)?,
            by_person: caller == Some(&Caller::Person),
            slots: locks::DEFAULT_SLOTS,
            probes: Probes::default(),
            halt: Halt::default(),
        })
    }

    /// Lets at least this many reviews run at once.
    #[must_use]
    pub(crate) fn widened(self, slots: usize) -> Self {
        Self { slots: self.slots.max(slots), ..self }
    }

    pub(super) fn unavailable(&self, project: &Project) -> Result<Option<Unavailable>> {
        if self.panel.is_none() {
            let next = "No reviewer is configured. A person can add one with `agent-ops update --review-target ID`.";
            return Ok(Some(Unavailable(Obstacle::NoReviewer, next.into())));
        }
        let refusal = trust::status(&project.repo, &project.config)?.refusal();
        Ok(refusal.map(|next| Unavailable(Obstacle::TrustRequired, next)))
    }

    /// Reviews a task's change from `base` to what its checkout holds now.
    pub(crate) fn review(
        &self,
        project: &Project,
        record: &TaskRecord,
        base: Option<&CommitId>,
        spend: Spend,
        progress: &dyn Fn(&str),
    ) -> Result<ReviewOutcome> {
        task::require_live(record)?;
        if let Some(Unavailable(obstacle, next)) = self.unavailable(project)? {
            return Ok(ReviewOutcome::Stopped(obstacle, next));
        }
        let panel = self.panel.as_ref().expect("reviewers without a panel are unavailable");
        let _only_one =
            spend.starts.then(|| locks::for_task(project, &record.task.id, &self.halt, progress)).transpose()?;
        let subject = Subject::measure(project, &record.checkout, base)?;
        if let Some(outcome) = self.without_a_model(project, record, &subject, spend)? {
            return Ok(outcome);
        }
        let limit = panel[0].prompt_limit().min(panel[1].prompt_limit());
        let Some(brief) = Brief::new(project, record, &subject, limit)? else {
            let next = "Too many files changed even to list them. Have git ignore what is generated, or review the \
                        commits in parts with `--base`.";
            return Ok(ReviewOutcome::Stopped(Obstacle::ChangeTooLarge, next.into()));
        };
        if !spend.starts {
            return Ok(ReviewOutcome::Stopped(Obstacle::ConfirmationRequired, cost(panel, &brief)?));
        }

        let _slot = locks::slot(project, self.slots, &self.halt, progress)?;
        if spend.again {
            project.store()?.void_reviews(&record.task.id, &subject.content)?;
        }
        let hearing = Hearing {
            project,
            record,
            subject: &subject,
            brief: &brief,
            probes: &self.probes,
            halt: &self.halt,
            progress,
        };
        let review = hearing.hold(panel)?;
        project.store()?.record_review(&review)?;
        if review.status == ReviewStatus::Pass && project.fingerprint(&record.checkout)? != subject.content {
            let next = format!(
                "The checkout changed during the review, so its pass is for content that is gone. Run `agent-ops verify --task {}`.",
                record.task.id
            );
            return Ok(ReviewOutcome::Stopped(Obstacle::ContentChanged, next));
        }
        Ok(ReviewOutcome::Ran { review, left_out: brief.left_out })
    }

    /// The outcome, if the records alone decide it.
    fn without_a_model(
        &self,
        project: &Project,
        record: &TaskRecord,
        subject: &Subject<'_>,
        spend: Spend,
    ) -> Result<Option<ReviewOutcome>> {
        let id = &record.task.id;
        let base_tree = subject.base_tree()?;
        if subject.content == base_tree {
            let next = format!(
                "Nothing has changed since the base. Make the change, or run `agent-ops review --task {id} --yes --base REF` \
                 with the commit before it. If none is needed, run `agent-ops task archive --task {id}`."
            );
            return Ok(Some(ReviewOutcome::Stopped(Obstacle::EmptyChange, next)));
        }
        let facts = facts::gather(project, &Work::on(record, subject.content.clone()))?;
        if let Some(gap) = proof::assess(&facts, Purpose::Review).gap() {
            return Ok(Some(ReviewOutcome::Stopped(obstacle(gap), advice::explain(gap))));
        }
        let passes = reviews::passes_of(project, id, &subject.content)?;
        if let Some(pass) = passes.into_iter().find(|pass| pass.base_tree == base_tree && !spend.again) {
            return Ok(Some(ReviewOutcome::Reused(pass)));
        }
        if !self.by_person && facts.tasks.iter().any(TaskFacts::is_disputed) {
            let gap = Gap::Unreviewed { task: id.clone(), shortfall: ReviewShortfall::Disputed };
            return Ok(Some(ReviewOutcome::Stopped(Obstacle::PersonRequired, advice::explain(&gap))));
        }
        Ok(None)
    }
}

/// How a gap that is due before a review is reported.
fn obstacle(gap: &Gap) -> Obstacle {
    match gap {
        // Only `Unverified` is due so far. The others are named so that a new gap must choose.
        Gap::Unverified { .. }
        | Gap::StillRunning(_)
        | Gap::NoTask { .. }
        | Gap::Unreviewed { .. }
        | Gap::SubtaskActive { .. }
        | Gap::SubtaskDiscarded { .. }
        | Gap::Incomplete { .. }
        | Gap::CommitLeftBehind(_) => Obstacle::StaleEvidence,
    }
}

fn cost([first, second]: &[Agent; 2], brief: &Brief) -> Result<String> {
    Ok(format!(
        "Nothing was started. A review spends a short probe of each target and up to two sessions: {} and then {}. Each gets a \
         prompt of about {} KB (changed files: {}), may read the project, and has {} minutes. Add `--yes` to start.",
        first.harness.name,
        second.harness.name,
        brief.prompt(None)?.len().div_ceil(1000),
        brief.to_inspect.len() + brief.unreadable.len(),
        first.timeout.max(second.timeout).as_secs().div_ceil(60)
    ))
}
