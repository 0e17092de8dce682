//! The steps of a unit. Each first looks at what is already there, so it can be taken again after a kill.
//!
//! What a model can mend is an event, and goes back to it. Any other failure is an error, and blocks the run.

use std::time::{Duration, Instant};

use super::commit_obstacle::stops_every_commit;
use super::context::RunContext;
use super::machine::{FailingBase, Machine, RunNews, Unit, UnitStage, WHOLE};
use super::plan::{Proposal, RunPlan};
use super::rest::{Rest, RestCause};
use super::results::TaskResults;
use super::stored::{record, say, worker_session, worktree_name};
use super::{log, prompt, unfinished_work};
use crate::agent::{Answer, Assignment, Conversation, OrOutage, Question, RedactedCopy, WORKER_VARIABLE};
use crate::error::{Code, Result, bail};
use crate::facts::{self, Work};
use crate::git::{Git, Repo};
use crate::model::{
    Outage, OutageReason, ReviewStatus, SessionId, TaskId, TaskRecord, TaskStatus, Usage, VerifyStatus, Worktree,
    WorktreeName,
};
use crate::project::Project;
use crate::proof::{self, Gap, Purpose, ReviewShortfall, ReviewState, TaskFacts};
use crate::review::{Obstacle, ReviewOutcome, Spend};
use crate::session::Caller;
use crate::task::{self, Draft};
use crate::verify::{Reuse, SLOT_VARIABLE, Subject};
use crate::worktree::{self, CommitError, Finish, LandingError};
use crate::{advice, env};

/// The waits before each new try of an agent whose service is in trouble.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

pub(super) struct UnitStep<'a> {
    context: &'a RunContext<'a>,
    project: &'a Project,
    machine: &'a Machine,
    n: usize,
    unit: &'a Unit,
    /// Of its worktree.
    name: WorktreeName,
    owner: SessionId,
}

impl<'a> UnitStep<'a> {
    pub(super) fn new(context: &'a RunContext<'a>, project: &'a Project, machine: &'a Machine, n: usize) -> Self {
        let unit = &machine.units[n];
        Self {
            context,
            project,
            machine,
            n,
            unit,
            name: worktree_name(context.id, &unit.key),
            owner: worker_session(context.id, &unit.key),
        }
    }

    pub(super) fn take(&self) -> std::result::Result<(), Rest> {
        let Some(id) = &self.unit.task else { return Ok(self.plan()?) };
        let task = task::get(self.project, id)?;
        let store = self.project.store()?;
        let is_gone = store.worktree(&self.name)?.is_none();
        let event = match (task.status, self.unit.stage) {
            (TaskStatus::Complete, UnitStage::Integrating) if is_gone => self.landed_earlier()?,
            (TaskStatus::Archived, _) if self.n != WHOLE => RunNews::Skipped(self.n),
            (TaskStatus::Archived, _) => return Err(work_lost(&format!("Its task {id} was archived."))),
            (_, UnitStage::Integrating) if !is_gone => self.land()?,
            // A new one would lack the subtasks that have landed.
            _ if store.worktree(&self.context.id.as_str().into())?.is_none() => {
                return Err(work_lost(&format!("Its worktree `{}` was removed.", self.context.id)));
            }
            _ => return Ok(self.take_in_worktree(task)?),
        };
        Ok(self.record(event)?)
    }

    fn take_in_worktree(&self, task: TaskRecord) -> Result<()> {
        let id = &task.task.id.clone();
        let place = self.worktree()?;
        unfinished_work::take_up(&place)?;
        if task.status == TaskStatus::Discarded {
            // Its worktree was removed, so its work is done anew.
            task::revive(self.project, task, None)?;
        }
        self.project.store()?.move_task(id, &place)?;
        let task = task::get(self.project, id)?;
        match self.unit.stage {
            UnitStage::Implementing => self.record(self.implement(&task, &place)?),
            UnitStage::Verifying => self.record(self.verify(&task, &place)?),
            UnitStage::Reviewing => self.review(&task),
            _ => self.record(self.land()?),
        }
    }

    fn record(&self, event: RunNews) -> Result<()> {
        record(self.project, self.context.id, event)
    }

    /// In this order, a budget that the step has just spent does not halt what needs no model.
    fn record_paid(&self, event: RunNews, usage: Usage) -> Result<()> {
        self.project.store()?.transaction(|| self.record(event).and_then(|()| self.record(RunNews::Used(usage))))
    }

    /// Progress is only for display.
    fn say(&self, line: &str) {
        let _ = say(self.project, self.context.id, &log::about(self.unit, line));
    }

    fn caller(&self) -> Caller {
        Caller::Session(self.owner.clone())
    }

    fn failed(&self, feedback: &str) -> RunNews {
        RunNews::Failed(self.n, prompt::bounded(feedback))
    }

    fn target(&self) -> String {
        if self.n == WHOLE {
            self.context.charter.target.clone()
        } else {
            worktree::branch_name(&self.context.id.as_str().into())
        }
    }

    fn worktree(&self) -> Result<Worktree> {
        worktree::for_target(self.project, &self.owner, &self.name, &self.target(), &|line| self.say(line))
    }

    /// Tries again after an outage that may pass.
    fn retrying<T>(&self, code: Code, mut attempt: impl FnMut() -> Result<OrOutage<T>>) -> Result<T> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let outage: Outage = match attempt()? {
                Ok(value) => return Ok(value),
                Err(outage) => outage,
            };
            let may_pass = outage.reason.is_transient() || outage.reason == OutageReason::UnparseableOutput;
            let Some(pause) = pauses.next().filter(|_| may_pass) else { return Err(code.error(outage.to_string())) };
            self.say(&format!("Trying again. {outage}"));
            let started = Instant::now();
            while started.elapsed() < pause {
                self.context.halt.check()?;
                std::thread::sleep(Duration::from_millis(50));
            }
        }
    }

    fn plan(&self) -> Result<()> {
        let RunContext { planner, halt, .. } = self.context;
        let place = self.worktree()?;
        let failing = self.failing_base(&place);
        if failing.is_none()
            && let Some(event) = self.check_base(&place)?
        {
            return self.record(event);
        }
        let prompt = prompt::for_planner(self.context, self.project, self.machine, failing)?;
        let schema = RunPlan::schema();
        let answer = self.retrying(Code::RunHostUnavailable, || {
            let content = Git::at(&place.path).tree_of(Some(&place.base))?;
            let snapshot =
                self.project.snapshots_of(&place.path, |all| RedactedCopy::new(&all, &content, Some(&place.base)))?;
            planner.ask(&Question { dir: snapshot.dir(), prompt: &prompt, schema: Some(&schema) }, halt)
        })?;
        self.project.store()?.transaction(|| {
            let event = match answer.object().ok_or_else(|| "it is no JSON object".to_owned()).and_then(RunPlan::read) {
                Ok(Proposal::Plan(plan)) => self.adopt(&plan, &place)?,
                Ok(Proposal::Question(text)) => RunNews::Asked(WHOLE, text),
                Err(fault) => self.failed(&format!("The plan cannot be used: {fault}.\n\n{}", answer.text)),
            };
            self.record_paid(event, answer.usage)
        })
    }

    /// The failure of this base, if it was reported and the run was resumed all the same.
    fn failing_base(&self, place: &Worktree) -> Option<&'a FailingBase> {
        self.machine.failing_base.as_ref().filter(|base| base.commit == place.base)
    }

    /// On a base that fails, every worker would fail each round for what is not its task.
    fn check_base(&self, place: &Worktree) -> Result<Option<RunNews>> {
        let git = Git::at(&place.path);
        // What a person has put there while the run was at rest is not the base.
        if git.is_dirty()? {
            return Ok(None);
        }
        let subject = Subject::measure(self.project, &place.path, Some(&place.base))?;
        let report = subject.verify(&[], Reuse::Passes, &|line| self.say(line));
        // Subtasks land here, so nothing that a verifier wrote may stay.
        if git.is_dirty()? {
            git.bytes(&["reset", "--quiet", "--hard"])?;
            git.bytes(&["clean", "--quiet", "--force", "-d"])?;
        }
        let report = report?;
        if report.results.iter().all(|result| result.evidence.status != VerifyStatus::Fail) {
            return Ok(None);
        }
        let target = &self.context.charter.target;
        let output = prompt::bounded(&prompt::of_verification(&format!("on {target}, before any work"), &report));
        let message =
            format!("{output}\n\nMend that on {target}, and resume. If the run should mend it, resume as it is.");
        Ok(Some(RunNews::BaseFailed(FailingBase { commit: place.base.clone(), output }, message)))
    }

    /// Subtasks stay in the run's own worktree until they have one each.
    fn adopt(&self, plan: &RunPlan, place: &Worktree) -> Result<RunNews> {
        let parent = self.create_task(Draft::of_prose(&plan.title, &plan.criteria, None)?, place)?;
        let mut units = Vec::new();
        for subtask in &plan.subtasks {
            let draft = Draft::of_prose(&subtask.title, &subtask.criteria, Some(parent.clone()))?;
            units.push(Unit {
                key: subtask.id.clone(),
                task: Some(self.create_task(draft, place)?),
                details: subtask.details.clone(),
                needs: subtask.depends_on.iter().filter_map(|id| Some(plan.position(id)? + 1)).collect(),
                ..Unit::default()
            });
        }
        // No other subtask can pass before the first has mended the base.
        if self.failing_base(place).is_some()
            && let Some(first) = units.iter().position(|unit| unit.needs.is_empty())
        {
            for unit in units.iter_mut().skip(first + 1).filter(|unit| unit.needs.is_empty()) {
                unit.needs.push(first + 1);
            }
        }
        Ok(RunNews::Planned(parent, units))
    }

    fn create_task(&self, draft: Draft, place: &Worktree) -> Result<TaskId> {
        Ok(task::create(self.project, &Caller::Person, draft, Some(place))?.task.id)
    }

    fn implement(&self, task: &TaskRecord, place: &Worktree) -> Result<RunNews> {
        let mut session = self.unit.conversation.clone();
        let answer = self.retrying(Code::RunHostUnavailable, || {
            let reply = self.turn(task, place, &mut session)?;
            // The session may never have been saved, or may have outgrown its model.
            if reply.as_ref().is_err_and(|outage| outage.reason == OutageReason::UnparseableOutput)
                && session.take().is_some()
            {
                self.say("Its session cannot go on, so a new one starts.");
            }
            Ok(reply)
        })?;
        for declared in prompt::declarations_in(&answer.text, &self.project.config) {
            // If it was needed, the verification says so again.
            if let Err(error) = task::declare(self.project, task, &declared.names, &declared.reason) {
                self.say(&error.message);
            }
        }
        Ok(match prompt::question_in(&answer.text) {
            Some(question) => RunNews::Asked(self.n, question),
            None => RunNews::Wrote(self.n, prompt::subject_in(&answer.text)),
        })
    }

    fn turn(
        &self,
        task: &TaskRecord,
        place: &Worktree,
        session: &mut Option<Conversation>,
    ) -> Result<OrOutage<Answer>> {
        let earlier = session.clone();
        let prompt = prompt::for_worker(self.context, self.project, self.machine, self.n, task, earlier.is_some())?;
        let env = [
            (WORKER_VARIABLE, self.owner.as_str().into()),
            (env::SESSION_VARIABLE, self.owner.as_str().into()),
            (SLOT_VARIABLE, place.slot.to_string().into()),
            // Our hook passes in silence where the binary is not found.
            ("PATH", env::path_with_ourselves()),
        ];
        let settings = &self.context.worker_settings;
        let assignment =
            Assignment { dir: &place.path, prompt: &prompt, resumes: earlier.as_ref(), settings, env: &env };
        self.context.worker.work(&assignment, &self.context.halt, &mut |now| {
            *session = Some(now.clone());
            self.record(RunNews::Heard(self.n, now.clone()))
        })
    }

    fn verify(&self, task: &TaskRecord, place: &Worktree) -> Result<RunNews> {
        let title = &task.task.title;
        let usual = if self.unit.failures == 0 { title.clone() } else { format!("Repair: {title}") };
        match worktree::commit_in(self.project, &self.caller(), place, self.unit.subject.as_ref().unwrap_or(&usual)) {
            Ok(_) | Err(CommitError::NothingToCommit) => {}
            Err(CommitError::Refused(reason)) if !stops_every_commit(&place.path)? => return Ok(self.failed(&reason)),
            Err(error) => return Err(error.into()),
        }
        // A commit that ends a merge moves the base.
        let task = &task::get(self.project, &task.task.id)?;
        let subject = Subject::measure(self.project, &place.path, task.base.as_ref())?;
        if subject.content == subject.base_tree()? {
            return Ok(self.failed(&format!("Nothing has changed. If nothing needs to, a person can leave it out with `agent-ops task archive --task {}`.", task.task.id)));
        }
        if task.is_waived_for(&subject.content) {
            return Ok(RunNews::Passed(self.n));
        }
        let report = subject.verify(&[task], Reuse::Passes, &|line| self.say(line))?;
        let facts = facts::gather(self.project, &Work::on(task, subject.content))?;
        let passed = facts.tasks.iter().map(TaskFacts::verified_count).sum();
        TaskResults::note(self.project, &task.task.id, |outcomes| {
            *outcomes = TaskResults::verified(report.status, passed)
        });
        let assessment = proof::assess(&facts, Purpose::Review);
        let Some(gap) = assessment.gap() else { return Ok(RunNews::Passed(self.n)) };
        let feedback = match gap {
            Gap::Unverified { shortfall, .. } => prompt::of_verification(&advice::unverified(shortfall), &report),
            // None of these is due before a review. Should one become so, it must not pass.
            Gap::StillRunning(_)
            | Gap::NoTask { .. }
            | Gap::Unreviewed { .. }
            | Gap::SubtaskActive { .. }
            | Gap::SubtaskDiscarded { .. }
            | Gap::Incomplete { .. }
            | Gap::CommitLeftBehind(_) => advice::explain(gap),
        };
        Ok(self.failed(&feedback))
    }

    fn review(&self, task: &TaskRecord) -> Result<()> {
        let id = &task.task.id;
        let free = Usage::default();
        let facts = facts::gather(self.project, &Work::of_task(self.project, task)?)?;
        let (status, usage) = match facts.tasks[0].review_state() {
            ReviewState::Waived => return self.record(RunNews::Passed(self.n)),
            ReviewState::Attested { .. } => (ReviewStatus::Pass, free),
            // Asking again about the same content would only roll the dice.
            ReviewState::Short(ReviewShortfall::Failed) => (ReviewStatus::Fail, free),
            _ => match self.retrying(Code::ReviewNotRun, || self.ask_reviewers(task))? {
                ReviewOutcome::Stopped(Obstacle::PersonRequired, next) => return Err(Code::PersonRequired.error(next)),
                ReviewOutcome::Stopped(Obstacle::TrustRequired, next) => return Err(Code::RunRepoUntrusted.error(next)),
                ReviewOutcome::Stopped(_, cause) => {
                    return self.record(self.failed(&format!("It could not be reviewed. {cause}")));
                }
                outcome => (outcome.status(), outcome.usage()),
            },
        };
        TaskResults::note(self.project, id, |outcomes| outcomes.review = Some(status));
        let passed = status == ReviewStatus::Pass;
        let event = if passed { RunNews::Passed(self.n) } else { self.failed(&prompt::of_review(self.project, id)?) };
        self.record_paid(event, usage)
    }

    fn ask_reviewers(&self, task: &TaskRecord) -> Result<OrOutage<ReviewOutcome>> {
        let outcome =
            self.context
                .reviewers
                .review(self.project, task, task.base.as_ref(), Spend::IF_NEEDED, &|line| self.say(line))?;
        let Some(outage) = outcome.review().and_then(|review| review.outage.clone()) else { return Ok(Ok(outcome)) };
        TaskResults::note(self.project, &task.task.id, |outcomes| outcomes.review = Some(ReviewStatus::NotRun));
        self.record(RunNews::Used(outcome.usage())).map(|()| Err(outage))
    }

    fn land(&self) -> Result<RunNews> {
        let fault = match worktree::finish(self.project, &self.caller(), &self.name, &|line| self.say(line)) {
            Ok(Finish::Waiting(waiting)) => return Ok(RunNews::HandedOver(waiting.to_string())),
            Ok(Finish::Published(published)) => return Ok(RunNews::HandedOver(published.to_string())),
            Ok(Finish::Landed(landing)) => {
                for warning in &landing.warnings {
                    self.say(warning);
                }
                if let Some(folder) = &landing.saved {
                    self.say(&format!("Ignored files are saved in {folder}."));
                }
                return Ok(RunNews::Landed(self.n, landing.commit));
            }
            Err(fault) => fault,
        };
        let place = worktree::get(self.project, &self.name)?;
        let is_merging = Repo::at(&place.path).is_some_and(|repo| repo.unfinished_command() == Some("merge"));
        if matches!(fault, LandingError::Conflict(_)) || is_merging {
            if let Some(conflict) = worktree::lay_out_conflict(self.project, &self.caller(), &self.name)? {
                return Ok(self.failed(&prompt::of_conflict(&conflict)));
            }
            // Where a rebase conflicts, a merge may not.
            if worktree::get(self.project, &self.name)?.base != place.base {
                return self.land();
            }
        }
        match (fault, &self.unit.task) {
            (LandingError::Unproven(_), Some(id)) if self.rests_on_old_waiver(id)? => bail!(
                PersonRequired,
                "The waiver of {id} is for content that has since been rebased or edited. If the new content will do, run \
                 `agent-ops task waive --task {id} --reason TEXT` again, and resume."
            ),
            (LandingError::Conflict(reason) | LandingError::Unproven(reason), _) => Ok(self.failed(&reason)),
            (LandingError::NeedsWork(error), _) => Ok(self.failed(&error.message)),
            (fault, _) => Err(fault.retried_by(&format!("agent-ops run resume {}", self.context.id))),
        }
    }

    /// No worker can earn a review for a task that has failed too many.
    fn rests_on_old_waiver(&self, id: &TaskId) -> Result<bool> {
        let task = task::get(self.project, id)?;
        Ok(task.waiver.is_some()
            && facts::gather(self.project, &Work::of_task(self.project, &task)?)?.tasks[0].is_disputed())
    }

    /// The last supervisor was killed between the landing and its record.
    fn landed_earlier(&self) -> Result<RunNews> {
        let tip = Git::at(self.project.repo.root()).commit(&format!("refs/heads/{}", self.target()))?;
        Ok(RunNews::Landed(self.n, tip.unwrap_or_default()))
    }
}

fn work_lost(how: &str) -> Rest {
    RestCause::Failed(Code::RunWorkLost).because(format!("{how} Start a new run."))
}
