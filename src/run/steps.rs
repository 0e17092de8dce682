//! The steps of a unit. Each first looks at what is already there, so it can be taken again after a kill.
//!
//! What a model can mend is an event, and goes back to it. Any other failure is an error, and blocks the run.

use std::time::{Duration, Instant};

use super::commit_obstacle::stops_every_commit;
use super::crew::Crew;
use super::machine::{FailingBase, Unit};
use super::plan::{Plan, Proposal};
use super::{Event, Machine, Outcomes, Stage, WHOLE, prompt, record, say, seat, shelf, view};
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
use crate::worktree::{self, CommitError, LandingError};
use crate::{advice, env};

/// The waits before each new try of an agent whose service is in trouble.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

pub(super) struct Step<'a> {
    crew: &'a Crew<'a>,
    project: &'a Project,
    machine: &'a Machine,
    n: usize,
    unit: &'a Unit,
    /// Of its worktree.
    name: WorktreeName,
    owner: SessionId,
}

impl<'a> Step<'a> {
    pub(super) fn new(crew: &'a Crew<'a>, project: &'a Project, machine: &'a Machine, n: usize) -> Self {
        let (name, owner) = seat(crew.id, &machine.units[n].key);
        Self { crew, project, machine, n, unit: &machine.units[n], name, owner }
    }

    pub(super) fn take(&self) -> Result<()> {
        let Some(id) = &self.unit.task else { return self.plan() };
        let task = task::get(self.project, id)?;
        let is_gone = self.project.store()?.worktree(&self.name)?.is_none();
        let event = match (task.status, self.unit.stage) {
            (TaskStatus::Complete, Stage::Integrating) if is_gone => self.landed_earlier()?,
            (TaskStatus::Archived, _) if self.n != WHOLE => Event::Skipped(self.n),
            (TaskStatus::Archived, _) => bail!(RunWorkLost, "Its task {id} was archived. Start a new run."),
            (_, Stage::Integrating) if !is_gone => self.land()?,
            (_, stage) => {
                let place = self.worktree()?;
                shelf::unshelve(&place)?;
                if task.status == TaskStatus::Discarded {
                    // Its worktree was removed, so its work is done anew.
                    task::revive(self.project, task, None)?;
                }
                self.project.store()?.move_task(id, &place)?;
                let task = task::get(self.project, id)?;
                match stage {
                    Stage::Implementing => self.implement(&task, &place)?,
                    Stage::Verifying => self.verify(&task, &place)?,
                    Stage::Reviewing => {
                        return self.review(&task).and_then(|(event, usage)| self.record_paid(event, usage));
                    }
                    _ => self.land()?,
                }
            }
        };
        self.record(event)
    }

    fn record(&self, event: Event) -> Result<()> {
        record(self.project, self.crew.id, event)
    }

    /// In this order, a budget that the step has just spent does not halt what needs no model.
    fn record_paid(&self, event: Event, usage: Usage) -> Result<()> {
        self.project.store()?.transaction(|| self.record(event).and_then(|()| self.record(Event::Used(usage))))
    }

    /// Progress is only for display.
    fn say(&self, line: &str) {
        let _ = say(self.project, self.crew.id, &format!("{}: {line}", view::label(self.unit)));
    }

    fn caller(&self) -> Caller {
        Caller::Session(self.owner.clone())
    }

    fn failed(&self, feedback: &str) -> Event {
        Event::Failed(self.n, prompt::bounded(feedback))
    }

    fn target(&self) -> String {
        if self.n == WHOLE {
            self.crew.charter.target.clone()
        } else {
            worktree::branch_name(&self.crew.id.as_str().into())
        }
    }

    fn worktree(&self) -> Result<Worktree> {
        // A new one would lack the subtasks that have landed.
        if self.machine.units[WHOLE].task.is_some()
            && self.project.store()?.worktree(&self.crew.id.as_str().into())?.is_none()
        {
            bail!(RunWorkLost, "Its worktree `{}` was removed. Start a new run.", self.crew.id);
        }
        worktree::for_target(self.project, &self.owner, &self.name, &self.target(), &|line| self.say(line))
    }

    /// Tries again after an outage that may pass.
    fn patiently<T>(&self, code: Code, mut attempt: impl FnMut() -> Result<OrOutage<T>>) -> Result<T> {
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
                self.crew.halt.check()?;
                std::thread::sleep(Duration::from_millis(50));
            }
        }
    }

    fn plan(&self) -> Result<()> {
        let Crew { planner, halt, .. } = self.crew;
        let place = self.worktree()?;
        let failing = self.failing_base(&place);
        if failing.is_none()
            && let Some(event) = self.check_base(&place)?
        {
            return self.record(event);
        }
        let prompt = prompt::for_planner(self.crew, self.project, self.machine, failing)?;
        let schema = Plan::schema();
        let answer = self.patiently(Code::RunHostUnavailable, || {
            let content = Git::at(&place.path).tree_of(Some(&place.base))?;
            let snapshot =
                self.project.snapshots_of(&place.path, |all| RedactedCopy::new(&all, &content, Some(&place.base)))?;
            planner.ask(&Question { dir: snapshot.dir(), prompt: &prompt, schema: Some(&schema) }, halt)
        })?;
        self.project.store()?.transaction(|| {
            let event = match answer.object().ok_or_else(|| "it is no JSON object".to_owned()).and_then(Plan::read) {
                Ok(Proposal::Plan(plan)) => self.adopt(&plan, &place)?,
                Ok(Proposal::Question(text)) => Event::Asked(WHOLE, text),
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
    fn check_base(&self, place: &Worktree) -> Result<Option<Event>> {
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
        let target = &self.crew.charter.target;
        let output = prompt::bounded(&prompt::of_verification(&format!("on {target}, before any work"), &report));
        let cause = Code::VerifyFailed.error(format!(
            "{output}\n\nMend that on {target}, and resume. If the run should mend it, resume as it is."
        ));
        Ok(Some(Event::BaseFailed(FailingBase { commit: place.base.clone(), output }, cause)))
    }

    /// Subtasks stay in the run's own worktree until they have one each.
    fn adopt(&self, plan: &Plan, place: &Worktree) -> Result<Event> {
        let create = |title: &str, criteria: &[String], parent| {
            let draft = Draft::of_prose(title, criteria, parent)?;
            task::create(self.project, &Caller::Person, draft, Some(place)).map(|record| record.task.id)
        };
        let parent = create(&plan.title, &plan.criteria, None)?;
        let units = plan.subtasks.iter().map(|subtask| {
            Ok(Unit {
                key: subtask.id.clone(),
                task: Some(create(&subtask.title, &subtask.criteria, Some(parent.clone()))?),
                details: subtask.details.clone(),
                needs: subtask.depends_on.iter().filter_map(|id| Some(plan.position(id)? + 1)).collect(),
                ..Unit::default()
            })
        });
        let mut units: Vec<Unit> = units.collect::<Result<_>>()?;
        // No other subtask can pass before the first has mended the base.
        if let Some(first) = self.failing_base(place).and(units.iter().position(|unit| unit.needs.is_empty())) {
            let others = units.iter_mut().skip(first + 1).filter(|unit| unit.needs.is_empty());
            others.for_each(|unit| unit.needs.push(first + 1));
        }
        Ok(Event::Planned(parent, units))
    }

    fn implement(&self, task: &TaskRecord, place: &Worktree) -> Result<Event> {
        let mut session = self.unit.conversation.clone();
        let answer = self.patiently(Code::RunHostUnavailable, || {
            let reply = self.turn(task, place, &mut session)?;
            // The session may never have been saved, or may have outgrown its model.
            if reply.as_ref().is_err_and(|outage| outage.reason == OutageReason::UnparseableOutput)
                && session.take().is_some()
            {
                self.say("Its session cannot go on, so a new one starts.");
            }
            Ok(reply)
        })?;
        let wrote = || Event::Wrote(self.n, prompt::subject_in(&answer.text));
        Ok(prompt::question_in(&answer.text).map_or_else(wrote, |text| Event::Asked(self.n, text)))
    }

    fn turn(
        &self,
        task: &TaskRecord,
        place: &Worktree,
        session: &mut Option<Conversation>,
    ) -> Result<OrOutage<Answer>> {
        let earlier = session.clone();
        let prompt = prompt::for_worker(self.crew, self.project, self.machine, self.n, task, earlier.is_some())?;
        let env = [
            (WORKER_VARIABLE, self.owner.as_str().into()),
            (env::SESSION_VARIABLE, self.owner.as_str().into()),
            (SLOT_VARIABLE, place.slot.to_string().into()),
            // Our hook passes in silence where the binary is not found.
            ("PATH", env::path_with_ourselves()),
        ];
        let settings = &self.crew.worker_settings;
        let assignment =
            Assignment { dir: &place.path, prompt: &prompt, resumes: earlier.as_ref(), settings, env: &env };
        self.crew.worker.work(&assignment, &self.crew.halt, &mut |now| {
            *session = Some(now.clone());
            self.record(Event::Heard(self.n, now.clone()))
        })
    }

    fn verify(&self, task: &TaskRecord, place: &Worktree) -> Result<Event> {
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
            return Ok(Event::Passed(self.n));
        }
        let report = subject.verify(&[task], Reuse::Passes, &|line| self.say(line))?;
        let facts = facts::gather(self.project, &Work::on(task, subject.content))?;
        let passed = facts.tasks.iter().map(TaskFacts::verified_count).sum();
        Outcomes::note(self.project, &task.task.id, |outcomes| *outcomes = Outcomes::verified(report.status, passed));
        Ok(match proof::assess(&facts, Purpose::Review).gap() {
            Some(Gap::Unverified { shortfall, .. }) => {
                self.failed(&prompt::of_verification(&advice::unverified(shortfall), &report))
            }
            _ => Event::Passed(self.n),
        })
    }

    /// Also returns what was used.
    fn review(&self, task: &TaskRecord) -> Result<(Event, Usage)> {
        let (id, free) = (&task.task.id, Usage::default());
        let facts = facts::gather(self.project, &Work::of_task(self.project, task)?)?;
        let (status, usage) = match facts.tasks[0].review_state() {
            ReviewState::Waived => return Ok((Event::Passed(self.n), free)),
            ReviewState::Attested { .. } => (ReviewStatus::Pass, free),
            // Asking again about the same content would only roll the dice.
            ReviewState::Short(ReviewShortfall::Failed) => (ReviewStatus::Fail, free),
            _ => match self.patiently(Code::ReviewNotRun, || self.ask_reviewers(task))? {
                ReviewOutcome::Stopped(Obstacle::PersonRequired, next) => return Err(Code::PersonRequired.error(next)),
                ReviewOutcome::Stopped(Obstacle::TrustRequired, next) => return Err(Code::RunRepoUntrusted.error(next)),
                ReviewOutcome::Stopped(_, cause) => {
                    return Ok((self.failed(&format!("It could not be reviewed. {cause}")), free));
                }
                outcome => (outcome.status(), outcome.usage()),
            },
        };
        Outcomes::note(self.project, id, |outcomes| outcomes.review = Some(status));
        let passed = status == ReviewStatus::Pass;
        Ok((if passed { Event::Passed(self.n) } else { self.failed(&prompt::of_review(self.project, id)?) }, usage))
    }

    fn ask_reviewers(&self, task: &TaskRecord) -> Result<OrOutage<ReviewOutcome>> {
        let outcome =
            self.crew
                .reviewers
                .review(self.project, task, task.base.as_ref(), Spend::IF_NEEDED, &|line| self.say(line))?;
        let Some(outage) = outcome.review().and_then(|review| review.outage.clone()) else { return Ok(Ok(outcome)) };
        Outcomes::note(self.project, &task.task.id, |outcomes| outcomes.review = Some(ReviewStatus::NotRun));
        self.record(Event::Used(outcome.usage())).map(|()| Err(outage))
    }

    fn land(&self) -> Result<Event> {
        let fault = match worktree::finish(self.project, &self.caller(), &self.name, &|line| self.say(line)) {
            Ok(landing) => {
                landing.warnings.iter().for_each(|warning| self.say(warning));
                landing.saved.iter().for_each(|folder| self.say(&format!("Ignored files are saved in {folder}.")));
                return Ok(Event::Landed(self.n, landing.commit));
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
            (fault, _) => Err(fault.retried_by(&format!("agent-ops run resume {}", self.crew.id))),
        }
    }

    /// No worker can earn a review for a task that has failed too many.
    fn rests_on_old_waiver(&self, id: &TaskId) -> Result<bool> {
        let task = task::get(self.project, id)?;
        Ok(task.waiver.is_some()
            && facts::gather(self.project, &Work::of_task(self.project, &task)?)?.tasks[0].is_disputed())
    }

    /// The last supervisor was killed between the landing and its record.
    fn landed_earlier(&self) -> Result<Event> {
        let tip = Git::at(self.project.repo.root()).commit(&format!("refs/heads/{}", self.target()))?;
        Ok(Event::Landed(self.n, tip.unwrap_or_default()))
    }
}
